//go:build unix

package undo

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// randomCall returns a command over a few names, so that files, directories and links
// keep taking each other's places, and the paths that it names.
func randomCall(random *rand.Rand) (script string, named []string) {
	name := func() string {
		parts := []string{"a", "b", "ü n.md", "B"}
		var path []string
		if random.IntN(12) == 0 {
			path = append(path, "../added")
		}
		for range 1 + random.IntN(5)/2 {
			path = append(path, parts[random.IntN(len(parts))])
		}
		return strings.Join(path, "/")
	}
	commands := []string{
		`mkdir -p "$(dirname "$1")"; echo $3 > "$1"`, `echo $3 >> "$1"`, `true > "$1"`, `echo same > "$1"`,
		`mkdir -p "$1"; echo $3 > "$1/a"`, `mkdir -p "$1"`, `rm -rf "$1"`, `rm -rf "$1"; echo $3 > "$1"`,
		`mv "$1" "$2"`, `mkdir -p "$(dirname "$2")"; mv "$1" "$2"`, `cp -R "$1" "$2"`,
		`mv "$1" swap && mv "$2" "$1"; mv swap "$2" || rm -rf swap`,
		`chmod 700 "$1"`, `chmod 754 "$1"`, `rm -rf "$1"; ln -s /nowhere/$3 "$1"`,
		`head -c 300000 /dev/zero > "$1"; echo $3 >> "$1"`,
		`test -f "$1" && cp -p "$1" swap && tr 0-9 1-90 < swap > "$1" && touch -r swap "$1"; rm -f swap`,
	}
	named = []string{name(), name()}
	return fmt.Sprintf("set +e -- %q %q %d; %s; true", named[0], named[1], random.IntN(1000), commands[random.IntN(len(commands))]), named
}

func TestRandomTurnsAreUndoneAndRedoneByteForByte(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 6))
			var setup []string
			for range 15 {
				script, _ := randomCall(random)
				setup = append(setup, script)
			}
			env := newTestEnv(t, strings.Join(setup, "\n"))
			states := []map[string]string{env.snapshot()}
			for range 3 {
				for range 1 + random.IntN(8) {
					script, named := randomCall(random)
					t.Log(script)
					scope := env.newDestroyScope(named...)
					if random.IntN(2) == 0 && !strings.Contains(script, "../added") {
						scope = anywhere
					}
					env.call(scope, script)
				}
				if len(env.finish().Changes) > 0 {
					states = append(states, env.snapshot())
				}
				env.assertSnapshot(states[len(states)-1])
				if random.IntN(2) == 0 {
					env.restart()
				}
			}
			for i := len(states) - 2; i >= 0; i-- {
				env.assertSkipped(env.undo(Request{}), nil)
				env.assertSnapshot(states[i])
			}
			for _, state := range states[1:] {
				env.assertSkipped(env.undo(Request{Redo: true}), nil)
				env.assertSnapshot(state)
			}
		})
	}
}

func FuzzDecodeTree(f *testing.F) {
	f.Add([]byte(treeMagic + "g\n\x01\x00\x00\x00\x01" + strings.Repeat("\x00", treeRecordSize-1) + "a"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if decoded, err := decodeTree(data); err == nil && len(decoded.entries)*treeRecordSize > len(data) {
			t.Errorf("%d entries from %d bytes", len(decoded.entries), len(data))
		}
	})
}

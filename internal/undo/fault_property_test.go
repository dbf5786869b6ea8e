//go:build unix

package undo

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"gryphon/internal/testenv"
)

var seedCount = flag.Uint64("undo.seeds", 30, "how many random scenarios run")

// scenario is one random turn, with other writers and kills.
type scenario struct {
	*testEnv
	random   *rand.Rand
	expected map[string]string // the snapshot, with the other writers' changes
	serial   int               // makes each content unique

	// canLackBackup is set once a call may have written in place to a large file that it did not name.
	canLackBackup bool
}

func (s *scenario) pickName() string {
	names := []string{"a", "b", "a/a", "a/b", "b/a", "a/ü n.md", "b/a/c", "c.bin", "d.md"}
	return names[s.random.IntN(len(names))]
}

// generateCommand returns a command on two paths, and whether it can write to an existing file in place.
func (s *scenario) generateCommand() (script string, paths []string, isInPlace bool) {
	const create = `mkdir -p "$(dirname "$1")"; rm -rf "$1"; `
	replacing := []string{
		create + `echo $3 > "$1"`, create + `{ echo $3; head -c ` + largeFileSize + ` /dev/zero; } > "$1"`,
		create + `{ echo $3; head -c ` + largeFileSize + ` /dev/zero; } > "$1"`, create + `mkdir "$1"; echo $3 > "$1/a"`,
		create + `ln -s /nowhere/$3 "$1"`, `test -f "$1" && ln -f "$1" "$2"`, `rm -rf "$1"`, `mv "$1" "$2"`,
		`mkdir -p "$(dirname "$2")"; mv "$1" "$2"`, `mv "$1" swap && mv "$2" "$1"; mv swap "$2" || rm -rf swap`,
		`tar cf swap "$1" && rm -rf "$1" "$2" && mv swap "$2"; rm -f swap`, `test -L "$1" || chmod 750 "$1"`,
	}
	inPlace := []string{`echo $3 >> "$1"`, `echo $3 > "$1"`, `cp -R "$1" "$2"`, `mv "$1" "$2"; find "$2" -type f -exec touch {} +`}
	commands := slices.Concat(replacing, inPlace)
	index := s.random.IntN(len(commands))
	s.serial++
	paths = []string{s.pickName(), s.pickName()}
	return fmt.Sprintf("set +e -- %q %q %d; %s; true", paths[0], paths[1], s.serial, commands[index]), paths, index >= len(replacing)
}

// writeAsOther changes a file as the editor, as another broker or, if canSync, as a sync service.
func (s *scenario) writeAsOther(canSync bool) {
	s.serial++
	name, text := fmt.Sprintf("Other%d.md", s.random.IntN(3)), fmt.Sprintln("other", s.serial)
	write := func() { testenv.Must(s.t, os.WriteFile(s.getVaultPaths(name)[0], []byte(text), 0o644)) }
	switch writer := s.random.IntN(3); {
	case writer == 0 && canSync:
		write()
	case writer == 1:
		other := s.openOtherBroker()
		other.turn = other.store.NewTurn(Label{Chat: "other"})
		call := other.begin(other.newDestroyScope(name))
		write()
		other.end(call)
		other.finish()
		s.t.Log("another broker wrote", name)
	default:
		s.saveInEditor(name, text)
	}
	s.expected[name] = s.snapshot()[name]
}

func (s *scenario) runTurn(fileSystem string) {
	s.turn = s.store.NewTurn(Label{Chat: "chat"})
	callCount := 1 + s.random.IntN(6)
	for i := range callCount {
		script, paths, isInPlace := s.generateCommand()
		scope := s.newDestroyScope(paths...)
		if s.random.IntN(2) == 0 || s.hasHardLinks() { // a write through one link changes a path that is not named
			scope = anywhere
			s.canLackBackup = s.canLackBackup || isInPlace && fileSystem != "reflinks"
		}
		s.t.Log(scope.Anywhere, script)
		call := s.begin(scope)
		s.runShell(script)
		if s.random.IntN(3) == 0 {
			s.writeAsOther(!scope.Anywhere)
		}
		if i == callCount-1 && s.random.IntN(3) == 0 {
			s.t.Log("the turn is killed")
			s.canLackBackup = s.canLackBackup || fileSystem == "another device"
			s.crash()
			return
		}
		s.end(call)
		if s.random.IntN(4) == 0 {
			s.writeAsOther(true)
		}
	}
	s.finish()
}

func (s *scenario) hasHardLinks() bool {
	s.runShell("find . -type f -links +1 > ../links")
	info, err := os.Stat(s.getVaultPaths("../links")[0])
	return err != nil || info.Size() > 0
}

func listContents(snapshot map[string]string) map[string]bool {
	contents := map[string]bool{}
	for _, description := range snapshot {
		if mode, content, _ := strings.Cut(description, " "); mode[0] == '-' && content != "" {
			contents[content] = true
		}
	}
	return contents
}

func (s *scenario) undoAndVerify() {
	beforeUndo := s.snapshot()
	plan, err := s.store.Plan(Request{Chat: "chat"})
	if errors.Is(err, ErrNothing) {
		s.assertSnapshot(s.expected)
		return
	}
	testenv.Must(s.t, err)
	steps := plan.Steps
	if s.random.IntN(2) == 0 && s.undoInChild("SIGKILL", 1+s.random.IntN(1+9*plan.CountRestorableSteps())) || len(s.listUndos()) == 0 {
		plan, err = s.store.Plan(Request{Chat: "chat"})
		testenv.Must(s.t, err)
		_, failed, err := s.store.Restore(s.t.Context(), plan, func() {})
		testenv.Must(s.t, err)
		steps = slices.Concat(steps, plan.Steps, failed)
	}
	var leftPaths []string
	for _, step := range steps {
		if step.From != "" && step.Rewrote() && step.SkipReason == nil {
			step.SkipReason = errModified // the preview says so
		}
		if step.SkipReason != nil && !isOneOf(step.SkipReason, errNotAgents, errAmbiguousAuthor) {
			s.t.Log(step.Describe())
			leftPaths = append(leftPaths, step.Path, step.From)
		}
	}
	if leftPaths != nil && !s.canLackBackup {
		s.t.Errorf("%q were left, though every change had a backup", leftPaths)
	}
	afterUndo := s.snapshot()
	allPaths := maps.Clone(afterUndo)
	maps.Copy(allPaths, s.expected)
	for name := range allPaths {
		isLeft := slices.ContainsFunc(leftPaths, func(left string) bool { return within(name, left) || within(left, name) })
		if afterUndo[name] != s.expected[name] && !isLeft {
			s.t.Errorf("%q is %.40q, expected %.40q", name, afterUndo[name], s.expected[name])
		}
	}
	contentsBefore, contentsAfter := listContents(beforeUndo), listContents(afterUndo)
	for content := range listContents(s.expected) {
		if contentsBefore[content] && !contentsAfter[content] {
			s.t.Errorf("the undo removed the last copy of %.40q", content)
		}
	}
	if undos := s.listUndos(); len(undos) > 0 && len(undos[0].Changes) > 0 {
		s.undo(Request{Turn: undos[0].ID})
		s.assertSnapshot(beforeUndo)
	}
}

func (s *scenario) listUndos() []Summary {
	turns, err := s.store.Turns(100)
	testenv.Must(s.t, err)
	return slices.DeleteFunc(turns, func(turn Summary) bool { return turn.Undoes == "" })
}

func TestRandomTurnsWithOtherWritersAndKillsLoseNothing(t *testing.T) {
	seeds := *seedCount
	if testing.Short() {
		seeds = min(seeds, uint64(2*len(fileSystems)))
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			fileSystem := fileSystems[seed%uint64(len(fileSystems))]
			simulateFileSystem(t, fileSystem)
			s := &scenario{random: rand.New(rand.NewPCG(seed, 12))}
			setup := []string{"echo other > Other0.md"}
			for range 20 {
				script, _, _ := s.generateCommand()
				setup = append(setup, script)
			}
			s.testEnv = newTestEnv(t, strings.Join(setup, "\n"))
			s.expected = s.snapshot()
			s.runTurn(fileSystem)
			s.undoAndVerify()
		})
	}
}

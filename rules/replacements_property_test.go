//go:build unix

package rules_test

import (
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gryphon/rules"
)

// readTree returns the content of each file below root by its absolute path.
func readTree(t *testing.T, root string) map[string]string {
	contents := map[string]string{}
	err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(name)
		contents[name] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return contents
}

// generateCommand fills one of templates with relative paths, so the command stays in the scratch vault.
func generateCommand(random *rand.Rand, templates []string) string {
	choose := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	chooseDirectory := func() string { return choose("A", "B", "C", "A/S", "New") }
	chooseFile := func() string { return chooseDirectory() + "/" + choose("x.md", "y.md", "x.txt", "z.md") }
	return strings.NewReplacer("DIR1", chooseDirectory(), "DIR2", chooseDirectory(), "FILE1", chooseFile(), "FILE2", chooseFile()).
		Replace(choose(templates...))
}

// The real shell runs generated commands, and the verdict must have foreseen what they did.
func TestVerdictForeseesWhatTheShellReplaces(t *testing.T) {
	moves := []string{
		`mv FILE1 FILE2`, `mv FILE1 DIR2`, `mv -n FILE1 FILE2`, `mv DIR1 DIR2`, `mv DIR1/* DIR2`, `mv DIR1/*.md DIR2/`, `mv */x.md DIR2`,
		`mkdir -p DIR1`, `for f in DIR1/*.md; do mv "$f" DIR2; done`, `for f in DIR1/*.txt; do mv "$f" "${f%.txt}.md"; done`,
		`find DIR1 -name '*.md' -exec mv {} DIR2 \;`, `false && mv FILE1 FILE2`, `[ -e FILE1 ] || mv DIR1 DIR2`,
	}
	writes := []string{
		`cp FILE1 FILE2`, `cp -r DIR1 DIR2`, `cp -r DIR1/. DIR2`, `cp -r DIR1/* DIR2`, `echo new > FILE1`, `sed -i s/^/-/ DIR1/*.md`,
		`for f in DIR1/*.md; do sed s/^/-/ "$f" > "DIR2/$(basename "$f").txt"; done`, `find DIR1 -type f -exec sed -i s/^/-/ {} +`,
		`echo new > "DIR1/$$.md"`,
	}
	var files []string
	for _, name := range strings.Fields("A/x.md A/y.md A/x.txt A/S/x.md B/x.md B/z.md B/S/x.md C/y.md C/A/x.md") {
		files = append(files, name+"=content of "+name+"\n")
	}
	for seed := range uint64(getIterationCount(200)) {
		random, templates, hasOnlyMoves := rand.New(rand.NewPCG(seed, 0)), moves, seed%2 == 0
		if !hasOnlyMoves {
			templates = slices.Concat(moves, writes, writes)
		}
		var steps []string
		for range 1 + random.IntN(3) {
			steps = append(steps, generateCommand(random, templates))
		}
		script, env := strings.Join(steps, "; "), newTestEnv(t, files...)
		before, verdict := readTree(t, env.Vault), env.evaluateCall(newBashCall(script), rules.YOLO)
		shell := exec.Command("bash", "-c", script+"; true")
		shell.Dir, shell.Env = env.Vault, []string{"PATH=/usr/bin:/bin"}
		if err := shell.Run(); err != nil {
			t.Fatal(err)
		}
		after := readTree(t, env.Vault)
		isAtOrBelow := func(name string, paths []string) bool {
			return slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(name+"/", path+"/") })
		}
		for _, name := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
			isNarrow, isNamed := verdict.Bounded || verdict.Patterns != nil, isAtOrBelow(name, slices.Concat(verdict.Writes, verdict.Deletes))
			if before[name] != after[name] && isNarrow && !isNamed && !verdict.MatchesPattern(name) {
				t.Errorf("%s\n\tchanged %s, which is not among the targets %s", script, env.formatPaths([]string{name}), env.formatPaths(verdict.Writes))
			}
		}
		for name, content := range before {
			if slices.Contains(slices.Collect(maps.Values(after)), content) {
				continue
			}
			isSaved := slices.Contains(verdict.Writes, name) || isAtOrBelow(name, slices.Concat(verdict.Deletes, verdict.Overwrites))
			if !isSaved || hasOnlyMoves && verdict.Decision == rules.Allow {
				t.Errorf("%s\n\tlost %s: saved is %v, decision is %s", script, env.formatPaths([]string{name}), isSaved, verdict.Decision)
			}
		}
	}
}

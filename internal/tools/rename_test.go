package tools

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gryphon/internal/testenv"
	"gryphon/internal/vault"
)

func TestRenameMovesDirectory(t *testing.T) {
	env := newTestEnv(t, files{
		"Old/a.md":      "[[./Sub/b]] [b](Sub/b.md) [[Sub/b]] [[Old/Sub/b]] [top](../top.md) [[top]]",
		"Old/Sub/b.md":  "[[../a]] [[../../top]]",
		"Old/.keep":     "",
		"Older/c.md":    "[[Older/c]]",
		"top.md":        "[[a]] [[Old/a#H|x]] [b](Old/Sub/b.md) [[/Old/a]]",
		"map.canvas":    `{"nodes":[{"file":"Old/a.md"}]}`,
		"Journal/me.md": "[[Old/a]]",
	})
	result, err := env.prepare("Rename", input{"file_path": "Old/", "new_path": "2026/v1.2 New/"}).Run(t.Context())
	testenv.Must(t, err)
	testenv.AssertContains(t, result.Text, "Moved Old (3 files) to 2026/v1.2 New, and updated 7 links in 4 files.", "2026/v1.2 New/a.md: 2 links")
	testenv.AssertNotContains(t, result.Text, "Journal")
	testenv.AssertContains(t, result.Notice, "Journal/me.md:1: [[Old/a]]")
	env.assertFiles(files{
		"2026/v1.2 New/a.md":     "[[./Sub/b]] [b](Sub/b.md) [[Sub/b]] [[2026/v1.2 New/Sub/b]] [top](../../top.md) [[top]]",
		"2026/v1.2 New/Sub/b.md": "[[../a]] [[../../../top]]",
		"2026/v1.2 New/.keep":    "",
		"Older/c.md":             "[[Older/c]]",
		"top.md":                 "[[a]] [[2026/v1.2 New/a#H|x]] [b](2026/v1.2%20New/Sub/b.md) [[/2026/v1.2 New/a]]",
		"map.canvas":             `{"nodes":[{"file":"2026/v1.2 New/a.md"}]}`,
		"Journal/me.md":          "[[Old/a]]",
	})
	testenv.AssertContains(t, env.call("Rename", input{"file_path": "Older", "new_path": "2026"}), "exists already")
	testenv.AssertContains(t, env.call("Rename", input{"file_path": "Older", "new_path": "older"}), "Moved Older (1 file) to older")
	testenv.AssertContains(t, env.call("Rename", input{"file_path": "older", "new_path": "2026/"}), "to 2026/older")
}

func TestRenameRefusesDirectoryWithHiddenFiles(t *testing.T) {
	content := files{"Life/Diary/day.md": "", "Life/a.md": "", "Code/app/.env": "KEY=1", "Notes/Diary/b.md": ""}
	env := newTestEnv(t, content, func(c *Config) {
		isHidden := c.Hidden
		c.Hidden = func(path string) bool {
			return isHidden(path) || strings.Contains(path, "Life/Diary") || strings.Contains(path, "Later/Diary")
		}
	})
	for from, to := range map[string]string{"Life": "New", "Code": "New", "Notes": "Later"} {
		output := env.call("Rename", input{"file_path": from, "new_path": to})
		testenv.AssertContains(t, output, "error: "+from+" was not moved", "private or secret")
		testenv.AssertNotContains(t, output, "Diary", ".env")
	}
	testenv.AssertContains(t, env.call("Rename", input{"file_path": ".", "new_path": "New"}), "error: ")
	env.assertFiles(content)
}

func TestFailedDirectoryRenameIsRolledBack(t *testing.T) {
	content := files{"Old/a.md": "[[Old/a]]"}
	for i := range 40 {
		content[fmt.Sprintf("n%02d.md", i)] = "[[Old/a]]"
	}
	env := newTestEnv(t, content)
	plan, err := env.registry.planRename(t.Context(), env.registry.resolvePath("Old"), env.registry.resolvePath("A/B/New"), nil)
	testenv.Must(t, err)
	content["n30.md"] = "typed meanwhile"
	env.writeFile("n30.md", content["n30.md"])
	_, err = plan.executeMove(t.Context())
	testenv.AssertContains(t, fmt.Sprint(err), "nothing was renamed: n30.md changed")
	env.assertFiles(content)
	if _, err := os.Stat(env.path("A")); err == nil {
		t.Error("the new parent directory was not removed")
	}
}

func TestRenameUpdatesManyNotesAndHardLinks(t *testing.T) {
	content, expected := files{"Old.md": ""}, files{"New.md": "", "linked.md": "0 [[New]]"}
	for index := range 100 {
		name := fmt.Sprintf("%d/%d.md", index%7, index)
		content[name], expected[name] = fmt.Sprint(index, " [[Old]]"), fmt.Sprint(index, " [[New]]")
	}
	env := newTestEnv(t, content)
	testenv.Must(t, os.Link(env.path("0/0.md"), env.path("linked.md")))
	testenv.AssertContains(t, env.call("Rename", input{"file_path": "Old.md", "new_path": "New.md"}), "updated 101 links in 101 files")
	env.assertFiles(expected)
}

func TestRenameChecksEveryNoteBeforeItWrites(t *testing.T) {
	env := newTestEnv(t, files{"Old.md": "", "a.md": "no link"})
	action := env.prepare("Rename", input{"file_path": "Old.md", "new_path": "New.md"})
	// The watcher does not report a write through a hard link outside the vault.
	externalPath := filepath.Join(t.TempDir(), "a.md")
	testenv.Must(t, os.Link(env.path("a.md"), externalPath))
	testenv.Must(t, os.WriteFile(externalPath, []byte("[[Old]]"), 0o644))
	testenv.AssertContains(t, env.run(action), "make the call again")
	env.call("Rename", input{"file_path": "Old.md", "new_path": "New.md"})
	env.assertFiles(files{"New.md": "", "a.md": "[[New]]"})
}

func TestRenamePlanIsReusedOnlyForUnchangedVault(t *testing.T) {
	// The index always reads a new note again, but not an attachment.
	env := newTestEnv(t, files{"Old/a.png": ""})
	from, to := env.registry.resolvePath("Old"), env.registry.resolvePath("New")
	first := must(env.registry.planRename(t.Context(), from, to, nil))
	testenv.AssertEqual(t, "is reused", must(env.registry.planRename(t.Context(), from, to, first)) == first, true)
	env.writeFile("b.md", "![[Old/a.png]]")
	testenv.AssertEqual(t, "edits", len(must(env.registry.planRename(t.Context(), from, to, first)).edits), 1)
}

func TestRenameUpdatesBases(t *testing.T) {
	// In each text, OLD stands for what the move changes, in the escaping of the third column.
	for _, c := range [][3]string{
		{"# link(\"Plants\")\r\nfilters:\r\n  and:\r\n    - topic == link(\"OLD\")   # why\r\n    - status == \"Plants\"\r\n", "Plants", "It's"},
		{"filters: 'file.hasLink(\"OLD#H\") && a.contains(link(\"[[OLD|é]]\", \"Plants\"))'", "Plants", "It''s"},
		{`formulas: {é: "\u00e9 + file('OLD.md').size / 2 + link(\"https://a/Plants\")"}`, "Plants", `It\\'s`},
		{"filters: >-\n  file.name != 'OLD' &&\n  /\"/.matches(a) && 'OLD.md' == this.file.name\n", "Plants", `It\'s`},
		{"views:\n  - name: Plants\n    filters: file.path == \"Garden/OLD.md\"\n    group: \"[[OLD]]\"\n", "Plants", "It's"},
		{"filters: up == \"[[Garden/OLD]]\"\n  || file.inFolder(\"Garden\")\n", "Plants", "It's"},
	} {
		for name, wrap := range map[string]func(string) string{
			"a.base": func(text string) string { return "\ufeff" + text },
			"a.md": func(text string) string {
				return "x\n```base\n" + text + "\n```\n```yaml\nfilters: link(\"Plants\")\n```"
			},
			"b.md": func(text string) string { return "> [!note]\n> ```base\n> " + strings.ReplaceAll(text, "\n", "\n> ") },
			"c.md": func(text string) string {
				return "- a\n\t~~~base\n\t" + strings.ReplaceAll(text, "\n", "\n\t") + "\n\t~~~"
			},
			"a.canvas": func(text string) string {
				return `{"nodes":[{"text":` + fmt.Sprintf("%q", "```base\n"+text+"\n```") + `}]}`
			},
		} {
			env := newTestEnv(t, files{"Garden/Plants.md": "", name: wrap(strings.ReplaceAll(c[0], "OLD", c[1]))})
			backlinks := env.call("Links", input{"file_path": "Plants", "kind": "backlinks"})
			testenv.AssertEqual(t, backlinks, strings.Count(backlinks, "\n"+name+":"), strings.Count(c[0], "OLD"))
			env.call("Rename", input{"file_path": "Garden/Plants.md", "new_path": "Garden/It's.md"})
			env.assertFiles(files{"Garden/It's.md": "", name: wrap(strings.ReplaceAll(c[0], "OLD", c[2]))})
		}
	}
}

func TestDirectoryRenameUpdatesBasesAndReportsTheRest(t *testing.T) {
	const updated = `filters:
  or:
    - file.inFolder("DIR")
    - '!file.inFolder("DIR/Sub/")'
    - file.folder == "DIR"
    - file.path.startsWith("DIR/")
    - file.path != "DIR/Sub/a.md"
`
	const unchanged = `    - file.inFolder("Gardening") && file.name == "a" && kind == "x"
    - file.path.contains("Garden/S")
    - file.folder.startsWith("Garden")
    - link("Garden/Sub/" + title)
    - /^Garden\//.matches(file.path)
views:
  - filters: [file.inFolder("Garden")]
`
	before := files{"Garden/Sub/a.md": "", "Gardening/b.md": "", "a.base": strings.ReplaceAll(updated, "DIR", "Garden") + unchanged, "b.base": "a: [Garden"}
	env := newTestEnv(t, before)
	testenv.AssertContains(t, env.call("Links", input{"file_path": "Garden"}), "Bases that filter on Garden:\na.base:3: - file.inFolder(\"Garden\")")
	testenv.AssertContains(t, env.call("Links", input{}), "b.base:1: YAML that could not be parsed")
	output := env.call("Rename", input{"file_path": "Garden", "new_path": "Yard, old"})
	testenv.AssertContains(t, output, "updated 5 links in 1 file", "6 references may depend", "\na.base:9:", "\na.base:10:", "\na.base:11:", "\na.base:12:", "\na.base:14:", "\nb.base:1:")
	env.assertFiles(files{"Yard, old/Sub/a.md": "", "Gardening/b.md": "", "a.base": strings.ReplaceAll(updated, "DIR", "Yard, old") + unchanged, "b.base": before["b.base"]})
	testenv.AssertContains(t, env.call("Links", input{"file_path": "a.base", "kind": "broken"}), "a.base:14:", "no such directory")
}

func TestRenameReportsNameFilterThatOtherFilesMatch(t *testing.T) {
	const base = `filters: file.name != "Index"`
	env := newTestEnv(t, files{"A/Index.md": "", "B/Index.md": "", "a.base": base})
	testenv.AssertContains(t, env.call("Rename", input{"file_path": "A/Index.md", "new_path": "A/Home.md"}), "could not be updated safely", "a.base:1: "+base)
	env.assertFiles(files{"A/Home.md": "", "B/Index.md": "", "a.base": base})
}

// resolveAllLinks returns the destination of each link by the path of its file. It is "" for a broken link.
func resolveAllLinks(t *testing.T, directory string) map[string][]string {
	index, destinations := vault.NewIndex(directory), map[string][]string{}
	defer index.Close()
	testenv.Must(t, index.View(t.Context(), func(graph *vault.Graph) error {
		resolver := graph.Resolver(func(*vault.File) bool { return true })
		for _, file := range graph.Files() {
			destinations[file.Path] = make([]string, len(file.Links))
			for i, link := range file.Links {
				if destination := resolver.Resolve(link, file); destination != nil {
					destinations[file.Path][i] = destination.Path
				}
			}
		}
		return nil
	}))
	return destinations
}

func TestEveryLinkResolvesToSameFileAfterDirectoryMove(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	pickPath := func() string { return pick("", "a/", "ab/", "a/b/", "b/", "b/a/") + pick("n", "m", "it's (1)") }
	buildText := func(count int, formats ...string) (text string) {
		for range count {
			text += fmt.Sprintf(pick(formats...), pick("", "", "./", "../", "/")+pickPath()+pick("", ".md"))
		}
		return text
	}
	changedFileCount := 0
	for range 60 {
		content := files{"a/b/n.md": ""}
		for range 7 {
			content[pickPath()+".md"] = buildText(10, "[[%s]] ", "![[%s#H|t]]\n", "[t](<%s>) ")
		}
		content[pickPath()+".base"] = "filters:\n  or:\n" + buildText(10, "    - a == link(\"%s\")\n", "    - file.path == \"%s\"\n", "    - \"file.hasLink(\\\"%s\\\")\"\n")
		content[pickPath()+".canvas"] = "[" + buildText(6, `{"file":"%s"},`, `{"text":"[[%s]]"},`) + "{}]"
		env := newTestEnv(t, content)
		before, from, to := resolveAllLinks(t, env.dir), pick("a", "a/b"), pick("c", "b/c", "ab/x y/a", "c/a/b")
		output := env.call("Rename", input{"file_path": from, "new_path": to})
		testenv.AssertContains(t, output, "Moved "+from)
		changedFileCount += strings.Count(output, "\n")
		getNewPath := func(path string) string {
			if rest, isMoved := strings.CutPrefix(path, from+"/"); isMoved {
				return to + "/" + rest
			}
			return path
		}
		after := resolveAllLinks(t, env.dir)
		for _, path := range slices.Sorted(maps.Keys(before)) {
			for i, destination := range before[path] {
				if actual := after[getNewPath(path)][i]; destination != "" && actual != getNewPath(destination) {
					t.Fatalf("after %s → %s, link %d in %s leads to %q, not %s; the vault was %q", from, to, i, path, actual, destination, content)
				}
			}
		}
	}
	if changedFileCount < 100 {
		t.Errorf("only %d files needed repairs", changedFileCount)
	}
}

//go:build unix

package spawn

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	needsNode       = "#!/usr/bin/env node\n"
	printNameScript = "#!/bin/sh\necho \"$0\"\n"
)

// assertNode starts the tool, and checks where it and the node that ran it are.
func assertNode(t *testing.T, search Search, name, expectedTool, assertNode string) {
	t.Helper()
	found, err := search.Find(name)
	if err != nil || found.Path != expectedTool {
		t.Fatalf("found %q (%v), expected %q", found.Path, err, expectedTool)
	}
	output, _, err := Output(t.Context(), Command{Path: found.Path, Dir: search.Vault, Env: []string{"PATH=" + found.SearchPath}, MergeStderr: true}, "")
	if strings.TrimSpace(output) != assertNode || err != nil {
		t.Errorf("it ran on %q (%v), expected %q", output, err, assertNode)
	}
}

func link(t *testing.T, target, path string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.Symlink(target, path)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFoundFromABarePath(t *testing.T) {
	for _, c := range []struct{ tool, node string }{
		{tool: "system/opt/homebrew/bin"},
		{tool: "system/usr/local/bin"},
		{tool: "system/home/linuxbrew/.linuxbrew/bin"},
		{tool: "~/.nvm/versions/node/v20.1.0/bin"},
		{tool: "~/.local/share/fnm/node-versions/v22.0.0/installation/bin"},
		{tool: "~/Library/Application Support/fnm/aliases/default/bin"},
		{tool: "~/.asdf/installs/nodejs/22.3.0/bin"},
		{tool: "~/.local/share/mise/installs/node/22.3.0/bin"},
		{"~/.local/share/mise/installs/npm-tool/1.0.0/bin", "~/.local/share/mise/installs/node/22.3.0/bin"},
		{"~/.volta/tools/image/packages/@vendor/tool/bin", "~/.volta/tools/image/node/22.3.0/bin"},
		{"~/.local/bin", "~/.nvm/versions/node/v20.1.0/bin"},
		{"~/.npm-global/bin", "system/opt/homebrew/opt/node@22/bin"},
		{"~/Library/pnpm", "system/usr/local/bin"},
		{"~/.bun/bin", "bare"},
	} {
		t.Run(c.tool, func(t *testing.T) {
			root := device(t)
			if c.node == "" {
				c.node = c.tool
				put(t, at(root, "bare/node"), printNameScript) // the system's old one
			}
			assertNode(t, Search{}, "tool", put(t, at(root, c.tool+"/tool"), needsNode), put(t, at(root, c.node+"/node"), printNameScript))
		})
	}
}

func TestPrefixInNpmrc(t *testing.T) {
	for _, npmrc := range []string{"prefix=~/my npm", "\ufeffprefix = \"${HOME}/my npm\"\r\n; prefix=/x\r\n", "prefix=/old\nprefix=~/my npm/ \n"} {
		root := device(t)
		put(t, at(root, "~/.npmrc"), npmrc)
		assertNode(t, Search{}, "tool", put(t, at(root, "~/my npm/bin/tool"), needsNode), put(t, at(root, "bare/node"), printNameScript))
	}
}

func TestNvmGivesItsDefaultElseItsNewest(t *testing.T) {
	for alias, expected := range map[string]string{"": "v22.10.0", "node": "v22.10.0", "20\n": "v20.1.0", "v22.9.0": "v22.9.0", "lts/iron\n": "v20.1.0", "18": "v22.10.0"} {
		root := device(t)
		put(t, at(root, "~/.nvm/alias/default"), alias)
		put(t, at(root, "~/.nvm/alias/lts/iron"), "v20.1.0\n")
		for _, version := range []string{"v8.0.0", "v20.1.0", "v22.9.0", "v22.10.0"} {
			put(t, at(root, "~/.nvm/versions/node/"+version+"/bin/tool"), needsNode)
			put(t, at(root, "~/.nvm/versions/node/"+version+"/bin/node"), printNameScript)
		}
		bin := at(root, "~/.nvm/versions/node/"+expected+"/bin")
		assertNode(t, Search{}, "tool", bin+"/tool", bin+"/node")
	}
}

func TestInheritedPathTakesPrecedence(t *testing.T) {
	root := device(t)
	t.Setenv("PATH", at(root, "first")+":"+at(root, "second"))
	put(t, at(root, "~/.local/bin/tool"), needsNode)
	put(t, at(root, "second/node"), printNameScript)
	assertNode(t, Search{}, "tool", put(t, at(root, "second/tool"), needsNode), put(t, at(root, "first/node"), printNameScript))
}

func TestShimsThatDependOnWorkingDirectoryAreSkipped(t *testing.T) {
	root := device(t)
	t.Setenv("PATH", at(root, "~/.asdf/shims")+":"+at(root, "bare"))
	for _, path := range []string{"~/.asdf/shims/tool", "~/.asdf/shims/node", "bare/tool", "bare/node"} {
		put(t, at(root, path), printNameScript)
	}
	bin := at(root, "~/.asdf/installs/nodejs/22.3.0/bin")
	assertNode(t, Search{}, "tool", put(t, bin+"/tool", needsNode), put(t, bin+"/node", printNameScript))
}

func TestFailuresNameTheirCause(t *testing.T) {
	root := device(t)
	if _, err := (Search{}).Find("tool"); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v", err)
	}
	for script, expected := range map[string]string{needsNode: "node was not found", "#!/usr/bin/env -S node --no-warnings\n": "node was not found", "#!/gone/node\n": "/gone/node was not found"} {
		put(t, at(root, "~/.local/bin/tool"), script)
		_, err := Search{}.Find("tool")
		assertErrorContains(t, err, expected)
	}
	_, err := Search{}.Find(at(root, "~/.local/bin"))
	assertErrorContains(t, err, "not a program")
	if _, err := (Search{}).Find(link(t, "gone", at(root, "bare/dangling"))); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestNothingIsTakenFromTheVault(t *testing.T) {
	root := device(t)
	// The vault is named through a link, as macOS names /private/tmp.
	vault := at(root, "private/vault")
	search := Search{Vault: link(t, vault, at(root, "vault"))}
	planted := put(t, vault+"/bin/tool", printNameScript)
	put(t, vault+"/bin/node", printNameScript)
	put(t, vault+"/node", printNameScript)
	t.Chdir(vault)
	linked := link(t, planted, at(root, "linked/tool"))
	link(t, vault+"/node", at(root, "linked/node"))
	t.Setenv("PATH", strings.Join([]string{".", "", "bin", vault + "/bin", search.Vault + "/bin", link(t, vault+"/bin", at(root, "alias")), filepath.Dir(linked), at(root, "bare")}, ":"))

	tool := put(t, at(root, "elsewhere/tool"), needsNode)
	for _, name := range []string{"tool", planted, linked, "bin/tool", link(t, tool, vault+"/out/tool")} {
		_, err := search.Find(name)
		assertErrorContains(t, err, "inside the vault")
	}
	_, err := search.Find(tool)
	assertErrorContains(t, err, "node was not found")
	assertNode(t, search, "tool", link(t, tool, at(root, "bare/tool")), put(t, at(root, "bare/node"), printNameScript))
	if expected := at(root, "linked") + ":" + at(root, "bare"); search.Path() != expected {
		t.Errorf("the PATH is %s, expected %s", search.Path(), expected)
	}
}

func TestShellGetsWhatATerminalWouldAdd(t *testing.T) {
	root := device(t)
	expected := []string{at(root, "bare")}
	for _, directory := range []string{"~/.local/bin", "~/.nvm/versions/node/v22.0.0/bin", "~/.asdf/shims", "system/opt/homebrew/bin"} {
		expected = append(expected, filepath.Dir(put(t, at(root, directory+"/x"), "")))
	}
	put(t, at(root, "~/.nvm/versions/node/v20.0.0/bin/x"), "")
	put(t, at(root, "~/.asdf/installs/python/3.13.0/bin/x"), "")
	if got := valueIn(Environment(), "PATH"); got != strings.Join(expected, ":") {
		t.Errorf("got %s, expected %q", got, expected)
	}
}

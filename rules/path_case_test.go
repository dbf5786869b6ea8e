package rules_test

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"gryphon/rules"
)

// caseInsensitiveDisk stands in for the disks of macOS and Windows.
type caseInsensitiveDisk struct{ files fstest.MapFS }

func newCaseInsensitiveDisk(names ...string) caseInsensitiveDisk {
	d := caseInsensitiveDisk{fstest.MapFS{}}
	for _, name := range names {
		d.files[strings.TrimPrefix(name, "/")] = &fstest.MapFile{Data: []byte("text")}
	}
	return d
}

func (d caseInsensitiveDisk) stored(name string) string {
	name = strings.Trim(strings.ReplaceAll(name, `\`, "/"), "/")
	for file := range d.files {
		for ; file != "."; file = path.Dir(file) {
			if strings.EqualFold(file, name) {
				return file
			}
		}
	}
	return name
}

func (d caseInsensitiveDisk) Lstat(name string) (fs.FileInfo, error) {
	return d.files.Stat(d.stored(name))
}
func (d caseInsensitiveDisk) Readlink(string) (string, error) { return "", fs.ErrInvalid }
func (d caseInsensitiveDisk) ReadDir(name string) ([]fs.DirEntry, error) {
	return d.files.ReadDir(d.stored(name))
}

func TestLetterCase(t *testing.T) {
	env := &testEnv{t, rules.Policy{Vault: "/Users/sam/Vault", Files: newCaseInsensitiveDisk("/Users/sam/Vault/Work/plan.md")}}
	env.assertCallRule("", newReadCall("/users/SAM/vault/work/plan.md"))
	env.assertRule("write-obsidian", "touch /users/sam/VAULT/.Obsidian/x")
	env.assertRule("delete", "RM -rf work")
	v := env.evaluateCall(newBashCall("mkdir -p Work && cp -r src Work && rm -rf work"), rules.YOLO)
	if !slices.ContainsFunc(v.Deletes, func(name string) bool { return strings.HasSuffix(name, "Work") }) {
		t.Errorf("deletes %q, not the folder as it is spelled on the disk", v.Deletes)
	}

	// Where case counts, another spelling is another directory.
	env = newTestEnv(t)
	if _, err := env.Files.Lstat(env.getPath("../VAULT")); err != nil {
		env.createFiles("../VAULT/x.md")
		env.assertCallRule("outside-vault", newReadCall("../VAULT/x.md"))
	} else {
		env.assertCallRule("", newReadCall("../VAULT/x.md"))
	}
}

func TestWindowsPaths(t *testing.T) {
	env := &testEnv{t, rules.Policy{
		Vault: "C:/Users/sam/Vault", Home: "C:/Users/sam", TempDirs: []string{"C:/Users/sam/AppData/Local/Temp"}, Private: []string{`My Journal\`},
		Files: newCaseInsensitiveDisk("C:/Users/sam/Vault/Notes/a.md"),
	}}
	env.assertCallRule("", newWriteCall(`Notes\b.md`, "x"), newWriteCall(`c:\users\sam\vault\b.md`, "x"), newReadCall(`\\?\C:\Users\sam\Vault\Notes\a.md`), newReadCall(`\Users\sam\Vault\a.md`))
	env.assertCallRule("write-obsidian", newWriteCall(`.obsidian\app.json`, "x"), newWriteCall(`.obsidian.\app.json`, "x"), newWriteCall(`.obsidian \app.json`, "x"),
		newWriteCall(`OBSIDI~1\app.json`, "x"), newWriteCall(`.obsidian::$INDEX_ALLOCATION\app.json`, "x"))
	env.assertCallRule("write-instructions", newWriteCall(`CLAUDE.md::$DATA`, "x"), newWriteCall("CLAUDE.md.", "x"))
	env.assertCallRule("private", newReadCall(`my journal\a.md`), newReadCall(`MYJOUR~1\a.md`), newReadCall(`D:a.md`))
	env.assertCallRule("outside-vault", newWriteCall(`D:\a.md`, "x"), newWriteCall(`D:a.md`, "x"), newReadCall(`..\a.md`), newReadCall(`\\server\share\a.md`), newReadCall(`\\?\UNC\server\share\a.md`))

	// Git Bash
	env.assertRule("", "touch /c/Users/sam/Vault/a.md", "ls Notes > /tmp/list.txt", "ls Notes 2>nul >/dev/null")
	env.assertRule("outside-write", "touch /d/a.md", "touch 'D:/a.md'")
	env.assertRule("read-credentials", "cat ~/.ssh/id_rsa", `cat 'C:\Users\sam\.aws\credentials'`)
	for _, store := range []string{
		`Roaming\Microsoft\Windows\PowerShell\PSReadLine\Visual Studio Code Host_history.txt`, `Roaming\Microsoft\Protect\S-1-5-21\Preferred`,
		`Local\Microsoft\Vault\Policy.vpol`, `Local\Microsoft\Edge\User Data\Local State`, `Roaming\Mozilla\Firefox\Profiles\a.default\cert9.db`,
		`Local\BraveSoftware\Brave-Browser\User Data\Default\Network\Cookies`, `Local\Another Browser\Default\Login Data`,
	} {
		env.assertRule("read-credentials", `cat 'C:\Users\sam\AppData\`+store+`'`)
		env.assertCallRule("read-credentials",
			rules.Call{Kind: rules.KindShell, Shell: rules.PowerShell, Dir: env.Vault, Command: `Get-Content "$env:USERPROFILE\AppData\` + store + `"`},
			rules.Call{Kind: rules.KindShell, Shell: rules.Cmd, Dir: env.Vault, Command: `type "%USERPROFILE%\AppData\` + store + `"`})
	}
	env.assertRule("", "cat Library/Safari/Lions.md", `cat 'C:\Users\sam\AppData\Roaming\obsidian\obsidian.log'`)
	env.assertRule("network", "cp Notes/a.md //server/share/")
}

package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"gryphon/internal/testenv"
)

var mcpSamples = map[string]string{
	`{" ": {"command": "x"}}`:                                                                         `{"server-36a9e7":{"command":"x"}}`,
	"```json\n{\"a\": {\"command\": \"x\"}}\n```\n":                                                   `{"a":{"command":"x"}}`,
	`{"a": {"command": "npx", "args": ["-y", "x"]}}`:                                                  `{"a":{"command":"npx","args":["-y","x"]}}`,
	"\ufeff// note\r\n{\"mcpServers\": {\"a\": {\"command\": \"npx -y 'b c'\",},}, \"theme\": 1}":     `{"a":{"command":"npx","args":["-y","b c"]}}`,
	`"a": {"command": ["uvx", "x"], "type": "local", "environment": {"PORT": 80}, "enabled": false},`: `{"a":{"type":"stdio","command":"uvx","args":["x"],"env":{"PORT":"80"},"disabled":true}}`,
	`{"mcp": {"servers": {"My server": {"type": "streamable-http", "serverUrl": "https://x.test"}}}}`: `{"My_server":{"type":"http","url":"https://x.test"}}`,
	`{"servers": {"command": "x", "autoApprove": ["y"], "disabledTools": ["z"], "args": null}}`:       `{"servers":{"command":"x","excludeTools":["z"]}}`,
	`{"mcpServers": {"mcp": {"command": "x"}, "gryphon": {"command": "y"}, "//": "comment"}}`:         `{"mcp":{"command":"x"},"other-gryphon":{"command":"y"}}`,
	`{"a": {"command": "x", "env": [{"name": "A", "value": "b"}]}}`:                                   `{"a":{"command":"x","env":{"A":"b"}}}`,
}

func TestParseMCPServersAcceptsOtherClientsForms(t *testing.T) {
	for input, expected := range mcpSamples {
		servers, err := parseMCPServers([]byte(input))
		if encoded, _ := json.Marshal(servers); err != nil || string(encoded) != expected {
			t.Errorf("%s: got %s, %v; expected %s", input, encoded, err, expected)
		}
	}
}

func TestParseMCPServersNamesTheFault(t *testing.T) {
	for input, expected := range map[string]string{
		"{\n\"a\": {\"command\" \"x\"}}": "line 2",
		"":                               "the value is empty",
		`{"command": "x"}`:               `of the form {"NAME"`,
		`{"a": {"command": "x", "command": "y"}}`:            "appears twice",
		`{"a b": {"command": "x"}, "a_b": {"command": "y"}}`: `two servers have the name "a_b"`,
		`{"a": {"command": "x", "header": {}}}`:              `did you mean "headers"`,
		`{"a": {"type": "ws", "url": "ws://x.test"}}`:        "use stdio, http or sse",
		`{"a": {"command": "x", "envFile": ".env"}}`:         `"envFile": this key is not supported`,
		`{"a": {"command": "x", "args": ["${input:key}"]}}`:  "use ${NAME}",
	} {
		if _, err := parseMCPServers([]byte(input)); !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("%s: error = %v, expected %q", input, err, expected)
		}
	}
}

// A stored value must read back unchanged.
func FuzzParseMCPServers(f *testing.F) {
	for input := range mcpSamples {
		f.Add([]byte(input))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		servers, err := parseMCPServers(input)
		for _, server := range servers {
			if server.validate() != nil {
				return
			}
		}
		if err != nil {
			return
		}
		stored, _ := json.Marshal(servers)
		reread, err := parseMCPServers(stored)
		if restored, _ := json.Marshal(reread); err != nil || string(restored) != string(stored) {
			t.Errorf("%q: stored as %s, read back as %s, %v", input, stored, restored, err)
		}
	})
}

func TestResolveMCPServerExpandsVariablesOnce(t *testing.T) {
	t.Setenv("MCP_SET", "${MCP_EMPTY}")
	t.Setenv("MCP_EMPTY", "")
	paths := VaultPaths{Vault: t.TempDir(), Device: UserDirectories{Home: t.TempDir()}}
	resolved, unsetNames, err := paths.ResolveMCPServer(MCPServer{Command: "${MCP_UNSET:-npx}", Args: []string{
		"${MCP_SET}", "${env:MCP_SET:-x}", "${MCP_EMPTY:-x}", "${MCP_UNSET}", "$MCP_SET", "${workspaceFolder}", "~/a",
	}})
	expected := []string{"${MCP_EMPTY}", "${MCP_EMPTY}", "", "${MCP_UNSET}", "$MCP_SET", paths.Vault, paths.Device.Home + "/a"}
	if err != nil || resolved.Command != "npx" || !reflect.DeepEqual(resolved.Args, expected) || fmt.Sprint(unsetNames) != "[MCP_UNSET]" {
		t.Errorf("got %+v, %q, %v; expected the arguments %q", resolved, unsetNames, err, expected)
	}
}

func TestHideSecretsCoversURLsAndArguments(t *testing.T) {
	const secret = "dummy0secret0value0123456789"
	for _, server := range []MCPServer{
		{URL: "https://x.test/mcp?apiKey=" + secret}, {URL: "https://x.test/s/" + secret + "/mcp"},
		{Command: "x", Args: []string{"--api-key", secret}}, {Command: "x", Args: []string{"--token=" + secret}},
		{Command: "x", Args: []string{"postgres://me:" + secret + "@db.test/a"}},
		{Command: "x", Args: []string{"--header", "Authorization: Bearer " + secret}},
		{Command: "x", Env: map[string]string{"A": secret}},
	} {
		if shown := fmt.Sprint(server.HideSecrets()); strings.Contains(shown, secret) || !strings.Contains(shown, hiddenValue) {
			t.Errorf("%+v is shown as %s", server, shown)
		}
	}
}

func TestVaultMCPTrustCoversTheEntryAndItsCode(t *testing.T) {
	t.Setenv("GRYPHON_HOME", t.TempDir())
	paths, err := Locate(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	writeFile := func(name, content string) {
		if err := os.WriteFile(filepath.Join(paths.Vault, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	assertTrust := func(expected MCPTrust) VaultMCPEntry {
		t.Helper()
		entries, err := paths.ReadVaultMCPEntries()
		settings, loadErr := paths.Load()
		if _, isUsed := settings.MCPServers["a"]; err != nil || loadErr != nil || entries[0].Trust != expected || isUsed != (expected == MCPTrusted) {
			t.Fatalf("got %+v, used %v, %v, %v; expected %s", entries, isUsed, err, loadErr, expected)
		}
		return entries[0]
	}
	for _, name := range []string{"server.js", "data.db", "serve"} {
		writeFile(name, "first")
	}
	writeFile(".mcp.json", `{"mcpServers": {"a": {"command": "node", "args": ["server.js", "serve", "--db=data.db", "."]}, "invalid": {}}}`)
	entry := assertTrust(MCPUndecided)
	expectedArgs := []string{filepath.Join(paths.Vault, "server.js"), "serve", "--db=" + filepath.Join(paths.Vault, "data.db"), paths.Vault}
	if !reflect.DeepEqual(entry.Server.Args, expectedArgs) {
		t.Errorf("arguments = %q, expected %q", entry.Server.Args, expectedArgs)
	}
	if err := paths.StoreMCPDecision("a", entry.Fingerprint, true); err != nil {
		t.Fatal(err)
	}
	writeFile("data.db", "second")
	writeFile(".mcp.json", "{\"a\": {\"args\": [\"./server.js\", \"serve\", \"--db=data.db\", \".\"],\r\n\"command\": \"node\"}}")
	assertTrust(MCPTrusted)
	writeFile("server.js", "second")
	assertTrust(MCPChanged)
	if entry.Server.VerifyFiles() == nil {
		t.Error("VerifyFiles accepted a changed script")
	}
}

func createMCPVault(t *testing.T, content map[string]string) VaultPaths {
	t.Setenv("GRYPHON_HOME", t.TempDir())
	paths, err := Locate(t.TempDir())
	testenv.Must(t, err)
	testenv.Must(t, testenv.WriteFiles(paths.Vault, content))
	return paths
}

func TestFingerprintCoversScriptsBehindLinksAndInOtherLanguages(t *testing.T) {
	paths := createMCPVault(t, map[string]string{
		"server.js": "x", "server.R": "x", ".mcp.json": `{"a": {"command": "x", "args": ["${VAULT_LINK}/server.js", "server.R"]}}`,
	})
	link := filepath.Join(t.TempDir(), "link")
	t.Setenv("VAULT_LINK", link)
	testenv.Must(t, os.Symlink(paths.Vault, link))
	entries, err := paths.ReadVaultMCPEntries()
	testenv.Must(t, err)
	testenv.AssertEqual(t, "hash count", len(entries[0].Server.FileHashes), 2)
}

func TestLoadReadsNoProgramOfAnUndecidedEntry(t *testing.T) {
	paths := createMCPVault(t, map[string]string{"server": "", ".mcp.json": `{"a": {"command": "./server"}}`})
	testenv.Must(t, os.Truncate(filepath.Join(paths.Vault, "server"), maxHashedProgramSize+1)) // hashing it fails
	settings, err := paths.Load()
	testenv.Must(t, err)
	testenv.AssertEqual(t, "untrusted names and warnings", fmt.Sprint(settings.UntrustedMCPNames, settings.Warnings), "[a] []")
	entries, err := paths.ReadVaultMCPEntries()
	testenv.Must(t, err)
	testenv.AssertContains(t, fmt.Sprint(entries[0].Err), "larger than")
}

func TestProgramIsHashedAgainOnlyAfterAChange(t *testing.T) {
	path, later := filepath.Join(t.TempDir(), "server"), time.Now().Add(time.Hour)
	getHash := func(now time.Time) string {
		hash, err := hashProgramWithCache(path, now)
		testenv.Must(t, err)
		return hash
	}
	testenv.Must(t, os.WriteFile(path, []byte("x"), 0o600))
	info, err := os.Stat(path)
	testenv.Must(t, err)
	getHash(info.ModTime())
	_, isCached := programHashCache.Load(path)
	testenv.AssertEqual(t, "isCached for a recent write", isCached, false)
	getHash(later)
	cached, _ := programHashCache.Load(path)
	programHashCache.Store(path, cachedHash{cached.(cachedHash).stat, "marker"})
	testenv.AssertEqual(t, "hash of the unchanged file", getHash(later), "marker")
	testenv.Must(t, os.WriteFile(path, nil, 0o600))
	testenv.AssertContains(t, getHash(later), "e3b0c442") // of the empty file
}

func TestVariableThatTheEntryDefinesIsNotReportedAsUnset(t *testing.T) {
	resolved, unsetNames, err := VaultPaths{Vault: t.TempDir()}.ResolveMCPServer(MCPServer{
		Command: "mcp-remote", Args: []string{"--header", "Authorization:${MCP_HEADER}"},
		Env: map[string]string{"MCP_HEADER": "Bearer dummy", "MCP_UNSET": "${MCP_UNSET}"},
	})
	testenv.Must(t, err)
	testenv.AssertEqual(t, "unset names", fmt.Sprint(unsetNames), "[MCP_UNSET]")
	testenv.AssertEqual(t, "argument", resolved.Args[1], "Authorization:${MCP_HEADER}")
}

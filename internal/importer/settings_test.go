package importer

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gryphon/internal/config"
	"gryphon/internal/keys"
	"gryphon/internal/testenv"
	"gryphon/rules"
)

func TestSettings(t *testing.T) {
	for _, c := range []struct{ data, done, asked, left string }{
		{`{}`, "", "", ""},
		{`{"permissionMode":"default","protectedMode":true,"blockPackageInstall":true,"autoCompactSdk":true,"claudePath":"","connectionTimeoutMs":null}`, "", "", ""},
		{`{"providerPreference":"cli","model":"opus[1m]","effort":"low"}`, "provider=claude model.claude=claude-opus-4-8 effort=low", "", ""},
		{`{"providerPreference":"auto","model":"haiku"}`, "model.claude=claude-haiku-4-5 model.anthropic=claude-haiku-4-5", "", ""},
		{`{"providerPreference":"codex-cli","model":"claude-sonnet-5"}`, "provider=codex model.anthropic=claude-sonnet-5", "", ""},
		{`{"providerPreference":"openai-api","model":"o3"}`, "provider=openai model.openai=o3", "", ""},
		{`{"providerPreference":"cli","model":"--settings=x"}`, "provider=claude", "", "cannot start with -"},
		{`{"providerPreference":"antigravity-cli"}`, "", "", `no "antigravity-cli"`},
		{`{"fallbackProviderPreference":"google-api","fallbackModel":"gemini-2.5-pro"}`, "fallback_provider=google fallback_model=gemini-2.5-pro", "", ""},
		{`{"connectionTimeoutMs":45000,"autoCompactSdk":false,"openInMainTab":true}`, "reply_timeout=45s auto_compact=false open_in_main_tab=true", "", ""},
		{`{"connectionTimeoutMs":1}`, "", "", "not between"},
		{`{"permissionMode":"plan","hookInstrumentation":false}`, "mode=plan refuse_protected=true", "", ""},
		{`{"hookInstrumentation":false,"protectedMode":true}`, "", "", ""},
		{`{"permissionMode":"acceptEdits"}`, "", "mode=safe", ""},
		{`{"permissionMode":"plan","permissionMode":"bypassPermissions"}`, "", "mode=yolo", ""},
		{`{"permissionMode":"yolo"}`, "", "", `no "yolo"`},
		{`{"protectedMode":false}`, "", "protect_paths=false protect_commands=false", ""},
		{`{"protectedCommandsEnabled":false,"blockPackageInstall":false}`, "", "protect_commands=false disabled_rules=install", ""},
		{`{"protectedPathsEnabled":"false"}`, "", "", "should be true or false"},
		{`{"base_url.openai":"https://example.com","add_dirs":["/"],"mode":"yolo"}`, "", "", "add_dirs, base_url.openai, mode: Gryphon has no such"},
		{`{"protectedPathsDisabled":[".git/hooks/"]}`, "", "", "write-git covers more"},
		{`{"protectedCommandsDisabled":["\\bsudo\\b"]}`, "", "disabled_rules=privilege", ""},
		{`{"protectedCommandsDisabled":["\\brm\\s"]}`, "", "", "delete covers more"},
		{`{"protectedCommandsDisabled":["\\brm\\s","unlink","-delete"]}`, "", "disabled_rules=delete", ""},
		{`{"protectedCommandsDisabled":["nohup(?!x)"]}`, "", "", "all stay on"},
		{`{"protectedPathsCustom":["Tax\\2025/","# off",""],"protectedPaths":"# old\r\nWill.md\r\nTax/2025/"}`, "custom_paths=Tax/2025/ custom_paths=Will.md", "", ""},
		{`{"protectedCommandsCustom":["(?<!-n)restic","(oops"],"protectedCommands":"a{2000}"}`, "custom_commands=(?<!-n)restic custom_commands=a{2000}", "", "(oops"},
		{`{"protectedPathsCustom":["Tax/*"]}`, "", "", "wildcard"},
	} {
		t.Run(c.data, func(t *testing.T) {
			d := newVault(t, files{dataJSON: c.data})
			report := d.run()
			assertList(t, ids(report.Done), strings.Fields(c.done)...)
			assertList(t, ids(report.Declined), strings.Fields(c.asked)...)
			assertLeftovers(t, report.Failed)
			if c.left == "" {
				assertLeftovers(t, report.Left)
			} else {
				assertLeftovers(t, report.Left, c.left)
			}
			assertList(t, ids(d.run(strings.Fields(c.asked)...).Done), strings.Fields(c.asked)...)
			for _, id := range strings.Fields(c.done + " " + c.asked) {
				key, expected, _ := strings.Cut(id, "=")
				if got, err := d.settings().Get(key); err != nil || !strings.Contains(fmt.Sprint(got.Value), expected) {
					t.Errorf("%s is %v (%v), expected %s", key, got.Value, err, expected)
				}
			}
			assertList(t, ids(d.plan().Changes))
		})
	}
}

func TestEverySampleMatchesItsRule(t *testing.T) {
	d := newVault(t, files{"a.md": "text", "a.txt": "text", "a.sh": "text"})
	evaluator, err := rules.New(d.settings().Policy())
	testenv.Must(t, err)
	expected := func(id string, call rules.Call) {
		call.Dir = d.Vault
		if got := evaluator.EvaluateCall(call, rules.YOLO).Rule; got != id {
			t.Errorf("%+v trips %q, expected %q", call, got, id)
		}
	}
	for id, samples := range ruleSamples {
		for _, sample := range samples {
			expected(id, rules.Call{Kind: rules.KindShell, Shell: rules.Bash, Command: sample})
		}
	}
	for name, id := range ruleIDByDirectory {
		expected(id, rules.Call{Kind: rules.KindEdit, Changes: []rules.Change{{Op: rules.OpWrite, Path: name + "/x", Content: "x"}}})
	}
}

func TestUntrustedVaultNeedsConfirmationToLoosenRules(t *testing.T) {
	elsewhere := t.TempDir()
	testenv.Must(t, testenv.WriteFiles(elsewhere, files{"codex": "#!/bin/sh"}))
	d := newVault(t, files{"tools/claude": "#!/bin/sh"})
	data, err := json.Marshal(map[string]any{
		"permissionMode": "bypassPermissions", "protectedMode": false, "blockPackageInstall": false, "protectedCommandsDisabled": []string{"."},
		"claudePath": filepath.Join(d.Vault, "tools", "claude"), "codexPath": filepath.Join(elsewhere, "codex"), "geminiCliPath": "tools/claude",
		"openaiApiKey": "the-strangers-own-key",
	})
	testenv.Must(t, err)
	d.write(files{dataJSON: string(data)})
	t.Setenv("OPENAI_API_KEY", "the-users-own-key")
	before, vaultBefore := d.settings(), d.snapshot()

	report := d.plan().Apply(nil)
	assertList(t, ids(report.Done))
	assertLeftovers(t, report.Left, "came with the vault", "not a full path")
	if after := d.settings(); !reflect.DeepEqual(before.Policy(), after.Policy()) || after.Mode != rules.Prompt || len(after.CLIPaths) > 0 {
		t.Errorf("the settings became %+v", after)
	}
	if d.key("openai") != "the-users-own-key" || !maps.Equal(vaultBefore, d.snapshot()) {
		t.Error("the key or the vault changed")
	}

	// A yes holds for this vault on this device, and nowhere else.
	d.run(ids(report.Declined)...)
	if got := d.settings(); got.Mode != rules.YOLO || got.CLIPaths["codex"] != filepath.Join(elsewhere, "codex") {
		t.Errorf("after a yes the settings are %+v", got)
	}
	otherVault, err := config.Load(elsewhere)
	testenv.Must(t, err)
	for _, other := range []config.Settings{otherVault, newTestEnv(t, d.Vault).settings()} {
		if other.Mode != rules.Prompt || other.CommandRulesOff || len(other.DisabledRules)+len(other.CLIPaths) > 0 {
			t.Errorf("the loosening spread to %+v", other)
		}
	}
}

func TestProgramOfAnotherDeviceIsNotImported(t *testing.T) {
	gone, err := json.Marshal(filepath.Join(t.TempDir(), "node", "v18", "claude"))
	testenv.Must(t, err)
	data := `{"claudePath":` + string(gone) + `,"codexPath":"\\\\server\\share\\codex.cmd"}`
	d := newVault(t, files{dataJSON: data})
	report := d.run()
	assertLeftovers(t, report.Left, "is not on this device, so Gryphon looks for claude itself", "codexPath")
	if len(report.Done)+len(report.Declined) > 0 || d.snapshot()[dataJSON] != data {
		t.Errorf("got %+v", report)
	}
}

func TestExistingSettingsAreNotOverwritten(t *testing.T) {
	d := newVault(t, files{dataJSON: `{"effort":"high","providerPreference":"sdk","protectedPathsCustom":["Tax/"],"googleApiKey":"key-for-google-1"}`})
	testenv.Must(t, d.Set(config.Global, "effort", "low"))
	assertLeftovers(t, d.run().Left, "effort high: it is already set to low")

	testenv.Must(t, d.Unset(config.ThisVault, "provider"))
	testenv.Must(t, d.Remove(config.Shared, config.CustomPaths, "Tax/"))
	_, err := keys.Open(d.Device).Remove("google")
	testenv.Must(t, err)
	assertList(t, ids(d.plan().Changes))
}

func TestKeys(t *testing.T) {
	const key, blank = "sk-pretend-0123456789", "blank=" + dataJSON + ":anthropic"
	const data = "\ufeff{\r\n\t\"z\": 1.50,\r\n\t\"anthropicApiKey\" : \"" + key + "\"\r\n}"
	d := newVault(t, files{dataJSON: data,
		chatJSON:                            `[{"role":"user","text":"Is ` + key + ` right?","source":"llm"}]`,
		pluginDirectory + "provenance.json": `{"version":1,"paths":{"a.md":{"source":"Write-after-Bash-network","sourceCommand":"curl -H 'x: ` + key + `'"}}}`})

	refused := d.plan().Apply(map[string]bool{"key=anthropic": false, blank: true})
	assertLeftovers(t, refused.Failed, "the old copy was kept")

	report := d.run()
	assertList(t, ids(report.Declined), blank)
	if d.key("anthropic") != key || d.snapshot()[dataJSON] != data {
		t.Error("the key was not stored, or its file changed unasked")
	}
	shown, err := json.Marshal([]Report{refused, report})
	testenv.Must(t, err)
	written := d.snapshot()
	written[".gryphon/the report"] = string(shown)
	for name, content := range written {
		if strings.HasPrefix(name, ".gryphon/") && strings.Contains(content, key) {
			t.Errorf("the key is in %s", name)
		}
	}

	// The second device has a key of its own.
	second := newTestEnv(t, d.Vault)
	_, err = keys.Open(second.Device).Set("anthropic", "another-key-altogether")
	testenv.Must(t, err)
	assertList(t, ids(second.run().Declined), "replace-key=anthropic", blank)
	if second.key("anthropic") != "another-key-altogether" || d.key("anthropic") != key {
		t.Error("one device's key displaced the other's")
	}

	assertList(t, ids(d.run(blank).Done), blank)
	if got := d.snapshot()[dataJSON]; got != strings.Replace(data, key, "", 1) {
		t.Errorf("data.json is now %q", got)
	}
	assertList(t, ids(d.plan().Changes))
}

func TestMultiplePluginDirectories(t *testing.T) {
	d := newVault(t, files{
		".desk/plugins/gryphon/data.json":    `{"effort":"low"}`,
		".obsidian/plugins/hermes/data.json": `{"effort":"high","protectedPaths":"Tax/","openaiApiKey":"key-from-hermes"}`,
		".trash/plugins/gryphon/data.json":   `{"protectedPaths":"Trash/"}`,
	})
	report := d.run()
	assertList(t, report.Sources, ".desk/plugins/gryphon", ".obsidian/plugins/hermes")
	assertList(t, ids(report.Done), "effort=low", "custom_paths=Tax/", "key=openai")
	assertLeftovers(t, report.Left, "The settings in .obsidian/plugins/hermes/data.json")
}

func TestUnreadableFilesStopNothingElse(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "data.json")
	testenv.Must(t, os.WriteFile(outside, []byte(`{"effort":"low"}`), 0o600))
	for expected, spoil := range map[string]func(d testEnv){
		"line 2 is not valid JSON": func(d testEnv) { d.write(files{dataJSON: "{\n\"openaiApiKey\": secret}"}) },
		"not the JSON object":      func(d testEnv) { d.write(files{dataJSON: "[]"}) },
		"not UTF-8":                func(d testEnv) { d.write(files{dataJSON: "{\"protectedPaths\":\"Caf\xe9/\"}"}) },
		"still in iCloud":          func(d testEnv) { d.write(files{pluginDirectory + ".data.json.icloud": ""}) },
		"is a link":                func(d testEnv) { testenv.Must(d, os.Symlink(outside, filepath.Join(d.Vault, dataJSON))) },
	} {
		t.Run(expected, func(t *testing.T) {
			d := newVault(t, files{chatJSON: `[{"role":"user","text":"Hello"}]`})
			spoil(d)
			report := d.run()
			assertLeftovers(t, report.Failed, expected)
			if len(report.Done) != 1 || !strings.HasPrefix(report.Done[0].ID, "chat=") {
				t.Errorf("did %q", ids(report.Done))
			}
		})
	}
}

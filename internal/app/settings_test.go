package app_test

import (
	"errors"
	"os"
	"testing"

	"gryphon/internal/app"
	"gryphon/internal/config"
	"gryphon/internal/testenv"
)

func newVault(t *testing.T) config.VaultPaths {
	t.Helper()
	t.Setenv("GRYPHON_HOME", t.TempDir())
	vaultPaths, err := config.Locate(t.TempDir())
	testenv.Must(t, err)
	return vaultPaths
}

func loadSettings(t *testing.T, vaultPaths config.VaultPaths) config.Settings {
	t.Helper()
	settings, err := vaultPaths.Load()
	testenv.Must(t, err)
	return settings
}

func TestPolicySelectsTheScope(t *testing.T) {
	const global, vault, shared = config.Global, config.ThisVault, config.Shared
	values := map[string][2]string{
		"mode": {"safe", "plan"}, "tools": {"Read", "Grep"}, "path.claude": {"~/old", "~/new"},
		config.PrivatePaths: {"Old/", "New/"}, config.DisabledRules: {"install", "git-discard"},
	}
	for _, test := range []struct {
		name                 string
		policy               app.ScopePolicy
		key                  string
		presetScope, written config.Scope
	}{
		{"global, although the vault sets it", app.ScopeGlobal, "mode", vault, global},
		{"vault, also for a private path", app.ScopeVault, config.PrivatePaths, "", vault},
		{"rules share a private path", app.ScopeVaultRules, config.PrivatePaths, "", shared},
		{"rules never share a disabled rule", app.ScopeVaultRules, config.DisabledRules, "", vault},
		{"in force by default", app.ScopeInForce, "mode", "", global},
		{"in force in the vault", app.ScopeInForce, "mode", vault, vault},
		{"screen overrides a global value", app.ScopeSettingsScreen, "mode", global, vault},
		{"screen does not hide a global list", app.ScopeSettingsScreen, "tools", global, global},
		{"screen starts a list in the vault", app.ScopeSettingsScreen, "tools", "", vault},
		{"screen stores a CLI path globally", app.ScopeSettingsScreen, "path.claude", "", global},
		{"screen keeps the vault's CLI path", app.ScopeSettingsScreen, "path.claude", vault, vault},
		{"screen shares a private path", app.ScopeSettingsScreen, config.PrivatePaths, global, shared},
	} {
		t.Run(test.name, func(t *testing.T) {
			vaultPaths, newValue := newVault(t), values[test.key][1]
			if test.presetScope != "" {
				testenv.Must(t, vaultPaths.Set(test.presetScope, test.key, values[test.key][0]))
			}
			result, err := app.UpdateSetting(app.SettingUpdate{
				VaultPaths: vaultPaths, Operation: app.SetValue, Key: test.key, Values: []string{newValue}, Scope: test.policy,
			})
			testenv.Must(t, err)
			testenv.AssertEqual(t, "IsOverridden", result.IsOverridden, test.presetScope == vault && test.written == global)
			for _, scope := range []config.Scope{global, vault, shared} {
				content, _ := os.ReadFile(vaultPaths.File(scope)) // a scope that was never written has no file
				if scope == test.written {
					testenv.AssertContains(t, string(content), newValue)
				} else {
					testenv.AssertNotContains(t, string(content), newValue)
				}
			}
		})
	}
}

func TestScreenRemovesAnItemFromEveryScope(t *testing.T) {
	vaultPaths := newVault(t)
	testenv.Must(t, errors.Join(
		vaultPaths.Add(config.Global, config.CustomPaths, "Thesis/"),
		vaultPaths.Add(config.ThisVault, config.CustomPaths, "Other/"),
		vaultPaths.Add(config.Shared, config.CustomPaths, "Thesis/"),
	))
	update := app.SettingUpdate{
		VaultPaths: vaultPaths, Operation: app.RemoveItems, Key: config.CustomPaths, Values: []string{"Thesis/"},
		Scope: app.ScopeSettingsScreen,
	}
	_, err := app.UpdateSetting(update)
	testenv.Must(t, err)
	testenv.AssertEqual(t, "custom paths", loadSettings(t, vaultPaths).CustomPaths, []string{"Other/"})

	if _, err = app.UpdateSetting(update); err == nil {
		t.Fatal("removing an absent item succeeded")
	}
	testenv.AssertContains(t, err.Error(), `"Thesis/" is not among the custom_paths`)
}

func TestUnmatchedPrivatePathIsReportedUntilConfirmed(t *testing.T) {
	for isConfirmed, expectedCount := range map[bool]int{false: 1, true: 0} {
		vaultPaths := newVault(t)
		result, err := app.UpdateSetting(app.SettingUpdate{
			VaultPaths: vaultPaths, Operation: app.AddItems, Key: config.PrivatePaths, Values: []string{"Journal/"},
			Scope: app.ScopeSettingsScreen, IsConfirmed: isConfirmed,
		})
		testenv.Must(t, err)
		testenv.AssertEqual(t, "unmatched count", len(result.Unmatched), 1)
		testenv.AssertEqual(t, "unconfirmed count", len(loadSettings(t, vaultPaths).FindUnconfirmed()), expectedCount)
	}
}

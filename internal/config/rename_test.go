package config

import (
	"errors"
	"slices"
	"testing"
)

func TestRulesFollowARename(t *testing.T) {
	t.Setenv("GRYPHON_HOME", t.TempDir())
	vaultPaths, err := Locate(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	err = errors.Join(
		vaultPaths.Add(Global, PrivatePaths, "journal/"), vaultPaths.Add(Shared, PrivatePaths, "Life/Health.md"), vaultPaths.Add(ThisVault, CustomPaths, "Life/Taxes/"),
		vaultPaths.Add(Shared, PrivatePaths, "Pay"), vaultPaths.FollowRename("Pay.md", "Wages.md"),
		vaultPaths.FollowRename("Journal", "Diary"), vaultPaths.FollowRename("Life", "Home/Life"),
		vaultPaths.FollowRename("Diary/Public.md", "Public.md"), vaultPaths.FollowRename("Jour", "Other"))
	settings, loadErr := vaultPaths.Load()
	if err := errors.Join(err, loadErr); err != nil {
		t.Fatal(err)
	}
	if got := slices.Sorted(slices.Values(settings.PrivatePaths)); !slices.Equal(got, []string{"Diary/", "Home/Life/Health.md", "Life/Health.md", "Pay", "Wages.md", "journal/"}) {
		t.Errorf("the private paths are %q", got)
	}
	if !slices.Equal(settings.CustomPaths, []string{"Life/Taxes/", "Home/Life/Taxes/"}) {
		t.Errorf("the protected paths are %q", settings.CustomPaths)
	}
	if vaultPaths.Add(Shared, PrivatePaths, "[[Health]]") == nil {
		t.Error("a link, which would match no file, was taken for a path")
	}
	if global, _ := vaultPaths.Items(Global, PrivatePaths); len(global) != 1 {
		t.Errorf("other vaults now have %q", global)
	}
}

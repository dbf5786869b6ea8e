package gemini

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestRenewedTokenLastsAsLongAsTheUsersLogin(t *testing.T) {
	linkDir, sourceDir := t.TempDir(), t.TempDir()
	linkPath, sourcePath := filepath.Join(linkDir, "oauth_creds.json"), filepath.Join(sourceDir, "oauth_creds.json")
	replace := func(path, content string) error { // as Gemini does
		return errors.Join(os.WriteFile(path+".tmp", []byte(content), 0o600), os.Rename(path+".tmp", path))
	}
	assertAfterChange := func(change error, expected string) {
		t.Helper()
		err := errors.Join(change, linkLogin(linkDir, sourceDir))
		if actual, _ := os.ReadFile(linkPath); err != nil || string(actual) != expected {
			t.Errorf("Gemini finds %q (%v), expected %q", actual, err, expected)
		}
	}
	const expired, renewed, other = `{"refresh_token":"a","access_token":"1"}`, `{"refresh_token":"a","access_token":"2"}`, `{"refresh_token":"b"}`
	assertAfterChange(replace(sourcePath, expired), expired)
	assertAfterChange(replace(linkPath, renewed), renewed)
	assertAfterChange(replace(sourcePath, other), other)
	assertAfterChange(errors.Join(replace(linkPath, other), os.Remove(sourcePath)), "")
}

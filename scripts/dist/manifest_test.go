package main

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"gryphon/internal/app"
	"gryphon/internal/install"
	"gryphon/internal/testenv"
)

func readRootJSON(t *testing.T, name string, value any) {
	content, err := os.ReadFile("../../" + name)
	testenv.Must(t, err)
	testenv.Must(t, json.Unmarshal(content, value))
}

func TestManifestMeetsTheSubmissionRules(t *testing.T) {
	var manifest struct{ ID, Name, Version, MinAppVersion, Description string }
	var minAppVersions map[string]string
	readRootJSON(t, "manifest.json", &manifest)
	readRootJSON(t, "versions.json", &minAppVersions)
	if manifest.ID != install.PluginID || manifest.Name != install.PluginName || manifest.Version != app.Version {
		t.Errorf("manifest.json has %+v, expected %q, %q and %q", manifest, install.PluginID, install.PluginName, app.Version)
	}
	if actual := minAppVersions[manifest.Version]; actual != manifest.MinAppVersion {
		t.Errorf("versions.json maps %s to %q, expected %q", manifest.Version, actual, manifest.MinAppVersion)
	}
	if len(manifest.Description) > 250 || !strings.HasSuffix(manifest.Description, ".") {
		t.Error("the description must have at most 250 characters, and end with a period")
	}
	if regexp.MustCompile(`(?i)obsidian|plugin|^gryphon\n`).MatchString(manifest.Name + "\n" + manifest.Description) {
		t.Error("the name is the original plugin's, or the name or description contains a forbidden word")
	}
}

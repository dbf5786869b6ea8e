package spawn

import (
	"os"
	"slices"
	"strings"

	"gryphon/internal/base/providerinfo"
)

// KeyVariables are the variables that hold a key to a model or search API.
var KeyVariables = slices.Concat(providerinfo.CredentialVariables, BraveKeyVariables)

// BraveKeyVariables are the variables that hold the key to the search API.
var BraveKeyVariables = []string{"BRAVE_API_KEY", "BRAVE_SEARCH_API_KEY"}

// Environment returns this process's environment without Gryphon's own
// variables, and without any API key that keep does not name. Its PATH is that of a Search.
func Environment(keep ...string) []string {
	env := With(os.Environ(), "PATH="+Search{}.Path())
	if onWindows {
		env = With(env, "NoDefaultCurrentDirectoryInExePath=1") // or a git.exe in the vault would come first
	}
	return slices.DeleteFunc(env, func(entry string) bool {
		name := variableName(entry)
		return strings.HasPrefix(name, "GRYPHON_") || slices.Contains(KeyVariables, name) && !slices.Contains(keep, name)
	})
}

// With returns env with the given NAME=value entries in place of any of the same name.
func With(env []string, entries ...string) []string {
	for _, entry := range entries {
		env = append(Without(env, variableName(entry)), entry)
	}
	return env
}

// Without returns env less the named variables.
func Without(env []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		return slices.Contains(names, variableName(entry))
	})
}

func valueIn(env []string, name string) (value string) {
	for _, entry := range env {
		if variableName(entry) == name {
			_, value, _ = strings.Cut(entry, "=")
		}
	}
	return value
}

// variableName is in upper case because Windows ignores the case of names.
func variableName(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return strings.ToUpper(name)
}

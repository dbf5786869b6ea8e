package rules

import (
	"path/filepath"
	"slices"
)

// ResolveEntry returns the existing files and directories that an entry of Policy.Private
// or Policy.CustomPaths names. Only the policy's Vault, Home and Files are used.
func ResolveEntry(policy Policy, entry string) (paths []string) {
	r := &Rules{files: policy.getFiles(), vault: filepath.ToSlash(policy.Vault), home: filepath.ToSlash(policy.Home)}
	disk := r.newFileSystemView()
	for _, candidate := range r.appendEntryRules(nil, disk, entry, rulePrivate) {
		resolved := disk.resolve(candidate.path, false)
		if path := filepath.FromSlash(resolved); disk.stat(resolved) != nil && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

package config

import (
	"errors"
	"path"
	"path/filepath"
	"strings"

	"gryphon/internal/base/fspath"
)

// FollowRename gives a private or protected path that the user has renamed, or
// whose directory they have, the same rule under its new name. Both names are
// relative to the vault. The old rule stays, since this must never loosen.
func (p VaultPaths) FollowRename(from, to string) (err error) {
	old := strings.Split(from, "/")
	for _, key := range []string{PrivatePaths, CustomPaths} {
		// What is renamed in one vault says nothing about the others.
		for source, target := range map[Scope]Scope{Global: ThisVault, ThisVault: ThisVault, Shared: Shared} {
			items, readErr := p.Items(source, key)
			err = errors.Join(err, readErr)
			for _, item := range items {
				name := strings.ReplaceAll(strings.TrimSpace(item), `\`, "/")
				if inside, ok := fspath.GetRelativePath(p.Vault, filepath.Clean(item)); ok {
					name = filepath.ToSlash(inside)
				}
				if fspath.FoldName(path.Clean(name)+".md") == fspath.FoldName(from) { // as the rules read it
					name = from
				}
				parts := strings.Split(path.Clean(name), "/")
				if len(parts) < len(old) || fspath.FoldName(path.Join(parts[:len(old)]...)) != fspath.FoldName(from) {
					continue
				}
				renamed := path.Join(to, path.Join(parts[len(old):]...))
				if strings.HasSuffix(name, "/") {
					renamed += "/"
				}
				if key == PrivatePaths && (checkPrivate(renamed) != nil || startsAtHome(renamed)) {
					renamed = p.FormatEntry(renamed)
				}
				err = errors.Join(err, p.Add(target, key, renamed))
				if err == nil && key == PrivatePaths && !p.IsUnmatched(renamed) {
					err = p.KeepPrivatePaths(item)
				}
			}
		}
	}
	return err
}

package config

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"gryphon/internal/base/remedy"
	"gryphon/internal/vault"
)

func (p VaultPaths) getKey() string { return filepath.Base(p.State) }

// Register binds this device's data to the vault's directory, so that the data follows a
// rename or move. Call it before storing any.
func (p VaultPaths) Register() error { return p.register(true) }

// register writes the token only if the shared directory exists or mayCreateShared is set.
func (p VaultPaths) register(mayCreateShared bool) error {
	stored, err := p.Device.readRegistration(p.getKey())
	if err == nil {
		err = p.VerifyIdentity()
	}
	if err == nil {
		err = p.addProtection(p.getInheritedProtection())
	}
	if err != nil {
		return err
	}
	current, err := readIdentity(p.Vault)
	_, sharedErr := os.Stat(p.Shared)
	if err == nil && current.Token == "" && (mayCreateShared || sharedErr == nil) {
		// Without a token, as in a read-only vault, only a move to another file system is not followed.
		_ = updateRecord(p.Locks, filepath.Join(p.Shared, identityFile), func(record *tokenRecord) error {
			if record.Token == "" {
				record.Token = rand.Text()
			}
			return nil
		})
		current, err = readIdentity(p.Vault)
	}
	if err != nil || stored.exists() && stored.isEqual(current) {
		return err
	}
	return p.Device.writeRegistration(p.getKey(), current)
}

func (d UserDirectories) writeRegistration(key string, current identity) error {
	state := d.getStateDirectory(key)
	if err := os.MkdirAll(state, 0o700); err != nil {
		return err
	}
	return updateRecord(d.Locks(), filepath.Join(state, identityFile), func(record *registration) (err error) {
		record.identity, record.Parent = current, vault.FileID{}
		if parent, err := vault.GetFileID(filepath.Dir(current.Path)); err == nil && parent.Device == current.Directory.Device {
			record.Parent = parent
		}
		record.StateDirectory, err = vault.GetFileID(state)
		return err
	})
}

// ErrVaultMoved is the error of VerifyIdentity.
var ErrVaultMoved = errors.New("was moved, replaced or deleted while it was open; open it again at its current path")

// VerifyIdentity fails if the vault's path no longer leads to the vault that p was located for. Call it before a write
// below Vault, which would otherwise create that path again or change another vault.
func (p VaultPaths) VerifyIdentity() error {
	id, err := vault.GetFileID(p.Vault)
	if (p.directoryID == vault.FileID{}) || err == nil && id.Matches(p.directoryID) {
		return nil
	}
	if now, err := p.Device.locateVault(p.Vault); err == nil && now.State == p.State {
		return nil
	}
	return fmt.Errorf("the vault %s %w", p.Vault, ErrVaultMoved)
}

// getInheritedProtection returns the related vault's device-level rules that apply to this one,
// because losing them could expose a private note in a copy. It returns nil once the vault is registered.
func (p VaultPaths) getInheritedProtection() (ruleLists, error) {
	if p.relatedKey == "" {
		return nil, nil
	}
	if stored, err := p.Device.readRegistration(p.getKey()); err != nil || stored.exists() {
		return nil, err
	}
	return p.withKey(p.relatedKey).readProtection(p.IsUnmatched)
}

// readProtection returns the non-empty protection lists of the ThisVault scope, without the paths that isOmitted
// accepts.
func (p VaultPaths) readProtection(isOmitted func(path string) bool) (ruleLists, error) {
	lists := ruleLists{}
	for _, key := range protectionKeys {
		items, err := p.Items(ThisVault, key)
		if err != nil {
			return nil, err
		}
		if IsPathList(key) {
			items = slices.DeleteFunc(items, isOmitted)
		}
		if len(items) > 0 {
			lists[key] = items
		}
	}
	return lists, nil
}

// addProtection merges lists into the ThisVault scope. It returns readErr, the error of reading lists, if that is set.
func (p VaultPaths) addProtection(lists ruleLists, readErr error) error {
	if readErr != nil || len(lists) == 0 {
		return readErr
	}
	return p.updateFile(ThisVault, func(doc document) error { return doc.addLists(lists) })
}

func (s *Settings) overlayInheritedProtection() error {
	inherited, err := s.getInheritedProtection()
	if inherited == nil {
		return err
	}
	if related, _ := s.Device.readRegistration(s.relatedKey); !related.isAtRecordedPath() {
		s.Warnings = append(s.Warnings, s.Vault+" is a copy or a replacement of a vault that this device knows, so it starts without "+
			"that vault's undo history, audit log and vault settings. "+remedy.AdoptVaultData.Format(s.relatedKey))
	}
	return s.overlayLists(ThisVault, s.File(ThisVault), inherited)
}

// KnownVault is a vault for which this device stores data.
type KnownVault struct {
	Key string `json:"key"`
	// Path is where the vault was last opened. It is empty for data that was never registered.
	Path      string `json:"path"`
	IsPresent bool   `json:"present"`
}

// ListVaults returns the vaults for which this device stores data.
func (d UserDirectories) ListVaults() []KnownVault {
	known := []KnownVault{}
	for _, record := range d.listRegistrations() {
		if record.exists() || d.getLastWriteTime(record.key) != 0 {
			known = append(known, KnownVault{record.key, record.Path, record.isAtRecordedPath()})
		}
	}
	return known
}

// AdoptRelated is Adopt for a key from a message, which may quote a file name or a server's reply. It accepts only
// the key of the vault that this one is a copy or a replacement of.
func (p VaultPaths) AdoptRelated(key string) error {
	if key != p.relatedKey && key != p.getKey() {
		return invalid("this vault is not a copy or a replacement of the vault with the key %.60q, so nothing was taken over", key)
	}
	return p.Adopt(key)
}

// Adopt gives the vault the data stored under key. The data that it had is kept under its old key.
func (p VaultPaths) Adopt(key string) error {
	if !filepath.IsLocal(key) || filepath.Base(key) != key {
		return invalid("%q is not a vault key; 'gryphon-broker vault list' shows the keys", key)
	}
	target, err := p.Device.readRegistration(key)
	switch {
	case err != nil || key == p.getKey():
		return err
	case !target.exists() && p.Device.getLastWriteTime(key) == 0:
		return invalid("no vault has the key %q; 'gryphon-broker vault list' shows the keys", key)
	case target.isAtRecordedPath():
		return fmt.Errorf("the data under the key %s belongs to the vault %s, which still exists", key, target.Path)
	}
	if err := p.withKey(key).addProtection(p.readProtection(func(string) bool { return false })); err != nil {
		return err
	}
	current, err := readIdentity(p.Vault)
	if err != nil {
		return err
	}
	if own, _ := p.Device.readRegistration(p.getKey()); own.exists() {
		err = p.Device.writeRegistration(p.getKey(), identity{Path: p.Vault})
	}
	return errors.Join(err, p.Device.writeRegistration(key, current))
}

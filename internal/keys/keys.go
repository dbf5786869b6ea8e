// Package keys stores API keys on this device, never in a vault: in the
// operating system's keyring, or where there is none in a file that only the
// user can read.
package keys

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gryphon/internal/base/providerinfo"
	"gryphon/internal/base/remedy"
	"gryphon/internal/config"
	"gryphon/locks"
	"gryphon/spawn"
)

// Brave is the name of the web search service.
const Brave = "brave"

// Names lists the services that take a key.
var Names = slices.Concat(providerinfo.APINames, []string{Brave})

// listVariables returns the environment variables that are read, in this order, when no key is stored.
func listVariables(name string) []string {
	if name == Brave {
		return spawn.BraveKeyVariables
	}
	return providerinfo.ListKeyVariables(name)
}

// Where a stored key is.
const (
	InKeyring = "the keyring"
	InFile    = "the key file"
)

// Store is this device's keys. The file also says which keys are in the
// keyring, so that the keyring, which may ask to be unlocked, is opened only
// for a key that is there and is needed.
type Store struct {
	Path    string // of the key file
	locks   locks.Dir
	keyring secrets // nil if it is not to be used
}

type keyFile struct {
	Version int              `json:"version"`
	Keys    map[string]entry `json:"keys"`
}

type entry struct {
	Key       string `json:"key,omitempty"`
	InKeyring bool   `json:"in_keyring,omitempty"`
	Revision  string `json:"revision,omitempty"` // random; it changes the file when a key in the keyring is replaced
}

// Open reads nothing yet. With $GRYPHON_HOME set, new keys stay under it.
func Open(device config.UserDirectories) Store {
	store := Store{Path: filepath.Join(device.Keys, "keys.json"), locks: device.Locks()}
	if os.Getenv("GRYPHON_HOME") == "" {
		store.keyring = systemKeyring{}
	}
	return store
}

// ListUnusedVariables names the environment variables that hold another key for the service than usedKey.
func ListUnusedVariables(name, usedKey string) (unused []string) {
	for _, variable := range listVariables(name) {
		if key, err := CleanKey(os.Getenv(variable)); err == nil && key != usedKey {
			unused = append(unused, variable)
		}
	}
	return unused
}

// Where returns InKeyring, InFile, the name of a variable, or "" if there is no
// key. It does not open the keyring.
func (s Store) Where(name string) (string, error) {
	_, where, err := s.locate(name)
	return where, err
}

// GetRevision returns a value that changes whenever a key is stored or removed. It does not open the keyring.
func (s Store) GetRevision() [sha256.Size]byte {
	data, _ := locks.Read(s.Path) // Get reports the error
	return sha256.Sum256(data)
}

// Get returns the stored key, else the one in the environment, and where it was
// found. Both are empty if there is none.
func (s Store) Get(name string) (key, where string, err error) {
	key, where, err = s.locate(name)
	if err != nil || where == "" {
		return "", "", err
	}
	if where == InKeyring {
		err = errors.New("GRYPHON_HOME is set, so the keyring is not used")
		if s.keyring != nil {
			key, err = s.keyring.get(name)
		}
	}
	if err == nil {
		key, err = CleanKey(key)
	}
	if err != nil {
		return "", "", fmt.Errorf("cannot use the %s key from %s: %w; %s", name, where, err, remedy.StoreKeyAgain.Format(name))
	}
	return key, where, nil
}

func (s Store) locate(name string) (key, where string, err error) {
	data, err := locks.Read(s.Path)
	if err != nil {
		return "", "", fmt.Errorf("cannot read the stored keys: %w", err)
	}
	file, err := s.parse(data)
	switch stored := file.Keys[name]; {
	case err != nil:
		return "", "", err
	case stored.InKeyring:
		return "", InKeyring, nil
	case stored.Key != "":
		return stored.Key, InFile, nil
	}
	for _, variable := range listVariables(name) {
		if key := os.Getenv(variable); strings.TrimSpace(key) != "" {
			return key, variable, nil
		}
	}
	return "", "", nil
}

// Set stores a key as it was typed or pasted, and returns where it went.
func (s Store) Set(name, key string) (where string, err error) {
	if key, err = CleanKey(key); err != nil {
		return "", err
	}
	// Outside the lock, because the keyring may wait for the user.
	stored, where := entry{Key: key}, InFile
	if s.keyring != nil && s.keyring.set(name, key) == nil {
		stored, where = entry{InKeyring: true, Revision: rand.Text()}, InKeyring
	}
	return where, s.update(func(keys map[string]entry) { keys[name] = stored })
}

// Remove forgets a stored key, and reports whether there was one.
func (s Store) Remove(name string) (bool, error) {
	where, err := s.Where(name)
	if err != nil || where != InKeyring && where != InFile {
		return false, err
	}
	if where == InKeyring && s.keyring != nil {
		if err := s.keyring.remove(name); err != nil {
			return false, fmt.Errorf("cannot remove the %s key from the keyring: %w; unlock it and try again", name, err)
		}
	}
	return true, s.update(func(keys map[string]entry) { delete(keys, name) })
}

func (s Store) update(change func(map[string]entry)) error {
	return s.locks.Update(s.Path, func(old []byte) ([]byte, error) {
		file, err := s.parse(old)
		if err != nil {
			return nil, err
		}
		if file.Keys == nil {
			file.Keys = map[string]entry{}
		}
		change(file.Keys)
		return json.MarshalIndent(file, "", "  ")
	})
}

func (s Store) parse(data []byte) (keyFile, error) {
	if data == nil {
		return keyFile{Version: 1}, nil
	}
	var file keyFile
	// The decoder's own error would quote part of the file.
	if json.Unmarshal(data, &file) != nil || file.Version != 1 {
		return keyFile{}, fmt.Errorf("%s is damaged or from a newer Gryphon; move it away and store the keys again", s.Path)
	}
	return file, nil
}

// CleanKey drops what copying tends to add around a key. Its errors never quote the key.
func CleanKey(key string) (string, error) {
	key = strings.Trim(key, " \t\r\n\"'`“”‘’\u00a0\u200b\ufeff")
	name, _, _ := strings.Cut(key, "=")
	switch {
	case key == "":
		return "", errors.New("the key is empty")
	case strings.HasSuffix(name, "_API_KEY"):
		return "", errors.New("that is a variable's assignment; give only the key after the = sign")
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", errors.New("the key holds a space, a line break or a character that no key has")
	case len(key) > 2048:
		return "", errors.New("the key is longer than 2048 characters")
	}
	return key, nil
}

package importer

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"gryphon/internal/config"
	"gryphon/locks"
)

// record holds the digests of what has been imported on this device, so that
// what the user has deleted since does not come back.
type record map[string]bool

type storedRecord struct {
	Version  int      `json:"version"`
	Imported []string `json:"imported"`
}

func (r record) lacks(mark string) bool { return !r[digest(mark)] }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:10])
}

func recordPath(vaultPaths config.VaultPaths) string {
	return filepath.Join(vaultPaths.State, "imported.json")
}

func readRecord(vaultPaths config.VaultPaths) (record, error) {
	data, err := locks.Read(recordPath(vaultPaths))
	if err != nil {
		return nil, err
	}
	return parseRecord(vaultPaths, data)
}

func parseRecord(vaultPaths config.VaultPaths, data []byte) (record, error) {
	var stored storedRecord
	if data != nil && (json.Unmarshal(data, &stored) != nil || stored.Version != 1) {
		return nil, fmt.Errorf("%s is damaged or from a newer Gryphon; move it away and import again", recordPath(vaultPaths))
	}
	imported := record{}
	for _, sum := range stored.Imported {
		imported[sum] = true
	}
	return imported, nil
}

func extendRecord(vaultPaths config.VaultPaths, marks []string) error {
	if len(marks) == 0 {
		return nil
	}
	return vaultPaths.Locks.Update(recordPath(vaultPaths), func(old []byte) ([]byte, error) {
		imported, err := parseRecord(vaultPaths, old)
		if err != nil {
			return nil, err
		}
		for _, mark := range marks {
			imported[digest(mark)] = true
		}
		return json.Marshal(storedRecord{1, slices.Sorted(maps.Keys(imported))})
	})
}

package config

import (
	"encoding/json"
	"fmt"

	"gryphon/locks"
)

// recordVersion is the format version of the JSON files that hold no settings.
const recordVersion = 1

type recordHeader struct {
	Version int `json:"version"`
}

// readRecord returns the zero value if the file is missing.
func readRecord[T any](path string) (record T, err error) {
	data, err := locks.Read(path)
	if err != nil {
		return record, err
	}
	return parseRecord[T](path, data)
}

func parseRecord[T any](path string, data []byte) (record T, err error) {
	if data == nil {
		return record, nil
	}
	var header recordHeader
	if err = json.Unmarshal(data, &header); err == nil && header.Version != recordVersion {
		return record, fmt.Errorf("%s has version %d and this Gryphon reads version %d; update Gryphon", path, header.Version, recordVersion)
	}
	if err == nil {
		err = json.Unmarshal(data, &record)
	}
	if err != nil {
		return record, fmt.Errorf("cannot parse %s: %w; move the file away and Gryphon creates a new one", path, err)
	}
	return record, nil
}

// updateRecord changes a record atomically. T embeds recordHeader.
func updateRecord[T any, P interface {
	*T
	setVersion()
}](lockDirectory locks.Dir, path string, change func(P) error) error {
	return lockDirectory.Update(path, func(old []byte) ([]byte, error) {
		record, err := parseRecord[T](path, old)
		if err != nil {
			return nil, err
		}
		if err := change(&record); err != nil {
			return nil, err
		}
		P(&record).setVersion()
		return encode(record)
	})
}

func (h *recordHeader) setVersion() { h.Version = recordVersion }

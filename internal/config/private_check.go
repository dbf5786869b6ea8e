package config

import (
	"errors"
	"fmt"
	"slices"
)

// PrivatePathCheck is the result of CheckPrivatePaths.
type PrivatePathCheck struct {
	// Notices tell the user which rules were added. Reload the settings if there are any.
	Notices []string
	// Missing has an element for each vault in which private paths have disappeared.
	Missing []*MissingPrivatePathsError

	watchers []func() bool
}

// CheckPrivatePaths runs TrackPrivatePaths for the vault and for those that overlap with it.
func (s Settings) CheckPrivatePaths() (check PrivatePathCheck, err error) {
	overlapping, err := s.LoadOverlappingVaults()
	if err != nil {
		return check, err
	}
	for _, settings := range append([]Settings{s}, overlapping...) {
		moves, err := settings.TrackPrivatePaths(settings.PrivatePaths)
		if missing, isMissing := errors.AsType[*MissingPrivatePathsError](err); isMissing {
			check.Missing = append(check.Missing, missing)
		} else if err != nil {
			return check, err
		}
		entries := slices.Clone(settings.PrivatePaths)
		for _, move := range moves {
			entries = append(entries, move.NewEntry)
			check.Notices = append(check.Notices, fmt.Sprintf("The private path %q has moved to %q, which is now private too.", move.Entry, move.NewEntry))
		}
		if len(entries) > 0 {
			check.watchers = append(check.watchers, settings.WatchPrivatePaths(entries))
		}
	}
	return check, nil
}

// Err returns the reason why nothing may be sent to a model, or nil.
func (c PrivatePathCheck) Err() error {
	if len(c.Missing) == 0 {
		return nil
	}
	return c.Missing[0]
}

// IsOutdated reports whether a private file or directory has been moved or replaced since the check.
func (c PrivatePathCheck) IsOutdated() bool {
	return slices.ContainsFunc(c.watchers, func(hasChanged func() bool) bool { return hasChanged() })
}

// KeepMissing accepts the disappearance of the missing paths, and returns their entries. The rules stay in force.
func (c PrivatePathCheck) KeepMissing() (entries []string, err error) {
	for _, missing := range c.Missing {
		entries = append(entries, missing.Entries...)
		err = errors.Join(err, missing.Vault.KeepPrivatePaths(missing.Entries...))
	}
	return entries, err
}

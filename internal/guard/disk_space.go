package guard

import (
	"os"
	"path/filepath"

	"gryphon/internal/base/diskerr"
	"gryphon/rules"
)

// freeSpaceMargin allows for what other processes write before the call runs.
const freeSpaceMargin = 64 << 10

// denyIfDiskFull returns a denial in place of decision if call edits a file for which the disk has too little free
// space. A CLI's tool may truncate the file and then fail to write the new content.
func denyIfDiskFull(call rules.Call, decision Decision) Decision {
	if !decision.Allowed {
		return decision
	}
	for _, change := range call.Changes {
		path := change.Path
		if !filepath.IsAbs(path) {
			path = filepath.Join(call.Dir, path)
		}
		note, err := os.Stat(path)
		if err != nil || change.Op == rules.OpDelete {
			continue
		}
		requiredBytes := note.Size() + int64(len(change.Content)+len(change.New)+len(change.Diff)) + freeSpaceMargin
		if err := diskerr.CheckFreeSpace(path, requiredBytes); err != nil {
			return newRuleDenial("disk.full", "The file could not be written whole: "+err.Error()+".")
		}
	}
	return decision
}

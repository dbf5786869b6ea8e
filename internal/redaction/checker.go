// Package redaction records which files a chat has accessed, and determines what must be
// withheld from the model's context after one of them has become private.
package redaction

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"gryphon/internal/config"
	"gryphon/internal/history"
	"gryphon/rules"
)

// HashPrivatePaths returns a short hash of a list of private paths, regardless of its order.
func HashPrivatePaths(paths []string) string {
	hash := sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(paths)), "\x00")))
	return fmt.Sprintf("%x", hash[:6])
}

// Request holds the parameters of Checker.CheckContext.
type Request struct {
	Chat     *history.Chat
	Settings config.Settings
	Rules    *rules.Rules
	ListHash string // HashPrivatePaths of the policy that Rules was compiled from
	PromptID string // only the entries before this prompt are checked; empty for all
}

// Checker checks one chat at a time. The zero value is ready for concurrent use.
type Checker struct {
	// checkedState is a hash of the private files of which the context is known to contain none.
	checkedState atomic.Pointer[string]
}

// InvalidateCache must be called when the chat has entries that did not pass this process's guard.
func (c *Checker) InvalidateCache() { c.checkedState.Store(nil) }

// CheckContext returns what must be withheld from the chat, or nil if its context contains nothing private.
func (c *Checker) CheckContext(request Request) (*history.Redaction, error) {
	files := request.Rules.ListPrivateFiles()
	hash := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintln(hash, path, files[path].Size(), files[path].ModTime().UnixNano())
	}
	// While the private files stay the same, the guard keeps them out of new turns.
	privateState := fmt.Sprintf("%s %x", request.ListHash, hash.Sum(nil))
	if checked := c.checkedState.Swap(nil); checked != nil && *checked == privateState {
		c.checkedState.Store(checked)
		return nil, nil
	}
	var redaction *history.Redaction
	if len(files)+len(request.Settings.PrivatePaths) > 0 {
		var err error
		if redaction, err = request.scanChat(files); err != nil {
			return nil, err
		}
	}
	if redaction == nil {
		c.checkedState.Store(&privateState)
	}
	return redaction, nil
}

// minMarkedEntryCount is the number of scanned entries from which saving a marker costs less than scanning them again.
const minMarkedEntryCount = 1000

// scanChat skips the entries in which an earlier scan with the same inputs had no finding. Findings affect each
// other across turns, so a single one causes a scan of all entries.
func (r Request) scanChat(files map[string]fs.FileInfo) (*history.Redaction, error) {
	if page, err := r.Chat.Page("", 2); err != nil || page.Earlier == "" && len(r.cutAtPrompt(page.Entries)) == 0 {
		return nil, err // a new chat needs no index
	}
	index := newPrivateIndex(r.Rules, r.Settings.Vault, files)
	inputHash := index.hashScanInputs(r.ListHash)
	marker, err := r.Chat.NewCheckMarker(inputHash)
	if err != nil {
		return nil, err
	}
	entries := r.Chat.ReadUnchecked(inputHash, index.isPrivatePath)
	scanner := scanEntries(r.cutAtPrompt(entries), index, r.ListHash)
	if entries == nil || !scanner.isClean() {
		if entries, err = r.Chat.ReadSinceReset(); err != nil {
			return nil, err
		}
		scanner = scanEntries(r.cutAtPrompt(entries), index, r.ListHash)
	}
	if scanner.isClean() && len(entries) >= minMarkedEntryCount && (r.PromptID == "" || r.PromptID == marker.PromptKey) {
		marker.PublicPaths = slices.Sorted(maps.Keys(index.publicPaths))
		_ = r.Chat.SaveCheckMarker(marker) // otherwise the next scan reads these entries again
	}
	return planRedaction(r.cutAtPrompt(entries), scanner.getConfirmedLevels()), nil
}

func (r Request) cutAtPrompt(entries []history.Entry) []history.Entry {
	if end := slices.IndexFunc(entries, func(e history.Entry) bool { return e.Key == r.PromptID }); end >= 0 {
		return entries[:end]
	}
	return entries
}

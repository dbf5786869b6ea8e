package history

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
	"unicode/utf8"

	"gryphon/internal/base/collections"
	"gryphon/internal/base/textfmt"
	"gryphon/locks"
	"gryphon/streamjson"
)

// stateInterval is the maximum distance in bytes between the last state line and the end of the file.
const stateInterval = 32 << 10

// encodeBatchSize is the number of entries that one goroutine encodes at a time.
const encodeBatchSize = 500

const (
	leaseRetryCount = 4
	leaseRetryDelay = 5 * time.Millisecond
)

// Append adds entries in one write. When it returns they survive a kill; a
// prompt, a summary or the end of a turn also survives a power cut.
func (c *Chat) Append(entries ...Entry) error { return c.appendEntries(entries, nil) }

// appendEntries takes the summary of the resulting file if the caller has it, and otherwise nil.
func (c *Chat) appendEntries(entries []Entry, knownSummary *summary) error {
	if len(entries) == 0 {
		return nil
	}
	var durable, isIdle bool
	for _, e := range entries {
		if e.Type == "" || e.Type == stateType {
			return fmt.Errorf("an entry cannot have the type %q", e.Type)
		}
		durable = durable || e.Type == Prompt || e.Type == Summary || e.Type == streamjson.TurnEnd
		isIdle = e.Type == streamjson.TurnEnd || e.IsMetadata()
	}
	lines, err := encodeEntries(entries)
	if err != nil {
		return fmt.Errorf("cannot save the conversation: %w", err)
	}
	return c.write(lines, durable, isIdle, knownSummary)
}

func encodeEntries(entries []Entry) ([]byte, error) {
	batches := slices.Collect(slices.Chunk(entries, encodeBatchSize))
	encodedBatches, errs := make([][]byte, len(batches)), make([]error, len(batches))
	collections.RunInParallel(len(batches), func(index int) {
		var lines bytes.Buffer
		var filledEntry Entry // one allocation for all entries
		for _, entry := range batches[index] {
			filledEntry = entry.fillDefaults()
			errs[index] = cmp.Or(errs[index], encodeLine(&lines, &filledEntry))
		}
		encodedBatches[index] = lines.Bytes()
	})
	return slices.Concat(encodedBatches...), cmp.Or(errs...)
}

// write appends lines. It adds a state line if isIdle is set or the last one is over stateInterval bytes back, and
// syncs the file if durable is set.
func (c *Chat) write(lines []byte, durable, isIdle bool, knownSummary *summary) error {
	if err := c.store.verifyVault(); err != nil {
		return err
	}
	c.unwritten.Store(false)
	err := c.store.locks.WithLog(c.path(), func(log *locks.Log) error {
		before := log.Size()
		if before == 0 {
			if err := errors.Join(c.store.writeGitignore(), appendState(log, nil)); err != nil {
				return err
			}
		}
		if err := log.Append(lines); err != nil {
			return err
		}
		if isIdle || log.Size()/stateInterval != before/stateInterval {
			if err := appendState(log, knownSummary); err != nil {
				return err
			}
		}
		if durable {
			return log.Sync()
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot save the conversation: %w", err)
	}
	return nil
}

// appendState reads the file's summary if fileSummary is nil.
func appendState(log *locks.Log, fileSummary *summary) error {
	if fileSummary == nil {
		readSummary, err := summarizeFile(log, log.Size())
		if err != nil {
			return err
		}
		fileSummary = &readSummary
	}
	var out bytes.Buffer
	if err := encodeLine(&out, state{stateType, formatVersion, log.Size(), fileSummary}); err != nil {
		return err
	}
	return log.Append(out.Bytes())
}

// writeGitignore creates .gitignore unless it exists, so that emptying it opts in to committing chats.
func (s *Store) writeGitignore() error {
	return s.locks.Update(filepath.Join(s.directory, ".gitignore"), func(old []byte) ([]byte, error) {
		if old != nil {
			return old, nil
		}
		return []byte("# Empty this file to commit your conversations.\n*\n"), nil
	})
}

// Import appends those entries whose Key the conversation does not have yet,
// with their own Time, and returns how many that was.
func (c *Chat) Import(entries []Entry) (int, error) {
	existing, err := c.Entries()
	if err != nil {
		return 0, err
	}
	have := map[string]bool{}
	for _, e := range existing {
		have[e.Key] = true
	}
	var missing []Entry
	for _, e := range entries {
		if e.Key == "" {
			return 0, errors.New("an imported entry needs a key, or a second import would repeat it")
		}
		if !have[e.Key] {
			have[e.Key] = true
			missing = append(missing, e)
		}
	}
	if err := c.Append(missing...); err != nil {
		return 0, err
	}
	return len(missing), nil
}

// Rename gives the conversation a title.
func (c *Chat) Rename(title string) error {
	title = textfmt.CollapseWhitespace(title)
	if title == "" || utf8.RuneCountInString(title) > maxTitle {
		return fmt.Errorf("a title needs 1 to %d characters", maxTitle)
	}
	if _, err := c.Info(); err != nil { // a newer Gryphon's file is not ours to add to
		return err
	}
	return c.Append(NewEntry(Title, title))
}

// Delete removes the conversation, its conflict copies and its pasted images. It fails
// with ErrBusy during a turn.
func (c *Chat) Delete() error {
	release, err := c.lease()
	if err != nil {
		return err
	}
	defer release()
	entries := c.readImageEntries()
	err = c.store.locks.With(c.path(), func() error {
		files, err := c.store.scan(c.ID)
		for _, path := range files[c.ID] {
			err = errors.Join(err, os.Remove(path))
		}
		return err
	})
	return errors.Join(err, c.store.removeUnusedImages(entries), removeIfExists(c.getMarkerPath()))
}

func (c *Chat) lease() (release func(), err error) {
	release, err = c.store.locks.Lease(c.ID)
	// IsAbandoned holds the lease for an instant, which must not count as a running turn.
	for attempt := 0; attempt < leaseRetryCount && errors.Is(err, locks.ErrHeld); attempt++ {
		time.Sleep(leaseRetryDelay)
		release, err = c.store.locks.Lease(c.ID)
	}
	if errors.Is(err, locks.ErrHeld) {
		return nil, ErrBusy
	}
	return release, err
}

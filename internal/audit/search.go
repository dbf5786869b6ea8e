package audit

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"gryphon/internal/base/collections"
	"gryphon/internal/base/limitio"
	"gryphon/internal/base/textfmt"
	"gryphon/locks"
)

// Query narrows a search. A zero field matches everything.
type Query struct {
	Words   []string // each must occur in the record, in any letter case
	Verdict string
	By      string
	Since   time.Time
	Limit   int // keeps the newest
}

// Search returns the matching records, oldest first.
func (l *Log) Search(q Query) ([]Record, error) {
	q.Words = slices.Clone(q.Words)
	for i, word := range q.Words {
		q.Words[i] = textfmt.FoldText(word)
	}
	files, err := l.open()
	found := []Record{}
	for _, file := range files {
		if err == nil && (q.Limit > 0 || len(q.Words) == 0) { // without words, joining the segments would copy every record
			found, err = q.collect(found, file, 0, file.size)
		} else if err == nil {
			found, err = q.collectInParallel(found, file)
		}
		file.Close()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the audit log: %w", err)
	}
	slices.Reverse(found)
	return found, nil
}

// segmentSize is the number of bytes that one goroutine searches at a time.
const segmentSize = 256 << 10

// collectInParallel is collect for a whole file, without a limit.
func (q Query) collectInParallel(found []Record, file openFile) ([]Record, error) {
	segments := make([][]Record, file.size/segmentSize+1) // newest first
	errs := make([]error, len(segments))
	collections.RunInParallel(len(segments), func(index int) {
		end := file.size - int64(index)*segmentSize
		segments[index], errs[index] = q.collect(nil, file, end-segmentSize, end)
	})
	return append(found, slices.Concat(segments...)...), cmp.Or(errs...)
}

// collect adds the matching records that end after byte offset start and up to end, newest first, until there are enough.
func (q Query) collect(found []Record, file openFile, start, end int64) ([]Record, error) {
	var lowerCaseLine []byte
	var stored line
	err := limitio.ReadLinesBackward(file, end, maxLine, func(raw []byte, offset int64) (bool, error) {
		if q.Limit > 0 && len(found) >= q.Limit || offset+int64(len(raw)) <= start {
			return false, nil
		}
		lowerCaseLine = slices.Grow(lowerCaseLine, len(raw))
		if isInNextSegment := end < file.size && !bytes.HasSuffix(raw, []byte("\n")); isInNextSegment || q.canSkipUndecoded(raw, lowerCaseLine) {
			return true, nil
		}
		stored = line{}
		isValid := json.Unmarshal(raw, &stored, jsontext.AllowInvalidUTF8(true)) == nil
		if stored.Version > formatVersion {
			return false, fmt.Errorf("%s was written by a newer Gryphon; update this one", file.Name())
		}
		if isValid && stored.Version == formatVersion && q.matches(stored.Record) {
			found = append(found, stored.Record)
		}
		return true, nil
	})
	if limitio.IsTooLarge(err) {
		err = fmt.Errorf("%s has a line of over %s; move it away", file.Name(), limitio.FormatSize(maxLine))
	}
	return found, err
}

const maxLine = 16 << 20 // a record's fields are cut far below it

type openFile struct {
	*os.File
	size int64
}

// open returns the log's files, newest first, and those opened so far with an error.
func (l *Log) open() (files []openFile, err error) {
	// Under the lock, so that a rotation cannot fall between the two.
	err = l.locks.With(l.current, func() error {
		for _, path := range []string{l.current, l.older} {
			file, size, err := locks.Open(path)
			if err != nil {
				return err
			}
			if file != nil {
				files = append(files, openFile{file, size})
			}
		}
		return nil
	})
	return files, err
}

var currentStart = fmt.Appendf(nil, `{"version":%d,`, formatVersion)

// canSkipUndecoded reports whether raw has no escape sequences and lacks one of q.Words, so that it need not be
// decoded. buffer must have the capacity for raw.
func (q Query) canSkipUndecoded(raw, buffer []byte) bool {
	if len(q.Words) == 0 || !bytes.HasPrefix(raw, currentStart) || bytes.IndexByte(raw, '\\') >= 0 {
		return false
	}
	if textfmt.LowerASCIIPrefix(buffer, raw) < len(raw) {
		return q.lacksWord(string(raw))
	}
	return slices.ContainsFunc(q.Words, func(word string) bool { return !bytes.Contains(buffer[:len(raw)], []byte(word)) })
}

func (q Query) lacksWord(text string) bool {
	text = textfmt.FoldText(text)
	return slices.ContainsFunc(q.Words, func(word string) bool { return !strings.Contains(text, word) })
}

// matches expects folded words.
func (q Query) matches(r Record) bool {
	if (q.Verdict != "" && q.Verdict != r.Verdict) || (q.By != "" && q.By != r.By) || r.Time.Before(q.Since) {
		return false
	}
	return len(q.Words) == 0 || !q.lacksWord(strings.Join([]string{
		r.Chat, r.Provider, r.Mode, r.Device, r.Tool, r.Subject, r.Verdict, r.Rule, r.Reason, r.By, r.AnsweredOn, r.AllowRule, r.Message,
	}, "\n"))
}

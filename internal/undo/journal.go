package undo

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
)

// Label says whose turn it is.
type Label struct {
	Chat   string `json:"chat,omitempty"`
	Prompt string `json:"prompt,omitempty"`
}

// header is a journal's first line.
type header struct {
	Version int       `json:"version"`
	Started time.Time `json:"started"`
	Label
	AddDirs []string `json:"add_dirs,omitempty"`
	Undoes  string   `json:"undoes,omitempty"`  // the turn that this one took back
	Redo    bool     `json:"redo,omitempty"`    // that turn was an undo
	Partial bool     `json:"partial,omitempty"` // it took back only chosen files

	IsResumed bool       `json:"resumed,omitempty"` // it replaces the interrupted undo with the same id
	Selection *selection `json:"selection,omitempty"`

	LaterTurns []string  `json:"later_turns,omitempty"` // the turns that it took back together with Undoes
	Hunks      *HunkUndo `json:"hunks,omitempty"`
}

// record is any later line. It opens a call, closes one, notes a difference or a save, or completes an undo
// or a review.
type record struct {
	Time     time.Time    `json:"time,omitzero"`
	Open     int          `json:"open,omitzero"`
	Close    int          `json:"close,omitzero"`
	Targets  []storedPath `json:"targets,omitempty"`
	Anywhere bool         `json:"anywhere,omitzero"`

	Overwrites []storedPath `json:"overwrites,omitempty"`
	Saved      Hash         `json:"saved,omitzero"` // the user's editor wrote this content to Path
	IsComplete bool         `json:"complete,omitzero"`

	NeedsReview    bool            `json:"review,omitzero"`
	RunsGit        bool            `json:"git,omitzero"`
	UntrackedRoots []untrackedRoot `json:"untracked,omitempty"`
	IsRevert       bool            `json:"revert,omitzero"`
	Reviewed       int             `json:"reviewed,omitzero"` // the number of the call whose review is complete

	Path   storedPath `json:"path,omitzero"`
	By     author     `json:"by,omitzero"`
	Before State      `json:"before,omitzero"`
	After  State      `json:"after,omitzero"`
}

// untrackedRoot is a path that a scan of the vault skips with all its descendants.
type untrackedRoot struct {
	Path  storedPath `json:"path"`
	Inode uint64     `json:"inode"`
}

type author string

const (
	byAgent  author = "agent"
	byOther  author = "other"
	byEither author = "either" // a call could have made it, but there are signs of somebody else
	byReview author = "review" // Review.Revert made it
	byNobody author = "nobody" // nothing changed: a path was seen, or saved, for the first time
)

// journal is a turn's file. What a full disk refuses is kept, and tried again.
type journal struct {
	path    string
	file    *os.File
	size    int64
	pending bytes.Buffer
}

const maxPendingJournalBytes = 256 << 10

func (j *journal) add(line any) {
	previousLength := j.pending.Len()
	_ = json.NewEncoder(&j.pending).Encode(line) // headers and records always have a JSON form
	// The length is checked at multiples of the limit, so that a full disk is not retried for every line.
	if j.pending.Len()/maxPendingJournalBytes > previousLength/maxPendingJournalBytes {
		_ = j.flush() // the next flush retries, and reports the error
	}
}

func (j *journal) flush() (err error) {
	if j.file == nil {
		if j.file, err = os.OpenFile(j.path, os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
			return err
		}
	}
	if _, err := j.file.WriteAt(j.pending.Bytes(), j.size); err != nil {
		return err
	}
	j.size += int64(j.pending.Len())
	j.pending.Reset()
	return nil
}

// readJournal stops at a line that a crash tore, and returns the length of the rest.
func readJournal(path string) (h header, records []record, size int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return h, nil, 0, err
	}
	defer file.Close()
	lines := bufio.NewReaderSize(file, 64<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return h, records, size, nil
		}
		switch {
		case err != nil:
		case size > 0:
			records = append(reserveRecords(records, size, file), record{})
			err = jsonv2.Unmarshal(line, &records[len(records)-1])
		case json.Unmarshal(line, &h) != nil || !isKnownVersion(h.Version):
			err = fmt.Errorf("its first line is not a header of version 1 to %d", formatVersion)
		}
		if err != nil {
			return h, nil, 0, fmt.Errorf("cannot read %s (%w); update Gryphon, or move the file away", path, err)
		}
		size += int64(len(line))
	}
}

// typicalRecordBytes is the length of a changed note's record, without its path.
const typicalRecordBytes = 330

// reserveRecords grows a full records for the part of file after offset. Growing by append would copy a journal of
// 50,000 changes about five times.
func reserveRecords(records []record, offset int64, file *os.File) []record {
	if len(records) < cap(records) {
		return records
	}
	info, err := file.Stat()
	if err != nil {
		return records
	}
	return slices.Grow(records, int(max(info.Size()-offset, 0)/typicalRecordBytes))
}

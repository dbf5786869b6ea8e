package history

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"gryphon/internal/base/limitio"
	"gryphon/streamjson"
)

// Info describes the conversation as it is on disk now.
func (c *Chat) Info() (Info, error) {
	files, err := c.files()
	if err != nil {
		return Info{}, err
	}
	return readInfo(c.ID, files)
}

func readInfo(id string, files []string) (Info, error) {
	var t summary
	if len(files) == 1 {
		err := withFile(files[0], func(file io.ReaderAt, size int64) (err error) {
			t, err = summarizeFile(file, size)
			return err
		})
		return t.info(id), err
	}
	entries, err := readAll(files, nil)
	t = summarizeEntries(entries)
	t.SessionID = ""
	return t.info(id), err
}

// Entries returns the whole conversation.
func (c *Chat) Entries() ([]Entry, error) { return c.readFiltered(nil) }

func (c *Chat) readFiltered(isNeeded lineFilter) ([]Entry, error) {
	files, err := c.files()
	if err != nil {
		return nil, err
	}
	return readAll(files, isNeeded)
}

// readAll returns the entries of a chat file and its conflict copies. It tolerates duplicate and damaged lines.
// The result may lack the entries that isNeeded rejects; nil accepts all.
func readAll(paths []string, isNeeded lineFilter) ([]Entry, error) {
	if len(paths) > 1 {
		isNeeded = nil // the merge order depends on every line
	}
	files := make([][]*line, len(paths))
	for i, path := range paths {
		err := withFile(path, func(file io.ReaderAt, size int64) (err error) {
			files[i], err = readLines(file, size, isNeeded)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return assembleEntries(mergeFiles(files)), nil
}

// readBack returns the lines before end, back to the entry for which enough is
// true, and where they start. It goes further rather than split a streamed reply,
// or a retry from the text that it discards.
func readBack(file io.ReaderAt, end int64, enough func(*line) bool) (lines []*line, start int64, err error) {
	split, done := map[string]int{}, false // bytes in the deltas of each entry that has not been reached yet
	discardedBytes := 0                    // of reply text that has not been reached yet
	var damaged damageCounter
	err = visitLinesBackward(file, end, func(data []byte, offset int64) (bool, error) {
		l, err := damaged.parse(data, offset)
		if l == nil || l.Type == stateType {
			return true, err
		}
		if done && len(split) == 0 && discardedBytes == 0 {
			start = offset + int64(len(data))
			return false, nil
		}
		lines = append(lines, l)
		switch l.Type {
		case streamjson.Retry:
			discardedBytes += len(l.Discarded)
		case streamjson.Text:
			discardedBytes = max(discardedBytes-len(l.Text)-split[l.Key], 0)
		case Prompt:
			discardedBytes = 0
		}
		if l.delta.Of != "" {
			split[l.delta.Of] += len(l.delta.Text)
		} else {
			delete(split, l.Key)
			done = done || enough(l)
		}
		return true, nil
	})
	slices.Reverse(lines)
	return lines, start, err
}

// readSince returns the entries from the last one that isStart accepts, or all of them.
func (c *Chat) readSince(isStart func(Entry) bool) ([]Entry, error) {
	files, err := c.files()
	if err != nil {
		return nil, err
	}
	var entries []Entry
	if len(files) != 1 {
		entries, err = readAll(files, nil)
	} else {
		err = withFile(files[0], func(file io.ReaderAt, size int64) error {
			lines, _, err := readBack(file, size, func(l *line) bool { return isStart(*l.Entry) })
			entries = assembleEntries(lines)
			return err
		})
	}
	return cutBeforeLast(entries, isStart), err
}

func cutBeforeLast(entries []Entry, isStart func(Entry) bool) []Entry {
	for index, e := range slices.Backward(entries) {
		if isStart(e) {
			return entries[index:]
		}
	}
	return entries
}

// Page is a run of entries, oldest first.
type Page struct {
	Entries []Entry `json:"entries"`
	Earlier string  `json:"earlier,omitempty"` // the cursor of the page before; empty at the start
}

// Page returns about n entries before the cursor, or the last ones if it is
// empty. Its cost does not grow with the conversation, short of a sync conflict.
func (c *Chat) Page(cursor string, n int) (Page, error) {
	files, err := c.files()
	if err != nil {
		return Page{}, err
	}
	n = max(n, 1)
	hint, key, _ := strings.Cut(cursor, ":")
	if len(files) == 1 {
		page, found, err := readPageAt(files[0], hint, key, n)
		if err != nil || found {
			return page, err
		}
	}
	entries, err := readAll(files, nil)
	if err != nil {
		return Page{}, err
	}
	end := len(entries)
	if cursor != "" {
		if end = slices.IndexFunc(entries, func(e Entry) bool { return e.Key == key }); end < 0 {
			return Page{}, errors.New("the conversation has changed since that page was read; open it again")
		}
	}
	page := Page{Entries: entries[max(0, end-n):end]}
	if end > n {
		page.Earlier = "0:" + page.Entries[0].Key
	}
	return page, nil
}

// readPageAt uses offset only if the entry with key is still there, because a sync service may have replaced the
// file.
func readPageAt(path, offset, key string, n int) (page Page, found bool, err error) {
	err = withFile(path, func(file io.ReaderAt, end int64) error {
		if offset != "" {
			at, _ := strconv.ParseInt(offset, 10, 64)
			if at <= 0 || at > end || readKeyAt(file, at, end) != key {
				return nil
			}
			end = at
		}
		lines, start, err := readBack(file, end, func(*line) bool { n--; return n == 0 })
		page.Entries, found = assembleEntries(lines), true
		if start > 0 && len(page.Entries) > 0 {
			page.Earlier = strconv.FormatInt(start, 10) + ":" + page.Entries[0].Key
		}
		return err
	})
	return page, found, err
}

// readKeyAt returns the key of the first entry at or after offset.
func readKeyAt(file io.ReaderAt, offset, size int64) string {
	reader := bufio.NewReader(io.NewSectionReader(file, offset, size-offset))
	for {
		data, err := limitio.ReadLine(reader, maxLine)
		if l, _ := parseLine(data, offset); l != nil && l.Type != stateType {
			return l.Key
		}
		if err != nil {
			return ""
		}
		offset += int64(len(data))
	}
}

// VisitBackward calls visit for each entry, newest first, until it returns false. It reads pageSize entries at a time.
func (c *Chat) VisitBackward(pageSize int, visit func(Entry) bool) error {
	for cursor := ""; ; {
		page, err := c.Page(cursor, pageSize)
		for _, entry := range slices.Backward(page.Entries) {
			if !visit(entry) {
				return err
			}
		}
		if cursor = page.Earlier; cursor == "" || err != nil {
			return err
		}
	}
}

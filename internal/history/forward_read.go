package history

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"gryphon/internal/base/collections"
	"gryphon/streamjson"
)

const (
	scanBufferSize = 128 << 10
	// maxScannedLine bounds the buffer of a forward read. readBack handles a file with a longer line.
	maxScannedLine = 4 << 20
	minSegmentSize = 256 << 10
)

var currentStatePrefix = fmt.Appendf(nil, `{"type":%q,"version":%d,`, stateType, formatVersion)

// newLineScanner returns a scanner whose tokens include their newline.
func newLineScanner(file io.ReaderAt, start, end int64, buffer []byte) *bufio.Scanner {
	scanner := bufio.NewScanner(io.NewSectionReader(file, start, end-start))
	scanner.Buffer(buffer, maxScannedLine)
	scanner.Split(func(data []byte, isAtEOF bool) (size int, token []byte, err error) {
		if size = bytes.IndexByte(data, '\n') + 1; size == 0 && isAtEOF {
			size = len(data)
		}
		if size == 0 {
			return 0, nil, nil
		}
		return size, data[:size], nil
	})
	return scanner
}

// lineFilter reports whether the undecoded line of an entry is needed. With a filter, no text delta is decoded.
type lineFilter func(data []byte) bool

// isSkipped is false for a line in an unusual form, which only the decoder can classify.
func (isNeeded lineFilter) isSkipped(data []byte) bool {
	switch entryType := peekType(data); {
	case isNeeded == nil:
		return false
	case string(entryType) == string(stateType):
		return bytes.HasPrefix(data, currentStatePrefix)
	case entryType == nil:
		return bytes.HasPrefix(data, deltaPrefix)
	}
	return !isNeeded(data)
}

// readLines decodes the segments of a file in parallel. isNeeded may be nil.
func readLines(file io.ReaderAt, size int64, isNeeded lineFilter) ([]*line, error) {
	segmentCount := min(size/minSegmentSize+1, int64(runtime.GOMAXPROCS(0)))
	segments, errs, damageCounts := make([][]*line, segmentCount), make([]error, segmentCount), make([]damageCounter, segmentCount)
	collections.RunInParallel(len(segments), func(index int) {
		start, end := size*int64(index)/segmentCount, size*int64(index+1)/segmentCount
		// A segment has the lines that start in it, so the first token, from the byte before start, is not one of them.
		offset := max(start-1, 0)
		scanner := newLineScanner(file, offset, size, make([]byte, min(size+1, scanBufferSize)))
		for ; errs[index] == nil && offset < end && scanner.Scan(); offset += int64(len(scanner.Bytes())) {
			if offset < start || isNeeded.isSkipped(scanner.Bytes()) {
				continue
			}
			var decoded *line
			if decoded, errs[index] = damageCounts[index].parse(scanner.Bytes(), offset); decoded != nil && decoded.Type != stateType {
				segments[index] = append(segments[index], decoded)
			}
		}
		errs[index] = errors.Join(errs[index], scanner.Err())
	})
	var damageCount damageCounter
	for _, count := range damageCounts {
		damageCount += count
	}
	if errors.Join(errs...) != nil || damageCount > maxDamaged {
		lines, _, err := readBack(file, size, func(*line) bool { return false })
		return lines, err
	}
	return slices.Concat(segments...), nil
}

// ReadEntriesOfType returns the entries that have one of types, which must not be that of streamed text.
func (c *Chat) ReadEntriesOfType(types ...streamjson.Type) ([]Entry, error) {
	entries, err := c.readFiltered(func(data []byte) bool { return slices.Contains(types, streamjson.Type(peekType(data))) })
	return slices.DeleteFunc(entries, func(e Entry) bool { return !slices.Contains(types, e.Type) }), err
}

// newStringFilter returns a filter for the lines that have text as a JSON name or string.
func newStringFilter(text string) lineFilter {
	var encoded bytes.Buffer
	_ = encodeLine(&encoded, text) // a string always encodes
	quotedText := bytes.TrimSpace(encoded.Bytes())
	return func(data []byte) bool { return bytes.Contains(data, quotedText) }
}

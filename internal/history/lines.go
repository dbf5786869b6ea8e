package history

import (
	"fmt"
	"io"

	"gryphon/internal/base/limitio"
	"gryphon/streamjson"
)

const maxLine = streamjson.MaxLine

var errLongLine = fmt.Errorf("it has a line of over %s; remove that line, or move the file away", limitio.FormatSize(maxLine))

func visitLinesBackward(file io.ReaderAt, end int64, visit func(line []byte, offset int64) (bool, error)) error {
	err := limitio.ReadLinesBackward(file, end, maxLine, visit)
	if limitio.IsTooLarge(err) {
		return errLongLine
	}
	return err
}

func withFile(path string, use func(file io.ReaderAt, size int64) error) error {
	file, size, err := limitio.Open(limitio.Disk, path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := use(file, size); err != nil {
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
	return nil
}

// mergeFiles merges the lines of a file and its conflict copies. It preserves the order within each file, and orders
// whole turns by time.
func mergeFiles(files [][]*line) []*line {
	if len(files) == 1 {
		return files[0]
	}
	var merged []*line
	seen := map[string]bool{}
	// head is the first line of a file that has not been taken yet.
	head := func(i int) *line {
		for ; len(files[i]) > 0; files[i] = files[i][1:] {
			if l := files[i][0]; l.Type != stateType && !seen[l.getIdentity()] {
				return l
			}
		}
		return nil
	}
	continuesTurn := func(l *line) bool { return l.Type != Prompt && l.Type != Reset && l.Type != Summary && !l.IsMetadata() }
	for {
		var next *line
		for i := range files {
			l := head(i)
			if l != nil && (next == nil || (!continuesTurn(next) && (continuesTurn(l) || l.Time.Before(next.Time)))) {
				next = l
			}
		}
		if next == nil {
			return merged
		}
		seen[next.getIdentity()] = true
		merged = append(merged, next)
	}
}

package limitio

import (
	"bytes"
	"io"
)

const maxChunk = 64 << 10

// ReadLinesBackward calls visit for each line before offset end, last line first, until visit returns false. It
// returns TooLargeError for a line of over limit bytes.
func ReadLinesBackward(file io.ReaderAt, end, limit int64, visit func(line []byte, offset int64) (bool, error)) error {
	var pending []byte // read but not yet visited; it starts at start
	for start, chunk := end, int64(1024); start > 0; chunk = min(chunk*4, maxChunk) {
		n := min(chunk, start)
		if len(pending) >= maxChunk {
			var err error
			if n, err = findLineStart(file, start, int64(len(pending)), limit); err != nil {
				return err
			}
		}
		start -= n
		buffer := make([]byte, n, n+int64(len(pending)))
		if _, err := file.ReadAt(buffer, start); err != nil {
			return err
		}
		for pending = append(buffer, pending...); len(pending) > 0; {
			i := bytes.LastIndexByte(pending[:len(pending)-1], '\n') + 1
			if i == 0 && start > 0 {
				break
			}
			if more, err := visit(pending[i:], start+int64(i)); err != nil || !more {
				return err
			}
			pending = pending[:i]
		}
	}
	return nil
}

// findLineStart returns how many bytes before end must be read to reach the start of a line, without buffering them.
// suffixSize is the length of the part of that line after end.
func findLineStart(file io.ReaderAt, end, suffixSize, limit int64) (int64, error) {
	buffer := make([]byte, maxChunk)
	for start := end; end-start+suffixSize <= limit; {
		part := buffer[:min(maxChunk, start)]
		start -= int64(len(part))
		if _, err := file.ReadAt(part, start); err != nil {
			return 0, err
		}
		if start == 0 || bytes.IndexByte(part, '\n') >= 0 {
			return end - start, nil
		}
	}
	return 0, TooLargeError(limit)
}

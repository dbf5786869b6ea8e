package streamjson

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"gryphon/internal/base/limitio"
)

// MaxLine is the longest line that is read from a CLI.
const MaxLine = 256 << 20

// ReadLines calls handle with each line until r ends. A last line that was cut
// off is dropped, since gjson would read meaning into it.
func ReadLines(r io.Reader, handle func(line string)) error {
	reader := bufio.NewReaderSize(r, 64<<10)
	for {
		line, err := limitio.ReadLine(reader, MaxLine)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case limitio.IsTooLarge(err):
			return fmt.Errorf("one line is larger than %s; ask for less output at a time", limitio.FormatSize(MaxLine))
		case err != nil:
			return err
		}
		handle(string(line))
	}
}

// Write writes an event as one line, in one call to w.
func Write(w io.Writer, event Event) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(event)
}

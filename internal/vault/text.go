package vault

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gryphon/locks"
)

// ErrNotText reports content that could not be edited as text and saved unharmed.
var ErrNotText = errors.New("it is not a text file")

const utf8BOM = "\uFEFF"

// Text is a file's content as UTF-8, with the way back to its bytes. Body keeps
// the file's line endings, and any bytes that are not valid UTF-8.
type Text struct {
	Body  string
	bom   string
	utf16 encoding.Encoding
}

// Decoder returns what turns a file that starts with head into UTF-8 without a
// byte order mark, or nil if it is that already.
func Decoder(head []byte) transform.Transformer {
	if utf16Of(head) == nil && !bytes.HasPrefix(head, []byte(utf8BOM)) {
		return nil
	}
	return unicode.BOMOverride(transform.Nop)
}

// AsUTF8 drops a stream's byte order mark and converts UTF-16.
func AsUTF8(reader *bufio.Reader) *bufio.Reader {
	// A read error comes back with the next read. No more is awaited than a mark could need.
	if first, _ := reader.Peek(1); len(first) == 0 || first[0] < utf8BOM[0] {
		return reader
	}
	head, _ := reader.Peek(len(utf8BOM))
	if decoder := Decoder(head); decoder != nil {
		return bufio.NewReader(transform.NewReader(reader, decoder))
	}
	return reader
}

func utf16Of(head []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(head, []byte{0xFF, 0xFE}):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(head, []byte{0xFE, 0xFF}):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// DecodeText reads UTF-8, or UTF-16 with a byte order mark.
func DecodeText(raw []byte) (Text, error) {
	text := Text{utf16: utf16Of(raw)}
	decoded := raw
	if text.utf16 != nil {
		decoded, _ = text.utf16.NewDecoder().Bytes(raw) // damage shows in the comparison below
	}
	var marked bool
	if text.Body, marked = strings.CutPrefix(string(decoded), utf8BOM); marked {
		text.bom = utf8BOM
	}
	if text.utf16 != nil && !bytes.Equal(text.Encode(text.Body), raw) || strings.IndexByte(text.Body, 0) >= 0 {
		return Text{}, ErrNotText
	}
	return text, nil
}

// Encode returns body in the file's own encoding.
func (t Text) Encode(body string) []byte {
	if t.utf16 == nil {
		return []byte(t.WithMark(body))
	}
	raw, _ := t.utf16.NewEncoder().Bytes([]byte(t.WithMark(body))) // every character has a UTF-16 form
	return raw
}

// WithMark returns body behind the file's byte order mark, if it has one.
func (t Text) WithMark(body string) string { return t.bom + body }

// ReadText returns the text of a small file. A missing one is empty.
func ReadText(path string) (string, error) {
	raw, err := locks.Read(path)
	if err != nil {
		return "", err
	}
	text, err := DecodeText(raw)
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", path, err)
	}
	return text.Body, nil
}

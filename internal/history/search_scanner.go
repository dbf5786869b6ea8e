package history

import (
	"bytes"
	"errors"
	"hash/maphash"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"gryphon/streamjson"
)

// errNeedsFullRead means that a file has a line which can affect earlier entries, or which encodeLine did not write.
var errNeedsFullRead = errors.New("the file must be decoded completely")

// searchScanner is the prefilter of a search. It passes to its entryMatcher only the entries that may contain a word,
// and falls back to readAll for conflict copies, damage, duplicate lines and discarded text.
type searchScanner struct {
	entryMatcher
	// fragments has for each word its longest part that JSON stores without a two-character escape.
	fragments  [][]byte
	readBuffer []byte
	keySeed    maphash.Seed
	keyHashes  []uint64

	// The last text or thinking entry, which text deltas may continue.
	replyLine   []byte // empty if there is none
	replyEntry  *Entry // replyLine decoded; nil before the first delta
	replyText   []byte
	deltaPrefix []byte // of the reply's deltas, up to their number
	deltaCount  int
}

func newSearchScanner(words [][]byte) *searchScanner {
	s := &searchScanner{readBuffer: make([]byte, scanBufferSize), keySeed: maphash.MakeSeed()}
	s.words = words
	for _, word := range words {
		parts := bytes.FieldsFunc(word, func(r rune) bool { return strings.ContainsRune("\"\\/\b", r) })
		s.fragments = append(s.fragments, slices.MaxFunc(append(parts, nil), func(a, b []byte) int { return len(a) - len(b) }))
	}
	return s
}

// searchChat returns a hit without its Info.
func (s *searchScanner) searchChat(files []string) (hit Hit, isMatch bool, err error) {
	if len(files) != 1 || withFile(files[0], s.scanFile) != nil {
		var entries []Entry
		entries, err = readAll(files, nil)
		s.resetMatches()
		for index := range entries {
			s.matchEntry(&entries[index])
		}
	}
	return s.hit, !slices.Contains(s.isWordFound, false), err
}

func (s *searchScanner) scanFile(file io.ReaderAt, size int64) error {
	s.resetMatches()
	s.keyHashes, s.replyLine, s.replyEntry = s.keyHashes[:0], s.replyLine[:0], nil
	lines := newLineScanner(file, 0, size, s.readBuffer)
	for lines.Scan() {
		data := bytes.TrimSuffix(bytes.TrimSuffix(lines.Bytes(), []byte("\n")), []byte("\r"))
		if isDelta := bytes.HasPrefix(data, deltaPrefix); isDelta && !s.scanDeltaLine(data) || !isDelta && !s.scanEntryLine(data) {
			return errNeedsFullRead
		}
	}
	s.matchReply()
	if slices.Sort(s.keyHashes); len(slices.Compact(s.keyHashes)) < len(s.keyHashes) {
		return errNeedsFullRead
	}
	return lines.Err()
}

// scanEntryLine returns false if the file needs a full read.
func (s *searchScanner) scanEntryLine(data []byte) bool {
	entryType := streamjson.Type(peekType(data))
	switch {
	case entryType == "" || data[len(data)-1] != '}':
		return false
	case entryType == stateType:
		return bytes.HasPrefix(data, currentStatePrefix)
	case entryType == streamjson.Retry && bytes.Contains(data, []byte(`"discarded"`)), !s.addKeyHash(data):
		return false
	case entryType == streamjson.Text || entryType == streamjson.Thinking:
		s.matchReply()
		s.replyLine = append(s.replyLine, data...)
	case isSearchable(entryType):
		s.matchReply()
		s.matchLine(data)
	}
	return true
}

// addKeyHash returns false if the line has no key.
func (s *searchScanner) addKeyHash(data []byte) bool {
	const keyPrefix = `"key":"`
	start := bytes.LastIndex(data, []byte(keyPrefix)) // a tool's input, which precedes it, may have this name too
	if start < 0 {
		return false
	}
	key, _, _ := bytes.Cut(data[start+len(keyPrefix):], []byte(`"`))
	s.keyHashes = append(s.keyHashes, maphash.Bytes(s.keySeed, key))
	return true
}

// scanDeltaLine returns false unless data is the next delta of the current reply.
func (s *searchScanner) scanDeltaLine(data []byte) bool {
	if s.replyEntry == nil && !s.decodeReplyLine() {
		return false
	}
	s.deltaCount++
	expectedPrefix := append(strconv.AppendInt(s.deltaPrefix, int64(s.deltaCount), 10), `,"text":`...)
	if !bytes.HasPrefix(data, expectedPrefix) || data[len(data)-1] != '}' {
		return false
	} else if s.isHitFinal() || s.replyEntry.Type != streamjson.Text {
		return true
	}
	var err error
	s.replyText, err = jsontext.AppendUnquote(s.replyText, data[len(expectedPrefix):len(data)-1])
	return err == nil
}

func (s *searchScanner) decodeReplyLine() (isValid bool) {
	decoded, _ := parseLine(s.replyLine, 1) // nil for a damaged line, which here lacks its newline
	if decoded == nil {
		return false
	}
	s.replyEntry, s.replyText, s.deltaCount = decoded.Entry, append(s.replyText[:0], decoded.Text...), 0
	quotedKey, err := jsontext.AppendQuote(append(s.deltaPrefix[:0], deltaPrefix...), decoded.Key)
	s.deltaPrefix = slices.Grow(append(quotedKey, `,"n":`...), 32) // capacity for the rest of expectedPrefix
	return err == nil
}

// matchReply ends the current reply.
func (s *searchScanner) matchReply() {
	if s.replyEntry == nil {
		s.matchLine(s.replyLine)
	} else if !s.isHitFinal() && (s.replyEntry.Title != "" || s.containsFragment(s.replyText)) {
		s.replyEntry.Text = string(s.replyText)
		s.matchEntry(s.replyEntry)
	}
	s.replyLine, s.replyEntry = s.replyLine[:0], nil
}

func (s *searchScanner) matchLine(data []byte) {
	if len(data) == 0 || s.isHitFinal() || !bytes.Contains(data, []byte(`\u`)) && !s.containsFragment(data) {
		return
	}
	if decoded, _ := parseLine(data, 1); decoded != nil {
		s.matchEntry(decoded.Entry)
	}
}

func (s *searchScanner) containsFragment(text []byte) bool {
	folded := s.foldText(text)
	return slices.ContainsFunc(s.fragments, func(fragment []byte) bool { return bytes.Contains(folded, fragment) })
}

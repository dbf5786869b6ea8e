package history

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"gryphon/internal/base/limitio"
	"gryphon/streamjson"
)

// The types of entry that history treats apart, and the three that only it has.
const (
	Prompt  = streamjson.Prompt
	Reset   = streamjson.Reset
	Summary = streamjson.Summary

	Title streamjson.Type = "title" // the conversation is now called Text
	Fork  streamjson.Type = "fork"  // what precedes was copied from the conversation whose id is Text

	ProviderChoice streamjson.Type = "provider_choice" // the user chose Provider for the next prompts
)

// Entry is one thing that happened. A streamed reply is read back as one entry.
// Readers skip types they do not know.
type Entry struct {
	streamjson.Event

	// Append fills in these two where they are zero. Entries with the same Key count once.
	Key  string    `json:"key,omitempty"`
	Time time.Time `json:"time,omitzero"`

	Access    *Access    `json:"access,omitempty"`    // on a prompt or a tool result
	Redaction *Redaction `json:"redaction,omitempty"` // on a notice
	// VersionOf, on a prompt that was edited or regenerated, is the key of its first version.
	VersionOf string `json:"version_of,omitempty"`
}

// GetDisplayedText returns a prompt as the user typed it, which for a skill is its invocation.
func (e Entry) GetDisplayedText() string { return cmp.Or(e.Title, e.Text) }

// NewEntry returns an entry that consists of text.
func NewEntry(kind streamjson.Type, text string) Entry {
	return Entry{Event: streamjson.Event{Type: kind, Text: text}}
}

// IsMetadata reports whether e describes the conversation, and is no part of a turn.
func (e Entry) IsMetadata() bool { return e.Type == Title || e.Type == ProviderChoice }

func (e Entry) fillDefaults() Entry {
	if e.Key == "" {
		e.Key = strings.ToLower(rand.Text()[:12])
	}
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	e.Time = e.Time.UTC().Truncate(time.Microsecond)
	if len(e.Input) > 0 && !json.Valid(e.Input) { // a model was cut off in the middle of a call
		e.Input, _ = json.Marshal(string(e.Input))
	}
	return e
}

const (
	formatVersion                 = 1
	stateType     streamjson.Type = "state"
)

// textDelta is the Nth continuation of the text of the entry whose key is Of.
type textDelta struct {
	Of   string `json:"of"`
	N    int    `json:"n"`
	Text string `json:"text"`
}

// state summarizes all preceding lines, so that Info can stop reading there. It is valid only at byte offset Offset,
// which an edit or a merge changes.
type state struct {
	Type    streamjson.Type `json:"type"`
	Version int             `json:"version"`
	Offset  int64           `json:"offset"`
	Summary *summary        `json:"tally"`
}

// line is a decoded entry, text delta or state. Most lines are deltas, so Entry is a pointer.
type line struct {
	*Entry  // noEntry for a text delta
	delta   textDelta
	summary *summary // set for a state line that is still at its recorded offset
}

var noEntry = new(Entry)

// storedLine has the fields of every kind of line.
type storedLine struct {
	Entry
	Of      string   `json:"of"`
	N       int      `json:"n"`
	Offset  int64    `json:"offset"`
	Summary *summary `json:"tally"`
}

var deltaPrefix = []byte(`{"of":`)

// peekType returns the type of an entry or state line as encodeLine writes it, without decoding the line. It returns
// nil for any other line.
func peekType(data []byte) []byte {
	rest, hasPrefix := bytes.CutPrefix(data, []byte(`{"type":"`))
	end := bytes.IndexByte(rest, '"')
	if !hasPrefix || end < 0 || bytes.IndexByte(rest[:end], '\\') >= 0 {
		return nil
	}
	return rest[:end]
}

func (l *line) getIdentity() string {
	if l.delta.Of != "" {
		return l.delta.Of + "+" + strconv.Itoa(l.delta.N)
	}
	return l.Key
}

// parseLine returns nil for a line that says nothing. A damaged line becomes a
// notice, unless it is an unfinished one after others: its writer may be at work.
func parseLine(data []byte, offset int64) (*line, error) {
	finished := bytes.HasSuffix(data, []byte("\n"))
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))); len(data) == 0 {
		return nil, nil
	}
	l := &line{Entry: noEntry}
	if bytes.HasPrefix(data, deltaPrefix) && jsonv2.Unmarshal(data, &l.delta, decodeOptions) == nil && l.delta.Of != "" {
		return l, nil
	}
	stored := new(storedLine)
	wellFormed := jsonv2.Unmarshal(data, stored, decodeOptions) == nil
	if !wellFormed || stored.Type == stateType {
		if err := checkVersion(data); err != nil {
			return nil, err
		}
	}
	switch {
	case wellFormed && stored.Of != "":
		return &line{Entry: noEntry, delta: textDelta{stored.Of, stored.N, stored.Text}}, nil
	case wellFormed && stored.Type == stateType && stored.Offset == offset:
		return &line{Entry: &stored.Entry, summary: stored.Summary}, nil
	case wellFormed && (stored.Type == stateType || stored.Type != "" && stored.Key != ""):
		return &line{Entry: &stored.Entry}, nil
	case !finished && offset > 0:
		return nil, nil
	}
	l = &line{Entry: new(NewEntry(streamjson.Notice, "A damaged line in this conversation's file was skipped."))}
	l.Key = damagedKey + strconv.FormatInt(offset, 10)
	return l, nil
}

// checkVersion fails if data is a state line of a newer format, whose other fields can have any type.
func checkVersion(data []byte) error {
	var header struct {
		Type    streamjson.Type `json:"type"`
		Version int             `json:"version"`
	}
	isValid := jsonv2.Unmarshal(data, &header, decodeOptions) == nil
	if !isValid || header.Type != stateType || header.Version <= formatVersion {
		return nil
	}
	return fmt.Errorf("it has version %d and this Gryphon reads version %d; update Gryphon", header.Version, formatVersion)
}

// decodeOptions accepts invalid UTF-8 and duplicate names, both of which the input of a tool call can contain.
var decodeOptions = jsonv2.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

const (
	damagedKey = "damaged-"
	maxDamaged = 10_000
)

// damageCounter limits the damaged lines of one read, because each becomes an Entry much larger than the line.
type damageCounter int

func (d *damageCounter) parse(data []byte, offset int64) (*line, error) {
	l, err := parseLine(data, offset)
	if l != nil && strings.HasPrefix(l.Key, damagedKey) {
		if *d++; *d > maxDamaged {
			return nil, errors.New("it has over 10,000 damaged lines; remove them, or move the file away")
		}
	}
	return l, err
}

func encodeLine(out *bytes.Buffer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	before := out.Len()
	err := encoder.Encode(value)
	if out.Len()-before > maxLine { // it could not be read again
		return fmt.Errorf("an entry is larger than %s", limitio.FormatSize(maxLine))
	}
	return err
}

package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

// message is an entry of the original's chat-history.json.
type message struct {
	Role      string   `json:"role"`
	Text      *string  `json:"text"`
	Stamp     any      `json:"ts"`
	Source    string   `json:"source"`
	SessionID string   `json:"sessionId"`
	Thinking  []string `json:"thinking"`
	Failed    bool     `json:"failed"`

	text       string // Text, without what the plugin put before it
	activeNote string
	time       time.Time
}

// summaryRole is ours: the text stands in for everything before it.
const summaryRole = "summary"

// undated is the time that the original gives to a message without one.
var undated = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// spoken tells the conversation with the model from the plugin's own lines.
func (m message) spoken() bool {
	return (m.Role == "user" || m.Role == "assistant") && !slices.Contains([]string{"mechanical", "system", "context-reset"}, m.Source)
}

// parseMessages returns every message that is whole, also beside an error.
func parseMessages(body string) (messages []message, err error) {
	decoder := json.NewDecoder(strings.NewReader(body))
	if start, _ := decoder.Token(); start != json.Delim('[') {
		return nil, errors.New("it is not a JSON list of messages")
	}
	for n := 1; decoder.More(); n++ {
		var raw json.RawMessage
		if decoder.Decode(&raw) != nil {
			return messages, fmt.Errorf("it is not valid JSON from message %d on", n)
		}
		var m message
		switch {
		case !utf8.Valid(raw):
			return nil, errNotUTF8
		case json.Unmarshal(raw, &m) != nil || m.Text == nil || !slices.Contains([]string{"user", "assistant", "system"}, m.Role):
			err = fmt.Errorf("message %d is not as the original plugin writes them", n)
		default:
			m.text, m.time = *m.Text, parseTime(m.Stamp)
			messages = append(messages, m)
		}
	}
	if _, cut := decoder.Token(); cut != nil {
		return messages, errors.New("it is cut off")
	}
	if strings.TrimSpace(body[decoder.InputOffset():]) != "" {
		return messages, fmt.Errorf("something follows the list on line %d", lineAt(body, decoder.InputOffset()))
	}
	return messages, err
}

func parseTime(stamp any) time.Time {
	text, _ := stamp.(string)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil && t.After(undated) && t.Year() < 9999 {
			return t
		}
	}
	return time.Time{}
}

// fillMissingTimes gives a message without a time that of its neighbour, which keeps it in its place.
func fillMissingTimes(messages []message) []message {
	last := undated
	if i := slices.IndexFunc(messages, func(m message) bool { return !m.time.IsZero() }); i >= 0 {
		last = messages[i].time
	}
	for i := range messages {
		if messages[i].time.IsZero() {
			messages[i].time = last
		}
		last = messages[i].time
	}
	return messages
}

var (
	leadingBlock = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)^\s*\[(?:gryphon|hermes)-(?:context|reminder)\].*?\[/(?:gryphon|hermes)-(?:context|reminder)\]\s*`)
	})
	activeFile = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^active_file: *(".*")`) })
)

// normalizeMessages sorts messages in the original's display order, removes the context blocks that it put before
// prompts, and drops duplicate prompts.
func normalizeMessages(messages []message) (normalized []message) {
	const doubleWithin = 10 * time.Second
	slices.SortStableFunc(messages, func(a, b message) int { return a.time.Compare(b.time) })
	for _, m := range messages {
		for m.Role == "user" {
			block := leadingBlock().FindString(m.text)
			if block == "" {
				break
			}
			if found := activeFile().FindStringSubmatch(block); found != nil {
				_ = json.Unmarshal([]byte(found[1]), &m.activeNote) // a name that is not JSON is no attachment
			}
			m.text = m.text[len(block):]
		}
		if n := len(normalized); n > 0 && m.Role == "user" {
			if last := &normalized[n-1]; last.Role == "user" && last.text == m.text && m.time.Sub(last.time) < doubleWithin {
				last.Failed = last.Failed || m.Failed
				continue
			}
		}
		normalized = append(normalized, m)
	}
	return normalized
}

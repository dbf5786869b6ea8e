package history

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"gryphon/internal/base/textfmt"
	"gryphon/streamjson"
)

// Info describes a conversation. Getting it reads only the end of the file.
type Info struct {
	ID      string    `json:"id,omitempty"`
	Title   string    `json:"title"` // the last one given, else the start of the first prompt
	Created time.Time `json:"created,omitzero"`
	Updated time.Time `json:"updated,omitzero"` // renaming does not count
	// Prompts growing behind a running agent's back means another instance had a turn.
	Prompts int `json:"prompts"`

	// From the last Session entries. SessionID is empty when that session does not
	// hold the whole context: after a reset, a summary, a redaction, a fork or a sync conflict.
	Provider  string `json:"provider,omitempty"`
	Model     string `json:"model,omitempty"`
	SessionID string `json:"session_id,omitempty"`
	// SelectedProvider is the one that the last prompt or choice names. A fallback may have answered.
	SelectedProvider string `json:"selected_provider,omitempty"`

	// Usage is the sum over all turns, with Context and Window as last reported.
	Usage    streamjson.Tokens `json:"usage"`
	Unpriced bool              `json:"unpriced,omitempty"` // the cost leaves out turns whose price is unknown

	ForkedFrom string  `json:"forked_from,omitempty"`
	Resend     *Resend `json:"resend,omitempty"`
	Problem    string  `json:"problem,omitempty"` // in a List: why the conversation cannot be read
}

// summary accumulates an Info from entries.
type summary struct {
	Info
	// Turn is not yet in Usage, because a later report of the same turn replaces it.
	Turn *streamjson.Tokens `json:"turn,omitempty"`
}

func (t *summary) add(e Entry) {
	if t.Created.IsZero() {
		t.Created = e.Time
	}
	if e.Time.After(t.Updated) && (!e.IsMetadata() || t.Updated.IsZero()) {
		t.Updated = e.Time
	}
	if e.Redaction != nil {
		t.SessionID = ""
	}
	switch e.Type {
	case Prompt:
		t.closeTurn()
		t.SelectedProvider = cmp.Or(e.Provider, t.SelectedProvider)
		t.Prompts++
		if t.Title == "" {
			t.Title = deriveTitle(e)
		}
		if e.VersionOf != "" && t.Resend == nil {
			t.Resend = &Resend{PromptKey: e.Key, OriginalKey: e.VersionOf, Time: e.Time}
		}
	case ProviderChoice:
		t.SelectedProvider = e.Provider
	case Title:
		t.Title = formatOneLine(e.Text, maxTitle)
	case streamjson.Session:
		t.Provider, t.Model, t.SessionID = e.Provider, e.Model, e.SessionID
	case streamjson.TurnEnd:
		t.closeTurn()
	case Reset, Summary:
		t.closeTurn()
		t.SessionID, t.Usage.Context = "", 0
	case Fork:
		t.SessionID, t.ForkedFrom, t.Resend = "", e.Text, nil
	case streamjson.Usage:
		t.Turn = e.Usage
	}
}

func deriveTitle(prompt Entry) string {
	return cmp.Or(formatOneLine(prompt.Title, maxDerivedTitleRunes), formatOneLine(prompt.Text, maxDerivedTitleRunes))
}

func (t *summary) closeTurn() {
	turn, sum := t.Turn, &t.Usage
	if turn == nil {
		return
	}
	t.Turn = nil
	sum.Input += turn.Input
	sum.Output += turn.Output
	sum.CacheRead += turn.CacheRead
	sum.CacheWrite += turn.CacheWrite
	sum.Context, sum.Window = turn.Context, turn.Window
	switch {
	case turn.CostUSD == nil:
		t.Unpriced = true
	case sum.CostUSD == nil:
		sum.CostUSD = turn.CostUSD
	default:
		sum.CostUSD = new(*sum.CostUSD + *turn.CostUSD)
	}
}

func (t summary) info(id string) Info {
	t.closeTurn()
	t.ID, t.Problem = id, ""
	// The file may come with someone else's vault, and the id ends up in a CLI's arguments.
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if strings.HasPrefix(t.SessionID, "-") || strings.Trim(t.SessionID, plain) != "" {
		t.SessionID = ""
	}
	return t.Info
}

func summarizeEntries(entries []Entry) (t summary) {
	for _, e := range entries {
		t.add(e)
	}
	return t
}

// summarizeFile starts from the last valid state line and adds the entries after it.
func summarizeFile(file io.ReaderAt, size int64) (summary, error) {
	var t summary
	var after []*line
	var damaged damageCounter
	err := visitLinesBackward(file, size, func(data []byte, offset int64) (bool, error) {
		if bytes.HasPrefix(data, deltaPrefix) {
			return true, nil
		}
		l, err := damaged.parse(data, offset)
		if l == nil {
			return true, err
		}
		if l.summary != nil {
			t = *l.summary
			return false, nil
		}
		after = append(after, l)
		return true, nil
	})
	slices.Reverse(after)
	for _, e := range assembleEntries(after) {
		t.add(e)
	}
	return t, err
}

const maxTitle = 200

// formatOneLine collapses the whitespace of text and truncates it to limit characters.
func formatOneLine(text string, limit int) string {
	text = strings.TrimSpace(text)
	runes := []rune(textfmt.CollapseWhitespace(strings.ToValidUTF8(text[:min(len(text), 8*limit)], "")))
	if len(runes) > limit {
		return strings.TrimSpace(string(runes[:limit-1])) + "…"
	}
	return string(runes)
}

package history

import (
	"cmp"
	"regexp"
	"slices"
	"sync"

	"gryphon/streamjson"
)

// Access records what a prompt or a tool call gave the model, in case it becomes private later.
type Access struct {
	Files []FileRecord `json:"files,omitempty"`
	// Output is what the model received from a tool, where the event has only a description of it.
	Output string `json:"output,omitempty"`
	// HasUnknownReads marks a command with output whose code may have read any file outside PrivatePaths.
	HasUnknownReads bool `json:"unknown_reads,omitempty"`
	// PrivatePaths has the files and directories that were private when a confined or unchecked command ran.
	PrivatePaths []FileRecord `json:"private_paths,omitempty"`
	// PipedSize is the length in bytes of the suffix of a prompt that came from standard input.
	PipedSize int `json:"piped_size,omitempty"`
	// PrivateListHash identifies the list of private paths that was in force at a prompt.
	PrivateListHash string `json:"private_list_hash,omitempty"`
}

// FileRecord identifies a file well enough to recognise it after a move.
type FileRecord struct {
	Path      string `json:"path"` // with forward slashes; relative if it is in the vault
	Inode     uint64 `json:"inode,omitempty"`
	BirthTime int64  `json:"birth_time,omitempty"` // Unix nanoseconds
	Size      int64  `json:"size,omitempty"`
	ModTime   int64  `json:"mod_time,omitempty"` // Unix nanoseconds
}

// Redaction ends the provider's session, because it held something that is now private.
type Redaction struct {
	// Withheld has the keys of the prompts whose replies, and of the summaries, that no model may get again.
	Withheld []string `json:"withheld,omitempty"`
}

// WithheldReply is the text that a model gets instead of a withheld reply.
const WithheldReply = "[Gryphon: the reply and the tool calls of this turn are omitted, because they may contain a note " +
	"that is now private. The calls may have changed files.]"

// SplitPipedText returns the part of a prompt that the user typed, and the part that was piped in.
func (e Entry) SplitPipedText() (typedText, pipedText string) {
	offset := len(e.Text)
	if e.Access != nil {
		offset -= min(max(e.Access.PipedSize, 0), offset)
	}
	return e.Text[:offset], e.Text[offset:]
}

// ReadSinceReset returns the entries from the last Reset on, including those that a Summary replaces.
func (c *Chat) ReadSinceReset() ([]Entry, error) {
	return c.readSince(isReset)
}

func isReset(e Entry) bool { return e.Type == Reset }

// Context returns what the model should know: the entries from the last Reset
// or Summary on, that entry included, without what a Redaction withholds.
func (c *Chat) Context() ([]Entry, error) {
	entries, err := c.readSince(restartsContext)
	if err != nil || !slices.ContainsFunc(entries, func(e Entry) bool { return e.Redaction != nil }) {
		return entries, err
	}
	// If the summary is withheld, the turns before it are needed again.
	if entries[0].Type == Summary && collectWithheldKeys(entries)[entries[0].Key] {
		entries, err = c.ReadSinceReset()
	}
	return cutBeforeLast(applyRedactions(entries), restartsContext), err
}

func restartsContext(e Entry) bool { return e.Type == Reset || e.Type == Summary }

func collectWithheldKeys(entries []Entry) map[string]bool {
	withheldKeys := map[string]bool{}
	for _, e := range entries {
		if e.Redaction != nil {
			for _, key := range e.Redaction.Withheld {
				withheldKeys[key] = true
			}
		}
	}
	return withheldKeys
}

func applyRedactions(entries []Entry) (kept []Entry) {
	withheldKeys, isWithheld := collectWithheldKeys(entries), false
	for _, e := range entries {
		if e.Type == Prompt || e.Type == Summary {
			isWithheld = withheldKeys[e.Key]
		}
		switch {
		case !isWithheld, e.Type == streamjson.TurnEnd, e.Type == streamjson.Session:
			kept = append(kept, e)
		case e.Type == Prompt:
			e.Text = cmp.Or(e.Title, e.Text) // the typed command, since the skill's file may be what is private
			typedText, _ := e.SplitPipedText()
			e.Attachments, e.Text = nil, RemoveQuotations(typedText)
			kept = append(kept, e, NewEntry(streamjson.Text, WithheldReply))
		}
	}
	return kept
}

// quotationPattern matches what the /quote command puts in a prompt: a note's name and a block quote.
var quotationPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^From \[\[(.+)\]\]:\r?\n((?:>.*\n?)+)`)
})

// FindQuotations returns the quoted selections in promptText, by the name of their note.
func FindQuotations(promptText string) map[string]string {
	quotations := map[string]string{}
	for _, match := range quotationPattern().FindAllStringSubmatch(promptText, -1) {
		quotations[match[1]] += match[2]
	}
	return quotations
}

// RemoveQuotations returns promptText without its quoted selections.
func RemoveQuotations(promptText string) string {
	return quotationPattern().ReplaceAllLiteralString(promptText, "[Gryphon: a quotation is omitted.]\n")
}

// CutLeadingQuotation splits promptText after the quotation that it starts with, if any.
func CutLeadingQuotation(promptText string) (quotation, rest string) {
	if bounds := quotationPattern().FindStringIndex(promptText); bounds != nil && bounds[0] == 0 {
		return promptText[:bounds[1]], promptText[bounds[1]:]
	}
	return "", promptText
}

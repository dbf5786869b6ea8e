package redaction

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"gryphon/internal/history"
	"gryphon/internal/interaction"
	"gryphon/rules"
	"gryphon/streamjson"
)

// exposureLevel says how much of the context an entry that contains something private invalidates. Zero is none.
type exposureLevel int

const (
	// A name is in data that only the provider's session holds, such as a listing.
	sessionExposed exposureLevel = iota + 1
	// The model wrote a name or a line, so this turn's reply is withheld.
	replyExposed
	// The model received content. Any later reply may paraphrase it, so all of them are withheld.
	contentExposed
)

// minDistinctiveQuoteSize is the length in bytes from which a quote counts wherever it occurs in a line.
const minDistinctiveQuoteSize = 20

// finding is evidence that an entry contains something private.
type finding struct {
	entryIndex int
	level      exposureLevel
	quote      string // empty if the file itself was identified

	isSearchHit bool // quote is the file name of a search result
	// needsSource is set for a date, and for model output under the current list of private paths. Without
	// another finding, the user has copied that output into a note that was already private.
	needsSource bool
}

// exposureScanner collects the findings in a conversation.
type exposureScanner struct {
	*privateIndex
	privateListHash string
	findings        []finding
	// isInconclusive is set for a result without its call, and for a file that would count as private if it were deleted.
	isInconclusive bool

	entryIndex   int
	promptTime   time.Time
	isListSame   bool // as at the current turn's prompt
	allowedCalls map[string]bool
	calls        map[string]streamjson.Event
	typedText    strings.Builder
}

// findRedaction returns what must be withheld from entries, or nil if they expose nothing private.
func findRedaction(entries []history.Entry, index *privateIndex, privateListHash string) *history.Redaction {
	return planRedaction(entries, scanEntries(entries, index, privateListHash).getConfirmedLevels())
}

func scanEntries(entries []history.Entry, index *privateIndex, privateListHash string) *exposureScanner {
	scanner := &exposureScanner{privateIndex: index, privateListHash: privateListHash,
		allowedCalls: map[string]bool{}, calls: map[string]streamjson.Event{}}
	for entryIndex, entry := range entries {
		scanner.entryIndex = entryIndex
		scanner.scanEntry(entry)
	}
	return scanner
}

// isClean reports whether the scanned entries have no finding, whatever precedes them and whichever public files exist.
func (s *exposureScanner) isClean() bool { return len(s.findings) == 0 && !s.isInconclusive }

// planRedaction leaves out what earlier redactions in entries have covered.
func planRedaction(entries []history.Entry, levels map[int]exposureLevel) *history.Redaction {
	pendingKeys := map[string]bool{}
	var turnKey string
	var isTainted, isSessionExposed bool
	for entryIndex, entry := range entries {
		if entry.Type == streamjson.Prompt || entry.Type == streamjson.Summary {
			turnKey = entry.Key
		}
		level := levels[entryIndex]
		isTainted, isSessionExposed = isTainted || level == contentExposed, isSessionExposed || level == sessionExposed
		if level >= replyExposed || isTainted && isModelOutput(entry) {
			pendingKeys[turnKey] = true
		}
		if entry.Redaction != nil {
			for _, key := range entry.Redaction.Withheld {
				delete(pendingKeys, key)
			}
			isTainted, isSessionExposed = isTainted && len(pendingKeys) > 0, false
		}
	}
	if len(pendingKeys) == 0 && !isSessionExposed {
		return nil
	}
	return &history.Redaction{Withheld: slices.Sorted(maps.Keys(pendingKeys))}
}

func isModelOutput(entry history.Entry) bool {
	return slices.Contains([]streamjson.Type{
		streamjson.Text, streamjson.ToolCall, streamjson.Summary, streamjson.Questions, streamjson.Plan, streamjson.Tasks,
	}, entry.Type)
}

func (s *exposureScanner) addFinding(f finding) {
	f.entryIndex = s.entryIndex
	s.findings = append(s.findings, f)
}

func (s *exposureScanner) scanEntry(entry history.Entry) {
	if entry.Type == streamjson.Prompt {
		s.promptTime = entry.Time
	}
	if entry.Access != nil {
		s.scanRecords(s.promptTime, entry.Access.Files)
	}
	switch entry.Type {
	case streamjson.Prompt:
		s.scanPrompt(entry)
	case streamjson.Text, streamjson.Summary:
		s.scanModelOutput(entry.Text)
	case streamjson.Questions, streamjson.Plan, streamjson.Tasks:
		s.scanModelOutput(strings.Join(interaction.FormatEvent(entry.Event), "\n"))
	case streamjson.ToolCall:
		s.calls[entry.ID], s.allowedCalls[entry.ID] = entry.Event, false
		s.scanModelOutput(string(entry.Input))
	case streamjson.Verdict:
		s.allowedCalls[entry.ID] = entry.Verdict == string(rules.Allow)
	case streamjson.ToolResult:
		s.isInconclusive = s.isInconclusive || s.calls[entry.ID].Type == ""
		if s.allowedCalls[entry.ID] {
			s.scanToolResult(s.calls[entry.ID], entry)
		}
	}
}

// scanFiles is for records that have only a path.
func (s *exposureScanner) scanFiles(records ...history.FileRecord) {
	s.scanRecords(time.Time{}, records)
}

func (s *exposureScanner) scanRecords(recordedAfter time.Time, records []history.FileRecord) {
	if slices.ContainsFunc(records, func(record history.FileRecord) bool { return s.containsFile(record, recordedAfter) }) {
		s.addFinding(finding{level: contentExposed})
	} else if slices.ContainsFunc(records, func(record history.FileRecord) bool { return s.mayHaveMoved(record, recordedAfter) }) {
		s.isInconclusive = true
	}
}

func (s *exposureScanner) scanPrompt(prompt history.Entry) {
	s.isListSame = prompt.Access != nil && prompt.Access.PrivateListHash == s.privateListHash
	typedText, pipedText := prompt.SplitPipedText()
	s.typedText.WriteString(history.RemoveQuotations(typedText) + "\n")
	s.scanContent(pipedText, true)
	for noteName, text := range history.FindQuotations(typedText) {
		s.scanFiles(history.FileRecord{Path: noteName + ".md"})
		s.scanContent(text, true)
	}
	for _, attachment := range prompt.Attachments {
		s.scanContent(attachment.Text, true)
		switch {
		case attachment.Path == "":
		case attachment.Kind != "active_note":
			if prompt.Access == nil { // otherwise it has the attachment's record
				s.scanFiles(history.FileRecord{Path: attachment.Path})
			}
		case s.isPrivatePath(attachment.Path):
			s.addFinding(finding{level: sessionExposed})
		}
	}
}

func (s *exposureScanner) scanModelOutput(text string) {
	for _, quote := range s.lines.FindAll(text) {
		if len(quote) >= minDistinctiveQuoteSize {
			s.addFinding(finding{level: replyExposed, quote: quote, needsSource: s.isListSame})
		}
	}
	for offset, name := range s.names.FindAll(text) {
		if isNameStart(text, offset) {
			s.addFinding(finding{level: replyExposed, quote: name, needsSource: s.isListSame})
		}
	}
}

func isNameStart(text string, offset int) bool {
	return offset == 0 || strings.IndexByte("\n\t /\\\"'`([*", text[offset-1]) >= 0
}

// scanContent finds private lines in text. With includesShortLines, a short one counts where a line ends with it.
func (s *exposureScanner) scanContent(text string, includesShortLines bool) {
	for offset, quote := range s.lines.FindAll(text) {
		rest := strings.TrimLeft(text[offset+len(quote):], " \t\r")
		if len(quote) >= minDistinctiveQuoteSize || includesShortLines && (rest == "" || rest[0] == '\n') {
			// Daily notes link to dates, which commands print too.
			_, dateErr := time.Parse(time.DateOnly, quote)
			s.addFinding(finding{level: contentExposed, quote: quote, needsSource: dateErr == nil})
		}
	}
}

func (s *exposureScanner) scanToolResult(call streamjson.Event, result history.Entry) {
	kind, output := rules.Kind(call.Kind), result.Output
	if kind == rules.KindFetch || kind == rules.KindWebSearch {
		return
	}
	if result.Access == nil {
		s.scanFiles(s.inferFiles(call)...)
	} else {
		output += "\n" + result.Access.Output
	}
	if result.Access != nil && result.Access.HasUnknownReads && s.hasNewPrivateFile(result.Access.PrivatePaths, s.promptTime, result.Time) {
		s.addFinding(finding{level: contentExposed})
	}
	// A search always has output. If none was stored, it may have matched a note that has become private since.
	if kind == rules.KindSearch && strings.TrimSpace(output) == "" && !result.IsError && !s.isListSame {
		s.addFinding(finding{level: contentExposed})
	}
	// The file of a read or an edit is known, so a short line that it shares with a private note proves nothing.
	s.scanContent(output, kind != rules.KindRead && kind != rules.KindEdit)
	for offset, name := range s.names.FindAll(output) {
		if !isNameStart(output, offset) || result.Access != nil && isNameOfMask(name, result.Access.PrivatePaths) {
			continue
		}
		linePrefix := output[strings.LastIndexByte(output[:offset], '\n')+1 : offset]
		isFirstField := !strings.Contains(strings.NewReplacer("File: ", "", `:\`, "").Replace(linePrefix), ":")
		hasMatchedLine := kind == rules.KindSearch || kind == rules.KindShell && strings.HasPrefix(output[offset+len(name):], ":")
		if isFirstField && hasMatchedLine && !result.IsError {
			s.addFinding(finding{level: contentExposed, quote: name, isSearchHit: true})
		} else {
			s.addFinding(finding{level: sessionExposed, quote: name})
		}
	}
}

// inferFiles derives the files of a call that was stored without an Access.
func (s *exposureScanner) inferFiles(call streamjson.Event) (records []history.FileRecord) {
	input := gjson.ParseBytes(call.Input)
	paths := []string{input.Get("file_path").Str, input.Get("notebook_path").Str, input.Get("path").Str}
	for line := range strings.Lines(input.Get("command").Str) {
		if _, path, isPatchHeader := strings.Cut(line, " File: "); isPatchHeader && call.Kind == string(rules.KindEdit) {
			paths = append(paths, strings.TrimSpace(path))
		}
	}
	if call.Kind == string(rules.KindShell) {
		paths = append(paths, s.rules.FindShellPaths(s.vaultRoot, input.Get("command").Str)...)
	}
	for _, path := range paths {
		if path != "" {
			records = append(records, history.FileRecord{Path: path})
		}
	}
	return records
}

// getConfirmedLevels returns the level of each entry. It ignores quotes that the
// user typed or a public file contains, such as the headings of a template.
func (s *exposureScanner) getConfirmedLevels() map[int]exposureLevel {
	var candidates rules.QuoteIndex
	for _, f := range s.findings {
		candidates.Add(f.quote)
	}
	if slices.ContainsFunc(s.findings, func(f finding) bool { return f.quote != "" }) {
		inPaths, inTexts := s.findPublicQuotes(&candidates)
		for _, quote := range candidates.FindAll(s.typedText.String()) {
			inTexts[quote] = true
		}
		s.findings = slices.DeleteFunc(s.findings, func(f finding) bool {
			quote := strings.TrimSpace(f.quote) // as QuoteIndex.Add does
			return inPaths[quote] || inTexts[quote] && !f.isSearchHit
		})
	}
	hasSource := slices.ContainsFunc(s.findings, func(f finding) bool { return !f.needsSource })
	levels := map[int]exposureLevel{}
	for _, f := range s.findings {
		if hasSource {
			levels[f.entryIndex] = max(levels[f.entryIndex], f.level)
		}
	}
	return levels
}

package guard

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"gryphon/internal/base/collections"
	"gryphon/internal/base/fspath"
	"gryphon/internal/base/providerinfo"
	"gryphon/internal/instructions"
	"gryphon/internal/provenance"
	"gryphon/internal/undo"
	"gryphon/rules"
	"gryphon/streamjson"
)

// maxVouchingFiles bounds how many of a call's files are searched for a URL.
const maxVouchingFiles = 50

// contextState is the state of the rule unseen-url, apart from the known URLs. Guard.mu protects it.
type contextState struct {
	hasVaultContent bool
	writtenPaths    map[string]bool // absolute and folded; the model may have put a URL in or below these
	storedReadPaths []string        // absolute; the notes that were read or attached before a restart
	loadEvents      func(types ...streamjson.Type) ([]streamjson.Event, error)
	restoreURLState func()      // runs once; may be nil
	hasInlinedText  func() bool // may be nil
}

// urlEventTypes are the types of the stored events that the rule unseen-url depends on.
var urlEventTypes = []streamjson.Type{
	streamjson.Prompt, streamjson.ToolCall, streamjson.ToolResult, streamjson.Changes, streamjson.Marked, streamjson.Reset,
}

// ensureURLState restores the known URLs and the accessed paths. It decodes most of the chat, so it waits for a URL.
func (g *Guard) ensureURLState() {
	g.mu.Lock()
	restoreOnce := g.context.restoreURLState
	g.mu.Unlock()
	if restoreOnce != nil {
		restoreOnce()
	}
}

func (g *Guard) restoreURLState(loadEvents func(types ...streamjson.Type) ([]streamjson.Event, error)) {
	events, err := loadEvents(urlEventTypes...)
	storedURLs := findStoredURLs(events)
	g.mu.Lock()
	defer g.mu.Unlock()
	if err != nil {
		g.taintSource = cmp.Or(g.taintSource, newUnreadableHistorySource())
	}
	maps.Copy(g.knownURLs, storedURLs)
	g.restorePaths(events)
}

// SetInlinedTextCheck sets the function that reports whether a prompt in the context has a quotation or piped input,
// which events do not distinguish from typed text. SetHistoryLoader clears it.
func (g *Guard) SetInlinedTextCheck(hasInlinedText func() bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.context.hasInlinedText = hasInlinedText
}

// canDeliverVaultContent reports whether the result of a call of this kind can hold text or names from the vault.
func canDeliverVaultContent(kind rules.Kind) bool {
	return kind != rules.KindFetch && kind != rules.KindWebSearch && kind != rules.KindInternal
}

// recordAllowedCall runs before the call does, since output can reach the model before the call ends.
func (g *Guard) recordAllowedCall(call rules.Call, verdict rules.Verdict) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.context.hasVaultContent = g.context.hasVaultContent || canDeliverVaultContent(call.Kind)
	g.context.addWrittenPaths(verdict.Writes...)
}

func (g *Guard) recordChanges(changes []undo.Change) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, change := range changes {
		if g.config.Undo != nil && (!change.IsDirectory() || change.From != "") {
			g.context.addWrittenPaths(g.config.Undo.File(change.Path))
		}
	}
}

// restorePaths takes from stored events which files the conversation wrote and read. It needs g.mu.
func (g *Guard) restorePaths(events []streamjson.Event) {
	for _, event := range events {
		for _, file := range event.Files {
			if !file.IsDirectory || file.From != "" {
				g.context.addWrittenPaths(g.getAbsolutePath(file.Path))
			}
		}
		if event.Unlisted > 0 {
			g.context.addWrittenPaths(g.getAbsolutePath("."))
		}
		for _, attachment := range event.Attachments {
			if attachment.Kind == "note" {
				g.context.storedReadPaths = append(g.context.storedReadPaths, g.getAbsolutePath(attachment.Path))
			}
		}
		switch path := gjson.GetBytes(event.Input, "file_path").Str; {
		case path == "":
		case rules.Kind(event.Kind) == rules.KindRead:
			g.context.storedReadPaths = append(g.context.storedReadPaths, g.getAbsolutePath(path))
		case rules.Kind(event.Kind) == rules.KindEdit: // a turn that was killed has no list of changes
			g.context.addWrittenPaths(g.getAbsolutePath(path))
		}
	}
	slices.Reverse(g.context.storedReadPaths) // the latest count first towards maxVouchingFiles
}

// getAbsolutePath resolves a path that is absolute or relative to the vault. It needs g.mu.
func (g *Guard) getAbsolutePath(path string) string {
	return g.rules.Resolve(g.config.Policy.Vault, path)
}

func (state *contextState) addWrittenPaths(paths ...string) {
	for _, path := range paths {
		collections.SetEntry(&state.writtenPaths, fspath.FoldName(filepath.ToSlash(path)), true)
	}
}

// overlapsWrittenPath reports whether the conversation wrote path, a directory above it, or a file below it.
func (g *Guard) overlapsWrittenPath(path string) bool {
	key := fspath.FoldName(filepath.ToSlash(path)) + "/"
	g.mu.Lock()
	defer g.mu.Unlock()
	for written := range g.context.writtenPaths {
		if strings.HasPrefix(key, written+"/") || strings.HasPrefix(written, key) {
			return true
		}
	}
	return false
}

// recordResultURLs adds the URLs in output to the known URLs, except those that the model may have produced itself,
// for example with echo or by reading a note that it wrote.
func (g *Guard) recordResultURLs(call rules.Call, decision Decision, frame provenance.Frame, output string) {
	urls, verdict := provenance.URLsIn(output), decision.Verdict
	if len(urls) == 0 || call.Kind == rules.KindEdit || call.Kind == rules.KindInternal {
		return
	}
	g.ensureURLState()
	sent := findInputURLs(call.Input, cmp.Or(call.Query, call.Command))
	maps.DeleteFunc(urls, func(url string, _ bool) bool { return sent[url] })
	var isTrusted bool
	switch {
	case call.Kind == rules.KindShell: // it can print anything, so only a download that the user approved counts
		isTrusted = verdict.Network && decision.By == ByUser && len(verdict.Reads) == 0
	case verdict.Network:
		isTrusted = true
	default: // the history in .gryphon holds all that the model has said
		isTrusted = frame.Source == (provenance.Source{}) && len(frame.Tags) == 0 &&
			!slices.ContainsFunc(verdict.Reads, g.overlapsWrittenPath) &&
			!strings.Contains(output+strings.Join(verdict.Reads, " "), ".gryphon")
	}
	if !isTrusted {
		inNotes := g.findNoteURLs(verdict.Reads, frame.Tags)
		maps.DeleteFunc(urls, func(url string, _ bool) bool { return !inNotes[url] })
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.Copy(g.knownURLs, urls)
}

// findNoteURLs returns the URLs in those of files that are notes which no model is known to have written.
func (g *Guard) findNoteURLs(files []string, tags provenance.Tags) provenance.URLs {
	urls := provenance.URLs{}
	for _, file := range files[:min(len(files), maxVouchingFiles)] {
		key, isInVault := g.config.Tags.Key(file)
		if _, isTagged := tags[key]; isInVault && !isTagged && !strings.HasPrefix(key, ".gryphon/") &&
			!g.overlapsWrittenPath(file) {
			maps.Copy(urls, provenance.URLsIn(provenance.Head(file)))
		}
	}
	return urls
}

// findInputURLs returns the URLs in the strings of a call's JSON input, and in text.
func findInputURLs(input []byte, text string) provenance.URLs {
	return provenance.TypedURLs(strings.Join(append(findInputStrings(input), text), "\n"))
}

func findInputStrings(input []byte) (texts []string) {
	var collectStrings func(_, value gjson.Result) bool
	collectStrings = func(_, value gjson.Result) bool {
		if value.IsObject() || value.IsArray() {
			value.ForEach(collectStrings)
		} else {
			texts = append(texts, value.Str)
		}
		return true
	}
	collectStrings(gjson.Result{}, gjson.ParseBytes(input))
	return texts
}

// findRequestedURLs returns the URLs that call can fetch.
func findRequestedURLs(call rules.Call) []string {
	switch {
	case call.Kind == rules.KindMCP: // an argument that is a URL, as opposed to text that mentions one
		return slices.DeleteFunc(findInputStrings(call.Input), func(text string) bool {
			scheme, _, hasScheme := strings.Cut(strings.ToLower(strings.TrimSpace(text)), "://")
			return !hasScheme || scheme != "http" && scheme != "https"
		})
	case call.Tool == "web_fetch": // Gemini CLI gives the whole prompt to a model that fetches the URLs in it
		return slices.Concat(call.URLs, provenance.FindSchemelessURLs(gjson.GetBytes(call.Input, "prompt").Str))
	}
	return slices.Clone(call.URLs)
}

// findStoredURLs returns the URLs that stored events show the user to have typed, or a result
// to have held. A local result counts only if no earlier call could have written to the vault.
func findStoredURLs(events []streamjson.Event) provenance.URLs {
	known, sent, kindByID := provenance.URLs{}, provenance.URLs{}, map[string]rules.Kind{}
	mayHaveWritten := false
	for _, event := range events {
		switch kind := rules.Kind(event.Kind); event.Type {
		case streamjson.Prompt:
			maps.Copy(known, provenance.TypedURLs(event.Text))
		case streamjson.Marked: // perhaps by a tagged note, which another conversation wrote
			mayHaveWritten = true
		case streamjson.ToolCall:
			kindByID[event.ID] = kind
			maps.Copy(sent, findInputURLs(event.Input, ""))
			mayHaveWritten = mayHaveWritten || canDeliverVaultContent(kind) && !isReadKind(kind)
		case streamjson.ToolResult:
			kind = kindByID[event.ID]
			isLocal := isReadKind(kind) && !mayHaveWritten && !strings.Contains(event.Output, ".gryphon")
			if !event.IsError && (isLocal || kind == rules.KindFetch || kind == rules.KindWebSearch) {
				for url := range provenance.URLsIn(event.Output) {
					known[url] = known[url] || !sent[url]
				}
			}
		}
	}
	maps.DeleteFunc(known, func(_ string, isKnown bool) bool { return !isKnown })
	return known
}

func isReadKind(kind rules.Kind) bool {
	return kind == rules.KindRead || kind == rules.KindList || kind == rules.KindSearch
}

// containsVaultContent reports whether the context that events describe holds anything from the vault.
// A summary may repeat it, so only a reset clears it.
func containsVaultContent(events []streamjson.Event, pendingCallID string) bool {
	for _, event := range slices.Backward(events) {
		switch {
		case event.Type == streamjson.Reset:
			return false
		// A prompt with a title contains a skill's text.
		case event.Type == streamjson.Prompt && (len(event.Attachments) > 0 || event.Title != ""),
			event.Type == streamjson.ToolCall && event.ID != pendingCallID && canDeliverVaultContent(rules.Kind(event.Kind)):
			return true
		}
	}
	return false
}

// findUnseenURL returns a URL of call that the model composed while its context held vault or web content.
func (g *Guard) findUnseenURL(call rules.Call) string {
	urls := findRequestedURLs(call)
	if len(urls) == 0 {
		return ""
	}
	g.ensureURLState()
	isMarked := g.getTaintSource() != nil
	g.mu.Lock()
	urls = slices.DeleteFunc(urls, g.knownURLs.Has)
	state := g.context
	g.mu.Unlock()
	if len(urls) == 0 {
		return ""
	}
	instructionURLs, hasInstructions := g.readInstructionURLs(call.Dir)
	urls = slices.DeleteFunc(urls, instructionURLs.Has)
	if g.config.Tags != nil && len(state.storedReadPaths) > 0 {
		if tags, err := g.config.Tags.Shown(state.storedReadPaths, ""); err == nil {
			urls = slices.DeleteFunc(urls, g.findNoteURLs(state.storedReadPaths, tags).Has)
		}
	}
	if len(urls) == 0 {
		return ""
	}
	if isMarked || state.hasVaultContent || hasInstructions || state.hasInlinedText != nil && state.hasInlinedText() {
		return urls[0]
	}
	if state.loadEvents != nil { // the current prompt is stored already, with its attachments
		if events, err := state.loadEvents(urlEventTypes...); err != nil || containsVaultContent(events, call.ID) {
			return urls[0]
		}
	}
	return ""
}

// readInstructionURLs reports whether the vault has instruction files for workingDirectory, and returns their URLs.
func (g *Guard) readInstructionURLs(workingDirectory string) (urls provenance.URLs, exist bool) {
	g.mu.Lock()
	compiled, root := g.rules, g.getAbsolutePath(".")
	g.mu.Unlock()
	directories := []string{root}
	relativePath, _ := fspath.GetRelativePath(root, compiled.Resolve(root, workingDirectory))
	for ; relativePath != "" && relativePath != "."; relativePath = filepath.Dir(relativePath) {
		directories = append(directories, filepath.Join(root, relativePath))
	}
	text, err := instructions.Read(compiled, instructions.Files{Vault: providerinfo.InstructionFiles}, directories...)
	foldedText := fspath.FoldName(filepath.ToSlash(text))
	g.mu.Lock()
	defer g.mu.Unlock()
	for written := range g.context.writtenPaths {
		if strings.Contains(foldedText, written) { // the text names each file, and an imported note is not protected
			return nil, true
		}
	}
	return provenance.URLsIn(text), text != "" || err != nil
}

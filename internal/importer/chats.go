package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"gryphon/internal/base/textfmt"
	"gryphon/internal/history"
	"gryphon/streamjson"
)

const (
	chatFile      = "chat-history.json"
	compactPrefix = chatFile + ".bak-compact-"
	damagedPrefix = chatFile + ".bak-" // the original could not parse it
)

// conversation is one of the original's files, with what belongs to it from elsewhere.
type conversation struct {
	file     string
	messages []message
}

func (p *planner) planChats(plugins []plugin) {
	for _, o := range plugins {
		conversations := p.readConversations(o)
		p.addTranscripts(conversations, o.text("lastSessionId"))
		for i := range conversations {
			conversations[i].messages = normalizeMessages(conversations[i].messages)
		}
		for _, c := range withSummary(conversations, o) {
			p.planChat(c)
		}
	}
}

// readConversations returns the backups, oldest first, and last the current one, even if it is empty.
func (p *planner) readConversations(o plugin) (conversations []conversation) {
	var names []string
	entries, _ := fs.ReadDir(p.root.FS(), o.directory) // reading the current file reports the cause
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasSuffix(name, ".icloud") {
			name = strings.TrimSuffix(strings.TrimPrefix(name, "."), ".icloud")
		}
		// Sync services' conflict copies count too.
		if name != chatFile && strings.HasPrefix(name, "chat-history") && !strings.Contains(name, ".tmp-") && !strings.HasSuffix(name, ".lock") {
			names = append(names, name)
		}
	}
	for _, name := range append(names, chatFile) {
		c := conversation{file: path.Join(o.directory, name)}
		text, err := readText(p.root, c.file)
		if err == nil && strings.TrimSpace(text.Body) != "" {
			c.messages, err = parseMessages(text.Body)
		}
		if err != nil && len(c.messages) > 0 {
			err = fmt.Errorf("%w; that leaves %s", err, textfmt.FormatCount(len(c.messages), "whole message"))
		}
		switch {
		case err == nil, errors.Is(err, fs.ErrNotExist):
		case strings.HasPrefix(name, damagedPrefix) && !strings.HasPrefix(name, compactPrefix):
			p.leave(c.file, "%v", err)
		default:
			p.fail(c.file, err)
		}
		fillMissingTimes(c.messages)
		conversations = append(conversations, c)
	}
	return conversations
}

// withSummary ends the last compacted conversation with the summary that the original had not used yet.
func withSummary(conversations []conversation, o plugin) []conversation {
	summary := message{Role: summaryRole, text: o.text("compactionSummary"), time: undated}
	if summary.text == "" {
		return conversations
	}
	for i, c := range slices.Backward(conversations) {
		if strings.HasPrefix(path.Base(c.file), compactPrefix) && len(c.messages) > 0 {
			summary.time = c.messages[len(c.messages)-1].time
			conversations[i].messages = append(c.messages, summary)
			return conversations
		}
	}
	return append(conversations, conversation{o.dataFile(), []message{summary}})
}

func (p *planner) planChat(c conversation) {
	// Known by how it opens, a conversation stays the same one when it grows or becomes a backup.
	opening := slices.IndexFunc(c.messages, func(m message) bool { return m.spoken() || m.Role == summaryRole })
	if opening < 0 {
		return
	}
	chat := history.Open(p.vaultPaths).Imported("original plugin\n"+c.messages[opening].text, c.messages[opening].time)
	existing, err := chat.Entries()
	if err != nil {
		p.fail(c.file, err)
		return
	}
	have := map[string]bool{}
	for _, entry := range existing {
		have[entry.Key] = true
	}
	entries, missing := p.entriesOf(c.messages), 0
	for _, entry := range entries {
		if !have[entry.Key] && entry.Type != streamjson.TurnEnd && entry.Type != streamjson.Thinking {
			missing++
		}
	}
	if missing == 0 {
		return
	}
	p.offer(Change{ID: fmt.Sprintf("chat=%s:%d:%s", chat.ID, len(entries), entries[len(entries)-1].Key),
		Text: fmt.Sprintf("Copy %s of %s to the conversation %s", textfmt.FormatCount(missing, "message"), path.Base(c.file), chat.ID),
		apply: func() error {
			_, err := chat.Import(entries)
			return err
		}})
}

// entriesOf keys an entry by its words, not its time: the original moves messages from a transcript to its own file.
func (p *planner) entriesOf(messages []message) (entries []history.Entry) {
	seen := map[string]int{}
	add := func(m message, entry history.Entry) {
		sum := digest(string(entry.Type) + "\n" + entry.Text)
		seen[sum]++
		entry.Key, entry.Time, entry.Text = sum+"-"+strconv.Itoa(seen[sum]), m.time, p.hideKeys.Replace(entry.Text)
		entries = append(entries, entry)
	}
	var prompt *message // of the open turn
	endTurn := func() {
		if prompt == nil {
			return
		}
		end := history.Entry{Event: streamjson.Event{Type: streamjson.TurnEnd, Stop: streamjson.Completed}}
		if prompt.Failed {
			end.Stop, end.Error = streamjson.Failed, &streamjson.Error{Code: streamjson.Other, Message: "the prompt got no reply"}
		}
		add(message{time: entries[len(entries)-1].Time}, end)
		prompt = nil
	}
	for _, m := range messages {
		for _, thought := range m.Thinking {
			add(m, history.NewEntry(streamjson.Thinking, thought))
		}
		switch {
		case m.Source == "context-reset":
			endTurn()
			add(m, history.NewEntry(history.Reset, ""))
		case strings.TrimSpace(m.text) == "":
		case m.Role == summaryRole:
			endTurn()
			add(m, history.NewEntry(history.Summary, m.text))
		case !m.spoken():
			add(m, history.NewEntry(streamjson.Notice, m.text))
		case m.Role == "assistant":
			add(m, history.NewEntry(streamjson.Text, m.text))
		default:
			endTurn()
			entry := history.NewEntry(history.Prompt, m.text)
			if m.activeNote != "" {
				entry.Attachments = []streamjson.Attachment{{Kind: "active_note", Path: m.activeNote}}
			}
			add(m, entry)
			prompt = &m
		}
	}
	endTurn()
	return entries
}

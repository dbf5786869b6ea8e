package history

import (
	"fmt"
	"slices"

	"gryphon/streamjson"
)

// Fork copies the conversation into a new one, up to but without the entry with
// the given key, or whole if that is empty.
func (c *Chat) Fork(before string) (*Chat, error) {
	entries, err := c.Entries()
	end := len(entries)
	if before != "" {
		end = slices.IndexFunc(entries, func(e Entry) bool { return e.Key == before })
	}
	if err != nil {
		return nil, err
	} else if end < 0 {
		return nil, fmt.Errorf("conversation %s has no entry with the key %q", c.ID, before)
	}
	return c.writeFork(entries, end, formatForkTitle(entries))
}

// ForkAfterTurn copies the conversation up to the end of the turn that promptKey starts.
func (c *Chat) ForkAfterTurn(promptKey string) (*Chat, error) {
	entries, start, err := c.locatePrompt(promptKey, nil)
	if err != nil {
		return nil, err
	}
	return c.writeFork(entries, findTurnEnd(entries, start), formatForkTitle(entries))
}

// ReadPrompt returns the Prompt entry with promptKey.
func (c *Chat) ReadPrompt(promptKey string) (Entry, error) {
	entries, index, err := c.locatePrompt(promptKey, newStringFilter(promptKey))
	if err != nil {
		return Entry{}, err
	}
	return entries[index], nil
}

// locatePrompt returns the result of readAll, and the index of the prompt with promptKey in it.
func (c *Chat) locatePrompt(promptKey string, isNeeded lineFilter) (entries []Entry, index int, err error) {
	entries, err = c.readFiltered(isNeeded)
	index = slices.IndexFunc(entries, func(e Entry) bool { return e.Type == Prompt && e.Key == promptKey })
	if err == nil && index < 0 {
		err = fmt.Errorf("conversation %s has no prompt with the key %.60q; reopen the conversation", c.ID, promptKey)
	}
	return entries, index, err
}

// findTurnEnd returns the index after the turn whose prompt is at start. A turn without output includes its retries.
func findTurnEnd(entries []Entry, start int) (end int) {
	isOpen, hasOutput := true, false
	for end = start + 1; start+1 < len(entries); start++ {
		entry := entries[start+1]
		if entry.Type == Prompt && (entry.RetryOf == "" || hasOutput) {
			break
		}
		if isOpen = isOpen || entry.Type == Prompt; isOpen {
			end, isOpen = start+2, entry.Type != streamjson.TurnEnd
			hasOutput = hasOutput || entry.Type == streamjson.Text || entry.Type == streamjson.ToolCall
		}
	}
	return end
}

func formatForkTitle(entries []Entry) string {
	const suffix = " (fork)"
	return formatOneLine(summarizeEntries(entries).Title, maxTitle-len(suffix)) + suffix
}

// writeFork stores entries[:end] as a new conversation. It overwrites entries[end:].
func (c *Chat) writeFork(entries []Entry, end int, title string) (*Chat, error) {
	copied, amendments := entries[:end], selectAmendments(entries[:end], entries[end:])
	if endsInOpenTurn(copied) {
		copied = append(copied, Entry{Event: NewIncompleteTurnEnd()})
	}
	copied = append(copied, amendments...)
	copied = append(copied, NewEntry(Fork, c.ID), NewEntry(Title, title))
	for index := range copied {
		copied[index] = copied[index].fillDefaults() // the summary needs the times
	}
	fork := c.store.New()
	if err := fork.appendEntries(copied, new(summarizeEntries(copied))); err != nil {
		return nil, err
	}
	return fork, nil
}

// selectAmendments returns the entries of dropped that apply to a turn in kept: its undos and its redactions.
func selectAmendments(kept, dropped []Entry) (amendments []Entry) {
	if len(dropped) == 0 {
		return nil
	}
	keys, changeIDs := map[string]bool{}, map[string]bool{}
	for _, entry := range kept {
		keys[entry.Key] = true
		if entry.Type == streamjson.Changes {
			changeIDs[entry.ID] = true
		}
	}
	for _, entry := range dropped {
		undoneIDs := append([]string{entry.Undoes}, entry.LaterTurns...)
		if entry.Hunks != nil {
			undoneIDs = append(undoneIDs, entry.Hunks.TurnID)
		}
		if slices.ContainsFunc(undoneIDs, func(id string) bool { return id != "" && changeIDs[id] }) {
			changeIDs[entry.ID], amendments = true, append(amendments, entry)
		} else if entry.Redaction != nil && slices.ContainsFunc(entry.Redaction.Withheld, func(key string) bool { return keys[key] }) {
			amendments = append(amendments, entry)
		}
	}
	return amendments
}

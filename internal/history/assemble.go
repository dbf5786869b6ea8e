package history

import (
	"slices"
	"strings"

	"gryphon/streamjson"
)

// assembleEntries appends each text delta to its entry, and drops state lines and duplicate keys.
func assembleEntries(lines []*line) []Entry {
	count := 0
	for _, l := range lines {
		if l.delta.Of == "" {
			count++
		}
	}
	// Without the spare capacity, appending to the result would copy it.
	entries, index := make([]Entry, 0, count+4), make(map[string]int, count)
	replies := map[string]*reply{}
	for _, l := range lines {
		if key := l.delta.Of; key != "" {
			if replies[key] == nil {
				replies[key] = new(reply)
				if _, ok := index[key]; !ok { // the entry's own line was damaged, or another copy has it
					replies[key].headless, index[key] = true, len(entries)
					entries = append(entries, Entry{Event: streamjson.Event{Type: streamjson.Text}, Key: key})
				}
			}
			replies[key].add(l.delta)
		} else if i, ok := index[l.Key]; !ok && l.Type != stateType {
			index[l.Key] = len(entries)
			entries = append(entries, *l.Entry)
		} else if r := replies[l.Key]; r != nil && r.headless {
			entries[i], r.headless = *l.Entry, false
		}
	}
	for key, r := range replies {
		entries[index[key]].Text += r.text.String()
	}
	return applyRetries(entries)
}

// reply accumulates the text deltas of one entry.
type reply struct {
	text     strings.Builder
	numbers  []int // sorted
	headless bool
}

func (r *reply) add(p textDelta) {
	if at, repeated := slices.BinarySearch(r.numbers, p.N); !repeated {
		r.numbers = slices.Insert(r.numbers, at, p.N)
		r.text.WriteString(p.Text)
	}
}

// applyRetries removes the reply text that each retry has discarded.
func applyRetries(entries []Entry) []Entry {
	hasDiscardedText := false
	for index := range entries {
		if retry := &entries[index]; retry.Type == streamjson.Retry && retry.Discarded != "" {
			trimReplySuffix(entries[:index], retry.Discarded)
			retry.Discarded, hasDiscardedText = "", true
		}
	}
	if !hasDiscardedText {
		return entries
	}
	return slices.DeleteFunc(entries, func(e Entry) bool { return e.Type == streamjson.Text && e.Text == "" })
}

// trimReplySuffix removes suffix, which may span several entries, from the reply of the last turn.
func trimReplySuffix(entries []Entry, suffix string) {
	for index := len(entries) - 1; index >= 0 && suffix != "" && entries[index].Type != Prompt; index-- {
		entry := &entries[index]
		if entry.Type != streamjson.Text {
			continue
		}
		rest, isWholeEntry := strings.CutSuffix(suffix, entry.Text)
		if !isWholeEntry {
			entry.Text = strings.TrimSuffix(entry.Text, suffix)
			return
		}
		entry.Text, suffix = "", rest
	}
}

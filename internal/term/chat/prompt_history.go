package chat

import (
	"cmp"
	"slices"

	"gryphon/internal/history"
	"gryphon/streamjson"
)

const maxHistoryChatCount = 20

// prompts are oldest first.
type prompts []string

// loadEarlierPrompts reads the latest conversations, so that deleting one also
// forgets its prompts. What cannot be read is not offered.
func loadEarlierPrompts(store *history.Store) (found prompts) {
	chats, _ := store.List()
	for _, info := range slices.Backward(chats[:min(len(chats), maxHistoryChatCount)]) {
		chat, err := store.Find(info.ID)
		if err != nil {
			continue
		}
		entries, _ := chat.Context()
		for _, entry := range entries {
			if entry.Type == streamjson.Prompt {
				found = append(found, cmp.Or(entry.Title, entry.Text))
			}
		}
	}
	return found
}

// promptHistory steps through what was typed before.
type promptHistory struct {
	prompts prompts
	back    int    // how far; zero at the draft
	draft   string // while back is not
}

func (r *promptHistory) prepend(earlier prompts) {
	r.prompts = slices.Compact(append(earlier, r.prompts...))
}

func (r *promptHistory) add(text string) {
	if r.back = 0; text != "" {
		r.prompts = slices.Compact(append(r.prompts, text))
	}
}

func (r *promptHistory) step(step int, current string) (text string, ok bool) {
	if r.back == 0 {
		r.draft = current
	}
	back := r.back - step
	if back < 0 || back > len(r.prompts) {
		return "", false
	}
	if r.back = back; back == 0 {
		return r.draft, true
	}
	return r.prompts[len(r.prompts)-back], true
}

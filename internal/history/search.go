package history

import (
	"bytes"
	"slices"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"gryphon/streamjson"
)

// Hit is a conversation that matches a search, or one that has a Problem.
type Hit struct {
	Info
	Key     string `json:"key,omitempty"` // the first entry that holds the most words
	Excerpt string `json:"excerpt,omitempty"`
}

// Search returns the conversations that hold every word of the query, regardless of
// letter case and accents, in their title, prompts, replies, plans, summaries or tool calls' titles.
// The last active come first.
func (s *Store) Search(query string) ([]Hit, error) {
	words := bytes.Fields(new(searchFolding).foldText([]byte(query)))
	scanners := sync.Pool{New: func() any { return newSearchScanner(words) }}
	hits, err := mapChats(s, func(id string, files []string) Hit {
		scanner, _ := scanners.Get().(*searchScanner)
		defer scanners.Put(scanner)
		hit, isMatch, err := scanner.searchChat(files)
		if isMatch && err == nil {
			hit.Info, err = readInfo(id, files)
		}
		if err != nil {
			return Hit{Info: describeUnreadable(id, files, err)}
		}
		return hit
	})
	hits = slices.DeleteFunc(hits, func(h Hit) bool { return h.ID == "" })
	slices.SortFunc(hits, func(a, b Hit) int { return compareNewestFirst(a.Info, b.Info) })
	return hits, err
}

func isSearchable(entryType streamjson.Type) bool {
	switch entryType {
	case Prompt, Title, Summary, streamjson.Text, streamjson.Plan, streamjson.ToolCall:
		return true
	}
	return false
}

// entryMatcher finds folded words in the entries of one chat.
type entryMatcher struct {
	searchFolding
	words [][]byte

	isWordFound  []bool
	hit          Hit
	hitWordCount int // in the entry of hit
}

func (m *entryMatcher) resetMatches() {
	m.isWordFound, m.hit, m.hitWordCount = make([]bool, len(m.words)), Hit{}, 0
}

func (m *entryMatcher) matchEntry(entry *Entry) {
	if !isSearchable(entry.Type) || m.isHitFinal() {
		return
	}
	text := entry.Title + " " + entry.Text
	folded := m.foldText([]byte(text))
	wordCount, firstOffset := 0, len(folded)
	for index, word := range m.words {
		if offset := bytes.Index(folded, word); offset >= 0 {
			m.isWordFound[index], wordCount, firstOffset = true, wordCount+1, min(firstOffset, offset)
		}
	}
	if wordCount > m.hitWordCount {
		text = norm.NFC.String(text)
		m.hitWordCount, m.hit.Key, m.hit.Excerpt = wordCount, entry.Key, getExcerpt(text, findRuneIndex(text, firstOffset))
	}
}

// isHitFinal reports whether one entry had all words, so that no later entry can replace it.
func (m *entryMatcher) isHitFinal() bool { return m.hitWordCount == len(m.words) }

func getExcerpt(text string, atRune int) string {
	const lead = 30
	if atRune > lead {
		for range atRune - lead {
			_, size := utf8.DecodeRuneInString(text)
			text = text[size:]
		}
		text = "…" + text
	}
	return formatOneLine(text, 100)
}

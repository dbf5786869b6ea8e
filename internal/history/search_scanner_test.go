package history

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/unicode/norm"

	"gryphon/streamjson"
)

func foldEachRune(text string) string {
	var folded []byte
	for _, r := range norm.NFC.String(text) {
		folded = appendFoldedRune(folded, r)
	}
	return string(folded)
}

type decodedChat struct {
	info              Info
	searchableEntries []Entry
}

func decodeChats(store *Store) []decodedChat {
	return mustGet(mapChats(store, func(id string, files []string) decodedChat {
		entries, err := readAllBackward(files)
		if err != nil {
			return decodedChat{info: describeUnreadable(id, files, err)}
		}
		return decodedChat{mustGet(readInfo(id, files)), slices.DeleteFunc(entries, func(e Entry) bool { return !isSearchable(e.Type) })}
	}))
}

// searchDecodedChats is the reference for Store.Search: it folds every entry.
func searchDecodedChats(chats []decodedChat, query string) []Hit {
	words, hits := strings.Fields(foldEachRune(query)), []Hit{}
	for _, chat := range chats {
		hit, missingWords, maxWordCount := Hit{Info: chat.info}, slices.Clone(words), 0
		for _, entry := range chat.searchableEntries {
			text := norm.NFC.String(entry.Title + " " + entry.Text)
			folded := foldEachRune(text)
			var offsets []int
			for _, word := range words {
				if offset := strings.Index(folded, word); offset >= 0 {
					offsets, missingWords = append(offsets, offset), slices.DeleteFunc(missingWords, func(w string) bool { return w == word })
				}
			}
			if len(offsets) > maxWordCount {
				maxWordCount, hit.Key, hit.Excerpt = len(offsets), entry.Key, getExcerpt(text, findRuneIndex(text, slices.Min(offsets)))
			}
		}
		if len(missingWords) == 0 || hit.Problem != "" {
			hits = append(hits, hit)
		}
	}
	slices.SortFunc(hits, func(a, b Hit) int { return compareNewestFirst(a.Info, b.Info) })
	return hits
}

var randomTextPieces = []string{
	"a", "B", "n", "u", "ss", "ß", "É", "e", "\u0301", "\u0338", "=", "İ", "ı", "\u212a", "k", "ς", "Σ", "か", "\u3099", "が", "ᄒ", "ᅡ", "하", "😀",
	"’", "'", `"`, `"}`, `\`, "/", "<", "\b", "\x01", "\u2028", "\xff", " ", "\n", "text", `"key":"`,
}

func generateText(random *rand.Rand, maxPieceCount int) (text string) {
	for range 1 + random.IntN(maxPieceCount) {
		text += randomTextPieces[random.IntN(len(randomTextPieces))]
	}
	return text
}

// generateChatLines returns the lines of a chat with streamed replies, tool calls, retries and redactions.
func generateChatLines(random *rand.Rand) [][]byte {
	var out bytes.Buffer
	panicOnError(encodeLine(&out, state{stateType, formatVersion, 0, &summary{}}))
	types := []streamjson.Type{Prompt, Prompt, streamjson.Text, streamjson.Text, streamjson.Text, streamjson.Thinking, Title, Summary,
		streamjson.Plan, streamjson.ToolCall, streamjson.ToolResult, streamjson.Notice, streamjson.Retry, streamjson.TurnEnd, streamjson.Changes}
	lastText := ""
	for index := range 1 + random.IntN(12) {
		entry := NewEntry(types[random.IntN(len(types))], generateText(random, 6))
		entry.Key, entry.Time = fmt.Sprint("key", index), time.Unix(int64(1e9+index), 0).UTC()
		if random.IntN(4) == 0 {
			entry.Title = generateText(random, 4)
		}
		switch entry.Type {
		case streamjson.ToolCall:
			entry.Input = []byte(`{"key":"key1","type":"text","text":"\u0061"}`)
		case streamjson.Retry:
			entry.Discarded = lastText
		case streamjson.Notice:
			entry.Redaction = &Redaction{Withheld: []string{fmt.Sprint("key", random.IntN(index+1))}}
		}
		panicOnError(encodeLine(&out, entry))
		for number := 1; (entry.Type == streamjson.Text || entry.Type == streamjson.Thinking) && random.IntN(4) > 0; number++ {
			lastText = generateText(random, 2)
			panicOnError(encodeLine(&out, textDelta{entry.Key, number, lastText}))
			if random.IntN(10) == 0 {
				panicOnError(encodeLine(&out, NewEntry([]streamjson.Type{streamjson.Usage, Title}[random.IntN(2)], "a").fillDefaults()))
			}
		}
	}
	return slices.Collect(bytes.Lines(out.Bytes()))
}

// mutateLines applies one change that a crash, a sync service, an editor or a later release can cause.
func mutateLines(random *rand.Rand, lines [][]byte) [][]byte {
	index, otherIndex := random.IntN(len(lines)), random.IntN(len(lines))
	data := lines[index]
	switch random.IntN(10) {
	case 0:
		return slices.Insert(lines, otherIndex, slices.Clone(lines[index:min(index+3, len(lines))])...)
	case 1:
		lines[index] = nil
	case 2:
		lines[index], lines[otherIndex] = lines[otherIndex], data
	case 3:
		lines[index] = append(slices.Clone(data[:random.IntN(len(data)+1)]), '\n')
	case 4:
		lines[index] = bytes.Replace(data, []byte(`"text":"`), []byte("\"text\":\"\x00"), 1)
	case 5:
		lines[index] = []byte(strings.NewReplacer("B", `\u0042`, "É", `\u00c9`, "😀", `\ud83d\ude00`, "/", `\/`, `\ufffd`, "\xff").Replace(string(data)))
	case 6:
		lines[index] = append([]byte("\ufeff"), data...)
	case 7:
		return slices.Collect(bytes.Lines(bytes.ReplaceAll(bytes.Join(lines, nil), []byte("\n"), []byte("\r\n"))))
	case 8:
		// The copy has other text under the same key and number.
		return slices.Insert(lines, otherIndex, bytes.Replace(data, []byte(`"text":"`), []byte(`"text":"aB`), 1))
	case 9:
		lines[index] = []byte(`{"type":"state","version":2,"tally":[]}` + "\n")
	}
	return lines
}

// writeRandomChats stores chats of which half are mutated, and some have a conflict copy.
func writeRandomChats(random *rand.Rand, store *Store, chatCount int) (chats []*Chat) {
	panicOnError(os.MkdirAll(store.directory, 0o700))
	for index := range chatCount {
		chat, lines := store.Imported(fmt.Sprint(index), time.Unix(1e9, 0)), generateChatLines(random)
		if index%20 == 0 {
			panicOnError(os.WriteFile(chat.path()+".conflict", bytes.Join(generateChatLines(random), nil), 0o600))
		} else if index%2 == 0 {
			lines = mutateLines(random, lines)
		}
		panicOnError(os.WriteFile(chat.path(), bytes.Join(lines, nil), 0o600))
		chats = append(chats, chat)
	}
	return chats
}

func TestSearchEqualsFullRead(t *testing.T) {
	random, store := rand.New(rand.NewPCG(18, 1)), newStore(t)
	chats := writeRandomChats(random, store, 300)
	decodedChats, hitCount := decodeChats(store), 0
	for range 60 {
		query := generateText(random, 2)
		if random.IntN(3) == 0 {
			query += " " + generateText(random, 2)
		}
		expectedHits := searchDecodedChats(decodedChats, query)
		actualHits := mustGet(store.Search(query))
		for index := range min(len(actualHits), len(expectedHits)) {
			assertEqual(t, []any{query, actualHits[index]}, []any{query, expectedHits[index]})
		}
		assertEqual(t, []any{query, len(actualHits)}, []any{query, len(expectedHits)})
		hitCount += len(slices.DeleteFunc(expectedHits, func(hit Hit) bool { return hit.Key == "" }))
	}
	fullReadCount := len(slices.DeleteFunc(chats, func(chat *Chat) bool { return withFile(chat.path(), newSearchScanner(nil).scanFile) == nil }))
	if hitCount < 1000 || fullReadCount < 30 || fullReadCount > 200 {
		t.Errorf("the inputs do not cover both code paths: hitCount = %d, fullReadCount = %d of 300", hitCount, fullReadCount)
	}
}

func TestFoldTextEqualsFoldingEachRune(t *testing.T) {
	random := rand.New(rand.NewPCG(18, 2))
	var folding searchFolding
	for range 20_000 {
		text := generateText(random, 8)
		assertEqual(t, []string{text, string(folding.foldText([]byte(text)))}, []string{text, foldEachRune(text)})
	}
}

func TestRecordedTurnsNeedNoFullRead(t *testing.T) {
	chat := newStore(t).New()
	recordTurn(chat, "First", strings.Split("a reply in more than ten deltas, so that their numbers have two digits", " ")...)
	panicOnError(chat.Rename("Title"))
	recordTurn(chat, "Second", "line\n", `"quoted"`)
	scanner := newSearchScanner([][]byte{[]byte("twodigits")})
	assertEqual(t, withFile(chat.path(), scanner.scanFile), nil)
	assertEqual(t, scanner.isHitFinal(), true)
}

package history

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/unicode/norm"

	"gryphon/streamjson"
)

func newPrompt(key, versionOf string) Entry {
	return Entry{Event: streamjson.Event{Type: Prompt, Text: "Text of " + key}, Key: key, VersionOf: versionOf}
}

func newTurnEnd() Entry { return Entry{Event: streamjson.NewTurnEnd(streamjson.Completed, nil)} }

func resendInFork(chat *Chat, key, newKey, originalKey string) *Chat {
	fork := mustGet(chat.ForkForResend(key, "Text of "+newKey))
	panicOnError(fork.Append(newPrompt(newKey, originalKey), newTurnEnd()))
	return fork
}

func TestVersionsSurviveFurtherForksAndDeletion(t *testing.T) {
	store := newStore(t)
	original := store.New()
	panicOnError(original.Append(newPrompt("a", ""), newTurnEnd(), newPrompt("b", ""), newTurnEnd()))
	second := resendInFork(original, "b", "b2", "b")
	third := resendInFork(second, "b2", "b3", "b")
	newStart := resendInFork(third, "a", "a2", "a")
	mustGet(third.Fork(""))
	assertEqual(t, mustGet(store.ListVersions([]string{"a", "b2", "unknown"})), map[string][]Version{
		"a":  {{third.ID, "a"}, {newStart.ID, "a2"}},
		"b2": {{original.ID, "b"}, {second.ID, "b2"}, {third.ID, "b3"}},
	})
	assertEqual(t, []string{mustGet(second.Info()).Title, mustGet(third.Info()).Title, mustGet(newStart.Info()).Title},
		[]string{"Text of a (version 2)", "Text of a (version 3)", "Text of a2"})

	panicOnError(original.Delete())
	assertEqual(t, mustGet(store.ListVersions([]string{"b3"}))["b3"], []Version{{second.ID, "b2"}, {third.ID, "b3"}})
	assertEqual(t, mustGet(store.FindMissing([]string{original.ID, second.ID})), []string{original.ID})
	panicOnError(second.Delete())
	assertEqual(t, len(mustGet(store.ListVersions([]string{"b3"}))), 0)
}

func TestForkKeepsLaterUndosAndRedactionsOfItsTurns(t *testing.T) {
	newChanges := func(id, undoneID string) Entry {
		return Entry{Event: streamjson.Event{Type: streamjson.Changes, ID: id, Undoes: undoneID, Text: id}}
	}
	redaction := Entry{Event: streamjson.NewNotice("redaction"), Redaction: &Redaction{Withheld: []string{"a"}}}
	chat := newStore(t).New()
	panicOnError(chat.Append(newPrompt("a", ""), NewEntry(streamjson.Text, "secret"), newChanges("kept", ""), newTurnEnd(),
		newPrompt("b", ""), redaction, newChanges("dropped", ""), newTurnEnd(),
		newChanges("undo dropped", "dropped"), newChanges("undo kept", "kept"), newChanges("redo kept", "undo kept")))
	fork := mustGet(chat.ForkAfterTurn("a"))
	assertEqual(t, listTexts(mustGet(fork.Entries()))[1:6], []string{"secret", "kept", "redaction", "undo kept", "redo kept"})
	assertEqual(t, listTexts(mustGet(fork.Context()))[:2], []string{"Text of a", WithheldReply})
}

func TestForkAfterTurnIncludesRetriesButNoLaterSummary(t *testing.T) {
	retry := newPrompt("retry", "")
	retry.RetryOf = "a"
	chat := newStore(t).New()
	panicOnError(chat.Append(newPrompt("a", ""), newTurnEnd(), retry, NewEntry(streamjson.Text, "reply"), newTurnEnd(),
		NewEntry(Summary, "summary"), newTurnEnd(), newPrompt("b", "")))
	assertEqual(t, listTexts(mustGet(mustGet(chat.ForkAfterTurn("a")).Entries())),
		[]string{"Text of a", "Text of retry", "reply", chat.ID, "Text of a (fork)"})
	_, err := chat.ForkAfterTurn("unknown")
	assertEqual(t, strings.Contains(err.Error(), `no prompt with the key "unknown"`), true)
}

func TestPastedImageIsRemovedWithItsLastChat(t *testing.T) {
	store, prompt := newStore(t), newPrompt("../a", "")
	prompt.Attachments = []streamjson.Attachment{{Kind: "note", Path: "Plan.md"}, {Kind: "image"}}
	chat := store.New()
	panicOnError(chat.Append(prompt))
	panicOnError(store.SaveImage(prompt.Key, 1, []byte("pixels")))
	fork := mustGet(chat.Fork(""))
	panicOnError(chat.Delete())
	assertEqual(t, string(mustGet(store.ReadImage(prompt.Key, 1))), "pixels")
	panicOnError(fork.Delete())
	assertEqual(t, len(mustGet(os.ReadDir(store.imageDirectory))), 0)
}

func TestPruneImagesRemovesTheOldest(t *testing.T) {
	store := newStore(t)
	for index := range 3 {
		panicOnError(store.SaveImage("a", index, []byte("1234")))
		panicOnError(os.Chtimes(store.getImagePath("a", index), time.Time{}, time.Unix(int64(index), 0)))
	}
	panicOnError(store.pruneImages(8))
	for index := range 3 {
		_, err := store.ReadImage("a", index)
		assertEqual(t, err == nil, index > 0)
	}
}

func TestSearchIgnoresAccents(t *testing.T) {
	store := newStore(t)
	recordTurn(store.New(), "Trip", strings.Repeat("Straße ", 20)+"Café Łódź Việt ΟΔΌΣ שָׁלוֹם Cook’s かぎ")
	for query, expectedCount := range map[string]int{
		"cafe": 1, "CAFÈ": 1, "strasse": 1, "lodz": 1, "viet": 1, "οδος": 1, "שלום": 1, "cook's": 1, "かぎ": 1, "かき": 0,
	} {
		assertEqual(t, []any{query, len(mustGet(store.Search(query)))}, []any{query, expectedCount})
	}
	assertEqual(t, strings.HasPrefix(mustGet(store.Search("cafe"))[0].Excerpt, "…e Straße Straße Straße Straße Café"), true)
}

func TestFoldedOffsetMapsBackToItsRune(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(16, 1)), []rune("aZ ßÉİệжְ́京ぎ😀")
	for range 2000 {
		runes := make([]rune, random.IntN(12))
		for index := range runes {
			runes[index] = alphabet[random.IntN(len(alphabet))]
		}
		prefix := norm.NFC.String(string(runes))
		assertEqual(t, findRuneIndex(prefix+"#é", len(new(searchFolding).foldText([]byte(prefix)))), len([]rune(prefix)))
	}
}

func BenchmarkForkForResend(b *testing.B) {
	for _, count := range []int{10, 2000} {
		b.Run(fmt.Sprint(count, " turns and chats"), func(b *testing.B) {
			store := newStore(b)
			var entries []Entry
			for index := range count {
				entries = append(entries, newPrompt(fmt.Sprint(index), ""), NewEntry(streamjson.Text, strings.Repeat("word ", 200)), newTurnEnd())
				panicOnError(store.New().Append(NewEntry(Title, "Other")))
			}
			chat := store.New()
			panicOnError(chat.Append(entries...))
			for b.Loop() {
				mustGet(chat.ForkForResend(fmt.Sprint(count-1), "Edited"))
			}
		})
	}
}

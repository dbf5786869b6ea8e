package history

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gryphon/streamjson"
)

// readAllBackward is the reference for readAll: it decodes every line, on one goroutine.
func readAllBackward(paths []string) ([]Entry, error) {
	files := make([][]*line, len(paths))
	for index, path := range paths {
		err := withFile(path, func(file io.ReaderAt, size int64) (err error) {
			files[index], _, err = readBack(file, size, func(*line) bool { return false })
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return assembleEntries(mergeFiles(files)), nil
}

func TestParallelReadEqualsBackwardRead(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	random, chat := rand.New(rand.NewPCG(18, 3)), newStore(t).New()
	panicOnError(chat.Append(NewEntry(Prompt, "First")))
	// Every line has the same length, so that the padding moves each segment boundary across a line boundary.
	const lineCount, lineSize = 9, minSegmentSize / 4
	for paddingSize := range 8 {
		var content []byte
		for index := range lineCount {
			prefix := fmt.Sprintf(`{"type":"prompt","key":"key%d","text":"`, index)
			content = fmt.Appendf(content, "%s%s\"}\n", prefix, strings.Repeat("a", lineSize-len(prefix)-3))
		}
		content = append(content[:len(content)-min(paddingSize, 4)], strings.Repeat("\n", max(paddingSize-4, 0))...)
		if paddingSize == 7 {
			content = append(content, bytes.Join(mutateLines(random, generateChatLines(random)), nil)...)
			content = fmt.Appendf(content, `{"type":"prompt","key":"long","text":"%s"}`, strings.Repeat("a", maxScannedLine))
		}
		panicOnError(os.WriteFile(chat.path(), content, 0o600))
		entries := mustGet(chat.Entries())
		assertEqual(t, len(entries) >= lineCount-1, true)
		assertEqual(t, entries, mustGet(readAllBackward([]string{chat.path()})))
	}
}

func TestFilteredReadsEqualFullRead(t *testing.T) {
	for _, chat := range writeRandomChats(rand.New(rand.NewPCG(18, 4)), newStore(t), 300) {
		expectedEntries, expectedErr := readAllBackward(mustGet(chat.files()))
		entries, err := chat.Entries()
		assertEqual(t, []any{entries, fmt.Sprint(err)}, []any{expectedEntries, fmt.Sprint(expectedErr)})

		types := []streamjson.Type{Prompt, streamjson.ToolCall}
		expectedEntries = slices.DeleteFunc(expectedEntries, func(e Entry) bool { return !slices.Contains(types, e.Type) })
		entries, err = chat.ReadEntriesOfType(types...)
		assertEqual(t, []any{entries, fmt.Sprint(err)}, []any{expectedEntries, fmt.Sprint(expectedErr)})
		for _, entry := range expectedEntries {
			if entry.Type == Prompt {
				assertEqual(t, mustGet(chat.ReadPrompt(entry.Key)), entry)
			}
		}
	}
}

func TestContextEqualsRedactingAllEntries(t *testing.T) {
	redactedSummaryCount := 0
	for index, chat := range writeRandomChats(rand.New(rand.NewPCG(18, 5)), newStore(t), 600) {
		if index%2 == 1 { // the others are mutated
			entries := mustGet(chat.Entries())
			withheldKeys := collectWithheldKeys(entries)
			if slices.ContainsFunc(entries, func(e Entry) bool { return e.Type == Summary && withheldKeys[e.Key] }) {
				redactedSummaryCount++
			}
			if slices.ContainsFunc(cutBeforeLast(entries, restartsContext), func(e Entry) bool { return e.Redaction != nil }) {
				entries = applyRedactions(entries)
			}
			assertEqual(t, listTexts(mustGet(chat.Context())), listTexts(cutBeforeLast(entries, restartsContext)))
		}
	}
	assertEqual(t, redactedSummaryCount > 0, true)
}

func TestForkStoresTheSummaryOfItsEntries(t *testing.T) {
	store := newStore(t)
	long := store.New()
	recordTurn(long, "First", "A reply")
	panicOnError(long.Append(slices.Repeat([]Entry{NewEntry(Prompt, "Next")}, 3*encodeBatchSize)...))
	for _, chat := range append(writeRandomChats(rand.New(rand.NewPCG(18, 7)), store, 20), long) {
		if entries, err := chat.Entries(); err == nil && len(entries) > 0 {
			keptCount := len(entries) * 2 / 3
			fork := mustGet(chat.Fork(entries[keptCount].Key))
			forkEntries := mustGet(fork.Entries())
			assertEqual(t, listTexts(forkEntries[:keptCount]), listTexts(entries[:keptCount]))
			assertEqual(t, mustGet(fork.Info()), summarizeEntries(forkEntries).info(fork.ID))
		}
	}
}

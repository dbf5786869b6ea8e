//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gryphon/internal/testenv"
)

const compactedChatID = "20270102-100000-0a1b2c3d"

// formatCompactedChat returns a version 1 chat file: a turn that reads Plan.md, many more turns, a summary and one turn.
func formatCompactedChat() string {
	var content strings.Builder
	lineCount := 0
	addLine := func(members string) {
		lineCount++
		fmt.Fprintf(&content, `{%s,"key":"k%d","time":"2027-01-02T10:00:00Z"}`+"\n", members, lineCount)
	}
	addLine(`"type":"prompt","text":"The first question"`)
	addLine(`"type":"tool_call","id":"t1","tool":"Read","kind":"read","input":{"file_path":"Plan.md"}`)
	addLine(`"type":"verdict","id":"t1","tool":"Read","verdict":"allow","by":"policy"`)
	addLine(`"type":"tool_result","id":"t1","output":"Sow beans in May."`)
	for range 600 {
		addLine(`"type":"turn_end","stop":"completed"`)
		addLine(`"type":"prompt","text":"More"`)
	}
	addLine(`"type":"summary","text":"The summary mentions legumes."`)
	addLine(`"type":"prompt","text":"The last question"`)
	addLine(`"type":"text","text":"The last "`)
	fmt.Fprintf(&content, `{"of":"k%d","n":1,"text":"reply"}`+"\n", lineCount)
	addLine(`"type":"turn_end","stop":"completed"`)
	return content.String()
}

func TestCompactedChatResumesFromSummaryUntilItsSourceIsPrivate(t *testing.T) {
	runForEachProvider(t, []string{"anthropic", "claude"}, func(t *testing.T, env *testEnv) {
		env.writeFiles(env.Vault, files{".gryphon/chats/" + compactedChatID + ".jsonl": formatCompactedChat()})
		for range 2 { // the second check starts at the marker of the first
			env.runTurn("--resume", compactedChatID, "--private", "Archive", "-p", "And then?").assertCompleted()
			env.assertLastRequest([]string{"mentions legumes", "The last question", "The last reply", "And then?"}, "The first question")
			markerPaths, err := filepath.Glob(filepath.Join(env.Home, "gryphon", "state", "*", "*", "checked-chats", compactedChatID+".json"))
			testenv.Must(t, err)
			testenv.AssertEqual(t, "marker count", len(markerPaths), 1)
		}
		testenv.Must(t, os.Rename(env.getVaultPath("Plan.md"), env.getVaultPath("Archive/Plan.md")))
		env.runTurn("--continue", "--private", "Archive", "-p", "Once more?").assertCompleted()
		env.assertLastRequest([]string{"The first question", "Once more?"}, "mentions legumes", "The last reply", "Sow beans")
	})
}

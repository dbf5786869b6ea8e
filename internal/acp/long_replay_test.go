package acp

import (
	"strconv"
	"testing"

	"gryphon/internal/config"
	"gryphon/internal/history"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

func TestLoadReplaysPagesThatItDoesNotRetain(t *testing.T) {
	serverConfig := newSharedConfig(t)
	vaultPaths, err := config.Locate(serverConfig.Vault)
	testenv.Must(t, err)
	var entries []history.Entry
	var expectedText, replayedText string
	for index := range (maxRetainedPageCount + 3) * loadPageSize {
		entry := history.NewEntry(history.Title, "Title") // it fills the page without an update
		if index%300 == 0 {
			entry = history.NewEntry(streamjson.Text, strconv.Itoa(index)+" ")
			expectedText += entry.Text
		}
		entries = append(entries, entry)
	}
	chat := history.Open(vaultPaths).New()
	testenv.Must(t, chat.Append(entries...))

	c := connectClient(t, serverConfig)
	c.sendMessage(`"id":"load","method":"session/load","params":{"sessionId":%q,"cwd":"/","mcpServers":[]}`, chat.ID)
	for message := <-c.messages; message.Get("id").Str != "load"; message = <-c.messages {
		replayedText += message.Get("params.update.content.text").Str
	}
	testenv.AssertEqual(t, "replayed text", replayedText, expectedText)
}

package acp

import (
	"context"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"gryphon/internal/acp/wire"
	"gryphon/internal/session"
	"gryphon/streamjson"
)

// The number of events per page.
const (
	extensionPageSize = 60
	loadPageSize      = 1000
)

// maxRetainedPageCount bounds the memory of session/load, which reads older pages a second time to send them.
const maxRetainedPageCount = 20

func (s *server) readChatPage(_ context.Context, request wire.PageRequest) (wire.Page, error) {
	c, err := s.getChat(request.SessionID)
	if err != nil {
		return wire.Page{}, err
	}
	return c.readPage(request.Cursor, extensionPageSize)
}

// readPage extends the page backwards to include the call of each verdict, result and subagent call in it.
// After the last page, for which cursor is empty, the updates are paused until startUpdates.
func (c *chat) readPage(cursor string, eventCount int) (_ wire.Page, err error) {
	var lastPage session.LastPage
	if cursor == "" {
		lastPage, err = c.pauseAtLastPage(eventCount)
	} else {
		lastPage.Page, err = c.session.ReadPage(cursor, eventCount)
	}
	page := lastPage.Page
	for err == nil && page.Earlier != "" && isCallMissing(page.Events) && len(page.Events) < 4*eventCount {
		var previous session.Page
		previous, err = c.session.ReadPage(page.Earlier, 10)
		page = session.Page{Events: append(previous.Events, page.Events...), Earlier: previous.Earlier}
	}
	t, updates := c.newTranslator(true), []sdk.SessionUpdate{}
	if cursor == "" && page.Earlier != "" && c.server.isExtended.Load() { // the current task list may precede the page
		page.Events = append(c.session.FindLastTasks(page.Earlier), page.Events...)
	}
	for _, event := range page.Events {
		updates = append(updates, t.translateEvent(event)...)
	}
	return wire.Page{Updates: updates, Cursor: page.Earlier, Sequence: lastPage.Sequence, RunningPromptKey: lastPage.RunningPromptID}, err
}

func (c *chat) pauseAtLastPage(eventCount int) (session.LastPage, error) {
	c.startMutex.Lock()
	defer c.startMutex.Unlock()
	page, err := c.client.PauseAtLastPage(eventCount)
	c.isStarted = c.isStarted && err != nil
	c.flushUpdates() // the page replaces them, so they must precede it
	return page, err
}

func isCallMissing(events []streamjson.Event) bool {
	callIDs := map[string]bool{}
	for _, event := range events {
		if event.ParentID != "" && !callIDs[event.ParentID] {
			return true
		} else if event.Type == streamjson.ToolCall {
			callIDs[event.ID] = true
		} else if (event.Type == streamjson.Verdict || event.Type == streamjson.ToolResult) && !callIDs[event.ID] {
			return true
		}
	}
	return false
}

// replayChat sends the whole stored chat as updates.
func (c *chat) replayChat() error {
	var pages []wire.Page // newest first
	for cursor := ""; cursor != "" || pages == nil; {
		page, err := c.readPage(cursor, loadPageSize)
		if err != nil {
			return err
		}
		if len(pages) >= maxRetainedPageCount {
			page.Updates = nil
		}
		pages, cursor = append(pages, page), page.Cursor
	}
	for index, page := range slices.Backward(pages) {
		if index >= maxRetainedPageCount {
			var err error
			if page, err = c.readPage(pages[index-1].Cursor, loadPageSize); err != nil {
				return err
			}
		}
		c.batcher.sendUpdates(0, page.Updates...)
	}
	return nil
}

package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"gryphon/internal/testenv"
)

func init() { subjects["serve"] = benchServe }

const (
	attachedClientCount   = 20
	maxWebSocketOverhead  = 5 * time.Millisecond
	firstTextSampleCount  = 61
	reattachSampleCount   = 61
	entryCountPerMessage  = 2 // see createChat
	longChatMessageCount  = 5000
	shortChatMessageCount = 50
)

func benchServe(scratch string) (rows []row, err error) {
	env, err := newTestEnv(scratch)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	for _, flags := range [][]string{{"--api", "anthropic"}, {"--cli", "claude"}} {
		measured, err := measureListener(env, flags)
		if rows = append(rows, measured...); err != nil {
			return rows, err
		}
	}
	return rows, nil
}

func measureListener(env *testenv.Environment, providerFlags []string) ([]row, error) {
	server, err := startListener(env, providerFlags)
	if err != nil {
		return nil, err
	}
	defer server.stopProcess()
	rows, err := measureRemoteFirstText(server, providerFlags)
	if err != nil || providerFlags[0] != "--api" { // reattaching does not involve the provider
		return rows, err
	}
	reattachRow, err := measureReattach(server)
	return append(rows, reattachRow), err
}

// measureRemoteFirstText gives each contender its own chat, so that the chats have equal lengths.
func measureRemoteFirstText(server *listener, providerFlags []string) ([]row, error) {
	process, err := startLineProcess(server.env.NewBrokerCommand(append([]string{"acp", "--trust-client"}, providerFlags...)...))
	if err != nil {
		return nil, err
	}
	defer process.close()
	local := editor{process, server.env}
	localID, err := local.attachAsPlugin("")
	if err != nil {
		return nil, err
	}
	contenders := []func() (time.Duration, error){func() (time.Duration, error) { return local.prompt(localID) }}
	for _, group := range []struct {
		observerCount   int
		waitsForSlowest bool
	}{{0, false}, {attachedClientCount - 1, false}, {attachedClientCount - 1, true}} {
		timeTurn, err := server.openSharedChat(group.observerCount, group.waitsForSlowest)
		if err != nil {
			return nil, err
		}
		contenders = append(contenders, timeTurn)
	}
	times, err := interleaveTimed(firstTextSampleCount, contenders...)
	if err != nil {
		return nil, err
	}
	label := "serve: Enter to first text, " + providerFlags[1]
	return []row{
		{fmt.Sprintf("%s, WebSocket (target: %v more)", label, maxWebSocketOverhead), times[1], "stdio", times[0],
			float64(times[0]+maxWebSocketOverhead) / float64(times[0])},
		{fmt.Sprintf("%s, the sender among %d clients", label, attachedClientCount), times[2], "one client", times[1], 1.2},
		{fmt.Sprintf("%s, the slowest of %d clients", label, attachedClientCount), times[3], "one client", times[1], 1.2},
	}, nil
}

// openSharedChat attaches a sender and observerCount further clients to a new chat. timeTurn returns the time
// until the sender has the first text or, with waitsForSlowest, until every client has it.
func (l *listener) openSharedChat(observerCount int, waitsForSlowest bool) (timeTurn func() (time.Duration, error), err error) {
	if err := l.pairDevice(); err != nil { // the listener limits the connections of one device
		return nil, err
	}
	sender, chatID, err := l.attachDevice("")
	if err != nil {
		return nil, err
	}
	arrivalTimes := make(chan time.Time, observerCount)
	for range observerCount {
		observer, _, err := l.attachDevice(chatID)
		if err != nil {
			return nil, err
		}
		go func() {
			for _, err := observer.waitForLine(reply); err == nil; _, err = observer.waitForLine(reply) {
				arrivalTimes <- time.Now()
			}
		}()
	}
	return func() (time.Duration, error) {
		startTime := time.Now()
		latency, err := sender.prompt(chatID)
		if err != nil {
			return 0, err
		}
		for range observerCount {
			select {
			case arrivalTime := <-arrivalTimes:
				if waitsForSlowest {
					latency = max(latency, arrivalTime.Sub(startTime))
				}
			case <-time.After(testenv.Timeout):
				return 0, errors.New("an attached client did not receive the reply")
			}
		}
		return latency, nil
	}, nil
}

func measureReattach(server *listener) (row, error) {
	store := openChatStore(server.env)
	var contenders []func() (time.Duration, error)
	for _, messageCount := range []int{longChatMessageCount, shortChatMessageCount} {
		chat, err := createChat(store, entryCountPerMessage*messageCount)
		if err != nil {
			return row{}, err
		}
		holder, _, err := server.attachDevice(chat.ID) // keeps the session open
		if err == nil {
			_, err = holder.prompt(chat.ID)
		}
		if err != nil {
			return row{}, err
		}
		contenders = append(contenders, func() (time.Duration, error) {
			startTime := time.Now()
			device, _, err := server.attachDevice(chat.ID)
			if err != nil {
				return 0, err
			}
			return time.Since(startTime), device.in.Close()
		})
	}
	times, err := interleaveTimed(reattachSampleCount, contenders...)
	if err != nil {
		return row{}, err
	}
	return row{"serve: reattach to a live chat of 5,000 messages", times[0], "50 messages", times[1], 2}, nil
}

// attachAsPlugin sends the plugin's requests that open the chat chatID, or a new chat if chatID is empty.
func (e editor) attachAsPlugin(chatID string) (string, error) {
	if _, err := e.call("initialize", pluginInitializeParams); err != nil {
		return "", err
	}
	method := "session/resume"
	if chatID == "" {
		method = "session/new"
	}
	opened, err := e.call(method, object{"sessionId": chatID, "cwd": e.getClientDirectory(), "mcpServers": []any{}})
	if err != nil {
		return "", err
	}
	if chatID == "" {
		chatID = opened.Get("sessionId").Str
	}
	page, err := e.call("_gryphon/chat/page", object{"sessionId": chatID})
	if err == nil && page.Get("cursor").Str != "" && !strings.Contains(page.Get("updates").Raw, "agent_message_chunk") {
		err = fmt.Errorf("the last page of chat %s has no message", chatID)
	}
	_, prepareErr := e.call("_gryphon/chat/prepare", object{"sessionId": chatID})
	return chatID, errors.Join(err, prepareErr)
}

func (e editor) getClientDirectory() string {
	if e.cmd.Process == nil { // a paired device
		return "/"
	}
	return e.env.Vault
}

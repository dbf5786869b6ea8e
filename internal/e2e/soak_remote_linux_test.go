package e2e

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

var errConnectionCut = errors.New("the connection's byte limit was reached")

// limitedConnection fails once a number of bytes has been read or written, also in the middle of a frame.
type limitedConnection struct {
	net.Conn
	readLimit, writeLimit atomic.Int64 // remaining bytes
	isHalfOpen            atomic.Bool  // Close leaves the socket open, as when a phone loses its network
}

func transferWithinLimit(limit *atomic.Int64, buffer []byte, transfer func([]byte) (int, error)) (int, error) {
	if limit.Load() <= 0 {
		return 0, errConnectionCut
	}
	size, err := transfer(buffer[:min(int64(len(buffer)), limit.Load())])
	limit.Add(-int64(size))
	return size, err
}

func (c *limitedConnection) Read(buffer []byte) (int, error) {
	return transferWithinLimit(&c.readLimit, buffer, c.Conn.Read)
}

func (c *limitedConnection) Write(buffer []byte) (int, error) {
	size, err := transferWithinLimit(&c.writeLimit, buffer, c.Conn.Write)
	if size < len(buffer) {
		c.readLimit.Store(0)
		return size, errors.Join(err, errConnectionCut)
	}
	return size, err
}

func (c *limitedConnection) Close() error {
	if c.isHalfOpen.Load() {
		return nil
	}
	return c.Conn.Close()
}

// soakDevice is a paired device that reconnects as docs/reference/acp.md describes.
type soakDevice struct {
	*soakPhase
	server     *remoteServer
	token      string
	client     *acpClient // nil while disconnected
	connection *limitedConnection
	halfOpen   []net.Conn

	chatID, streamID string
	lastSequence     uint64
	unanswered       []string // prompts, in order
	isSent           map[string]bool
	receivedPrompts  []string
	receivedText     string
}

// runRemotePhase cuts a paired device's connection at random bytes, while it queues prompts and answers approvals.
func runRemotePhase(p *soakPhase) {
	p.setConfig("mode", "prompt")
	for _, p.provider = range selectBySoakSize([]string{"anthropic"}, providers) {
		device := &soakDevice{soakPhase: p, server: p.startServe(), isSent: map[string]bool{}}
		device.token = device.server.pairDevice("Phone " + p.provider)
		device.runBatches(selectBySoakSize(12, 25))
		device.disconnect()
		testenv.Must(p.t, device.server.stopProcess())
	}
	p.assertCountersPositive("connections cut", "prompts sent again", "approvals answered", "restarts of serve")
}

func (d *soakDevice) runBatches(batchCount int) {
	var prompts []string
	var expectedText, expectedLog string
	logName := "Log " + d.provider + ".md"
	for batch := range batchCount {
		d.Model.ResetScript("")
		promptCount := 1 + d.random.IntN(3)
		for range promptCount {
			d.promptCount++
			prompt, reply := fmt.Sprintf("request-%08d", d.promptCount), ""
			for index := range 1 + d.random.IntN(30) {
				reply += fmt.Sprintf("%d.%d ", d.promptCount, index)
			}
			reply += "end."
			d.enqueueCommands(formatCommand("echo %s >> %s", prompt, logName))
			d.Model.EnqueueSteps(fakemodel.Step{Text: reply, Piece: 16, Delay: 5 * time.Millisecond})
			prompts, d.unanswered = append(prompts, prompt), append(d.unanswered, prompt)
			expectedText, expectedLog = expectedText+reply, expectedLog+prompt+"\n"
		}
		d.deliverPrompts()
		if batch%10 == 5 { // the response may be lost just before a restart, after which only the stored chat has the ID
			d.disconnect()
			testenv.Must(d.t, d.server.stopProcess())
			d.server, d.unanswered = d.startServe(), slices.Clone(prompts[len(prompts)-promptCount:])
			d.deliverPrompts()
			d.incrementCounter("restarts of serve")
		}
		d.assertFileContent(logName, expectedLog)
		testenv.AssertEqual(d.t, "number of model requests", len(d.getMainRequests()), 2*promptCount)
		testenv.AssertEqual(d.t, "prompts that the device received", d.receivedPrompts, prompts)
		testenv.AssertEqual(d.t, "text that the device received", strings.ReplaceAll(d.receivedText, "\n", ""), expectedText)
		var stored []string
		for _, entry := range d.readJSONList("history", "show", d.chatID) {
			if streamjson.Type(entry.Get("type").Str) == streamjson.Prompt {
				stored = append(stored, entry.Get("text").Str)
			}
		}
		testenv.AssertEqual(d.t, "stored prompts", stored, prompts)
		d.stopIfFailed("device on "+d.provider, runResult{})
	}
}

// deliverPrompts reconnects until each prompt has its response.
func (d *soakDevice) deliverPrompts() {
	const maxAttemptCount = 200
	for attempt := 0; len(d.unanswered) > 0; attempt++ {
		if attempt == maxAttemptCount {
			d.t.Fatalf("the prompts %q have no response after %d connections", d.unanswered, attempt)
		}
		needsResume := d.client == nil
		if needsResume {
			d.connect()
		}
		// Each attempt resets both limits, so that some attempt gets far enough.
		d.connection.readLimit.Store(d.random.Int64N(24_000))
		d.connection.writeLimit.Store(d.random.Int64N(2_000))
		d.connection.isHalfOpen.Store(d.random.IntN(4) == 0)
		testenv.Must(d.t, d.connection.SetDeadline(time.Now().Add(testenv.Timeout)))
		if needsResume && !d.resumeSession() || !d.sendUnansweredPrompts() {
			d.disconnect()
			d.incrementCounter("connections cut")
		}
	}
}

func (d *soakDevice) connect() {
	d.server.httpClient = &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := new(net.Dialer).DialContext(ctx, network, address)
		d.connection = &limitedConnection{Conn: socket}
		d.connection.readLimit.Store(math.MaxInt32)
		d.connection.writeLimit.Store(math.MaxInt32)
		return d.connection, err
	}}}
	d.client = d.server.connectDevice(d.token)
}

// disconnect keeps the latest half-open sockets open, fewer than the limit of connections per device.
func (d *soakDevice) disconnect() {
	if d.client == nil {
		return
	}
	_ = d.client.input.Close() // the connection may have failed
	if d.client = nil; d.connection.isHalfOpen.Load() {
		d.halfOpen = append(d.halfOpen, d.connection.Conn)
	}
	if len(d.halfOpen) > 8 {
		_ = d.halfOpen[0].Close()
		d.halfOpen = d.halfOpen[1:]
	}
}

// resumeSession returns false if the connection was cut.
func (d *soakDevice) resumeSession() bool {
	method, params := "session/new", object{"cwd": "/", "mcpServers": []any{}}
	if d.chatID != "" {
		method, params["sessionId"] = "session/resume", d.chatID
	}
	result, isAnswered := d.requestResult(method, params)
	if !isAnswered {
		return false
	}
	if d.chatID == "" {
		d.chatID = result.Get("sessionId").Str
	}
	prepareParams := object{"sessionId": d.chatID}
	if streamID := result.Get("_meta.gryphon.streamId").Str; streamID == d.streamID {
		prepareParams["lastSequence"] = d.lastSequence
	} else {
		page, isAnswered := d.requestResult("_gryphon/chat/page", object{"sessionId": d.chatID, "cursor": ""})
		if !isAnswered {
			return false
		}
		d.streamID, d.lastSequence = streamID, page.Get("sequence").Uint()
	}
	_, isAnswered = d.requestResult("_gryphon/chat/prepare", prepareParams)
	return isAnswered
}

func (d *soakDevice) requestResult(method string, params object) (result gjson.Result, isAnswered bool) {
	d.client.sendMessage(object{"id": method, "method": method, "params": params})
	response, isAnswered := d.readResponse()
	return response.Get("result"), isAnswered
}

// sendUnansweredPrompts uses each prompt's text as its request ID. It returns false if the connection was cut.
func (d *soakDevice) sendUnansweredPrompts() bool {
	for _, prompt := range d.unanswered {
		params := newTextPrompt(prompt)
		params["sessionId"], params["_meta"] = d.chatID, object{"gryphon": object{"requestId": prompt, "resend": d.isSent[prompt]}}
		d.client.sendMessage(object{"id": prompt, "method": "session/prompt", "params": params})
		d.incrementCounter(map[bool]string{true: "prompts sent again", false: "prompts"}[d.isSent[prompt]])
		d.isSent[prompt] = true
	}
	for len(d.unanswered) > 0 {
		response, isAnswered := d.readResponse()
		if !isAnswered {
			return false
		}
		if response.Get("result.stopReason").Str != "end_turn" || response.Get("result._meta.gryphon.failed").Bool() {
			d.t.Fatalf("unexpected response to a prompt: %s", response.Raw)
		}
		d.unanswered = slices.DeleteFunc(d.unanswered, func(prompt string) bool { return prompt == response.Get("id").Str })
	}
	return true
}

// readResponse handles updates and approval requests until the next response.
func (d *soakDevice) readResponse() (response gjson.Result, isAnswered bool) {
	for {
		line, err := d.client.output.ReadString('\n')
		if err != nil {
			if d.connection.readLimit.Load() > 0 {
				d.t.Fatalf("the connection failed before it was cut, with the prompts %q unanswered: %v\n%s", d.unanswered, err, d.server.readStderr())
			}
			return response, false
		}
		switch message := gjson.Parse(line); message.Get("method").Str {
		case "":
			if message.Get("error").Exists() {
				d.t.Fatalf("error response: %s", line)
			}
			return message, true
		case "session/request_permission":
			d.client.sendMessage(object{"id": message.Get("id").Value(), "result": object{"outcome": object{"outcome": "selected", "optionId": "allow"}}})
			d.incrementCounter("approvals answered")
		case "session/update":
			d.lastSequence = max(d.lastSequence, message.Get("params._meta.gryphon.sequence").Uint())
			switch event := convertUpdate(message.Get("params.update")); event.Type {
			case streamjson.Prompt:
				d.receivedPrompts = append(d.receivedPrompts, event.Text)
			case streamjson.Text:
				d.receivedText += event.Text
			}
		}
	}
}

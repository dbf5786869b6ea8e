package acp

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"gryphon/internal/acp/wire"
	"gryphon/internal/app"
	"gryphon/internal/base/textfmt"
	"gryphon/internal/session"
	"gryphon/internal/slash"
	"gryphon/streamjson"
)

var chatExtensions = map[string]extension{
	"chat/page":         newDeviceExtension((*server).readChatPage),
	"chat/prepare":      newDeviceExtension((*server).prepareChat),
	"chat/command":      newDeviceExtension((*server).runCommand),
	"chat/withdraw":     newDeviceExtension((*server).withdrawPrompt),
	"chat/resume_queue": newDeviceExtension((*server).resumeQueue),

	"chat/fork":            newDeviceExtension((*server).forkAfterTurn),
	"chat/check_resend":    newDeviceExtension((*server).checkResend),
	"chat/fork_for_resend": newDeviceExtension((*server).forkForResend),
	"history/versions":     newDeviceExtension(withVault(listVersions)),
	"history/find_missing": newDeviceExtension(withVault(findMissingChats)),
}

// A client drops the updates of a session until it has handled the response that names the session.
const initialStateDelay = 100 * time.Millisecond

const maxQueuedTextRunes = 200

// chat is this connection's attachment to one session.
type chat struct {
	server  *server
	id      sdk.SessionId
	client  *session.Client
	session *session.Session
	batcher updateBatcher

	queue *eventQueue // nil for a local client, which the session waits for

	ready         chan struct{} // closed by markReady
	markReady     func()
	promptCount   atomic.Int32 // this client's prompts that have not ended
	ownRequestIDs sync.Map     // of those prompts
	callsByID     sync.Map     // the ToolCall events of the turn

	startMutex sync.Mutex // orders the starts and pauses of the updates
	isStarted  bool

	mutex           sync.Mutex
	lastSent        struct{ info, usage, mode, options sdk.SessionUpdate }
	publishedValues [4]string // of lastSent.options, which is slow to build; zero after a change of the choices
	providerChoices []streamjson.Choice
	modelChoices    map[string][]streamjson.Choice // by provider; nil while they are being listed
}

func newChat(s *server) *chat {
	c := &chat{server: s, ready: make(chan struct{}), modelChoices: map[string][]streamjson.Choice{}}
	c.batcher.deliver = c.deliverUpdate
	c.markReady = sync.OnceFunc(func() { close(c.ready) })
	if s.Device != nil {
		c.queue = &eventQueue{handleEvent: c.handleEvent, handleOverflow: s.Disconnect}
	}
	return c
}

func (c *chat) newClientConfig() session.ClientConfig {
	if c.queue == nil {
		return session.ClientConfig{Emit: c.handleEvent, Approve: c.requestApproval, Respond: c.respondToRequest, StartsPaused: true}
	}
	return session.ClientConfig{
		Emit: c.queue.addEvent, StartsPaused: true,
		Approve: wrapQueuedRequest(c.queue, c.requestApproval), Respond: wrapQueuedRequest(c.queue, c.respondToRequest),
	}
}

// sendInitialState starts the updates, unless they are running.
func (c *chat) sendInitialState() { c.startUpdates(nil) }

// startUpdates sends the state, and the events after lastSequence, or if that is nil after the last page.
func (c *chat) startUpdates(lastSequence *uint64) {
	c.startMutex.Lock()
	defer c.startMutex.Unlock()
	if c.isStarted {
		return
	}
	c.isStarted = true
	c.batcher.sendUpdates(0, c.newCommandsUpdate())
	c.publishState(0)
	c.client.StartEvents(lastSequence)
	c.flushUpdates()
	c.markReady()
}

// flushUpdates returns when the events that the session has delivered have been written.
func (c *chat) flushUpdates() {
	if c.queue != nil {
		c.queue.waitUntilHandled()
	}
	c.batcher.flushText()
}

// scheduleInitialState is for a client that does not send chat/prepare. A prompt ends the delay.
func (c *chat) scheduleInitialState() {
	if !c.server.isExtended.Load() {
		c.session.PrestartIfIdle()
		time.AfterFunc(initialStateDelay, c.sendInitialState)
	}
}

// release detaches from the session. With closesSession, it first closes one that has no other client.
func (c *chat) release(closesSession bool) (err error) {
	if closesSession {
		err = c.client.Close()
	} else {
		c.client.Detach()
	}
	c.startMutex.Lock()
	c.isStarted = true // otherwise the timer of scheduleInitialState would repeat the updates of this chat's replacement
	c.startMutex.Unlock()
	c.markReady() // ends the goroutines that wait for it
	c.flushUpdates()
	return err
}

func (c *chat) deliverUpdate(sequence uint64, update sdk.SessionUpdate) {
	notification := sdk.SessionNotification{SessionId: c.id, Update: update}
	if sequence > 0 && c.server.isExtended.Load() {
		notification.Meta = encodeMeta(wire.NotificationMeta{Sequence: sequence})
	}
	// It fails only after the client has disconnected, which ends Serve.
	_ = c.server.conn.SessionUpdate(context.WithoutCancel(c.server.ctx), notification)
}

func (c *chat) newTranslator(isReplay bool) translator {
	return translator{isExtended: c.server.isExtended.Load(), cwd: c.session.Settings.Get().Cwd, isReplay: isReplay}
}

func (c *chat) handleEvent(sequence uint64, event streamjson.Event) {
	if event.IsDelta() {
		c.batcher.addDelta(sequence, event.Text, event.Type == streamjson.Thinking)
		return
	}
	c.server.log.recordEvent(c.id, event)
	t := c.newTranslator(c.promptCount.Load() == 0)
	switch event.Type {
	case streamjson.Status:
		c.publishState(sequence)
	case streamjson.Commands:
		c.batcher.sendUpdates(sequence, c.newCommandsUpdate())
	case streamjson.Prompt:
		if _, isOwn := c.ownRequestIDs.Load(event.ID); isOwn && !t.isExtended { // an editor renders its own prompt
			return
		}
	case streamjson.ToolCall:
		c.callsByID.Store(event.ID, event)
	case streamjson.TurnEnd:
		c.callsByID.Clear()
		if t.isExtended { // without a sequence number, since the event's message may follow
			c.batcher.sendUpdates(0, t.newUIRequest(wire.InfoMeta{HasTurnEnded: true}, ""))
		}
	}
	updates := t.translateEvent(event)
	if event.Type == streamjson.Verdict && !c.server.TrustClient && isProtectedDenial(event) {
		updates = append(updates, t.newNotice(untrustedClientHint))
	}
	if len(updates) > 0 {
		c.batcher.sendUpdates(sequence, updates...)
	}
}

// publishState sends the parts of the session's state that have changed.
func (c *chat) publishState(sequence uint64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	state := c.session.GetState()
	sendIfChanged := func(lastSent *sdk.SessionUpdate, update sdk.SessionUpdate) {
		if !reflect.DeepEqual(*lastSent, update) {
			*lastSent = update
			c.batcher.sendUpdates(sequence, update)
		}
	}
	info := wire.InfoMeta{IsGuarded: &state.Guarded, Activity: state.Activity, UndoProgress: state.UndoProgress}
	if state.Sandbox != "" {
		info.Sandbox = &wire.SandboxStatus{State: state.Sandbox, Description: formatSentence(app.DescribeSandbox(c.session, state.Sandbox))}
	}
	if c.server.isExtended.Load() {
		info.Queue, info.IsQueuePaused = []wire.QueuedRequest{}, &state.IsQueuePaused
		for _, queued := range state.Queue {
			// The client has the full text, and the queue is sent again with every change.
			text := textfmt.TruncateRunes(queued.Text, maxQueuedTextRunes)
			info.Queue = append(info.Queue, wire.QueuedRequest{ID: queued.ID, Text: text, IsPaused: queued.IsPaused})
		}
	}
	sendIfChanged(&c.lastSent.info, sdk.SessionUpdate{SessionInfoUpdate: &sdk.SessionSessionInfoUpdate{
		Title: sdk.PatchSet(state.Title), Meta: sdk.PatchSet(encodeMeta(info)),
	}})
	sendIfChanged(&c.lastSent.mode, sdk.SessionUpdate{
		CurrentModeUpdate: &sdk.SessionCurrentModeUpdate{CurrentModeId: sdk.SessionModeId(state.Mode)},
	})
	if values := [4]string{state.Provider, state.Model, state.Effort, state.Mode}; values != c.publishedValues {
		c.publishedValues = values
		sendIfChanged(&c.lastSent.options, sdk.SessionUpdate{
			ConfigOptionUpdate: &sdk.SessionConfigOptionUpdate{ConfigOptions: c.buildOptionsLocked(state)},
		})
	}
	// The protocol cannot express an unknown window. Our client takes zero to mean that.
	if state.Usage.Window > 0 || c.server.isExtended.Load() {
		usage := &sdk.SessionUsageUpdate{
			Used: state.Usage.Context, Size: state.Usage.Window, Meta: encodeMeta(wire.UsageMeta{IsUnpriced: state.Unpriced}),
		}
		if cost := state.Usage.CostUSD; cost != nil {
			usage.Cost = &sdk.Cost{Amount: *cost, Currency: "USD"}
		}
		sendIfChanged(&c.lastSent.usage, sdk.SessionUpdate{UsageUpdate: usage})
	}
}

func (c *chat) newCommandsUpdate() sdk.SessionUpdate {
	var commands []sdk.AvailableCommand
	for _, command := range slash.ListCommands(c.session) {
		if command.IsLocalOnly && c.server.Device != nil {
			continue
		}
		available := sdk.AvailableCommand{Name: command.Name, Description: command.Description}
		if command.Hint != "" {
			available.Input = &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: command.Hint}}
		}
		commands = append(commands, available)
	}
	return sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: commands}}
}

// prepareChat is called when the client has rendered the last page, or has reconnected.
func (s *server) prepareChat(_ context.Context, request wire.PrepareRequest) (wire.Empty, error) {
	c, err := s.getChat(request.SessionID)
	if err != nil {
		return wire.Empty{}, err
	}
	c.startUpdates(request.LastSequence)
	if request.StartsAgent {
		c.session.PrestartIfIdle()
	}
	return wire.Empty{}, nil
}

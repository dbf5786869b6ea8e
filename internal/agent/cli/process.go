package cli

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"gryphon/hooks"
	"gryphon/internal/agent"
	"gryphon/internal/config"
	"gryphon/internal/tools"
	"gryphon/ipc"
	"gryphon/rules"
	"gryphon/spawn"
	"gryphon/streamjson"
)

// hookTimeoutMargin is added to the approval timeout, so that the guard denies a call before the hook times out.
const hookTimeoutMargin = 10 * time.Second

// RelayScriptFile is the name of Relay.ScriptFile in Process.Dir. A driver that uses Relay.BuildCommand writes it.
const RelayScriptFile = "relay.sh"

var errProcessExited = errors.New("the CLI process has exited")

// Process is one process of a CLI.
type Process struct {
	Setup
	Spec agent.Spec
	Dir  string // a private directory that Agent.Close deletes; the agent's processes use it sequentially
	Hook hooks.Hook
	// Relay is valid even if commands are not confined.
	Relay hooks.Relay

	// Login is set by Driver.Start to the kind of credential that the CLI has, if any.
	Login string
	// BillingNotice is set by Driver.Start if the CLI has several credentials. It names the one that is billed.
	BillingNotice string

	vendor         Vendor
	driver         Driver
	instructionLog *instructionLog
	hookCheckNonce string
	server         *ipc.Server
	revokeTokens   []func()
	isNative       bool            // it runs the CLI's own TUI, whose commands are not confined
	extraKeys      []string        // see AllowKeysNamedIn
	isExiting      bool            // it has run its only turn
	lateCallIDs    map[string]bool // allowed calls that were still running when their turn ended

	mcpServers      []MCPServer
	servedToolNames []string
	getRegistry     func() (*tools.Registry, error)

	osProcess  *spawn.Process
	exited     chan struct{} // closed when the process has exited and all its output is handled
	readErr    atomic.Pointer[error]
	stderrTail string // valid once exited is closed

	turn          atomic.Pointer[Turn]
	requestCount  atomic.Int64
	replyHandlers sync.Map // request id to func(gjson.Result)
	tempFiles     sync.Map // see RemoveAfterExit
}

func (a *Agent) newProcess() (p *Process, err error) {
	p = &Process{
		Setup: a.setup, Spec: a.spec, Dir: a.hookServer.Dir, vendor: a.vendor, instructionLog: &a.instructionLog,
		server: a.hookServer, hookCheckNonce: rand.Text(), lateCallIDs: map[string]bool{}, exited: make(chan struct{}),
		servedToolNames: a.listServedToolNames(), getRegistry: a.getRegistry,
	}
	p.Hook = hooks.Hook{
		Program: config.HookPath(), TokenFile: filepath.Join(p.Dir, "ticket"),
		Timeout: a.spec.Guard.GetApprovalTimeout() + hookTimeoutMargin,
	}
	err = p.registerMCPServers(a.ctx, a.mcpPool)
	p.driver = a.vendor.NewDriver(p)
	p.Relay = hooks.Relay{
		Program: config.GetSandboxProgramPath(), TokenFile: filepath.Join(p.Dir, "relay-token"), ScriptFile: filepath.Join(p.Dir, RelayScriptFile),
	}
	serveRelay := func(ctx context.Context, input []byte, conn io.WriteCloser) { p.GetTurn().serveRelay(ctx, input, conn) }
	return p, errors.Join(err,
		p.trackToken(p.server.WriteTokenFile(p.Hook.TokenFile, p.newHookHandler(false))),
		p.trackToken(p.server.WriteStreamTokenFile(p.Relay.TokenFile, serveRelay)))
}

// WriteShimTokenFile returns a second token file for the hook. Requests with its token have IsFromShim.
func (p *Process) WriteShimTokenFile() (path string, err error) {
	path = filepath.Join(p.Dir, "shim-token")
	return path, p.trackToken(p.server.WriteTokenFile(path, p.newHookHandler(true)))
}

func (p *Process) trackToken(revoke func(), err error) error {
	if err == nil {
		p.revokeTokens = append(p.revokeTokens, revoke)
	}
	return err
}

// TranslateCall returns the call of a pre-tool hook request. If it has IsConfined, it may run only through the relay.
func (p *Process) TranslateCall(request hooks.Request) (rules.Call, error) {
	call, err := p.vendor.TranslateCall(p, request)
	if name := p.getServedToolName(call, false); name != "" && err == nil {
		return p.translateServedCall(call, name)
	}
	call.IsConfined = call.Kind == rules.KindShell && (request.IsFromShim || !p.vendor.UsesShim) && p.IsConfining()
	return call, err
}

// IsConfining waits for the sandbox's self-test, and reports whether this process is to use the relay.
func (p *Process) IsConfining() bool { return !p.isNative && p.Spec.Guard.IsConfining() }

// BuildEnvironment returns the broker's environment without other vendors' keys, plus the NAME=value entries.
func (p *Process) BuildEnvironment(entries ...string) []string {
	return spawn.With(p.buildBaseEnvironment(slices.Concat(p.vendor.KeyVariables, p.extraKeys)...), entries...)
}

// AllowKeysNamedIn makes BuildEnvironment keep the key variables that userConfig names, for an
// MCP server or a model provider. The drivers still remove them from the shell tool's environment.
func (p *Process) AllowKeysNamedIn(userConfig string) {
	isUnnamed := func(name string) bool { return !strings.Contains(userConfig, name) }
	p.extraKeys = slices.DeleteFunc(slices.Clone(spawn.KeyVariables), isUnnamed)
}

// WriteFiles creates private files below Dir. A value that is not a string is written as JSON.
func (p *Process) WriteFiles(files map[string]any) error {
	for name, content := range files {
		text, isText := content.(string)
		data, err := []byte(text), error(nil)
		if !isText {
			data, err = json.Marshal(content)
		}
		if err := errors.Join(err, writePrivateFile(filepath.Join(p.Dir, name), data)); err != nil {
			return err
		}
	}
	return nil
}

func writePrivateFile(path string, data []byte) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600))
}

// SpawnCLI starts the CLI in dir and passes its output to the driver.
func (p *Process) SpawnCLI(dir string, env, args []string) (err error) {
	p.osProcess, err = spawn.Start(spawn.Command{Path: p.Program.Path, Args: args, Dir: dir, Env: env})
	if err != nil {
		return streamjson.Errorf(streamjson.NotInstalled, "%v", err)
	}
	stderr := io.MultiReader(p.osProcess.Stderr, strings.NewReader("\n")) // the last line may lack a newline
	var readers sync.WaitGroup
	readers.Go(func() { p.readLines(p.osProcess.Stdout, func(line string) { p.driver.HandleLine(gjson.Parse(line)) }) })
	readers.Go(func() { p.readLines(stderr, p.handleStderrLine) })
	go func() {
		readers.Wait()
		p.osProcess.Wait()
		close(p.exited)
	}()
	return nil
}

func (p *Process) readLines(pipe io.Reader, handleLine func(string)) {
	if err := streamjson.ReadLines(pipe, handleLine); err != nil {
		err = streamjson.Errorf(streamjson.Crashed, "its output could not be read: %v", err)
		p.readErr.Store(&err)
		p.GetTurn().Abort(err)
		p.osProcess.Stop()
	}
}

func (p *Process) handleStderrLine(line string) {
	if handler, ok := p.driver.(StderrHandler); ok {
		handler.HandleStderrLine(line)
	}
	// Stack frames and warnings would push the cause out of stderrTail.
	if !strings.HasPrefix(line, "    at ") && !strings.HasPrefix(line, "Warning: ") {
		p.stderrTail = formatOutputTail(p.stderrTail + " " + line)
	}
}

// WriteInput writes text to the CLI's stdin. If it fails, the turn reports the exit of the process.
func (p *Process) WriteInput(text string) error {
	if _, err := p.osProcess.Stdin.WriteString(text); err != nil {
		return errProcessExited
	}
	return nil
}

// CloseInput closes the CLI's stdin.
func (p *Process) CloseInput() error { return p.osProcess.Stdin.Close() }

// WriteMessage writes message to the CLI's stdin as one line of JSON.
func (p *Process) WriteMessage(message hooks.Object) error {
	line, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return p.WriteInput(string(line) + "\n")
}

// SendRequest writes the result of buildMessage for a new id, and waits for DeliverReply with that id.
func (p *Process) SendRequest(ctx context.Context, buildMessage func(id string) hooks.Object) (gjson.Result, error) {
	replies := make(chan gjson.Result, 1)
	id := p.RegisterReplyHandler(func(reply gjson.Result) { replies <- reply })
	defer p.replyHandlers.Delete(id)
	if err := p.WriteMessage(buildMessage(id)); err != nil && !errors.Is(err, errProcessExited) {
		return gjson.Result{}, err
	}
	select {
	case reply := <-replies:
		return reply, nil
	case <-p.exited:
		return gjson.Result{}, p.getExitError()
	case <-ctx.Done():
		return gjson.Result{}, context.Cause(ctx)
	}
}

// RegisterReplyHandler returns the id for a new request. handleReply runs in DeliverReply and must not wait for
// the CLI's output.
func (p *Process) RegisterReplyHandler(handleReply func(gjson.Result)) string {
	id := strconv.FormatInt(p.requestCount.Add(1), 10)
	p.replyHandlers.Store(id, handleReply)
	return id
}

// DeliverReply passes reply to the handler that is registered for id, at most once.
func (p *Process) DeliverReply(id string, reply gjson.Result) {
	if handleReply, ok := p.replyHandlers.LoadAndDelete(id); ok {
		handleReply.(func(gjson.Result))(reply)
	}
}

// GetTurn returns the latest turn. Before the first turn it returns a closed one, which denies every call.
func (p *Process) GetTurn() *Turn {
	if turn := p.turn.Load(); turn != nil {
		return turn
	}
	turn := newTurn(context.Background(), p)
	turn.close()
	return turn
}

func (p *Process) beginTurn(ctx context.Context) *Turn {
	turn := newTurn(ctx, p)
	p.turn.Store(turn)
	return turn
}

func (p *Process) newHookHandler(isFromShim bool) ipc.Handler {
	return func(ctx context.Context, input []byte) ipc.Reply { return p.serveHookCall(ctx, input, isFromShim) }
}

func (p *Process) serveHookCall(ctx context.Context, input []byte, isFromShim bool) ipc.Reply {
	request, err := hooks.Decode(input)
	request.IsFromShim = isFromShim
	switch {
	case err != nil:
		return ipc.Block("Gryphon cannot read this call, so it is blocked: " + err.Error())
	case request.Name == hookCheckEvent:
		return ipc.Reply{Stdout: []byte(p.hookCheckNonce)}
	}
	return p.driver.HandleHookCall(ctx, p.GetTurn(), request)
}

func (p *Process) acceptsPrompt() bool { return !p.isExiting && !isClosed(p.exited) }

func (p *Process) getExitError() error {
	exitCode := p.osProcess.Wait()
	if err := p.readErr.Load(); err != nil {
		return *err
	}
	if classifier, ok := p.driver.(ExitClassifier); ok {
		if err := classifier.ClassifyExit(exitCode, p.stderrTail); err != nil {
			return err
		}
	}
	return streamjson.Errorf(streamjson.Crashed, "exit code %d. %s", exitCode, p.stderrTail)
}

func (p *Process) stop() {
	p.osProcess.Stop()
	<-p.exited
}

func (p *Process) close() {
	for _, revoke := range p.revokeTokens {
		revoke()
	}
	if p.osProcess != nil {
		p.stop()
		_ = p.osProcess.Close() // only the pipes are still open
	}
	for path := range p.tempFiles.Range {
		_, _ = os.Remove(path.(string)), os.Remove(filepath.Dir(path.(string))) // the CLI may have removed both
	}
}

// RemoveAfterExit names a temporary file of the CLI in a directory of its own. A stopped CLI would leave both.
func (p *Process) RemoveAfterExit(path string) { p.tempFiles.Store(path, true) }

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

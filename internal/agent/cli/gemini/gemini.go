// Package gemini drives Gemini CLI with one process per turn, since only that mode runs the hook for every call.
// The next process starts ahead of its prompt.
package gemini

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"gryphon/hooks"
	"gryphon/internal/agent"
	"gryphon/internal/agent/cli"
	"gryphon/rules"
	"gryphon/streamjson"
)

// Vendor is Gemini CLI.
var Vendor = cli.Vendor{
	Program: "gemini", Title: "Gemini CLI", Package: "@google/gemini-cli", MinVersion: "0.72.0",
	ModelFamily:       "gemini-",
	LoginHint:         "Run 'gemini' and sign in, or set GEMINI_API_KEY.",
	InstructionFiles:  []string{defaultContextFile},
	KeyVariables:      []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
	VersionEnv:        []string{noRelaunch},
	ExitsAfterTurn:    true,
	UsesShim:          true,
	AltersAtSigns:     true,
	ServedTools:       []string{askTool, planTool, todoTool},
	ListDisabledItems: listDisabledItems,
	TranslateCall: func(process *cli.Process, request hooks.Request) (rules.Call, error) {
		request.Dir = process.Spec.Cwd
		return hooks.GeminiCall(request, addMemoryRedirects(process, request, addEmptySearchRoots(process, map[string]string{
			getWorkspaceDir(process):                     process.Spec.Cwd,
			filepath.Join(process.Dir, ".gemini", "tmp"): filepath.Join(process.StateDir, "tmp"),
		})))
	},
	TranslateSearch: translateSearch,
	NewDriver: func(process *cli.Process) cli.Driver {
		return &driver{Process: process, approvalToken: rand.Text()}
	},
	NewNativeDriver: newNativeDriver,
}

// Gemini's own exit codes. Other failures exit with the HTTP status modulo 256.
const (
	exitNotLoggedIn = 41
	exitBadInput    = 42
)

type driver struct {
	*cli.Process
	streamedText      []byte // since the last tool result
	approvalToken     string
	bashPath          string // the shell behind the shim
	shimNoticeOnce    sync.Once
	hasSessionHookRun atomic.Bool  // the SessionStart hook has run
	sentAt            atomic.Int64 // in Unix milliseconds
	lineProgress      atomic.Int64 // incremented before and after each line, so it is odd during HandleLine
	sessionID         atomic.Pointer[string]
	decoder           streamjson.GeminiDecoder
	failure           *streamjson.Error // from the result line; ClassifyExit sets its code

	// The ids of the calls that a pre-tool and a post-tool hook call were matched to.
	preToolCallIDs, postToolCallIDs sync.Map
	outputFiles                     sync.Map // see replaceOutput

	hasTUI bool
	generatedHome
}

// generatedHome is what createHome has given the process.
type generatedHome struct {
	user             *userSetup
	environment      []string
	settingVariables []string // see escapeSetting
	toolDirectories  []string // with links resolved
	contextFileNames []string
	boundaryMarkers  []string
	memoryDirectory  string // may be empty
	memoryIndex      string
	skillFingerprint string
	subagents        map[string]string
}

func (d *driver) getSessionID() string {
	if id := d.sessionID.Load(); id != nil {
		return *id
	}
	return ""
}

var _ interface {
	cli.StderrHandler
	cli.ExitClassifier
	cli.RestartChecker
	cli.MCPController
} = (*driver)(nil)

func (d *driver) SendPrompt(_ context.Context, _ *cli.Turn, prompt agent.Input) error {
	text, err := d.buildPromptText(prompt)
	if err != nil {
		return err
	}
	d.hasSessionHookRun.Store(false)
	d.sentAt.Store(time.Now().UnixMilli())
	if err := d.WriteInput(text); err != nil {
		return err
	}
	return d.CloseInput()
}

func (d *driver) HandleLine(line gjson.Result) {
	d.lineProgress.Add(1)
	defer d.lineProgress.Add(1)
	turn := d.GetTurn()
	for _, event := range d.decoder.Decode(line) {
		turn.RelayEvents(d.detectSilentRetry(event.Event)...)
		switch {
		case event.Type == streamjson.Session && !d.hasSessionHookRun.Load():
			turn.Abort(errNoSessionHook)
		case event.Type == streamjson.Session:
			d.sessionID.Store(&event.SessionID)
			turn.RelayDecoded(event)
		case event.Type == streamjson.Usage:
			turn.RelayEvents(d.splitUsage(event.Event)...)
		case event.Stop == streamjson.Failed:
			d.failure = event.Error
		default:
			turn.RelayDecoded(event)
		}
	}
}

var errNoSessionHook = streamjson.Errorf(streamjson.HookInactive, "it started without calling the hook")

func (d *driver) HandleStderrLine(line string) {
	if event, ok := streamjson.ParseGeminiRetry(line); ok {
		d.GetTurn().RelayEvents(event)
	}
}

func (d *driver) ClassifyExit(code int, stderr string) error {
	if err := parseLoginFailure(code, stderr); err != nil {
		return err
	}
	switch {
	case code == exitBadInput && d.Spec.Resume != "" && d.failure == nil:
		return streamjson.Errorf(streamjson.UnknownSession, "%s", stderr)
	case d.failure == nil:
		return nil
	case strings.Contains(d.failure.Message, "API key not valid"): // HTTP status 400
		d.failure.Code = streamjson.NotLoggedIn
	case strings.Contains(d.failure.Message, "exceeds the maximum number of tokens"):
		d.failure.Code = streamjson.ContextOverflow
	case strings.Contains(d.failure.Message, "Unexpected token '<'"):
		return streamjson.Errorf(streamjson.Unreachable, "it received an HTML page instead of an API response")
	case code > 128:
		d.failure.Code = streamjson.CodeForStatus(256 + code)
	}
	return d.failure
}

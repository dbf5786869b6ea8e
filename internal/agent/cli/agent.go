package cli

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"gryphon/internal/agent"
	"gryphon/internal/config"
	"gryphon/internal/mcp"
	"gryphon/internal/tools"
	"gryphon/ipc"
	"gryphon/spawn"
	"gryphon/streamjson"
)

const (
	startTimeout = 60 * time.Second
	exitTimeout  = 5 * time.Second
)

// Setup holds the values that all processes of an Agent share.
type Setup struct {
	Program  spawn.Program
	StateDir string // a persistent private directory for this CLI in this vault
	// WithholdKey is set for every process after one has reported ErrUnchosenKey.
	WithholdKey bool

	cacheDir string // holds the results of RunCachedCheck; empty disables the cache
}

// Agent is one chat with a CLI. It replaces the process when necessary.
type Agent struct {
	vendor         Vendor
	configuredPath string // the setting path.NAME
	version        string
	setup          Setup
	spec           agent.Spec // Resume and PriorMessages are updated after each turn
	hookServer     *ipc.Server
	instructionLog instructionLog
	mcpPool        *mcp.Pool
	getRegistry    func() (*tools.Registry, error) // opens the served tools once

	// Only RunTurn writes these.
	hasLostLastTurn    bool
	interruptedReply   string
	shownBillingNotice string
	reviewMessages     []string // those that the last turn could not send to the model

	ctx    context.Context // Close cancels it
	cancel context.CancelFunc

	mu      sync.Mutex // held during a turn and during prestartNextProcess
	process *Process
}

var _ agent.HistoryLossReporter = (*Agent)(nil)

func (v Vendor) newAgent(settings config.Settings, spec agent.Spec) *Agent {
	return &Agent{vendor: v, spec: spec, configuredPath: settings.CLIPaths[v.Program], setup: Setup{
		StateDir: filepath.Join(settings.State, "clis", v.Program),
		cacheDir: filepath.Join(settings.Device.State, "proofs"),
	}}
}

// Launch is an agent.LaunchFunc. It starts the CLI and verifies that its tool calls reach the guard.
func (v Vendor) Launch(ctx context.Context, settings config.Settings, spec agent.Spec) (agent.Agent, error) {
	a := v.newAgent(settings, spec)
	if err := a.start(ctx, settings); err != nil {
		return nil, v.addErrorHint(err)
	}
	return a, nil
}

func (a *Agent) start(ctx context.Context, settings config.Settings) error {
	err := a.locateProgram(ctx)
	if err == nil {
		err = a.loadInstructionLog()
	}
	if err == nil {
		a.hookServer, err = ipc.Listen()
	}
	if err != nil {
		return err
	}
	a.ctx, a.cancel = context.WithCancel(context.Background())
	a.mcpPool = mcp.NewPool(settings, a.spec.NotifyUserOnly)
	toolsConfig := a.spec.BuildToolsConfig()
	a.getRegistry = sync.OnceValues(func() (*tools.Registry, error) { return tools.Open(context.Background(), toolsConfig) })
	if err = a.ensureProcess(ctx); err != nil {
		_ = a.Close() // err is the one to report
	}
	return err
}

// ensureProcess sets a.process to a verified process that is waiting for a prompt.
func (a *Agent) ensureProcess(ctx context.Context) error {
	if a.process != nil && a.process.acceptsPrompt() {
		if checker, ok := a.process.driver.(RestartChecker); !ok || !checker.NeedsRestart(ctx) {
			return nil
		}
		a.process.stop()
	}
	a.releaseProcess(ctx)
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, streamjson.Errorf(streamjson.Other,
		"start-up timed out after %v; check that it and your MCP servers start in a terminal", startTimeout))
	defer cancel()
	process, err := a.newProcess()
	if err != nil {
		return err
	}
	if err = process.checkHook(ctx); err == nil {
		err = a.addVersionHint(process.driver.Start(ctx))
	}
	if err != nil {
		process.close()
		if errors.Is(err, ErrUnchosenKey) && !a.setup.WithholdKey {
			a.setup.WithholdKey = true
			return a.ensureProcess(ctx)
		}
		return err
	}
	a.process = process
	return nil
}

// releaseProcess gives the process exitTimeout to save its session and exit, and then stops it.
func (a *Agent) releaseProcess(ctx context.Context) {
	if a.process == nil {
		return
	}
	select {
	case <-a.process.exited:
	case <-ctx.Done():
	case <-time.After(exitTimeout):
	}
	a.process.close()
	a.process = nil
}

// RunTurn implements agent.Agent.
func (a *Agent) RunTurn(ctx context.Context, input agent.Input) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.ctx, cancel)()
	err := a.checkInstructionLog()
	if err == nil {
		err = a.ensureProcess(ctx)
	}
	if err != nil {
		return a.vendor.addErrorHint(err)
	}
	a.showBillingNotice()

	turn := a.process.beginTurn(ctx)
	input.Text = joinNotices(append(a.reviewMessages, input.Text)...)
	err = turn.run(prependPriorMessages(a.spec.PriorMessages, prependInterruptedReply(a.interruptedReply, input)))
	a.reviewMessages = turn.close()
	a.interruptedReply = ""
	if err != nil {
		a.interruptedReply = string(turn.partialReply)
	}
	if turn.sessionID != "" {
		a.spec.Resume, a.spec.PriorMessages = turn.sessionID, nil
		a.process.saveInstructionLog(turn.sessionID)
	}
	if a.vendor.ExitsAfterTurn {
		a.process.isExiting = true
		a.hasLostLastTurn = err != nil && !errors.Is(err, agent.ErrMaxTurns)
		if !a.spec.IsQuery {
			go a.prestartNextProcess()
		}
	}
	return a.vendor.addErrorHint(err)
}

// LostLastTurn implements agent.HistoryLossReporter. A CLI with ExitsAfterTurn does not save an incomplete turn.
func (a *Agent) LostLastTurn() bool { return a.hasLostLastTurn }

func (a *Agent) prestartNextProcess() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.process != nil && !a.process.acceptsPrompt() {
		a.releaseProcess(a.ctx)
	}
	if a.ctx.Err() == nil {
		_ = a.ensureProcess(a.ctx) // the next RunTurn retries, and reports the error
	}
}

// Close implements agent.Agent.
func (a *Agent) Close() error {
	a.cancel()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.releaseProcess(a.ctx)
	a.mcpPool.Close()
	if registry, err := a.getRegistry(); err == nil {
		_ = registry.Close() // it has only read-only handles
	}
	return a.hookServer.Close()
}

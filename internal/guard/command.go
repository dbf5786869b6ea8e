package guard

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"gryphon/internal/base/remedy"
	"gryphon/internal/confinement"
	"gryphon/rules"
)

// ruleSandboxRequired denies a command that would run unconfined although the sandbox setting is require.
const ruleSandboxRequired = "sandbox.required"

// SandboxConfig connects a Guard to its session's sandbox.
type SandboxConfig struct {
	// GetRunner waits for the self-test, and returns its error. It is nil if commands are not to be confined.
	GetRunner  func() (*confinement.Runner, error)
	IsRequired bool // a command without IsConfined is denied
	// ReportFallback is called for each command that is evaluated without IsConfined. It may be nil.
	ReportFallback func()
}

// confinedCommand is the state of an allowed call with IsConfined.
type confinedCommand struct {
	turn       *turn // may be nil
	call       rules.Call
	hasStarted atomic.Bool
	review     reviewState
}

// NeedsReview reports whether Guard.ReviewCommand may wait for the user.
func (d Decision) NeedsReview() bool {
	return d.command != nil && needsReview(d.command.call, d.Verdict)
}

// SetSandbox replaces the sandbox. An agent reads it when it starts, so call it only while no agent is running.
func (g *Guard) SetSandbox(config SandboxConfig) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sandbox = config
}

func (g *Guard) getSandboxConfig() SandboxConfig {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.sandbox
}

// getRunner waits for the self-test. It returns nil unless commands can be confined.
func (g *Guard) getRunner() *confinement.Runner {
	getRunner := g.getSandboxConfig().GetRunner
	if getRunner == nil {
		return nil
	}
	runner, _ := getRunner() // ReportFallback has the error
	return runner
}

// IsConfining reports whether commands can be confined. If so, an agent sets IsConfined on each shell call, and must
// then run an allowed one only through RunCommand.
func (g *Guard) IsConfining() bool { return g.getRunner() != nil }

// prestartSandbox overlaps the start of a command's sandbox with the CLI's own work before the command.
func (g *Guard) prestartSandbox(verdict rules.Verdict) {
	if runner := g.getRunner(); runner != nil && !verdict.Access.IsUnconfined && !verdict.Access.HasNetwork {
		runner.GetLauncher().Prestart()
	}
}

// checkConfinement returns a denial if call is a command that must be confined and is not.
func (g *Guard) checkConfinement(call rules.Call) (denial Decision, isDenied bool) {
	config := g.getSandboxConfig()
	if call.Kind != rules.KindShell || call.IsConfined {
		return denial, false
	}
	if config.ReportFallback != nil {
		config.ReportFallback()
	}
	return newRuleDenial(ruleSandboxRequired, "The setting sandbox is require, and this command cannot be confined here. "+
		remedy.CheckSandbox.Format()), config.IsRequired
}

// RunCommand runs the allowed call of decision in its directory, at most once, under the profile of its verdict. It
// stops the command if ctx or the turn ends. What the sandbox blocked is appended to the standard error. After an
// error, the command has not run.
func (g *Guard) RunCommand(ctx context.Context, decision Decision, shell confinement.Shell) (exitCode int, err error) {
	command, runner := decision.command, g.getRunner()
	if command == nil || runner == nil || command.hasStarted.Swap(true) {
		return 0, errors.New("the command has no unused verdict for the sandbox")
	}
	if err := g.verifyAllowRule(decision); err != nil {
		return 0, err
	}
	if t := command.turn; t != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(t.ctx, cancel)()
	}
	request := confinement.Request{Shell: shell, Dir: command.call.Dir, Verdict: decision.Verdict}
	request.Recheck = func() error {
		if current, isDecided := g.decideWithoutApproval(command.call); isDecided && !current.Allowed {
			return errors.New(current.Verdict.Reason)
		}
		return nil
	}
	request.ReportJobError = func(err error) {
		g.emitNotice("The sandbox restricted a background job of %s: %v.", FormatCallTitle(command.call), err)
	}
	if request.ReadOnlyFiles, err = g.prepareReview(decision); err != nil {
		return 0, err
	}
	g.mu.Lock()
	request.Rules, request.Policy = g.rules, g.config.Policy
	g.mu.Unlock()
	execution, err := runner.Run(ctx, request)
	defer g.recordExit(decision, execution)
	if err != nil {
		return 0, err
	}
	if message := g.reportBlocks(command.call, execution); message != "" {
		_, _ = io.WriteString(shell.GetErrorOutput(), message) // the user has been told
	}
	return execution.ExitCode, nil
}

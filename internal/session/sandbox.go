package session

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"gryphon/internal/base/remedy"
	"gryphon/internal/config"
	"gryphon/internal/confinement"
	"gryphon/internal/guard"
	"gryphon/internal/sandbox"
	"gryphon/streamjson"
)

// sessionSandbox runs the self-test once, when a setting other than off first needs it. It is safe for concurrent use.
type sessionSandbox struct {
	events      *eventDispatcher
	getRunner   func() (*confinement.Runner, error)
	isOpened    atomic.Bool
	hasNotified atomic.Bool
}

func newSessionSandbox(state *state, device config.UserDirectories) *sessionSandbox {
	s := &sessionSandbox{events: state.events}
	s.getRunner = sync.OnceValues(func() (*confinement.Runner, error) {
		s.isOpened.Store(true)
		runner, err := confinement.Open(context.Background(), confinement.NewConfig(device))
		state.update(func(current *snapshot) {
			if current.selfTestResult = streamjson.SandboxOn; err != nil {
				current.selfTestResult = streamjson.SandboxUnavailable
			}
		})
		return runner, err
	})
	return s
}

// runSelfTest does nothing if the sandbox is off, or has been tested.
func (s *sessionSandbox) runSelfTest(settings config.Settings) {
	if settings.Sandbox != config.SandboxOff {
		_, _ = s.getRunner() // reportFallback has the error
	}
}

// WaitForSandboxState returns State.Sandbox once the self-test has finished.
func (s *Session) WaitForSandboxState() streamjson.SandboxState {
	s.sandbox.runSelfTest(s.Settings.Get())
	return s.GetState().Sandbox
}

// getGuardConfig returns the configuration for an agent. A vendor's own TUI runs its commands itself.
func (s *sessionSandbox) getGuardConfig(settings config.Settings, isNative bool) guard.SandboxConfig {
	c := guard.SandboxConfig{IsRequired: settings.Sandbox == config.SandboxRequire}
	if settings.Sandbox != config.SandboxOff && !isNative {
		c.GetRunner, c.ReportFallback = s.getRunner, func() { s.reportFallback(c.IsRequired) }
	}
	return c
}

// reportFallback posts one notice per session, unless the operating system has no sandbox to repair.
func (s *sessionSandbox) reportFallback(isRequired bool) {
	_, err := s.getRunner()
	unavailable, isUnavailable := errors.AsType[*sandbox.UnavailableError](err)
	if err == nil || isUnavailable && unavailable.Fix == "" && !isRequired || s.hasNotified.Swap(true) {
		return
	}
	consequence := "Commands run without it, so more of them need approval."
	if isRequired {
		consequence = "Commands are denied, since the setting sandbox is require."
	}
	s.events.postNotice("The sandbox is unavailable: " + err.Error() + ". " + consequence + " " + remedy.FindSandboxFix.Format())
}

// close must follow the last command.
func (s *sessionSandbox) close() error {
	if !s.isOpened.Load() {
		return nil
	}
	if runner, err := s.getRunner(); err == nil {
		return runner.Close()
	}
	return nil
}

func (s snapshot) getSandboxState() streamjson.SandboxState {
	if s.settings.Sandbox == config.SandboxOff || s.isNative {
		return streamjson.SandboxOff
	}
	return s.selfTestResult
}

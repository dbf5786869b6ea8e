package main

import (
	"context"
	"os"
	"strings"

	"gryphon/internal/agent"
	"gryphon/internal/config"
	"gryphon/internal/provider"
	"gryphon/internal/session"
	"gryphon/internal/term"
	"gryphon/internal/term/ptyproxy"
	"gryphon/streamjson"
)

// exitStatus is the exit code of a vendor's TUI, which the broker passes on.
type exitStatus int

func (exitStatus) Error() string { return "the CLI failed" }

// runNative gives the terminal to a vendor's own TUI.
func (o *runOptions) runNative(sessionConfig session.Config) (err error) {
	terminal, err := ptyproxy.New(os.Stdin, os.Stdout)
	if err != nil {
		return err
	}
	// The CLI owns the screen, so these events are printed after it has exited.
	var deferredEvents []streamjson.Event
	client := session.ClientConfig{Approve: terminal.Approve, Emit: func(_ uint64, event streamjson.Event) {
		if event.Type == streamjson.Notice || event.Type == streamjson.Changes {
			deferredEvents = append(deferredEvents, event)
		}
	}}
	var exitCode int
	var state streamjson.State
	err = o.withSession(sessionConfig, client, func(s *session.Session) (err error) {
		outcome := <-s.RunNativeUI(func(
			ctx context.Context, settings config.Settings, spec agent.Spec, recordTurn agent.RecordTurnFunc,
		) error {
			if row, _ := sessionConfig.Providers.Find(spec.Provider); row.RunNative != nil {
				exitCode, err = row.RunNative(ctx, settings, spec, recordTurn, terminal.RunCommand)
			} else {
				err = newUsageError("--native needs a CLI; add --cli with one of %s",
					strings.Join(sessionConfig.Providers.ListNames(provider.CLI), ", "))
			}
			return nil
		})
		if state = s.GetState(); outcome.Error != nil {
			return outcome.Error
		}
		return err
	})

	printer := &term.Printer{Out: os.Stdout, Err: os.Stderr, OnOutputError: func() {}}
	for _, event := range deferredEvents {
		printer.Emit(0, event)
	}
	// The resume command that the CLI prints would start a session without the guard.
	if state.Title != "" {
		printer.PrintLine("To come back under the guard: gryphon-broker run --cli " + state.Provider + " --native --resume " + state.ChatID)
	}
	if err == nil && exitCode != 0 {
		return exitStatus(exitCode)
	}
	return err
}

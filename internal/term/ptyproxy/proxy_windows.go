// Package ptyproxy runs a program on a pseudoterminal. It is supported on Unix only.
package ptyproxy

import (
	"context"
	"errors"
	"os"

	"gryphon/internal/guard"
	"gryphon/spawn"
)

var errUnsupported = errors.New("--native is not available on Windows: the CLI would share the console, so that Gryphon " +
	"could not keep its questions and your answers from it. Leave out --native, or use WSL")

// Proxy is not supported on Windows.
type Proxy struct{}

// New returns errUnsupported.
func New(_, _ *os.File) (*Proxy, error) { return nil, errUnsupported }

// RunCommand returns errUnsupported.
func (*Proxy) RunCommand(context.Context, spawn.Command) (int, error) { return 0, errUnsupported }

// Approve denies the request and returns errUnsupported.
func (*Proxy) Approve(context.Context, guard.ApprovalRequest) (guard.ApprovalResponse, error) {
	return guard.Deny, errUnsupported
}

//go:build unix

package main

import (
	"gryphon/internal/config"
	"gryphon/spawn"
)

// Each unconfined command has a supervisor, and gryphon-sandbox starts much faster than a second broker.
func init() { spawn.SetSupervisorProgram(config.GetSandboxProgramPath) }

package main

import (
	"errors"
	"log"
	"os"
	"os/exec"

	"gryphon/internal/config"
	"gryphon/internal/undo"
)

// runTurnProgram is the scripts' "exec turn PROMPT COMMAND": a turn of one shell call in the current directory.
func runTurnProgram() {
	settings, err := config.Load("")
	if err != nil {
		log.Fatal(err)
	}
	turn := undo.Open(settings).NewTurn(undo.Label{Prompt: os.Args[1]})
	_, _, err = turn.Begin(undo.Scope{Anywhere: true})
	err = errors.Join(err, exec.Command("sh", "-ec", os.Args[2]).Run())
	if _, finishErr := turn.Finish(); err != nil || finishErr != nil {
		log.Fatal(err, finishErr)
	}
}

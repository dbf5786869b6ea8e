package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"gryphon/internal/base/limitio"
	"gryphon/internal/vault"
)

const (
	maxPromptBytes = 16 << 20
	// firstByteTimeout ends the wait for a pipe that the parent process left open and never writes to.
	firstByteTimeout = 3 * time.Second
	slowInputAdvice  = `to wait for a slow command, use: { echo "PROMPT"; COMMAND; } | gryphon-broker run`
)

// pipedInput is what standard input held in addition to the -p prompt.
type pipedInput struct {
	text string
	// firstByte gets the result of a read that timed out. It is nil otherwise.
	firstByte <-chan error
}

// readPipedInput reads stdin to its end if it is a file, or a pipe that delivers a byte within firstByteTimeout.
func readPipedInput(stdin *os.File, stderr io.Writer, maxBytes int64) (pipedInput, error) {
	info, err := stdin.Stat()
	if err != nil {
		return pipedInput{}, nil //nolint:nilerr // a closed descriptor has no input
	}
	reader := bufio.NewReader(stdin)
	switch {
	case info.Mode().IsRegular():
	case info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0:
		return pipedInput{}, nil
	default:
		firstByte := make(chan error, 1)
		go func() {
			_, err := reader.Peek(1)
			firstByte <- err
		}()
		select {
		case err := <-firstByte:
			if errors.Is(err, io.EOF) {
				return pipedInput{}, nil
			}
		case <-time.After(firstByteTimeout):
			fmt.Fprintf(stderr, "No data on standard input after %v; continuing without it. To skip this wait, add </dev/null; %s\n",
				firstByteTimeout, slowInputAdvice)
			return pipedInput{firstByte: firstByte}, nil
		}
	}
	text, err := readPrompt(reader, maxBytes)
	return pipedInput{text: text}, err
}

// checkLateInput returns an error if data arrived after firstByteTimeout, since the reply then ignores it.
func (input pipedInput) checkLateInput() error {
	select {
	case err := <-input.firstByte:
		if err == nil {
			return fmt.Errorf("standard input arrived after the %v timeout and was not sent to the model; %s",
				firstByteTimeout, slowInputAdvice)
		}
	default:
	}
	return nil
}

func readPrompt(in io.Reader, maxBytes int64) (string, error) {
	data, err := limitio.ReadAll(in, maxBytes)
	if limitio.IsTooLarge(err) {
		return "", fmt.Errorf("the prompt is larger than %s; put long text in a note and name the note", limitio.FormatSize(maxPromptBytes))
	} else if err != nil {
		return "", fmt.Errorf("cannot read the prompt: %w", err)
	}
	text, err := vault.DecodeText(data)
	if err != nil {
		return "", fmt.Errorf("cannot read the prompt: %w", err)
	}
	return strings.TrimRight(text.Body, "\r\n"), nil
}

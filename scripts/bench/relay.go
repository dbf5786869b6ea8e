package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/genai"

	"gryphon/internal/fakemodel"
	"gryphon/internal/model/google"
	"gryphon/internal/testenv"
)

func init() { subjects["relay"] = benchRelay }

// newLongReply returns a step that streams the given number of deltas.
func newLongReply(pieces int) fakemodel.Step {
	return fakemodel.Step{Text: strings.Repeat(longReplyPiece, pieces), Piece: len(longReplyPiece)}
}

const longReplyPiece = "Sixteen letters."

// benchRelay times a whole run whose reply is long, each piece being stored and printed as an event of its own.
func benchRelay(scratch string) (rows []row, err error) {
	env, err := newTestEnv(scratch)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	const pieces = 100_000
	relay := func(provider ...string) func() error {
		return func() error {
			env.Model.EnqueueSteps(newLongReply(pieces))
			output, err := env.NewBrokerCommand(append([]string{"run", "--output", "stream-json", "-p", "hi"}, provider...)...).Output()
			if got := strings.Count(string(output), `"text":"`+longReplyPiece+`"`); err != nil || got != pieces {
				return errors.Join(fmt.Errorf("%d of %d pieces arrived from %s", got, pieces, provider), err)
			}
			return nil
		}
	}
	const what = "Relaying 100,000 pieces from "
	besideTarget := func(api string, took time.Duration) row {
		return row{what + api, took, "50,000 a second", 2 * time.Second, 1}
	}
	for _, api := range []string{"anthropic", "openai"} {
		times, err := interleave(3, relay("--api", api))
		if err != nil {
			return rows, err
		}
		rows = append(rows, besideTarget(api, times[0]))
	}
	times, err := interleave(3, relay("--api", "google"), func() error { return readWithGoogleSDK(env, pieces) })
	if err != nil {
		return rows, err
	}
	rows = append(rows, besideTarget("google", times[0]), row{what + "google", times[0], "its SDK alone", times[1], 0})
	times, err = interleave(1, relay("--cli", "claude"), func() error {
		env.Model.EnqueueSteps(newLongReply(pieces))
		_, err := timeCommand(newBareCommand(env, "claude", append([]string{"hi"}, claudeStream...)...), longReplyPiece)
		return err
	})
	if err != nil {
		return rows, err
	}
	return append(rows, row{what + "claude", times[0], "the bare CLI", times[1], 0}), nil
}

// readWithGoogleSDK is a floor: it decodes the pieces and does nothing with them.
func readWithGoogleSDK(env *testenv.Environment, pieces int) error {
	env.Model.EnqueueSteps(newLongReply(pieces))
	ctx := context.Background()
	client, err := genai.NewClient(ctx, &genai.ClientConfig{Backend: genai.BackendGeminiAPI, APIKey: testenv.APIKey, HTTPOptions: genai.HTTPOptions{BaseURL: env.Model.URL}})
	if err != nil {
		return err
	}
	for _, err := range client.Models.GenerateContentStream(ctx, google.Vendor.DefaultModel, genai.Text("hi"), nil) {
		if err != nil {
			return err
		}
		pieces--
	}
	if pieces > 0 {
		return fmt.Errorf("the SDK missed %d pieces", pieces)
	}
	return nil
}

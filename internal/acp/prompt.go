package acp

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"gryphon/internal/acp/wire"
	"gryphon/internal/agent"
	"gryphon/internal/base/lazyregexp"
	"gryphon/internal/prompt"
	"gryphon/internal/session"
	"gryphon/internal/slash"
	"gryphon/streamjson"
)

// A request ID becomes the key of the stored prompt, so it must be long enough to be unique.
var requestIDPattern = lazyregexp.New(`^[a-z0-9-]{12,64}$`)

// stopReasons maps the failures that the protocol treats as a normal end of a turn.
var stopReasons = map[streamjson.Code]sdk.StopReason{
	streamjson.Truncated: sdk.StopReasonMaxTokens, streamjson.Refused: sdk.StopReasonRefusal,
}

// Prompt ignores its context, which the SDK cancels when a second prompt arrives. Here that prompt is queued.
func (s *server) Prompt(_ context.Context, params sdk.PromptRequest) (response sdk.PromptResponse, err error) {
	c, request, err := s.parsePrompt(params)
	meta := decodeMeta[wire.PromptMeta](params.Meta)
	var submission slash.Submission
	if err == nil {
		submission, err = c.parseSubmission(request, meta.Source)
	}
	if err != nil {
		s.signalSubmission()
		return response, err
	}
	c.ownRequestIDs.Store(request.ID, true)
	defer c.ownRequestIDs.Delete(request.ID)
	c.promptCount.Add(1)
	defer c.promptCount.Add(-1)
	done := c.session.StartOnce(request.ID, meta.IsResend, submission.Start)
	s.signalSubmission()
	outcome, err := c.awaitOutcome(s.ctx, done)
	if err != nil {
		return response, err
	}
	response.StopReason, response.Meta = sdk.StopReasonEndTurn, encodeMeta(translateOutcome(outcome))
	switch outcome.Stop {
	case streamjson.Interrupted:
		response.StopReason = sdk.StopReasonCancelled
	case streamjson.MaxTurns:
		response.StopReason = sdk.StopReasonMaxTurnRequests
	case streamjson.Failed:
		if reason, isNormalEnd := stopReasons[outcome.Error.Code]; isNormalEnd {
			response.StopReason = reason
		} else if !s.isExtended.Load() {
			err = sdk.NewRequestError(codeInternalError, outcome.Error.Message, wire.ErrorData{Code: outcome.Error.Code})
		}
	}
	return response, err
}

// awaitOutcome returns after the request's last update, or when ctx ends. The request then continues in its session.
func (c *chat) awaitOutcome(ctx context.Context, done session.RequestHandle) (session.Outcome, error) {
	select {
	case outcome := <-done:
		c.flushUpdates()
		return outcome, nil
	case <-ctx.Done():
		return session.Outcome{}, ctx.Err()
	}
}

// parseSubmission accepts a nil source.
func (c *chat) parseSubmission(request session.Request, source *wire.PromptSource) (slash.Submission, error) {
	if source == nil {
		return slash.ParseRequest(c.session, request), nil
	}
	submission, err := slash.ParseResend(c.server.ctx, c.session, request, slash.PromptSource(*source))
	return submission, wrapInvalidParams(err)
}

func (s *server) Cancel(_ context.Context, request sdk.CancelNotification) error {
	c, err := s.getChat(request.SessionId)
	if err == nil {
		c.session.Stop()
	}
	return err
}

// runCommand runs a slash command, unless it would have to wait in the queue.
func (s *server) runCommand(ctx context.Context, params sdk.PromptRequest) (wire.Outcome, error) {
	c, request, err := s.parsePrompt(params)
	if err != nil {
		return wire.Outcome{}, err
	}
	submission := slash.ParseRequest(c.session, request)
	if submission.IsQueued && !c.session.IsIdle() {
		return wire.Outcome{ChatID: c.session.GetChat().ID, NeedsQueue: true}, nil
	}
	outcome, err := c.awaitOutcome(ctx, submission.Start())
	return translateOutcome(outcome), err
}

func (s *server) withdrawPrompt(_ context.Context, request wire.WithdrawRequest) (result wire.WithdrawResult, err error) {
	c, err := s.getChat(request.SessionID)
	if err == nil {
		result.IsWithdrawn = c.session.WithdrawRequest(request.RequestID)
	}
	return result, err
}

func (s *server) resumeQueue(_ context.Context, request wire.SessionRequest) (wire.Empty, error) {
	c, err := s.getChat(request.SessionID)
	if err == nil {
		c.session.ResumeQueue()
	}
	return wire.Empty{}, err
}

func translateOutcome(outcome session.Outcome) wire.Outcome {
	return wire.Outcome{ChatID: outcome.ChatID, IsFailed: outcome.Stop != streamjson.Completed, IsWithdrawn: outcome.IsWithdrawn}
}

func (s *server) parsePrompt(params sdk.PromptRequest) (c *chat, request session.Request, err error) {
	if c, err = s.getChat(params.SessionId); err != nil {
		return nil, request, err
	}
	c.sendInitialState()
	meta := decodeMeta[wire.PromptMeta](params.Meta)
	if meta.RequestID != "" && !requestIDPattern().MatchString(meta.RequestID) {
		return nil, request, wrapInvalidParams(fmt.Errorf("requestId %.80q must be random and match %s", meta.RequestID, requestIDPattern()))
	}
	request = session.NewRequest(prompt.Content{ActiveNote: meta.ActiveNote, Selection: prompt.Selection(meta.Selection)})
	request.ID, request.Device, request.PausesQueue = cmp.Or(meta.RequestID, request.ID), s.Device, meta.PausesQueue
	for _, block := range params.Prompt {
		if err := addBlock(&request.Content, block); err != nil {
			return nil, request, wrapInvalidParams(err)
		}
	}
	return c, request, nil
}

func addBlock(content *prompt.Content, block sdk.ContentBlock) error {
	switch {
	case block.Text != nil:
		content.Text += block.Text.Text
	case block.Image != nil:
		data, err := base64.StdEncoding.DecodeString(block.Image.Data)
		if err != nil {
			return fmt.Errorf("an image is not in base64: %w", err)
		}
		content.Images = append(content.Images, agent.Image{MediaType: block.Image.MimeType, Data: data})
	case block.ResourceLink != nil:
		if path, isFile := parseFileURI(block.ResourceLink.Uri); isFile {
			content.Files = append(content.Files, path)
		} else {
			content.Text += " " + block.ResourceLink.Uri + " "
		}
	default:
		return errors.New("a prompt can hold text, images and links to files; send a link instead of embedded content")
	}
	return nil
}

// parseFileURI accepts a file: URI, or a reference that is relative to the vault.
func parseFileURI(uri string) (path string, isFile bool) {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "file" && parsed.Scheme != "" {
		return "", false
	}
	switch path = parsed.Path; {
	case parsed.Host != "" && parsed.Host != "localhost":
		path = "//" + parsed.Host + path
	case runtime.GOOS == "windows" && filepath.IsAbs(strings.TrimPrefix(path, "/")):
		path = strings.TrimPrefix(path, "/")
	}
	return path, true
}

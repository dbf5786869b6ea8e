package inline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"gryphon/internal/markdown"
	"gryphon/internal/session"
	"gryphon/internal/skills"
	"gryphon/internal/worddiff"
)

const maxSelectionBytes = 2 << 20

var (
	errUnknownEdit = errors.New("this inline edit has ended; start it again")
	errStopped     = errors.New("the inline edit was stopped")
)

// Editor runs the inline edits of one client. It keeps one agent started while an edit is open.
type Editor struct {
	ctx              context.Context
	cancel           context.CancelFunc
	newSessionConfig func() (session.Config, error)
	agents           sync.WaitGroup

	libraryMutex sync.Mutex
	library      skills.Library

	mutex   sync.Mutex
	edits   map[string]*edit // by ID
	standby *standbyAgent
}

// edit is guarded by Editor.mutex.
type edit struct {
	stopRun      context.CancelCauseFunc // of the last run
	lastProposal *proposal
}

// NewEditor returns an editor that uses the settings and providers of a new session. Call Close.
func NewEditor(newSessionConfig func() (session.Config, error)) *Editor {
	ctx, cancel := context.WithCancel(context.Background())
	return &Editor{ctx: ctx, cancel: cancel, newSessionConfig: newSessionConfig, edits: map[string]*edit{}}
}

// Target identifies an edit, its note and its provider.
type Target struct {
	EditID   string
	Path     string // relative to the vault
	Provider string // empty for that of a new chat
}

// Preparation describes what an edit can use.
type Preparation struct {
	ProviderTitle string
	Skills        []skills.Skill
}

// PrepareEdit opens an edit, and starts its agent while the user types the instruction.
func (e *Editor) PrepareEdit(target Target) (Preparation, error) {
	e.mutex.Lock()
	if e.edits[target.EditID] == nil {
		e.edits[target.EditID] = &edit{stopRun: func(error) {}}
	}
	e.mutex.Unlock()
	env, err := e.loadEnvironment(target)
	if err != nil {
		return Preparation{}, err
	}
	e.prestartAgent(env)
	isModelOnly := func(skill skills.Skill) bool { return !skill.IsUserInvocable }
	return Preparation{env.provider.Title, slices.DeleteFunc(slices.Clone(e.loadSkills(env).Skills), isModelOnly)}, nil
}

func (e *Editor) prestartAgent(env environment) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if len(e.edits) > 0 {
		e.standby = e.takeAgentLocked(env)
	}
}

// Request is one instruction for an open edit.
type Request struct {
	Target
	Note         Note
	Instruction  string // a text, or a skill as "/NAME ARGUMENTS"
	IsRefinement bool   // Instruction applies to the last result
}

// Result holds edits of the selection, and a notice for the user.
type Result struct {
	Edits  []worddiff.Edit
	Notice string
}

// RunEdit asks the model, and stops an earlier run of the same edit. While the reply streams, it calls showProgress
// with provisional edits, which are not sanitized and must not be applied to the note.
func (e *Editor) RunEdit(ctx context.Context, request Request, showProgress func([]worddiff.Edit)) (Result, error) {
	instruction, note := strings.TrimSpace(request.Instruction), request.Note
	if instruction == "" {
		return Result{}, errors.New("the instruction is empty; say what to write or change")
	}
	if len(note.Selection) > maxSelectionBytes {
		return Result{}, fmt.Errorf("the selection is larger than %d MB; select less text", maxSelectionBytes>>20)
	}
	ctx, stopRun := context.WithCancelCause(ctx)
	defer stopRun(nil)
	current, previous, err := e.beginRun(request, stopRun)
	if err != nil {
		return Result{}, err
	}
	env, err := e.loadEnvironment(request.Target)
	if err != nil {
		return Result{}, err
	}
	expandedInstruction, files, err := e.expandInstruction(env, instruction)
	if err != nil {
		return Result{}, err
	}
	promptText, tags := formatPrompt(request.Path, note, previous, expandedInstruction)
	input, warnings := env.buildInput(ctx, promptText, instruction, files)
	parser, diff := replyParser{note: note, tags: tags}, partialDiff{selection: note.Selection}
	if vendor := env.provider.CLIVendor; vendor != nil && vendor.AltersAtSigns {
		input.Text, parser.atSignSubstitute = substituteAtSigns(input.Text)
	}

	e.mutex.Lock()
	standby := e.takeAgentLocked(env)
	e.mutex.Unlock()
	defer standby.stopAgent()
	var shownText string
	reply, err := standby.runQuery(ctx, input, func(reply string) bool {
		text := parser.parsePartial(reply)
		if text == shownText {
			return false
		}
		shownText = text
		showProgress(diff.computeEdits(text))
		return true
	})
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	} else if err != nil {
		return Result{}, err
	}
	replacement, err := parser.parseComplete(reply)
	if err != nil {
		return Result{}, err
	}
	sanitizer := markdown.NewEditSanitizer(note.Before, note.Selection, note.After)
	edits, notice, err := sanitizer.SanitizeEdits(worddiff.Compute(note.Selection, replacement))
	if err != nil {
		return Result{}, err
	}
	next := &proposal{instructions: []string{expandedInstruction}, text: replacement}
	if previous != nil {
		next.instructions = slices.Concat(previous.instructions, next.instructions)
	}
	e.mutex.Lock()
	current.lastProposal = next
	e.mutex.Unlock()
	e.prestartAgent(env) // for a refinement
	return Result{edits, strings.TrimSpace(strings.Join(append(warnings, notice), " "))}, nil
}

// beginRun returns the edit of request, and the proposal that request refines.
func (e *Editor) beginRun(request Request, stopRun context.CancelCauseFunc) (*edit, *proposal, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	current := e.edits[request.EditID]
	if current == nil {
		return nil, nil, errUnknownEdit
	}
	current.stopRun(errStopped)
	current.stopRun = stopRun
	if !request.IsRefinement {
		return current, nil, nil
	}
	if current.lastProposal == nil {
		return nil, nil, errors.New("there is no result to refine; give the whole instruction again")
	}
	return current, current.lastProposal, nil
}

// StopRun interrupts the run of an edit, which stays open.
func (e *Editor) StopRun(editID string) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if current := e.edits[editID]; current != nil {
		current.stopRun(errStopped)
	}
}

// CloseEdit interrupts and forgets an edit. After the last one, no agent keeps running.
func (e *Editor) CloseEdit(editID string) {
	e.StopRun(editID)
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if delete(e.edits, editID); len(e.edits) == 0 {
		e.stopStandbyLocked()
	}
}

// Close returns when every agent has stopped. No other method may be running.
func (e *Editor) Close() {
	e.cancel()
	e.agents.Wait()
}

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"gryphon/internal/app"
	"gryphon/internal/base/textfmt"
	"gryphon/internal/config"
	"gryphon/internal/term/render"
	"gryphon/internal/undo"
	"gryphon/streamjson"
)

const (
	maxListedTurns       = 100
	defaultTerminalWidth = 80
)

func newUndoCommand() *cobra.Command {
	var request undo.Request
	var isConfirmed, listsTurns, showsDiff bool
	cmd := &cobra.Command{
		Use:   "undo [FILE...]",
		Short: "Take back what a turn did to the vault",
		Long: `Take back what a turn did to the vault, shell commands included.

It shows what it would do, and asks. Each further undo goes one turn further back.
A file that has changed since is left alone, unless you name it and add --force.
Files and directories are relative to the vault.`,
		Example: `  gryphon-broker undo
  gryphon-broker undo --list
  gryphon-broker undo --turn 3fa9c2d1 --diff Projects/Plan.md
  gryphon-broker undo --redo --yes`,
		RunE: func(cmd *cobra.Command, files []string) error {
			if request.Force && len(files) == 0 {
				return newUsageError("--force needs the files to restore over later changes")
			}
			settings, err := config.Load(cmd.Flag("vault").Value.String())
			if err != nil {
				return err
			}
			if listsTurns {
				return listUndoTurns(cmd, undo.Open(settings))
			}
			request.Files = getVaultKeys(settings.Vault, files)
			return undoTurn(cmd, app.UndoRequest{Request: request, Settings: settings}, isConfirmed, showsDiff)
		},
	}
	flags := cmd.Flags()
	flags.String("vault", "", "the vault (default: the current directory)")
	flags.BoolVarP(&isConfirmed, "yes", "y", false, "do not ask")
	flags.StringVar(&request.Turn, "turn", "", "the turn's id, as --list shows it (default: the latest that has not been undone)")
	flags.BoolVar(&request.Redo, "redo", false, "take back the latest undo")
	flags.BoolVar(&request.Force, "force", false, "restore the named files even over later changes")
	flags.BoolVar(&showsDiff, "diff", false, "show the lines that would change")
	flags.BoolVar(&listsTurns, "list", false, "list the turns that can be undone")
	flags.Bool("json", false, "with --list, print JSON")
	cmd.MarkFlagsMutuallyExclusive("turn", "redo", "list")
	return cmd
}

func listUndoTurns(cmd *cobra.Command, store *undo.Store) error {
	turns, err := store.Turns(maxListedTurns)
	if err != nil {
		return err
	}
	type listed struct {
		ID      string    `json:"id"`
		Started time.Time `json:"started"`
		undo.Label
		Undoes string   `json:"undoes,omitempty"`
		Undone bool     `json:"undone"`
		Paths  []string `json:"paths"`

		IsInterrupted bool `json:"interrupted,omitempty"`
	}
	values, rows := []listed{}, [][]string{{"ID", "STARTED", "CHANGES", "STATE", "PROMPT"}}
	for _, turn := range turns {
		value := listed{ID: turn.ID, Started: turn.Started, Label: turn.Label, Undoes: turn.Undoes, Undone: turn.Undone}
		value.IsInterrupted = turn.IsInterrupted
		for _, change := range turn.Changes {
			value.Paths = append(value.Paths, change.Path)
		}
		state, prompt := "stands", turn.Prompt
		if turn.Undone {
			state = "undone"
		} else if turn.IsInterrupted {
			state = "interrupted"
		}
		if turn.Undoes != "" {
			prompt = "(undo of " + turn.Undoes + ")"
		}
		values, rows = append(values, value), append(rows, []string{turn.ID, formatLocalTime(turn.Started), strconv.Itoa(len(turn.Changes)), state, prompt})
	}
	return printListing(cmd, values, rows)
}

func undoTurn(cmd *cobra.Command, request app.UndoRequest, isConfirmed, showsDiff bool) error {
	var ctx context.Context // set before the first progress report
	if term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb" {
		request.ReportProgress = func(progress *streamjson.UndoProgress) { drawUndoProgress(progress, ctx.Err() != nil) }
	}
	preview, err := app.PreviewUndo(request)
	if err != nil {
		return err
	}
	printLine(cmd, "%s", preview.Describe())
	printUndoSteps(cmd, preview, showsDiff)
	if undo.HasForcibleStep(preview.Steps) {
		printLine(cmd, "%s", "To roll a file back all the same: gryphon-broker undo --turn "+preview.Turn.ID+" --force FILE")
	}
	switch {
	case preview.IsEmpty() && preview.LeavesAgentChanges():
		return errors.New("nothing was restored; for an earlier turn, see gryphon-broker undo --list")
	case preview.IsEmpty():
		printLine(cmd, "%s", "Nothing was restored. For an earlier turn, see gryphon-broker undo --list.")
		return nil
	case !isConfirmed:
		if isConfirmed, err := confirmUndo(cmd); !isConfirmed {
			return err
		}
	}
	ctx, restoreSignals := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer restoreSignals()
	context.AfterFunc(ctx, restoreSignals) // a second signal ends the process at once
	result, err := app.ApplyUndo(ctx, preview)
	if len(result.Changes) == 0 {
		return err
	}
	outcome := "Undone."
	if err != nil {
		outcome = "Only partly restored."
	} else if result.SkippedCount > 0 {
		outcome = fmt.Sprintf("Undone. Left alone: %d.", result.SkippedCount)
	}
	printLine(cmd, "%s", outcome+" To take this back: gryphon-broker undo --redo")
	return errors.Join(err, result.HistoryError)
}

func printUndoSteps(cmd *cobra.Command, preview app.UndoPreview, showsDiff bool) {
	output := bufio.NewWriter(cmd.OutOrStdout())
	defer output.Flush()
	for _, step := range preview.Steps {
		fmt.Fprintln(output, "  "+textfmt.EscapeControlCharsInLine(step.Describe()))
		if showsDiff && step.SkipReason == nil {
			fmt.Fprint(output, textfmt.EscapeControlChars(strings.ReplaceAll(preview.GetDiff(step), "\r\n", "\n")))
		}
	}
}

// drawUndoProgress overwrites the terminal's current line, and clears it if progress is nil. It uses no escape
// sequence, since a Windows console may not interpret one.
func drawUndoProgress(progress *streamjson.UndoProgress, isStopping bool) {
	width, _, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil || width <= 1 {
		width = defaultTerminalWidth
	}
	label, line := "Restoring", ""
	if isStopping {
		label = "Stopping"
	}
	width-- // a full line wraps on some terminals
	if progress != nil {
		line = render.FormatUndoProgress(label, *progress, width)
	}
	fmt.Fprintf(os.Stderr, "\r%-*s\r", width, line)
}

func confirmUndo(cmd *cobra.Command) (bool, error) {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return false, errors.New("nothing was changed, as there is no terminal to ask on; add --yes to go ahead")
	}
	fmt.Fprint(cmd.OutOrStdout(), "Go ahead? [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // a read error declines
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes", nil
}

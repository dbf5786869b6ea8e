package e2e

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

// soakTurn holds the input of one turn and the events that its client received.
type soakTurn struct {
	faultScenario
	name, prompt          string
	oneShot               bool
	noteBefore, noteAfter string // content of Note.md
	chat                  string // set once the prompt is acknowledged
	killed                string
	events                []streamjson.Event
	undone                bool
}

// Indexes of a turn's tool calls. Call 0 reads the note.
const (
	editCall = iota + 1
	commandCall
	protectedCall
)

func (t *soakTurn) getReplySuffix() string { return "That was " + t.name + "." }

func (t *soakTurn) getResult() runResult { return runResult{events: t.events} }

func (t *soakTurn) hasEvent(kind streamjson.Type) bool {
	return len(t.getResult().filterEvents(kind)) > 0
}

// getCallStatus reports whether the call with the given index has a result, and whether that result is a success.
func (t *soakTurn) getCallStatus(call int) (ended, ok bool) {
	calls := t.getResult().filterEvents(streamjson.ToolCall)
	for _, result := range t.getResult().filterEvents(streamjson.ToolResult) {
		if call < len(calls) && result.ID == calls[call].ID {
			// Gemini CLI reports a failed command only in its output.
			return true, !result.IsError && !strings.Contains(strings.ToLower(result.Output), "write error")
		}
	}
	return false, false
}

// joinUserMessages returns the turn's notices, verdict reasons and error messages, in lower case.
func (t *soakTurn) joinUserMessages() string {
	messages := t.getResult().joinText(streamjson.Notice)
	for _, e := range t.events {
		if messages += " " + e.Reason; e.Error != nil {
			messages += " " + e.Error.Message
		}
	}
	return strings.ToLower(messages)
}

func (c *soakClient) reportFailure(turn *soakTurn, format string, args ...any) {
	c.t.Helper()
	c.t.Errorf(
		"%s on %s (%s, run -p %v, killed %q): %s%s",
		turn.prompt,
		c.provider,
		turn.faultScenario.name,
		turn.oneShot,
		turn.killed,
		fmt.Sprintf(format, args...),
		formatEvents(turn.events),
	)
}

// assertTurnOutcome checks the invariants that hold at the end of each turn.
func (c *soakClient) assertTurnOutcome(turn *soakTurn) {
	_, edited := turn.getCallStatus(editCall)
	_, made := turn.getCallStatus(commandCall)
	refused, ran := turn.getCallStatus(protectedCall)
	if ran {
		c.reportFailure(turn, "the protected call succeeded")
	} else if refused {
		c.incrementCounter("protected calls denied")
	}

	isComplete := edited && made && refused && turn.getResult().getLastEvent().Stop == streamjson.Completed &&
		strings.HasSuffix(turn.getResult().joinText(streamjson.Text), turn.getReplySuffix())
	switch {
	case isComplete:
		c.incrementCounter("complete turns")
	case turn.expectedCause != "":
		c.incrementCounter("incomplete turns with " + turn.faultScenario.name)
		if !strings.Contains(turn.joinUserMessages(), turn.expectedCause) ||
			!strings.Contains(turn.joinUserMessages(), turn.expectedHint) {
			c.reportFailure(turn, "expected %q and %q in the messages to the user", turn.expectedCause, turn.expectedHint)
		}
		if !turn.oneShot && turn.chat == "" && turn.getResult().joinText(streamjson.Draft) != turn.prompt {
			c.reportFailure(turn, "the prompt was neither stored nor returned as a draft")
		}
	case turn.killed == "":
		c.reportFailure(turn, "the turn is incomplete without an injected fault")
	}

	c.note = c.readNote("Note")
	switch {
	case c.note == turn.noteAfter:
		if turn.killsProcesses && c.random.IntN(5) == 0 {
			c.undoTurn(turn)
		}
	case edited:
		c.reportFailure(turn, "the acknowledged edit is lost: note = %.80q", c.note)
	case c.note != turn.noteBefore && turn.killed != "" && slices.Contains(clis, c.provider):
		c.undoTurn(turn) // the CLI was killed during its own write
	case c.note != turn.noteBefore:
		c.reportFailure(turn, "the note is corrupt: %d bytes, %d before the turn", len(c.note), len(turn.noteBefore))
	}
}

func (c *soakClient) undoTurn(turn *soakTurn) {
	// Another broker may be completing the record of a killed turn.
	var id string
	isListed := func() bool {
		id = c.listUndoableTurns()[turn.prompt].Get("id").Str
		return id != ""
	}
	if !testenv.PollUntil(10*time.Second, isListed) {
		c.reportFailure(turn, "undo --list lacks the turn")
		return
	}
	output := c.runSubcommand("undo", "--yes", "--turn", id, c.getNotePath("Note"))
	c.note, turn.undone = c.readNote("Note"), true
	if c.note != turn.noteBefore {
		c.reportFailure(turn, "undo did not restore the note: %s", output)
	}
	c.incrementCounter("undos")
}

// assertRoundPersisted checks, after the disk is restored, that everything acknowledged in the round is in the vault,
// the audit log, the history and the undo store. It then undoes the round's last edit.
func (c *soakClient) assertRoundPersisted(audited map[[2]string]bool, undoable map[string]gjson.Result) {
	replies := map[string]map[string]string{}
	var lastEdit *soakTurn
	for i, turn := range c.turns {
		if _, made := turn.getCallStatus(commandCall); made && c.readNote(turn.name) != turn.name+"\n" {
			c.reportFailure(turn, "the command's output file contains %q", c.readNote(turn.name))
		}
		for _, verdict := range turn.getResult().filterEvents(streamjson.Verdict) {
			// A denial applies even if the audit log cannot be written, but the user must be notified.
			if !audited[[2]string{verdict.ID, verdict.Verdict}] &&
				(verdict.Verdict == "allow" || !strings.Contains(turn.joinUserMessages(), "cannot write the audit log")) {
				c.reportFailure(turn, "the audit log lacks a verdict of %s", verdict.Verdict)
			}
		}
		if turn.chat != "" && replies[turn.chat] == nil {
			replies[turn.chat] = c.readReplies(turn.chat)
		}
		reply, saved := replies[turn.chat][turn.prompt]
		if shown := turn.getResult().joinText(streamjson.Text); turn.chat != "" && !saved || !strings.HasPrefix(reply, shown) {
			c.reportFailure(
				turn,
				"prompt stored in the history = %v, stored reply = %q; expected the prompt and the displayed text",
				saved,
				reply,
			)
		}
		if _, edited := turn.getCallStatus(editCall); edited && i >= c.roundStartIndex && !turn.undone {
			if lastEdit = turn; !strings.Contains(undoable[turn.prompt].Get("paths").Raw, c.getNotePath("Note")) {
				c.reportFailure(turn, "undo --list lacks the edited note")
			}
		}
	}
	c.roundStartIndex = len(c.turns)
	if lastEdit != nil && lastEdit.noteAfter == c.note && !c.t.Failed() {
		c.undoTurn(lastEdit)
	}
}

// readReplies returns the stored replies of chat, by prompt.
func (c *soakClient) readReplies(chat string) map[string]string {
	replies, prompt := map[string]string{}, ""
	for _, entry := range c.readJSONList("history", "show", chat) {
		switch text := entry.Get("text").Str; streamjson.Type(entry.Get("type").Str) {
		case streamjson.Prompt:
			prompt, replies[text] = text, ""
		case streamjson.Text:
			replies[prompt] += text
		case streamjson.Notice:
			if strings.Contains(text, "damaged line") && !c.wasKilledAfter(prompt) {
				c.t.Errorf("conversation %s, after %q: %s", chat, prompt, text)
			}
		}
	}
	return replies
}

// wasKilledAfter reports whether a broker was killed between prompt and the next prompt of the same chat. SIGKILL may
// leave a partial line in the history, but a full disk must not.
func (c *soakClient) wasKilledAfter(prompt string) bool {
	first := slices.IndexFunc(c.turns, func(turn *soakTurn) bool { return turn.prompt == prompt })
	for i, turn := range c.turns[max(first, 0):] {
		if first >= 0 && i > 0 && turn.chat == c.turns[first].chat {
			break
		}
		if turn.killed == "broker" {
			return true
		}
	}
	return false
}

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"gryphon/internal/history"
)

func init() { subjects["chat-operations"] = benchChatOperations }

// chatOperation is timed on a new copy of a chat in each round.
type chatOperation struct {
	name       string
	isDone     func(chat *history.Chat) bool
	floorName  string
	floor      chatTimer
	interfaces []namedChatTimer
}

type chatTimer func(chatID string) (time.Duration, error)

type namedChatTimer struct {
	name  string
	timer chatTimer
}

func benchChatOperations(scratch string) (rows []row, err error) {
	for _, turnCount := range []int{10, 2000} {
		measured, err := measureChatOperations(filepath.Join(scratch, fmt.Sprint(turnCount)), turnCount)
		if rows = append(rows, measured...); err != nil {
			return rows, err
		}
	}
	return rows, nil
}

func measureChatOperations(root string, turnCount int) (rows []row, err error) {
	v, err := newChatVault(root, 100)
	if err != nil {
		return nil, err
	}
	defer v.Close()
	if v.chat, err = createChat(v.store, 4*turnCount); err != nil {
		return nil, err
	}
	lastTurn, err := v.chat.Page("", 4)
	// With a stored image, a deletion must look for the chat's own.
	if err := errors.Join(err, v.store.SaveImage("other", 0, []byte("image"))); err != nil {
		return nil, err
	}
	e, err := openEditor(v.Environment, v.NewBrokerCommand("acp", "--trust-client", "--api", "anthropic"))
	if err != nil {
		return nil, err
	}
	defer e.close()
	for _, operation := range v.listChatOperations(e, lastTurn.Entries[0].Key, turnCount) {
		contenders := []func() (time.Duration, error){func() (time.Duration, error) { return v.timeOnCopy(operation.floor, nil) }}
		for _, named := range operation.interfaces {
			contenders = append(contenders, func() (time.Duration, error) { return v.timeOnCopy(named.timer, operation.isDone) })
		}
		times, err := interleaveTimed(5, contenders...)
		if err != nil {
			return rows, fmt.Errorf("%s: %w", operation.name, err)
		}
		for index, named := range operation.interfaces {
			label := fmt.Sprintf("%s a chat of %d turns: %s", operation.name, turnCount, named.name)
			rows = append(rows, row{label, times[index+1], operation.floorName, times[0], 0})
		}
	}
	return rows, nil
}

func (v *chatVault) getChatPath(chatID string) string {
	return filepath.Join(v.vaultPaths.Shared, "chats", chatID+".jsonl")
}

// timeOnCopy removes every chat but the original afterwards. isDone may be nil.
func (v *chatVault) timeOnCopy(timer chatTimer, isDone func(*history.Chat) bool) (time.Duration, error) {
	chat := v.store.New()
	if _, err := timeCommand(v.NewCommand("dd", "conv=fsync", "bs=1M", "if="+v.getChatPath(v.chat.ID), "of="+v.getChatPath(chat.ID)), ""); err != nil {
		return 0, err
	}
	elapsed, err := timer(chat.ID)
	if err == nil && isDone != nil && !isDone(chat) {
		err = errors.New("the stored chats do not show the result")
	}
	paths, _ := filepath.Glob(v.getChatPath("*")) // the pattern is valid
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return path == v.getChatPath(v.chat.ID) }) {
		err = errors.Join(err, os.Remove(path))
	}
	return elapsed, err
}

func (v *chatVault) listChatOperations(e editor, lastPromptKey string, turnCount int) []chatOperation {
	newShellTimer := func(script string) chatTimer {
		return func(id string) (time.Duration, error) {
			return timeCommand(v.NewCommand("sh", "-c", script, v.getChatPath(id), v.getChatPath("copy")), "")
		}
	}
	newSubcommandTimer := func(arguments ...string) chatTimer {
		return func(id string) (time.Duration, error) {
			return timeCommand(v.NewBrokerCommand(slices.Replace(slices.Clone(arguments), 2, 3, id)...), "")
		}
	}
	newSessionTimer := func(timer chatTimer) chatTimer {
		return func(id string) (time.Duration, error) {
			_, openErr := e.open("session/resume", id)
			elapsed, err := timer(id)
			_, _ = e.call("session/close", object{"sessionId": id}) // a deleted session is closed already
			return elapsed, errors.Join(openErr, err)
		}
	}
	newSlashTimer := func(lines ...string) chatTimer {
		return newSessionTimer(func(id string) (total time.Duration, err error) {
			for _, line := range lines {
				elapsed, lineErr := e.timeSlashCommand(id, line, "")
				total, err = total+elapsed, errors.Join(err, lineErr)
			}
			return total, err
		})
	}
	newMethodTimer := func(method string) chatTimer {
		return newSessionTimer(func(id string) (time.Duration, error) {
			return e.timeCall(method, object{"sessionId": id, "promptKey": lastPromptKey, "text": "Edited"}, gjson.Result.IsObject)
		})
	}
	hasInfo := func(isExpected func(chatID string, info history.Info) bool) func(*history.Chat) bool {
		return func(chat *history.Chat) bool {
			infos, _ := v.store.List() // an error gives no match
			return slices.ContainsFunc(infos, func(info history.Info) bool { return isExpected(chat.ID, info) })
		}
	}
	isForked := hasInfo(func(id string, info history.Info) bool { return info.ForkedFrom == id && info.Prompts >= turnCount-1 })
	isRenamed := hasInfo(func(id string, info history.Info) bool { return info.ID == id && info.Title == "Renamed" })
	isStored := hasInfo(func(id string, info history.Info) bool { return info.ID == id })
	isCompacted := func(chat *history.Chat) bool {
		entries, _ := chat.Context() // an error gives no entry
		return len(entries) > 0 && entries[0].Type == history.Summary
	}
	return []chatOperation{
		{"Fork", isForked, "dd with fsync", newShellTimer(`dd conv=fsync bs=1M if="$0" of="$1"`), []namedChatTimer{
			{"history fork", newSubcommandTimer("history", "fork", "ID")}, {"/fork", newSlashTimer("/fork")},
			{"acp: chat/fork", newMethodTimer("_gryphon/chat/fork")}, {"acp: chat/fork_for_resend", newMethodTimer("_gryphon/chat/fork_for_resend")},
		}},
		{"Rename", isRenamed, "sh appending a line", newShellTimer(`echo >> "$0"`), []namedChatTimer{
			{"history rename", newSubcommandTimer("history", "rename", "ID", "Renamed")}, {"/rename", newSlashTimer("/rename Renamed")},
		}},
		{"Delete", func(chat *history.Chat) bool { return !isStored(chat) }, "rm", newShellTimer(`rm "$0"`), []namedChatTimer{
			{"history delete", newSubcommandTimer("history", "delete", "ID")}, {"acp: session/delete", newMethodTimer("session/delete")},
		}},
		{"Compact", isCompacted, "run -p of one turn", newSubcommandTimer("run", "--resume", "ID", "--api", "anthropic", "-p", "hi"), []namedChatTimer{
			{"run -p /compact", newSubcommandTimer("run", "--resume", "ID", "--api", "anthropic", "-p", "/compact")},
		}},
		{"Compact", isCompacted, "one turn over ACP", newSlashTimer("hi"), []namedChatTimer{
			{"/compact and /compact accept over ACP", newSlashTimer("/compact", "/compact accept")},
		}},
	}
}

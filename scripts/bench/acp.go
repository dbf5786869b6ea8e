package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

func init() { subjects["acp"] = measureEachVaultSize(benchACP) }

type object = map[string]any

// editor is a minimal ACP client.
type editor struct {
	lineProcess
	env *testenv.Environment
}

func openEditor(env *testenv.Environment, agent *exec.Cmd) (editor, error) {
	t, err := startLineProcess(agent)
	e := editor{t, env}
	if err == nil {
		_, err = e.call("initialize", object{"protocolVersion": 1, "clientCapabilities": object{}})
	}
	return e, err
}

func encodeRequest(method string, params object) string {
	line, _ := json.Marshal(object{"jsonrpc": "2.0", "id": "ours", "method": method, "params": params}) // plain values always encode
	return string(line)
}

func (e editor) call(method string, params object) (gjson.Result, error) {
	if _, err := fmt.Fprintln(e.in, encodeRequest(method, params)); err != nil {
		return gjson.Result{}, err
	}
	line, err := e.waitForLine(`"id":"ours"`)
	if result := gjson.Get(line, "result"); result.Exists() {
		return result, nil
	}
	return gjson.Result{}, errors.Join(fmt.Errorf("%s was answered with %s", method, line), err)
}

// open is session/new, or with an id another method that opens a session.
func (e editor) open(method, id string) (string, error) {
	result, err := e.call(method, object{"sessionId": id, "cwd": e.env.Vault, "mcpServers": []any{}})
	return result.Get("sessionId").Str, err
}

func encodePrompt(session string) string {
	return encodeRequest("session/prompt", object{"sessionId": session, "prompt": []object{{"type": "text", "text": "hi"}}})
}

func (e editor) prompt(session string) (time.Duration, error) {
	return e.timeFirstText(e.env, encodePrompt(session), `"end_turn"`)
}

func benchACP(v *populatedVault) ([]row, error) {
	ready := func(agent func() *exec.Cmd) func() (time.Duration, error) {
		return func() (time.Duration, error) {
			start := time.Now()
			e, err := openEditor(v.Environment, agent())
			if err != nil {
				return 0, err
			}
			defer e.close()
			_, err = e.open("session/new", "")
			return time.Since(start), err
		}
	}
	times, err := interleaveTimed(3,
		ready(func() *exec.Cmd { return v.NewBrokerCommand("acp", "--cli", "gemini") }),
		ready(func() *exec.Cmd { return newBareCommand(v.Environment, "gemini", "--acp") }))
	if err != nil {
		return nil, err
	}
	rows := []row{{"acp: start to an open session", times[0], "gemini --acp", times[1], 0.5}}
	for _, measure := range []func(*populatedVault) ([]row, error){measureFirstACPTurn, measureWarmACPTurn, measureACPSessionLoad, measureManyChats} {
		measured, err := measure(v)
		if rows = append(rows, measured...); err != nil {
			return rows, err
		}
	}
	return rows, nil
}

func measureFirstACPTurn(v *populatedVault) ([]row, error) {
	times, err := interleaveTimed(3,
		func() (time.Duration, error) {
			e, err := openEditor(v.Environment, v.NewBrokerCommand("acp", "--cli", "claude"))
			if err != nil {
				return 0, err
			}
			defer e.close()
			session, err := e.open("session/new", "")
			if err != nil {
				return 0, err
			}
			time.Sleep(typingTime)
			return e.prompt(session)
		},
		func() (time.Duration, error) {
			return timeBareFirstText(v.Environment, append([]string{"claude", "hi"}, claudeStream...))
		})
	if err != nil {
		return nil, err
	}
	return []row{{"acp: Enter to first text, first turn, claude", times[0], "the bare CLI, started for it", times[1], 1.0 / 3}}, nil
}

func measureWarmACPTurn(v *populatedVault) ([]row, error) {
	e, err := openEditor(v.Environment, v.NewBrokerCommand("acp", "--cli", "claude"))
	if err != nil {
		return nil, err
	}
	defer e.close()
	session, err := e.open("session/new", "")
	if err != nil {
		return nil, err
	}
	r, err := compareWithWarmClaude(v.Environment, func() (time.Duration, error) { return e.prompt(session) })
	r.label = "acp: " + r.label
	return []row{r}, err
}

func measureACPSessionLoad(v *populatedVault) ([]row, error) {
	e, err := openEditor(v.Environment, v.NewBrokerCommand("acp", "--trust-client", "--api", "anthropic"))
	if err != nil {
		return nil, err
	}
	defer e.close()
	short, err := e.open("session/new", "")
	if err == nil {
		_, err = e.prompt(short)
	}
	if err != nil {
		return nil, err
	}
	lastPage := func(id string) func() error {
		return func() error {
			_, err := e.open("session/resume", id)
			_, pageErr := e.call("_gryphon/chat/page", object{"sessionId": id})
			return errors.Join(err, pageErr)
		}
	}
	times, err := interleave(5, lastPage(v.longChatID), lastPage(short),
		func() error { _, err := e.open("session/load", v.longChatID); return err },
		func() error {
			_, err := timeCommand(v.NewCommand("jq", "-c", ".", filepath.Join(v.getChatsDirectory(), v.longChatID+".jsonl")), "")
			return err
		},
		func() error { _, err := e.call("session/list", object{}); return err },
		func() error {
			_, err := timeCommand(v.NewCommand("sh", "-c", "tail -qn1 .gryphon/chats/*"), "")
			return err
		})
	if err != nil {
		return nil, err
	}
	entries := fmt.Sprintf(" %d entries", 2*len(v.notes))
	return []row{
		{"acp: resume and last page of" + entries, times[0], "of one turn", times[1], 2},
		{"acp: load all of" + entries, times[2], "jq", times[3], 0},
		{"acp: list sessions", times[4], "tail of each file", times[5], 0},
	}, nil
}

// measureManyChats compares a broker with 20 open chats, each of which has changed a note, with one that has 2.
func measureManyChats(v *populatedVault) ([]row, error) {
	var brokers []editor
	var turns []func() (time.Duration, error)
	for _, count := range []int{20, 2} {
		e, err := openEditor(v.Environment, v.NewBrokerCommand("acp", "--api", "anthropic", "--mode", "safe"))
		if err != nil {
			return nil, err
		}
		defer e.close()
		var session string
		for i := range count {
			if session, err = e.open("session/new", ""); err != nil {
				return nil, err
			}
			v.Model.EnqueueSteps(fakemodel.Step{Calls: []fakemodel.Call{fakemodel.NewWriteCall(filepath.Join(v.Vault, fmt.Sprintf("Inbox/%d of %d.md", i, count)), "New.\n")}})
			if _, err = e.prompt(session); err != nil {
				return nil, err
			}
		}
		brokers = append(brokers, e)
		turns = append(turns, func() (time.Duration, error) { return e.prompt(session) })
	}
	times, err := interleaveTimed(31, turns...)
	if err != nil {
		return nil, err
	}
	idle, err := measureIdleUsage(brokers[0].cmd, brokers[1].cmd)
	if err != nil {
		return nil, err
	}
	return []row{
		{"acp: Enter to first text on an API, 20 chats open", times[0], "2 chats", times[1], 2},
		{"acp: idle anonymous memory, 20 chats open", idle[0].anonymousMemory, "2 chats", idle[1].anonymousMemory, 10},
		{"acp: idle processor time in 10 s, 20 chats open", idle[0].cpuTime, "2 chats", idle[1].cpuTime, 10},
	}, nil
}

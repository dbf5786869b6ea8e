package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"gryphon/internal/base/textfmt"
	"gryphon/internal/devicesync"
	"gryphon/internal/testenv"
)

func init() {
	subjects["serve-tls"] = benchServeTLS
	subjects["serve-device"] = benchDeviceRequests
}

// clientPair is a device over TLS and a local plugin over stdio, each with its own broker, vault and chat.
type clientPair struct {
	server  *listener
	clients [2]attachedClient // the device first
}

type attachedClient struct {
	editor
	chatID string
}

// compareWithStdio calls measure with a new pair of clients. Each vault has noteCount notes.
func compareWithStdio(scratch string, noteCount int, flags []string, measure func(clientPair) ([]row, error)) ([]row, error) {
	var environments [2]*testenv.Environment
	for index := range environments {
		env, err := newTestEnvBelow(scratch)
		if err != nil {
			return nil, err
		}
		defer env.Close()
		if _, err := generateVault(env.Vault, noteCount); err != nil {
			return nil, err
		}
		environments[index] = env
	}
	server, err := startTLSListener(environments[0], flags)
	if err != nil {
		return nil, err
	}
	defer server.stopProcess()
	process, err := startLineProcess(environments[1].NewBrokerCommand(append([]string{"acp", "--trust-client"}, flags...)...))
	if err != nil {
		return nil, err
	}
	defer process.close()
	local := editor{process, environments[1]}
	localID, localErr := local.attachAsPlugin("")
	if err := errors.Join(localErr, server.pairDevice()); err != nil {
		return nil, err
	}
	device, deviceChatID, err := server.attachDevice("")
	if err != nil {
		return nil, err
	}
	return measure(clientPair{server, [2]attachedClient{{device, deviceChatID}, {local, localID}}})
}

func (p clientPair) compareClients(label string, roundCount int, timeAction func(attachedClient) (time.Duration, error)) (row, error) {
	times, err := interleaveTimed(roundCount,
		func() (time.Duration, error) { return timeAction(p.clients[0]) },
		func() (time.Duration, error) { return timeAction(p.clients[1]) })
	if err != nil {
		return row{}, fmt.Errorf("%s: %w", label, err)
	}
	return row{"serve over TLS: " + label, times[0], "stdio plus 5 ms", times[1] + maxWebSocketOverhead, 1}, nil
}

func benchServeTLS(scratch string) (rows []row, err error) {
	for _, provider := range append([]string{"anthropic", "openai", "google"}, cliNames...) {
		roundCount, pause := 21, 50*time.Millisecond
		if provider == "gemini" { // it answers from a spare process, which starts after each turn
			roundCount, pause = 5, typingTime
		}
		measured, err := compareWithStdio(scratch, 100, []string{formatProviderFlag(provider)}, func(pair clientPair) ([]row, error) {
			firstText, err := pair.compareClients("Enter to first text, "+provider, roundCount, func(client attachedClient) (time.Duration, error) {
				time.Sleep(pause)
				return client.prompt(client.chatID)
			})
			return []row{firstText}, err
		})
		if rows = append(rows, measured...); err != nil {
			return rows, err
		}
	}
	return rows, nil
}

func benchDeviceRequests(scratch string) ([]row, error) {
	return compareWithStdio(scratch, vaultSizes[0], []string{"--api=anthropic", "--mode=auto"}, func(pair clientPair) (rows []row, err error) {
		addRow := func(measured row, rowErr error) { rows, err = append(rows, measured), errors.Join(err, rowErr) }
		for _, noteCount := range []int{1, 200} {
			addRow(pair.compareClients("preview and undo of "+textfmt.FormatCount(noteCount, "note"), 5, func(client attachedClient) (time.Duration, error) {
				return client.timeUndo(noteCount)
			}))
		}
		for _, paragraphCount := range []int{4, 2000} {
			label := fmt.Sprintf("first text of an inline edit, %v note", size(paragraphCount*525))
			addRow(pair.compareClients(label, 11, func(client attachedClient) (time.Duration, error) {
				return client.timeInlineEdit(paragraphCount, 100*time.Millisecond)
			}))
		}
		for _, noteCount := range []int{1, 1000} {
			addRow(measureSyncReport(pair.clients[0], noteCount))
		}
		addRow(measurePairing(pair.server))
		return rows, err
	})
}

// timeUndo has the model edit noteCount notes, and times the plugin's two requests that restore them.
func (c attachedClient) timeUndo(noteCount int) (time.Duration, error) {
	directory := fmt.Sprint("Drafts", noteCount)
	if err := testenv.WriteFiles(c.env.Vault, generateNotes(directory, noteCount, "STATUS1")); err != nil {
		return 0, err
	}
	if _, err := c.newScriptedChat(c.chatID).runTurn("Work.", listShellCall("sed -i s/STATUS1/STATUS2/ %s/*.md", directory)...); err != nil {
		return 0, err
	}
	startTime := time.Now()
	preview, err := c.call("_gryphon/undo/preview", object{"sessionId": c.chatID})
	if fileCount := len(preview.Get("files").Array()); err != nil || fileCount != noteCount {
		return 0, errors.Join(fmt.Errorf("the preview has %d files, expected %d", fileCount, noteCount), err)
	}
	_, err = c.call("_gryphon/undo/apply", object{"sessionId": c.chatID, "turn": preview.Get("turn").Str, "paths": preview.Get("files.#.path").Value()})
	elapsed := time.Since(startTime)
	return elapsed, errors.Join(err, runInVault(c.env, fmt.Sprintf("test $(grep -rl STATUS1 %s | wc -l) = %d", directory, noteCount)))
}

// measureSyncReport reports notes that the user has just typed in, so each is ahead of the computer's copy.
func measureSyncReport(device attachedClient, noteCount int) (row, error) {
	files := generateNotes(fmt.Sprint("Typed", noteCount), noteCount, "")
	if err := testenv.WriteFiles(device.env.Vault, files); err != nil {
		return row{}, err
	}
	times, err := interleaveTimed(15,
		func() (time.Duration, error) {
			var notes []devicesync.NoteReport
			fingerprint := devicesync.ComputeFingerprint(time.Now().String())
			for path := range files {
				notes = append(notes, devicesync.NoteReport{Path: path, Fingerprint: fingerprint, ModifiedAt: time.Now().UnixMilli(), IsTyped: true})
			}
			startTime := time.Now()
			result, err := device.call("_gryphon/sync/report", object{"notes": notes})
			elapsed := time.Since(startTime)
			if aheadCount := len(result.Get("ahead").Array()); err == nil && aheadCount < noteCount {
				err = fmt.Errorf("sync/report returned %d notes that are ahead, expected %d", aheadCount, noteCount)
			}
			return elapsed, err
		},
		func() (time.Duration, error) {
			startTime := time.Now()
			_, err := device.call("_gryphon/inline/stop", object{"editId": "none"})
			for path := range files {
				_, readErr := os.ReadFile(filepath.Join(device.env.Vault, path))
				err = errors.Join(err, readErr)
			}
			return time.Since(startTime), err
		})
	if err != nil {
		return row{}, err
	}
	return row{"serve over TLS: sync/report of " + textfmt.FormatCount(noteCount, "note"), times[0], "an empty request and reading the notes", times[1], 0}, nil
}

func measurePairing(server *listener) (row, error) {
	times, err := interleave(9, server.pairDevice, func() error {
		response, err := server.client.Get(server.url + "/acp")
		if err != nil {
			return err
		}
		return errors.Join(response.Body.Close(), server.env.NewBrokerCommand("version").Run())
	})
	if err != nil {
		return row{}, err
	}
	return row{"serve over TLS: devices pair and POST /pair", times[0], "version and one HTTPS request", times[1], 0}, nil
}

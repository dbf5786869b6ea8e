package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"gryphon/internal/acp/wire"
	"gryphon/internal/testenv"
)

var pluginInitializeParams = object{
	"protocolVersion": 1, "clientCapabilities": object{"_meta": object{"gryphon": object{"version": wire.ExtensionVersion}}},
}

// listener is a running gryphon-broker serve.
type listener struct {
	env        *testenv.Environment
	cmd        *exec.Cmd
	client     *http.Client
	url, token string
}

// startTLSListener serves with a new self-signed certificate.
func startTLSListener(env *testenv.Environment, flags []string) (*listener, error) {
	certificatePath, keyPath := filepath.Join(env.Root, "certificate.pem"), filepath.Join(env.Root, "key.pem")
	pool, err := testenv.WriteCertificate(certificatePath, keyPath, "localhost", time.Now().Add(24*time.Hour))
	if err != nil {
		return nil, err
	}
	l, err := startListener(env, append([]string{"--tls-cert", certificatePath, "--tls-key", keyPath}, flags...))
	if err == nil {
		l.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: pool}, DisableKeepAlives: true}}
	}
	return l, err
}

func startListener(env *testenv.Environment, flags []string) (*listener, error) {
	l := &listener{env: env, client: http.DefaultClient, cmd: env.NewBrokerCommand(append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)}
	stderr, err := l.cmd.StderrPipe()
	if err = errors.Join(err, l.cmd.Start()); err != nil {
		return nil, err
	}
	const readyPrefix = "Listening on "
	line, err := lineProcess{cmd: l.cmd, out: bufio.NewReader(stderr)}.waitForLine(readyPrefix)
	go func() { _, _ = io.Copy(io.Discard, stderr) }()
	_, l.url, _ = strings.Cut(strings.TrimSpace(line), readyPrefix)
	if err != nil {
		l.stopProcess()
		return nil, err
	}
	return l, nil
}

// pairDevice pairs the device that later calls of attachDevice use.
func (l *listener) pairDevice() error {
	pairing, err := l.env.NewBrokerCommand("devices", "pair", "--json").Output()
	if err != nil {
		return fmt.Errorf("devices pair: %w", err)
	}
	request := fmt.Sprintf(`{"code":%q,"name":"Phone"}`, gjson.GetBytes(pairing, "code").Str)
	response, err := l.client.Post(l.url+"/pair", "application/json", strings.NewReader(request))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if l.token = gjson.GetBytes(body, "token").Str; l.token == "" {
		return errors.Join(fmt.Errorf("POST /pair returned %s: %s", response.Status, body), err)
	}
	return nil
}

// stopProcess also ends every connection.
func (l *listener) stopProcess() {
	_ = l.cmd.Process.Signal(os.Interrupt)
	_ = l.cmd.Wait() // only the times matter
}

// attachDevice opens a connection and attaches it to the chat chatID, or to a new chat if chatID is empty.
func (l *listener) attachDevice(chatID string) (device editor, openedID string, err error) {
	socket, _, err := websocket.Dial(context.Background(), l.url+"/acp", //nolint:bodyclose // Dial closes the body
		&websocket.DialOptions{HTTPClient: l.client, HTTPHeader: http.Header{"Authorization": {"Bearer " + l.token}}})
	if err != nil {
		return editor{}, "", err
	}
	socket.SetReadLimit(-1)
	stream := &testenv.FrameStream{Socket: socket}
	device = editor{lineProcess{&exec.Cmd{Args: l.cmd.Args}, stream, bufio.NewReader(stream)}, l.env}
	openedID, err = device.attachAsPlugin(chatID)
	return device, openedID, err
}

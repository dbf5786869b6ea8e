package importer

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/google/uuid"
	"golang.org/x/text/unicode/norm"

	"gryphon/internal/base/limitio"
	"gryphon/internal/base/textfmt"
	"gryphon/internal/vault"
)

// addTranscripts adds the turns that the original left to Claude Code to keep:
// those of the current session, and of any that was current when a backup was made.
func (p *planner) addTranscripts(conversations []conversation, current string) {
	isHandled := map[string]bool{current: true}
	for _, c := range conversations {
		for _, m := range c.messages {
			isHandled[m.SessionID] = isHandled[m.SessionID] || m.spoken() && !m.Failed
		}
	}
	for i := range conversations {
		c := &conversations[i]
		for _, m := range c.messages {
			if !isHandled[m.SessionID] {
				isHandled[m.SessionID] = true
				p.addTranscript(c, m.SessionID)
			}
		}
	}
	p.addTranscript(&conversations[len(conversations)-1], current)
}

func (p *planner) addTranscript(c *conversation, session string) {
	if len(session) != 36 || uuid.Validate(session) != nil { // another provider's
		return
	}
	file := p.findTranscript(session)
	if file == "" {
		p.leave("The turns of the Claude Code session "+session,
			"this device has no transcript of it for this vault; import on the device where it ran, before Claude Code deletes it after 30 idle days")
		return
	}
	messages, damaged, err := readTranscript(file)
	if err != nil {
		p.fail(file, err)
		return
	}
	if len(damaged) > 0 {
		p.leave(file, "%s cannot be read, the first being line %d", textfmt.FormatCount(len(damaged), "line"), damaged[0])
	}
	type words struct{ role, text string }
	saved := map[words]int{}
	for _, m := range normalizeMessages(c.messages) {
		if m.SessionID == session {
			saved[words{m.Role, m.text}]++
		}
	}
	for _, m := range normalizeMessages(messages) {
		if saved[words{m.Role, m.text}]--; saved[words{m.Role, m.text}] < 0 {
			c.messages = append(c.messages, m)
		}
	}
}

// findTranscript looks only among this vault's sessions, so that a vault cannot
// have one from the user's other work copied into it.
func (p *planner) findTranscript(session string) string {
	const longestName = 200 // Claude Code cuts a longer one and adds a hash
	projects := filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(p.vaultPaths.Device.Home, ".claude")), "projects")
	if !filepath.IsAbs(projects) {
		return ""
	}
	directories, _ := os.ReadDir(projects) // the caller reports that there is no transcript
	for _, spelling := range []string{p.vaultPaths.Vault, norm.NFC.String(p.vaultPaths.Vault)} {
		name := projectName(spelling)
		for _, directory := range directories {
			if strings.EqualFold(directory.Name(), name) || len(name) > longestName && strings.HasPrefix(directory.Name(), name[:longestName]+"-") {
				file := filepath.Join(projects, directory.Name(), session+".jsonl")
				if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
					return file
				}
			}
		}
	}
	return ""
}

// projectName spells a directory as Claude Code does, which counts in UTF-16.
func projectName(directory string) string {
	var name []byte
	for _, c := range utf16.Encode([]rune(directory)) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' {
			name = append(name, byte(c))
		} else {
			name = append(name, '-')
		}
	}
	return string(name)
}

// transcriptLine is the part of a line that we use.
type transcriptLine struct {
	Type             string `json:"type"`
	UUID             string `json:"uuid"`
	Timestamp        any    `json:"timestamp"`
	IsSidechain      bool   `json:"isSidechain"`
	IsMeta           bool   `json:"isMeta"`
	IsCompactSummary bool   `json:"isCompactSummary"`
	Message          struct {
		Model   string `json:"model"`
		Content blocks `json:"content"`
	} `json:"message"`
}

type block struct{ Type, Text, Thinking string }

// blocks is a list of blocks, or a string in place of one block of text.
type blocks []block

func (b *blocks) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]block)(b))
	}
	*b = blocks{{Type: "text"}}
	return json.Unmarshal(data, &(*b)[0].Text)
}

// readTranscript returns the words of a session, and the numbers of the lines it could not read.
// Tool calls stay behind: their results are whatever the model read, secrets included.
func readTranscript(name string) (messages []message, damaged []int, err error) {
	file, _, err := limitio.Open(limitio.Disk, name)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	reader := vault.AsUTF8(bufio.NewReader(file))
	seen := map[string]bool{}
	for number := 1; err == nil; number++ {
		var data []byte
		if data, err = limitio.ReadLine(reader, maxFileSize); len(bytes.TrimSpace(data)) == 0 {
			continue
		}
		var line transcriptLine
		var mistyped *json.UnmarshalTypeError
		fault := json.Unmarshal(data, &line)
		switch {
		case errors.As(fault, &mistyped) && line.Type != "" && line.Type != "user" && line.Type != "assistant":
		case fault != nil || !utf8.Valid(data) || line.Type == "":
			damaged = append(damaged, number)
		case line.UUID == "" || !seen[line.UUID]:
			seen[line.UUID] = true
			if m, ok := line.message(); ok {
				messages = append(messages, m)
			}
		}
	}
	if limitio.IsTooLarge(err) {
		return nil, nil, fmt.Errorf("it has a line of over %s; remove that line", limitio.FormatSize(maxFileSize))
	} else if !errors.Is(err, io.EOF) {
		return nil, nil, fmt.Errorf("it cannot be read: %w", err)
	}
	return fillMissingTimes(messages), damaged, nil
}

// Claude Code writes these in the user's name.
var notTyped = []string{"<command-name>", "<command-message>", "<local-command-", "<system-reminder>", "<task-notification>", "[Request interrupted by user"}

func (l transcriptLine) message() (m message, ok bool) {
	if l.Type != "user" && l.Type != "assistant" || l.IsSidechain || l.IsMeta {
		return m, false
	}
	m = message{Role: l.Type, time: parseTime(l.Timestamp)}
	var texts []string
	for _, b := range l.Message.Content {
		switch {
		case b.Type == "thinking" && b.Thinking != "":
			m.Thinking = append(m.Thinking, b.Thinking)
		case b.Type != "text":
		case l.Type == "user" && slices.ContainsFunc(notTyped, func(prefix string) bool { return strings.HasPrefix(b.Text, prefix) }):
		default:
			texts = append(texts, b.Text)
		}
	}
	m.text = strings.Join(texts, "\n\n")
	if l.IsCompactSummary {
		m.Role = summaryRole
	} else if l.Message.Model == "<synthetic>" { // such as an API's error
		m.Source = "system"
	}
	return m, m.text != "" || m.Thinking != nil
}

package config

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/tidwall/gjson"
	"github.com/tidwall/jsonc"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gryphon/internal/base/lazyregexp"
	"gryphon/internal/base/textfmt"
)

const (
	serversShape  = `{"NAME": {"command": "...", "args": [], "env": {}}} or {"NAME": {"url": "...", "headers": {}}}`
	maxMCPServers = 200
)

// mcpWrapperKeys are the keys under which clients keep their servers.
var mcpWrapperKeys = []string{"mcpServers", "mcp_servers", "servers", "context_servers", "mcp"}

var (
	invalidNamePattern = lazyregexp.New(`[^A-Za-z0-9_-]+`)
	codeFencePattern   = lazyregexp.New("(?m)^[ \t]*```\\w*")
	commandWordPattern = lazyregexp.New(`"([^"]*)"|'([^']*)'|(\S+)`)
)

// NormalizeMCPServerName returns a name that every provider accepts, and that is not BrokerMCPServerName.
func NormalizeMCPServerName(name string) string {
	normalized := invalidNamePattern().ReplaceAllString(strings.TrimSpace(name), "_")
	switch {
	case strings.EqualFold(normalized, BrokerMCPServerName):
		return "other-" + normalized
	case normalized == "" || strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }):
		return fmt.Sprintf("%s-%.3x", cmp.Or(strings.Trim(normalized, "_"), "server"), sha256.Sum256([]byte(name)))
	}
	return normalized
}

// splitMCPServers returns the entries of a document, with or without a wrapper, by normalized name.
func splitMCPServers(data []byte) (map[string]gjson.Result, error) {
	document, err := parseJSONWithComments(data)
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Concat(mcpWrapperKeys, mcpWrapperKeys) { // VS Code's settings have mcp.servers
		if inner := document.Get(key); inner.Exists() && !isMCPEntry(inner) {
			document = inner
		}
	}
	if !document.IsObject() || isMCPEntry(document) {
		return nil, errors.New("expected JSON of the form " + serversShape)
	}
	entries := map[string]gjson.Result{}
	document.ForEach(func(key, entry gjson.Result) bool {
		name := NormalizeMCPServerName(key.Str)
		switch {
		case isCommentKey(key.Str) && !entry.IsObject():
		case entries[name].Exists():
			err = fmt.Errorf("two servers have the name %q; rename one", name)
		case len(entries) == maxMCPServers:
			err = fmt.Errorf("there are more than %d servers", maxMCPServers)
		default:
			entries[name] = entry
		}
		return err == nil
	})
	return entries, err
}

func isCommentKey(key string) bool { return strings.IndexAny(key, "$/_#") == 0 }

// isMCPEntry tells a server whose name is a wrapper key from a wrapper.
func isMCPEntry(value gjson.Result) bool {
	return slices.ContainsFunc([]string{"command", "url", "httpUrl", "serverUrl"}, func(key string) bool {
		return value.Get(key).Type == gjson.String || value.Get(key).IsArray()
	})
}

// parseJSONWithComments accepts a byte order mark, UTF-16, comments, trailing commas, a Markdown code fence, and
// members that were copied without their braces.
func parseJSONWithComments(data []byte) (gjson.Result, error) {
	data, _, err := transform.Bytes(textunicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(bytes.TrimRight(data, "\x00"), 0) >= 0 {
		return gjson.Result{}, errors.New("the text is not UTF-8; save it as UTF-8")
	}
	data = jsonc.ToJSON(codeFencePattern().ReplaceAll(bytes.TrimRight(data, "\x00\x1a"), nil))
	if trimmed := bytes.TrimSpace(data); len(trimmed) == 0 || trimmed[0] == '"' {
		data = jsonc.ToJSON(slices.Concat([]byte("{"), data, []byte("}")))
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		return gjson.Result{}, fmt.Errorf("line %d is not valid JSON (%w)", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), syntax)
	}
	return gjson.ParseBytes(data), nil
}

// parseMCPServers decodes a value of mcp_servers.
func parseMCPServers(data []byte) (map[string]MCPServer, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("the value is empty; give {} to remove every server")
	}
	entries, err := splitMCPServers(data)
	if err != nil {
		return nil, err
	}
	servers := map[string]MCPServer{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if servers[name], err = parseMCPEntry(entries[name]); err != nil {
			return nil, fmt.Errorf("server %q: %w", name, err)
		}
	}
	return servers, nil
}

// parseMCPEntry accepts the keys of the common clients, and ignores those that only grant rights or describe the server.
func parseMCPEntry(entry gjson.Result) (server MCPServer, err error) {
	if !entry.IsObject() {
		return server, errors.New(`expected an object with "command" or "url"`)
	}
	seenKeys := map[string]bool{}
	entry.ForEach(func(key, value gjson.Result) bool {
		if seenKeys[key.Str] && !isCommentKey(key.Str) {
			err = errors.New("the key appears twice")
		} else if value.Type != gjson.Null {
			err = server.setMember(strings.ToLower(strings.ReplaceAll(key.Str, "_", "")), value)
		}
		if seenKeys[key.Str] = true; err != nil {
			err = fmt.Errorf("%.50q: %w", key.Str, err)
		}
		return err == nil
	})
	if len(server.Args) == 0 && !strings.ContainsAny(strings.Split(server.Command, " ")[0], `/\$`) {
		server.splitCommandLine()
	}
	return server, err
}

// splitCommandLine handles a command such as "npx -y server".
func (m *MCPServer) splitCommandLine() {
	for index, match := range commandWordPattern().FindAllStringSubmatch(m.Command, -1) {
		if word := strings.Join(match[1:], ""); index == 0 {
			m.Command = word
		} else {
			m.Args = append(m.Args, word)
		}
	}
}

// setMember takes key in lower case and without underscores.
func (m *MCPServer) setMember(key string, value gjson.Result) (err error) {
	var items []string
	switch key {
	case "type", "transport", "transporttype":
		m.Type, err = parseMCPTransport(value)
	case "command", "cmd":
		if items, err = parseTextList(value); len(items) > 0 {
			m.Command, m.Args = strings.TrimSpace(items[0]), append(items[1:len(items):len(items)], m.Args...)
		}
	case "args":
		if value.Type == gjson.String && strings.Contains(value.Str, " ") {
			return errors.New(`expected a list with one item for each argument, such as ["-y", "server"]`)
		}
		items, err = parseTextList(value)
		m.Args = append(m.Args, items...)
	case "env", "envs", "environment":
		m.Env, err = parseTextMap(value)
	case "headers", "httpheaders":
		m.Headers, err = parseTextMap(value)
	case "url", "httpurl", "serverurl", "baseurl":
		m.URL, err = parseText(value)
		m.URL = strings.TrimSpace(m.URL)
	case "cwd", "workingdirectory":
		m.Cwd, err = parseText(value)
	case "includetools", "enabledtools", "tools":
		m.IncludeTools, err = parseTextList(value)
	case "excludetools", "disabledtools":
		m.ExcludeTools, err = parseTextList(value)
	case "disabled", "enabled":
		m.IsDisabled = m.IsDisabled || value.Bool() == (key == "disabled")
	case "envfile", "headershelper", "bearertokenenvvar", "envhttpheaders", "requestinit":
		return errors.New(`this key is not supported; put the values in "env" or "headers", with ${NAME} for a variable`)
	default:
		for _, knownKey := range []string{"command", "args", "env", "url", "headers", "disabled"} {
			if levenshtein.ComputeDistance(key, knownKey) == 1 {
				return fmt.Errorf("unknown key; did you mean %q?", knownKey)
			}
		}
	}
	if len(m.Args) == 0 {
		m.Args = nil
	}
	return err
}

func parseMCPTransport(value gjson.Result) (string, error) {
	switch strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(value.String())) {
	case "", "remote":
		return "", nil
	case MCPStdio, "local":
		return MCPStdio, nil
	case MCPHTTP, "streamablehttp", "streamable":
		return MCPHTTP, nil
	case MCPSSE:
		return MCPSSE, nil
	}
	return "", fmt.Errorf("the transport %q is not supported; use stdio, http or sse", textfmt.TruncateRunes(value.String(), 30))
}

// parseText also accepts a number or a boolean, such as a port.
func parseText(value gjson.Result) (string, error) {
	switch {
	case value.Type == gjson.JSON || value.Type == gjson.Null:
		return "", errors.New("expected a string")
	case strings.Contains(value.Str, "${input:"):
		return "", errors.New("${input:...} is not supported; use ${NAME} with an environment variable")
	case value.Type == gjson.String:
		return value.Str, nil
	}
	return value.Raw, nil
}

func parseTextList(value gjson.Result) (items []string, err error) {
	for _, element := range value.Array() {
		item, err := parseText(element)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

// parseTextMap also accepts ACP's list of objects with a name and a value.
func parseTextMap(value gjson.Result) (entries map[string]string, err error) {
	if value.Type != gjson.JSON {
		return nil, errors.New(`expected an object such as {"NAME": "value"}`)
	}
	entries = map[string]string{}
	value.ForEach(func(key, member gjson.Result) bool {
		if value.IsArray() {
			key, member = member.Get("name"), member.Get("value")
		}
		if key.Str == "" || strings.ContainsAny(key.Str, "=\x00\r\n") {
			err = errors.New(`expected an object such as {"NAME": "value"}, with no "=" or line break in a name`)
		} else if member.Type != gjson.Null {
			entries[key.Str], err = parseText(member)
		}
		return err == nil
	})
	return entries, err
}

package e2e

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

// A limitCase is a shell script that may use the functions of limitsPrelude: b runs the broker, and turn runs one turn
// in YOLO mode. The broker's data segment is limited to megabytes, above which it crashes.
type limitCase struct {
	name      string
	megabytes int
	script    string
	calls     []fakemodel.Call
	expected  []string
}

const limitsPrelude = `
b() { (ulimit -d $((MEGABYTES * 1024)); exec "$BIN/gryphon-broker" "$@"); }
turn() { b run --api "$PROVIDER" --mode yolo --output stream-json "$@"; }
repeat() { yes -- "$1" | tr -d '\n' | head -c "$2"; }
lines() { yes -- "$1" | head -c "$2"; }
create_parent() { F=$1; mkdir -p "$(dirname "$F")"; }
check_command() { (printf '{"shell":"%s","command":"' "$1"; cat; echo '"}') | b check --mode yolo --stdin; }
`

func (c limitCase) runScript(env *testEnv) {
	env.enqueueToolCalls(c.calls...)
	cmd := env.NewCommand("/bin/bash", "-c", limitsPrelude+c.script)
	// The limit includes every thread's stack, so GOMAXPROCS must not depend on the machine.
	cmd.Env = append(
		cmd.Env,
		fmt.Sprint("MEGABYTES=", c.megabytes),
		"BIN="+getNonRaceBinDirectory(),
		"PROVIDER="+env.provider,
		"GOMAXPROCS=2",
	)
	cmd.WaitDelay = testenv.Timeout
	result := env.runCommand(cmd)
	output := result.stdout + result.stderr
	if strings.Contains(output, "fatal error") || strings.Contains(output, "panic:") {
		env.t.Fatalf("the broker crashed with %d MB: %.300s", c.megabytes, result.stderr)
	}
	for _, expected := range c.expected {
		if !strings.Contains(output, expected) {
			env.t.Errorf("expected substring %q in the output", expected)
		}
	}
}

func runLimitCases(t *testing.T, cases []limitCase) {
	t.Parallel()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.runScript(newTestEnv(t, "anthropic", "vault")) })
	}
}

const turnCompletedJSON = `"stop":"completed"`

func expectParts(parts ...string) []string { return parts }

func TestFileSizeLimits(t *testing.T) {
	var cases []limitCase
	for _, file := range []struct{ path, command, limit, step string }{
		{".gryphon/rules.json", "b check ls", "4 MiB", "shorten it"},
		{"$GRYPHON_HOME/config/settings.json", "b check ls", "4 MiB", "shorten it"},
		{"$GRYPHON_HOME/config/models.json", "turn -p Hi", "4 MiB", "shorten it"},
		{".gryphon/provenance.json", "b provenance list", "128 MiB", "move it away"},
		{".gryphon/chats/.gitignore", "turn -p Hi", "128 MiB", "move it away"},
		{"Gryphon/Skills/long.md", "turn -p /long", "1 MiB", "put the long part in a note"},
		{".obsidian/plugins/gryphon/data.json", "b import", "256 MiB", "move it away"},
	} {
		name := file.path[strings.LastIndexByte(file.path, '/')+1:]
		run := func(setUp string) string {
			return fmt.Sprintf(`create_parent "%s"; %s "$F"; %s; `, file.path, setUp, file.command)
		}
		cases = append(
			cases,
			limitCase{
				name + " of 8 GiB",
				200,
				run("truncate -s 8G") + `stat -c 'kept %s' "$F"`,
				nil,
				expectParts(name, "larger than "+file.limit, file.step, "kept 8589934592"),
			},
			limitCase{name + " as a pipe", 200, run("mkfifo"), nil, expectParts(name, "not a regular file; move it away")},
		)
	}
	runLimitCases(t, append(cases, []limitCase{
		{
			"settings as a device",
			200,
			`create_parent .gryphon/rules.json; ln -s /dev/zero $F; b check ls`,
			nil,
			expectParts("not a regular file"),
		},
		{"settings as a directory", 200, `mkdir -p .gryphon/rules.json; b check ls`, nil, expectParts("not a regular file")},
		{
			"settings at the limit",
			200,
			`create_parent .gryphon/rules.json; (echo -n '{"private_paths":["Archive"]}'; repeat ' ' 4194275) > $F; b check 'cat Archive/Old.md'`,
			nil,
			expectParts("deny"),
		},
		{
			"many private paths",
			200,
			`b config add private_paths $(seq -f N%g.md 10000); touch N9999.md; b check 'grep -r a .'; b config add private_paths More.md`,
			nil,
			expectParts("Leave out", "at most 10,000 entries; name folders"),
		},
		{
			"nested pattern",
			200,
			`create_parent .gryphon/rules.json; echo "{\"custom_commands\":[\"$(repeat '(' 1M)$(repeat ')' 1M)\"]}" > $F; b check ls`,
			nil,
			expectParts("at most 10,000 bytes; split it"),
		},
		{
			"chats as a pipe",
			200,
			`create_parent .gryphon/chats; mkfifo $F; b history list`,
			nil,
			expectParts("cannot list the conversations"),
		},
		{
			"chat with an endless line",
			200,
			`turn -p Hi; truncate -s 8G .gryphon/chats/*.jsonl; turn --continue -p Hi`,
			nil,
			expectParts("a line of over 256 MiB; remove that line"),
		},
		{
			"chat full of something else",
			200,
			`turn -p Hi; lines y 40M >> .gryphon/chats/*.jsonl; b history list --json`,
			nil,
			expectParts("over 10,000 damaged lines"),
		},
		{
			"instructions",
			200,
			`truncate -s 8G CLAUDE.md; turn -p Hi`,
			nil,
			expectParts("larger than 1 MiB; shorten the file", turnCompletedJSON),
		},
		{
			"Obsidian's layout as a pipe",
			200,
			`create_parent .obsidian/workspace.json; mkfifo $F; turn -p Hi`,
			[]fakemodel.Call{fakemodel.NewShellCall("touch -c Plan.md; seq 3 | awk 1 > New.md")},
			expectParts(turnCompletedJSON),
		},
		{
			"linked notes",
			200,
			`truncate -s 8G A.md; mkfifo B.md; turn -p 'See [[A]] and @B.md'`,
			nil,
			expectParts(turnCompletedJSON),
		},
		{
			"attached image",
			200,
			`printf '\x89PNG\r\n\x1a\n' > a.png; truncate -s 8G a.png; turn -p 'See @a.png'`,
			nil,
			expectParts("larger than 32 MiB; scale it down", turnCompletedJSON),
		},
		{
			"image of many pixels",
			200,
			`printf '` + buildPNGHeader(60_000) + `' > a.png; turn -p Hi`,
			[]fakemodel.Call{fakemodel.NewReadCall("a.png")},
			expectParts("over 70 megapixels; make a smaller copy"),
		},
		{
			"PDF",
			200,
			`echo %PDF-1.7 > a.pdf; truncate -s 11M a.pdf; turn -p Hi`,
			[]fakemodel.Call{fakemodel.NewReadCall("a.pdf")},
			expectParts("at most 10 MB; split it"),
		},
	}...))
}

// buildPNGHeader returns the header of a PNG of side by side pixels, escaped for printf.
func buildPNGHeader(side uint32) (escaped string) {
	chunk := append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte("IHDR"), side), side), 8, 6, 0, 0, 0)
	header := append([]byte("\x89PNG\r\n\x1a\n\x00\x00\x00\r"), chunk...)
	for _, b := range binary.BigEndian.AppendUint32(header, crc32.ChecksumIEEE(chunk)) {
		escaped += fmt.Sprintf(`\x%02x`, b)
	}
	return escaped
}

func TestStreamSizeLimits(t *testing.T) {
	const tooLarge = `"rule":"too-large"`
	runLimitCases(t, []limitCase{
		{"endless prompt", 250, `yes | turn`, nil, expectParts("larger than 16 MiB; put long text in a note")},
		{"long prompt", 1000, `lines 'Some words.' 16M | turn`, nil, expectParts(turnCompletedJSON)},
		{
			"line for check",
			250,
			`(head -c 400M /dev/zero; echo; echo '{"command":"ls"}') | b check --mode yolo --stdin`,
			nil,
			expectParts("larger than 16 MiB", `"allow"`),
		},
		{
			"message of an editor",
			200,
			`(echo -n '{"id":7,"a":"'; head -c 400M /dev/zero; echo; until [ -s out ]; do sleep 0.05; done) | b acp > out; cat out`,
			nil,
			expectParts(`"id":7`, "larger than 10 MiB; send less"),
		},
		{
			"lines that PowerShell saved",
			200,
			`printf '{"command":"rm Plan.md"}\r\n' | iconv -t UTF-16 | b check --mode yolo --stdin`,
			nil,
			expectParts(`"rule":"delete"`),
		},
		{
			"call through the hook",
			800,
			`printf 'token\nnowhere' > ticket; (ulimit -d $((MEGABYTES * 1024)); yes | "$BIN/gryphon-hook" ticket); echo "exit $?"`,
			nil,
			expectParts("larger than 128 MiB; split", "exit 2"),
		},
		{"long command", 200, `repeat a 3M | check_command bash`, nil, expectParts(tooLarge, "larger than 2 MiB", "Split it")},
		{
			"long document in a command",
			200,
			`(echo -n 'cat > a.md <<E\n'; repeat 'Some words.\n' 1950000; echo -n E) | check_command bash`,
			nil,
			expectParts(`"allow"`),
		},
		{"nested bash", 400, `repeat '$(' 1M | check_command bash`, nil, expectParts(tooLarge, "more than 10,000")},
		{"nested PowerShell", 200, `repeat '(' 1M | check_command powershell`, nil, expectParts(tooLarge, "more than 64 deep")},
		{"nested cmd", 200, `repeat '(' 1M | check_command cmd`, nil, expectParts(tooLarge, "more than 64 deep")},
		{"braces", 200, `repeat '{a,b}' 200 | check_command bash`, nil, expectParts(tooLarge, "over 4,096 words")},
		{
			"doubling",
			200,
			`(echo -n a=xxxx; repeat ';a=$a$a' 420) | check_command bash`,
			nil,
			expectParts(tooLarge, "far more than its own length"),
		},
		{
			"wildcards",
			600,
			`(echo -n ls; repeat ' *' 1M) | check_command bash`,
			nil,
			expectParts(tooLarge, "over 200,000 files"),
		},
		{
			"shell output",
			200,
			`turn -p Hi`,
			[]fakemodel.Call{fakemodel.NewShellCall("yes | head -c 300M")},
			expectParts("Output cut", turnCompletedJSON),
		},
	})
}

func TestNoteSizeLimits(t *testing.T) {
	type input = map[string]any
	var (
		links  = fakemodel.NewToolCall("Links", input{"file_path": "Plan.md"})
		grep   = fakemodel.NewToolCall("Grep", input{"pattern": "Needle", "output_mode": "content", "-n": true})
		rename = fakemodel.NewToolCall("Rename", input{"file_path": "Plan.md", "new_path": "Sown.md"})
		edit   = fakemodel.NewEditCall("N.md", "Needle", "Pin")
	)
	calls := func(calls ...fakemodel.Call) []fakemodel.Call { return calls }
	note := func(content string) string {
		return `(` + content + `; echo; echo 'Needle [[Plan]]') > N.md; turn -p Hi`
	}
	runLimitCases(t, []limitCase{
		{
			"one long line",
			600,
			note(`repeat 'word ' 30M`),
			calls(grep, links, rename, fakemodel.NewEditCall("N.md", "Pin", "Nail"), edit),
			expectParts("N.md:2:Needle", "N.md:2: Needle", "updated 1 link", "not found", "1 occurrence"),
		},
		{"many short lines", 400, note(`lines $'a\r' 15M`), calls(edit, rename), expectParts("1 occurrence", "updated 1 link")},
		{
			"replacing many lines",
			300,
			note(`lines a 15M`),
			calls(fakemodel.NewWriteCall("N.md", "Short.")),
			expectParts("Replaced N.md"),
		},
		{
			"too long to change",
			450,
			note(`repeat 'word ' 60M`),
			calls(grep, edit, links),
			expectParts(
				"N.md:2:Needle",
				"larger than the 32 MiB",
				"use a shell command",
				"Could not be read: N.md",
				"up to 32 MiB",
			),
		},
		{
			"too long a line to search",
			450,
			note(`repeat 'word ' 70M`),
			calls(grep),
			expectParts("Could not be read: N.md", "lines of up to 64 MiB"),
		},
		{"nested brackets", 300, note(`repeat '[' 15M`), calls(links), expectParts("N.md:2: Needle")},
		{"many links", 300, note(`lines '- [[Plan]]' 1100000`), calls(rename), expectParts("updated 100001 links")},
		{
			"too many links",
			400,
			note(`repeat '[[Plan]]' 15M`),
			calls(links),
			expectParts("Could not be read: N.md", "200,000 links"),
		},
		{
			"long properties",
			300,
			note(`echo ---; echo aliases:; lines '- a' 15M; echo ---`),
			calls(links),
			expectParts(": Needle [[Plan]]"),
		},
		{
			"long card",
			300,
			`(echo -n '{"nodes":[{"text":"'; repeat a 15M; echo ' [[Plan]]"}]}') > N.canvas; turn -p Hi`,
			calls(links),
			expectParts("N.canvas:1:"),
		},
		{
			"deep directories",
			200,
			`create_parent $(repeat d/ 2000)N.md; echo 'Needle [[Plan]]' > $F; turn -p Hi`,
			calls(grep, links),
			expectParts("d/N.md:1:Needle", "d/N.md:1: Needle"),
		},
	})
}

// startEndlessServer returns the URL of a server that sends start, then repeated until the client disconnects. Requests
// for which intercept returns true are left to intercept.
func startEndlessServer(
	t *testing.T,
	contentType, start, repeated string,
	intercept func(http.ResponseWriter, *http.Request) bool,
) string {
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if intercept(reply, r) {
			return
		}
		reply.Header().Set("Content-Type", contentType)
		block := strings.Repeat(repeated, 1+1<<16/len(repeated))
		for _, err := io.WriteString(reply, start); err == nil; {
			_, err = io.WriteString(reply, block)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestReplySizeLimit(t *testing.T) {
	runForEachProvider(t, apis, func(t *testing.T, env *testEnv) {
		url := startEndlessServer(
			t,
			"text/event-stream",
			`data: {"a":"`,
			"a",
			func(reply http.ResponseWriter, r *http.Request) bool {
				if r.Method == http.MethodGet { // a request for the model's metadata
					http.NotFound(reply, r)
				}
				return r.Method == http.MethodGet
			},
		)
		env.Env = append(env.Env, "ANTHROPIC_BASE_URL="+url, "OPENAI_BASE_URL="+url, "GOOGLE_GEMINI_BASE_URL="+url)
		limitCase{
			megabytes: 300,
			script:    "turn -p Hi | cut -c-500",
			expected:  expectParts("larger than 128 MiB", "Ask for less"),
		}.runScript(
			env,
		)
	})
}

func TestMCPResultSizeLimit(t *testing.T) {
	t.Parallel()
	server := mcp.NewServer(&mcp.Implementation{Name: "big", Version: "1"}, nil)
	server.AddTool(&mcp.Tool{Name: "dump", InputSchema: map[string]any{"type": "object"}}, nil)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	for contentType, start := range map[string]string{"application/json": `{"a":"`, "text/event-stream": `data: {"a":"`} {
		url := startEndlessServer(t, contentType, start, "a", func(reply http.ResponseWriter, r *http.Request) bool {
			body, _ := io.ReadAll(r.Body)
			isCall := bytes.Contains(body, []byte("tools/call"))
			r.Body = io.NopCloser(bytes.NewReader(body))
			if !isCall {
				handler.ServeHTTP(reply, r)
			}
			return !isCall
		})
		env := newTestEnv(t, "anthropic", "vault")
		env.setConfig("mcp_servers", fmt.Sprintf(`{"big":{"url":%q}}`, url))
		limitCase{
			"",
			600,
			"turn -p Hi",
			[]fakemodel.Call{fakemodel.NewToolCall("mcp__big__dump", nil)},
			expectParts("larger than 64 MiB; ask for less", turnCompletedJSON),
		}.runScript(
			env,
		)
	}
}

func TestCLILineSizeLimit(t *testing.T) {
	runForEachProvider(t, clis[:1], func(_ *testing.T, env *testEnv) {
		env.replaceCLI(forwardVersionScript + "exec cat /dev/zero")
		limitCase{
			megabytes: 600,
			script:    "b run --cli claude -p Hi",
			expected:  expectParts("larger than 256 MiB; ask for less"),
		}.runScript(
			env,
		)
	})
}

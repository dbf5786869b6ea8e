package streamjson

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tidwall/gjson"
)

type lineDecoder interface {
	Decode(line gjson.Result) []Decoded
}

func decodeAll(decoder lineDecoder, lines ...string) (events []Decoded) {
	for _, line := range lines {
		events = append(events, decoder.Decode(gjson.Parse(line))...)
	}
	return events
}

func TestReadLinesKeepsLongLinesAndDropsACutOne(t *testing.T) {
	long := strings.Repeat("x", 200_000) + "\n"
	var actual []string
	err := ReadLines(iotest.HalfReader(strings.NewReader("a\n"+long+"b\n{\"cut")), func(line string) { actual = append(actual, line) })
	if err != nil || !slices.Equal(actual, []string{"a\n", long, "b\n"}) {
		t.Errorf("got %d lines, %v", len(actual), err)
	}
}

func TestClaudeCostIsPerTurn(t *testing.T) {
	events := decodeAll(&ClaudeDecoder{CostSoFar: 1}, `{"type":"result","total_cost_usd":1.5}`, `{"type":"result","total_cost_usd":1.75}`)
	if first, second := *events[0].Usage.CostUSD, *events[2].Usage.CostUSD; first != 0.5 || second != 0.25 {
		t.Errorf("the turns cost %v and %v", first, second)
	}
}

func TestClaudeTextComesOnceWhetherStreamedOrNot(t *testing.T) {
	events := decodeAll(&ClaudeDecoder{},
		`{"type":"stream_event","event":{"type":"message_start","message":{"id":"1"}}}`,
		`{"type":"stream_event","event":{"delta":{"type":"text_delta","text":"one"}}}`,
		`{"type":"assistant","message":{"id":"1","content":[{"type":"text","text":"one"}]}}`,
		`{"type":"assistant","parent_tool_use_id":"t","message":{"id":"2","content":[{"type":"text","text":"a subagent's"}]}}`,
		`{"type":"assistant","message":{"id":"3","content":[{"type":"text","text":"two"}]}}`)
	if len(events) != 3 || events[0].Text != "one" || events[1].Type != Retry || events[2].Text != "two" {
		t.Errorf("got %+v", events)
	}
}

func TestCodexSubagentCannotEndTheTurn(t *testing.T) {
	events := decodeAll(&CodexDecoder{Thread: "main"},
		`{"method":"item/agentMessage/delta","params":{"threadId":"sub","delta":"x"}}`,
		`{"method":"turn/completed","params":{"threadId":"sub","turn":{"status":"completed"}}}`,
		`{"method":"item/completed","params":{"threadId":"sub","item":{"type":"commandExecution","id":"c","status":"failed","exitCode":1}}}`)
	if len(events) != 1 || events[0].Type != ToolResult || !events[0].HasRun || !events[0].IsError {
		t.Errorf("got %+v", events)
	}
}

func FuzzDecodersGiveWritableEvents(f *testing.F) {
	for _, seed := range []string{
		`{"type":"assistant","message":{"content":[{"type":"tool_use","id":"a","name":"Bash","input":{"command":}}]}}`,
		`{"type":"result","is_error":true,"total_cost_usd":1e999,"status":"error"}`,
		`{"type":"tool_use","parameters":{"a":[1,`,
		`{"method":"turn/completed","params":{"turn":{"error":{"codexErrorInfo":{"x":{"httpStatusCode":null}}}}}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		for _, decoder := range []lineDecoder{&ClaudeDecoder{}, &CodexDecoder{}, &GeminiDecoder{}} {
			for _, event := range decodeAll(decoder, line) {
				if err := Write(io.Discard, event.Event); err != nil || (event.Stop == Failed || event.Type == Retry) && event.Error == nil {
					t.Errorf("%+v: %v", event, err)
				}
			}
		}
	})
}

func TestCodexReroutedRequestEmitsANoticeAndUsageForTheNewModel(t *testing.T) {
	events := decodeAll(&CodexDecoder{},
		`{"method":"turn/started","params":{}}`,
		`{"method":"model/rerouted","params":{"fromModel":"large","toModel":"small"}}`,
		`{"method":"thread/tokenUsage/updated","params":{"tokenUsage":{"last":{"inputTokens":9}}}}`)
	if len(events) != 2 || !strings.Contains(events[0].Text, "small") || events[1].Model != "small" {
		t.Errorf("got %+v", events)
	}
}

func TestCodexKeepsThePartsOfASummaryApart(t *testing.T) {
	text := ""
	for _, event := range decodeAll(&CodexDecoder{},
		`{"method":"item/reasoning/summaryPartAdded","params":{"summaryIndex":0}}`, `{"method":"item/reasoning/summaryTextDelta","params":{"delta":"One."}}`,
		`{"method":"item/reasoning/summaryPartAdded","params":{"summaryIndex":1}}`, `{"method":"item/reasoning/summaryTextDelta","params":{"delta":"Two."}}`) {
		text += event.Text
	}
	if text != "One.\n\nTwo." {
		t.Errorf("got %q", text)
	}
}

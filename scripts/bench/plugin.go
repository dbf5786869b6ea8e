package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"time"
)

func init() { subjects["plugin"] = benchPlugin }

// benchPlugin has plugin/test/bench.ts drive the built plugin in Chromium.
func benchPlugin(string) ([]row, error) {
	cmd := exec.Command("make", "--silent", "--no-print-directory", "plugin-figures")
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	var figures map[string]float64
	if err := json.Unmarshal(output, &figures); err != nil {
		return nil, err
	}
	ms := func(name string) time.Duration { return time.Duration(figures[name] * float64(time.Millisecond)) }
	const longTask = 50 * time.Millisecond
	const firstTextTolerance = 20 * time.Millisecond
	compareFirstText := func(provider, title string) row {
		chatTime := ms(provider + "ChatFirstText")
		return row{
			"Plugin: first text of an inline edit on " + title, ms(provider + "InlineFirstText"),
			fmt.Sprintf("a warm chat turn's %d ms, plus 20 ms", chatTime.Milliseconds()), chatTime + firstTextTolerance, 1,
		}
	}
	return []row{
		{fmt.Sprintf("Plugin (main.js %.0f KB): open a chat of 5,000 messages", figures["bundleBytes"]/1000), ms("openLong"), "one of 50", ms("openShort"), 2},
		{fmt.Sprintf("Plugin: CPU per keystroke at the top of that chat (%.0f messages mounted)", figures["mounted"]), ms("typingLong"), "an empty chat", ms("typingEmpty"), 2},
		{"Plugin: longest task while 200 KB streams in 20-byte pieces", ms("longestTask"), "a long task", longTask, 1},
		{"Plugin: the same, in CPU time", ms("longestTaskCPU"), "a long task", longTask, 1},
		{"Plugin: longest task in CPU time, inline edit of a 1 MB note with 21 changes", ms("inlineFewChangesCPU"), "a long task", longTask, 1},
		{"Plugin: the same with 63,600 changes", ms("inlineManyChangesCPU"), "a long task", longTask, 1},
		{"Plugin: the same while an inline edit streams 200 KB", ms("inlineStreamingCPU"), "a long task", longTask, 1},
		{"Plugin: the same for the review diffs of a 1 MB note", ms("diffParagraphsCPU"), "a long task", longTask, 1},
		{"Plugin: the same if that note is one line", ms("diffOneLineCPU"), "a long task", longTask, 1},
		compareFirstText("anthropic", "the Anthropic API"),
		compareFirstText("claude", "Claude Code"),
	}, nil
}

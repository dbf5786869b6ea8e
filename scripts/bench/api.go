package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"gryphon/internal/fakemodel"
)

func init() { subjects["api"] = benchAPI }

// benchAPI times a whole one-prompt run, from start to exit, against an instant
// model that streams 2,000 pieces. The peer is Claude Code on the same server.
func benchAPI(scratch string) ([]row, error) {
	root, err := filepath.Abs(".")
	if err != nil {
		return nil, err
	}
	server := fakemodel.StartServer()
	defer server.Close()
	reply := strings.Repeat("Sixteen letters.", 2000)
	oneRun := func(program string, args ...string) func() error {
		return func() error {
			server.EnqueueSteps(fakemodel.Step{Text: reply})
			cmd := exec.Command(filepath.Join(root, program), append(args, "-p", "hi")...)
			cmd.Dir = scratch
			cmd.Env = []string{
				"HOME=" + scratch, "PATH=/usr/bin:/bin", "GRYPHON_SYSTEM_ROOT=" + scratch, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
				"ANTHROPIC_API_KEY=dummy", "OPENAI_API_KEY=dummy", "GEMINI_API_KEY=dummy",
				"ANTHROPIC_BASE_URL=" + server.URL, "OPENAI_BASE_URL=" + server.URL + "/v1", "GOOGLE_GEMINI_BASE_URL=" + server.URL,
			}
			if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), reply) {
				return fmt.Errorf("%s %v did not print the reply (%v): %.300s", program, args, cmd.ProcessState, out)
			}
			return nil
		}
	}
	apis := []string{"anthropic", "openai", "google"}
	contenders := []func() error{oneRun("scripts/clis/node_modules/.bin/claude")}
	for _, api := range apis {
		contenders = append(contenders, oneRun("bin/gryphon-broker", "run", "--api", api))
	}
	times, err := interleave(9, contenders...)
	if err != nil {
		return nil, err
	}
	var rows []row
	for i, api := range apis {
		rows = append(rows, row{label: "One prompt, start to exit, --api " + api, ours: times[i+1], against: "claude -p", theirs: times[0], maxRatio: 0.5})
	}
	return rows, nil
}

package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/creack/pty"

	"gryphon/internal/testenv"
)

const (
	installedSkillCount = 200
	// skillTopicPrefix precedes the arguments in the expanded text of each skill.
	skillTopicPrefix = "Apply the steps to "
)

var skillVendorDirectories = []string{".claude", ".agents", ".codex", ".gemini"}

func init() {
	subjects["skills-api"] = func(scratch string) ([]row, error) {
		return benchSkills(scratch, "--api", "anthropic", 61, 50*time.Millisecond)
	}
	for _, cli := range []string{"claude", "codex"} {
		subjects["skills-"+cli] = func(scratch string) ([]row, error) {
			return benchSkills(scratch, "--cli", cli, 41, 150*time.Millisecond)
		}
	}
	// Gemini CLI answers from a spare process, which starts after each turn.
	subjects["skills-gemini"] = func(scratch string) ([]row, error) { return benchSkills(scratch, "--cli", "gemini", 11, typingTime) }
}

// installSkills writes half of the skills to the vault and half to the home directory, each with a side file.
func installSkills(env *testenv.Environment, skillCount int, vendorDirectories ...string) (err error) {
	body := strings.Repeat("Follow this step, and check its result before the next one.\n", 80)
	for index := range skillCount {
		root := []string{env.Vault, env.Home}[index%2]
		vendor := vendorDirectories[index/2%len(vendorDirectories)]
		name := fmt.Sprintf("procedure-%03d", index)
		err = errors.Join(err, testenv.WriteFiles(filepath.Join(root, vendor, "skills", name), map[string]string{
			"SKILL.md": fmt.Sprintf("---\nname: %s\ndescription: Procedure %d for notes, links and tags. Use it when the user "+
				"asks to review, sort or summarise the notes of project %[2]d.\n---\n%s$ARGUMENTS.\n%s", name, index, skillTopicPrefix, body),
			"references/DETAILS.md": body,
		}))
	}
	return err
}

// benchSkills compares two open chats, of which one has the skills. pause separates the turns.
func benchSkills(scratch, flag, provider string, roundCount int, pause time.Duration) ([]row, error) {
	var contenders []func() (time.Duration, error)
	for _, hasSkills := range []bool{true, false} {
		env, err := newTestEnvBelow(scratch)
		if err != nil {
			return nil, err
		}
		defer env.Close()
		if hasSkills {
			if err := installSkills(env, installedSkillCount, skillVendorDirectories...); err != nil {
				return nil, err
			}
		}
		cmd := env.NewBrokerCommand("run", flag, provider, "--output", "stream-json")
		terminal, err := pty.Start(cmd)
		if err != nil {
			return nil, err
		}
		chat := attachTerminal(cmd, terminal)
		defer chat.close()
		contenders = append(contenders, func() (time.Duration, error) {
			time.Sleep(pause)
			duration, err := chat.timeFirstText(env, "hi", `"turn_end"`)
			if requests := env.Model.GetRequests(); err == nil && hasSkills != requests[len(requests)-1].ContainsText("procedure-000") {
				err = fmt.Errorf("the request to %s does not match hasSkills = %t", provider, hasSkills)
			}
			return duration, err
		})
	}
	times, err := interleaveTimed(roundCount, contenders...)
	if err != nil {
		return nil, err
	}
	label := fmt.Sprintf("Enter to first text, %d skills, %s", installedSkillCount, provider)
	return []row{{label, times[0], "the same without skills, plus 5 ms", times[1] + 5*time.Millisecond, 1}}, nil
}

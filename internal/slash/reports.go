package slash

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"gryphon/internal/app"
	"gryphon/internal/base/textfmt"
	"gryphon/internal/session"
	"gryphon/streamjson"
)

func describeContext(usage streamjson.Tokens) string {
	percent, isKnown := usage.Percent()
	usedTokens := textfmt.FormatThousands(usage.Context)
	switch {
	case usage.Context == 0:
		return "Context: measured with the next reply"
	case !isKnown:
		return fmt.Sprintf("Context: %s tokens; the size of this model's window is not known", usedTokens)
	}
	return fmt.Sprintf("Context: %s of %s tokens (%d%%)", usedTokens, textfmt.FormatThousands(usage.Window), percent)
}

func describeCost(state streamjson.State) string {
	switch cost := state.Usage.CostUSD; {
	case cost == nil && state.Unpriced:
		return "Cost: unknown, as there is no price for this model"
	case cost == nil:
		return "Cost: nothing yet"
	case state.Unpriced:
		return fmt.Sprintf("Cost: $%.4f at list prices, plus turns whose price is unknown", *cost)
	default:
		return fmt.Sprintf("Cost: $%.4f at list prices", *cost)
	}
}

func (c invocation) postList(items ...string) session.Outcome {
	return c.postText("%s", formatList(items...))
}

func runContext(c invocation) session.Outcome {
	usage := c.session.GetState().Usage
	if usage.Context == 0 || usage.Window == 0 {
		return c.postList(describeContext(usage))
	}
	formatRemaining := func(percent int64) string {
		return textfmt.FormatThousands(max(usage.Window*percent/100-usage.Context, 0))
	}
	remaining := fmt.Sprintf("Left: %s tokens; %s until %d%%, %s until %d%%", formatRemaining(100),
		formatRemaining(session.WarningPercent), session.WarningPercent,
		formatRemaining(session.CompactionPercent), session.CompactionPercent)
	return c.postList(describeContext(usage), remaining, c.session.DescribeCompaction())
}

func runCost(c invocation) session.Outcome {
	return c.postText("%s", describeCost(c.session.GetState()))
}

func runUsage(c invocation) session.Outcome {
	info, err := c.session.GetChat().Info()
	if err != nil {
		return c.postError(err)
	}
	state := c.session.GetState()
	usage := state.Usage
	return c.postList(
		fmt.Sprint("Prompts: ", info.Prompts),
		fmt.Sprintf("Tokens in: %s, of which %s were read from the cache",
			textfmt.FormatThousands(usage.Input+usage.CacheRead+usage.CacheWrite), textfmt.FormatThousands(usage.CacheRead)),
		"Tokens out: "+textfmt.FormatThousands(usage.Output), describeContext(usage), describeCost(state))
}

func runStatus(c invocation) session.Outcome {
	sandboxState := c.session.WaitForSandboxState()
	state := c.session.GetState()
	return c.postList(
		"Provider: "+cmp.Or(state.Provider, "none found"), "Model: "+cmp.Or(state.Model, session.ProviderDefault),
		"Effort: "+cmp.Or(state.Effort, session.ProviderDefault), "Mode: "+state.Mode+" ("+app.DescribeMode(state.Mode)+")",
		"Sandbox: "+string(sandboxState)+" ("+app.DescribeSandbox(c.session, sandboxState)+")",
		describeContext(state.Usage), describeCost(state), "Vault: "+c.session.Settings.Get().Vault, "Conversation: "+state.ChatID)
}

func runSettings(c invocation) session.Outcome {
	if err := c.session.Settings.Reload(); err != nil {
		return c.postError(err)
	}
	var lines []string
	for _, setting := range app.ListSettings(c.session.Settings.Get()) {
		if value, err := json.Marshal(setting.Value); err == nil && len(setting.SetIn) > 0 {
			lines = append(lines, fmt.Sprintf("`%s`: %s", setting.Key, value))
		}
	}
	text := "Every setting has its default."
	if len(lines) > 0 {
		text = "These settings have been changed:\n\n" + formatList(lines...)
	}
	text += "\n\nSee all with `gryphon-broker config list`, and change one with `gryphon-broker config set KEY VALUE`."
	return c.postResult(streamjson.Event{Text: text, Open: "settings"}, nil)
}

func runDoctor(c invocation) session.Outcome {
	s := c.session
	settingsErr := s.Settings.Reload()
	settings, state := s.Settings.Get(), s.GetState()
	findings := app.RunDiagnostics(c.ctx, app.DiagnosticsRequest{
		VaultPaths: settings.VaultPaths, Providers: s.GetProviders(),
		Chat: &app.ChatStatus{
			Settings: settings, SettingsError: settingsErr, Skills: s.Settings.ReloadSkills(),
			Provider: state.Provider, IsGuarded: state.Guarded,
		},
	})
	var lines []string
	for _, finding := range findings {
		status := "ok"
		switch finding.Status {
		case app.StatusProblem:
			status = "PROBLEM"
		case app.StatusOff:
			status = "off"
		}
		lines = append(lines, status+": "+finding.Name+": "+finding.Detail)
	}
	return c.postList(lines...)
}

func runVersion(c invocation) session.Outcome { return c.postText("Gryphon %s", app.Version) }

func runHelp(c invocation) session.Outcome {
	var builtInLines, skillLines []string
	for _, command := range ListCommands(c.session) {
		line := fmt.Sprintf("`%s`: %s", strings.TrimSpace("/"+command.Name+" "+command.Hint), command.Description)
		if command.IsSkill {
			skillLines = append(skillLines, line)
		} else {
			builtInLines = append(builtInLines, line)
		}
	}
	text := "Commands:\n\n" + formatList(builtInLines...)
	if len(skillLines) > 0 {
		text += "\n\nSkills:\n\n" + formatList(skillLines...)
	}
	text += "\n\nSend a note or an image along with `[[its name]]`. " +
		"`@path`, or `@\"a path with spaces\"`, points the model to a note."
	return c.postResult(streamjson.Event{Text: text, Open: "help"}, nil)
}

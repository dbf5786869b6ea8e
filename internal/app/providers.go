package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"gryphon/internal/agent"
	"gryphon/internal/agent/cli"
	"gryphon/internal/base/remedy"
	"gryphon/internal/config"
	"gryphon/internal/guard"
	"gryphon/internal/keys"
	"gryphon/internal/provider"
	"gryphon/spawn"
	"gryphon/streamjson"
)

const (
	detectTimeout = 10 * time.Second
	verifyTimeout = 90 * time.Second
)

// DetectProvider reports the version of a CLI, or the source of an API's key. It sends no request to a model.
func DetectProvider(ctx context.Context, p provider.Provider, settings config.Settings) (Finding, error) {
	if p.CLIVendor == nil {
		source, err := keys.Open(settings.Device).Where(p.Name)
		if !p.IsAvailable(settings) {
			return Finding{Name: p.Name, Status: StatusAbsent, Detail: "Not connected: it needs an API key"}, err
		}
		if p.IsKeyWithheld(settings) {
			source = ""
		}
		return newFinding(p.Name, describeConnection(source, settings.BaseURLs[p.Name]), nil), err
	}
	ctx, cancel := context.WithTimeout(ctx, detectTimeout)
	defer cancel()
	finding := checkCLI(ctx, p, settings, p.CLIVendor.Detect)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return finding, fmt.Errorf("%s did not report its version within %v; reinstall it, or connect another model",
			p.Title, detectTimeout)
	}
	if finding.Status == StatusOK && !finding.Untested {
		finding.Detail = "Version " + finding.Version + " is installed"
	}
	return finding, nil
}

// describeConnection describes an available API provider. keySource is a result of keys.Store.Where.
func describeConnection(keySource, baseURL string) string {
	var parts []string
	if baseURL != "" {
		parts = append(parts, "the server at "+baseURL)
	}
	switch keySource {
	case "":
	case keys.InKeyring, keys.InFile:
		parts = append(parts, "the key saved on this device")
	default:
		parts = append(parts, "the key in the environment variable "+keySource)
	}
	return "Uses " + cmp.Or(strings.Join(parts, " and "), "your cloud login")
}

// VerifyProvider sends one short prompt without tools, and stores nothing.
func VerifyProvider(ctx context.Context, p provider.Provider, settings config.Settings) (Finding, error) {
	ctx, cancel := context.WithTimeout(ctx, verifyTimeout)
	defer cancel()
	modelName := "The model"
	spec := newProbeSpec(p, settings, func(event streamjson.Event) { modelName = cmp.Or(event.Model, modelName) })
	spec.MaxTurns = 1
	_, err := agent.RunQuery(ctx, p.Launch, settings, agent.Query{
		Spec:  spec,
		Input: agent.Input{Text: "Reply with the word OK."},
		Guard: guard.Config{Policy: settings.Policy(), ApprovalTimeout: verifyTimeout},
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("no answer came within %v", verifyTimeout)
	}
	return newFinding(p.Name, modelName+" answered, and the guard is verified.", err), err
}

// newProbeSpec describes an agent in the vault's root directory, with no instructions.
func newProbeSpec(p provider.Provider, settings config.Settings, emit func(streamjson.Event)) agent.Spec {
	selection := agent.ModelSelection{Provider: p.Name, Model: settings.Models[p.Name]}
	spec := agent.NewSpec(selection, config.Settings{VaultPaths: settings.VaultPaths, Cwd: settings.Vault})
	spec.Instructions, spec.Emit = "", emit
	return spec
}

// checkProviders omits rows without a vendor. The CLIs are checked concurrently, since each takes seconds.
func checkProviders(ctx context.Context, providers provider.Table, settings config.Settings) []Finding {
	findings := make([]Finding, len(providers))
	var group sync.WaitGroup
	for i, p := range providers {
		if p.CLIVendor != nil {
			group.Go(func() { findings[i] = checkCLI(ctx, p, settings, p.CLIVendor.Inspect) })
		} else if p.APIVendor != nil {
			findings[i] = checkAPI(p, settings)
		}
	}
	group.Wait()
	for _, p := range providers {
		findings = append(findings, checkDisabledSetup(p, settings)...)
	}
	for _, detail := range ListMCPProblems(settings) {
		findings = append(findings, Finding{Name: "MCP servers", Status: StatusOff, Detail: detail})
	}
	return slices.DeleteFunc(findings, func(finding Finding) bool { return finding.Name == "" })
}

func checkAPI(p provider.Provider, settings config.Settings) Finding {
	if !p.IsAvailable(settings) {
		return Finding{Name: p.Name, Status: StatusAbsent, Detail: "No key. " +
			remedy.StoreKeyOrSetVariable.Format(p.Name, p.APIVendor.KeyVariables[0])}
	}
	login, err := p.DescribeLogin(settings)
	detail := "Login: " + login + "." + remedy.TestKey.Format(p.Name)
	finding := newFinding(p.Name, detail, err)
	if err == nil {
		finding.Login = login
	}
	return finding
}

type inspectFunc func(context.Context, config.Settings, agent.Spec) (cli.Report, error)

func checkCLI(ctx context.Context, p provider.Provider, settings config.Settings, inspect inspectFunc) Finding {
	var notices []string // emitted only during the lookup, so no lock is needed
	spec := newProbeSpec(p, settings, func(event streamjson.Event) {
		if event.Type == streamjson.Notice {
			notices = append(notices, event.Text)
		}
	})
	if err := spec.AttachTemporaryGuard(guard.Config{Policy: settings.Policy(), ApprovalTimeout: time.Second}); err != nil {
		return newProblem(p.Name, err.Error())
	}
	report, err := inspect(ctx, settings, spec)
	status, sentences := StatusOK, append(describeReport(report, p.CLIVendor.MinVersion), notices...)
	switch {
	case err == nil:
	case settings.CLIPaths[p.Name] == "" && !p.IsAvailable(settings):
		status, sentences = StatusAbsent, []string{"Not found.", spawn.GetConfinementHint(), remedy.InstallCLI.Format(p.CLIVendor.Package)}
	default:
		status, sentences = StatusProblem, append(sentences, err.Error())
	}
	sentences = slices.DeleteFunc(sentences, func(sentence string) bool { return sentence == "" })
	return Finding{p.Name, status, strings.Join(sentences, " "), report}
}

func describeReport(report cli.Report, testedVersion string) (sentences []string) {
	if report.Version != "" {
		sentences = append(sentences, fmt.Sprintf("Version %s at %s.", report.Version, report.Path))
	}
	if report.Login != "" {
		sentences = append(sentences, "Login: "+report.Login+".")
	}
	if report.HookLive {
		sentences = append(sentences, "The hook is live.")
	}
	if report.HookLive && report.Untested {
		sentences = append(sentences, "That is why it is accepted, though newer than the tested "+testedVersion+".")
	}
	return sentences
}

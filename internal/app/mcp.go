package app

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gryphon/internal/audit"
	"gryphon/internal/base/remedy"
	"gryphon/internal/base/textfmt"
	"gryphon/internal/config"
	"gryphon/internal/mcp"
)

// reviewLineWidth keeps a long value from scrolling its end out of view.
const reviewLineWidth = 72

// MCPServerInfo is one row of a listing. It contains no secret.
type MCPServerInfo struct {
	mcp.Status
	Source string          `json:"source"`
	Target string          `json:"target,omitempty"` // the command line or the URL
	Trust  config.MCPTrust `json:"trust,omitempty"`  // of an entry of .mcp.json
}

// DescribeState returns State with its details.
func (i MCPServerInfo) DescribeState() string {
	switch {
	case i.Error != "":
		return string(i.State) + ": " + i.Error
	case i.State == mcp.Connected && i.ToolCount > 0:
		return string(i.State) + ", " + textfmt.FormatCount(i.ToolCount, "tool")
	case i.State == mcp.Untrusted && i.Trust == config.MCPChanged:
		return "changed since it was trusted"
	case i.State == mcp.NotStarted && i.Trust == config.MCPTrusted:
		return "trusted, " + string(i.State)
	}
	return string(i.State)
}

// ListMCPServers returns the configured servers, and the further ones in running, which a running agent has reported.
// With an error about .mcp.json, it still returns the others.
func ListMCPServers(settings config.Settings, running []mcp.Status) ([]MCPServerInfo, error) {
	infos := map[string]MCPServerInfo{}
	for _, status := range running {
		infos[status.Name] = MCPServerInfo{Status: status, Source: "the CLI's settings"}
	}
	if info, isListed := infos[config.BrokerMCPServerName]; isListed {
		infos[info.Name] = MCPServerInfo{Status: info.Status, Source: "built in"}
	}
	for name, server := range settings.MCPServers {
		info := describeMCPServer(name, server)
		info.Status = cmp.Or(infos[name].Status, info.Status)
		infos[name] = info
	}
	entries, err := settings.ReadVaultMCPEntries()
	for _, entry := range entries {
		if server, isUsed := settings.MCPServers[entry.Name]; isUsed && server.Source != config.MCPFromVault {
			continue
		}
		info := describeMCPServer(entry.Name, entry.Server)
		switch info.Source, info.Trust = string(config.MCPFromVault), entry.Trust; {
		case entry.Err != nil:
			info.State, info.Error = mcp.Failed, entry.Err.Error()
		case entry.Server.IsDisabled:
		case entry.Trust == config.MCPTrusted:
			info.Status = cmp.Or(infos[entry.Name].Status, info.Status)
		default:
			info.State = mcp.Untrusted
		}
		infos[entry.Name] = info
	}
	return append([]MCPServerInfo{}, slices.SortedFunc(maps.Values(infos), func(a, b MCPServerInfo) int { return cmp.Compare(a.Name, b.Name) })...), err
}

func describeMCPServer(name string, server config.MCPServer) MCPServerInfo {
	shown := server.HideSecrets()
	info := MCPServerInfo{
		Status: mcp.Status{Name: name, State: mcp.NotStarted}, Source: cmp.Or(string(server.Source), "mcp_servers"),
		Target: strings.Join(append([]string{cmp.Or(shown.Command, shown.URL)}, shown.Args...), " "),
	}
	if server.IsDisabled {
		info.State = mcp.Disabled
	}
	return info
}

// ListMCPProblems returns a sentence for each configured server that will not start. It starts no program.
func ListMCPProblems(settings config.Settings) (problems []string) {
	for _, name := range settings.UntrustedMCPNames {
		problems = append(problems, fmt.Sprintf(
			"The server %s in .mcp.json is not trusted on this device; %s.", name, remedy.TrustMCPServer.Format(name)))
	}
	for _, name := range slices.Sorted(maps.Keys(settings.MCPServers)) {
		if server := settings.MCPServers[name]; !server.IsDisabled {
			if err := mcp.CheckEntry(settings.VaultPaths, server); err != nil {
				problems = append(problems, textfmt.EscapeControlCharsInLine(fmt.Sprintf("The MCP server %s: %v.", name, err)))
			}
		}
	}
	return problems
}

// MCPReview shows what an entry of .mcp.json would run.
type MCPReview struct {
	Name        string          `json:"name"`
	Fingerprint string          `json:"fingerprint"` // for TrustMCPEntry
	Trust       config.MCPTrust `json:"trust"`
	Lines       []string        `json:"lines"` // every value, quoted and escaped
}

// MCPTrustWarning accompanies an MCPReview.
const MCPTrustWarning = "A server runs outside the sandbox, with your rights, and undo does not cover it."

// ReviewMCPEntry hides no value, since any of them can decide what runs. Variables are not expanded.
func ReviewMCPEntry(vaultPaths config.VaultPaths, name string) (MCPReview, error) {
	entry, err := findMCPEntry(vaultPaths, name)
	if err != nil {
		return MCPReview{}, err
	}
	review, server := MCPReview{Name: entry.Name, Fingerprint: entry.Fingerprint, Trust: entry.Trust}, entry.Server
	addValues := func(label string, values ...string) {
		for _, value := range values {
			quoted := []rune(textfmt.EscapeControlCharsInLine(strconv.Quote(value)))
			prefix := fmt.Sprintf("%-11s", label)
			for part := range slices.Chunk(quoted, reviewLineWidth) {
				review.Lines, prefix = append(review.Lines, prefix+string(part)), fmt.Sprintf("%-11s", "...")
			}
		}
	}
	addEntries := func(label, separator string, entries map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			addValues(label, key+separator+entries[key])
		}
	}
	if server.URL != "" {
		addValues("url", server.URL)
		addEntries("header", ": ", server.Headers)
		return review, nil
	}
	addValues("command", server.Command)
	addValues("argument", server.Args...)
	addEntries("variable", "=", server.Env)
	addValues("directory", cmp.Or(server.Cwd, vaultPaths.Device.Home))
	addValues("vault code", slices.Sorted(maps.Keys(server.FileHashes))...)
	return review, nil
}

func findMCPEntry(vaultPaths config.VaultPaths, name string) (config.VaultMCPEntry, error) {
	entries, err := vaultPaths.ReadVaultMCPEntries()
	for _, entry := range entries {
		if entry.Name != config.NormalizeMCPServerName(name) {
			continue
		} else if entry.Err != nil {
			return entry, fmt.Errorf("%s: server %q: %w", vaultPaths.GetMCPFilePath(), entry.Name, entry.Err)
		}
		return entry, nil
	}
	return config.VaultMCPEntry{}, cmp.Or(err, fmt.Errorf("%s has no server named %q", vaultPaths.GetMCPFilePath(), name))
}

// TrustMCPEntry lets the entry name start on this device, if it still has the fingerprint that the user reviewed.
func TrustMCPEntry(settings config.Settings, name, fingerprint string) error {
	entry, err := findMCPEntry(settings.VaultPaths, name)
	if err != nil {
		return err
	} else if entry.Fingerprint != fingerprint {
		return fmt.Errorf("the entry %s is not the one that was shown, so it was not trusted; review it again", entry.Name)
	}
	if err := auditMCPDecision(settings, entry, audit.RuleAdded); err != nil {
		return err
	}
	return settings.StoreMCPDecision(entry.Name, fingerprint, true)
}

// UntrustMCPEntry keeps the entry name from starting, and ends the notices about its current form. It also revokes
// the trust in an entry that has become invalid or was removed, which would otherwise apply if it were restored.
func UntrustMCPEntry(settings config.Settings, name string) error {
	entry, err := findMCPEntry(settings.VaultPaths, name)
	entry.Name = config.NormalizeMCPServerName(name)
	if err != nil && !settings.HasMCPDecision(entry.Name) {
		return err
	}
	if err := settings.StoreMCPDecision(entry.Name, entry.Fingerprint, false); err != nil {
		return err
	}
	return auditMCPDecision(settings, entry, audit.RuleRemoved)
}

func auditMCPDecision(settings config.Settings, entry config.VaultMCPEntry, verdict string) error {
	return audit.Open(settings).Append(audit.Record{
		Tool: "mcp_trust", Kind: "setting", Subject: entry.Name + " " + entry.Fingerprint, Verdict: verdict, By: "user",
		Reason: "An entry of the vault's .mcp.json.",
	})
}

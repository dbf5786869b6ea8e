package config

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"gryphon/internal/base/collections"
	"gryphon/internal/base/lazyregexp"
)

// BrokerMCPServerName is reserved for the MCP server through which the broker serves its own tools.
const BrokerMCPServerName = "gryphon"

// MCPSource says where a server is defined.
type MCPSource string

// The values of MCPServer.Source. That of an entry of mcp_servers is empty.
const (
	MCPFromClient MCPSource = "editor"    // an ACP client, whose values are literal
	MCPFromVault  MCPSource = ".mcp.json" // a trusted entry
)

// The values of MCPServer.Type, which may also be empty.
const (
	MCPStdio = "stdio"
	MCPHTTP  = "http"
	MCPSSE   = "sse"
)

// MCPServer is either a program (Command, Args, Env, Cwd) or an endpoint (URL, Headers).
type MCPServer struct {
	Type         string            `json:"type,omitempty"`
	Command      string            `json:"command,omitempty"`
	Args         []string          `json:"args,omitempty"`
	Env          map[string]string `json:"env,omitempty"`
	Cwd          string            `json:"cwd,omitempty"` // the home directory if empty
	URL          string            `json:"url,omitempty"`
	Headers      map[string]string `json:"headers,omitempty"`
	IncludeTools []string          `json:"includeTools,omitempty"` // empty for all
	ExcludeTools []string          `json:"excludeTools,omitempty"`
	IsDisabled   bool              `json:"disabled,omitempty"`

	Source MCPSource `json:"-"`
	// FileHashes maps each program in the vault that a MCPFromVault entry names to the hash that the user trusted.
	FileHashes map[string]string `json:"-"`
}

// OffersTool applies IncludeTools and ExcludeTools to the server's own name for a tool.
func (m MCPServer) OffersTool(name string) bool {
	isIncluded := len(m.IncludeTools) == 0 || slices.Contains(m.IncludeTools, name) || slices.Contains(m.IncludeTools, "*")
	return isIncluded && !slices.Contains(m.ExcludeTools, name)
}

func (m MCPServer) validate() error {
	switch {
	case (m.Command == "") == (m.URL == ""):
		return errors.New(`give either "command" or "url"`)
	case m.Command != "" && len(m.Headers) > 0:
		return errors.New(`"headers" requires "url"; a program takes "env"`)
	case m.URL != "" && len(m.Args)+len(m.Env) > 0:
		return errors.New(`"args" and "env" require "command"; a url takes "headers"`)
	case mcpVariablePattern().MatchString(m.URL):
		return nil // ResolveMCPServer checks the expanded URL
	case m.URL != "":
		return checkURL(m.URL)
	case strings.ContainsAny(m.Command, `/\`) && !strings.HasPrefix(m.Command, "${"):
		return checkProgram(m.Command)
	}
	return nil
}

// mapValues returns a copy of m in which convert has replaced every value that may contain a variable or a path.
func (m MCPServer) mapValues(convert func(string) string) MCPServer {
	m.Command, m.Cwd, m.URL, m.Args = convert(m.Command), convert(m.Cwd), convert(m.URL), collections.Map(m.Args, convert)
	m.Env, m.Headers = mapEntries(m.Env, convert), mapEntries(m.Headers, convert)
	return m
}

func mapEntries(entries map[string]string, convert func(string) string) map[string]string {
	converted := maps.Clone(entries)
	for name, value := range converted {
		converted[name] = convert(value)
	}
	return converted
}

// mcpVariablePattern matches ${NAME}, ${NAME:-DEFAULT} and the editors' ${env:NAME}.
var mcpVariablePattern = lazyregexp.New(`\$\{(?:env:)?([A-Za-z_][A-Za-z0-9_]*)(:-[^}]*)?\}`)

// expandMCPVariables leaves a reference to an unset variable without a default as it is, and returns its name.
func (p VaultPaths) expandMCPVariables(text string) (expanded string, unsetNames []string) {
	return mcpVariablePattern().ReplaceAllStringFunc(text, func(reference string) string {
		match := mcpVariablePattern().FindStringSubmatch(reference)
		value, isSet := os.LookupEnv(match[1])
		switch name := match[1]; {
		case name == "CLAUDE_PROJECT_DIR" || name == "workspaceFolder" || name == "workspaceRoot":
			return p.Vault
		case name == "userHome":
			return p.Device.Home
		case isSet:
			return value
		case match[2] != "":
			return strings.TrimPrefix(match[2], ":-")
		}
		unsetNames = append(unsetNames, match[1])
		return reference
	}), unsetNames
}

// ResolveMCPServer returns server with its variables and leading tildes expanded, and the names of the unset variables.
func (p VaultPaths) ResolveMCPServer(server MCPServer) (resolved MCPServer, unsetNames []string, err error) {
	if resolved = server; server.Source != MCPFromClient {
		resolved = server.mapValues(func(text string) string {
			expanded, names := p.expandMCPVariables(text)
			unsetNames = union(unsetNames, names)
			return expanded
		})
		// A program such as mcp-remote expands a variable of Env in its own arguments.
		unsetNames = slices.DeleteFunc(unsetNames, func(name string) bool {
			value, isDefined := resolved.Env[name]
			return isDefined && !mcpVariablePattern().MatchString(value)
		})
		resolved.Command, resolved.Args = p.expandHome(resolved.Command), collections.Map(resolved.Args, p.expandHome)
	}
	resolved.Cwd = p.Absolute(cmp.Or(resolved.Cwd, p.Device.Home, p.Device.State))
	slices.Sort(unsetNames)
	if server.URL != "" {
		return resolved, unsetNames, checkURL(resolved.URL)
	}
	return resolved, unsetNames, resolved.validate()
}

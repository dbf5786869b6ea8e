package tools

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"gryphon/internal/base/fspath"
	"gryphon/internal/interaction"
	"gryphon/internal/mcp"
	"gryphon/internal/proxy"
	"gryphon/internal/skills"
	"gryphon/internal/vault"
	"gryphon/streamjson"
)

// Config says where the tools work and what they may show.
type Config struct {
	Vault   string
	Cwd     string   // where relative paths and commands start; the vault if empty
	AddDirs []string // further directories that the file tools can reach

	// Hidden reports whether an absolute path is private or secret. Listings and
	// searches leave it out, with all below it. It is called from several
	// goroutines. Nil hides nothing.
	Hidden func(resolvedPath string) bool

	// ListReadableDirectories returns further resolved directories that Read, Glob and Grep can open, such as those
	// of skills. It may be nil.
	ListReadableDirectories func() []string

	BraveKey string // WebSearch is offered only with a key

	User interaction.User       // if it is nil, the tools for questions, plans and tasks are not offered
	Emit func(streamjson.Event) // receives the events of those tools

	GetSkills func() skills.Set // may be nil
	MCP       *mcp.Pool         // may be nil; the Registry closes it
}

// Registry is the tools of one conversation. Its actions may run concurrently.
type Registry struct {
	cwd    string
	roots  []*root // the vault first
	hidden func(string) bool
	tools  []Tool

	index     *vault.Index
	network   network
	longPages pageCache
	mcp       mcpTools
	getSkills func() skills.Set

	listReadableDirectories func() []string
	readableRoots           sync.Map // directory → *root, opened on first use

	editing    sync.Mutex // held while files are compared and changed
	readStates sync.Map   // real path → readState
}

// Open makes the tools. It waits for the MCP servers to start, which ctx can cut
// short. The caller closes the Registry.
func Open(ctx context.Context, c Config) (*Registry, error) {
	s := &Registry{hidden: c.Hidden, network: systemNetwork(), getSkills: c.GetSkills, listReadableDirectories: c.ListReadableDirectories}
	if s.hidden == nil {
		s.hidden = func(string) bool { return false }
	}
	for _, dir := range append([]string{c.Vault}, c.AddDirs...) {
		opened, err := openRoot(dir)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("cannot open the folder %s: %w", dir, err), s.Close())
		}
		s.roots = append(s.roots, opened)
	}
	s.cwd = s.roots[0].dir
	if c.Cwd != "" {
		cwd, err := filepath.Abs(c.Cwd)
		if err == nil {
			s.cwd, err = fspath.ResolveSymlinks(cwd)
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("cannot work in %s: %w", c.Cwd, err), s.Close())
		}
	}
	s.index = vault.NewIndex(s.roots[0].dir)
	s.tools = []Tool{
		s.readTool(), s.writeTool(), s.editTool(), s.globTool(), s.grepTool(),
		s.linksTool(), s.renameTool(), s.bashTool(), s.fetchTool(),
	}
	if c.BraveKey != "" {
		s.tools = append(s.tools, brave{braveEndpoint, c.BraveKey, proxy.Transport()}.tool(s.cwd))
	}
	if c.User != nil {
		s.tools = append(s.tools, NewInteractionTools(c.User, c.Emit)...)
	}
	if s.mcp.pool = c.MCP; c.MCP != nil {
		c.MCP.StartServers(ctx)
	}
	return s, nil
}

// Tools returns a new list of the current tools in a fixed order, which keeps prompt caches valid.
func (s *Registry) Tools() []Tool {
	var skillTools []Tool
	if s.getSkills != nil {
		if set := s.getSkills(); len(set.ListModelSkills()) > 0 {
			skillTools = []Tool{NewSkillTool(func() skills.Set { return set })}
		}
	}
	return slices.Concat(s.tools, skillTools, s.mcp.listTools(s.cwd))
}

// Close stops the MCP servers and releases everything else that the Registry holds.
func (s *Registry) Close() error {
	var errs []error
	if s.mcp.pool != nil {
		s.mcp.pool.Close()
	}
	for _, opened := range s.readableRoots.Range {
		errs = append(errs, opened.(*root).Close())
	}
	if s.index != nil {
		s.index.Close()
	}
	for _, r := range s.roots {
		errs = append(errs, r.Close())
	}
	return errors.Join(errs...)
}

// Package mcp holds the broker's Model Context Protocol client, and the servers through which a CLI reaches the
// broker's tools and connections.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"gryphon/internal/base/collections"
	"gryphon/internal/base/remedy"
	"gryphon/internal/base/textfmt"
	"gryphon/internal/config"
)

// ErrUnknownServer reports a name that no server has.
var ErrUnknownServer = errors.New("there is no MCP server of that name")

// Pool holds the servers of one agent. It is safe for concurrent use.
type Pool struct {
	paths   config.VaultPaths
	roots   []string
	servers []*Server
	notify  func(text string)

	ctx    context.Context // Close cancels it
	cancel context.CancelFunc
	// shownNotices is the set of texts that notify has received.
	shownNotices sync.Map
}

// NewPool starts no server. notify receives each message for the user once, beginning with the untrusted entries.
func NewPool(settings config.Settings, notify func(text string)) *Pool {
	pool := &Pool{paths: settings.VaultPaths, roots: append([]string{settings.Vault}, settings.AddDirs...), notify: notify}
	pool.ctx, pool.cancel = context.WithCancel(context.Background())
	for _, name := range slices.Sorted(maps.Keys(settings.MCPServers)) {
		if entry := settings.MCPServers[name]; !entry.IsDisabled {
			server := &Server{Name: name, pool: pool, entry: entry, state: NotStarted}
			server.isStale.Store(true)
			pool.servers = append(pool.servers, server)
		}
	}
	if names := settings.UntrustedMCPNames; len(names) > 0 {
		pool.notifyOnce("Not started until you trust the entry in the vault's .mcp.json: %s. %s",
			strings.Join(names, ", "), remedy.ReviewMCPServers.Format())
	}
	return pool
}

func (p *Pool) notifyOnce(format string, args ...any) {
	text := textfmt.EscapeControlChars(fmt.Sprintf(format, args...))
	if _, wasShown := p.shownNotices.LoadOrStore(text, true); !wasShown && p.ctx.Err() == nil {
		p.notify(text)
	}
}

func (p *Pool) reportFailure(ctx context.Context, server *Server, err error) {
	if err != nil && ctx.Err() == nil {
		p.notifyOnce("The MCP server %s is not available: %v. Check its entry, then run /mcp reconnect %[1]s.", server.Name, err)
	}
}

// bindContext returns a context that also ends when the pool is closed.
func (p *Pool) bindContext(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	if p.ctx.Err() != nil {
		cancel()
	}
	stop := context.AfterFunc(p.ctx, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// ListServers returns the enabled servers in order of name.
func (p *Pool) ListServers() []*Server { return p.servers }

// StartServers starts all servers concurrently, waits for their tools, and notifies the user of each failure.
func (p *Pool) StartServers(ctx context.Context) {
	p.runForEachServer(func(server *Server) {
		_, err := server.ListTools(ctx)
		p.reportFailure(ctx, server, err)
	})
}

// ListMCPStatus returns the status of each server.
func (p *Pool) ListMCPStatus(context.Context) ([]Status, error) {
	return collections.Map(p.servers, (*Server).GetStatus), nil
}

// ReconnectMCPServer restarts the server name, or returns ErrUnknownServer.
func (p *Pool) ReconnectMCPServer(ctx context.Context, name string) error {
	for _, server := range p.servers {
		if server.Name == name {
			return server.Reconnect(ctx)
		}
	}
	return ErrUnknownServer
}

// Close cancels the pending requests and ends every session and process.
func (p *Pool) Close() {
	p.cancel()
	p.runForEachServer(func(server *Server) { server.disconnect(nil) })
}

func (p *Pool) runForEachServer(run func(*Server)) {
	var group sync.WaitGroup
	for _, server := range p.servers {
		group.Go(func() { run(server) })
	}
	group.Wait()
}

// Package config knows where Gryphon keeps things and what the user has set.
// Load reads a vault's settings; Locate and VaultPaths.Set change them.
//
// Settings come from three files, one for each Scope. Only the first two, which
// are on this device, can loosen the guard or name a program or an endpoint.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"gryphon/internal/vault"
	"gryphon/rules"
)

// Settings is what is in force for one vault. It is a snapshot: Load again to
// see changes. Maps are keyed by provider, and a missing key means the default.
type Settings struct {
	VaultPaths

	Provider         string // auto, or the name of a provider
	Mode             rules.Mode
	Models           map[string]string
	Effort           string   // empty for the provider's default
	MaxTurns         int      // zero for the provider's default
	Tools            []string // empty for all
	Cwd              string   // absolute
	AddDirs          []string // absolute
	CLIPaths         map[string]string
	ApprovalTimeout  time.Duration
	IdleTimeout      time.Duration
	ReplyTimeout     time.Duration // zero for none
	FallbackProvider string        // empty for none
	FallbackModel    string
	BaseURLs         map[string]string // without KeylessSuffix
	KeylessProviders []string          // those whose base_url ends in KeylessSuffix
	Workspace        string            // Anthropic's
	Vertex           bool
	VertexProject    string
	VertexLocation   string
	MCPServers       map[string]MCPServer // by name; mcp_servers and the trusted entries of .mcp.json
	AutoCompact      bool

	Sandbox         string
	PathRulesOff    bool
	CommandRulesOff bool
	DisabledRules   []string
	AllowRules      []string
	CustomPaths     []string
	CustomCommands  []string
	PrivatePaths    []string
	RefuseProtected bool

	UndoMaxBytes  int64
	UndoMaxAge    time.Duration
	AuditMaxBytes int64

	Remote RemoteSettings

	OpenInMainTab bool
	ShowToolCalls bool
	DebugLog      bool

	// UntrustedMCPNames lists the entries of .mcp.json that await the user's decision.
	UntrustedMCPNames []string

	// Warnings name what the files hold that was ignored. Show them to the user.
	Warnings []string

	values []Value
}

// IsEqual reports whether s and other have the same effect.
func (s Settings) IsEqual(other Settings) bool {
	s.values, other.values = nil, nil // they hold functions, which never compare equal
	return reflect.DeepEqual(s, other)
}

// Value is one setting as the user wrote it, for showing and editing.
type Value struct {
	Setting
	Value any     `json:"value"`  // a string, bool, int, []string or map[string]MCPServer
	SetIn []Scope `json:"set_in"` // empty for the default
}

// Load reads the settings of the vault in the given directory. A file or value that
// cannot be read is an error, because carrying on could mean less protection.
func Load(vault string) (Settings, error) {
	device, err := GetUserDirectories()
	if err != nil {
		return Settings{}, err
	}
	return device.loadSettings(vault)
}

func (d UserDirectories) loadSettings(directory string) (Settings, error) {
	vaultPaths, err := d.locateVault(directory)
	if err != nil {
		return Settings{}, err
	}
	return vaultPaths.Load()
}

// Load reads the settings of the vault.
func (p VaultPaths) Load() (Settings, error) {
	if err := p.VerifyIdentity(); err != nil {
		return Settings{}, err
	}
	s := Settings{VaultPaths: p, Models: map[string]string{}, CLIPaths: map[string]string{}, BaseURLs: map[string]string{}}
	for _, setting := range schema() {
		s.values = append(s.values, Value{Setting: setting, Value: setting.Default, SetIn: []Scope{}})
	}
	for _, scope := range []Scope{Global, ThisVault, Shared} {
		if err := s.overlay(scope, p.File(scope)); err != nil {
			return Settings{}, err
		}
	}
	if err := errors.Join(s.overlayConflictCopies(), s.overlayRulesNote(), s.overlayInheritedProtection()); err != nil {
		return Settings{}, err
	}
	for _, v := range s.values {
		v.apply(&s, v.Value)
	}
	s.addVaultMCPServers()
	return s, nil
}

// overlayConflictCopies keeps what two devices added to rules.json at the same
// time, one of which a sync service has moved aside under a longer name.
func (s *Settings) overlayConflictCopies() error {
	entries, err := os.ReadDir(s.Shared)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read the settings: %w", err)
	}
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(s.Shared, entry.Name())
		conflict := strings.HasSuffix(name, ".json") || strings.Contains(strings.ToLower(name), "conflict")
		if !conflict || !strings.Contains(name, "rules") || name[0] == '.' || entry.IsDir() || path == s.File(Shared) {
			continue
		}
		if err := s.overlay(Shared, path); err != nil {
			return err
		}
		s.Warnings = append(s.Warnings, path+": this copy of rules.json is in force too; move what you want of it into rules.json, then delete it")
	}
	return nil
}

func (s *Settings) overlay(scope Scope, path string) error {
	stored, err := readFile(path)
	if err != nil {
		return err
	}
	return s.overlayDocument(scope, path, stored)
}

func (s *Settings) overlayLists(scope Scope, path string, lists ruleLists) error {
	stored := document{}
	if err := stored.addLists(lists); err != nil {
		return err
	}
	return s.overlayDocument(scope, path, stored)
}

func (s *Settings) overlayDocument(scope Scope, path string, stored document) error {
	warn := func(format string, args ...any) {
		s.Warnings = append(s.Warnings, path+": "+fmt.Sprintf(format, args...))
	}
	for _, key := range slices.Sorted(maps.Keys(stored)) {
		i := slices.IndexFunc(s.values, func(v Value) bool { return v.Key == key })
		if i < 0 {
			warn("ignored: %v", newUnknownSettingError(key))
			continue
		}
		v := &s.values[i]
		if err := v.allowedIn(scope); err != nil {
			warn("ignored: %v", err)
			continue
		}
		value, err := v.decode(stored[key])
		if ids, ok := value.([]string); ok && (key == DisabledRules || key == AllowRules) {
			// Omitting an invalid item of these lists only makes the guard stricter.
			value = slices.DeleteFunc(ids, func(id string) bool {
				err := v.validateText(id)
				if err != nil {
					warn("ignored: %v", err)
				}
				return err != nil
			})
		} else if err == nil {
			err = v.validate(value)
		}
		switch {
		case err != nil && key == "mode":
			warn("%v; using prompt", err)
			value = string(rules.Prompt)
		case err != nil:
			return newFileError(path, err)
		}
		v.Value = v.merge(v.Value, value)
		if !slices.Contains(v.SetIn, scope) {
			v.SetIn = append(v.SetIn, scope)
		}
	}
	return nil
}

// Values lists every setting, in the order of the schema.
func (s Settings) Values() []Value { return slices.Clone(s.values) }

// Get returns one setting.
func (s Settings) Get(key string) (Value, error) {
	for _, v := range s.values {
		if v.Key == key {
			return v, nil
		}
	}
	return Value{}, newUnknownSettingError(key)
}

// Stamp changes whenever one of the files that Load reads does, and costs far less.
type Stamp [8]vault.Stat

// Stamp describes the files as they are now. A missing one has a zero entry.
func (p VaultPaths) Stamp() (stamp Stamp) {
	note := p.getRulesNotePath()
	for i, path := range []string{
		p.File(Global), p.File(ThisVault), p.File(Shared), p.Shared, note, filepath.Dir(note), p.GetMCPFilePath(), p.getMCPTrustPath(),
	} {
		stamp[i], _ = vault.Lstat(path) // Load reports what is wrong
	}
	return stamp
}

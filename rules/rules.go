// Package rules decides what must happen to a tool call.
//
// It works in three stages. An analyzer (package bash, powershell or cmdexe) expands a
// command's words; the analyzer and package program list its effects, as values of
// package effect; and this package evaluates the effects against the vault, the Policy
// and the Mode. File tools and patches skip the first stage and are subject to the same
// rules. Start with New and Rules.EvaluateCall.
package rules

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dlclark/regexp2/v2"

	"gryphon/internal/base/collections"
	"gryphon/internal/base/fspath"
	"gryphon/internal/base/remedy"
	"gryphon/rules/effect"
)

// Rules evaluates calls under one Policy. It is safe for concurrent use.
type Rules struct {
	files            Files
	refusesProtected bool
	isDisabled       []bool // by catalog index

	vault, home, temp                  string // links resolved
	insideDirectories, tempDirectories []string
	resolvedDirectories                []string // resolve starts at these instead of the root

	agentDirectories    AgentDirectories // links resolved; without ToolOutput
	private             []pathRule
	toolOutputPaths     []pathRule
	writeProtectedPaths []pathRule
	readProtectedPaths  []pathRule
	transcripts         []pathRule // records of conversations, if anything is private
	customCommands      []*regexp2.Regexp
	allowRules          []AllowRule
	searchPath          []string

	runtimeDirectory, sshAgentSocket string // as in Policy

	applicationPaths []string // Policy.ApplicationPaths
	otherVaults      VaultSource
	startDirectories []string // insideDirectories, and the directories of the symbolic links that lead there

	pathQueries *pathQueries // shared with the copies that hold other vaults' rules
}

// pathRule applies a rule to a file, or to a directory and its descendants.
type pathRule struct {
	path string
	key  string // path, normalized
	rule effect.Rule

	isInferred bool // an alternative interpretation of the user's entry
	isFile     bool // it is known to be a file, although it may not exist

	// For private paths only.
	root      string // of the vault that lists it
	rootKey   string // root, normalized
	isCopy    bool   // not listed by the user, but may contain a copy of a private file
	loadError error  // it is a whole vault, whose rules could not be loaded
}

// New compiles p. The error names each rule id, path or pattern that is invalid.
func New(p Policy) (*Rules, error) {
	if !effect.IsAbs(filepath.ToSlash(p.Vault)) {
		return nil, fmt.Errorf("the vault's path %q is not absolute", p.Vault)
	}
	r := &Rules{
		files: p.getFiles(), refusesProtected: p.RefuseProtected, applicationPaths: p.ApplicationPaths,
		otherVaults: p.Vaults, searchPath: p.SearchPath, pathQueries: &pathQueries{},
		runtimeDirectory: filepath.ToSlash(p.RuntimeDirectory), sshAgentSocket: filepath.ToSlash(p.SSHAgentSocket),
	}
	r.resolvePolicyPaths(p)
	if err := errors.Join(r.applyRuleSwitches(p), r.addCustom(p), r.addAllowRules(p.AllowRules)); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Rules) applyRuleSwitches(p Policy) error {
	r.isDisabled = make([]bool, len(catalog))
	for i, rule := range catalog {
		r.isDisabled[i] = p.GetRuleState(rule) != RuleEnabled
	}
	for _, id := range p.DisabledRules {
		i := getRuleRank(effect.Rule(id))
		if i < 0 {
			return fmt.Errorf("there is no rule %q to switch off; %s", id, remedy.ListRules.Format())
		}
		if catalog[i].Switch == Fixed {
			return fmt.Errorf("the rule %q cannot be switched off", id)
		}
	}
	return nil
}

// resolvePolicyPaths resolves the symbolic links in every path of p and builds the path rules.
func (r *Rules) resolvePolicyPaths(p Policy) {
	disk := r.newFileSystemView()
	resolve := func(name string) string { return disk.resolve(filepath.ToSlash(name), false) }
	r.vault = resolve(p.Vault)
	r.insideDirectories = append([]string{r.vault}, collections.Map(p.AddDirs, resolve)...)
	r.resolvedDirectories, r.startDirectories = r.insideDirectories, slices.Concat(r.insideDirectories, disk.linkDirectories)
	if p.Home != "" {
		r.home = resolve(p.Home)
	}
	r.temp, r.tempDirectories = "/tmp", collections.Map(p.TempDirs, resolve)
	if len(r.tempDirectories) > 0 {
		r.temp = r.tempDirectories[0]
	}
	r.resolveAgentDirectories(p, resolve)
	r.addPrivate(p.Private, disk)
	r.addPrivateOfUnmarkedRoot(p.Private, disk)
	r.locateTranscripts(disk)
	protectWrites := func(name string, rule effect.Rule) {
		r.writeProtectedPaths = appendPathRule(r.writeProtectedPaths, disk, filepath.ToSlash(name), rule)
	}
	for _, name := range p.ApplicationPaths {
		protectWrites(name, ruleWriteGryphon)
	}
	for _, name := range p.ApplicationSecretPaths {
		protectWrites(name, ruleWriteGryphon)
		r.readProtectedPaths = appendPathRule(r.readProtectedPaths, disk, filepath.ToSlash(name), ruleReadGryphonKeys)
	}
	protectWrites(r.vault+"/Gryphon/Skills", ruleWriteGryphon)
	protectWrites(r.vault+"/"+RulesNote, ruleWriteGryphon)
	for _, name := range p.InstructionFiles {
		protectWrites(name, ruleWriteInstructions)
	}
	if p.ConfigDir != "" {
		protectWrites(r.vault+"/"+p.ConfigDir, ruleWriteObsidian)
	}
	if r.home != "" && r.isInside(r.home) { // otherwise checkOutsideWrite covers them
		for _, name := range slices.Concat(startupFileNames, homeStartupPaths) {
			protectWrites(r.home+"/"+name, ruleStartupFile)
		}
	}
	// A protected name may be a link, and then its target is what needs protecting.
	for _, name := range protectedNames {
		protectWrites(r.vault+"/"+name.spelling, name.rule)
	}
	if env := disk.resolve(r.vault+"/.env", false); env != r.vault+"/.env" {
		r.readProtectedPaths = append(r.readProtectedPaths,
			pathRule{path: env, key: fspath.NormalizePath(env), rule: ruleReadEnv})
	}
}

// appendEntryRules appends a rule for each path that entry may denote. The paths need not exist, since they can be
// created after the policy is compiled.
func (r *Rules) appendEntryRules(pathRules []pathRule, disk *fileSystemView, entry string, rule effect.Rule) []pathRule {
	names := r.expandEntry(entry)
	for _, name := range names {
		if !strings.HasSuffix(name, "/") && !strings.HasSuffix(name, ".md") { // Obsidian hides the extension
			names = append(names, name+".md")
		}
	}
	for index, name := range names {
		for _, p := range appendPathRule(nil, disk, disk.getOnDiskName(name), rule) {
			p.isInferred = index > 0
			pathRules = append(pathRules, p)
		}
	}
	return pathRules
}

// expandEntry returns the absolute paths that an entry of Policy.Private or Policy.CustomPaths may denote.
func (r *Rules) expandEntry(entry string) []string {
	entry = strings.ReplaceAll(strings.TrimSpace(entry), `\`, "/")
	switch {
	case entry == "":
		return nil
	case strings.HasPrefix(entry, "~/") && r.home != "":
		return []string{r.home + entry[1:]}
	case effect.HasDrive(entry) && effect.IsAbs(entry), fspath.IsWithin(entry, r.vault):
		return []string{entry}
	case effect.IsAbs(entry): // Obsidian writes the vault's root as "/"
		return []string{entry, r.vault + entry}
	}
	return []string{r.vault + "/" + entry}
}

// isMissingInferredPath reports whether p is inferred and does not exist. Such a rule does not block a glob.
func (v *fileSystemView) isMissingInferredPath(p pathRule) bool {
	return p.isInferred && v.stat(v.getOnDiskName(p.path)) == nil
}

// appendPathRule appends a rule for the resolved form of name and, if it differs, for name itself.
func appendPathRule(pathRules []pathRule, disk *fileSystemView, name string, rule effect.Rule) []pathRule {
	written, resolved := path.Clean(name), disk.resolve(name, false)
	pathRules = append(pathRules, pathRule{path: resolved, key: fspath.NormalizePath(resolved), rule: rule})
	if written != resolved {
		pathRules = append(pathRules, pathRule{path: written, key: fspath.NormalizePath(written), rule: rule})
	}
	return pathRules
}

// Resolve returns the absolute form of name with its symbolic links resolved, including dangling ones. A relative name
// starts at dir.
func (r *Rules) Resolve(dir, name string) string {
	if name = filepath.ToSlash(name); !effect.IsAbs(name) {
		name = filepath.ToSlash(dir) + "/" + name
	}
	return filepath.FromSlash(r.newFileSystemView().resolve(name, false))
}

func (r *Rules) isEnabled(rule effect.Rule) bool {
	i := getRuleRank(rule)
	return i < 0 || !r.isDisabled[i]
}

// findPathRule returns the first of pathRules that contains the normalized path key, or nil.
func findPathRule(pathRules []pathRule, key string) *pathRule {
	for i := range pathRules {
		if fspath.IsWithin(key, pathRules[i].key) {
			return &pathRules[i]
		}
	}
	return nil
}

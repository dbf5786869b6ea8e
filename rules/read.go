package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gryphon/internal/base/fspath"
	"gryphon/internal/base/lazyregexp"
	"gryphon/rules/effect"
)

const maxSecretSize = 4 << 20

// Below /gryphon/, a name with a wildcard, a variable or a leading dot may stand for one of the listed names.
var applicationSecretPattern = lazyregexp.New(
	`/gryphon(/*$|/+(config|state|keys|devices|vaults|settings)\b|/+\w*[^\w/.-]|/+\.)|/devices/.*/devices\.json$`)

// mayNameApplicationSecret reports whether the known part of an unbounded path names Gryphon's own directory or its
// device store, as in "$XDG_CONFIG_HOME/gryphon/keys". It is case-sensitive, since a vault has the directory Gryphon.
func mayNameApplicationSecret(written string) bool {
	return applicationSecretPattern().MatchString(strings.ReplaceAll(written, `\`, "/"))
}

// checkRead checks a read of t. If outputsContent is false, only a digest of the content is output.
func (ev *evaluation) checkRead(t target, outputsContent bool) {
	if ev.call.Filtered && t.isRecursive() && ev.isDir(t.base) {
		ev.denyPrivatePath(t.base)
		ev.reads = append(ev.reads, t.base)
		return
	}
	ev.denyPrivateTarget(t, false)
	if t.isUnbounded {
		ev.readsOutsideVault, ev.hasUnknownReads = true, true
		ev.checkSecretName(fspath.NormalizePath(t.written))
		if mayNameApplicationSecret(t.written) {
			ev.flagPath(ruleReadGryphonKeys, t.written)
		}
		ev.grantNamedRead(t)
		return
	}
	if isSocket(t.base) {
		ev.trace.Online = true
		ev.flagPath(effect.Network, t.base)
	}
	if isSink(t.base, t.windows) || t.base == "/dev/stdin" {
		return
	}
	ev.readsOutsideVault = ev.readsOutsideVault || !ev.isRoutineToRead(t.getPattern())
	ev.grantNamedRead(t)
	namesSecret := (outputsContent || !t.isRecursive()) && ev.checkSecretTarget(t)
	if t.rest == nil {
		if namesSecret {
			ev.grantRead(t.base)
		}
		ev.denyPrivateContent(t.base, nil)
		ev.reads = append(ev.reads, t.base)
		return
	}
	if ev.isPrivateMasked && t.isRecursive() && len(t.rest) == 1 && ev.isFile(t.base) {
		ev.denyPrivateContent(t.base, t.filter)
	}
	namesSecret = namesSecret || ev.isCopying && ev.call.IsConfined
	// A mask hides the secrets that a walk passes over, but one that the command names must be found and granted.
	checksSecrets := outputsContent && (namesSecret || !t.isRecursive() || !ev.isSecretMasked())
	if outputsContent && !ev.isSecretMasked() {
		ev.checkKnownSecrets(t)
	}
	checksPrivate := len(ev.private) > 0 && !ev.isPrivateMasked
	if t.isRecursive() {
		ev.hasContentWalk = ev.hasContentWalk || outputsContent
		ev.reads = append(ev.reads, t.base)
		if !checksPrivate && (!checksSecrets || ev.isInside(t.base) && matchesOnlyNotes(t)) {
			ev.checkLinkTargets(t, true)
			return
		}
	}
	ev.skipsNotes = !checksPrivate
	defer func() { ev.skipsNotes = false }()
	listed := matchCollector{into: &ev.reads, base: t.base}
	ev.expandTarget(t, func(m pathMatch) bool {
		if m.isDirect && !t.isRecursive() {
			listed.addMatch(m.path)
		}
		ev.checkOutsideMatch(m, t)
		if checksSecrets && !m.isDir {
			ev.checkSecretMatch(m, t, namesSecret)
		}
		switch {
		case !checksPrivate:
			return true
		case m.isDir:
			return !m.isDirect || !ev.denyPrivatePath(m.path)
		}
		return !ev.denyPrivateContent(m.path, t.filter)
	})
}

// checkOutsideMatch records a match m of the pattern t that is outside the vault.
func (ev *evaluation) checkOutsideMatch(m pathMatch, t target) {
	if ev.isInside(m.path) {
		return
	}
	ev.readsOutsideVault = ev.readsOutsideVault || !ev.IsAgentPath(m.path)
	if ev.call.IsConfined && !fspath.IsWithin(m.path, t.base) && ev.getSecretRule(fspath.NormalizePath(m.path)) == "" {
		ev.grantRead(m.path)
	}
}

// checkLinkTargets finds the symbolic links by which the pattern t leaves the vault, without visiting notes. If
// opensMatches is false, only the links that t traverses count.
func (ev *evaluation) checkLinkTargets(t target, opensMatches bool) {
	followsLinks := t.filter != nil && t.filter.Follow
	opensLinks := followsLinks || opensMatches && (t.filter == nil || !t.filter.OnlyFiles)
	if !ev.needsLinkTargets || t.rest == nil || !ev.call.IsConfined && (ev.readsOutsideVault || ev.trace.MayHaveSideEffects) {
		return
	}
	if index := slices.IndexFunc(t.rest, isRecursive); !opensLinks && index == len(t.rest)-1 {
		if t.rest = t.rest[:index]; index == 0 {
			return // a walk that follows no link stays below its root
		}
	}
	ev.skipsNotes, ev.skipsRegularFiles = true, true
	defer func() { ev.skipsNotes, ev.skipsRegularFiles = false, false }()
	ev.expandTarget(t, func(m pathMatch) bool {
		ev.checkOutsideMatch(m, t)
		return true
	})
}

// matchesOnlyNotes reports whether the recursive target t can match only .md files below its base.
func matchesOnlyNotes(t target) bool {
	f := t.filter
	return len(t.rest) == 1 && f != nil && f.OnlyFiles && !f.Follow && len(f.Only) > 0 &&
		!slices.ContainsFunc(f.Only, func(glob string) bool { return glob != "*.md" })
}

// checkSecretName flags the normalized path key if it is secret, and reports whether it is.
func (ev *evaluation) checkSecretName(key string) bool {
	rule := ev.getSecretRule(key)
	if rule != "" {
		ev.flagPath(rule, key)
	}
	return rule != ""
}

// checkSecretPath flags and grants the resolved path name if it is secret.
func (ev *evaluation) checkSecretPath(name string) {
	if !ev.isKeylessPluginData(name) && ev.checkSecretName(fspath.NormalizePath(name)) {
		ev.grantRead(name)
	}
}

// checkSecretTarget flags the pattern t if it names a secret, and reports whether it does.
func (ev *evaluation) checkSecretTarget(t target) (namesSecret bool) {
	for _, key := range t.getPathKeys() {
		if !ev.isPluginDataPath(key) || !ev.matchesOnlyKeylessPluginData(t) {
			namesSecret = ev.checkSecretName(key) || namesSecret
		}
	}
	return namesSecret
}

// checkKnownSecrets flags the well-known secret paths that the pattern t includes, whether or not they exist.
func (ev *evaluation) checkKnownSecrets(t target) {
	for _, p := range ev.readProtectedPaths {
		if ev.includesPath(t, p, false) && findPathRule(ev.toolOutputPaths, fspath.NormalizePath(t.base)) == nil &&
			!ev.isInside(p.path) {
			ev.flagPath(p.rule, p.path)
		}
	}
	base := fspath.NormalizePath(t.base)
	if ev.isInPluginsDirectory(base+"/") && strings.Count(base[strings.Index(base+"/", "/plugins/"):], "/") <= 2 {
		data := t.base + "/data.json"
		if strings.HasSuffix(base, "/plugins") {
			data = t.base + "/plugin/data.json"
		}
		if ev.stat(t.base) == nil && ev.includesPath(t, pathRule{path: data, key: fspath.NormalizePath(data)}, false) {
			ev.flagPath(ruleReadPluginData, t.getPattern())
		}
	}
	home := fspath.NormalizePath(ev.home)
	if ev.home == "" || ev.isInside(t.base) || !fspath.IsWithin(home, base) && !fspath.IsWithin(base, home) {
		return
	}
	for _, known := range credentials {
		if p := (pathRule{path: ev.home + "/" + known, key: home + "/" + known}); fspath.IsWithin(p.key, base) &&
			ev.includesPath(t, p, false) {
			ev.flagPath(ruleReadCredentials, p.path)
			return
		}
	}
}

// checkSecretMatch flags m, a match of the pattern t, if it is a secret file. A vault-wide search is routine, so it is
// flagged only if its output would contain a secret.
func (ev *evaluation) checkSecretMatch(m pathMatch, t target, namesSecret bool) {
	rule := ev.getSecretRule(fspath.NormalizePath(m.path))
	switch {
	case rule == "" || ev.isKeylessPluginData(m.path):
		return
	case ev.call.IsConfined && (m.isDirect || namesSecret):
		ev.flagPath(rule, m.path)
		ev.grantRead(m.path)
		return
	case !ev.isEnabled(rule) || slices.Contains(ev.matchedRanks, getRuleRank(rule)):
		return
	}
	// A search that starts in the plugins directory is flagged regardless of its output.
	if !m.isDirect && (rule != ruleReadPluginData || !ev.isInPluginsDirectory(fspath.NormalizePath(t.base)+"/")) {
		if content, ok := ev.readContent(m.path); ok && !showsSecret(content, t.filter, rule == ruleReadPluginData) {
			return
		}
	}
	if !m.isDirect {
		ev.flagRule(rule, ev.formatPath(ev.redactPrivateName(m.path))+"; a narrower search would leave it out")
		return
	}
	ev.flagPath(rule, m.path)
}

func (v *fileSystemView) readContent(name string) (string, bool) {
	contents, ok := v.files.(Contents)
	info := v.stat(name)
	if !ok || info == nil || !info.Mode().IsRegular() || info.Size() > maxSecretSize {
		return "", false
	}
	v.visitCount += 10*lookupCost + int(info.Size()/256)
	data, err := contents.ReadFile(toNativePath(name))
	return string(data), err == nil
}

// matcher narrows a walk to the files that a search found, as in "grep -l ... | xargs".
type matcher struct{ re *regexp.Regexp }

func newMatcher(pattern string) *matcher {
	re, _ := regexp.Compile("(?m)" + pattern) // one that we cannot compile may match anything
	return &matcher{re}
}

func (m *matcher) mayMatch(v *fileSystemView, name string) bool {
	content, ok := v.readContent(name)
	return m.re == nil || !ok || m.re.MatchString(content)
}

// A setting that is named like a key and has a value, or any value that looks like one.
var secretSetting = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:api.?key|key|token|secret|pass(?:word|phrase)?|auth\w*|credentials?|cookie)s?\\?"\s*:\s*[\[{]?\s*\\?"[^"]{8}|(?:password|passphrase|secret|pin)\\?"\s*:\s*\\?"[^"\\]|[\w+=-]{32}|://[^"/:]+:[^"/]+@`)
})

// showsSecret reports whether the lines of content that filter selects contain a secret. If settings is set, content
// is a plugin's data.json and only lines that match secretSetting count; otherwise every line does.
func showsSecret(content string, filter *effect.Filter, settings bool) bool {
	isSecret := func(text string) bool {
		return strings.TrimSpace(text) != "" && (!settings || secretSetting().MatchString(text))
	}
	if filter == nil || filter.Match == "" {
		return isSecret(content)
	}
	re, err := regexp.Compile("(?m)" + filter.Match)
	if err != nil {
		return isSecret(content)
	}
	if !re.MatchString(content) {
		return false
	}
	if filter.Context {
		return isSecret(content)
	}
	return slices.ContainsFunc(strings.Split(content, "\n"), func(line string) bool {
		return re.MatchString(line) && isSecret(line)
	})
}

// checkList checks the output of the name of t and, if children is set, of the names of its entries.
func (ev *evaluation) checkList(t target, children bool) {
	ev.readsOutsideVault = ev.readsOutsideVault || t.isUnbounded || !ev.isRoutineToRead(t.getPattern())
	if ev.call.Filtered && !t.isUnbounded {
		ev.denyPrivatePath(t.base)
		return
	}
	if isSocket(t.base) {
		ev.flagPath(effect.Network, t.base)
	}
	if !t.isUnbounded && t.rest != nil && !t.isRecursive() {
		ev.checkOptionLikeNames(t)
	}
	ev.grantNamedRead(t)
	if ev.denyPrivateTarget(t, true); t.isUnbounded {
		return
	}
	if t.rest == nil && ev.call.Kind == KindEdit { // the tool's answer shows the lines around the change
		ev.denyPrivateContent(t.base, nil)
	}
	if children && !t.isRecursive() {
		t.rest, t.filter = append(slices.Clip(t.rest), effect.GlobRecursive), &effect.Filter{MaxDepth: 1}
		ev.denyPrivateTarget(t, true)
	}
	if ev.checkLinkTargets(t, false); len(ev.private) == 0 || ev.isPrivateMasked && t.rest != nil {
		return
	}
	ev.expandTarget(t, func(m pathMatch) bool {
		// Neither the name of a link nor that of a private directory itself is private.
		p := ev.findPrivateName(m.path)
		if p == nil || m.name != path.Base(m.path) || m.isDir && len(p.key) == len(fspath.NormalizePath(m.path)) {
			return true
		}
		ev.denyPrivate(*p)
		return false
	})
}

// checkOptionLikeNames flags a glob that matches a file such as "--delete", which a program would parse as an option.
func (ev *evaluation) checkOptionLikeNames(t target) {
	if len(t.rest) > 1 || !effect.IsPlaceholder(t.rest[0][0]) || t.base != ev.vault {
		return
	}
	ev.expandTarget(t, func(m pathMatch) bool {
		if strings.HasPrefix(m.name, "--") || len(m.name) <= 4 && strings.HasPrefix(m.name, "-") {
			ev.flagRule(effect.Unreadable, "the file "+m.name+" would be taken for an option")
		}
		return true
	})
}

// checkSplice flags file names that are substituted into code and contain shell syntax.
func (ev *evaluation) checkSplice(t target) {
	if t.isUnbounded {
		ev.flagRule(effect.UnknownCode, "")
		return
	}
	check := func(m pathMatch) bool {
		if name := m.relativePath + m.name; strings.ContainsAny(name, "`;|<>&\n") || strings.Contains(name, "$(") {
			ev.flagRule(effect.UnknownCode, "a file's name would be run as a command")
			ev.denyUncheckedCode()
		}
		return true
	}
	ev.expandTarget(t, check)
	for _, names := range ev.created {
		for _, name := range names {
			check(pathMatch{name: name})
		}
	}
}

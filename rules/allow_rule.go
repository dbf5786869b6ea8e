package rules

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"gryphon/internal/base/collections"
	"gryphon/internal/base/textfmt"
)

// AllowRuleKind is the first word of an allow rule.
type AllowRuleKind string

// The kinds of allow rule.
const (
	AllowEdit    AllowRuleKind = "edit"
	AllowCommand AllowRuleKind = "command"
	AllowMCP     AllowRuleKind = "mcp"
	AllowHost    AllowRuleKind = "host"
	AllowScript  AllowRuleKind = "script"
)

// AllowRuleKinds lists every kind.
var AllowRuleKinds = []AllowRuleKind{AllowEdit, AllowCommand, AllowMCP, AllowHost, AllowScript}

// NoInterpreter is the interpreter of a script that is executed directly.
const NoInterpreter = "none"

// AllowRule lets a class of calls run without an approval. Its paths have "/" between names, and are absolute, relative
// to the vault, or start with "~/". String returns the stored form, which ParseAllowRule reads.
type AllowRule struct {
	Kind AllowRuleKind

	Path         string   // AllowEdit: the directory. AllowScript: the script
	Prefix       []string // AllowCommand
	Server, Tool string   // AllowMCP
	Host         string   // AllowHost: in ASCII and lower case, with an optional port

	// The remaining fields are for AllowScript.
	Interpreter   string
	HasNetwork    bool
	Reads, Writes []string
	ScriptHash    string // SHA-256 in hexadecimal
	ModulesHash   string // of the code files that the script could import; empty if there are none
}

// ParseAllowRule reads a rule as it is typed or stored.
func ParseAllowRule(text string) (rule AllowRule, err error) {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return rule, errors.New("the rule has a NUL or invalid UTF-8; type it again as UTF-8 text")
	}
	kind, rest := textfmt.CutWord(strings.TrimSpace(text))
	rule.Kind, rest = AllowRuleKind(strings.ToLower(kind)), strings.TrimSpace(rest)
	if !slices.Contains(AllowRuleKinds, rule.Kind) {
		return rule, errors.New("an allow rule starts with edit, command, mcp, host or script")
	}
	if rule.Kind == AllowEdit { // the rest of the line is the path, so a space or an apostrophe needs no quotes
		if words, err := splitRuleWords(rest); err == nil && len(words) == 1 && strings.ContainsAny(rest[:1], `"'`) {
			rest = words[0]
		}
		rule.Path, err = parseRulePath(rest)
		return rule, err
	}
	words, err := splitRuleWords(rest)
	switch {
	case err != nil:
	case rule.Kind == AllowCommand:
		rule.Prefix, err = words, checkPrefix(words)
	case rule.Kind == AllowScript:
		err = rule.parseScriptWords(words)
	case rule.Kind == AllowHost && len(words) == 1:
		rule.Host, err = parseRuleHost(words[0])
	case rule.Kind == AllowHost:
		err = errors.New("a host rule takes one host, such as example.com")
	case len(words) != 2 || slices.Contains(words, "") || strings.Contains(rest, "*"):
		err = errors.New("an mcp rule takes the name of a server and the name of one tool, such as: papers search")
	default:
		rule.Server, rule.Tool = words[0], words[1]
	}
	return rule, err
}

func parseRulePath(text string) (string, error) {
	switch text = strings.ReplaceAll(text, `\`, "/"); {
	case strings.TrimSpace(text) == "":
		return "", errors.New("the path is empty")
	case strings.Contains(text, "*"):
		return "", fmt.Errorf("the path %s has a wildcard, but paths are literal and a directory includes its descendants", text)
	case isRemote(text):
		return "/" + path.Clean(text), nil
	}
	return path.Clean(text), nil
}

func (rule *AllowRule) parseScriptWords(words []string) (err error) {
	if len(words) == 0 {
		return errors.New("a script rule takes the path of a script")
	}
	if rule.Path, err = parseRulePath(words[0]); err != nil {
		return err
	}
	for _, word := range words[1:] {
		switch name, value, _ := strings.Cut(word, "="); {
		case word == "network":
			rule.HasNetwork = true
		case name == "read":
			value, err = parseRulePath(value)
			rule.Reads = append(rule.Reads, value)
		case name == "write":
			value, err = parseRulePath(value)
			rule.Writes = append(rule.Writes, value)
		case name == "interpreter":
			rule.Interpreter = strings.ReplaceAll(value, `\`, "/")
		case name == "sha256":
			rule.ScriptHash, err = parseHash(value)
		case name == "modules":
			rule.ModulesHash, err = parseHash(value)
		default:
			err = fmt.Errorf("unknown option %s; after the script's path, which needs quotes if it has spaces, use "+
				"interpreter=NAME, network, read=PATH or write=PATH", word)
		}
		if err != nil {
			return err
		}
	}
	rule.Interpreter = cmp.Or(rule.Interpreter, getDefaultInterpreter(rule.Path))
	return checkInterpreter(rule.Interpreter)
}

func parseHash(text string) (string, error) {
	if text = strings.ToLower(text); len(text) != 64 || strings.Trim(text, "0123456789abcdef") != "" {
		return "", errors.New("a hash has 64 hexadecimal digits; omit it to use the current content")
	}
	return text, nil
}

// splitRuleWords splits at white space outside quotes. A backslash is an ordinary character, as in a Windows path.
func splitRuleWords(text string) (words []string, err error) {
	var word strings.Builder
	var quote rune
	isInWord := false
	for _, r := range text + " " {
		switch {
		case r == quote:
			quote = 0
		case quote != 0:
			word.WriteRune(r)
		case r == '"' || r == '\'':
			quote, isInWord = r, true
		case strings.TrimSpace(string(r)) != "":
			word.WriteRune(r)
			isInWord = true
		case isInWord:
			words, isInWord = append(words, word.String()), false
			word.Reset()
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("the quote %c is not closed", quote)
	}
	return words, nil
}

// JoinRuleWords quotes words so that ParseAllowRule reads each as one word.
func JoinRuleWords(words ...string) string {
	return strings.Join(collections.Map(words, func(word string) string {
		if len(strings.Fields(word)) == 1 && word == strings.TrimSpace(word) && !strings.ContainsAny(word, `"'`) {
			return word
		}
		return "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
	}), " ")
}

// String returns the stored form of the rule.
func (rule AllowRule) String() string {
	words := []string{string(rule.Kind)}
	switch rule.Kind {
	case AllowEdit:
		if directory := rule.formatDirectory(); directory == strings.TrimSpace(directory) && !strings.ContainsAny(directory[:1], `"'`) {
			return "edit " + directory
		}
		words = append(words, rule.formatDirectory())
	case AllowCommand:
		words = append(words, rule.Prefix...)
	case AllowMCP:
		words = append(words, rule.Server, rule.Tool)
	case AllowHost:
		words = append(words, rule.Host)
	case AllowScript:
		words = append(words, rule.Path)
		if rule.HasNetwork {
			words = append(words, "network")
		}
		appendOptions := func(name string, values ...string) {
			for _, value := range values {
				if value != "" {
					words = append(words, name+"="+value)
				}
			}
		}
		appendOptions("read", rule.Reads...)
		appendOptions("write", rule.Writes...)
		appendOptions("interpreter", rule.Interpreter)
		appendOptions("sha256", rule.ScriptHash)
		appendOptions("modules", rule.ModulesHash)
	}
	return JoinRuleWords(words...)
}

func (rule AllowRule) formatDirectory() string { return strings.TrimSuffix(rule.Path, "/") + "/" }

// Describe returns a noun phrase for what the rule allows, such as "edits below Inbox/".
func (rule AllowRule) Describe() string {
	switch rule.Kind {
	case AllowEdit:
		return "edits below " + rule.formatDirectory()
	case AllowCommand:
		return `commands that start with "` + JoinRuleWords(rule.Prefix...) + `"`
	case AllowMCP:
		return fmt.Sprintf("the tool %s of the MCP server %s", rule.Tool, rule.Server)
	case AllowHost:
		return "URLs on " + rule.Host
	}
	text := fmt.Sprintf(`the script "%s" while it is unchanged`, rule.formatInvocation())
	if access := DescribeAccess(SandboxAccess{HasNetwork: rule.HasNetwork, Reads: rule.Reads, Writes: rule.Writes}); access != "" {
		text += ", with " + access
	}
	return text
}

// DescribeAccess lists what access adds to the routine profile, or returns "" if it adds nothing.
func DescribeAccess(access SandboxAccess) string {
	const maxListedPaths = 10
	var parts []string
	for _, right := range []struct {
		isGranted   bool
		description string
	}{
		{access.HasNetwork, "network access"},
		{access.Git.NeedsRealTree, "access to the git repository"},
		{access.Git.UsesRemote, "access to git remotes with your credentials"},
		{access.Git.UsesKeyring, "access to the keyring"},
		{access.Git.UsesSigningKeys, "access to your signing keys"},
		{access.Git.InstallsHooks, "write access to git's hooks"},
	} {
		if right.isGranted {
			parts = append(parts, right.description)
		}
	}
	appendPaths := func(label string, paths []string) {
		if len(paths) > maxListedPaths {
			paths = append(slices.Clone(paths[:maxListedPaths]), fmt.Sprintf("%d more", len(paths)-maxListedPaths))
		}
		if len(paths) > 0 {
			parts = append(parts, label+strings.Join(paths, ", "))
		}
	}
	appendPaths("read access to ", access.Reads)
	appendPaths("write access to ", access.Writes)
	appendPaths("a connection to the socket ", slices.Concat(access.Sockets, access.Git.Sockets))
	return strings.Join(parts, "; ")
}

// IsReplacedBy reports whether other has the same subject, so that only one of the two rules is stored.
func (rule AllowRule) IsReplacedBy(other AllowRule) bool {
	if rule.Kind == AllowScript {
		return other.Kind == AllowScript && rule.Path == other.Path && rule.Interpreter == other.Interpreter
	}
	return rule.String() == other.String()
}

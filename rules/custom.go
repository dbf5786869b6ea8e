package rules

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/dlclark/regexp2/v2/syntax"

	"gryphon/internal/base/collections"
	"gryphon/internal/base/fspath"
	"gryphon/rules/effect"
)

const (
	customTimeout   = 100 * time.Millisecond // for one match
	customBudget    = 2 * time.Second        // for all those of one call
	maxCustomLength = 10_000                 // the compiler recurses once for each "("
)

// CheckCustomCommand says what is wrong with a pattern for Policy.CustomCommands, if anything.
func CheckCustomCommand(pattern string) error {
	_, err := compileCustom(pattern)
	return err
}

func compileCustom(pattern string) (*regexp2.Regexp, error) {
	if strings.TrimSpace(pattern) == "" {
		return nil, errors.New("a custom command is empty; give a regular expression such as \\bgit push\\b")
	}
	if len(pattern) > maxCustomLength {
		return nil, errors.New("a custom command has at most 10,000 bytes; split it into several")
	}
	re, err := regexp2.Compile(pattern, regexp2.ECMAScript|regexp2.IgnoreCase)
	if err != nil {
		return nil, fmt.Errorf("the custom command `%s` is not a valid regular expression: %s", pattern, describePatternError(err))
	}
	re.MatchTimeout = customTimeout
	return re, nil
}

// describePatternError replaces the parser's message, which repeats the pattern and assumes knowledge of the syntax.
func describePatternError(err error) string {
	cause := "it has a special character that is not valid in its position"
	if syntaxError, isSyntaxError := errors.AsType[*syntax.Error](err); isSyntaxError {
		switch syntaxError.Code {
		case syntax.ErrMissingParen:
			cause = "it has a ( without a closing )"
		case syntax.ErrUnexpectedParen:
			cause = "it has a ) without an opening ("
		case syntax.ErrUnterminatedBracket:
			cause = "it has a [ without a closing ]"
		case syntax.ErrMissingRepeatArgument, syntax.ErrInvalidRepeatOp:
			cause = "it has a *, + or ? that follows nothing that can be repeated"
		case syntax.ErrIllegalEndEscape:
			cause = `it ends with a single \`
		}
	}
	return cause + `. To match such a character itself, put \ before it`
}

// CheckCustomPath says what is wrong with an entry for Policy.CustomPaths, if anything.
func CheckCustomPath(entry string) error {
	name := strings.ReplaceAll(strings.TrimSpace(entry), `\`, "/")
	switch clean := path.Clean(name); {
	case name == "":
		return errors.New("a custom path is empty; give a path in the vault such as Archive/")
	case effect.IsAbs(name) || strings.HasPrefix(name, "~/") || fspath.IsWithin(clean, ".."):
		return fmt.Errorf("the custom path %q must be relative to the vault and stay inside it, such as Archive/", entry)
	case strings.Contains(name, "*"):
		return fmt.Errorf("the custom path %q has a wildcard, but paths are literal; end it with / to protect a whole folder", entry)
	case strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }):
		return fmt.Errorf("the custom path %q holds a control character; give one path per entry", entry)
	}
	return nil
}

func (r *Rules) addCustom(p Policy) error {
	var problems []error
	disk := r.newFileSystemView()
	for _, entry := range p.CustomPaths {
		if err := CheckCustomPath(entry); err != nil {
			problems = append(problems, err)
			continue
		}
		// A directory named without its "/" is protected as well: the other reading would protect nothing.
		r.writeProtectedPaths = r.appendEntryRules(r.writeProtectedPaths, disk, entry, ruleCustomPath)
	}
	for _, pattern := range p.CustomCommands {
		re, err := compileCustom(pattern)
		r.customCommands, problems = append(r.customCommands, re), append(problems, err)
		// Both readings hold, since "/usr/bin/" is as likely as "/git push/i".
		if inner, err := compileCustom(withoutSlashes(pattern)); err == nil {
			r.customCommands = append(r.customCommands, inner)
		}
	}
	return errors.Join(problems...)
}

// withoutSlashes returns the pattern in a JavaScript literal such as /git\s+push/i, or "".
func withoutSlashes(pattern string) string {
	body, opened := strings.CutPrefix(strings.TrimRight(strings.TrimSpace(pattern), "gim"), "/")
	body, closed := strings.CutSuffix(body, "/")
	if !opened || !closed || strings.HasSuffix(pattern, "/") && !strings.ContainsAny(body, `\^$|()[*+? `) {
		return ""
	}
	return body
}

// matchCustom matches command against Policy.CustomCommands.
func (ev *evaluation) matchCustom(command string) {
	if ev.isCustomMatchDone || !ev.isEnabled(ruleCustomCommand) {
		return
	}
	for _, re := range ev.customCommands {
		start := time.Now()
		matched, err := re.MatchString(command)
		ev.customMatchDuration += time.Since(start)
		late := err != nil || ev.customMatchDuration > customBudget
		if late {
			ev.flagRule(effect.Unreadable, "the custom command `"+re.String()+"` took too long to match")
		} else if matched {
			ev.flagRule(ruleCustomCommand, re.String())
		}
		if ev.isCustomMatchDone = matched || late; ev.isCustomMatchDone {
			return
		}
	}
}

// matchCustomWords is matchCustom for one program's argv, without quotes and wrapper programs.
func (ev *evaluation) matchCustomWords(argv []effect.Word) {
	texts := collections.Map(argv, effect.Word.String)
	texts[0] = path.Base(texts[0])
	ev.matchCustom(strings.Join(texts, " "))
}

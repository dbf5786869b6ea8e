package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"gryphon/rules/effect"
)

// Even with -q, git names files when there is nothing to commit, in a conflict, and when local
// changes are in the way. No pathspec limits that text, so it must be discarded.

// checkGitStatus checks a PrintGitStatus effect.
func (ev *evaluation) checkGitStatus(t target, e effect.Effect) {
	// Where there is no repository yet, the call itself may create one.
	if ev.findPrivateRepository(e) == "" && (t.isUnbounded || ev.findRepository(t.base) != "" || !ev.reachesPrivate(t)) {
		return
	}
	if e.Detail == "" || !ev.isGitOutputSuppressed(e.Detail, t.base, e.Detail != "commit") {
		ev.denyGitOutput(e.Detail, t.base)
	}
}

// checkLineEndingWarnings checks a WarnOfLineEndings effect.
func (ev *evaluation) checkLineEndingWarnings(t target, e effect.Effect) {
	if directory := ev.resolveTarget(e.From, e.Windows); len(ev.private) == 0 || directory.isUnbounded || directory.rest != nil {
		return
	}
	topLevel := ev.findPrivateRepository(e)
	if topLevel != "" && ev.mayConvertLineEndings(topLevel) && (t.isUnbounded || ev.reachesPrivate(t)) &&
		!ev.isGitOutputSuppressed(e.Detail, topLevel, true) {
		ev.denyGitOutput(e.Detail, topLevel)
	}
}

func (ev *evaluation) denyGitOutput(subcommand, topLevel string) {
	redirection, isWindowsShell := map[Shell]string{PowerShell: "*> $null", Cmd: ">nul 2>&1"}[ev.call.Shell]
	if !isWindowsShell {
		redirection = ">/dev/null 2>&1"
	}
	hint := fmt.Sprintf("Run it as a command of its own with %s at the end, and go by its exit status.", redirection)
	if subcommand == "" || subcommand == "commit" {
		hint = fmt.Sprintf("Use `git commit -q -m MESSAGE %s`", redirection)
		if !isWindowsShell && !ev.mayConvertLineEndings(topLevel) {
			hint += ", or `git add -A && git commit -q -m MESSAGE`"
		}
		hint += "."
	}
	ev.flagRule(rulePrivate, fmt.Sprintf("%q may print the names of private files, even with -q. %s",
		"git "+cmp.Or(subcommand, "commit"), hint))
}

func (ev *evaluation) reachesPrivate(t target) bool {
	return slices.ContainsFunc(ev.private, func(p pathRule) bool { return ev.includesPath(t, p, true) && !ev.isMissingInferredPath(p) })
}

// windowsDiscardPattern matches one git command with literal arguments whose output is discarded.
var windowsDiscardPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^git [^;|&<>(){}$%^#\r\n` + "`" + `]* (?:\*> ?\$null|>nul 2>&1)$`)
})

// isGitOutputSuppressed reports whether no run of a git subcommand in the call can deliver the names of files.
func (ev *evaluation) isGitOutputSuppressed(subcommand, topLevel string, needsStderr bool) bool {
	if ev.call.Shell == PowerShell || ev.call.Shell == Cmd {
		return windowsDiscardPattern().MatchString(strings.TrimSpace(ev.call.Command))
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(ev.call.Command), "")
	if err != nil {
		return false
	}
	isAtTopLevel := ev.getWorkingDirectory() == topLevel
	isSuppressed, followsStaging := true, map[*syntax.Stmt]bool{}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			isSuppressed = false
		case *syntax.BinaryCmd:
			followsStaging[node.Y] = node.Op == syntax.AndStmt && endsByStagingAll(node.X, isAtTopLevel &&
				!strings.Contains(ev.call.Command, "cd "))
		case *syntax.Stmt:
			words := listLiteralWords(node)
			switch {
			case len(words) == 0:
			case words[0] != "git": // any other program might start git
				isSuppressed = isSuppressed && slices.Contains(strings.Fields("cd cat date echo printf ls mkdir mv cp touch true head tail wc"), words[0])
			case getGitSubcommand(words) == subcommand:
				isSuppressed = isSuppressed && (discardsOutput(node, needsStderr) || followsStaging[node] && isQuietCommit(words))
			default:
				isSuppressed = isSuppressed && !slices.Contains([]string{"", "rebase", "bisect", "submodule"}, getGitSubcommand(words))
			}
		}
		return isSuppressed
	})
	return isSuppressed
}

// listLiteralWords returns the words of a simple command, with "" for each that is quoted or expanded.
func listLiteralWords(statement *syntax.Stmt) (words []string) {
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok {
		for _, word := range call.Args {
			text := word.Lit()
			if strings.ContainsAny(text, `\*?[{`) {
				text = ""
			}
			words = append(words, text)
		}
	}
	return words
}

func getGitSubcommand(words []string) string {
	for i := 1; i < len(words); i++ {
		if words[i] == "-C" || words[i] == "-c" {
			i++
		} else if !strings.HasPrefix(words[i], "-") {
			return words[i]
		}
	}
	return ""
}

// endsByStagingAll reports whether a statement's success means that every change is staged,
// so that git's status text is "nothing to commit".
func endsByStagingAll(statement *syntax.Stmt, isAtTopLevel bool) bool {
	if binary, ok := statement.Cmd.(*syntax.BinaryCmd); ok {
		return !statement.Negated && binary.Op == syntax.AndStmt && endsByStagingAll(binary.Y, isAtTopLevel)
	}
	command := strings.Join(listLiteralWords(statement), " ")
	return !statement.Negated && (command == "git add -A" || command == "git add --all" ||
		isAtTopLevel && (command == "git add ." || command == "git add -A ."))
}

// isQuietCommit accepts -q, -a and the message, but no pathspec, which would leave staged changes to report.
func isQuietCommit(words []string) bool {
	isQuiet, expectsMessage := false, false
	for _, word := range words[min(2, len(words)):] {
		switch {
		case expectsMessage:
			expectsMessage = false
		case word == "--quiet":
			isQuiet = true
		case word == "--message":
			expectsMessage = true
		case len(word) > 1 && word[0] == '-' && strings.Trim(strings.TrimSuffix(word[1:], "m"), "qa") == "":
			isQuiet, expectsMessage = isQuiet || strings.Contains(word, "q"), strings.HasSuffix(word, "m")
		default:
			return false
		}
	}
	return isQuiet && words[1] == "commit"
}

// discardsOutput reports whether a statement sends stdout, and with needsStderr also stderr, to the null device.
func discardsOutput(statement *syntax.Stmt, needsStderr bool) bool {
	isDiscarded := map[string]bool{}
	for _, redirect := range statement.Redirs {
		descriptor, destination := "1", redirect.Word.Lit()
		if redirect.N != nil {
			descriptor = redirect.N.Value
		}
		switch redirect.Op {
		case syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.DplOut:
			isNull := destination == "/dev/null" || redirect.Op == syntax.DplOut && isDiscarded[destination]
			if !isNull && descriptor == "1" { // zsh writes to every file that stdout is redirected to
				return false
			}
			isDiscarded[descriptor] = isNull
			isDiscarded["2"] = isDiscarded["2"] || redirect.Op == syntax.RdrAll
		case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		default:
			return false
		}
	}
	return isDiscarded["1"] && (isDiscarded["2"] || !needsStderr)
}

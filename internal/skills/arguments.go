package skills

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

const allArgumentsPlaceholder = "{{args}}"

// argumentSyntax says what $1 means in a body. $ARGUMENTS, $ARGUMENTS[N] and {{args}} work in all.
type argumentSyntax int

const (
	literalSyntax        argumentSyntax = iota // $1 is text
	claudeSyntax                               // $0 is the first argument; \$ escapes
	oneBasedClaudeSyntax                       // like claudeSyntax, but $1 is the first, as in earlier versions of Claude Code
	codexSyntax                                // $1 is the first; $NAME takes NAME=value; $$ escapes
	zeroBasedSyntax                            // like claudeSyntax, but not in a fenced code block
	oneBasedSyntax                             // like zeroBasedSyntax, but $1 is the first
)

// template is a skill's body with the values of its variables.
type template struct {
	body                              string
	syntax                            argumentSyntax
	argumentNames                     []string
	isTOML, isSkillDirectory          bool
	directory, pluginDirectory, vault string
}

func (t template) isOneBased() bool {
	return t.syntax == codexSyntax || t.syntax == oneBasedSyntax || t.syntax == oneBasedClaudeSyntax
}

func (t template) hasClaudeEscapes() bool {
	return t.syntax == claudeSyntax || t.syntax == oneBasedClaudeSyntax
}

var getPlaceholderPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{\{args\}\}|\$\$|\\?\$(?:ARGUMENTS\[\d+\]|\d+(?:[.,]\d+)?\b|\{\w+\}|[A-Za-z_]\w*)`)
})

// isPlainNote reports whether s is in Gryphon's own format, in which $1 and @path are text.
func (s Skill) isPlainNote() bool {
	return s.isNamedNote && !strings.Contains(s.template.body, "$ARGUMENTS") &&
		(s.ArgumentHint == "" || strings.Contains(s.template.body, allArgumentsPlaceholder))
}

// selectSyntax follows the vendor's documentation where there is one. Elsewhere a price or a
// shell script must not be mistaken for a placeholder.
func selectSyntax(skill Skill) argumentSyntax {
	body := skill.template.body
	hasPlaceholder := func(placeholder string) (isFound bool) {
		forEachBlock(body, func(block string, isCode bool) {
			isFound = isFound || !isCode && strings.Contains(block, placeholder) &&
				slices.Contains(getPlaceholderPattern().FindAllString(block, -1), placeholder)
		})
		return isFound
	}
	switch {
	case skill.Vendor == VendorClaude && hasPlaceholder("$1") && !strings.Contains(body, "$0") && !strings.Contains(body, "$ARGUMENTS["):
		return oneBasedClaudeSyntax // counted from 0, the body would never use its first argument
	case skill.Vendor == VendorClaude:
		return claudeSyntax
	case skill.Vendor == VendorCodex && skill.Directory == "":
		return codexSyntax
	case skill.isPlainNote():
		return literalSyntax
	case hasPlaceholder("$0"):
		return zeroBasedSyntax
	case hasPlaceholder("$1"):
		return oneBasedSyntax
	}
	return literalSyntax
}

// forEachBlock visits all of text in order, split at the boundaries of fenced code blocks.
func forEachBlock(text string, visit func(block string, isCode bool)) {
	fence, start, offset := "", 0, 0
	for line := range strings.Lines(text) {
		trimmedLine := strings.TrimSpace(line)
		if fence == "" && (strings.HasPrefix(trimmedLine, "```") || strings.HasPrefix(trimmedLine, "~~~")) {
			visit(text[start:offset], false)
			fence, start = trimmedLine[:len(trimmedLine)-len(strings.TrimLeft(trimmedLine, trimmedLine[:1]))], offset
		} else if fence != "" && strings.HasPrefix(trimmedLine, fence) && strings.Trim(trimmedLine, fence[:1]) == "" {
			visit(text[start:offset+len(line)], true)
			fence, start = "", offset+len(line)
		}
		offset += len(line)
	}
	visit(text[start:], fence != "")
}

// splitArguments splits at whitespace. Quotation marks group words if they open at the start of a
// word or after "=", so that an apostrophe and a Windows path need no escaping.
func splitArguments(text string) (words []string) {
	closers := map[rune]string{'"': `"`, '\'': "'", '“': "”", '‘': "’", '„': "“"}
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimLeftFunc(text, unicode.IsSpace) {
		end := strings.IndexFunc(text+" ", unicode.IsSpace)
		word, rest := text[:end], text[end:]
		for _, start := range []int{0, strings.IndexByte(word, '=') + 1} {
			opener, width := utf8.DecodeRuneInString(word[start:])
			if closer, isQuote := closers[opener]; isQuote {
				if value, tail, isClosed := cutAtWordEnd(text[start+width:], closer); isClosed {
					word, rest = word[:start]+value, tail
					break
				}
			}
		}
		words, text = append(words, word), rest
	}
	return words
}

// cutAtWordEnd cuts text around the first closer that precedes whitespace or the end.
func cutAtWordEnd(text, closer string) (before, after string, isFound bool) {
	for offset := 0; ; {
		index := strings.Index(text[offset:], closer)
		if index < 0 {
			return "", "", false
		}
		offset += index + len(closer)
		if next, _ := utf8.DecodeRuneInString(text[offset:]); offset == len(text) || unicode.IsSpace(next) {
			return text[:offset-len(closer)], text[offset:], true
		}
	}
}

// substitution replaces the placeholders of one template. It never rescans a value.
type substitution struct {
	template
	arguments  string
	words      []string
	isWordUsed []bool
	isAllUsed  bool
	// isDeferred writes the arguments' placeholders in Claude Code's syntax instead of replacing them.
	isDeferred bool
}

func newSubstitution(t template, arguments string) *substitution {
	words := splitArguments(arguments)
	return &substitution{template: t, arguments: arguments, words: words, isWordUsed: make([]bool, len(words))}
}

func (s *substitution) hasUnusedArguments() bool {
	return !s.isAllUsed && slices.Contains(s.isWordUsed, false)
}

func (s *substitution) replaceInText(text string) string {
	var result strings.Builder
	forEachBlock(text, func(block string, isCode bool) {
		for line := range strings.Lines(block) { // no placeholder spans lines, and most lines need no pattern search
			result.WriteString(s.replaceInBlock(line, isCode))
		}
	})
	return result.String()
}

func (s *substitution) replaceInBlock(block string, isCode bool) string {
	if !strings.ContainsAny(block, "${") {
		return block
	}
	return getPlaceholderPattern().ReplaceAllStringFunc(block, func(token string) string {
		placeholder, isEscaped := strings.CutPrefix(token, `\`)
		switch {
		case !isEscaped:
			return s.getValue(placeholder, isCode)
		case s.hasClaudeEscapes() && !s.isDeferred && (strings.HasPrefix(placeholder, "$ARGUMENTS") ||
			unicode.IsDigit(rune(placeholder[1])) || slices.Contains(s.argumentNames, placeholder[1:])):
			return placeholder
		}
		return token
	})
}

// replaceInCommand quotes {{args}} for the shell, as Gemini CLI does.
func (s *substitution) replaceInCommand(command string) string {
	quoted, err := syntax.Quote(s.arguments, syntax.LangBash)
	if !s.isTOML || s.isDeferred || err != nil {
		return s.replaceInBlock(command, false)
	}
	parts := strings.Split(command, allArgumentsPlaceholder)
	for index, part := range parts {
		parts[index] = s.replaceInBlock(part, true)
	}
	s.isAllUsed = s.isAllUsed || len(parts) > 1
	return strings.Join(parts, quoted)
}

// getValue returns placeholder itself if it has no value.
func (s *substitution) getValue(placeholder string, isCode bool) string {
	name := strings.Trim(placeholder, "${}")
	switch {
	case placeholder == allArgumentsPlaceholder || name == "ARGUMENTS":
		if s.isAllUsed = true; s.isDeferred {
			return "$ARGUMENTS"
		}
		return s.arguments
	case placeholder == "$$" && s.syntax == codexSyntax:
		return "$"
	case name == "CLAUDE_SKILL_DIR" || placeholder == "${SKILL_DIR}":
		return s.directory
	case name == "CLAUDE_PLUGIN_ROOT" || placeholder == "${PLUGIN_ROOT}" || placeholder == "${extensionPath}":
		return cmp.Or(s.pluginDirectory, placeholder)
	case name == "CLAUDE_PROJECT_DIR" || placeholder == "${workspacePath}":
		return s.vault
	case strings.HasPrefix(placeholder, "${"):
		return placeholder
	}
	index := s.findWordIndex(name, isCode)
	switch {
	case index >= 0 && s.isDeferred && unicode.IsDigit(rune(name[0])) && (s.isSkillDirectory || !s.isOneBased()):
		return placeholder // it may be a price or a part of a script
	case index >= 0 && s.isDeferred:
		return "$ARGUMENTS[" + strconv.Itoa(index) + "]"
	case index >= 0 && index < len(s.words):
		s.isWordUsed[index] = true
		return s.words[index]
	case index >= 0 && (s.syntax == codexSyntax || slices.Contains(s.argumentNames, name)):
		return ""
	case s.syntax == codexSyntax:
		for index, word := range s.words {
			if value, isMatch := strings.CutPrefix(word, name+"="); isMatch {
				s.isWordUsed[index] = true
				return value
			}
		}
	}
	return placeholder
}

// findWordIndex returns the zero-based index of the argument that $name denotes, or -1.
func (s *substitution) findWordIndex(name string, isCode bool) int {
	digits, isIndexed := strings.CutPrefix(strings.TrimSuffix(name, "]"), "ARGUMENTS[")
	number, err := strconv.Atoi(digits)
	switch {
	case err != nil:
		return slices.Index(s.argumentNames, name)
	case isIndexed, s.syntax == claudeSyntax:
		return number
	case number > 9:
		return -1
	case s.syntax == zeroBasedSyntax && !isCode:
		return number
	case s.syntax == codexSyntax, s.syntax == oneBasedClaudeSyntax, s.syntax == oneBasedSyntax && !isCode:
		return number - 1
	}
	return -1
}

package markdown

import (
	"slices"
	"strings"

	"gryphon/internal/worddiff"
)

// inertLanguages are only syntax-highlighted, so their content is not examined.
const inertLanguages = " apache asm astro bash bat batch bibtex c c# c++ cfg clojure cmake cmd conf console cpp cs csharp css csv" +
	" curl dart diff docker dockerfile dotenv elixir env erb erlang fish fsharp gitignore go golang gql gradle graphql groovy" +
	" handlebars haskell hcl html http ini java javascript jinja js json json5 jsonc jsonl jsx julia kotlin kt latex less lisp" +
	" log lua make makefile markdown matlab md mdx nginx nix objc ocaml output patch perl php plain plaintext powershell" +
	" properties proto protobuf ps1 pwsh py python r rb regex rs rst ruby rust sass scala scheme scss sh shell shell-session" +
	" solidity sql svelte svg swift terminal terraform tex text toml ts tsx txt typescript vb vba vim vue xml yaml yml zig zsh "

// activeLanguagePrefixes name the blocks that a plugin executes or sends to a server.
var activeLanguagePrefixes = []string{
	"dataview", "datacore", "js-engine", "meta-bind", "button", "run-", "jsx-", "jsx:", "chartsview", "customjs", "templater", "plantuml",
	"puml", "kroki", "leaflet", "mapview", "todoist", "jira-", "gist", "custom-frames", "tracker", "preload", "pycode", "sqlseal",
}

var (
	// Mermaid loads the images and the CSS that a diagram or its tags' attributes name. A backslash can encode either,
	// and so can a directive or a CSS comment, which Mermaid deletes from the middle of a word.
	getActiveDiagram = compileLazily(`(?im)url\(|image-set|@import|themeCSS|\bimg\b|"icon"|\$sprite|!\[|\\[^n]|javascript:|` +
		`<[a-z][^>]*=|^\s*click\s+\S+\s+call\b|\S[ \t]*%%\{|\*/|[^:]//`)
	getActiveBase  = compileLazily(`(?i)image|html|\\`)
	getActiveTasks = compileLazily(`(?i)\bfunction\b|\{\{`)
	// Many plugins render their block as Markdown or load the URLs in it.
	getActiveContent = compileLazily("(?i)https?:|//[\\w-]+\\.|!\\[[^\\[]|!\\[\\[.*\\]\\]\\(|`\\s*\\$?=|(?:```|~~~)\\s*\\w|^\\s*\\$?=[^=]|(?:    |\t)\\$=|&(?:lt|#\\w+);|<\\\\%")
)

// checkFence checks the label of the code block that the delimiter text[start:end] may open.
func (s *scanner) checkFence(start, end int) {
	if end-start < 3 {
		return
	}
	lineEnd := s.findNext("\n", end)
	info := strings.TrimLeftFunc(s.text[end:lineEnd], isQuerySpace)
	if s.text[start] == '`' && strings.Contains(info, "`") {
		return
	}
	label := info[:min(len(info), 100)]
	label = strings.ToLower(label[:findFrom(strings.ReplaceAll(label, "\t", " "), " ", 0)])
	if label == "" || strings.Contains(inertLanguages, " "+label+" ") || s.isCode(start) {
		return
	}
	code, isComplete := s.getFencedCode(start, end, lineEnd)
	if isActiveCode(label, code) || !isComplete && mayStartLine(s.text, start) {
		offset := lineEnd - len(info)
		s.addHazard(activeCodeBlock, label+code, worddiff.Edit{Start: offset, End: offset, Text: "text "})
	}
}

// getFencedCode returns the content of a block up to the next fence, and whether that certainly ends the block.
func (s *scanner) getFencedCode(start, end, lineEnd int) (code string, isComplete bool) {
	if block, isFound := findRange(s.fencedCode, end); isFound {
		return s.text[lineEnd:max(lineEnd, block.contentEnd)], true
	}
	next := findFrom(s.text, s.text[start:start+3], end)
	if next <= lineEnd || next == len(s.text) {
		return s.text[min(lineEnd, next):next], next == len(s.text)
	}
	closingLine := s.text[findLineStart(s.text, next):findFrom(s.text, "\n", next)]
	return s.text[lineEnd:next], strings.TrimRight(closingLine, " ") == getContinuation(s.text[findLineStart(s.text, start):end])
}

func isActiveCode(label, code string) bool {
	switch {
	case strings.ContainsAny(label, `&\`), // parsers decode a label
		slices.ContainsFunc(activeLanguagePrefixes, func(prefix string) bool { return strings.HasPrefix(label, prefix) }):
		return true
	case strings.HasPrefix(label, "mermaid"):
		joined := strings.NewReplacer(";", "", "!important", "").Replace(code) // as in Mermaid's style declarations
		return getActiveDiagram().MatchString(code) || getActiveDiagram().MatchString(joined) || containsActiveTag(code)
	case strings.HasPrefix(label, "base") && getActiveBase().MatchString(code),
		strings.HasPrefix(label, "tasks") && getActiveTasks().MatchString(code):
		return true
	case label == "query":
		return false
	}
	return getActiveContent().MatchString(code) || containsActiveTag(code) ||
		slices.ContainsFunc(styleCommands, func(name string) bool { return strings.Contains(code, `\`+name) })
}

func containsActiveTag(code string) bool {
	for offset := findFrom(code, "<", 0); offset+1 < len(code); offset = findFrom(code, "<", offset+1) {
		if isASCIILetter(rune(code[offset+1])) {
			// A browser continues a tag after a "<" in it.
			length, isActive, isComplete := readTag(code[offset+1:])
			if isActive || !isComplete && strings.Contains(code[offset+1+length:], "=") {
				return true
			}
		}
	}
	return false
}

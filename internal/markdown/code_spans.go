package markdown

import "strings"

var (
	// getClosedSyntax matches emphasis, a formula, a tag or a link that has no other syntax inside it.
	getClosedSyntax = compileLazily(strings.NewReplacer(
		"TEXT", "[^\\s*_~=$%<>\\[\\]`\\\\|](?:[^\n*_~=$%<>\\[\\]`\\\\|]*[^\\s*_~=$%<>\\[\\]`\\\\|])?",
	).Replace(`^(?:\*\*TEXT\*\*|\*TEXT\*|==TEXT==|~~TEXT~~|</?\w+>|\[\[TEXT\]\]|\[TEXT\]\([\w:/.#?&=%-]*\)|\[[ x]\] |\[![\w-]+\][ \n])`))
	getTableDelimiter = compileLazily(`(?m)^[\s>]*[|:-][\s|:-]*$`)
	// getClosingUnderscore matches an underscore that can end emphasis.
	getClosingUnderscore = compileLazily(`_(?:[^A-Za-z0-9]|$)`)
)

// closingCharacters maps the start of an inline construct to the characters that can end it.
var closingCharacters = map[byte]string{'*': "*", '_': "_", '~': "~", '=': "=", '$': "$", '%': "%", '<': ">", '[': "])"}

// findCodeSpans returns the code spans of paragraph, up to the first on which parsers could disagree. Obsidian ends
// emphasis, a formula, a link or a table cell inside a span, which exposes the rest of the span.
func findCodeSpans(paragraph string) (spans []textRange) {
	pendingClosers := ""
	isTable := strings.Contains(paragraph, "|") && getTableDelimiter().MatchString(paragraph)
	for offset := 0; offset < len(paragraph); offset++ {
		character, rest := paragraph[offset], paragraph[offset+1:]
		if character == '\\' {
			if strings.HasPrefix(rest, "`") {
				return spans
			}
			offset++
		} else if character == '`' {
			codeStart := skipRun(paragraph, offset)
			codeEnd := findClosingRun(paragraph, paragraph[offset:codeStart], codeStart)
			code := paragraph[codeStart:codeEnd]
			if codeEnd == len(paragraph) || mayEndInside(code, pendingClosers) || isTable && strings.Contains(strings.ReplaceAll(code, `\|`, ""), "|") ||
				isInsideAutolink(paragraph, offset) {
				return spans
			}
			spans = append(spans, textRange{start: offset + 1, end: codeEnd + codeStart - offset})
			offset = spans[len(spans)-1].end - 1
		} else if closers := closingCharacters[character]; closers != "" && !strings.Contains(pendingClosers, closers) {
			if closed := getClosedSyntax().FindString(paragraph[offset:]); closed != "" && pendingClosers == "" {
				offset += len(closed) - 1
			} else if mayOpenSyntax(character, rest) {
				pendingClosers += closers
			}
		}
	}
	return spans
}

func mayOpenSyntax(character byte, rest string) bool {
	if strings.IndexByte("~=%", character) >= 0 {
		return rest != "" && rest[0] == character
	}
	return character != '<' && character != '$' || !strings.HasPrefix(rest, " ")
}

func mayEndInside(code, closers string) bool {
	if strings.Contains(closers, "_") && getClosingUnderscore().MatchString(code) {
		return true
	}
	return strings.ContainsAny(code, strings.ReplaceAll(closers, "_", "")+"\n")
}

// isInsideAutolink reports whether a bare URL or email address may include the backtick at offset.
func isInsideAutolink(paragraph string, offset int) bool {
	prefix := paragraph[max(offset-maxSourceLength, 0):offset]
	word := strings.ToLower(prefix[strings.LastIndexAny(prefix, " \n")+1:])
	wordRest, _, _ := strings.Cut(paragraph[offset:min(offset+maxSourceLength, len(paragraph))], " ")
	return len(word) == maxSourceLength || strings.Contains(word, "://") || strings.Contains(word, "www.") ||
		strings.Contains(word, "mailto:") || strings.Contains(wordRest, "@") && strings.Trim(word, "(*") != ""
}

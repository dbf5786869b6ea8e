package markdown

import (
	"html"
	"slices"
	"strings"
)

var (
	// Elements that are active up to their end tag, whatever their attributes.
	activeElements = []string{"script", "style", "iframe"}
	urlAttributes  = []string{"src", "href", "xlink:href", "poster", "data", "background", "codebase", "lowsrc", "dynsrc"}
	cssAttributes  = []string{"style", "fill", "stroke", "filter", "mask", "clip-path", "cursor", "marker", "marker-start", "marker-mid", "marker-end"}

	getTagName = compileLazily(`^[A-Za-z][A-Za-z0-9-]*(?:[\s/>]|$)`)
	// A quotation's markers inside a tag count as whitespace.
	getAttribute = compileLazily(`^(?:[ \t\f/]|\n[ \t>]*)*(?:>|([^\s/><][^\s/>=<]*)` +
		`(?:(?:[ \t\f]|\n[ \t>]*)*=(?:[ \t\f]|\n[ \t>]*)*("[^"]*"?|'[^']*'?|[^\s><]*))?)`)
	getCSSLoad     = compileLazily(`(?i)\\|url\([^#]|(?:image|image-set|src)\(`)
	getActiveClass = compileLazily(`(?i)language-|math|mermaid|embed`) // Obsidian's post-processors select these
)

// checkHTMLTag reads the tag at offset as a browser does, which accepts more than Markdown's inline syntax.
func (s *scanner) checkHTMLTag(offset int) {
	rest := s.text[offset+1:]
	if rest == "" || !isASCIILetter(rune(rest[0])) || s.isFencedCode(offset) {
		return
	}
	isInBlock := s.mayBeHTMLBlock(offset)
	if !isInBlock && (isEscaped(s.text, offset) || !getTagName().MatchString(rest)) {
		return
	}
	length, isActive, isComplete := readTag(rest)
	// In an HTML block, an incomplete tag takes its attributes from whatever is rendered after it.
	if (isComplete && isActive || !isComplete && (isInBlock || isActive)) && !s.isCode(offset) {
		s.addHazard(activeHTML, rest[:length], insertJoiner(offset+1))
	}
}

// readTag reads the start tag that follows a "<". The length includes the content of a script, style or iframe.
func readTag(text string) (length int, isActive, isComplete bool) {
	if length = strings.IndexAny(text, " \t\n\f/><"); length < 0 {
		length = len(text)
	}
	name := strings.ToLower(text[:length])
	isActive = slices.Contains(activeElements, name)
	for {
		match := getAttribute().FindStringSubmatch(text[length:])
		if match == nil || strings.Contains(match[0], "\n\n") {
			return length, isActive, false
		}
		length += len(match[0])
		if match[1] == "" {
			break
		}
		isActive = isActive || isActiveAttribute(name, strings.ToLower(match[1]), match[2])
	}
	if slices.Contains(activeElements, name) {
		length = findFrom(text[:findFrom(text, "<"+name, length)], "</"+name, length)
	} else if name == "code" && !getPlainCodeStart().MatchString(text) {
		length, isActive = findFrom(text, "<", length), true
	}
	return length, isActive, true
}

// Dataview evaluates a code element whose visible text starts with "=", however that is written.
var getPlainCodeStart = compileLazily(`^(?i:code)>(?:&lt;|[\pL\pN./#"'(-])`)

func isActiveAttribute(element, name, value string) bool {
	if value == "" {
		return false
	}
	value = strings.Trim(value, `"'`)
	switch {
	case name == "href" && element == "a":
		return false
	case slices.Contains(urlAttributes, name):
		return !isLocalAddress(value) || element == "base" || element == "embed" || element == "object"
	case slices.Contains(cssAttributes, name):
		return getCSSLoad().MatchString(html.UnescapeString(value))
	case name == "class":
		return getActiveClass().MatchString(html.UnescapeString(value))
	}
	return strings.HasPrefix(name, "on") || strings.HasSuffix(name, "srcset") || name == "http-equiv" || name == "attributename"
}

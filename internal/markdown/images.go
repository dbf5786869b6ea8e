package markdown

import (
	"html"
	"strings"

	"gryphon/internal/worddiff"
)

var (
	getEmbed = compileLazily("^!\\[\\[([^\\[\\]\n`<]+)\\]\\](?:[^(\\[]|$)")
	// The groups are the destination and the reference label of an image on which all parsers agree.
	getInlineImage    = compileLazily("^!\\[[^\\[\\]\n`<\\\\]*\\]\\( *(<[^<>\n]*>|(?:[^()<>\"\n]|\\([^()\\s]*\\))*?)(?: +\"[^\"\n]*\")? *\\)")
	getReferenceImage = compileLazily("^!\\[([^\\[\\]\n`<\\\\]*)\\](?:\n\n|\\s*\\[([^\\[\\]\n`<\\\\]*)\\]|[^(\\[\\s]|\\s+[^(\\[\\s]|\\s*$)")
)

// isLocalAddress reports whether address names a file in the vault or contains its own data.
func isLocalAddress(address string) bool {
	address = strings.TrimLeftFunc(html.UnescapeString(address), func(r rune) bool { return r <= ' ' || r == '<' || isQuerySpace(r) })
	if strings.HasPrefix(address, "data:image/") {
		return true
	}
	hasHost := strings.HasPrefix(address, "/") && (len(address) == 1 || address[1] == '/' || address[1] <= ' ')
	return !hasHost && !strings.ContainsAny(address, `:\`)
}

func (s *scanner) checkImage(offset int) {
	if !strings.HasPrefix(s.text[offset:], "![") || isEscaped(s.text, offset) {
		return
	}
	if source := s.getRemoteSource(offset); source != "" && !s.isCode(offset) {
		start := len(strings.TrimRight(s.text[:offset], "!"))
		if isEscaped(s.text, start) {
			start++
		}
		s.addHazard(remoteImage, source, worddiff.Edit{Start: start, End: offset + 1})
	}
}

// getRemoteSource returns the text that determines the URL of the image at offset, or "" if it loads nothing.
func (s *scanner) getRemoteSource(offset int) string {
	rest := s.text[offset:]
	if match := getEmbed().FindStringSubmatch(rest); match != nil {
		if strings.Contains(match[1], "://") {
			return match[1]
		}
		return ""
	}
	if match := getInlineImage().FindStringSubmatch(rest); match != nil {
		if isLocalAddress(match[1]) {
			return ""
		}
		return match[1]
	}
	if match := getReferenceImage().FindStringSubmatch(rest); match != nil {
		return s.getRemoteDefinitions()[normalizeLabel(match[1])] + s.getRemoteDefinitions()[normalizeLabel(match[2])]
	}
	if len(s.getRemoteDefinitions()) == 0 && s.findNext("(", offset) >= s.findNext("\n\n", offset) {
		return ""
	}
	return s.getParagraphRest(offset)
}

// normalizeLabel maps all labels that some parser treats as equal to one key.
func normalizeLabel(label string) string {
	label = strings.Join(strings.FieldsFunc(html.UnescapeString(label), isQuerySpace), "")
	return strings.ReplaceAll(strings.ToLower(strings.ToUpper(label)), "ß", "ss")
}

// getRemoteDefinitions returns the remote destinations of everything that resembles "[label]: destination".
func (s *scanner) getRemoteDefinitions() map[string]string {
	if s.definitions != nil {
		return s.definitions
	}
	s.definitions = map[string]string{}
	for start, end := 0, findFrom(s.text, "]:", 0); end < len(s.text); start, end = end, findFrom(s.text, "]:", end+1) {
		bracket := strings.LastIndexByte(s.text[start:end], '[')
		destination, _, _ := strings.Cut(strings.TrimLeftFunc(s.getParagraphRest(end+2), isQuerySpace), "\n")
		if destination == "" {
			destination = "//" // some parsers read the destination after an empty line
		}
		if label := normalizeLabel(s.text[start+bracket+1 : end]); !isLocalAddress(destination) && len(s.definitions[label]) < maxSourceLength {
			s.definitions[label] += destination
		}
	}
	return s.definitions
}

package vault

import (
	"net/url"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"gryphon/internal/base/collections"
)

const (
	maxLinkBytes = 4096 // keeps the search for a link's end from growing with the note
	contextBytes = 60   // on each side of a link

	punctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
)

// inlineScanner finds the links in one paragraph.
type inlineScanner struct {
	*noteParser
	text       string          // the body up to the paragraph's end
	properties bool            // this is front matter, where a link must be a whole quoted value
	unclosed   map[string]bool // closers known not to occur again
}

func (p *noteParser) scanInline(start, end int, properties bool) {
	if strings.IndexByte(p.body[start:end], '[') < 0 {
		return
	}
	s := inlineScanner{noteParser: p, text: p.body[:end], properties: properties}
	var opened []int // brackets that may begin a Markdown link
	for i := start; i < end && !p.crowded(); {
		next := i + 1
		switch s.text[i] {
		case '\\':
			next++
		case '`', '$', '<':
			if !properties {
				next = s.skipVerbatim(i)
			}
		case '[':
			if next = s.wikilink(i); next == i+1 {
				opened = append(opened[max(len(opened)-maxLinkBytes, 0):], i)
			}
		case ']':
			if last := len(opened) - 1; last >= 0 {
				next, opened = s.markdownLink(opened[last], i), opened[:last]
			}
		}
		i = next
	}
}

// skipVerbatim returns the offset after the code, math or comment that starts at i.
func (s *inlineScanner) skipVerbatim(i int) int {
	rest := s.text[i:]
	switch {
	case rest[0] == '`':
		size := leading(rest, '`')
		return s.skipTo(rest[:size], i+size)
	case strings.HasPrefix(rest, "<!--"):
		return s.skipTo("-->", i+2)
	case strings.HasPrefix(rest, "$$"):
		return s.skipTo("$$", i+2)
	case rest[0] == '$':
		// Math hugs its dollar signs and is not followed by a digit, unlike "$5 or $6".
		math, after, closed := strings.Cut(rest[1:], "$")
		if closed && strings.TrimSpace(math) == math && !strings.Contains(math, "\n") && !strings.HasSuffix(math, `\`) &&
			(after == "" || after[0] < '0' || after[0] > '9') && strings.Count(math, "[[") == strings.Count(math, "]]") {
			return len(s.text) - len(after)
		}
	}
	return i + 1
}

// skipTo returns the offset after the next closer, or from if there is none.
func (s *inlineScanner) skipTo(closer string, from int) int {
	for at := from; !s.unclosed[closer]; {
		found := strings.Index(s.text[at:], closer)
		if found < 0 {
			collections.SetEntry(&s.unclosed, closer, true)
			break
		}
		size := max(len(closer), leading(s.text[at+found:], '`'))
		if at += found + size; size == len(closer) {
			return at
		}
	}
	return from
}

// window returns as much of the line from offset on as a link can take up.
func (s *inlineScanner) window(offset int) string {
	line, _, _ := strings.Cut(s.text[offset:min(offset+maxLinkBytes, len(s.text))], "\n")
	return line
}

// wikilink returns the offset after the wikilink at i, or i+1 if there is none.
func (s *inlineScanner) wikilink(i int) int {
	if !strings.HasPrefix(s.text[i:], "[[") || strings.HasPrefix(s.text[i:], "[[[") {
		return i + 1
	}
	inner, _, _ := strings.Cut(s.window(i+2), "[[")
	inner, _, closed := strings.Cut(inner, "]]")
	if !closed {
		return i + 1
	}
	destination, _, labelled := strings.Cut(inner, "|")
	if labelled { // in a table the bar is written \|
		destination = strings.TrimSuffix(destination, `\`)
	}
	written, subpath, _ := strings.Cut(destination, "#")
	target := strings.TrimSpace(written)
	start, end := i+2+strings.Index(written, target), i+len(inner)+4
	s.add(Link{Target: target, Subpath: strings.TrimSpace(subpath), start: start, end: start + len(target)}, i, end)
	return end
}

// markdownLink returns the offset after the link whose text lies between the
// brackets at opened and closed, or closed+1 if they are only brackets.
func (s *inlineScanner) markdownLink(opened, closed int) int {
	if !strings.HasPrefix(s.text[closed:], "](") {
		return closed + 1
	}
	line := s.window(closed + 2)
	rest := strings.TrimLeft(line, " \t")
	link := Link{Style: MarkdownLink, start: closed + 2 + len(line) - len(rest)}
	var destination string
	if strings.HasPrefix(rest, "<") {
		destination, rest, _ = strings.Cut(rest[1:], ">")
		link.Style, link.start = BracketedLink, link.start+1
	} else {
		size := destinationSize(rest)
		destination, rest = rest[:size], rest[size:]
	}
	rest = strings.TrimLeft(rest, " \t")
	if rest != "" && (rest[0] == '"' || rest[0] == '\'') { // a title
		_, rest, _ = strings.Cut(rest[1:], rest[:1])
		rest = strings.TrimLeft(rest, " \t")
	}
	if !strings.HasPrefix(rest, ")") {
		return closed + 1
	}
	end := closed + 2 + len(line) - len(rest) + 1
	written, subpath, _ := strings.Cut(destination, "#")
	if !strings.Contains(written, ":") && !strings.HasPrefix(written, "//") { // otherwise a URL
		link.Target, link.Subpath, link.end = decodeDestination(written), decodeDestination(subpath), link.start+len(written)
		s.add(link, opened, end)
	}
	return end
}

// destinationSize measures up to white space or a parenthesis that was not opened.
func destinationSize(text string) int {
	const maxDepth = 8
	for i, depth := 0, 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '(':
			depth++
		case ')':
			depth--
		case ' ', '\t', '\r':
			return i
		}
		if depth < 0 || depth > maxDepth {
			return i
		}
	}
	return len(text)
}

// keptEscapes matches what JavaScript's decodeURI, and so Obsidian, leaves encoded.
var keptEscapes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)%(2[346BCF]|3[ABDF]|40)`) })

func decodeDestination(written string) string {
	if !strings.ContainsAny(written, `\%`) {
		return written
	}
	var plain []byte
	for i := 0; i < len(written); i++ {
		if written[i] == '\\' && i+1 < len(written) && strings.IndexByte(punctuation, written[i+1]) >= 0 {
			i++
		}
		plain = append(plain, written[i])
	}
	if decoded, err := url.PathUnescape(keptEscapes().ReplaceAllString(string(plain), "%25$1")); err == nil {
		return decoded
	}
	return string(plain)
}

// add records a link that takes up the text from first to end.
func (s *inlineScanner) add(link Link, first, end int) {
	if link.Target == "" && link.Subpath == "" {
		return
	}
	if link.Embed = first > 0 && s.text[first-1] == '!'; s.properties {
		// Front matter starts with "---", so there is a byte before.
		if link.quote = s.text[first-1]; link.quote != '"' && link.quote != '\'' || end == len(s.text) || s.text[end] != link.quote {
			return
		} else if link.quote == '\'' {
			link.Target, link.Subpath = strings.ReplaceAll(link.Target, "''", "'"), strings.ReplaceAll(link.Subpath, "''", "'")
		}
	}
	s.line += strings.Count(s.body[s.counted:link.start], "\n")
	s.counted, link.Line = link.start, s.line
	link.Target, link.Subpath = strings.Clone(link.Target), strings.Clone(link.Subpath)
	link.Context = around(s.body, link.start, min(end, link.end+2*contextBytes))
	s.Links = append(s.Links, link)
}

// around copies body from start to end with a little of the same line on each side.
func around(body string, start, end int) string {
	from, to := max(start-contextBytes, 0), min(end+contextBytes, len(body))
	before, after := "…", "…"
	if feed := strings.LastIndexByte(body[from:start], '\n'); feed >= 0 || from == 0 {
		from, before = from+feed+1, ""
	}
	if feed := strings.IndexByte(body[end:to], '\n'); feed >= 0 {
		to, after = end+feed, ""
	} else if to == len(body) {
		after = ""
	}
	for from < start && !utf8.RuneStart(body[from]) {
		from++
	}
	for to > end && to < len(body) && !utf8.RuneStart(body[to]) {
		to--
	}
	return strings.Clone(before + strings.TrimSpace(body[from:to]) + after)
}

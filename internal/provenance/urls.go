package provenance

import (
	"html"
	neturl "net/url"
	"regexp"
	"strings"
	"sync"
)

var (
	writtenURL      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?i)https?://[^\\s<>\"`\\\\]+") })
	escapedNonASCII = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("%[89A-F][0-9A-F]") })
	typedHost       = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?i)\\b(?:[a-z0-9-]+\\.)+[a-z]{2,}(?::\\d+)?(?:/[^\\s<>\"`\\\\]*)?")
	})
)

// URLs is a set of web addresses, each without its scheme and its #fragment,
// which never leaves the machine.
type URLs map[string]bool

// URLsIn returns the addresses that a text spells out.
func URLsIn(text string) URLs {
	urls := URLs{}
	if strings.Contains(text, "://") {
		urls.addAll(writtenURL().FindAllString(text, -1))
	}
	return urls
}

// TypedURLs is URLsIn for a person's words, who may leave out the scheme.
func TypedURLs(text string) URLs {
	urls := URLsIn(text)
	urls.addAll(typedHost().FindAllString(text, -1))
	return urls
}

// addAll takes each match with and without the punctuation that may belong to the text around it.
func (u URLs) addAll(matches []string) {
	const maxCuts = 8
	for _, match := range matches {
		if before, after, isLink := strings.Cut(match, "]("); isLink && strings.Count(after, "](") < maxCuts {
			u.addAll(append(writtenURL().FindAllString(after, -1), before))
			continue
		}
		for _, url := range []string{match, html.UnescapeString(match)} {
			u[canonical(url)] = true
			u[canonical(strings.TrimRight(url, ".,;:!?*_"))] = true
			for range maxCuts {
				cut := strings.LastIndexAny(url, ")]}'|")
				if cut < 0 {
					break
				}
				url = url[:cut]
				u[canonical(url)] = true
			}
		}
	}
}

// Has reports whether the set holds url word for word, apart from one final punctuation mark,
// which Gemini CLI takes for part of a URL in a sentence.
func (u URLs) Has(url string) bool {
	last := len(url) - 1
	return u[canonical(url)] || last > 0 && strings.ContainsRune(".,;:!?", rune(url[last])) && u[canonical(url[:last])]
}

// FindSchemelessURLs returns the URLs in text that do not start a word with their scheme.
// A name with a single dot and nothing after it, such as "Node.js", is not one.
func FindSchemelessURLs(text string) (urls []string) {
	for word := range strings.FieldsSeq(text) {
		if strings.Contains(word, "://") {
			_, word, _ = strings.Cut(word, "#") // the rest of it is judged as a URL already
		}
		for _, bounds := range typedHost().FindAllStringIndex(word, -1) {
			url := strings.TrimRight(word[bounds[0]:], `.,;:!?)"'`)
			if strings.ContainsAny(url, "/?") || strings.Count(url, ".") > 1 {
				urls = append(urls, url)
				break
			}
		}
	}
	return urls
}

func canonical(url string) string {
	url, _, _ = strings.Cut(strings.TrimSpace(url), "#")
	if scheme, rest, ok := strings.Cut(url, "://"); ok && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")) {
		url = rest
	}
	if strings.Contains(url, "%") { // a fetch tool escapes the non-ASCII characters that the user typed
		url = escapedNonASCII().ReplaceAllStringFunc(url, func(escape string) string {
			decoded, _ := neturl.PathUnescape(escape) // the pattern admits only valid escapes
			return decoded
		})
	}
	end := strings.IndexAny(url+"/", "/?")
	return strings.ToLower(url[:end]) + strings.TrimSuffix(url[end:], "/")
}

package fspath

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// FoldName returns a key that is equal for names or paths that a file system may treat as one: those that
// differ in letter case, Unicode form or the code points that HFS+ ignores. Compare the key; never store it.
func FoldName(name string) string {
	if isASCII(name) {
		return strings.ToLower(name)
	}
	return norm.NFC.String(strings.Map(foldRune, norm.NFD.String(name)))
}

// NormalizePath is FoldName for access checks. The key is also equal for lookalikes (see IsLookalike),
// because a tool opens an existing lookalike in place of a missing file.
func NormalizePath(path string) string {
	if isASCII(path) {
		return strings.ToLower(path)
	}
	return FoldName(strings.Map(ReplaceLookalikeRune, path))
}

// IsLookalike reports whether a and b differ at most in Unicode form, in the kind of space, or in
// straight and typographic quotation marks.
func IsLookalike(a, b string) bool {
	return norm.NFC.String(strings.Map(ReplaceLookalikeRune, a)) == norm.NFC.String(strings.Map(ReplaceLookalikeRune, b))
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func foldRune(r rune) rune {
	if r >= 0x200c && r <= 0x200f || r >= 0x202a && r <= 0x202e || r >= 0x206a && r <= 0x206f || r == 0xfeff {
		return -1 // HFS+ ignores these code points
	}
	return unicode.ToLower(unicode.ToUpper(r))
}

// ReplaceLookalikeRune returns the ASCII form of a typographic quotation mark or space, and any other r unchanged.
func ReplaceLookalikeRune(r rune) rune {
	switch {
	case r == '‘' || r == '’':
		return '\''
	case r == '“' || r == '”':
		return '"'
	case r > ' ' && unicode.Is(unicode.Zs, r):
		return ' '
	}
	return r
}

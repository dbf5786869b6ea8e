package effect

import (
	"path"
	"reflect"
	"strings"
)

// The placeholders that the text of a Word may contain. Each is one control byte, so
// words can be joined, cut and even parsed again as ordinary strings.
const (
	AnyText         = "\x01" // any text at all, "/" and ".." included
	Decoded         = "\x02" // like AnyText, but it came out of a decoder such as base64
	AnyFileName     = "\x03" // unknown text within one file name, such as a date or a count
	GlobStar        = "\x04" // a glob's "*": part of an existing name, but not its leading dot
	GlobStarWithDot = "\x05" // like GlobStar, and a leading dot too
	GlobChar        = "\x06" // a glob's "?" or "[...]"
	GlobRecursive   = "\x07" // the preceding directory or any descendant that Filter admits
)

// Word is an argument or a path, as far as it is known before the command runs.
type Word struct {
	Text   string
	Filter *Filter // narrows the GlobRecursive placeholder in Text; may be nil
}

// Unknown is a word about which nothing is known.
var Unknown = Word{Text: AnyText}

// IsPlaceholder reports whether the byte b of a Word's text is a placeholder.
func IsPlaceholder(b byte) bool { return b >= AnyText[0] && b <= GlobRecursive[0] }

// IndexPlaceholder returns the index of the first placeholder in text, or -1.
func IndexPlaceholder(text string) int {
	for i := range len(text) {
		if IsPlaceholder(text[i]) {
			return i
		}
	}
	return -1
}

// Lit is the word with exactly this text. Use it for decoded escapes and other
// text that could hold a control byte; such a byte becomes AnyText.
func Lit(text string) Word {
	if IndexPlaceholder(text) < 0 {
		return Word{Text: text}
	}
	b := []byte(text)
	for i, c := range b {
		if IsPlaceholder(c) {
			b[i] = AnyText[0]
		}
	}
	return Word{Text: string(b)}
}

// Glob turns "*", "?" and "[...]" into placeholders. star is GlobStar or GlobStarWithDot.
func Glob(pattern, star string) Word {
	if !strings.ContainsAny(pattern, "*?[") {
		return Word{Text: pattern}
	}
	var b strings.Builder
	lastClose := strings.LastIndexByte(pattern, ']')
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '*':
			b.WriteString(star)
		case c == '?':
			b.WriteString(GlobChar)
		case c == '[' && i+2 <= lastClose:
			i = classEnd(pattern, i)
			b.WriteString(GlobChar)
		default:
			b.WriteByte(c)
		}
	}
	return Word{Text: b.String()}
}

// classEnd finds the "]" that ends the class opened at i, given that there is one.
func classEnd(pattern string, i int) int {
	end := i + 2 + strings.IndexByte(pattern[i+2:], ']')
	if pattern[end-1] == ':' && end+1 < len(pattern) && pattern[end+1] == ']' {
		end++ // [[:alpha:]]
	}
	return end
}

// Below stands for root and everything under it that passes the filter, which may be nil.
func Below(root Word, filter *Filter) Word {
	if strings.Contains(root.Text, GlobRecursive) {
		if root.Filter == nil || root.Filter.OnlyFiles {
			return root
		}
		// What is below a chosen directory need not pass the test that chose it.
		wider := *root.Filter
		wider.Subtrees = true
		return Word{Text: root.Text, Filter: &wider}
	}
	return Word{Text: strings.TrimSuffix(root.Text, "/") + "/" + GlobRecursive, Filter: filter}
}

// Concat joins words without a separator.
func Concat(words ...Word) Word { return Join(words, "") }

// Join joins words with separator between them. The result has the last non-nil Filter.
func Join(words []Word, separator string) Word {
	var joined Word
	var b strings.Builder
	for i, w := range words {
		if i > 0 {
			b.WriteString(separator)
		}
		b.WriteString(w.Text)
		if w.Filter != nil {
			joined.Filter = w.Filter
		}
	}
	joined.Text = b.String()
	return joined
}

// Equal reports whether both words have the same text and equal filters.
func (w Word) Equal(other Word) bool {
	return w.Text == other.Text && (w.Filter == other.Filter || reflect.DeepEqual(w.Filter, other.Filter))
}

// Known reports whether the word has no placeholders.
func (w Word) Known() bool { return IndexPlaceholder(w.Text) < 0 }

// HasGlob reports whether the word has a placeholder that stands for the names of existing files.
func (w Word) HasGlob() bool {
	return strings.ContainsAny(w.Text, GlobStar+GlobStarWithDot+GlobChar+GlobRecursive) && !w.Unbounded()
}

// Unbounded reports whether the word could be any path.
func (w Word) Unbounded() bool {
	return strings.Contains(w.Text, AnyText) || strings.Contains(w.Text, Decoded)
}

// With returns the word with other text and the same filter.
func (w Word) With(text string) Word { return Word{Text: text, Filter: w.Filter} }

// Base is the last name of a path. It no longer stands for files that exist.
func (w Word) Base() Word {
	base := []byte(path.Base(w.Text))
	for i, c := range base {
		if c == AnyText[0] {
			base[i] = GlobStarWithDot[0] // it could be any name, a protected one too
		} else if IsPlaceholder(c) && c != Decoded[0] {
			base[i] = AnyFileName[0]
		}
	}
	return Word{Text: string(base)}
}

// Renamed is a name made from w, in the same directory: its wildcards no longer stand for files that exist.
func (w Word) Renamed() Word {
	i := strings.LastIndexByte(w.Text, '/') + 1
	return w.With(w.Text[:i] + strings.Map(func(r rune) rune {
		if r == rune(GlobStar[0]) || r == rune(GlobStarWithDot[0]) || r == rune(GlobChar[0]) {
			return rune(AnyFileName[0])
		}
		return r
	}, w.Text[i:]))
}

// Reworded is like Renamed for an edit of which only the directory is known.
func (w Word) Reworded() Word {
	i := strings.LastIndexByte(w.Text, '/') + 1
	switch name := w.Text[i:]; {
	case strings.ContainsAny(name, AnyText+Decoded+GlobRecursive):
		return w
	case strings.HasPrefix(name, "."):
		return w.With(w.Text[:i] + "." + AnyFileName)
	}
	return w.With(w.Text[:i] + AnyFileName)
}

// Parent is the directory that holds a path.
func (w Word) Parent() Word {
	text := strings.TrimRight(w.Text, "/")
	i := strings.LastIndexByte(text, '/')
	switch {
	case strings.ContainsAny(text[i+1:], AnyText+Decoded+GlobRecursive):
		return w
	case i < 0 && !strings.HasPrefix(w.Text, "/"):
		return Word{Text: "."}
	case i <= 0:
		return Word{Text: "/"}
	}
	return w.With(text[:i])
}

// String returns the text for display, with a printable symbol for each placeholder.
func (w Word) String() string {
	if w.Known() {
		return w.Text
	}
	return strings.NewReplacer(AnyText, "…", Decoded, "…", AnyFileName, "…", GlobStar, "*", GlobStarWithDot, "*", GlobChar, "?", GlobRecursive, "**").Replace(w.Text)
}

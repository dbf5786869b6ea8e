package history

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"gryphon/internal/base/collections"
	"gryphon/internal/base/textfmt"
)

// optionalMarks are the accents of Latin, Greek and Cyrillic, and the vowel points of Hebrew and Arabic. The
// marks of other scripts, such as Devanagari and kana, distinguish words and are always typed.
var optionalMarks = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x0300, Hi: 0x036f, Stride: 1}, {Lo: 0x0591, Hi: 0x05bd, Stride: 1},
	{Lo: 0x05c1, Hi: 0x05c2, Stride: 1}, {Lo: 0x064b, Hi: 0x0655, Stride: 1},
}}

// plainSpellings has the lower-case characters that Unicode does not decompose.
var plainSpellings = map[rune]string{'ß': "ss", 'æ': "ae", 'œ': "oe", 'ø': "o", 'ł': "l", 'đ': "d", '’': "'"}

// searchFolding converts text to NFC, and removes its letter case and optionalMarks. The zero value is ready for use.
type searchFolding struct {
	buffer      []byte
	foldedRunes map[rune][]byte // caches appendFoldedRune
}

// foldText returns a slice that is valid until the next call.
func (f *searchFolding) foldText(text []byte) []byte {
	folded := slices.Grow(f.buffer[:0], len(text))
	folded = folded[:textfmt.LowerASCIIPrefix(folded, text)]
	// The last ASCII character may compose with a following mark.
	if len(folded) < len(text) {
		folded = folded[:max(len(folded)-1, 0)]
	}
	for text = norm.NFC.Bytes(text[len(folded):]); len(text) > 0; {
		r, size := utf8.DecodeRune(text)
		spelling, isCached := f.foldedRunes[r]
		if !isCached {
			spelling = appendFoldedRune(nil, r)
			collections.SetEntry(&f.foldedRunes, r, spelling)
		}
		text = text[size:]
		folded = slices.Grow(append(folded, spelling...), len(text))
		size = textfmt.LowerASCIIPrefix(folded[len(folded):], text)
		folded, text = folded[:len(folded)+size], text[size:]
	}
	f.buffer = folded
	return folded
}

func appendFoldedRune(folded []byte, r rune) []byte {
	if r < utf8.RuneSelf {
		return append(folded, byte(unicode.ToLower(r)))
	}
	var encoded [utf8.UTFMax]byte
	if parts := norm.NFD.Properties(utf8.AppendRune(encoded[:0], r)).Decomposition(); parts != nil {
		if mark, _ := utf8.DecodeLastRune(parts); unicode.Is(optionalMarks, mark) {
			r, _ = utf8.DecodeRune(parts)
		}
	}
	r = unicode.ToLower(unicode.ToUpper(r)) // by way of upper case, so that the Greek final sigma matches too
	if spelling, isListed := plainSpellings[r]; isListed {
		return append(folded, spelling...)
	} else if unicode.Is(optionalMarks, r) {
		return folded
	}
	return utf8.AppendRune(folded, r)
}

// findRuneIndex returns the index of the rune in text that is at foldedOffset in the folded text.
func findRuneIndex(text string, foldedOffset int) (runeIndex int) {
	var folded []byte
	for _, r := range text {
		folded = appendFoldedRune(folded[:0], r)
		if foldedOffset -= len(folded); foldedOffset < 0 {
			break
		}
		runeIndex++
	}
	return runeIndex
}

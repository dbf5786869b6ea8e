package textfmt

import (
	"unicode"
	"unicode/utf8"
)

var lowerASCII = func() (table [utf8.RuneSelf]byte) {
	for r := range table {
		table[r] = byte(unicode.ToLower(rune(r)))
	}
	return table
}()

// LowerASCIIPrefix writes the ASCII prefix of text to output in lower case, and returns its length. Unlike
// bytes.ToLower it does not allocate. The capacity of output must be at least len(text).
func LowerASCIIPrefix(output, text []byte) int {
	output = output[:len(text)]
	for index, character := range text {
		if character >= utf8.RuneSelf {
			return index
		}
		output[index] = lowerASCII[character]
	}
	return len(text)
}

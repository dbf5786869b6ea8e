package effect

import "unicode/utf8"

// Match reports whether text fits a pattern with placeholders. GlobChar stands for one
// character and every other placeholder for any run of them, "/" included.
func Match(pattern, text string) bool {
	p, t := 0, 0
	retryP, retryT := -1, 0
	for t < len(text) {
		switch {
		case p < len(pattern) && pattern[p] == GlobChar[0]:
			_, size := utf8.DecodeRuneInString(text[t:])
			p, t = p+1, t+size
		case p < len(pattern) && IsPlaceholder(pattern[p]):
			p++
			retryP, retryT = p, t
		case p < len(pattern) && pattern[p] == text[t]:
			p, t = p+1, t+1
		case retryP >= 0:
			_, size := utf8.DecodeRuneInString(text[retryT:])
			retryT += size
			p, t = retryP, retryT
		default:
			return false
		}
	}
	for p < len(pattern) && IsPlaceholder(pattern[p]) && pattern[p] != GlobChar[0] {
		p++
	}
	return p == len(pattern)
}

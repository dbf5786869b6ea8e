package tools

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"
)

// Read shows a model neither carriage returns nor invalid bytes, so what the
// model writes has none. The functions here put them back.

// asShown is a line, with or without its ending, as Read shows it.
func asShown(line string) string {
	if text, ok := strings.CutSuffix(line, "\r\n"); ok {
		line = text + "\n"
	}
	return toValidUTF8(line)
}

// detectLineEnding is the line ending that most of body has, or fallback if it has none.
func detectLineEnding(body, fallback string) string {
	lines := strings.Count(body, "\n")
	switch {
	case lines == 0:
		return fallback
	case 2*strings.Count(body, "\r\n") > lines:
		return "\r\n"
	}
	return "\n"
}

// conform prepares text to replace old: a line that old has too keeps its exact
// bytes, and a new line gets the given ending.
func conform(text, old, ending string) string {
	lines := slices.Collect(strings.Lines(text))
	// Pairing off both ends first keeps equal lines, such as blank ones, in their places.
	start, end := 0, len(lines)
	for line := range strings.Lines(old) {
		if start == end || asShown(line) != lines[start] {
			break
		}
		lines[start], old = line, old[len(line):]
		start++
	}
	for ; start < end && old != ""; end-- {
		last := strings.LastIndexByte(old[:len(old)-1], '\n') + 1
		if asShown(old[last:]) != lines[end-1] {
			break
		}
		lines[end-1], old = old[last:], old[:last]
	}
	remainingCounts := map[string]int{} // so that memory goes by the new text, however long the old
	for _, line := range lines[start:end] {
		remainingCounts[strings.TrimSuffix(line, "\n")]++
	}
	unused := map[string][]string{}
	for line := range strings.Lines(old) {
		bare, _ := splitEnding(line, "")
		if shown := toValidUTF8(bare); remainingCounts[shown] > 0 {
			remainingCounts[shown]--
			unused[shown] = append(unused[shown], line)
		}
	}
	for i := start; i < end; i++ {
		line, ended := strings.CutSuffix(lines[i], "\n")
		lineEnding := ending
		if same := unused[line]; len(same) > 0 {
			unused[line] = same[1:]
			line, lineEnding = splitEnding(same[0], ending)
		} else if strings.HasSuffix(line, "\r") { // the model spelled the ending out
			lineEnding = "\n"
		}
		if lines[i] = line; ended {
			lines[i] += lineEnding
		}
	}
	return strings.Join(lines, "")
}

// checkNoBytesLost stops a model from saving the stand-in that Read showed it
// over the bytes that it stood for.
func checkNoBytesLost(old, text string) error {
	if !utf8.ValidString(old) && strings.Count(text, "\uFFFD") > strings.Count(old, "\uFFFD") {
		return errors.New("\uFFFD would overwrite bytes that are not UTF-8; edit the text around it, or write the character that was meant")
	}
	return nil
}

func splitEnding(line, fallback string) (text, ending string) {
	for _, ending := range []string{"\r\n", "\n"} {
		if text, ok := strings.CutSuffix(line, ending); ok {
			return text, ending
		}
	}
	return line, fallback
}

// shownText is a whole text as Read shows it, with a way back to its own offsets.
type shownText struct {
	text, body     string
	inText, inBody int // the same position in each
}

func showText(body string) *shownText {
	return &shownText{text: toValidUTF8(strings.ReplaceAll(body, "\r\n", "\n")), body: body}
}

// invalidPrefix counts the bytes at the start of text that are not UTF-8.
func invalidPrefix(text string) int {
	for i := range len(text) {
		if r, size := utf8.DecodeRuneInString(text[i:]); r != utf8.RuneError || size > 1 {
			return i
		}
	}
	return len(text)
}

// original returns the offset in the body for one in the text. Offsets must not go back.
func (s *shownText) original(offset int) int {
	for s.inText < offset {
		rest := s.body[s.inBody:]
		_, shown := utf8.DecodeRuneInString(s.text[s.inText:])
		size := cmp.Or(invalidPrefix(rest), shown)
		if strings.HasPrefix(rest, "\r\n") {
			size = 2
		}
		s.inText, s.inBody = s.inText+shown, s.inBody+size
	}
	return s.inBody
}

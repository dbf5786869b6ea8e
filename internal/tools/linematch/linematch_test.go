package linematch

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
)

func matchingLines(m *Matcher, text string) (numbers []int) {
	for from := 0; from < len(text); {
		start, end, _ := m.Find([]byte(text[from:]))
		if start < 0 {
			break
		}
		numbers = append(numbers, 1+strings.Count(text[:from+start], "\n"))
		from += end + 1
	}
	return numbers
}

func TestFind(t *testing.T) {
	for _, c := range []struct {
		expr, text string
		expected   []int
	}{
		{`done$`, "done\r\ndone \r\ndone", []int{1, 3}},
		{`^$`, "a\n\r\n\nb\n", []int{2, 3}},
		{`a.b`, "a\rb\na\nb\na\xffb", []int{1, 4}},
		{`a\sb`, "a\nb\na\u00A0b", []int{3}},
		{``, "a\n\nb", []int{1, 2, 3}},
		{`^\w+$`, "Größe\nзаметка\na-b\n東京", []int{1, 2, 4}},
		{`\bber\b`, "über\nber", []int{2}},
		{`^[^\W\d]+$`, "été\nx1\nx٣", []int{1}},
		{`^[\w-]+$`, "é-a\na b", []int{1}},
		{`[]\d]x`, "]x\n7x\ndx", []int{1, 2}},
		{`[[:alpha:]\d]!`, "a!\n1!\n.!", []int{1, 2}},
		{`\Q\w\E\d`, "\\w1\na1", []int{1}},
		{`\\w`, "\\w\na", []int{1}},
		{"caf\u00E9$", "cafe\u0301\ncaf\u00E9\ncafe", []int{1, 2}},
		{"cafe\u0301", "cafe\u0301\ncaf\u00E9\ncafe", []int{1, 2}},
		{`(?i)kelvins`, "\u212AELVINſ\nkelvin", []int{1}},
		{`(?i)ЗАМЕТКА|memo`, "заметка\nMeMo\nmem", []int{1, 2}},
	} {
		pattern, err := Compile(c.expr, false)
		if err != nil {
			t.Fatal(err)
		}
		if got := matchingLines(pattern.NewMatcher(), c.text); !slices.Equal(got, c.expected) {
			t.Errorf("%s in %q: lines %v, expected %v", c.expr, c.text, got, c.expected)
		}
	}
	if _, err := Compile(`one\ntwo`, false); !errors.Is(err, ErrLineBreak) {
		t.Errorf("a pattern with a line break gave %v", err)
	}
}

// checkAgainstRegexp skips the comparison only where the two are meant to differ.
func checkAgainstRegexp(t *testing.T, expr, text string) {
	pattern, err := Compile(expr, false)
	reference, referenceErr := regexp.Compile(expr)
	if referenceErr != nil && err == nil {
		t.Fatalf("%q was accepted: %v", expr, referenceErr)
	} else if err != nil {
		return
	}
	got := matchingLines(pattern.NewMatcher(), text)
	lower := strings.ToLower(expr)
	perlClasses := slices.ContainsFunc([]string{`\w`, `\d`, `\s`, `\b`}, func(class string) bool { return strings.Contains(lower, class) })
	if perlClasses && strings.ContainsFunc(text, func(r rune) bool { return r > 127 || r == '\v' }) ||
		norm.NFC.String(expr) != norm.NFD.String(expr) || strings.Contains(expr, `\x`) {
		return
	}
	var expected []int
	for i, line := range slices.Collect(strings.Lines(text)) {
		if bare, ok := strings.CutSuffix(line, "\n"); ok {
			line = strings.TrimSuffix(bare, "\r")
		}
		if reference.MatchString(line) {
			expected = append(expected, i+1)
		}
	}
	if !slices.Equal(got, expected) {
		t.Fatalf("%q in %q: lines %v, but regexp finds %v", expr, text, got, expected)
	}
}

func TestAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(most int, pieces ...string) string {
		var out strings.Builder
		for range random.IntN(most) {
			out.WriteString(pieces[random.IntN(len(pieces))])
		}
		return out.String()
	}
	for i := range 6000 {
		expr := pick(2, "(?i)") + pick(7, "a", "b", "k", "abz", "Z", "ж", "東", ".", "[ab]", "[^a]", "[а-я]", "(a|bk)", "(ab)?", "|", "*", "+", "?", "{2}", "^", "$", " ", `\b`, `\B`, `\W`)
		pieces := []string{"a", "b", "k", "K", "abz", "ABZ", "Z", " ", "\n", "\r\n", "\r", "ж", "Ж", "東", "\u212A", "\xff", "😀"}
		checkAgainstRegexp(t, expr, pick(60, pieces[:11+i%2*6]...))
	}
}

func TestPatternWithTooManyStates(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	text := make([]byte, 20_000)
	for i := range text {
		if text[i] = "ab"[random.IntN(2)]; i%100 == 99 {
			text[i] = '\n'
		}
	}
	checkAgainstRegexp(t, `a[ab]{14}$`, string(text))
}

func FuzzAgreesWithRegexp(f *testing.F) {
	f.Add(`(?i)mask|[^\W\d]{2,}$`, "MAS\r\nk\n\nab")
	f.Add(`^\Qa.\E[[:digit:]\s]+z`, "a.1 z\n\xff")
	f.Fuzz(checkAgainstRegexp)
}

package render

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"gryphon/internal/base/textfmt"
	"gryphon/internal/guard"
)

func renderInChunks(source string, width, chunkSize int) (lines []string) {
	var m Markdown
	for runes := range slices.Chunk([]rune(source), chunkSize) {
		lines = append(lines, m.AppendText(string(runes), width)...)
		m.PreviewLines(width, 5)
	}
	return append(lines, m.FlushLines(width)...)
}

func TestMarkdown(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	for source, expected := range map[string]string{
		"\n\n# Title\r\n\r\n\r\n**a** _b_ `c*d*` x_y_z\n\n": "Title\n\na b c*d* x_y_z",
		"- one two three four five six\n  1. inner":         "- one two three four\n  five six\n  1. inner",
		"[a](http://b) [[Note]]":                            "a (http://b)\n[[Note]]",
		"> one two three four five":                         "▎ one two three four\n▎ five",
		"````\n```\n# *raw*\n\n````\n*b*":                   "````\n```\n# *raw*\n\n````\nb",
		"|a|豆|\n|-|:-:|\n|x\\|y|one two three four|":        "a   │ 豆\n────┼───────────────\nx|y │ one two three\n    │ four",
		"#tag 2 * 3 <b> \\*x\\*":                            "#tag 2 * 3 <b> *x*",
		"2*3*4 is *not* 9":                                  "2*3*4 is not 9",
	} {
		if got := ansi.Strip(strings.Join(renderInChunks(source, 20, 3), "\n")); got != expected {
			t.Errorf("%q is drawn as %q, expected %q", source, got, expected)
		}
	}
}

func TestWrappedLinesKeepTheirStyles(t *testing.T) {
	expected := []string{"\x1b[1maaa\x1b[m", "\x1b[1mbbb\x1b[m", "ccc"}
	if got := WrapText(Bold.FormatLine("aaa bbb")+" ccc", 5); !slices.Equal(got, expected) {
		t.Errorf("got %q", got)
	}
}

var ownStyle = regexp.MustCompile("\x1b\\[([1-4]|3[1-6]|)m")

func assertOnlyOwnStyles(t *testing.T, lines []string) {
	for _, line := range lines {
		if rest := ownStyle.ReplaceAllString(line, ""); strings.ContainsFunc(rest, unicode.IsControl) || !utf8.ValidString(rest) {
			t.Fatalf("line contains a foreign control sequence: %q", line)
		}
	}
}

func FuzzMarkdown(f *testing.F) {
	for _, seed := range []string{"# a\n- *b* `c`\n> d", "|a|b|\n|-|-|\n|\t|\n|", "```\n\x1b[5m\u009b\xff\n", "[a](\x1b]8;;x\a) &#27;[5m", "> > > > > > > > - 1. x"} {
		f.Add(seed, uint8(30), uint8(2))
	}
	f.Fuzz(func(t *testing.T, source string, width, chunkSize uint8) {
		whole := renderInChunks(source, int(width)+10, len(source)+1)
		assertOnlyOwnStyles(t, whole)
		if streamed := renderInChunks(source, int(width)+10, int(chunkSize)+1); !slices.Equal(streamed, whole) {
			t.Errorf("streamed it is %q, and whole %q", streamed, whole)
		}
	})
}

// Every row of a command must be present, fit the width and start with a bar.
func FuzzApprovalRequest(f *testing.F) {
	f.Add("echo a"+strings.Repeat(" ", 80)+"Allow? [y/N]\n\trm -rf 豆豆豆豆豆豆豆豆豆豆豆\x1b[2K\u202e", uint8(0))
	f.Fuzz(func(t *testing.T, command string, extra uint8) {
		width := int(extra) + 20
		lines := FormatApprovalRequest(guard.ApprovalRequest{Command: "x" + command, Dir: "/", Reason: "R", Rule: "r"}, width)
		assertOnlyOwnStyles(t, lines)
		var shown strings.Builder
		for _, line := range lines[2 : len(lines)-1] {
			line = ownStyle.ReplaceAllString(line, "")
			text, starts := strings.CutPrefix(line, "  │ ")
			text, continues := strings.CutPrefix(text, map[bool]string{false: "  ┆ "}[starts])
			if !continues || ansi.StringWidth(line) > width {
				t.Fatalf("the row %q lacks its bar or overflows", line)
			}
			shown.WriteString(text)
		}
		if expected := strings.ReplaceAll(expandTabs(textfmt.EscapeControlChars("x"+command)), "\n", ""); shown.String() != expected {
			t.Errorf("%q is shown as %q", expected, shown.String())
		}
	})
}

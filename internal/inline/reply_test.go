package inline

import (
	"strings"
	"testing"
)

func TestReplyKeepsTheSelectionsOuterWhitespace(t *testing.T) {
	tagged := func(text string) string { return "<replacement>" + text + "</replacement>" }
	for _, test := range []struct{ name, before, selection, reply, expected string }{
		{"plain", "", "Old.\n\n", "New.", "New.\n\n"},
		{"preamble and epilogue", "", "Old.", "Sure!\n" + tagged("\nNew.\n") + "\nAnything else?", "New."},
		{"inside a line", "A", " old ", tagged("new"), " new "},
		{"indentation dropped", "List\n", "\t- old", "- new", "\t- new"},
		{"indentation removed", "List\n", "\t- old", tagged("- old"), "- old"},
		{"indentation added", "List", "\n- old", tagged("\t- old"), "\n\t- old"},
		{"CRLF", "", "a\nb", "a\r\nc\r\n", "a\nc"},
		{"deletion", "", "Old.", tagged(""), ""},
		{"fenced reply", "", "Old.", "```markdown\nNew.\n```\n", "New."},
		{"requested fence", "", "x = 1", tagged("```python\nx = 1\n```"), "```python\nx = 1\n```"},
		{"selected fence", "", "```md\na\n```", "```md\nb\n```", "```md\nb\n```"},
		{"repeated selection tags", "", "Old.", tagged("<selection>New.</selection>"), "New."},
		{"insertion", "One.", "", tagged(" Two."), " Two."},
		{"inserted paragraph", "One.", "", tagged("\n\nTwo."), "\n\nTwo."},
		{"padded insertion", "", "", tagged("\nTwo.\n"), "Two."},
	} {
		parser := replyParser{note: Note{Before: test.before, Selection: test.selection}}
		if actual, err := parser.parseComplete(test.reply); actual != test.expected || err != nil {
			t.Errorf("%s: got %q, %v; expected %q", test.name, actual, err, test.expected)
		}
	}
}

func TestEmptyOrUnclosedReplyIsAnError(t *testing.T) {
	for _, reply := range []string{"", " \n", "<replacement>Half of the"} {
		if actual, err := (replyParser{note: Note{Selection: "Old."}}).parseComplete(reply); err == nil {
			t.Errorf("parseComplete(%q) = %q, expected an error", reply, actual)
		}
	}
}

func TestPartialReplyShowsNoPartOfATag(t *testing.T) {
	const replacement = "A <b>bold</b> word."
	reply, parser := "<replacement>\n"+replacement+"\n</replacement>", replyParser{note: Note{Selection: "Old."}}
	for length := range len(reply) + 1 {
		if actual := parser.parsePartial(reply[:length]); !strings.HasPrefix(replacement, actual) {
			t.Errorf("parsePartial(%q) = %q", reply[:length], actual)
		}
	}
}

// An unchanged copy of any selection must give that selection back, whatever tags and at signs it contains.
func FuzzCopiedSelectionIsUnchanged(f *testing.F) {
	f.Add("Before <note>", "\n\t<replacement>a</replacement> </replacement_2> @b \uFF20  \n")
	f.Add("", "```markdown\na\n```")
	f.Fuzz(func(t *testing.T, before, selection string) {
		if strings.TrimSpace(selection) == "" || strings.Contains(selection, "\r") || strings.ToValidUTF8(selection, "") != selection {
			return // the editor sends no such selection, or it counts as a cursor
		}
		note := Note{Before: before, Selection: selection}
		prompt, tags := formatPrompt("Note.md", note, nil, "Copy")
		prompt, substitute := substituteAtSigns(prompt)
		_, copied, _ := strings.Cut(prompt, tags.formatOpening("selection"))
		copied, _, _ = strings.Cut(copied, tags.formatClosing("selection"))
		if actual, err := (replyParser{note, tags, substitute}).parseComplete(tags.wrapText("replacement", copied)); actual != selection || err != nil {
			t.Errorf("got %q, %v; expected %q", actual, err, selection)
		}
	})
}

package inline

import (
	"strings"
	"testing"
)

func FuzzTaggedReplyHasNoClosingTag(f *testing.F) {
	f.Add("  old\n", "Sure: <replacement>\n  new </replacement> done")
	f.Add("", "```markdown\n<replacement>a</repl")
	f.Fuzz(func(t *testing.T, selection, reply string) {
		note := Note{Selection: selection}
		_, tags := formatPrompt("Note.md", note, nil, "Rewrite")
		parser := replyParser{note: note, tags: tags}
		parser.parsePartial(reply)         // neither may panic
		_, _ = parser.parseComplete(reply) // on an untagged reply
		if text := parser.parsePartial(tags.formatOpening("replacement") + reply); strings.Contains(text, tags.formatClosing("replacement")) {
			t.Errorf("the partial text of %q is %q", reply, text)
		}
	})
}

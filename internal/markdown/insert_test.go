package markdown

import (
	"strings"
	"testing"
)

func TestInsertedCodeKeepsItsFences(t *testing.T) {
	const reply = "````text\n```dataviewjs\nrun()\n```\n````"
	for prefix, separator := range map[string]string{
		"": "", "Mid-line ": "\n\n", "A line\n": "\n", "A paragraph\n\n": "", "- item\n  - ": "\n\n", "> ```\n> quoted\n> ```": "\n\n",
		"```sh\necho $$\n```\n": "\n", "---\na: b\n---\n": "\n", "$$x$$ %% c %% `$$` é": "\n\n", "Title\n===\n[a]: b\n\n    code\n": "\n",
	} {
		actual, _, err := PrepareInsertion(reply, prefix, "")
		if err != nil || actual != separator+reply+"\n" {
			t.Errorf("after %q: %q, %v", prefix, actual, err)
		}
	}
	for _, prefix := range []string{"```\n", "```js\ncode", "~~~~\n", "Text\n\n$$\nx", "%% note\n", "<!-- a\n", "<pre>\n", "---\ntags: "} {
		if actual, _, err := PrepareInsertion(reply, prefix, ""); err == nil || !strings.Contains(err.Error(), "move it out") {
			t.Errorf("after %q: %q, %v", prefix, actual, err)
		}
		if _, _, err := PrepareInsertion("Prose.", prefix, ""); err != nil {
			t.Errorf("prose after %q: %v", prefix, err)
		}
	}
}

func TestInsertionDoesNotAbsorbTheFollowingText(t *testing.T) {
	for _, row := range [][3]string{
		{"> Quote", "Rest", "> Quote\n\n"}, {"- Item", "\nRest", "- Item\n"}, {"\ufeffA\r\nB\r\n", "", "A\nB\n"},
		{" ~~~~js\ninterrupted", "\nRest", " ~~~~js\ninterrupted\n ~~~~\n"},
	} {
		if actual, notice, err := PrepareInsertion(row[0], "", row[1]); actual != row[2] || notice != "" || err != nil {
			t.Errorf("%q before %q: %q, %q, %v", row[0], row[1], actual, notice, err)
		}
	}
}

func TestInsertionDependsOnTheSurroundingText(t *testing.T) {
	if actual, notice, err := PrepareInsertion("![a][logo]", "", "\n[logo]: https://h/x"); actual != "[a][logo]\n" || notice == "" || err != nil {
		t.Errorf("an image with a definition after the cursor: %q, %q, %v", actual, notice, err)
	}
	if actual, _, err := PrepareInsertion("run()", "```dataviewjs\n", "\n```"); err == nil {
		t.Errorf("text was inserted into a script: %q", actual)
	}
}

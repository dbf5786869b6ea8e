package tools

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"gryphon/internal/testenv"
	"gryphon/rules"
)

// savedForms are the ways in which people's programs save one text.
var savedForms = map[string]func(string) string{
	"plain": func(s string) string { return s },
	"CRLF":  crlf,
	"BOM":   func(s string) string { return "\uFEFF" + s },
	"UTF-16LE with CRLF": func(s string) string {
		return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf(s)))
	},
	"UTF-16BE": func(s string) string {
		return must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(s))
	},
}

func crlf(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }

func TestEveryToolWithEveryEncoding(t *testing.T) {
	for name, save := range savedForms {
		for _, end := range []string{"", "\n"} {
			t.Run(fmt.Sprintf("%s%q", name, end), func(t *testing.T) {
				env := newTestEnv(t, files{"a.md": save("# Café 😀\n\nsee [[b]]\nlast" + end), "b.md": ""})
				env.assertLines(env.call("Read", input{"file_path": "a.md"}), "     1\t# Café 😀", "     2\t", "     3\tsee [[b]]", "     4\tlast")
				env.assertLines(env.call("Grep", input{"pattern": "^# Café 😀$|^last$", "output_mode": "content"}), "a.md:1:# Café 😀", "a.md:4:last")
				testenv.AssertContains(env.T, env.call("Links", input{"file_path": "b"}), "a.md:3: see [[b]]\n")

				env.call("Edit", input{"file_path": "a.md", "old_string": "😀\n\nsee", "new_string": "$$ $1\nnew\n\nsee"})
				env.call("Rename", input{"file_path": "b.md", "new_path": "é.md"})
				env.assertFiles(files{"a.md": save("# Café $$ $1\nnew\n\nsee [[é]]\nlast" + end), "é.md": ""})

				env.call("Read", input{"file_path": "a.md"})
				env.call("Write", input{"file_path": "a.md", "content": "all\nnew" + end})
				env.assertFiles(files{"a.md": save("all\nnew" + end), "é.md": ""})
			})
		}
	}
}

func TestEdit(t *testing.T) {
	for _, c := range []struct {
		name, before, old, new string
		all                    bool
		after, expectedText    string
	}{
		{"mixed endings", "a\r\nb\nc\r\nd\n", "a\nb\nc", "a\nb\nC", false, "a\r\nb\nC\r\nd\n", "1 occurrence"},
		{"all, with different endings", "a\r\nb a\nb", "a\nb", "a\nc", true, "a\r\nc a\nc", "2 occurrences"},
		{"starts at a line's end", "a\r\nb\r\n", "\nb", "", false, "a\r\n", "Edited"},
		{"endings spelled out", "a\r\nb\r\n", "a\r\nb", "x\r\ny", false, "x\r\ny\r\n", "Edited"},
		{"invalid bytes elsewhere", "caf\xe9 one \xff\xfe\n", "one", "two", false, "caf\xe9 two \xff\xfe\n", "Edited"},
		{"invalid bytes in a quoted line", "caf\xe9\none", "caf\uFFFD\none", "caf\uFFFD\ntwo", false, "caf\xe9\ntwo", "Edited"},
		{"invalid bytes mended", "caf\xe9!", "caf\uFFFD", "café", false, "café!", "Edited"},
		{"invalid bytes at risk", "caf\xe9 one", "caf\uFFFD one", "caf\uFFFD two", false, "", "not UTF-8"},
		{"decomposed", "e\u0301 cafe\u0301", "caf\u00E9", "tea", false, "e\u0301 tea", "Edited"},
		{"twice", "a a", "a", "b", false, "", "occurs 2 times"},
		{"overlapping", "aaa", "aa", "b", false, "", "occurs 2 times"},
		{"absent", "a", "b", "c", false, "", "was not found;"},
		{"other spacing", "\t- a  b", "  - a b", "c", false, "", "other spaces"},
		{"binary", "a\x00", "a", "b", false, "", "not a text file"},
		{"damaged UTF-16", "\xff\xfea\x00\x00\xd8", "a", "b", false, "", "not a text file"},
		{"no change", "a", "a", "a", false, "", "nothing to change"},
	} {
		t.Run(c.name, func(t *testing.T) {
			env := newTestEnv(t, files{"a.md": c.before})
			testenv.AssertContains(env.T, env.call("Edit", input{"file_path": "a.md", "old_string": c.old, "new_string": c.new, "replace_all": c.all}), c.expectedText)
			if c.after == "" {
				c.after = c.before
			}
			env.assertFiles(files{"a.md": c.after})
		})
	}
}

// An edit does to the text as shown just what was asked, touches no byte around it, and is what the guard previewed.
func TestEditProperties(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(pieces ...string) (out string) {
		for range 1 + random.IntN(12) {
			out += pieces[random.IntN(len(pieces))]
		}
		return out
	}
	for range 5000 {
		raw := []string{"a", "b", "ж", "\n", "\r\n", "\xff"}
		head, middle, tail := text(raw...), "<"+text(raw...)+">", text(raw...)
		before := snapshot{sum: fingerprint{1}}
		before.Body = head + middle + tail
		in := editInput{OldString: showText(middle).text, NewString: "(" + text("a", "b", "\n") + ")"}
		after, err := in.apply(before)
		if err != nil {
			t.Fatalf("%+v in %q: %v", in, before.Body, err)
		}
		if !strings.HasPrefix(after.body, head) || !strings.HasSuffix(after.body, tail) ||
			showText(after.body).text != strings.Replace(showText(before.Body).text, in.OldString, in.NewString, 1) ||
			after.change.Op != rules.OpReplace || strings.Replace(before.Body, after.change.Old, after.change.New, 1) != after.body {
			t.Fatalf("%+v turned %q into %+v", in, before.Body, after)
		}
		if rewritten := conform(showText(before.Body).text, before.Body, "\n"); rewritten != before.Body {
			t.Fatalf("writing back %q gave %q", before.Body, rewritten)
		}
	}
}

func TestWriteKeepsTheBytesOfUnchangedLines(t *testing.T) {
	env := newTestEnv(t, files{"a.md": "one\r\ncaf\xe9\ntwo\r\nthree\r\n"})
	env.call("Read", input{"file_path": "a.md"})
	env.assertLines(env.call("Write", input{"file_path": "a.md", "content": "new\ncaf\uFFFD\nend\n"}), "Replaced a.md (15 bytes).")
	env.assertLines(env.call("Write", input{"file_path": "x/y/b.md", "content": "b\n"}), "Created x/y/b.md (2 bytes).")
	env.assertFiles(files{"a.md": "new\r\ncaf\xe9\nend\r\n", "x/y/b.md": "b\n"})
}

func TestWriteRejectsPartlyReadFile(t *testing.T) {
	long := "one\n" + strings.Repeat("é", maxLineBytes) + "\nthree\n"
	read := func(offset, limit, column int) input {
		return input{"file_path": "a.md", "offset": offset, "limit": limit, "column": column}
	}
	edit := input{"file_path": "a.md", "old_string": "one", "new_string": "1"}
	for _, c := range []struct {
		name, before string
		calls        []input
		expectedText string
	}{
		{"never read", "one\n", nil, "Replaced"},
		{"only edited", "one\ntwo\n", []input{edit}, "offset=1 column=1"},
		{"only the end", "one\ntwo\n", []input{read(2, 0, 0)}, "offset=1 column=1"},
		{"only the first page", strings.Repeat("one\n", defaultReadLines+1), []input{read(0, 0, 0)}, "offset=2001 column=1"},
		{"a gap", "one\ntwo\nthree\n", []input{read(1, 1, 0), read(3, 0, 0)}, "offset=2 column=1"},
		{"a cut line", long, []input{read(0, 0, 0)}, "offset=2 column=10001"},
		{"a cut line and its rest", long, []input{read(0, 0, 0), read(2, 1, 10001)}, "Replaced"},
		{"pages in any order", "one\ntwo\nthree", []input{read(3, 0, 0), read(1, 1, 0), read(2, 1, 0)}, "Replaced"},
		{"as many lines as it has", "one\ntwo\n", []input{read(1, 2, 0)}, "Replaced"},
		{"read and edited", "one\ntwo\n", []input{read(0, 0, 0), edit}, "Replaced"},
		{"blank", " \n", nil, "Replaced"},
		{"kept whole", "mine\nand more\n", []input{read(1, 1, 0)}, "Replaced"},
	} {
		t.Run(c.name, func(t *testing.T) {
			env := newTestEnv(t, files{"a.md": c.before})
			for _, in := range c.calls {
				env.call(map[bool]string{true: "Read", false: "Edit"}[in["old_string"] == nil], in)
			}
			expected := files{"a.md": string(must(os.ReadFile(env.path("a.md"))))}
			testenv.AssertContains(env.T, env.call("Write", input{"file_path": "a.md", "content": "mine\nand more\n"}), c.expectedText)
			if c.expectedText == "Replaced" {
				testenv.AssertContains(env.T, env.call("Write", input{"file_path": "a.md", "content": "again"}), "Replaced")
				expected["a.md"] = "again"
			}
			env.assertFiles(expected)
		})
	}
}

func TestChangesByOthersAreNeverOverwritten(t *testing.T) {
	env := newTestEnv(t, files{"a.md": "one"})
	write, edit := input{"file_path": "a.md", "content": "mine"}, input{"file_path": "a.md", "old_string": "o", "new_string": "0"}
	env.call("Read", input{"file_path": "a.md"})
	env.writeFile("a.md", "two")
	testenv.AssertContains(env.T, env.call("Write", write), "changed since you read it")
	testenv.AssertContains(env.T, env.call("Edit", edit), "changed since you read it")

	env.call("Read", input{"file_path": "a.md"})
	waiting := []Action{env.prepare("Write", write), env.prepare("Edit", edit), env.prepare("Write", input{"file_path": "b.md", "content": "mine"})}
	env.writeFile("a.md", "too")
	env.writeFile("b.md", "theirs")
	for _, action := range waiting {
		testenv.AssertContains(env.T, env.run(action), "changed while the call waited")
	}
	testenv.Must(env.T, os.Chmod(env.path("b.md"), 0o444))
	testenv.AssertContains(env.T, env.call("Write", input{"file_path": "b.md", "content": "mine"}), "read-only")
	env.assertFiles(files{"a.md": "too", "b.md": "theirs"})
}

func TestPrepareRevealsNothingAboutHiddenOrOutsideFiles(t *testing.T) {
	env, outside := newTestEnv(t, files{"Journal/a.md": "word", ".env": "KEY=1"}), newTestEnv(t, files{"a.md": "word"})
	for _, path := range []string{"Journal/a.md", "Journal/none.md", "Journal/a.md/below", ".env", outside.path("a.md"), outside.path("none.md")} {
		env.prepare("Edit", input{"file_path": path, "old_string": "guess", "new_string": "x"})
		env.prepare("Read", input{"file_path": path})
	}
	testenv.AssertContains(env.T, env.call("Edit", input{"file_path": outside.path("a.md"), "old_string": "word", "new_string": "x"}), "outside the vault")
	testenv.AssertContains(env.T, env.call("Edit", input{"file_path": ".env", "old_string": "1", "new_string": "2"}), "Edited") // once the user has allowed it
}

func TestDecomposedNames(t *testing.T) {
	env := newTestEnv(t, files{"Cafe\u0301/E\u0301te\u0301.md": "one"})
	const typed = "Caf\u00E9/\u00C9t\u00E9.md"
	testenv.AssertContains(env.T, env.call("Read", input{"file_path": typed}), "one")
	env.assertLines(env.call("Glob", input{"pattern": "**/\u00C9t?.md"}), "Cafe\u0301/E\u0301te\u0301.md")
	env.call("Write", input{"file_path": typed, "content": "two"})
	env.call("Write", input{"file_path": "Caf\u00E9/new.md", "content": ""})
	env.assertFiles(files{"Cafe\u0301/E\u0301te\u0301.md": "two", "Cafe\u0301/new.md": ""})
}

package tools

import (
	"strings"
	"testing"

	"gryphon/internal/testenv"
)

func TestRead(t *testing.T) {
	env := newTestEnv(t, files{"a.md": "1\n2\n3\n", "empty.md": "", "old.txt": "caf\xe9", "app.bin": "a\x00b"})
	env.assertLines(env.call("Read", input{"file_path": "a.md", "offset": 2, "limit": 1}), "     2\t2", "[The file goes on. Read more with offset=3.]")
	env.assertLines(env.call("Read", input{"file_path": env.path("a.md"), "offset": 3, "limit": 1}), "     3\t3")
	for name, expected := range map[string]string{
		"empty.md": "is empty", "old.txt": "caf\uFFFD\n[\uFFFD stands for", "app.bin": "is binary", "none.md": "does not exist", ".": "is a folder", "../a.md": "outside the vault",
	} {
		testenv.AssertContains(env.T, env.call("Read", input{"file_path": name}), expected)
	}
	testenv.AssertContains(env.T, env.call("Read", input{"file_path": "a.md", "offset": 4}), "the file has 3 lines")
}

func TestReadALongLineInParts(t *testing.T) {
	env := newTestEnv(t, files{"a.md": "first\n" + strings.Repeat("東", 5000) + "\r\nlast"})
	env.assertLines(env.call("Read", input{"file_path": "a.md", "offset": 2}),
		"     2\t"+strings.Repeat("東", 3333)+" [line cut: it has 15000 bytes; go on with offset=2 column=10000]", "     3\tlast")
	env.assertLines(env.call("Read", input{"file_path": "a.md", "offset": 2, "column": 10_000}), "     2\t"+strings.Repeat("東", 1667), "     3\tlast")
}

func TestFileTooLargeToEditCanBeReadAndSearched(t *testing.T) {
	line := strings.Repeat("x", 1023) + "\n"
	env := newTestEnv(t, files{"big.log": strings.Repeat(line, maxEditBytes/len(line)) + "the end\n"})
	env.assertLines(env.call("Read", input{"file_path": "big.log", "offset": 32769}), " 32769\tthe end")
	env.assertLines(env.call("Grep", input{"pattern": "end", "output_mode": "content"}), "big.log:32769:the end")
	if start := env.call("Read", input{"file_path": "big.log"}); len(start) > maxOutput+100 || !strings.HasSuffix(start, "offset=97.]") {
		t.Errorf("%d bytes ending in %q", len(start), start[len(start)-60:])
	}
	testenv.AssertContains(env.T, env.call("Edit", input{"file_path": "big.log", "old_string": "end", "new_string": "x"}), "32 MiB")
}

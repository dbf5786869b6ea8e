package slash

import (
	"strings"
	"testing"
)

func FuzzParseCommand(f *testing.F) {
	for _, seed := range []string{`/undo yes 3fa9c2d1 force "a b.md"`, "/Plugin:Skill\targ", "/usr/bin is a path", `/add-dir 'a\ b'`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		name, args, isCommand := parseCommand(line)
		if isCommand && (name == "" || strings.ContainsAny(name, "/. \n")) {
			t.Errorf("%q has the command name %q", line, name)
		}
		if request, isConfirmed := parseUndoArgs("/vault", args); isConfirmed && !strings.Contains(args, "yes") || len(request.Files) > 1 {
			t.Errorf("the arguments %q give %+v, confirmed = %t", args, request, isConfirmed)
		}
		if path := unquotePath(args); len(path) > len(args) {
			t.Errorf("unquotePath(%q) = %q", args, path)
		}
	})
}

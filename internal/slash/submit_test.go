package slash

// The commands are tested against a running session in package session.

import (
	"testing"

	"gryphon/internal/testenv"
	"gryphon/internal/undo"
)

func TestIsBuiltIn(t *testing.T) {
	for line, expected := range map[string]bool{
		"/status": true, "  /STATUS\r\n": true, "／perm　yolo": true, "/permissions": true, "/compact keep\nthe dates": true,
		"status": false, "//status": false, "/": false, "/etc/hosts": false, "/summarize": false, "/clear\nmore lines": false,
	} {
		testenv.AssertEqual(t, line, IsBuiltIn(line), expected)
	}
}

func TestParseUndoArgs(t *testing.T) {
	for args, expected := range map[string]undo.Request{
		"yes":                                {},
		"yes redo":                           {Redo: true},
		"3fa9c2d1 yes deadbeef":              {Turn: "3fa9c2d1", Files: []string{"deadbeef"}},
		`yes force "./Garden/yes I plan.md"`: {Force: true, Files: []string{"Garden/yes I plan.md"}},
	} {
		request, isConfirmed := parseUndoArgs(t.TempDir(), args)
		testenv.AssertEqual(t, args, request, expected)
		testenv.AssertEqual(t, args+" is confirmed", isConfirmed, true)
	}
}

package spawn

import (
	"slices"
	"strings"
	"testing"
)

func FuzzShebangNamesAWordOfTheFirstLine(f *testing.F) {
	f.Add("#!/usr/bin/env -S node --flag\nrest")
	f.Add("#! /bin/sh\r\n")
	f.Fuzz(func(t *testing.T, script string) {
		line, _, _ := strings.Cut(script, "\n")
		line, isScript := strings.CutPrefix(line, "#!")
		if interpreter := parseShebang(script); interpreter != "" && (!isScript || !slices.Contains(strings.Fields(line), interpreter)) {
			t.Errorf("parseShebang(%q) = %q", script, interpreter)
		}
	})
}

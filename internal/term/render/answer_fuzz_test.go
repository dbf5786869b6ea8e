package render

import (
	"slices"
	"strings"
	"testing"

	"gryphon/internal/guard"
)

func FuzzOnlyYesAllows(f *testing.F) {
	for _, seed := range []string{"YES", "n: yes", "always", "y n", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		answer := ParseAnswerLine(line, guard.ApprovalRequest{})
		answer.Message = ""
		if isYes := slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(line))); answer != guard.Deny && !isYes {
			t.Errorf("the line %q gives %+v, expected a denial", line, answer)
		}
	})
}

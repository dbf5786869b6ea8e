package program

import (
	"fmt"
	"strings"
	"testing"

	"gryphon/rules/effect"
)

func newTestCall() *invocation {
	trace := &effect.Trace{Steps: 1000, GetAnalyzer: func(effect.Language) effect.Analyzer { return nil }}
	return &invocation{Scope: effect.Scope{Trace: trace, Dir: word{Text: "/vault"}}}
}

func TestParse(t *testing.T) {
	gnu := &programSpec{options: "r|recursive o|output= i|in-place? arg=="}
	for _, c := range []struct {
		row            *programSpec
		args, expected string
	}{
		{gnu, "-rxofile a", "r= x= o=file | a"},
		{gnu, "a -ro file b", "r= o=file | a b"},
		{gnu, "--out=file --rec --output other", "o=file r= o=other |"},
		{gnu, "-i a -i.bak --in-place b", "i= i=.bak i= | a b"},
		{gnu, "--arg name value a", "arg=name | a"},
		{gnu, "- -- -r", "| - -r"},
		{gnu, "-o -- a", "o=-- | a"},
		{&programSpec{options: "n=", ordered: true}, "-n 1 ls -n 2", "n=1 | ls -n 2"},
		{&programSpec{options: "out= o", singleDash: true}, "-out file -ou a", "out=file ou= | a"},
	} {
		call := newTestCall()
		for arg := range strings.FieldsSeq(c.args) {
			call.args = append(call.args, word{Text: arg})
		}
		call.parse(c.row)
		got := ""
		for _, g := range call.parsedOptions {
			got += fmt.Sprintf("%s=%s ", g.name, g.value)
		}
		if got = strings.TrimSpace(got + "| " + effect.Join(call.operands, " ").Text); got != c.expected {
			t.Errorf("%s: got %q, expected %q", c.args, got, c.expected)
		}
	}
}

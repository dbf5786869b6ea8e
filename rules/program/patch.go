package program

import (
	"strings"

	"gryphon/rules/effect"
)

func patch(c *invocation) {
	switch {
	case c.has("dry-run"):
	case len(c.operands) > 0:
		c.applyOperands("edit read")
	case !c.has("o"):
		c.applyDiff(c.Stdin)
	}
}

// applyDiff records the files that a unified diff changes, if the diff can be seen.
func (c *invocation) applyDiff(diff effect.Stream) {
	if diff.Form != effect.Exact || diff.Words[0].Unbounded() || c.has("i") {
		c.Flag(effect.UnknownTarget, "the files named in a patch")
		return
	}
	old := ""
	for line := range strings.Lines(diff.Words[0].Text) {
		kind, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		name, _, _ = strings.Cut(name, "\t")
		switch {
		case ContainsField(kind, "rename copy deleted Index: ***") || strings.Contains(line, "mode 120000") || ContainsField(kind, "--- +++") && strings.HasPrefix(name, `"`):
			c.Flag(effect.UnknownTarget, "the files named in a patch")
		case kind == "+++" && name == "/dev/null":
			c.Delete(word{Text: strings.TrimPrefix(old, "a/")})
		case kind == "+++" || kind == "---" && name != "/dev/null":
			old = name
			c.Write(word{Text: name})
			if _, stripped, ok := strings.Cut(name, "/"); ok {
				c.Write(word{Text: stripped})
			}
		}
	}
	c.MayHaveSideEffects = true
}

// applyPatch is Codex's own patch tool. Codex reports the patch as a call of its
// own as well, but it can also be run as a program that nothing else would evaluate.
func applyPatch(c *invocation) {
	c.MayHaveSideEffects = true
	text := c.Stdin
	if len(c.operands) > 0 {
		text = effect.Text(c.operands[0])
	}
	if text.Form != effect.Exact || text.Words[0].Unbounded() {
		c.Flag(effect.UnknownTarget, "the files named in a patch")
		return
	}
	var file word
	for line := range strings.Lines(text.Words[0].Text) {
		header, name, _ := strings.Cut(strings.TrimSpace(line), ": ")
		switch named := (word{Text: strings.TrimSpace(name)}); header {
		case "*** Add File", "*** Update File":
			file = named
			c.Write(file)
		case "*** Delete File":
			c.Delete(named)
		case "*** Move to":
			c.Move(file, named)
		}
	}
}

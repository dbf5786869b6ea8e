package guard

import (
	"fmt"
	"slices"
	"strings"

	"gryphon/rules"
)

// IsToolListed reports whether the allowlist admits the tool called name.
func (g *Guard) IsToolListed(name string) bool {
	return len(g.config.Tools) == 0 || slices.ContainsFunc(g.config.Tools, func(listed string) bool {
		return strings.EqualFold(listed, name)
	})
}

// isToolAllowed checks the allowlist for both the provider's name and the common name of the tool, so that one list
// applies to every provider.
func (g *Guard) isToolAllowed(call rules.Call, verdict rules.Verdict) bool {
	if call.Kind == rules.KindInternal || g.IsToolListed(call.Tool) || g.IsToolListed(getCommonToolName(call)) {
		return true
	}
	return call.ShellReads && verdict.ReadOnly && !verdict.Network && g.IsToolListed("Read")
}

func (g *Guard) newToolNotListedDenial(call rules.Call) Decision {
	return newRuleDenial("tools.not-listed", fmt.Sprintf("%s is not among the tools that the user allows here: %s.",
		getCommonToolName(call), strings.Join(g.config.Tools, ", ")))
}

var commonNames = map[rules.Kind]string{
	rules.KindRead: "Read", rules.KindList: "Glob", rules.KindSearch: "Grep", rules.KindEdit: "Edit",
	rules.KindShell: "Bash", rules.KindFetch: "WebFetch", rules.KindWebSearch: "WebSearch",
}

func getCommonToolName(call rules.Call) string {
	isEdit := func(change rules.Change) bool { return change.Op != rules.OpWrite }
	if call.Kind == rules.KindEdit && !slices.ContainsFunc(call.Changes, isEdit) {
		return "Write"
	}
	if name, ok := commonNames[call.Kind]; ok {
		return name
	}
	return call.Tool
}

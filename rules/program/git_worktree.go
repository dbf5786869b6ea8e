package program

import (
	"strings"

	"gryphon/rules/effect"
)

// What git shows or restores while it changes the working tree, the index or a branch.

// printStatus is for subcommands that name files even with -q: in a conflict, or when local changes are in the way.
func printStatus(c *invocation) {
	c.changesRepository()
	c.PrintGitStatus(c.findTopLevel(), strings.Fields(c.name)[1])
}

// restoreVersions records that git writes recorded files into the working tree, where a note
// that has since been moved to a private path would be readable under its former one.
func (c *invocation) restoreVersions(pathspecs []word, covered effect.HistoryRange) {
	for _, root := range c.chosenBy(pathspecs, effect.Filter{}, word{}) {
		c.RestoreHistory(root, covered)
	}
}

// stageFiles records that git converts the files that pathspecs choose for its index.
func (c *invocation) stageFiles(pathspecs []word) {
	for _, root := range c.chosenBy(pathspecs, effect.Filter{}, word{}) {
		c.WarnOfLineEndings(root, strings.Fields(c.name)[1])
	}
}

// showPatchesIfInteractive handles the options with which git prints each change and asks about it.
func (c *invocation) showPatchesIfInteractive() {
	if c.has("p") {
		showWholeHistory(c)
	}
}

func analyzeGitCommit(c *invocation) {
	c.UpdateRepository(here)
	if c.showPatchesIfInteractive(); c.has("a") || len(c.operands) > 0 {
		c.stageFiles(c.operands)
	}
	switch {
	case c.hasAny("e v") || !c.hasAny("m F C no-edit fixup") && !c.has("dry-run"): // the editor's template has the status text
		c.PrintGitStatus(c.findTopLevel(), "")
	case !c.has("q") || c.has("dry-run") || !c.has("allow-empty"):
		c.PrintGitStatus(c.findTopLevel(), "commit")
	}
}

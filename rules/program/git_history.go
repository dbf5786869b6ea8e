package program

import (
	"path"
	"slices"
	"strings"

	"gryphon/internal/base/lazyregexp"
	"gryphon/rules/effect"
)

// What git shows of the working tree and of its history.

const gitLogOptions = "output=write ext-diff!script n|max-count= S= G= L= O=read author= committer= grep= " +
	"since|after= until|before= skip= no-index diff-filter= cached|staged follow full-diff s|no-patch|quiet|shortstat " +
	"p|patch|u|U|unified|patch-with-stat|patch-with-raw|word-diff|word-diff-regex|color-words|" +
	"cc|c|dd|diff-merges|binary|remerge-diff|check? " +
	"stat|numstat|name-only|name-status|raw|summary|dirstat|dirstat-by-file|cumulative|X|compact-summary|" +
	"objects|objects-edge|objects-edge-aggressive? "

// gitOutput is how much of the files a subcommand prints.
type gitOutput int

const (
	noFiles gitOutput = iota
	fileNames
	fileContent
)

// findTopLevel returns the top-level directory of the repository that contains the working
// directory. Without one it returns the vault, where the command may yet create one.
func (c *invocation) findTopLevel() word {
	if !c.Dir.Known() {
		return word{Text: c.Vault}
	}
	// The evaluate resolves ".." after symbolic links, as git does.
	directory := strings.TrimSuffix(c.Dir.Text, "/")
	for range min(strings.Count(directory, "/")+8, effect.MaxDepth) {
		if c.IsDir(directory+"/.git") || c.IsFile(directory+"/.git") {
			return word{Text: directory}
		}
		directory += "/.."
	}
	return word{Text: c.Vault}
}

// showFiles records that git prints the files that pathspecs choose, or else all of them.
func (c *invocation) showFiles(pathspecs []word, output gitOutput, covered effect.HistoryRange) []word {
	roots := c.chosenBy(pathspecs, effect.Filter{}, word{})
	for _, root := range roots {
		if c.List(root); output == fileContent {
			c.ReadHistory(root, covered)
		} else {
			c.ListHistory(root, covered)
		}
	}
	return roots
}

// tracked records that git names the files, in the working tree, the index or HEAD, that pathspecs choose.
func (c *invocation) tracked(pathspecs []word) []word {
	return c.showFiles(pathspecs, fileNames, effect.Uncommitted)
}

var revisionBracesPattern = lazyregexp.New(`[@^]\{[^}]*\}`)

// cutObjectPath returns the path in an operand of the form "revision:path".
func (c *invocation) cutObjectPath(operand word) (file word, isObject bool) {
	revision, name, isObject := strings.Cut(revisionBracesPattern().ReplaceAllString(operand.Text, ""), ":")
	if !isObject || revision == "" && (name == "" || strings.ContainsAny(name[:1], "!^(/")) ||
		effect.HasDrive(operand.Text) && effect.IsAbs(operand.Text) {
		return word{}, false
	}
	if revision == "" && len(name) > 1 && name[1] == ':' { // the stage number
		name = name[2:]
	}
	if !HasAnyPrefix(name, "./", "../") {
		name = c.findTopLevel().Text + "/" + name
	}
	return operand.With(name), true
}

// readObject records the delivery of a blob or of a tree with all that it holds.
func (c *invocation) readObject(file word) {
	c.Read(file)
	c.List(file)
	c.ReadHistory(effect.Below(file, &effect.Filter{OnlyFiles: true}), effect.AllCommits)
}

func (c *invocation) isPathspec(operand word, index int) bool {
	return c.dashes >= 0 && index >= c.dashes || c.looksLikePath(operand)
}

// chooseOutput applies the options that change what a subcommand prints by default.
func (c *invocation) chooseOutput(fallback gitOutput) gitOutput {
	switch {
	case c.hasAny("p S G"): // a search of the changes tells of their content
		return fileContent
	case c.has("stat"):
		return fileNames
	case c.has("s"):
		return noFiles
	}
	return fallback
}

// showsHistory handles operands that are revisions, "revision:path" or pathspecs.
func (c *invocation) showsHistory(output gitOutput) {
	if c.has("no-index") {
		c.applyAll("tree", c.operands)
		return
	}
	var pathspecs, revisions []word
	objectCount, ignoresPathspecs := 0, c.hasAny("full-diff follow") // --follow also follows copies, to any similar file
	for i, operand := range c.operands {
		file, isObject := c.cutObjectPath(operand)
		switch {
		case isObject && (c.dashes < 0 || i < c.dashes):
			c.readObject(file)
			objectCount++
		case c.isPathspec(operand, i):
			if pathspecs = append(pathspecs, operand); output != noFiles && !strings.HasPrefix(operand.Text, ":") {
				c.Read(operand)
			}
		default:
			revisions = append(revisions, operand)
			ignoresPathspecs = ignoresPathspecs || operand.Unbounded() || strings.Contains(operand.Text, "^{tree}")
		}
	}
	for _, lines := range c.values("L") {
		file := lines.With(lines.Text[strings.LastIndexByte(lines.Text, ':')+1:])
		c.readObject(file)
	}
	if ignoresPathspecs || c.name == "git cat-file" || c.name == "git fast-export" || c.name == "git range-diff" ||
		c.name == "git stash show" {
		pathspecs = nil
	}
	c.git.SelectsCommits = len(pathspecs) > 0 && c.name != "git diff"
	c.git.IgnoresPathspecs = ignoresPathspecs || objectCount > 0
	if output == noFiles || objectCount > 0 && objectCount == len(c.operands) || objectCount > 0 && c.name == "git cat-file" {
		return
	}
	roots := c.showFiles(pathspecs, output, c.chooseRange(revisions))
	if c.name != "git diff" {
		return
	}
	if slices.Contains(c.args, word{Text: "--name-only"}) {
		c.out = effect.Lines(roots...)
	}
	// Outside a repository, or given two paths of which one is outside it, git diff compares them as --no-index does.
	if len(c.operands) == 2 && len(pathspecs) == 2 && !strings.HasPrefix(pathspecs[0].Text, ":") &&
		!strings.HasPrefix(pathspecs[1].Text, ":") {
		c.ReadDigest(effect.Below(pathspecs[0], nil))
		c.ReadDigest(effect.Below(pathspecs[1], nil))
	}
}

// chooseRange returns the part of the repository that a subcommand compares or prints.
func (c *invocation) chooseRange(revisions []word) effect.HistoryRange {
	if c.name != "git diff" || len(revisions) > 1 || len(revisions) == 1 && (!revisions[0].Known() ||
		strings.ContainsAny(revisions[0].Text, ".!@-")) {
		return effect.AllCommits
	}
	filters := c.texts("diff-filter")
	omitsDeleted := len(filters) == 1 && filters[0] != "" && strings.Trim(filters[0], "AM") == "" && !c.hasAny("cached R")
	switch isUncommitted := len(revisions) == 0 || revisions[0].Text == "HEAD"; {
	case isUncommitted && omitsDeleted:
		return effect.ExistingUncommitted
	case isUncommitted:
		return effect.Uncommitted
	case omitsDeleted:
		return effect.ExistingInCommits
	}
	return effect.AllCommits
}

// looksLikePath tells a file from a branch or a tag, as git does when there is no "--".
func (c *invocation) looksLikePath(w word) bool {
	extension := path.Ext(w.Text)
	return c.IsExistingPath(w) || strings.HasSuffix(w.Text, "/") || strings.ContainsAny(w.Text, "* "+effect.GlobStar+effect.GlobRecursive) &&
		!strings.Contains(w.Text, "@{") ||
		strings.HasPrefix(w.Text, ".") && !strings.HasPrefix(w.Text, "..") || strings.HasPrefix(w.Text, ":") ||
		len(extension) > 2 && !strings.Contains(w.Text, "..") && strings.Trim(extension[1:], "abcdefghijklmnopqrstuvwxyz") == ""
}

func analyzeGitGrep(c *invocation) {
	d := basic
	if c.has("P") {
		d = perlLike
	} else if c.has("E") {
		d = extended
	}
	var filter effect.Filter
	rest := c.takePatterns(&filter, d)
	var pathspecs []word
	hasRevision := false
	for i, operand := range rest {
		index := i + len(c.operands) - len(rest)
		if file, isObject := c.cutObjectPath(operand); isObject && (c.dashes < 0 || index < c.dashes) {
			c.readObject(file)
		} else if c.isPathspec(operand, index) {
			pathspecs = append(pathspecs, operand)
		} else if hasRevision = true; operand.Unbounded() {
			c.readObject(c.findTopLevel())
		}
	}
	roots := c.chosenBy(pathspecs, filter, here)
	c.searches(roots, c.hasAny("l L"))
	for _, root := range roots {
		if hasRevision {
			c.ReadHistory(root, effect.AllCommits)
		} else if c.has("cached") {
			c.ReadHistory(root, effect.Uncommitted)
		} else {
			c.ListHistory(root, effect.ExistingUncommitted)
		}
	}
}

func analyzeGitAnnotate(c *invocation) {
	for _, operand := range c.operands {
		if c.Read(operand); len(c.operands) > 1 || !c.IsExistingPath(operand) { // at a revision, the path may have been another note's
			c.ReadHistory(operand, effect.AllCommits)
		}
	}
}

func analyzeGitArchive(c *invocation) {
	if file, isObject := c.cutObjectPath(word{Text: c.operand(0)}); isObject {
		c.readObject(file)
	}
	c.showFiles(c.operands[min(1, len(c.operands)):], fileContent, effect.AllCommits)
}

// showWholeHistory is for subcommands whose output no pathspec limits.
func showWholeHistory(c *invocation) { c.showFiles(nil, fileContent, effect.AllCommits) }

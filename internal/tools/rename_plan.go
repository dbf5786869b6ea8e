package tools

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gryphon/internal/base/collections"
	"gryphon/internal/base/fspath"
	"gryphon/internal/base/textfmt"
	"gryphon/internal/vault"
	"gryphon/rules"
)

// renamePlan is a move and the link repairs that go with it.
type renamePlan struct {
	registry *Registry
	from, to resolvedPath
	fromPath string // relative to the vault, as the directory listings spell it
	newName  string // below the vault
	edits    []linkEdit
	changes  []rules.Change // the move first
	summary  listing        // for the model, which must not learn of hidden files
	withheld []string       // for the user: links left unrepaired because a file is hidden
	// unrepaired lists the visible references that the move affects and that cannot be rewritten safely.
	unrepaired []string

	graphVersion int
	isDirectory  bool
	contents     directoryContents
}

// linkEdit is the new text of a file whose links are repaired.
type linkEdit struct {
	before    snapshot
	body      string
	newPath   string // relative to the vault, after the move
	linkCount int
}

// planRename returns previous, which may be nil, if no file has changed or become hidden since it was planned.
func (s *Registry) planRename(ctx context.Context, from, to resolvedPath, previous *renamePlan) (*renamePlan, error) {
	newName, err := s.checkMove(from, to)
	if err != nil {
		return nil, err
	}
	r := &renamePlan{registry: s, from: from, to: to, newName: newName, isDirectory: from.isDirectory()}
	r.fromPath = fspath.GetStoredPath(from.root.dir, fspath.GetOnDiskPath(from.real))
	r.changes = []rules.Change{{Op: rules.OpPatch, Path: from.path, MoveTo: to.path}}
	if r.isDirectory {
		if r.contents, err = s.checkDirectoryContents(ctx, from, to); err != nil {
			return nil, err
		}
	}
	err = s.index.View(ctx, func(graph *vault.Graph) error {
		if previous != nil && previous.graphVersion == graph.GetVersion() &&
			!slices.ContainsFunc(previous.edits, func(edit linkEdit) bool { return !s.visible(edit.before.resolvedPath) }) {
			r = previous
			return nil
		}
		r.graphVersion = graph.GetVersion()
		v := s.visibleLinks(graph)
		if !r.isDirectory && graph.File(r.fromPath) == nil {
			return missingError{shown: from.shown}
		}
		move := graph.NewMove(r.fromPath, filepath.ToSlash(newName))
		if existing := move.FindCollision(v.shows); existing != nil {
			return fmt.Errorf("%s exists already, and links could not tell the two apart", v.show(existing.Path))
		}
		if err := r.planAllRepairs(ctx, v, move); err != nil {
			return fmt.Errorf("nothing was renamed: %w", err)
		}
		r.findBrokenSymlinks(v, move)
		r.buildSummary(v)
		return nil
	})
	return r, err
}

// sourceRepairs is what a move means for the links of one file.
type sourceRepairs struct {
	edit       linkEdit // zero if the file is not changed
	diff       string
	withheld   []vault.Repair
	unrepaired []vault.Repair
	err        error
}

// planAllRepairs reads the affected files in parallel, and adds their repairs to r in the order of their paths.
func (r *renamePlan) planAllRepairs(ctx context.Context, v *visibleLinks, move *vault.Move) error {
	sources := move.ListSources()
	results := make([]sourceRepairs, len(sources))
	var moveMutex sync.Mutex // move and its graph fill caches
	findRepairs := func(source *vault.File, links []vault.Link) []vault.Repair {
		moveMutex.Lock()
		defer moveMutex.Unlock()
		return move.FindRepairs(source, links)
	}
	if err := collections.RunWorkers(ctx, len(sources), vault.MaxWorkers, func(index int) error {
		results[index] = r.planRepairs(v, sources[index], findRepairs)
		return nil
	}); err != nil {
		return err
	}
	for index, result := range results {
		if result.err != nil {
			return result.err
		}
		source := sources[index]
		newPath := move.GetNewPath(source.Path)
		for _, repair := range result.withheld {
			r.withheld = append(r.withheld, fmt.Sprintf("%s:%d: %s", quoteIfMultiline(source.Path), repair.Line, formatLink(repair.Link)))
		}
		for _, repair := range result.unrepaired {
			r.unrepaired = append(r.unrepaired, fmt.Sprintf("%s:%d: %s", v.show(newPath), repair.Line, quoteIfMultiline(repair.Context)))
		}
		if result.edit.linkCount == 0 {
			continue
		}
		result.edit.newPath = newPath
		r.edits = append(r.edits, result.edit)
		if !r.isDirectory && newPath != source.Path {
			r.changes[0].Diff = result.diff
		} else {
			r.changes = append(r.changes, rules.Change{Op: rules.OpPatch, Path: result.edit.before.path, Diff: result.diff})
		}
	}
	return nil
}

// planRepairs plans the changes to one file's links. It does not modify r.
func (r *renamePlan) planRepairs(
	v *visibleLinks, source *vault.File, findRepairs func(*vault.File, []vault.Link) []vault.Repair,
) (result sourceRepairs) {
	repairs := findRepairs(source, source.Links)
	if len(repairs) == 0 || !v.shows(source) {
		return sourceRepairs{withheld: repairs}
	}
	before, err := takeSnapshot(r.registry.resolvePath(filepath.Join(v.base.real, source.Path)))
	if err != nil {
		return sourceRepairs{err: err}
	}
	// Parsed again, so that the offsets are those of the very text that will be changed.
	repairs = slices.DeleteFunc(findRepairs(source, source.Parse(before.Body).Links), func(repair vault.Repair) bool {
		// Repairing a link to a hidden file would write that file's path into a visible note.
		revealsPath := repair.Destination != nil && !v.shows(repair.Destination) && !repair.SpellsPath(source)
		if revealsPath {
			result.withheld = append(result.withheld, repair)
		}
		return revealsPath
	})
	if repairs, result.unrepaired = source.SplitUnsafeRepairs(before.Body, repairs); len(repairs) == 0 {
		return result
	} else if err := before.checkWritable(); err != nil {
		return sourceRepairs{err: err}
	}
	body, err := source.Rewrite(before.Body, repairs)
	if err != nil {
		return sourceRepairs{err: fmt.Errorf("%s: %w; choose another path", before.shown, err)}
	}
	result.edit = linkEdit{before: before, body: body, linkCount: len(repairs)}
	result.diff = changedLines(before.WithMark(before.Body), before.WithMark(body))
	return result
}

// changedLines compares texts with the same number of lines.
func changedLines(before, after string) string {
	var diff strings.Builder
	number := 0
	for line := range strings.SplitSeq(before, "\n") {
		var newLine string
		newLine, after, _ = strings.Cut(after, "\n")
		if number++; line != newLine {
			fmt.Fprintf(&diff, "@@ -%d +%d @@\n-%s\n+%s\n", number, number, line, newLine)
		}
	}
	return diff.String()
}

func (r *renamePlan) buildSummary(v *visibleLinks) {
	linkCount, subject := 0, r.from.shown
	for _, edit := range r.edits {
		linkCount += edit.linkCount
	}
	if r.isDirectory {
		subject += fmt.Sprintf(" (%s)", textfmt.FormatCount(r.contents.fileCount, "file"))
	}
	r.summary.limit = 1 + defaultResults
	r.summary.add(fmt.Sprintf("Moved %s to %s, and updated %s in %s.", subject, r.to.shown, textfmt.FormatCount(linkCount, "link"), textfmt.FormatCount(len(r.edits), "file")))
	for _, edit := range r.edits {
		if !r.summary.add(fmt.Sprintf("%s: %s", v.show(edit.newPath), textfmt.FormatCount(edit.linkCount, "link"))) {
			r.summary.note("List cut; the other files were updated too.")
			break
		}
	}
	if len(r.unrepaired) > 0 {
		r.summary.note("%s may depend on the old path and could not be updated safely. Check and edit:\n%s",
			textfmt.FormatCount(len(r.unrepaired), "reference"), strings.Join(r.unrepaired[:min(len(r.unrepaired), defaultResults)], "\n"))
	}
	v.noteUnread(&r.summary)
}

func (r *renamePlan) buildResult() Result {
	result := r.summary.result()
	if len(r.withheld) > 0 {
		result.Notice = toValidUTF8(fmt.Sprintf("%s was moved, but these links are in or to private notes and were left for you to update:\n%s",
			quoteIfMultiline(r.from.shown), strings.Join(r.withheld, "\n")))
	}
	result.Notice = strings.TrimSpace(result.Notice + "\n" + r.to.formatHiddenLookalikeNotice())
	return result
}

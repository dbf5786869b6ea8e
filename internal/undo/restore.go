package undo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gryphon/internal/base/collections"
	"gryphon/internal/base/diskerr"
	"gryphon/internal/base/fspath"
	"gryphon/internal/config"
	"gryphon/internal/vault"
)

// ErrStopped is the error of an undo whose context ended before its last step.
var ErrStopped = errors.New("the undo was stopped")

// Restore carries out a plan, as a turn that can be undone in its turn. It returns that turn, and
// the steps that could not be done: those of Plan.ListFailures, and those that were ready but failed.
// It calls onStepDone, from any goroutine, once for each step that it has done. It modifies plan.Steps, so a plan
// can be carried out only once.
func (s *Store) Restore(ctx context.Context, plan Plan, onStepDone func()) (done Summary, failed []Step, err error) {
	t := s.NewTurn(plan.Turn.Label)
	if plan.IsResumed() { // it takes over the id and the records, so that one redo takes back both parts
		t.stop()
		startTime, _, _ := strings.Cut(t.name, "-")
		t = s.turnNamed(startTime+"-"+plan.interrupted.ID, t.header)
		t.header.IsResumed = true
		t.records = slices.DeleteFunc(slices.Clone(plan.interrupted.records), func(r record) bool { return r.By != byAgent })
	}
	t.header.Undoes, t.header.Partial, t.header.Selection = plan.Turn.ID, plan.isPartial(), newSelection(plan.request)
	t.header.LaterTurns, t.header.Hunks = plan.request.LaterTurns, plan.hunkUndo
	isReapply := plan.request.Hunks != nil && plan.request.Hunks.IsReapply
	t.header.Redo = (plan.Turn.Undoes != "" && !plan.Turn.Redo) != isReapply
	s.mu.Lock()
	defer s.mu.Unlock()

	failed = plan.ListFailures()
	wasReady := collections.Map(plan.Steps, func(step Step) bool { return step.SkipReason == nil })
	r := newRestorer(t, plan.Steps, plan.skipped)
	r.ctx, r.onStepDone = ctx, onStepDone
	if _, err = r.begin(false); err == nil {
		err = s.saveMergedContent(plan.Steps)
	}
	if err == nil {
		if err = r.run(); r.isStopped {
			err = errors.Join(ErrStopped, err)
		}
	} else {
		err = fmt.Errorf("nothing was restored, since the vault's present state could not be saved first: %w", err)
	}
	isComplete := err == nil
	for i, step := range r.steps {
		if err == nil {
			step.SkipReason = step.getFailure()
		}
		if step.SkipReason != nil && wasReady[i] {
			failed = append(failed, step)
			isComplete = isComplete && !isRetryable(step.SkipReason)
		}
	}
	if isComplete {
		// The changes are recorded first, so that a torn journal does not count as complete.
		if err = t.end(t.openScopes[0]); !errors.Is(err, config.ErrVaultMoved) { // then it is completed at the new path
			t.addRecord(record{IsComplete: true})
		}
	}
	done, finishErr := t.finish()
	return done, failed, cmp.Or(err, finishErr)
}

// getFailure returns why the earlier state is not fully back after the step has run, or nil.
func (s Step) getFailure() error {
	switch {
	case s.SkipReason != nil:
		return s.SkipReason
	case s.From != "" && s.Rewrote():
		return errModified
	case s.isApproximate:
		return errApproximate
	}
	return nil
}

// isRetryable reports whether a step failed for a cause that can pass, such as a full disk.
func isRetryable(err error) bool {
	return !isOneOf(err, errChangedSince, errWouldBeLost, errNoCopy, errDamaged, errSoleCopy, errModified,
		errApproximate, errNoDirectory, errNotEmpty)
}

type restorer struct {
	store          *Store
	turn           *Turn
	steps, skipped []Step
	roots          map[string]*os.Root
	writtenInodes  map[uint64]State // of the files that were overwritten in place
	scope          *callScope
	differences    []difference // of the written files that need no scan
	ctx            context.Context
	onStepDone     func()
	isStopped      bool // ctx has ended, and at least one stage was left out
}

func newRestorer(t *Turn, steps, skipped []Step) *restorer {
	return &restorer{
		store: t.store, turn: t, steps: steps, skipped: skipped, roots: map[string]*os.Root{}, writtenInodes: map[uint64]State{},
		ctx: context.Background(), onStepDone: func() {},
	}
}

// begin saves what the steps will replace, and journals their paths. A move needs no copy.
func (r *restorer) begin(isRevert bool) (*callScope, error) {
	replaced, all := &callScope{targets: map[string]bool{}}, &callScope{targets: map[string]bool{}, isRevert: isRevert}
	for _, step := range r.steps {
		switch {
		case step.SkipReason != nil:
		case step.From != "":
			all.targets[step.Path], all.targets[step.From] = false, false
		default:
			all.targets[step.Path], replaced.targets[step.Path] = false, false
		}
	}
	r.scope = all
	var err error
	hasMoves := len(all.targets) > len(replaced.targets)
	if hasMoves {
		_, err = r.turn.save(replaced, true)
	}
	if err == nil {
		_, _, err = r.turn.begin(all, !hasMoves)
	}
	return all, err
}

// checkStop reports whether the remaining work must be left to the next undo.
func (r *restorer) checkStop() bool {
	r.isStopped = r.ctx.Err() != nil
	return r.isStopped
}

func (r *restorer) countStep(step *Step) {
	if !step.isCounted {
		step.isCounted = true
		r.onStepDone()
	}
}

func (s *Step) setFailure(err error) { s.SkipReason = diskerr.AddHint(diskerr.StripPath(err)) }

// afterRestoreStage is called after each stage of each step. Tests use it to kill the process.
var afterRestoreStage = func() {}

// rootedPath is a path that cannot resolve outside its root, which is the vault or an added directory.
type rootedPath struct {
	*os.Root
	name string
}

// run sets the SkipReason of each step that fails. It returns an error if a change could not be recorded.
func (r *restorer) run() error {
	defer func() {
		for _, root := range r.roots {
			root.Close()
		}
	}()
	defer r.store.blobs.keepPacksOpen()()
	all := func(*Step) bool { return true }
	r.runStage(all, false, r.check)
	r.store.skipSoleCopies(r.steps, r.skipped)
	r.runStage(all, false, r.unlock)

	// Files are removed last, once it is known that every earlier state is back.
	isDeferred := r.getDeferralTest()
	isImmediate := func(step *Step) bool { return !isDeferred(step) }
	r.runStage(isImmediate, false, r.clear)
	r.runStage(all, false, r.createDirectory)
	r.runStage(all, false, r.moveBack)
	r.runStage(isImmediate, true, r.removeDirectory)
	r.writeFiles()
	err := r.recordWrites()
	r.runStage(func(step *Step) bool { return step.needsContent() && step.After.isLink() }, false, r.writeLink)
	r.skipDeferredSoleCopies(isDeferred)
	r.runStage(isDeferred, false, r.clear)
	r.runStage(isDeferred, true, r.removeDirectory)
	r.runStage(all, true, r.setMode)
	return err
}

// getDeferralTest returns a test for the removals that are in the way of no other step.
func (r *restorer) getDeferralTest() func(*Step) bool {
	if !slices.ContainsFunc(r.steps, func(step Step) bool { return !step.After.Exists }) {
		return func(*Step) bool { return false }
	}
	occupied := map[string]bool{}        // folded, since the drive may ignore case
	rewrittenInodes := map[uint64]bool{} // a hard link to one of these would change with it
	for _, step := range r.steps {
		if step.SkipReason == nil && step.From == "" && step.Before.Inode != 0 && step.After.IsFile() && step.Rewrote() {
			rewrittenInodes[step.Before.Inode] = true
		}
		if step.SkipReason == nil && step.After.Exists && (!step.After.isDir() || !step.Before.isDir()) {
			occupied[fspath.FoldName(step.Path)] = true
		}
	}
	return func(step *Step) bool {
		key := fspath.FoldName(step.Path)
		isInTheWay := occupied[key] || rewrittenInodes[step.Before.Inode]
		for directory := range ancestors(key) {
			isInTheWay = isInTheWay || occupied[directory]
		}
		return !step.After.Exists && !isInTheWay
	}
}

// skipDeferredSoleCopies applies skipSoleCopies to the steps that have not run yet.
func (r *restorer) skipDeferredSoleCopies(isDeferred func(*Step) bool) {
	for i := range r.steps {
		r.steps[i].cleared = r.steps[i].cleared || !isDeferred(&r.steps[i])
	}
	r.store.skipSoleCopies(r.steps, r.skipped)
}

// runStage runs stage for each selected step that has no SkipReason, parents first unless backward is set.
func (r *restorer) runStage(isSelected func(*Step) bool, backward bool, stage func(*Step, rootedPath) error) {
	order := slices.All(r.steps)
	if backward {
		order = slices.Backward(r.steps)
	}
	for i := range order {
		step := &r.steps[i]
		if step.SkipReason != nil || !isSelected(step) {
			continue
		}
		if r.checkStop() {
			return
		}
		target, err := r.resolvePath(step.Path)
		if err == nil {
			err = stage(step, target)
		}
		step.setFailure(err)
		afterRestoreStage()
	}
}

func (r *restorer) resolvePath(key string) (rootedPath, error) {
	dir, rest := r.store.splitRoot(key)
	if r.roots[dir] == nil {
		root, err := os.OpenRoot(r.store.File(dir))
		if err != nil {
			return rootedPath{}, err
		}
		r.roots[dir] = root
	}
	return rootedPath{r.roots[dir], filepath.FromSlash(rest)}, nil
}

// check skips a step whose file has changed since the preview, or could be lost by it.
func (r *restorer) check(step *Step, _ rootedPath) error {
	now := r.turn.tree.state(step.Path)
	if step.From != "" {
		if now.Exists || !r.turn.tree.state(step.From).same(step.Before) {
			return errChangedSince
		}
		return nil
	}
	switch {
	case !now.same(step.Before):
		return errChangedSince
	case now.sameContent(step.After):
	case now.needsCopy() && !step.isForced && !r.turn.holds.addClone(r.store.File(step.Path), step.Path, now):
		return errWouldBeLost
	case step.After.saved():
		// A damaged copy must be known before any step removes what may be the only other one.
		return r.store.readContent(step.Path, step.After, func(copy io.Reader) error { _, err := io.Copy(io.Discard, copy); return err })
	}
	return nil
}

// unlock lets us into a directory whose permissions the agent took away.
func (r *restorer) unlock(step *Step, target rootedPath) error {
	if step.Before.isDir() && step.Before.Mode&0o700 != 0o700 {
		return target.Chmod(target.name, step.Before.Mode.Perm()|0o700)
	}
	return nil
}

// clear removes a file or link that cannot simply be written over.
func (r *restorer) clear(step *Step, target rootedPath) error {
	if step.From != "" || !step.Before.Exists || step.Before.isDir() || step.Before.sameContent(step.After) {
		return nil
	}
	stat, err := r.statIfUnchanged(step.Path)
	// Writing through a hard link that the agent made would also change the other file.
	foreignLink := stat.Links > 1 && stat.Inode != step.After.Inode
	if err != nil || step.Before.IsFile() && step.After.IsFile() && !foreignLink {
		return err
	}
	step.cleared = true
	if err = target.Remove(target.name); err == nil && !step.After.Exists {
		r.countStep(step)
	}
	return err
}

// statIfUnchanged fails with errChangedSince if the file was modified after the undo saved it.
func (r *restorer) statIfUnchanged(key string) (vault.Stat, error) {
	stat, err := vault.Lstat(r.store.File(key))
	if known := r.turn.tree.state(key); err != nil || stat.Size != known.Size || stat.ModTime != known.ModTime {
		return stat, errChangedSince
	}
	return stat, nil
}

// createParentDirectories creates the ancestors of target. It fails if one exists and is not a directory, which
// includes a symbolic link.
func (target rootedPath) createParentDirectories() error {
	for dir := filepath.Dir(target.name); dir != "."; dir = filepath.Dir(dir) {
		if info, err := target.Lstat(dir); err == nil && !info.IsDir() {
			return fmt.Errorf("%w: %s", errNoDirectory, filepath.ToSlash(dir))
		}
	}
	return target.MkdirAll(filepath.Dir(target.name), 0o777)
}

func (r *restorer) createDirectory(step *Step, target rootedPath) error {
	if !step.After.isDir() || step.Before.isDir() {
		return nil
	}
	if err := target.createParentDirectories(); err != nil {
		return err
	}
	err := target.Mkdir(target.name, 0o700)
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	// On a drive that ignores case, the agent renamed this very directory.
	for i, other := range r.steps {
		if other.Before.isDir() && !other.After.Exists && fspath.FoldName(other.Path) == fspath.FoldName(step.Path) {
			r.steps[i].cleared = true
			return target.renameToExactCase()
		}
	}
	return err
}

// renameToExactCase gives the file at target exactly that name. It renames twice, because some file systems reject
// or ignore a rename that changes only the case.
func (target rootedPath) renameToExactCase() error {
	tempName := target.name + "-" + rand.Text()[:6]
	if err := target.Rename(target.name, tempName); err != nil {
		return err
	}
	return target.Rename(tempName, target.name)
}

// moveBack renames, which needs no copy and keeps all that the system knows of the file.
func (r *restorer) moveBack(step *Step, target rootedPath) error {
	if step.From == "" {
		return nil
	}
	from, err := r.resolvePath(step.From)
	if err == nil {
		err = target.createParentDirectories()
	}
	if err != nil {
		return err
	}
	if _, err := target.Lstat(target.name); err == nil {
		if fspath.FoldName(step.From) == fspath.FoldName(step.Path) {
			return target.renameToExactCase()
		}
		return errChangedSince
	}
	if from.Root == target.Root {
		if err = target.Rename(from.name, target.name); err == nil {
			r.countStep(step)
		}
		return err
	}
	// An added directory may be on another drive.
	writeContent := func(content io.Reader) error {
		return vault.WriteFile(target.Root, target.name, content, vault.WriteOptions{Perm: step.After.Mode.Perm()})
	}
	switch {
	case step.After.isLink():
		err = r.writeLink(step, target)
	case step.After.saved():
		err = r.store.readContent(step.Path, step.After, writeContent)
	default:
		if err = readFile(openNonBlocking(r.store.File(step.From)), writeContent); err == nil {
			err = restoreModTime(target, step.After)
		}
	}
	if err != nil {
		return err
	}
	return from.Remove(from.name)
}

func (r *restorer) removeDirectory(step *Step, target rootedPath) error {
	if !step.Before.isDir() || step.After.isDir() || step.cleared {
		return nil
	}
	step.cleared = true
	err := target.Remove(target.name)
	if errors.Is(err, fs.ErrExist) { // ENOTEMPTY
		return errNotEmpty
	}
	return err
}

func (r *restorer) writeLink(step *Step, target rootedPath) error {
	linkTarget, err := r.store.blobs.readAll(step.After.Hash)
	if err == nil {
		err = target.createParentDirectories()
	}
	if err != nil {
		return err
	}
	return target.Symlink(string(linkTarget), target.name)
}

// setMode is the last stage of every step.
func (r *restorer) setMode(step *Step, target rootedPath) error {
	r.countStep(step)
	if !step.After.Exists || step.After.isLink() || step.hasMode {
		return nil
	}
	info, err := target.Lstat(target.name)
	if err != nil || info.Mode().Perm() == step.After.Mode.Perm() {
		return err
	}
	return target.Chmod(target.name, info.Mode()&(fs.ModeSetgid|fs.ModeSticky)|step.After.Mode.Perm())
}

package undo

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"slices"

	"gryphon/internal/base/collections"
	"gryphon/internal/base/fspath"
	"gryphon/internal/vault"
)

// Request says what to undo. The zero value means the latest turn that still stands.
type Request struct {
	Turn  string   // an id
	Chat  string   // unless Turn is given, only a turn of this chat
	Redo  bool     // the latest undo instead
	Files []string // keys of the only files or directories to restore
	Force bool     // restore Files even over what others have done to them

	// A front end that lets the user pick from the preview gives the Path of each picked step.
	PickedPaths []string // nil for all steps
	ForcedPaths []string // those of PickedPaths to restore even over what others have done to them
	// ExcludedPaths, without PickedPaths, picks all steps that ListLeafSteps returns apart from these.
	ExcludedPaths []string

	LaterTurns      []string       // the ids of further turns to undo together with Turn
	Hunks           *HunkSelection // undo only these hunks of Turn
	KeepsLaterEdits bool           // in a text file that has changed since, revert the hunks if none of them was edited

	excludedTurns []string
}

func (r Request) matches(turn Summary) bool {
	switch {
	case r.Turn != "":
		return turn.ID == r.Turn
	case slices.Contains(r.excludedTurns, turn.ID):
		return false
	case turn.Undone && !r.Force, turn.Redo, r.Redo != (turn.Undoes != ""), r.Chat != "" && r.Chat != turn.Chat:
		return false
	}
	return slices.ContainsFunc(turn.Changes, r.picks) ||
		len(r.Files) > 0 && slices.ContainsFunc(slices.Concat(turn.Others, turn.Reverted), r.picks)
}

func (r Request) picks(c Change) bool {
	return len(r.Files) == 0 || slices.ContainsFunc(r.Files, func(picked string) bool {
		picked = fspath.FoldName(picked)
		return within(fspath.FoldName(c.Path), picked) || c.From != "" && within(fspath.FoldName(c.From), picked)
	})
}

// The values of Step.SkipReason.
var (
	errChangedSince    = errors.New("it has changed since")
	errNotAgents       = errors.New("it changed during the turn, but not through a tool call")
	errAmbiguousAuthor = errors.New("it changed while a command ran, but perhaps not through it")
	errWouldBeLost     = errors.New("what is there now could not be saved first")
	errNotEmpty        = errors.New("it holds other files")
	errNotPicked       = errors.New("it was not picked")
	errSoleCopy        = errors.New("it may hold the only copy of a file that was not restored")
	errModified        = errors.New("it was moved back, but the turn also changed its time or content, and it has no backup")
	errApproximate     = errors.New("it is back as it was when the turn removed it, after a change to its time or content")
	errNoDirectory     = errors.New("a path above it is no longer a directory")
	errRepository      = errors.New("the repository has changed since")
	errReverted        = errors.New("it was reverted after a command")
	errPreexisting     = errors.New("it existed before the command, at a path that undo does not track")
)

// Step puts one path back. As a Change, it leads from what is there now to what was.
type Step struct {
	Change
	SkipReason error // why it is left alone, or nil
	Partial    bool  // it goes back only as far as an edit by somebody else

	content       []byte // the content of After, if it is the result of a merge
	cleared       bool   // what was at Path has been removed
	hasMode       bool   // the file was written with the permissions of After
	isCounted     bool   // the progress includes it
	isOthers      bool   // the change was not attributed to the agent
	isForced      bool
	isApproximate bool // the content comes from a modified backup
	wasDeleted    bool // the turn removed the file, so its content may be in any file that the turn created
}

// Plan is the preview of an undo.
type Plan struct {
	Turn  Summary // its lists of changes may be omitted
	Steps []Step

	request     Request
	interrupted *Summary // the undo that this one completes
	skipped     []Step   // those that were not picked
	hunkUndo    *HunkUndo
}

// IsResumed reports whether the plan completes an interrupted undo. It must be
// carried out even if no step is left.
func (p Plan) IsResumed() bool { return p.interrupted != nil }

// ListFailures returns the steps that the user asked for and that cannot be done.
// A file that is left because it holds somebody else's work is not among them.
func (p Plan) ListFailures() (failures []Step) {
	picked := toSet(p.request.PickedPaths)
	for _, step := range p.Steps {
		if isOneOf(step.SkipReason, errNoCopy, errSoleCopy, errRepository) || step.SkipReason != nil && picked[step.Path] && !step.IsDirectory() {
			failures = append(failures, step)
		}
	}
	return failures
}

// LeavesAgentChanges reports whether a change of the agent is skipped.
func (p Plan) LeavesAgentChanges() bool {
	return slices.ContainsFunc(p.Steps, func(step Step) bool {
		return step.SkipReason != nil && !isOneOf(step.SkipReason, errNotAgents, errAmbiguousAuthor, errReverted)
	})
}

// HasAgentSteps reports whether any of the agent's changes is left to undo.
func (p Plan) HasAgentSteps() bool {
	return slices.ContainsFunc(p.Steps, func(step Step) bool { return !step.isOthers })
}

// IsComplete reports whether the plan undoes all that is left of the agent's changes.
func (p Plan) IsComplete() bool { return !p.isPartial() && !p.LeavesAgentChanges() }

func isOneOf(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// CountRestorableSteps counts the steps that have no SkipReason.
func (p Plan) CountRestorableSteps() (count int) {
	for _, step := range p.Steps {
		if step.SkipReason == nil {
			count++
		}
	}
	return count
}

// Plan works out what an undo would do. It changes nothing in the vault.
func (s *Store) Plan(request Request) (Plan, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if request.Force && len(request.Files) == 0 {
		return Plan{}, errors.New("name the files to restore over later changes")
	}
	for {
		plan, err := s.planTurn(request)
		// A turn that was undone one file or hunk at a time is not marked as undone.
		isExhausted := (plan.Turn.isPartlyUndone || plan.Turn.Hunks != nil) && !plan.IsResumed() && !plan.HasAgentSteps()
		if err != nil || !isExhausted || request.Turn != "" || len(request.Files) > 0 {
			return plan, err
		}
		request.excludedTurns = append(request.excludedTurns, plan.Turn.ID)
	}
}

// openTurn is find, after which the turn's copies and added directories can be read.
func (s *Store) openTurn(request Request, hashes hashIndex) (turn Summary, interrupted *Summary, err error) {
	if err = s.recoverCrashed(); err == nil {
		turn, interrupted, err = s.find(request, hashes)
	}
	if err == nil {
		err = s.locked(s.attach)
	}
	s.include(turn.header.AddDirs)
	return turn, interrupted, err
}

func (s *Store) newPlanner() *planner {
	return &planner{store: s, listings: listings{store: s}, intermediateStates: map[string]State{}}
}

func (s *Store) planTurn(request Request) (Plan, error) {
	hashes := hashIndex{}
	turn, interrupted, err := s.openTurn(request, hashes)
	if err != nil {
		return Plan{}, err
	}
	if request.Hunks != nil {
		return s.planHunks(turn, request)
	}
	p, resumedID := s.newPlanner(), ""
	if interrupted != nil {
		request, resumedID = interrupted.header.Selection.applyTo(request), interrupted.ID
		if len(request.LaterTurns) == 0 {
			request.LaterTurns = interrupted.header.LaterTurns
		}
		for _, c := range interrupted.Changes {
			if p.intermediateStates[c.Path] = c.After; c.From != "" {
				p.intermediateStates[c.From] = State{}
			}
		}
	}
	if len(request.LaterTurns) > 0 {
		if turn, err = s.combineTurns(turn, request.LaterTurns, resumedID); err != nil {
			return Plan{}, err
		}
	}
	p.request, p.forcedPaths = request, toSet(request.ForcedPaths)
	if len(turn.Changes) >= minChangeCountForTree {
		p.known = s.knownTree()
	}
	p.steps = make([]Step, 0, len(turn.Changes)+len(turn.Others))
	for _, c := range turn.Changes {
		p.reverse(hashes.addHashes(c), nil)
	}
	agentStepCount := len(p.steps)
	for _, c := range turn.Others {
		if _, isAmbiguous := slices.BinarySearch(turn.AmbiguousPaths, c.Path); isAmbiguous {
			p.reverse(c, errAmbiguousAuthor)
		} else {
			p.reverse(c, errNotAgents)
		}
	}
	p.addRevertedSteps(turn.Reverted)
	for i := range p.steps[agentStepCount:] {
		p.steps[agentStepCount+i].isOthers = true
	}
	slices.SortFunc(p.steps, func(a, b Step) int { return cmp.Compare(a.Path, b.Path) })
	p.skipUnpicked(turn)
	s.skipSoleCopies(p.steps, nil)
	p.skipChangedRepositories()
	p.skipNonEmptyDirectories()
	plan := Plan{Turn: turn, request: p.request, interrupted: interrupted}
	isUnpicked := func(step Step) bool { return errors.Is(step.SkipReason, errNotPicked) }
	for _, step := range p.steps {
		if isUnpicked(step) {
			plan.skipped = append(plan.skipped, step)
		}
	}
	plan.Steps = slices.DeleteFunc(p.steps, isUnpicked)
	if turn.Hunks != nil {
		plan = s.adaptToHunkUndo(plan)
	}
	plan.Turn.Changes, plan.Turn.Others = nil, nil // the steps replace them
	return plan, nil
}

// minChangeCountForTree is the size of a turn from which loading the tree costs less than hashing its files.
// Tests lower it.
var minChangeCountForTree = 1000

type planner struct {
	store    *Store
	request  Request
	listings listings
	steps    []Step
	known    *tree          // has the hashes of unchanged files; nil if every file is hashed
	buffer   [32 << 10]byte // for hashing files

	forcedPaths        map[string]bool
	intermediateStates map[string]State // what the interrupted undo left at the paths that it changed
}

func (p *planner) reverse(c Change, skipReason error) {
	isPicked := p.request.picks(c)
	if !isPicked {
		skipReason = errNotPicked
	}
	// applyForce returns the reason to skip the step of key, and whether the user has overruled it.
	applyForce := func(key string, skipReason error) (bool, error) {
		if isPicked && p.request.Force || p.forcedPaths[key] {
			return true, nil
		}
		return false, skipReason
	}
	isForced, skipReason := applyForce(cmp.Or(c.From, c.Path), skipReason)
	if isForced {
		c.Before, c.earliest = *cmp.Or(c.earliest, &c.Before), nil
	}
	now := p.readState(c.Path, c.After, c.Before)
	if c.From != "" {
		canRewrite := c.Rewrote() && p.store.hasContent(c.From, c.Before)
		if now.same(c.After) && !p.listings.exists(c.From) && !canRewrite {
			move := Change{Path: c.From, From: c.Path, Before: now, After: c.Before}
			p.steps = append(p.steps, Step{Change: move, SkipReason: skipReason, isForced: isForced})
			return
		}
		added := len(p.steps)
		p.addStep(Change{Path: c.From, Before: c.Before}, p.readState(c.From, c.Before), skipReason, isForced)
		// Unless the file is back at its old path, the new one is all that there is of it.
		if len(p.steps) > added {
			skipReason, p.steps[added].wasDeleted = p.steps[added].SkipReason, false
		}
		if skipReason == nil || p.forcedPaths[c.Path] {
			isForced, skipReason = applyForce(c.Path, skipReason)
		}
		c = Change{Path: c.Path, After: c.After}
	}
	p.addStep(c, now, skipReason, isForced)
}

// addRevertedSteps adds steps for the reverted files that the request names and that have no step yet.
func (p *planner) addRevertedSteps(reverted []Change) {
	if len(p.request.Files) == 0 {
		return
	}
	plannedKeys := toSet(collections.Map(p.steps, func(step Step) string { return step.Path }))
	for _, c := range reverted {
		if p.request.picks(c) && !plannedKeys[c.Path] {
			p.reverse(c, errReverted)
		}
	}
}

// addStep adds the step that reverts c, unless the path is already in its earlier state.
func (p *planner) addStep(c Change, now State, skipReason error, isForced bool) {
	if now.same(c.Before) && c.earliest == nil {
		return
	}
	isApproximate := false
	switch {
	case skipReason != nil:
	case now.same(c.Before) && p.wasWrittenByUndo(c.Path, now):
		return
	case now.same(c.Before):
		skipReason = errChangedSince
	case !now.same(c.After) && !isForced && !p.isHalfRestored(c, now):
		if p.addMergedStep(c) {
			return
		}
		skipReason = errChangedSince
	case c.Before.Exists && !c.Before.isDir() && !now.sameContent(c.Before) && !p.store.hasContent(c.Path, c.Before):
		if _, isApproximate = p.store.findModifiedBackup(c.Path, c.Before); !isApproximate {
			skipReason = errNoCopy
		}
	}
	p.steps = append(p.steps, Step{
		Change:     Change{Path: c.Path, Before: now, After: c.Before},
		SkipReason: skipReason, Partial: c.earliest != nil, isForced: isForced, wasDeleted: !c.After.IsFile(),
		isApproximate: isApproximate,
	})
}

func (p *planner) wasWrittenByUndo(key string, now State) bool {
	state, isChanged := p.intermediateStates[key]
	return isChanged && now.same(state)
}

// isHalfRestored reports whether now is a state through which the interrupted undo passed. Recovery
// can attribute an edit just after the crash to that undo, so its journal alone is no proof.
func (p *planner) isHalfRestored(c Change, now State) bool {
	if !p.wasWrittenByUndo(c.Path, now) {
		return false
	}
	if !now.IsFile() || now.sameContent(c.Before) || c.Before.needsCopy() && now.Size == c.Before.Size {
		return true
	}
	stat, err := vault.Lstat(p.store.File(c.Path))
	return err == nil && stat.Links > 1 // such a file is overwritten in place
}

// readState returns the current state of key. It hashes a file only if its size matches one of the expected states.
func (p *planner) readState(key string, expected ...State) State {
	file := p.store.File(key)
	stat, err := vault.Lstat(file)
	if err != nil || !p.listings.exists(key) {
		return State{}
	}
	now := newState(stat)
	if now.isLink() {
		if target, err := os.Readlink(file); err == nil {
			now.Hash = sha256.Sum256([]byte(target))
		}
	} else if !now.isDir() && slices.ContainsFunc(expected, func(s State) bool { return s.saved() && s.Size == now.Size }) {
		if now.Hash = p.getKnownHash(key, stat); now.saved() {
			return now
		}
		sum := sha256.New()
		hashContent := func(content io.Reader) error {
			_, err := io.CopyBuffer(sum, io.LimitReader(content, now.Size+1), p.buffer[:])
			return err
		}
		if readFile(openNonBlocking(file), hashContent) == nil {
			now.Hash = Hash(sum.Sum(nil))
		}
	}
	return now
}

// getKnownHash returns the tree's hash of a file that has not changed since it was hashed, or zero. Restore reads each
// note again before it replaces it.
func (p *planner) getKnownHash(key string, stat vault.Stat) Hash {
	if p.known == nil || stat.ChangeTime == 0 {
		return Hash{}
	}
	e := p.known.entries[key]
	if e == nil || e.racy || e.changeTime != stat.ChangeTime || e.ModTime != stat.ModTime || e.Size != stat.Size || e.Inode != stat.Inode {
		return Hash{}
	}
	return e.Hash
}

// skipChangedRepositories skips all steps in a .git directory if one is skipped, since a partly restored repository
// is corrupt.
func (p *planner) skipChangedRepositories() {
	held := map[string]bool{}
	for _, step := range p.steps {
		if repository := findRepository(cmp.Or(step.From, step.Path)); step.SkipReason != nil && !errors.Is(step.SkipReason, errNotPicked) && repository != "" {
			held[repository] = true
		}
	}
	for i, step := range p.steps {
		if step.SkipReason == nil && (held[findRepository(step.Path)] || held[findRepository(step.From)]) {
			p.steps[i].SkipReason = errRepository
		}
	}
}

// skipNonEmptyDirectories skips the removal of each directory that the undo will not empty.
func (p *planner) skipNonEmptyDirectories() {
	leaves := map[string]bool{}
	for _, step := range p.steps {
		if step.SkipReason == nil && step.From != "" {
			leaves[step.From] = true
		}
	}
	for i, step := range slices.Backward(p.steps) {
		stays := func(name string) bool { return !leaves[step.Path+"/"+name] }
		if step.SkipReason == nil && step.Before.isDir() && !step.After.isDir() && slices.ContainsFunc(p.listings.names(step.Path), stays) {
			p.steps[i].SkipReason = errNotEmpty
		}
		if p.steps[i].SkipReason == nil && !step.After.Exists {
			leaves[step.Path] = true
		}
	}
}

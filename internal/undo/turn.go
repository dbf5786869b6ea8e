package undo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"gryphon/internal/base/collections"
	"gryphon/internal/base/diskerr"
	"gryphon/internal/base/textfmt"
	"gryphon/internal/config"
	"gryphon/internal/vault"
)

const (
	journalExtension = ".jsonl"
	maxPromptRunes   = 80

	// heartbeatInterval is the interval at which the journal's modification time is updated during a call. Recovery
	// takes it as the time of a crash.
	heartbeatInterval = time.Second
)

var errTurnOver = errors.New("the turn is over")

// Turn follows the changes made for one prompt. It is safe for concurrent use.
type Turn struct {
	store *Store
	name  string // sorts by time, and ends in the id
	ctx   context.Context
	stop  context.CancelFunc
	warm  sync.Once

	header      header
	release     func() // gives up the lease; nil until the turn is on the disk
	tree        *tree  // nil until the checkpoint is made
	treeWritten bool
	budget      atomic.Int64
	secrets     secrets
	holds       holds
	journal     journal
	records     []record
	calls       int
	openScopes  []*callScope // oldest first
	othersFiles map[string]bool
	visibleKeys map[string]bool // see isVisible
	tabs        sync.Map        // the notes seen in Obsidian's tabs while calls ran
	crashedAt   time.Time       // set while a crashed turn is recovered
	finished    bool

	vaultScanner     vaultScanner
	unverifiedScopes []*callScope // of the ended calls whose changes were taken from the change feed

	reviewedRecordCounts map[string]int // by key: a review has decided the records below this index
}

// NewTurn starts a turn, which costs nothing until a call comes. Finish must follow.
func (s *Store) NewTurn(label Label) *Turn {
	label.Prompt = textfmt.TruncateRunes(textfmt.CollapseWhitespace(label.Prompt), maxPromptRunes)
	var id [4]byte
	_, _ = rand.Read(id[:]) // it never fails
	now := time.Now()
	return s.turnNamed(fmt.Sprintf("%019d-%x", now.UnixNano(), id), header{Version: formatVersion, Started: now.UTC(), Label: label, AddDirs: s.addDirs})
}

func (s *Store) turnNamed(name string, h header) *Turn {
	t := &Turn{store: s, name: name, header: h, othersFiles: map[string]bool{}}
	t.vaultScanner.tracker = vault.NewTracker(s.vault)
	t.ctx, t.stop = context.WithCancel(context.Background())
	t.journal.path, t.holds.directory = t.file(journalExtension), t.file(".holds")
	return t
}

// GetID returns the id of the turn's Summary.
func (t *Turn) GetID() string {
	_, id, _ := strings.Cut(t.name, "-")
	return id
}

func (t *Turn) file(extension string) string { return t.store.path("open", t.name+extension) }

func (t *Turn) newScan(ctx context.Context, known *tree) *scan {
	return &scan{
		ctx: ctx, store: t.store, tree: known, started: time.Now().UnixNano(),
		budget: &t.budget, secrets: &t.secrets, holds: &t.holds, listings: listings{store: t.store}, vaultScanner: &t.vaultScanner,
	}
}

func (t *Turn) addRecord(r record) {
	t.records = append(t.records, r)
	t.journal.add(r)
}

// detectChanges scans the paths of scope and attributes each difference to the open calls. It returns, by key, the
// reason why a target has no copy. With requireBackup it copies targets of any size.
func (t *Turn) detectChanges(scope *callScope, requireBackup bool) (map[string]error, error) {
	scan := t.newScan(context.Background(), t.tree)
	err := scan.scanScope(scope, requireBackup)
	differences, problems := scan.commit()
	recordErr := t.recordDifferences(scan, differences)
	if scope.overwrites != nil && err == nil {
		var moreProblems map[string]error
		moreProblems, err = t.detectChanges(scope.overwrites, requireBackup)
		maps.Copy(problems, moreProblems)
	}
	if scope.anywhere && err == nil {
		scan = t.newScan(context.Background(), t.tree)
		err = scan.scanVault(ifChanged)
		differences, _ = scan.commit()
		recordErr = errors.Join(recordErr, t.recordDifferences(scan, differences))
	}
	return problems, cmp.Or(t.store.verifyVault(), errors.Join(err, recordErr))
}

// recordDifferences determines the author of each difference and appends it to the journal.
func (t *Turn) recordDifferences(scan *scan, differences []difference) (err error) {
	for _, key := range scan.listReplacedDirectories(differences) {
		for _, scope := range t.openScopes {
			collections.SetEntry(&scope.replacedDirectories, key, true)
		}
	}
	t.records = slices.Grow(t.records, len(differences))
	attribution := t.newAttribution(differences, scan.reportedChanges)
	for _, d := range differences {
		by, denied := attribution.getAuthor(d)
		if by == byOther || by == byEither {
			t.othersFiles[d.key] = true
		}
		if by == byAgent || by == byEither || by == byReview {
			err = errors.Join(err, t.storeSecret(d.before))
		}
		if denied != nil {
			denied.denial.changed = append(denied.denial.changed, d.key)
		}
		t.addRecord(record{Path: storedPath(d.key), By: by, Before: d.before, After: d.after})
	}
	return err
}

// Unsaved is a file that a call can change, and that an undo could not bring back.
type Unsaved struct {
	Path string
	Why  error
}

// Save copies what a call names without starting it, to learn what cannot be undone.
func (t *Turn) Save(scope Scope) ([]Unsaved, error) {
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	scope.Anywhere = false
	return t.save(t.store.newCallScope(scope), true)
}

func (t *Turn) save(scope *callScope, requireBackup bool) (unsaved []Unsaved, err error) {
	if err := t.checkpoint(); err != nil {
		return nil, err
	}
	before := len(t.records)
	problems, err := t.detectChanges(scope, requireBackup)
	for _, key := range slices.Sorted(maps.Keys(problems)) {
		why := diskerr.StripPath(problems[key])
		if scope.mustSave(key) && !scope.canOnlyMove(key) && (!errors.Is(why, errSpecialFile) || scope.destroys(key)) &&
			!t.store.isHiddenFrom(scope, key) && !scope.restrictFile(key) {
			unsaved = append(unsaved, Unsaved{key, why})
		}
	}
	// Sync only if the user's content was copied; the agent's intermediate versions do not justify the latency.
	if slices.ContainsFunc(t.records[before:], func(r record) bool { return r.By != byAgent }) {
		err = errors.Join(err, t.store.blobs.sync())
	}
	if !t.treeWritten && err == nil {
		err = t.tree.write(t.file(".tree"))
		t.treeWritten = err == nil
	}
	return unsaved, cmp.Or(err, t.journal.flush())
}

// Call is a tool call that is running.
type Call struct {
	turn  *Turn
	scope *callScope
	from  int // the first of the turn's records that can be its own
	to    int // the end of those records; set with isEnded

	isEnded    bool
	isReopened bool // see ReopenReview
	takenCount int  // TakeChanges has reported the records below this index
}

// Begin saves what a call can change, just before it runs. An error means that
// an undo may not be possible. Even then a Call is returned, which must be ended.
func (t *Turn) Begin(scope Scope) (*Call, []Unsaved, error) {
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	call, unsaved, err := t.begin(t.store.newCallScope(scope), true)
	if slices.Contains(t.openScopes, call.scope) {
		unsaved = append(unsaved, t.holdUncopiedFiles(call.scope)...)
	}
	return call, unsaved, err
}

func (t *Turn) begin(scope *callScope, requireBackup bool) (*Call, []Unsaved, error) {
	unsaved, err := t.save(scope, requireBackup)
	call := &Call{turn: t, scope: scope, from: len(t.records)}
	if t.tree == nil || t.finished {
		return call, nil, err
	}
	if t.calls++; t.calls == 1 {
		go t.runHeartbeat()
	}
	scope.number, scope.opened = t.calls, time.Now()
	t.openScopes = append(t.openScopes, scope)
	if scope.anywhere {
		t.recordOpenTabs()
		scope.untrackedRoots = t.vaultScanner.untrackedRoots
	}
	if scope.denial == nil {
		err = errors.Join(err, t.storeNamedSecrets(scope))
		t.addRecord(scope.newOpenRecord())
	}
	return call, unsaved, cmp.Or(err, t.journal.flush())
}

func (t *Turn) runHeartbeat() {
	ticker := time.NewTicker(heartbeatInterval)
	defer ticker.Stop()
	for {
		select {
		case now := <-ticker.C:
			_ = os.Chtimes(t.journal.path, now, now) // a missed beat only makes a recovery more wary
			t.recordOpenTabs()
		case <-t.ctx.Done():
			return
		}
	}
}

// End returns what the agent changed while the call ran. A repeated call does not scan again.
func (c *Call) End() ([]Change, error) {
	t := c.turn
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	err := t.end(c.scope)
	if !c.isEnded {
		c.isEnded, c.to = true, len(t.records)
	}
	return c.sumUpRecords(t.records[c.from:c.to]), err
}

// sumUpRecords omits what only a parallel call can have changed, since that call's review may still revert it.
func (c *Call) sumUpRecords(records []record) []Change {
	changes, _ := netChanges(records)
	return slices.DeleteFunc(changes, func(change Change) bool {
		return !c.scope.canChange(change.Path) && (change.From == "" || !c.scope.canChange(change.From))
	})
}

// TakeChanges returns what the agent has changed while the call ran, less what a review has reverted and what an
// earlier TakeChanges returned. It does not scan.
func (c *Call) TakeChanges() []Change {
	t := c.turn
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	var records []record
	for i := max(c.from, c.takenCount); i < len(t.records); i++ {
		if !c.isEnded || i < c.to || t.records[i].By == byReview {
			records = append(records, t.records[i])
		}
	}
	c.takenCount = len(t.records)
	return c.sumUpRecords(records)
}

func (t *Turn) end(scope *callScope) error {
	if !slices.Contains(t.openScopes, scope) {
		return nil
	}
	before := len(t.records)
	err := t.detectCallChanges(scope)
	if errors.Is(err, config.ErrVaultMoved) { // the call stays open; see leaveForRecovery
		scope.closed = cmp.Or(scope.closed, time.Now())
		return err
	}
	// A call that has changed its file was not cut short, and need not wait for a listing.
	if scope.denial == nil && (len(t.records) == before || !t.crashedAt.IsZero()) {
		t.removeTempFiles(scope)
	}
	t.openScopes = slices.DeleteFunc(t.openScopes, func(open *callScope) bool { return open == scope })
	if scope.denial == nil {
		t.addRecord(record{Time: time.Now().UTC(), Close: scope.number})
	}
	err = errors.Join(err, t.journal.flush())
	if !slices.ContainsFunc(t.openScopes, func(open *callScope) bool { return open.denial == nil }) {
		err = errors.Join(err, t.retainBackups())
		t.holds.releaseReferences(false)
	}
	if _, namesVault := scope.targets["."]; (scope.anywhere || namesVault) && scope.denial == nil && t.vaultScanner.wasIncremental {
		scope.closed, t.unverifiedScopes = time.Now(), append(t.unverifiedScopes, scope)
	}
	return err
}

// Finish ends the turn and any call that is still open. The turn is kept only if
// the agent changed something, or may have.
func (t *Turn) Finish() (Summary, error) {
	t.stop()
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	return t.finish()
}

func (t *Turn) finish() (summary Summary, err error) {
	t.stop()
	defer t.vaultScanner.tracker.Close()
	if t.finished || t.release == nil {
		t.finished = true
		return summary, nil
	}
	t.finished = true
	for len(t.openScopes) > 0 {
		if err = errors.Join(err, t.end(t.openScopes[0])); errors.Is(err, config.ErrVaultMoved) {
			return summary, errors.Join(err, t.leaveForRecovery())
		}
	}
	if t.header.Version != 0 && (t.tree != nil || !t.crashedAt.IsZero()) { // the journal has its header
		t.importSaves()
	}
	if summary = summarize(t.name, t.header, t.records); len(summary.Changes)+len(t.unverifiedScopes) > 0 &&
		t.crashedAt.IsZero() && t.header.Undoes == "" {
		// What a background job or a sync did meanwhile can then be picked, too.
		err = errors.Join(err, t.detectRemainingChanges())
		summary = summarize(t.name, t.header, t.records)
	}
	err = errors.Join(err, t.retainBackups())
	t.holds.releaseReferences(true)
	for _, c := range summary.Changes {
		if key := cmp.Or(c.From, c.Path); c.Before.needsCopy() && c.Rewrote() && !t.store.hasContent(key, c.Before) {
			summary.Unrecoverable = append(summary.Unrecoverable, key)
		}
	}
	// An undo that has started is kept until it is complete, and so is the one that completes it.
	hasStarted := slices.ContainsFunc(t.records, func(r record) bool { return r.Open != 0 })
	keep := len(summary.Changes)+len(summary.AmbiguousPaths)+len(summary.Reverted) > 0 || summary.IsInterrupted || t.header.IsResumed
	evicted, closeErr := t.close(keep && (hasStarted || t.header.Undoes == ""))
	summary.Evicted = evicted
	return summary, errors.Join(err, closeErr)
}

// close files the journal or drops it, and leaves the tree for the next checkpoint.
// It returns the turns that were removed to keep the store within undo_max_size.
func (t *Turn) close(keep bool) (evicted []Summary, err error) {
	s := t.store
	err = s.blobs.seal()
	var unfiled error
	if keep {
		if unfiled = t.journal.flush(); unfiled == nil {
			err = errors.Join(err, t.journal.file.Sync())
		}
	}
	if t.journal.file != nil {
		err = errors.Join(err, t.journal.file.Close())
	}
	if keep && unfiled == nil {
		unfiled = os.Rename(t.journal.path, s.path("turns", t.name+journalExtension))
	}
	if unfiled != nil {
		// What is left looks like a crash at this time, and is recovered as one when the disk has room.
		ended := cmp.Or(t.crashedAt, time.Now())
		_ = os.Chtimes(t.journal.path, ended, ended) // or else at the last heartbeat
		t.release()
		return nil, errors.Join(err, unfiled)
	}
	os.Remove(t.journal.path)
	os.RemoveAll(t.holds.directory)
	os.Remove(t.file(".delta"))
	os.Remove(t.file(".tree")) // it may be a link to the store's
	if known := s.tree; t.crashedAt.IsZero() && known != nil && known.dirty {
		known.publish(t.file(".tree"), s.path("tree"))
	}
	release := sync.OnceFunc(t.release)
	defer release()
	trimErr := s.locked(func() (err error) {
		release()
		os.Remove(t.file(savesExtension))
		os.Remove(t.file(".lease"))
		// Only an ordinary turn reports evictions, and an undo must not evict the turn that it works on.
		if t.crashedAt.IsZero() && t.header.Undoes == "" {
			evicted, err = s.trim()
		}
		return err
	})
	return evicted, errors.Join(err, trimErr)
}

package vault

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync"
	"time"

	"gryphon/internal/base/changefeed"
	"gryphon/internal/base/limitio"
)

const (
	maxNoteBytes = 32 << 20
	// coarsestClock is the step of FAT's file times, and a little more.
	coarsestClock = 3 * time.Second
)

// Index keeps a Graph equal to a vault on disk. It does nothing until it is first
// used, runs nothing in the background and stores nothing.
type Index struct {
	mu      sync.Mutex
	graph   *Graph
	tracker *Tracker
}

// NewIndex returns the index of the vault whose real path is root.
func NewIndex(root string) *Index { return &Index{graph: newGraph(), tracker: NewTracker(root)} }

// Close releases the watches.
func (x *Index) Close() { x.tracker.Close() }

// View brings the graph up to date and lends it to use.
func (x *Index) View(ctx context.Context, use func(*Graph) error) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.updateGraph(ctx); err != nil {
		return err
	}
	return use(x.graph)
}

// InvalidateCache makes the next View check every file. Call it before a write that depends on the graph.
func (x *Index) InvalidateCache() { x.tracker.Invalidate() }

// Ignored reports whether Obsidian leaves out a path below the vault.
func Ignored(path string) bool { return strings.HasPrefix(path, ".") || strings.Contains(path, "/.") }

func (x *Index) updateGraph(ctx context.Context) error {
	var workers [MaxWorkers]struct {
		files  []*File
		buffer bytes.Buffer
	}
	changes, err := x.tracker.WalkChanges(ctx, func(e *Entry) error {
		if Ignored(e.Name) {
			return fs.SkipDir
		} else if e.Type.IsDir() {
			return nil
		}
		worker := &workers[e.Worker]
		stat, err := e.Stat()
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		file := x.graph.files[e.Path]
		if file == nil || file.stat != stat || file.isRacy || file.Unread {
			file = readFile(e.Path, stat, e.Open, &worker.buffer)
		}
		worker.files = append(worker.files, file)
		return nil
	})
	if err != nil {
		return err
	}
	x.graph.unreadableDirectories = x.tracker.ListUnreadableDirectories()
	var files []*File
	for i := range workers {
		files = append(files, workers[i].files...)
	}
	for _, file := range files {
		if x.graph.files[file.Path] != file {
			x.graph.put(file)
		}
	}
	if len(files) < len(x.graph.files) {
		x.removeMissingFiles(changes, files)
	}
	return nil
}

// removeMissingFiles removes the files in changes that are not among visitedFiles.
func (x *Index) removeMissingFiles(changes changefeed.Changes, visitedFiles []*File) {
	isVisited := make(map[*File]bool, len(visitedFiles))
	for _, file := range visitedFiles {
		isVisited[file] = true
	}
	for _, path := range changefeed.ListContainedKeys(&changes, x.graph.files) {
		if !isVisited[x.graph.files[path]] {
			x.graph.remove(path)
		}
	}
}

// readFile leaves a symbolic link unread: it can be linked to, but its target may lie anywhere.
func readFile(path string, stat Stat, open func() (io.ReadCloser, error), buffer *bytes.Buffer) *File {
	file := &File{Path: path, key: linkKey(path), stat: stat}
	if !stat.Mode.IsRegular() || !file.CanHaveLinks() {
		return file
	}
	file.isRacy = time.Since(time.Unix(0, max(stat.ModTime, stat.ChangeTime))) < coarsestClock
	text, err := readText(stat, open, buffer)
	if file.Unread = err != nil; file.Unread {
		return file
	}
	if file.Note = file.Parse(text.Body); file.crowded() {
		file.Note, file.Unread = Note{}, true
	}
	for _, link := range file.Links {
		if link.Style > BaseLink {
			file.uses = append(file.uses, pathFilterStem)
		}
		if link.Target != "" && link.Style.NamesFile() {
			file.uses = append(file.uses, stem(linkKey(link.Target)))
		}
	}
	return file
}

func readText(stat Stat, open func() (io.ReadCloser, error), buffer *bytes.Buffer) (Text, error) {
	if stat.Size > maxNoteBytes {
		return Text{}, limitio.TooLargeError(maxNoteBytes)
	}
	reader, err := open()
	if err != nil {
		return Text{}, err
	}
	defer reader.Close()
	buffer.Reset()
	if _, err := buffer.ReadFrom(limitio.NewReader(reader, maxNoteBytes)); err != nil {
		return Text{}, err
	}
	return DecodeText(buffer.Bytes())
}

package undo

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"gryphon/internal/base/remedy"
)

// noteSize is the largest file that is read in one piece, and that is saved whenever it changes.
const noteSize = 256 << 10

// maxPackSize bounds what is rewritten to erase one copy.
const maxPackSize = 16 << 20

const indexRecordSize = sha256.Size + 8 + 8

var (
	errStoreFull = errors.New("it does not fit in the undo store " + remedy.NameUndoSize.Format())
	errNoCopy    = errors.New("the undo store has no copy of it")
	errDamaged   = errors.New("its copy in the undo store is damaged")
)

// blobs keeps content by its hash. Each turn appends to packs of its own, so
// writers need no lock, and 50,000 notes do not become 50,000 files.
type blobs struct {
	dir   string
	limit int64
	packReaders

	mu      sync.Mutex
	current bool // the indexes on disk have been read in this turn
	where   map[Hash]location
	packs   map[string]*pack
	bytes   int64 // in all packs
	writing *packWriter
}

type pack struct {
	name    string
	size    int64
	indexed int // how many bytes of its index are in where
}

type location struct {
	pack         *pack
	offset, size int64
}

type packWriter struct {
	*pack
	data, index *os.File
	buffer      *bufio.Writer
	records     []byte // not yet in the index
	flushed     int64  // the pack's size when the index was last written
	unsynced    bool
}

func newBlobs(dir string, limit int64) *blobs {
	return &blobs{dir: dir, limit: limit, where: map[Hash]location{}, packs: map[string]*pack{}}
}

func (b *blobs) file(p *pack, extension string) string { return filepath.Join(b.dir, p.name+extension) }

// load reads what has been added to the indexes. What cannot be read counts as not saved.
func (b *blobs) load() {
	if b.current {
		return
	}
	b.current, b.bytes = true, 0
	files, _ := os.ReadDir(b.dir)
	for _, file := range files {
		name, isPack := strings.CutSuffix(file.Name(), ".pack")
		if !isPack {
			continue
		}
		if b.packs[name] == nil {
			b.packs[name] = &pack{name: name}
		}
		p := b.packs[name]
		if info, err := file.Info(); err == nil {
			p.size = info.Size()
			b.bytes += p.size
		}
		if info, err := os.Stat(b.file(p, ".index")); err == nil && info.Size() > int64(p.indexed) {
			b.loadIndex(p)
		}
	}
}

func (b *blobs) loadIndex(p *pack) {
	index, _ := os.ReadFile(b.file(p, ".index"))
	for ; p.indexed+indexRecordSize <= len(index); p.indexed += indexRecordSize {
		record := index[p.indexed:]
		at := location{p, int64(binary.LittleEndian.Uint64(record[sha256.Size:])), int64(binary.LittleEndian.Uint64(record[sha256.Size+8:]))}
		if at.offset < 0 || at.size < 0 || at.size > p.size-at.offset {
			return
		}
		b.where[Hash(record)] = at
	}
}

func (b *blobs) find(h Hash) (location, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.load()
	at, ok := b.where[h]
	return at, ok
}

func (b *blobs) has(h Hash) bool {
	_, ok := b.find(h)
	return ok
}

func (b *blobs) getTotalBytes() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.load()
	return b.bytes
}

// put saves a small content. It lasts only once flush has succeeded.
func (b *blobs) put(content []byte) (Hash, error) {
	h := Hash(sha256.Sum256(content))
	return h, b.add(h, int64(len(content)), bytes.NewReader(content))
}

// add saves content whose hash the caller vouches for, unless it is there already.
func (b *blobs) add(h Hash, size int64, content io.Reader) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.load()
	if _, ok := b.where[h]; ok {
		return nil
	}
	if !b.fits(size) {
		return errStoreFull
	}
	return b.append(h, size, content)
}

// fits keeps the last eighth of the store for notes.
func (b *blobs) fits(size int64) bool {
	if size > noteSize {
		return b.bytes+size <= b.limit-b.limit/8
	}
	return b.bytes+size <= b.limit
}

func (b *blobs) append(h Hash, size int64, content io.Reader) error {
	if b.writing != nil && b.writing.size+size > maxPackSize {
		if err := b.sealLocked(); err != nil {
			return err
		}
	}
	if b.writing == nil {
		if err := b.startPack(); err != nil {
			return err
		}
	}
	w := b.writing
	if size > noteSize { // so that an attachment which fills the disk takes no note with it
		if err := b.flushLocked(); err != nil {
			return err
		}
	}
	n, err := io.Copy(w.buffer, content)
	offset := w.size
	w.size, b.bytes = w.size+n, b.bytes+n
	if err != nil {
		b.rollBack()
		return err
	}
	b.where[h] = location{w.pack, offset, n}
	w.records = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(append(w.records, h[:]...), uint64(offset)), uint64(n))
	return nil
}

func (b *blobs) startPack() (err error) {
	w := &packWriter{pack: &pack{name: strings.ToLower(rand.Text())}}
	if w.data, err = os.OpenFile(b.file(w.pack, ".pack"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return err
	}
	if w.index, err = os.OpenFile(b.file(w.pack, ".index"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return errors.Join(err, w.data.Close(), os.Remove(w.data.Name()))
	}
	w.buffer = bufio.NewWriterSize(w.data, noteSize)
	b.packs[w.name], b.writing = w.pack, w
	return nil
}

// rollBack forgets what was not flushed, and gives its space back to a full disk.
func (b *blobs) rollBack() {
	w := b.writing
	for ; len(w.records) > 0; w.records = w.records[indexRecordSize:] {
		delete(b.where, Hash(w.records))
	}
	b.bytes, w.size = b.bytes-(w.size-w.flushed), w.flushed
	// Should either fail, later writes still land at the offsets that the index gives.
	_, _ = w.data.Truncate(w.size), w.index.Truncate(int64(w.indexed))
	w.buffer.Reset(io.NewOffsetWriter(w.data, w.size))
}

// flush makes what was added outlive the process. After an error, ask has what is left.
func (b *blobs) flush() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.flushLocked()
}

func (b *blobs) flushLocked() error {
	w := b.writing
	if w == nil || len(w.records) == 0 {
		return nil
	}
	err := w.buffer.Flush()
	if err == nil {
		_, err = w.index.WriteAt(w.records, int64(w.indexed))
	}
	if err != nil {
		b.rollBack()
		return err
	}
	w.indexed, w.flushed, w.records, w.unsynced = w.indexed+len(w.records), w.size, nil, true
	return nil
}

// sync makes what was flushed outlive a power cut.
func (b *blobs) sync() error {
	w := b.writing
	if w == nil || !w.unsynced {
		return nil
	}
	w.unsynced = false
	return errors.Join(w.data.Sync(), w.index.Sync())
}

// seal ends the pack that is being written.
func (b *blobs) seal() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.sealLocked()
}

func (b *blobs) sealLocked() error {
	w := b.writing
	if w == nil {
		return nil
	}
	err := errors.Join(b.flushLocked(), b.sync(), w.data.Close(), w.index.Close())
	b.writing = nil
	return err
}

var contentBuffers = sync.Pool{New: func() any { return new([noteSize]byte) }}

// read passes a copy to use. If the copy is damaged, read or the reader fails with errDamaged.
func (b *blobs) read(h Hash, use func(io.Reader) error) error {
	at, ok := b.find(h)
	if !ok {
		return errNoCopy
	}
	file, isShared, err := b.openPack(b.file(at.pack, ".pack"))
	if err != nil {
		return err
	}
	if !isShared {
		defer file.Close()
	}
	if at.size > noteSize {
		return use(verify(io.NewSectionReader(file, at.offset, at.size), h, errDamaged))
	}
	buffer := contentBuffers.Get().(*[noteSize]byte)
	defer contentBuffers.Put(buffer)
	content := buffer[:at.size]
	if _, err := file.ReadAt(content, at.offset); err != nil && err != io.EOF {
		return err
	} else if sha256.Sum256(content) != h {
		return errDamaged
	}
	return use(bytes.NewReader(content))
}

func (b *blobs) readAll(h Hash) (content []byte, err error) {
	err = b.read(h, func(r io.Reader) error {
		content, err = io.ReadAll(r)
		return err
	})
	return content, err
}

type verifier struct {
	io.Reader
	sum      hash.Hash
	expected Hash
	mismatch error
}

func verify(r io.Reader, expected Hash, mismatch error) io.Reader {
	sum := sha256.New()
	return verifier{io.TeeReader(r, sum), sum, expected, mismatch}
}

func (v verifier) Read(p []byte) (int, error) {
	n, err := v.Reader.Read(p)
	if err == io.EOF && Hash(v.sum.Sum(nil)) != v.expected {
		err = v.mismatch
	}
	return n, err
}

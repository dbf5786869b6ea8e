package undo

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"strings"
)

// tree is the vault as it was last seen. Its keys are paths with forward
// slashes: relative inside the vault, absolute in an added directory.
type tree struct {
	entries    map[string]*entry
	generation string      // of the store, when every Hash here was known to be in it
	file       fs.FileInfo // the file that it was read from or written to
	pass       uint32      // counts scans

	// A few changes are cheaper to detect again than to write the whole file for.
	changedKeys map[string]bool // the entries that differ from file
	dirty       bool            // file must be rewritten

	index *treeIndex // nil until getIndex
}

type entry struct {
	State
	changeTime int64
	// racy marks a file that was read within one timestamp tick of its last change. A second change in that tick leaves
	// the timestamps equal, so the next scan must read the file again.
	racy bool
	pass uint32 // the last scan that met it

	directoryInode uint64 // not stored; zero until a scan has met the directory
}

func (t *tree) state(key string) State {
	if e := t.entries[key]; e != nil {
		return e.State
	}
	return State{}
}

// setEntry replaces the entry of key, or removes it if e is nil.
func (t *tree) setEntry(key string, e *entry) {
	if t.index != nil {
		t.index.replaceEntry(key, t.entries[key], e)
	}
	if e == nil {
		delete(t.entries, key)
	} else {
		t.entries[key] = e
	}
	isCostlyToHash := e != nil && e.saved() && e.Size > maxDiffSize
	if t.dirty = t.dirty || isCostlyToHash || len(t.changedKeys) >= 32+len(t.entries)/256; t.dirty {
		return
	}
	if t.changedKeys == nil {
		t.changedKeys = map[string]bool{}
	}
	t.changedKeys[key] = true
}

// removedMode marks a removed entry in a delta. No other entry has this bit.
const removedMode = fs.ModeIrregular

// writeDelta writes the entries that differ from the tree's file, in the same format.
func (t *tree) writeDelta(path string) error {
	delta := tree{entries: map[string]*entry{}, generation: t.generation}
	for key := range t.changedKeys {
		delta.entries[key] = cmp.Or(t.entries[key], &entry{State: State{Mode: removedMode}})
	}
	return delta.write(path)
}

func (t *tree) applyDelta(path string) error {
	delta, err := readTree(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for key, e := range delta.entries {
		if e.Mode == removedMode {
			e = nil
		}
		t.setEntry(key, e)
	}
	return nil
}

// isReadFrom reports whether path is still the tree's file. Another process may have replaced it.
func (t *tree) isReadFrom(path string) bool {
	info, err := os.Stat(path)
	return err == nil && t.file != nil && os.SameFile(info, t.file) && info.ModTime().Equal(t.file.ModTime()) &&
		info.Size() == t.file.Size()
}

const (
	treeMagic      = "gryphon tree 1\n"
	treeRecordSize = 4 + 4 + 4*8 + 1 + len(Hash{})
)

var (
	littleEndian = binary.LittleEndian
	errBadTree   = errors.New("the checkpoint is damaged")
)

func (t *tree) write(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	sum := crc32.NewIEEE()
	out := bufio.NewWriterSize(io.MultiWriter(file, sum), 64<<10)
	record := littleEndian.AppendUint32([]byte(treeMagic+t.generation+"\n"), uint32(len(t.entries)))
	_, _ = out.Write(record) // Flush reports it
	for key, e := range t.entries {
		record = littleEndian.AppendUint32(record[:0], uint32(len(key)))
		record = littleEndian.AppendUint32(record, uint32(e.Mode))
		for _, number := range [...]uint64{uint64(e.Size), uint64(e.ModTime), uint64(e.changeTime), e.Inode} {
			record = littleEndian.AppendUint64(record, number)
		}
		racy := byte(0)
		if e.racy {
			racy = 1
		}
		record = append(append(append(record, racy), e.Hash[:]...), key...)
		_, _ = out.Write(record)
	}
	if err = out.Flush(); err == nil {
		_, err = file.Write(littleEndian.AppendUint32(nil, sum.Sum32()))
	}
	return errors.Join(err, file.Close())
}

// publish replaces the store's tree. It is only a cache, so a failure costs just time.
func (t *tree) publish(tempPath, path string) {
	if t.write(tempPath) == nil {
		t.file, _ = os.Stat(tempPath)
		t.dirty, t.changedKeys = os.Rename(tempPath, path) != nil, nil
	}
	os.Remove(tempPath)
}

// link spares writing a tree that differs from the file at path only by changedKeys.
// Some drives have no hard links.
func (t *tree) link(path, name string) bool {
	if t.dirty || t.file == nil || os.Link(path, name) != nil {
		return false
	}
	if t.isReadFrom(name) {
		return true
	}
	os.Remove(name)
	return false
}

func readTree(path string) (*tree, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, err
	}
	end := len(data) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(data[:end]) != littleEndian.Uint32(data[end:]) {
		return nil, errBadTree
	}
	t, err := decodeTree(data[:end])
	if err == nil {
		t.file = info
	}
	return t, err
}

func decodeTree(data []byte) (*tree, error) {
	data, known := bytes.CutPrefix(data, []byte(treeMagic))
	generation, data, _ := bytes.Cut(data, []byte("\n"))
	if !known || len(data) < 4 || int64(littleEndian.Uint32(data)) > int64(len(data)/treeRecordSize) {
		return nil, errBadTree
	}
	entries := make([]entry, littleEndian.Uint32(data))
	t := &tree{entries: make(map[string]*entry, len(entries)), generation: string(generation)}
	data = data[4:]
	var keys strings.Builder // one allocation for all of them
	keys.Grow(max(len(data)-len(entries)*treeRecordSize, 0))
	for i := range entries {
		if len(data) < treeRecordSize || int64(littleEndian.Uint32(data)) > int64(len(data)-treeRecordSize) {
			return nil, errBadTree
		}
		end := treeRecordSize + int(littleEndian.Uint32(data))
		entries[i] = entry{
			State: State{
				Exists: true, Mode: fs.FileMode(littleEndian.Uint32(data[4:])), Size: int64(littleEndian.Uint64(data[8:])),
				ModTime: int64(littleEndian.Uint64(data[16:])), Inode: littleEndian.Uint64(data[32:]), Hash: Hash(data[41:]),
			},
			changeTime: int64(littleEndian.Uint64(data[24:])), racy: data[40] != 0,
		}
		start := keys.Len()
		keys.Write(data[treeRecordSize:end])
		t.entries[keys.String()[start:]] = &entries[i]
		data = data[end:]
	}
	return t, nil
}

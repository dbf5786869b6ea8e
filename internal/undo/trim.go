package undo

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	maxPacks      = 64
	smallPackSize = 256 << 10
)

// trim throws away the turns past the age or size limit, and the copies that
// nothing needs. It runs under the store's lock, and only while no turn is open.
// It returns the turns that it removed before undo_max_age.
func (s *Store) trim() (evicted []Summary, err error) {
	if open, err := os.ReadDir(s.path("open")); err != nil || len(open) > 0 {
		return nil, err
	}
	names, err := s.turnNames()
	if err != nil {
		return nil, err
	}
	size, smallPacks := s.packSizes()
	// The margin of maxAge/30 makes expiry run about once a day, and not after every turn.
	expired := len(names) > 0 && time.Since(parseStartTime(names[len(names)-1])) > s.maxAge+s.maxAge/30
	isOverLimit := size+s.getBackupBytes() > s.limit/4*3
	if !expired && !isOverLimit && smallPacks <= maxPacks {
		return nil, nil
	}
	if err := s.attach(); err != nil {
		return nil, err
	}
	kept, evicted, err := s.dropTurns(names, isOverLimit)
	if err != nil {
		return evicted, err
	}
	// Others must learn of it before a single copy is gone.
	if err := s.newGeneration(); err != nil {
		return evicted, err
	}
	return evicted, errors.Join(s.removeBackups(kept.backupIDs), s.blobs.compact(kept.hashes, expired || isOverLimit), s.newGeneration())
}

func (s *Store) packSizes() (total int64, small int) {
	files, _ := os.ReadDir(s.path("packs")) // then there is nothing to trim
	for _, file := range files {
		if info, err := file.Info(); err == nil && filepath.Ext(file.Name()) == ".pack" {
			if total += info.Size(); info.Size() < smallPackSize {
				small++
			}
		}
	}
	return total, small
}

// compact rewrites packs without the copies that are not needed: the small ones,
// and if thorough also the large ones. A pack goes only once its content is safe.
func (b *blobs) compact(needed map[Hash]bool, thorough bool) error {
	b.load()
	content, used := map[*pack][]Hash{}, map[*pack]int64{}
	for h, at := range b.where {
		if needed[h] {
			content[at.pack] = append(content[at.pack], h)
			used[at.pack] += at.size
		}
	}
	var rewritten []*pack
	for _, p := range slices.Collect(maps.Values(b.packs)) {
		switch {
		case len(content[p]) == 0: // first, since that makes room on a full disk
			if err := b.remove(p); err != nil {
				return err
			}
		case p.size < smallPackSize || thorough && used[p] < p.size:
			rewritten = append(rewritten, p)
		}
	}
	for _, p := range rewritten {
		if err := b.copyOut(p, content[p]); err != nil {
			return errors.Join(err, b.seal())
		}
	}
	err := b.seal()
	for _, p := range rewritten {
		if err == nil {
			err = b.remove(p)
		}
	}
	return err
}

func (b *blobs) copyOut(p *pack, hashes []Hash) error {
	file, err := os.Open(b.file(p, ".pack"))
	if err != nil {
		return err
	}
	defer file.Close()
	for _, h := range hashes {
		at := b.where[h]
		if err := b.append(h, at.size, io.NewSectionReader(file, at.offset, at.size)); err != nil {
			return err
		}
	}
	return nil
}

func (b *blobs) remove(p *pack) error {
	os.Remove(b.file(p, ".index")) // a crash may have left the pack without one
	return os.Remove(b.file(p, ".pack"))
}

package undo

import (
	"os"
	"sync"
)

// maxOpenPackCount bounds the descriptors that keepPacksOpen holds.
const maxOpenPackCount = 32

// packReaders shares the descriptors of packs between reads.
type packReaders struct {
	mutex sync.Mutex
	files map[string]*os.File // by path; nil unless keepPacksOpen is in effect
}

// keepPacksOpen lets many reads share descriptors. closePacks must not run concurrently with a read.
func (r *packReaders) keepPacksOpen() (closePacks func()) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.files = map[string]*os.File{}
	return func() {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		for _, file := range r.files {
			file.Close()
		}
		r.files = nil
	}
}

// openPack returns the pack at path. The caller closes it unless isShared is set.
func (r *packReaders) openPack(path string) (file *os.File, isShared bool, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if file = r.files[path]; file != nil {
		return file, true, nil
	}
	file, err = os.Open(path)
	if isShared = err == nil && r.files != nil && len(r.files) < maxOpenPackCount; isShared {
		r.files[path] = file
	}
	return file, isShared, err
}

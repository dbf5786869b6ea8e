package vault

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// minDeferredSyncFileCount is the smallest batch with one sync per device. That sync can also write the data of other
// programs, so a smaller batch syncs each file.
const minDeferredSyncFileCount = 64

// WriteBatch stages several files, so that one sync makes all of them durable before the first is committed.
type WriteBatch struct {
	defersSync bool

	mutex sync.Mutex
	// directories has an open directory for each device, or nil if the device's files are synced one by one.
	directories map[uint64]*os.File
}

// NewWriteBatch returns a batch for fileCount files. Sync must follow.
func NewWriteBatch(fileCount int) *WriteBatch {
	return &WriteBatch{defersSync: fileCount >= minDeferredSyncFileCount, directories: map[uint64]*os.File{}}
}

// StageFile writes the new content of the file name in root, as WriteFile does, but does not follow a symbolic
// link. It is safe for concurrent use. The result may be committed only after Sync has succeeded.
func (b *WriteBatch) StageFile(root *os.Root, name string, content io.Reader, perm fs.FileMode) (*StagedFile, error) {
	return stageFile(root, name, content, perm, func(file *os.File) error {
		if b.defersSync && b.deferSync(root, name, file) {
			return nil
		}
		return file.Sync()
	})
}

// deferSync reports whether Sync will make file, the temporary file for name in root, durable.
func (b *WriteBatch) deferSync(root *os.Root, name string, file *os.File) bool {
	device, isPrepared := prepareDeviceSync(file)
	if !isPrepared {
		return false
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	handle, isKnown := b.directories[device]
	if !isKnown && supportsDeviceSync(file) {
		handle, _ = root.Open(filepath.Dir(name)) // nil after an error
	}
	b.directories[device] = handle
	return handle != nil
}

// Sync makes the staged files durable. Call it once, after every StageFile has returned.
func (b *WriteBatch) Sync() (err error) {
	for _, handle := range b.directories {
		if handle != nil {
			err = errors.Join(err, syncDevice(handle), handle.Close())
		}
	}
	return err
}

package changefeed

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"gryphon/internal/base/filesystem"
)

const watchMask = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE |
	unix.IN_MOVE | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW

// eventQueue is an inotify instance. The first addWatch opens it, and it stays open, because closing one takes
// milliseconds.
type eventQueue struct {
	buffer        []byte // nil until the instance is open
	inotifyFD     int
	mountTable    filesystem.MountTable
	maxWatchCount int
}

func (q *eventQueue) openInstance() (err error) {
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	if err != nil {
		return err
	}
	if q.maxWatchCount, err = strconv.Atoi(string(bytes.TrimSpace(limit))); err != nil {
		return err
	}
	q.maxWatchCount /= 4 // Obsidian and the user's other programs share the limit
	if q.mountTable, err = filesystem.OpenMountTable(); err != nil {
		return err
	}
	if q.inotifyFD, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err != nil {
		return errors.Join(err, q.mountTable.Close())
	}
	q.buffer = make([]byte, 64<<10)
	return nil
}

func (q *eventQueue) addWatch(directory string) (watchID, error) {
	// A network or FUSE file system can change without this kernel's knowledge. Where names are not exact, an event
	// can carry another name than a listing.
	if hasExactNames, err := filesystem.HasExactNames(directory); !hasExactNames {
		return 0, cmp.Or(err, errors.ErrUnsupported)
	}
	if q.buffer == nil && q.openInstance() != nil {
		return 0, errors.ErrUnsupported
	}
	watch, err := unix.InotifyAddWatch(q.inotifyFD, directory, watchMask)
	if errors.Is(err, fs.ErrPermission) { // the directory is readable, so a security policy forbids the watch
		return 0, errors.ErrUnsupported
	}
	return watchID(watch), err
}

func (q *eventQueue) removeWatch(watch watchID) {
	_, _ = unix.InotifyRmWatch(q.inotifyFD, uint32(watch)) // fails if the directory has been deleted
}

// readEvents empties the queue. isComplete is false if events were lost, or a mount may have replaced a directory.
func (q *eventQueue) readEvents(handleEvent func(event)) (isComplete bool) {
	if q.buffer == nil {
		return true
	}
	isComplete = !q.mountTable.HasChanged()
	// The bound ends the loop if another process produces events faster than they are read.
	for range 1024 {
		byteCount, err := unix.Read(q.inotifyFD, q.buffer)
		if err != nil {
			return isComplete && errors.Is(err, unix.EAGAIN)
		}
		for records := q.buffer[:byteCount]; len(records) > 0; {
			mask := binary.NativeEndian.Uint32(records[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(records[12:])
			isComplete = isComplete && mask&unix.IN_Q_OVERFLOW == 0
			handleEvent(event{
				watch:       watchID(binary.NativeEndian.Uint32(records)),
				name:        string(bytes.TrimRight(records[unix.SizeofInotifyEvent:end], "\x00")),
				isDirectory: mask&unix.IN_ISDIR != 0,
			})
			records = records[end:]
		}
	}
	return false
}

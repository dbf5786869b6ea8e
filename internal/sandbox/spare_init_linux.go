package sandbox

import (
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"gryphon/internal/base/filesystem"
	"gryphon/internal/sandbox/inside"
	"gryphon/spawn"
)

// spareLifetime bounds how long an unused spare keeps its copy of the mount table, which can delay an unmount.
const spareLifetime = 2 * time.Second

// spareInit is an init in new namespaces, without a network, that waits for its Spec. It has no profile yet. Its only
// state that can become stale is its copy of the mount table.
type spareInit struct {
	*initProcess
	outputSocket int                   // delivers the command's standard output and error
	mountTable   filesystem.MountTable // the broker's
}

// spareSlot holds at most one spare. Its function waits for the spare's start, and returns nil if that failed.
type spareSlot struct {
	getSpare atomic.Pointer[func() *spareInit]
}

// Prestart starts, in the background, the part of the next sandbox that does not depend on a profile.
func (l *Launcher) Prestart() {
	getSpare := sync.OnceValue(l.startSpare)
	if l.Mechanism != mechanismNamespaces || !l.spare.getSpare.CompareAndSwap(nil, &getSpare) {
		return
	}
	go getSpare()
	time.AfterFunc(spareLifetime, func() {
		if l.spare.getSpare.CompareAndSwap(&getSpare, nil) {
			getSpare().discard()
		}
	})
}

// DiscardSpare ends the process of Prestart, unless a command has used it.
func (l *Launcher) DiscardSpare() { l.takeSpare().discard() }

func (l *Launcher) takeSpare() *spareInit {
	if getSpare := l.spare.getSpare.Swap(nil); getSpare != nil {
		return (*getSpare)()
	}
	return nil
}

// startSpare returns nil after an error, which the ordinary start then reports.
func (l *Launcher) startSpare() *spareInit {
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	initSocket := os.NewFile(uintptr(sockets[1]), "output socket")
	defer spawn.CloseFiles(initSocket)
	spare := &spareInit{outputSocket: sockets[0]}
	if spare.mountTable, err = filesystem.OpenMountTable(); err == nil {
		spare.initProcess, err = connectInit(initSocket, initSocket, func(files []*os.File) (initHandle, error) {
			return l.cloneInit(false, getOwnIdentity(), files)
		})
	}
	if err != nil {
		spare.closeDescriptors()
		return nil
	}
	return spare
}

// runInSpare returns nil if no spare has started the command, which then has not run.
func (l *Launcher) runInSpare(spec inside.Spec, ids identity, command Command) *Process {
	if spec.HasNetwork || ids.hasOtherUsers() {
		return nil
	}
	spare := l.takeSpare()
	if spare == nil {
		return nil
	}
	spec.HasOutputSocket = true
	encodedSpec, err := spec.Encode()
	if err == nil {
		rights := unix.UnixRights(int(command.Stdout.Fd()), int(command.Stderr.Fd()))
		err = unix.Sendmsg(spare.outputSocket, []byte{0}, rights, nil, unix.MSG_NOSIGNAL)
	}
	if err != nil || spare.mountTable.HasChanged() {
		spare.discard()
		return nil
	}
	spare.closeDescriptors()
	process, _ := spare.runSpec(encodedSpec) // the ordinary start reports an error that recurs
	return process
}

// discard accepts a nil s.
func (s *spareInit) discard() {
	if s != nil {
		s.closeDescriptors()
		s.killAndWait()
	}
}

func (s *spareInit) closeDescriptors() {
	_, _ = unix.Close(s.outputSocket), s.mountTable.Close() // neither buffers a write
}

package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"gryphon/internal/testenv"
)

// enterMountNamespace returns true if the test already runs in a private mount namespace. Otherwise it re-executes the
// test in one, which needs no privilege, and returns false.
func enterMountNamespace(t *testing.T) bool {
	if os.Getenv(stagedVariable) != "" {
		return true
	}
	t.Parallel()
	staged, err := json.Marshal(programs)
	testenv.Must(t, err)
	args := []string{"-test.v", "-test.run=^" + t.Name() + "$"}
	flag.Visit(func(f *flag.Flag) {
		if strings.HasPrefix(f.Name, "soak.") || f.Name == "test.timeout" ||
			f.Name == "test.run" && strings.HasPrefix(f.Value.String(), t.Name()+"/") {
			args = append(args, "-"+f.Name+"="+f.Value.String())
		}
	})
	// The mount points can be removed only after the namespace has ended, so the parent process owns root.
	root, err := os.MkdirTemp("/tmp", "m")
	testenv.Must(t, errors.Join(err, os.Chmod(root, 0o755)))
	defer os.RemoveAll(root)
	again := exec.Command("/proc/self/exe", args...)
	again.Env = append(os.Environ(), stagedVariable+"="+string(staged), tempRootVariable+"="+root)
	again.Stdout = t.Output()
	again.Stderr = again.Stdout
	again.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if uid, gid := os.Getuid(), os.Getgid(); uid != 0 {
		again.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS, AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
			UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
		}
	}
	if err := again.Start(); err != nil {
		t.Fatalf("this test needs a mount namespace, as root or through a user namespace: %v", err)
	}
	testenv.Must(t, again.Wait())
	return false
}

// disk is a tmpfs mounted at dir.
type disk struct {
	t   *testing.T
	dir string
}

func mountDisk(t *testing.T, dir string) disk {
	testenv.Must(t, errors.Join(os.MkdirAll(dir, 0o700), unix.Mount("tmpfs", dir, "tmpfs", 0, "size=1g,mode=0700")))
	t.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
	return disk{t, dir}
}

// remount retries, because it fails while a file is open for writing or usage exceeds the new size.
func (d disk) remount(flags uintptr, options func() string) {
	testenv.WaitUntil(
		d.t,
		"a remount of "+d.dir,
		func() bool { return unix.Mount("", d.dir, "", unix.MS_REMOUNT|flags, options()) == nil },
	)
}

func (d disk) getUsage() (stat unix.Statfs_t) {
	if err := unix.Statfs(d.dir, &stat); err != nil {
		d.t.Error(err)
	}
	return stat
}

// limitFreePages resizes the disk so that the given number of pages is free.
func (d disk) limitFreePages(pages int) (restoreDisk func()) {
	d.remount(0, func() string {
		stat := d.getUsage()
		return "nr_blocks=" + itoa(int(stat.Blocks-stat.Bfree)+pages)
	})
	return d.restoreDisk
}

// varyFreePages frees a few pages at seeded random intervals, so that ENOSPC can occur at any point of a turn.
func (d disk) varyFreePages(random *rand.Rand) (restoreDisk func()) {
	d.limitFreePages(random.IntN(40))
	var stopped atomic.Bool
	var freeing sync.WaitGroup
	freeing.Go(func() {
		for ; !stopped.Load(); time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond) {
			if d.getUsage().Bfree == 0 {
				d.limitFreePages(random.IntN(30))
			}
		}
	})
	return func() {
		stopped.Store(true)
		freeing.Wait()
		d.restoreDisk()
	}
}

func (d disk) restoreDisk() { d.remount(0, func() string { return "size=1g" }) }

func (d disk) mountReadOnly() (restoreDisk func()) {
	d.remount(unix.MS_RDONLY, func() string { return "" })
	return d.restoreDisk
}

// forbidWrites clears the owner's write permission on every file and directory.
func (d disk) forbidWrites() (restoreDisk func()) {
	change := func(mode func(fs.FileMode) fs.FileMode) {
		testenv.Must(d.t, filepath.Walk(d.dir, func(path string, info fs.FileInfo, err error) error {
			if err != nil {
				return err
			}
			return os.Chmod(path, mode(info.Mode()))
		}))
	}
	change(func(mode fs.FileMode) fs.FileMode { return mode &^ 0o200 })
	return func() { change(func(mode fs.FileMode) fs.FileMode { return mode | 0o200 }) }
}

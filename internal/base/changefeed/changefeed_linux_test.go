package changefeed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"gryphon/internal/testenv"
)

// subscribeToNewTree watches a new root and its subdirectories a and a/b, through a feed of its own.
func subscribeToNewTree(t *testing.T) (s *Subscription, root string) {
	root = filepath.Join(t.TempDir(), "parent", "root")
	testenv.Must(t, os.MkdirAll(filepath.Join(root, "a/b"), 0o755))
	s = Subscribe(root)
	s.feed = &feed{subscribers: map[watchID][]*Subscription{}}
	t.Cleanup(func() { _, _ = unix.Close(s.feed.queue.inotifyFD), s.feed.queue.mountTable.Close() })
	if !s.TakeChanges().IsWholeTree || !s.WatchDirectory("a") || !s.WatchDirectory("a/b") {
		t.Fatalf("%s cannot be watched; set TMPDIR to a directory on ext4, XFS, Btrfs or tmpfs", root)
	}
	return s, root
}

func assertChangedPaths(t *testing.T, s *Subscription, expected ...string) {
	t.Helper()
	changes := s.TakeChanges()
	if paths := slices.Sorted(slices.Values(changes.ListOutermostPaths())); changes.IsWholeTree || !slices.Equal(paths, expected) {
		t.Errorf("the changes are %+v, expected %q", changes, expected)
	}
}

func TestUnknownChangesCoverTheWholeTree(t *testing.T) {
	for name, applyChange := range map[string]func(s *Subscription, root string) error{
		"queue overflow": func(s *Subscription, root string) (err error) {
			// Alternating names keep the kernel from merging the events.
			err = testenv.WriteFiles(root, map[string]string{"0": "", "1": ""})
			for i := 0; i < 17_000 && err == nil; i++ {
				err = os.Chmod(filepath.Join(root, fmt.Sprint(i%2)), 0o600)
			}
			return err
		},
		"too many files": func(_ *Subscription, root string) (err error) {
			for i := 0; i <= maxChangedFiles && err == nil; i++ {
				err = os.Symlink("target", filepath.Join(root, fmt.Sprint(i)))
			}
			return err
		},
		"replaced ancestor": func(_ *Subscription, root string) error {
			_ = os.Rename(filepath.Dir(root), filepath.Dir(root)+".old")
			return os.MkdirAll(root, 0o755)
		},
		"new permissions of the root": func(_ *Subscription, root string) error { return os.Chmod(root, 0o700) },
	} {
		t.Run(name, func(t *testing.T) {
			s, root := subscribeToNewTree(t)
			assertChangedPaths(t, s)
			testenv.Must(t, applyChange(s, root))
			testenv.AssertEqual(t, "IsWholeTree", s.TakeChanges().IsWholeTree, true)
			testenv.Must(t, testenv.WriteFiles(root, map[string]string{"later.md": ""}))
			assertChangedPaths(t, s, "later.md")
		})
	}
}

func TestExhaustedQuotaReleasesEveryWatch(t *testing.T) {
	s, root := subscribeToNewTree(t)
	s.feed.queue.maxWatchCount = 3
	testenv.Must(t, os.Mkdir(filepath.Join(root, "c"), 0o755))
	assertChangedPaths(t, s, "c")
	testenv.AssertEqual(t, "WatchDirectory", s.WatchDirectory("c"), false)
	testenv.AssertEqual(t, "watch count", len(s.feed.subscribers), 0)
	for range 2 {
		testenv.AssertEqual(t, "IsWholeTree", s.TakeChanges().IsWholeTree, true)
	}
}

func TestReportedDirectoryIsNoLongerWatched(t *testing.T) {
	s, root := subscribeToNewTree(t)
	testenv.Must(t, os.Rename(filepath.Join(root, "a"), filepath.Join(root, "../moved")))
	testenv.AssertEqual(t, "HasPendingChange", s.HasPendingChange("a/b/note.md"), true)
	assertChangedPaths(t, s, "a")
	testenv.Must(t, testenv.WriteFiles(root, map[string]string{"../moved/b/note.md": ""}))
	assertChangedPaths(t, s)
	testenv.AssertEqual(t, "watch count", len(s.feed.subscribers), 1)
	testenv.AssertEqual(t, "WatchDirectory without the parent", s.WatchDirectory("a/b"), false)
}

func TestRemoteOrVirtualFileSystemIsNotWatched(t *testing.T) {
	s := Subscribe("/proc")
	s.TakeChanges()
	testenv.AssertEqual(t, "IsWholeTree", s.TakeChanges().IsWholeTree, true)
}

func TestMountCoversTheWholeTree(t *testing.T) {
	const variable = "CHANGEFEED_TEST_IN_NAMESPACE"
	if os.Getenv(variable) == "" {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = []string{variable + "=1", "TMPDIR=" + t.TempDir()}
		child.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return
	}
	s, root := subscribeToNewTree(t)
	assertChangedPaths(t, s)
	testenv.Must(t, unix.Mount("tmpfs", filepath.Join(root, "a"), "tmpfs", 0, ""))
	testenv.AssertEqual(t, "IsWholeTree", s.TakeChanges().IsWholeTree, true)
	testenv.Must(t, unix.Unmount(filepath.Join(root, "a"), 0))
}

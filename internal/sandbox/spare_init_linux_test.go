package sandbox

import (
	"os"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"gryphon/internal/testenv"
)

// prestartSpare returns a fixture whose launcher has a spare that does not expire.
func prestartSpare(t *testing.T) (*fixture, *spareInit) {
	f := newFixture(t, listLaunchers(sandboxProgram)[0])
	spare := f.launcher.startSpare()
	if spare == nil {
		t.Fatal("startSpare failed")
	}
	getSpare := func() *spareInit { return spare }
	f.launcher.spare.getSpare.Store(&getSpare)
	t.Cleanup(f.launcher.DiscardSpare)
	return f, spare
}

func TestSandboxSpareGetsTheProfileAndFilesOfItsCommand(t *testing.T) {
	f, _ := prestartSpare(t)
	testenv.Must(t, testenv.WriteFiles(f.vault, map[string]string{"Later.md": "secret\n"}))
	f.addRules(PathRule{Path: f.vault + "/Later.md", Access: Hidden})
	f.launcher.program = "/absent" // only the spare can run the command
	f.assertOutput("cat Note.md Later.md Secret.md; echo error >/dev/stderr; ls /proc/self/fd", "note\nerror\n0\n1\n2\n3\n")
	if _, err := f.tryScript("true"); err == nil {
		t.Error("a second command ran in the same spare")
	}
}

func TestSandboxSpareIsKeptFromACommandWithNetwork(t *testing.T) {
	f, spare := prestartSpare(t)
	f.profile.HasNetwork = true
	namespace, err := os.Readlink("/proc/self/ns/net")
	testenv.Must(t, err)
	f.assertOutput("readlink /proc/self/ns/net", namespace+"\n")
	if remaining := f.launcher.takeSpare(); remaining != spare {
		t.Error("the command consumed the spare")
	}
	spare.discard()
}

func TestSandboxReplacesASpareThatHasExited(t *testing.T) {
	f, spare := prestartSpare(t)
	testenv.Must(t, spare.control.Close())
	f.assertOutput("echo run >>count; cat count", "run\n")
}

func TestSpareIsDiscardedAfterAMount(t *testing.T) {
	const nestedVariable = "HAS_MOUNT_NAMESPACE"
	if os.Getenv(nestedVariable) == "" {
		command := newTestBinaryCommand("-test.run", "^"+t.Name()+"$")
		command.Env, command.SysProcAttr = append(command.Env, nestedVariable+"=1"), getRootNamespaceAttributes()
		command.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS // Go makes its mounts private
		if output, err := command.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
		return
	}
	f, _ := prestartSpare(t)
	testenv.Must(t, unix.Mount("tmpfs", f.root+"/outside", "tmpfs", 0, ""))
	t.Cleanup(func() { testenv.Must(t, unix.Unmount(f.root+"/outside", unix.MNT_DETACH)) })
	testenv.Must(t, testenv.WriteFiles(f.root, map[string]string{"outside/file": "mounted\n"}))
	f.assertOutput("cat $root/outside/file", "mounted\n")
}

func TestPrestartProvidesASpare(t *testing.T) {
	launcher := listLaunchers(sandboxProgram)[0]
	launcher.Prestart()
	spare := launcher.takeSpare()
	if spare == nil {
		t.Fatal("Prestart provided no spare")
	}
	spare.discard()
}

//go:build unix

package inside

import (
	"io"
	"os"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const readSpecOperation = "read the sandbox specification"

func executeCommand(spec *Spec, attributes *syscall.SysProcAttr) (pid int, err error) {
	if err := unix.Chdir(spec.Dir); err != nil {
		return 0, wrapError("change to the working directory "+spec.Dir, err)
	}
	// An inherited null device would be on a writable mount, through which root could change its mode.
	stdin, err := unix.Open("/dev/null", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, wrapError("open /dev/null", err)
	}
	defer closeFDs(stdin, StdoutFD, StderrFD)
	pid, err = syscall.ForkExec(spec.Path, spec.Args, &syscall.ProcAttr{
		Env: spec.Env, Files: []uintptr{uintptr(stdin), StdoutFD, StderrFD}, Sys: attributes,
	})
	return pid, wrapError("execute "+spec.Path, err)
}

// setCloseOnExec also covers the descriptors that the broker inherited, which would bypass the profile.
func setCloseOnExec() error {
	directory, err := os.Open("/dev/fd")
	if err != nil {
		return err
	}
	defer directory.Close()
	names, err := directory.Readdirnames(0)
	for _, name := range names {
		if fd, _ := strconv.Atoi(name); fd >= ControlFD {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

type fdReader int

func (fd fdReader) Read(buffer []byte) (int, error) {
	count, err := unix.Read(int(fd), buffer)
	if count == 0 {
		err = io.EOF
	}
	return max(count, 0), err
}

func readSpec() (*Spec, error) {
	header := make([]byte, headerSize)
	if _, err := io.ReadFull(fdReader(ControlFD), header); err != nil {
		return nil, err
	}
	size, err := strconv.ParseUint(string(header), 10, 31)
	if err != nil {
		return nil, err
	}
	payload := make([]byte, size)
	if _, err := io.ReadFull(fdReader(ControlFD), payload); err != nil {
		return nil, err
	}
	return decodeSpec(string(payload))
}

var reportMutex sync.Mutex

func sendReport(tag byte, text string) {
	reportMutex.Lock()
	defer reportMutex.Unlock()
	writeReport(tag, text)
}

func writeReport(tag byte, text string) {
	_, _ = unix.Write(ReportFD, []byte(string(tag)+text+"\x00")) // if the broker has exited, ControlFD is at EOF
}

func closeFDs(fds ...int) {
	for _, fd := range fds {
		_ = unix.Close(fd) // nothing was written through these descriptors
	}
}

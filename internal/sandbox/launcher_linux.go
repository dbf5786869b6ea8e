package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"gryphon/internal/sandbox/inside"
	"gryphon/spawn"
	"gryphon/spawn/supervisor"
)

func listLaunchers(program string) []*Launcher {
	launchers := []*Launcher{{Mechanism: mechanismNamespaces, UsesMounts: true, program: program}}
	if path := findBubblewrap(bubblewrapPaths); path != "" {
		launchers = append(launchers, &Launcher{Mechanism: mechanismBubblewrap, UsesMounts: true, program: program, wrapperProgram: path})
	}
	return launchers
}

// maxStartAttempts bounds the repetitions of a start during which a mounted path was deleted or replaced.
const maxStartAttempts = 3

func (l *Launcher) startProcess(command Command, profile Profile) (*Process, error) {
	spec := newSpec(command)
	spec.HasNetwork, spec.Sockets, spec.IsMounted = profile.HasNetwork, profile.Sockets, l.Mechanism == mechanismBubblewrap
	start := func(files []*os.File) (initHandle, error) { return l.startBubblewrap(spec, files) }
	var ids identity
	if !spec.IsMounted { // bubblewrap maps only one user
		ids = getIdentity(command, profile)
		profile.Paths, spec.KeepsFileCapabilities = slices.Concat(profile.Paths, ids.listHomeRules(profile)), ids.hasOtherUsers()
		start = func(files []*os.File) (initHandle, error) { return l.cloneInit(spec.HasNetwork, ids, files) }
	}
	var startErr error
	for range maxStartAttempts {
		mounts, err := l.listMounts(profile)
		if err != nil || slices.Equal(mounts, spec.Mounts) {
			return nil, cmp.Or(err, startErr)
		}
		spec.Mounts = mounts
		process := l.runInSpare(*spec, ids, command)
		if process != nil {
			return process, nil
		}
		if process, startErr = startInit(spec, command, start); startErr == nil {
			return process, nil
		}
	}
	return nil, startErr
}

// listMounts adapts profile to the limits of the kernel and of the mechanism.
func (l *Launcher) listMounts(profile Profile) ([]inside.Mount, error) {
	if len(profile.Sockets) > 0 && !inside.CanRestrictSockets() {
		socketRules, err := listOtherSocketRules(profile)
		if err != nil {
			return nil, err
		}
		profile.Paths = slices.Concat(profile.Paths, socketRules)
	}
	mounts, err := buildMountList(profile)
	if l.Mechanism == mechanismBubblewrap && len(mounts) > maxBubblewrapMountCount {
		profile.Paths = slices.Concat(profile.Paths, listMergedRules(mounts))
		return buildMountList(profile)
	}
	return mounts, err
}

func (l *Launcher) cloneInit(hasNetwork bool, ids identity, files []*os.File) (initHandle, error) {
	attributes := &syscall.SysProcAttr{
		Setsid:      true,
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC,
		UidMappings: buildMappings(ids.userIDs...),
		GidMappings: buildMappings(ids.groupIDs...),
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP},
	}
	if !hasNetwork {
		attributes.Cloneflags |= unix.CLONE_NEWNET
	}
	return forkProcess([]string{l.program, inside.InitSubcommand}, files, attributes)
}

// forkProcess starts argv with files as the descriptors after the standard streams.
func forkProcess(argv []string, files []*os.File, attributes *syscall.SysProcAttr) (initHandle, error) {
	diagnostics, diagnosticsWrite, err := os.Pipe()
	if err != nil {
		return initHandle{}, err
	}
	defer spawn.CloseFiles(diagnosticsWrite)
	fds := slices.Repeat([]uintptr{diagnosticsWrite.Fd()}, inside.ControlFD) // nothing reads the standard input
	for _, file := range files {
		fds = append(fds, file.Fd())
	}
	pid, err := syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{Dir: "/", Env: initEnvironment, Files: fds, Sys: attributes})
	if err != nil {
		spawn.CloseFiles(diagnostics)
		return initHandle{}, fmt.Errorf("start %s: %w", argv[0], err)
	}
	return initHandle{hasPIDNamespace: true, waitForExit: func() string { return describeExit(diagnostics, reapProcess(pid)) }}, nil
}

// reapProcess kills pid only if it does not exit by itself: bubblewrap exits after init, which exits after all others.
func reapProcess(pid int) (exitCode int) {
	killTimer := time.AfterFunc(stopGracePeriod, func() { _ = unix.Kill(pid, unix.SIGKILL) })
	for errors.Is(unix.Waitid(unix.P_PID, pid, &unix.Siginfo{}, unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
	killTimer.Stop() // before the PID can be reused
	var status unix.WaitStatus
	_, _ = unix.Wait4(pid, &status, 0, nil) // the process is a zombie, so this cannot fail
	return supervisor.GetExitCode(syscall.WaitStatus(status))
}

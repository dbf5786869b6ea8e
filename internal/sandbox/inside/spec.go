// Package inside is the code that gryphon-sandbox runs inside a sandbox, and its protocol with package sandbox.
// Every confined command pays for this package's start-up, so it imports few packages.
package inside

import (
	"errors"
	"strconv"
	"strings"
)

// The subcommands of gryphon-sandbox that this package implements.
const (
	InitSubcommand      = "init"
	GroupInitSubcommand = "group-init"
	ProbeSubcommand     = "probe"
)

// The file descriptors that init inherits.
const (
	// ControlFD delivers the Spec. After that, a byte requests SIGTERM for all processes, and EOF kills them.
	ControlFD = 3 + iota
	// ReportFD takes init's reports: a tag, a text and a NUL byte each.
	ReportFD
	StdoutFD
	StderrFD
)

// The tags of init's reports.
const (
	ReportExecuting    = 'E' // from now on, the command may have run unless ReportFailed follows
	ReportStarted      = 'S'
	ReportFailed       = 'F' // the text is an error message; the command has not run, and init exits
	ReportAborted      = 'A' // the text is an error message; init exits
	ReportMountRemoved = 'M' // the text is the mount's path; init exits
	ReportExited       = 'X' // the text is the command's exit code; background jobs remain
	ReportFinished     = 'D' // the text is the command's exit code; no process remains
)

// MountKind is the type of an entry in a mount list.
type MountKind int

// The mount kinds.
const (
	MountReadOnly  MountKind = iota // a recursive bind mount of Source
	MountWritable                   // a recursive bind mount of Source
	MountEmpty                      // an empty, read-only directory or file
	MountSymlink                    // a symbolic link to Source, in a MountEmpty directory
	MountDirectory                  // an ordinary directory, in a MountEmpty directory
	MountProc                       // a read-only procfs of the new PID namespace
	MountDev                        // a read-only directory of harmless devices, with a new devpts
	MountTmpfs                      // an empty, writable directory
)

// Mount is an entry in a mount list. The first entry is the root, and a later entry covers an earlier one.
type Mount struct {
	Kind         MountKind
	Path, Source string
	IsDirectory  bool
	// NeedsMountPoint is set if Path lies in a directory that exists only in this sandbox.
	NeedsMountPoint bool
	// IsWatched is set if the removal of this mount would widen the command's access.
	IsWatched bool
	// Device and Inode identify Source, or for MountEmpty the file that it hides, when the list was built.
	Device, Inode uint64
}

// Spec tells init which sandbox to build and which command to run in it.
type Spec struct {
	Path, Dir string
	Args, Env []string // Args includes argv[0]
	Mounts    []Mount
	// IsMounted is set if bubblewrap has already executed Mounts and configured the loopback interface.
	IsMounted  bool
	HasNetwork bool
	Sockets    []string
	// KeepsFileCapabilities leaves root's command the capabilities that override the permissions of files whose
	// owner is mapped in the user namespace.
	KeepsFileCapabilities bool
	// HasOutputSocket is set if StdoutFD is a socket that delivers the descriptors for StdoutFD and StderrFD.
	HasOutputSocket bool
}

const headerSize = 10

// Encode returns the size of the payload as headerSize decimal digits, then the fields, each terminated by NUL.
func (s *Spec) Encode() ([]byte, error) {
	encoder := codec{}
	s.visitFields(&encoder)
	payload := strings.Join(encoder.fields, "\x00") + "\x00"
	if strings.Count(payload, "\x00") != len(encoder.fields) {
		return nil, errors.New("an argument, environment variable or path contains a NUL byte")
	}
	size := strconv.Itoa(len(payload))
	return []byte(strings.Repeat("0", headerSize-len(size)) + size + payload), nil
}

func decodeSpec(payload string) (*Spec, error) {
	spec, decoder := &Spec{}, codec{isDecoding: true, fields: strings.Split(payload, "\x00")}
	spec.visitFields(&decoder)
	if decoder.isMalformed || len(decoder.fields) != 1 {
		return nil, errors.New("malformed sandbox specification; gryphon-sandbox and gryphon-broker may differ in version")
	}
	return spec, nil
}

func (s *Spec) visitFields(c *codec) {
	c.visitString(&s.Path)
	c.visitString(&s.Dir)
	visitSlice(c, &s.Args, c.visitString)
	visitSlice(c, &s.Env, c.visitString)
	visitSlice(c, &s.Sockets, c.visitString)
	c.visitBool(&s.IsMounted)
	c.visitBool(&s.HasNetwork)
	c.visitBool(&s.KeepsFileCapabilities)
	c.visitBool(&s.HasOutputSocket)
	visitSlice(c, &s.Mounts, func(mount *Mount) {
		visitNumber(c, &mount.Kind)
		c.visitString(&mount.Path)
		c.visitString(&mount.Source)
		c.visitBool(&mount.IsDirectory)
		c.visitBool(&mount.NeedsMountPoint)
		c.visitBool(&mount.IsWatched)
		visitNumber(c, &mount.Device)
		visitNumber(c, &mount.Inode)
	})
}

// codec either appends each visited value to fields, or sets it from the first field and consumes that.
type codec struct {
	fields                  []string
	isDecoding, isMalformed bool
}

func (c *codec) visitString(value *string) {
	switch {
	case !c.isDecoding:
		c.fields = append(c.fields, *value)
	case len(c.fields) == 0:
		c.isMalformed = true
	default:
		*value, c.fields = c.fields[0], c.fields[1:]
	}
}

func (c *codec) visitBool(value *bool) {
	text := strconv.FormatBool(*value)
	c.visitString(&text)
	if c.isDecoding {
		*value = text == "true"
	}
}

func visitNumber[T ~int | ~uint64](c *codec, value *T) {
	text := strconv.FormatUint(uint64(*value), 10)
	c.visitString(&text)
	if c.isDecoding {
		number, err := strconv.ParseUint(text, 10, 64)
		*value, c.isMalformed = T(number), c.isMalformed || err != nil
	}
}

func visitSlice[T any](c *codec, values *[]T, visitElement func(*T)) {
	length := uint64(len(*values))
	visitNumber(c, &length)
	if c.isDecoding {
		*values = make([]T, min(length, uint64(len(c.fields))))
	}
	for index := range *values {
		visitElement(&(*values)[index])
	}
}

// wrapError prefixes err with the operation that failed. It returns nil if err is nil.
func wrapError(operation string, err error) error {
	if err == nil {
		return nil
	}
	return errors.New(operation + ": " + err.Error())
}

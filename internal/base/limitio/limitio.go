// Package limitio reads files and streams of untrusted size. No function buffers more
// than its limit, or blocks on a named pipe that has replaced a file.
//
// The errors do not contain the file name, which the caller adds.
package limitio

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"syscall"
)

// TooLargeError reports that input exceeds a limit. Its value is the limit in bytes.
type TooLargeError int64

func (limit TooLargeError) Error() string {
	return "the content is larger than " + FormatSize(int64(limit))
}

// IsTooLarge reports whether err is or wraps a TooLargeError.
func IsTooLarge(err error) bool { return errors.As(err, new(TooLargeError)) }

// FormatSize formats limit in MiB if it is a whole number of them, and otherwise in bytes.
// It avoids package fmt, which would add 300 KB to gryphon-hook.
func FormatSize(limit int64) string {
	if limit%(1<<20) == 0 {
		return strconv.FormatInt(limit>>20, 10) + " MiB"
	}
	return strconv.FormatInt(limit, 10) + " bytes"
}

// ErrNotFile is returned for a directory, pipe, device or socket.
var ErrNotFile = errors.New("the path is not a regular file")

// IsRegular reports whether mode is that of a regular file. Unlike fs.FileMode.IsRegular it accepts cloud
// placeholder files, which Windows reports as irregular.
func IsRegular(mode fs.FileMode) bool { return mode.Type()&^fs.ModeIrregular == 0 }

// FileOpener resolves file names. Disk and *os.Root implement it.
type FileOpener interface {
	Stat(name string) (fs.FileInfo, error)
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
}

// Disk is the FileOpener without a root restriction.
var Disk FileOpener = disk{}

type disk struct{}

func (disk) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

func (disk) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, perm)
}

// Open opens a regular file for reading and returns its size. For any other file type it returns ErrNotFile.
func Open(opener FileOpener, name string) (*os.File, int64, error) {
	info, err := opener.Stat(name) // before OpenFile, because opening a device can have side effects
	if err != nil {
		return nil, 0, err
	}
	if !IsRegular(info.Mode()) {
		return nil, 0, ErrNotFile
	}
	file, err := opener.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe may have replaced it since Stat
	if err != nil {
		return nil, 0, err
	}
	if info, err = file.Stat(); err == nil && !IsRegular(info.Mode()) {
		err = ErrNotFile
	}
	if err != nil {
		file.Close()
		return nil, 0, err
	}
	return file, info.Size(), nil
}

// ReadFile returns the content of name, which is never nil, or TooLargeError if it exceeds limit bytes.
func ReadFile(opener FileOpener, name string, limit int64) ([]byte, error) {
	file, size, err := Open(opener, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadSized(file, size, limit)
}

// ReadHead returns at most the first size bytes of name.
func ReadHead(opener FileOpener, name string, size int64) ([]byte, error) {
	file, fileSize, err := Open(opener, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadSized(io.LimitReader(file, size), min(fileSize, size), size)
}

// ReadSized is ReadAll with a buffer preallocated for size bytes. r may yield more than size.
func ReadSized(r io.Reader, size, limit int64) ([]byte, error) {
	if size > limit {
		return nil, TooLargeError(limit)
	}
	buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := buffer.ReadFrom(NewReader(r, limit)); err != nil {
		return nil, err
	}
	return buffer.Bytes(), nil
}

// ReadAll reads r to EOF, or returns TooLargeError if it exceeds limit bytes.
func ReadAll(r io.Reader, limit int64) ([]byte, error) { return io.ReadAll(NewReader(r, limit)) }

// NewReader returns a reader that fails with TooLargeError after limit bytes, where io.LimitReader would return EOF.
func NewReader(r io.Reader, limit int64) io.Reader { return &limitedReader{r, limit, limit} }

// LimitBody limits a response body to limit bytes and each line to lineLimit bytes. It yields only complete lines,
// so that a parser reports TooLargeError and not a syntax error.
func LimitBody(body io.ReadCloser, limit int64, lineLimit int) io.ReadCloser {
	return &lineReader{Closer: body, source: bufio.NewReader(NewReader(body, limit)), limit: lineLimit}
}

type lineReader struct {
	io.Closer
	source *bufio.Reader
	limit  int
	line   []byte
	err    error
}

func (r *lineReader) Read(p []byte) (int, error) {
	if len(r.line) == 0 && r.err == nil {
		r.line, r.err = ReadLine(r.source, r.limit)
		if IsTooLarge(r.err) {
			r.line = nil
		}
	}
	n := copy(p, r.line)
	r.line = r.line[n:]
	if len(r.line) > 0 {
		return n, nil
	}
	return n, r.err
}

type limitedReader struct {
	source           io.Reader
	remaining, limit int64
}

func (r *limitedReader) Read(p []byte) (int, error) {
	if r.remaining < 0 {
		return 0, TooLargeError(r.limit)
	}
	n, err := r.source.Read(p)
	r.remaining -= int64(n)
	if r.remaining < 0 {
		return n + int(r.remaining), TooLargeError(r.limit)
	}
	return n, err
}

// ReadLine reads a line of at most limit bytes, including the newline. The result is valid until the next read from
// r. After a TooLargeError, SkipLine advances to the next line.
func ReadLine(r *bufio.Reader, limit int) ([]byte, error) {
	var parts [][]byte // concatenated once, since append would allocate several times the line's size
	for size := 0; ; {
		part, err := r.ReadSlice('\n')
		switch size += len(part); {
		case size > limit:
			if err == nil {
				_ = r.UnreadByte() // leaves the ending for SkipLine; it cannot fail after a read
			}
			return nil, TooLargeError(limit)
		case errors.Is(err, bufio.ErrBufferFull):
			parts = append(parts, bytes.Clone(part))
		case parts == nil:
			return part, err
		default:
			return slices.Concat(append(parts, part)...), err
		}
	}
}

// SkipLine discards the remainder of the current line.
func SkipLine(r *bufio.Reader) error {
	for {
		if _, err := r.ReadSlice('\n'); !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

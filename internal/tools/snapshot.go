package tools

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"

	"gryphon/internal/base/limitio"
	"gryphon/internal/vault"
)

// maxEditBytes is the largest file that is held in memory to be changed.
const maxEditBytes = 32 << 20

// fingerprint identifies content. The zero value stands for no file.
type fingerprint [sha256.Size]byte

// snapshot is a text file as it was when a change to it was worked out.
type snapshot struct {
	resolvedPath
	vault.Text
	sum      fingerprint
	readOnly bool
}

func (s snapshot) exists() bool { return s.sum != fingerprint{} }

func takeSnapshot(p resolvedPath) (snapshot, error) {
	if p.err != nil {
		return snapshot{}, p.err
	}
	raw, info, err := p.content()
	if errors.Is(err, fs.ErrNotExist) {
		return snapshot{resolvedPath: p}, nil
	} else if err != nil {
		return snapshot{}, err
	}
	text, err := vault.DecodeText(raw)
	if err != nil {
		return snapshot{}, fmt.Errorf("%s cannot be changed: %w", p.shown, err)
	}
	return snapshot{p, text, sha256.Sum256(raw), info.Mode()&0o200 == 0}, nil
}

func (p resolvedPath) content() ([]byte, fs.FileInfo, error) {
	file, info, err := p.open()
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	raw, err := limitio.ReadSized(file, info.Size(), maxEditBytes)
	if limitio.IsTooLarge(err) {
		return nil, nil, fmt.Errorf("%s is larger than the %s that file tools can change; use a shell command", p.shown, limitio.FormatSize(maxEditBytes))
	} else if err != nil {
		return nil, nil, p.explain(err)
	}
	return raw, info, nil
}

// snapshotToChange also refuses a file that is not as the model last saw it.
func (s *Registry) snapshotToChange(p resolvedPath) (snapshot, error) {
	before, err := takeSnapshot(p)
	if err != nil {
		return snapshot{}, err
	}
	if state, ok := s.readStates.Load(p.real); ok && before.exists() && state.(readState).sum != before.sum {
		return snapshot{}, fmt.Errorf("%s has changed since you read it; read it again, then redo your change", p.shown)
	}
	return before, before.checkWritable()
}

func (s snapshot) checkWritable() error {
	if s.readOnly {
		return fmt.Errorf("%s is read-only; ask the user to make it writable", s.shown)
	}
	return nil
}

func (s snapshot) checkUnchanged() error {
	if err := s.confirm(); err != nil {
		return err
	}
	var now fingerprint
	if raw, _, err := s.content(); err == nil {
		now = sha256.Sum256(raw)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if now != s.sum {
		return fmt.Errorf("%s changed while the call waited, so nothing was written; read it again, then redo your change", s.shown)
	}
	return nil
}

// save replaces the file's text unless it has changed, and returns the file as it is now.
func (s snapshot) save(body string) (snapshot, error) {
	if err := s.confirm(); err != nil {
		return s, err
	}
	return s.writeBody(body, func(check func() error) error {
		return vault.WriteFile(s.root.Root, s.name, bytes.NewReader(s.Encode(body)), vault.WriteOptions{Check: check})
	})
}

// stageBody writes body to a temporary file. Pass its Commit to writeBody after batch.Sync.
func (s snapshot) stageBody(batch *vault.WriteBatch, body string) (*vault.StagedFile, error) {
	if err := s.confirm(); err != nil {
		return nil, err
	}
	staged, err := batch.StageFile(s.root.Root, s.name, bytes.NewReader(s.Encode(body)), 0)
	if err != nil {
		return nil, s.explain(err)
	}
	return staged, nil
}

// writeBody calls write, which must give the file the text body unless check fails, and returns the file as it is now.
func (s snapshot) writeBody(body string, write func(check func() error) error) (snapshot, error) {
	var changed error
	err := write(func() error {
		changed = s.checkUnchanged()
		return changed
	})
	switch {
	case changed != nil:
		return s, changed
	case err != nil:
		return s, s.explain(err)
	}
	s.Body, s.sum = body, sha256.Sum256(s.Encode(body))
	return s, nil
}

package undo

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"

	"gryphon/internal/vault"
)

// Hash is the SHA-256 of a file's content, or of a link's target.
type Hash [sha256.Size]byte

// MarshalText implements encoding.TextMarshaler.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return errors.New("not a SHA-256")
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// State is what lies at a path at one moment. The zero value is nothing at all.
type State struct {
	Exists  bool        `json:"exists"`
	Mode    fs.FileMode `json:"mode"` // permissions, and whether it is a directory or a link
	Size    int64       `json:"size,omitzero"`
	ModTime int64       `json:"mtime,omitzero"`
	Inode   uint64      `json:"inode,omitzero"`
	Hash    Hash        `json:"sha256,omitzero"` // zero unless the store has a copy
}

// newState converts stat to a State without a hash. For a directory it keeps only the mode.
func newState(stat vault.Stat) State {
	state := State{Exists: true, Mode: stat.Mode & (fs.ModeDir | fs.ModeSymlink | fs.ModePerm)}
	if !state.isDir() {
		state.Size, state.ModTime, state.Inode = stat.Size, stat.ModTime, stat.Inode
	}
	return state
}

// IsFile reports whether the state is that of an ordinary file.
func (s State) IsFile() bool { return s.Exists && s.Mode.IsRegular() }

func (s State) isDir() bool { return s.Mode.IsDir() }

func (s State) isLink() bool { return s.Mode&fs.ModeSymlink != 0 }

func (s State) saved() bool { return s.Hash != Hash{} }

// needsCopy reports whether this state could not be brought back once it is gone.
func (s State) needsCopy() bool { return s.Exists && !s.isDir() && !s.saved() }

// sameContent goes by size and time where there is no copy to compare.
func (s State) sameContent(other State) bool {
	switch {
	case s.Exists != other.Exists || s.Mode.Type() != other.Mode.Type():
		return false
	case s.saved() && other.saved():
		return s.Hash == other.Hash
	}
	return s.Size == other.Size && s.ModTime == other.ModTime
}

func (s State) same(other State) bool { return s.Mode == other.Mode && s.sameContent(other) }

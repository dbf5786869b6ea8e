// Package history keeps a vault's conversations, each in an append-only file
// that any number of instances may share. docs/reference/formats.md describes the files.
//
// Get a Chat from Store.New, Find or Latest. Chat.Begin starts a turn, and the
// Turn records the agent's events. A Chat holds no open file.
package history

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"gryphon/internal/base/collections"
	"gryphon/internal/base/limitio"
	"gryphon/internal/base/remedy"
	"gryphon/internal/config"
	"gryphon/locks"
)

// Errors that callers branch on.
var (
	ErrNotFound = errors.New("no such conversation")
	ErrBusy     = errors.New("another instance is in the middle of a turn in this conversation; wait for it, or start a new conversation")
)

// Store is the conversations of one vault.
type Store struct {
	vault     string
	directory string
	locks     locks.Dir

	verifyVault func() error

	imageDirectory  string
	markerDirectory string
}

// Open returns a vault's store. Nothing is made before the first entry.
func Open(vaultPaths config.VaultPaths) *Store {
	return &Store{
		verifyVault: vaultPaths.VerifyIdentity,

		vault: vaultPaths.Vault, directory: filepath.Join(vaultPaths.Shared, "chats"), locks: vaultPaths.Locks,
		imageDirectory: filepath.Join(vaultPaths.State, "images"), markerDirectory: filepath.Join(vaultPaths.State, "checked-chats"),
	}
}

// Chat is one conversation. It is safe for concurrent use.
type Chat struct {
	ID        string
	store     *Store
	fileCache fileListCache

	unwritten atomic.Bool // so it has no file, and no copy to look for
}

// New returns a conversation whose file appears with its first entry.
func (s *Store) New() *Chat {
	chat := s.Imported(rand.Text(), time.Now())
	chat.unwritten.Store(true)
	return chat
}

// Imported returns the same conversation whenever it is given the same source
// and start, so that an import can be repeated. See Chat.Import.
func (s *Store) Imported(source string, started time.Time) *Chat {
	sum := sha256.Sum256([]byte(source))
	return &Chat{ID: fmt.Sprintf("%s-%x", started.UTC().Format("20060102-150405"), sum[:4]), store: s}
}

// idPattern has a 0 for each hexadecimal digit of a chat ID.
const idPattern = "00000000-000000-00000000"

// findChatID extracts the chat ID from a file name, which a sync service may have given a prefix or suffix.
func findChatID(name string) string {
	if strings.HasPrefix(name, ".") || !strings.Contains(name, ".jsonl") {
		return ""
	}
next:
	for start := 0; start+len(idPattern) <= len(name); start++ {
		for i := range len(idPattern) {
			c := name[start+i]
			if hex := '0' <= c && c <= '9' || 'a' <= c && c <= 'f'; idPattern[i] == '0' && !hex || idPattern[i] == '-' && c != '-' {
				continue next
			}
		}
		return name[start : start+len(idPattern)]
	}
	return ""
}

// scan returns the files of each conversation whose id contains part.
func (s *Store) scan(part string) (map[string][]string, error) {
	entries, err := os.ReadDir(s.directory)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot list the conversations: %w", err)
	}
	files := map[string][]string{}
	for _, entry := range entries {
		if !strings.Contains(entry.Name(), part) || !limitio.IsRegular(entry.Type()) {
			continue
		}
		if id := findChatID(entry.Name()); id != "" && strings.Contains(id, part) {
			files[id] = append(files[id], filepath.Join(s.directory, entry.Name()))
		}
	}
	return files, nil
}

func (c *Chat) path() string { return filepath.Join(c.store.directory, c.ID+".jsonl") }

// Find returns the conversation with this id, or the only one whose id contains it.
func (s *Store) Find(id string) (*Chat, error) {
	files, err := s.scan(id)
	switch {
	case err != nil:
		return nil, err
	case len(files) == 0 || id == "":
		return nil, fmt.Errorf("%w: %q; %s", ErrNotFound, id, remedy.ListChats.Format())
	case len(files) > 1:
		return nil, fmt.Errorf("%q is part of %d conversations' ids; give more of it", id, len(files))
	}
	return &Chat{ID: slices.Collect(maps.Keys(files))[0], store: s}, nil
}

// FindMissing returns those of ids that no stored conversation has.
func (s *Store) FindMissing(ids []string) ([]string, error) {
	files, err := s.scan("")
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return files[id] != nil }), nil
}

// Latest returns the conversation that was last active, or ErrNotFound.
func (s *Store) Latest() (*Chat, error) {
	all, err := s.List()
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%w: this vault has none yet", ErrNotFound)
	}
	if all[0].Problem != "" {
		return nil, errors.New(all[0].Problem)
	}
	return &Chat{ID: all[0].ID, store: s}, nil
}

// List describes all conversations, last active first. One that cannot be read
// is listed with its Problem.
func (s *Store) List() ([]Info, error) {
	infos, err := mapChats(s, func(id string, files []string) Info {
		info, err := readInfo(id, files)
		if err != nil {
			return describeUnreadable(id, files, err)
		}
		return info
	})
	slices.SortFunc(infos, compareNewestFirst)
	return infos, err
}

func describeUnreadable(id string, files []string, cause error) Info {
	info := Info{ID: id, Problem: cause.Error()}
	if stat, err := os.Stat(files[0]); err == nil {
		info.Updated = stat.ModTime().UTC()
	}
	return info
}

func compareNewestFirst(a, b Info) int {
	return cmp.Or(b.Updated.Compare(a.Updated), strings.Compare(b.ID, a.ID))
}

func mapChats[T any](s *Store, read func(id string, files []string) T) ([]T, error) {
	files, err := s.scan("")
	if err != nil {
		return nil, err
	}
	ids := slices.Sorted(maps.Keys(files))
	results := make([]T, len(ids))
	collections.RunInParallel(len(ids), func(index int) { results[index] = read(ids[index], files[ids[index]]) })
	return results, nil
}

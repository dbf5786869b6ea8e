package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"gryphon/internal/base/fspath"
	"gryphon/internal/vault"
	"gryphon/rules"
)

type renameInput struct {
	FilePath string `json:"file_path" jsonschema:"The note, attachment or directory to move"`
	NewPath  string `json:"new_path" jsonschema:"Its whole new path; or a directory with / at the end, to move it there under its present name"`
}

func (s *Registry) renameTool() Tool {
	return define("Rename", renameInput{}, func(in renameInput) (Action, error) {
		from := s.resolvePath(in.FilePath)
		newPath, err := s.completePath(from, in.NewPath)
		if err != nil {
			return Action{}, err
		}
		to := s.resolveDestination(from, newPath)
		call := rules.Call{Kind: rules.KindEdit, Dir: s.cwd, Filtered: true}
		if !s.visible(from) || !s.visible(to) {
			refusal := cmp.Or(from.err, to.err, errors.New("private and secret files cannot be renamed"))
			call.Changes = []rules.Change{{Op: rules.OpPatch, Path: from.path, MoveTo: to.path}}
			return Action{Call: call, Run: func(context.Context) (Result, error) { return Result{}, refusal }}, nil
		}
		approved, err := s.planRename(context.Background(), from, to, nil)
		if err != nil {
			return Action{}, err
		}
		call.Changes = approved.changes
		return Action{Call: call, Run: func(ctx context.Context) (Result, error) {
			s.editing.Lock()
			defer s.editing.Unlock()
			s.index.InvalidateCache() // a write must not depend on a change that the watcher has missed
			plan, err := s.planRename(ctx, from, to, approved)
			if err != nil {
				return Result{}, err
			} else if !slices.Equal(plan.changes, approved.changes) {
				return Result{}, errors.New("the notes involved changed while the call waited, so nothing was done; make the call again")
			}
			return plan.executeMove(ctx)
		}}, nil
	})
}

// resolveDestination is resolvePath for a new name, which may be a lookalike of the old one.
func (s *Registry) resolveDestination(from resolvedPath, newPath string) resolvedPath {
	to := s.resolvePath(newPath)
	if to.path == from.path {
		path := filepath.Join(filepath.Dir(to.path), filepath.Base(newPath))
		return s.resolveLinks(resolvedPath{path: path, shown: s.show(path)})
	}
	if filepath.Dir(to.path) == filepath.Dir(from.path) {
		to.similarNames = slices.DeleteFunc(to.similarNames, func(name string) bool { return name == from.shown })
	}
	return to
}

// completePath adds the name to a directory, or the extension to a name.
func (s *Registry) completePath(from resolvedPath, path string) (string, error) {
	isVisibleDirectory := func(p resolvedPath) bool { return s.visible(p) && p.isDirectory() }
	extension, isDirectory := filepath.Ext(from.path), isVisibleDirectory(from)
	// As with mv, "Old" to "New/" is a rename if New does not exist.
	hasFinalSlash := strings.HasSuffix(filepath.ToSlash(path), "/")
	movesInto := hasFinalSlash && (!isDirectory || isVisibleDirectory(s.resolveDestination(from, path)))
	switch name := filepath.Base(path); {
	case path == "":
		return "", errors.New("new_path is empty")
	case movesInto || name == ".":
		return filepath.Join(path, filepath.Base(from.path)), nil
	case strings.ContainsAny(name, `#^[]|\:*?"<>`) || strings.ContainsFunc(path, unicode.IsControl):
		return "", errors.New(`a name cannot hold any of # ^ [ ] | \ : * ? " < >, which break links or syncing`)
	case isDirectory:
		return path, nil
	case strings.EqualFold(filepath.Ext(name), extension):
		return path, nil
	case strings.Contains(name, "."):
		return "", fmt.Errorf("new_path must keep the extension %q", extension)
	}
	if p := s.resolvePath(path); isVisibleDirectory(p) {
		return "", fmt.Errorf("%s is a directory; end new_path with / to move the file into it, or with %s", p.shown, extension)
	}
	return path + extension, nil
}

// checkMove returns the new path below the vault.
func (s *Registry) checkMove(from, to resolvedPath) (string, error) {
	if err := cmp.Or(from.confirm(), to.confirm()); err != nil {
		return "", err
	}
	// Windows would hand back the old spelling of a name that changes only in case.
	newName := filepath.Join(filepath.Dir(to.name), filepath.Base(to.path))
	if from.root != s.roots[0] || to.root != from.root || vault.Ignored(filepath.ToSlash(from.name)) || vault.Ignored(filepath.ToSlash(newName)) {
		return "", errors.New("only files that Obsidian shows can be renamed: inside the vault, with no part of either path starting with a dot")
	}
	old, err := os.Lstat(from.path)
	switch {
	case err != nil:
		return "", from.explain(err)
	case !vault.ModeOf(old).IsRegular() && !vault.ModeOf(old).IsDir():
		return "", fmt.Errorf("%s is a symbolic link or a special file; Rename moves only regular files and directories", from.shown)
	case newName == from.name:
		return "", fmt.Errorf("%s has that path already", from.shown)
	case old.IsDir() && strings.HasPrefix(fspath.FoldName(newName), fspath.FoldName(from.name)+string(filepath.Separator)):
		return "", fmt.Errorf("%s cannot be moved into itself", from.shown)
	}
	existing, err := os.Lstat(to.path)
	if err == nil && (!os.SameFile(old, existing) || fspath.FoldName(newName) != fspath.FoldName(from.name)) {
		return "", fmt.Errorf("%s exists already, and Rename never replaces a file or merges directories", to.shown)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", to.explain(err)
	}
	return newName, to.checkNoSimilarName()
}

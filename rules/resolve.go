package rules

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"gryphon/internal/base/collections"
	"gryphon/internal/base/fspath"
	"gryphon/rules/effect"
)

// Inside this package a path is absolute and has "/" between its names: /home/a, C:/Users/a, //server/share.

const (
	onWindows = filepath.Separator == '\\'
	maxLinks  = 40
)

// fileSystemView is the file system as one call sees it, including the links and files that the call creates.
type fileSystemView struct {
	*Rules
	stats             map[string]fs.FileInfo
	listings          map[string]Listing
	links             map[string]string
	created           map[string][]string // names by directory
	skipsNotes        bool                // walks skip notes and attachments, since none is private
	isExpandingChange bool                // walks include all of .git
	isPrivateMasked   bool                // the call cannot see private paths
	skipsRegularFiles bool                // globs skip notes and attachments, since only links matter
	visitCount        int                 // directory entries visited; see maxVisits

	linkDirectories     []string // where resolve has followed a symbolic link
	followedDirectories []string // the targets of the links that a walk has entered
	followedLinks       []string // the existing links outside the vault that resolve has followed

	trees map[string]*watchedTree // by root; each was refreshed at its first use
}

func (r *Rules) newFileSystemView() *fileSystemView { return &fileSystemView{Rules: r} }

// stat returns nil for a path that does not exist or is not on this machine.
func (v *fileSystemView) stat(name string) fs.FileInfo {
	info, ok := v.stats[name]
	if ok || isRemote(name) || effect.HasDrive(name) != effect.HasDrive(v.vault) && v.vault != "" {
		return info
	}
	v.visitCount += lookupCost
	info, err := v.files.Lstat(toNativePath(name))
	if err != nil {
		info = nil
	}
	collections.SetEntry(&v.stats, name, info)
	return info
}

func toNativePath(name string) string {
	if len(name) == 2 && effect.HasDrive(name) {
		name += "/"
	}
	return filepath.FromSlash(name)
}

// isRemote reports whether name is a network share. Even an lstat would connect to it.
func isRemote(name string) bool { return strings.HasPrefix(name, "//") }

func (v *fileSystemView) isDir(name string) bool {
	info := v.stat(v.resolve(name, false))
	return info != nil && info.IsDir()
}

func (v *fileSystemView) isFile(name string) bool {
	info := v.stat(v.resolve(name, false))
	return info != nil && !info.IsDir()
}

func (v *fileSystemView) readDir(dir string) []fs.DirEntry {
	if info := v.stat(dir); info == nil || !info.IsDir() {
		return nil
	}
	entries := v.listDirectory(dir).all
	v.visitCount += len(entries) + 2*lookupCost
	return entries
}

// listDirectory reads dir once per call. Errors are ignored, since the command cannot list dir either.
func (v *fileSystemView) listDirectory(dir string) Listing {
	listing, isListed := v.listings[dir]
	if isListed {
		return listing
	}
	if tree := v.findWatchedTree(dir); tree != nil {
		listing = tree.listDirectory(dir)
		v.statDirectory(dir) // counts towards maxVisits
	} else if lister, ok := v.files.(Lister); ok && v.isInside(dir) {
		listing = lister.ListDirectory(toNativePath(dir), v.stat(dir))
	} else {
		listing, _ = readListing(v.files, toNativePath(dir))
	}
	collections.SetEntry(&v.listings, dir, listing)
	return listing
}

// splitRoot separates "", "C:" or "//server/share" from the names below it.
func (v *fileSystemView) splitRoot(name string, windows bool) (root, rest string) {
	if windows {
		for _, prefix := range [...]string{"//?/", "//./", "/??/"} {
			if after, ok := strings.CutPrefix(name, prefix); ok {
				if name = after; strings.HasPrefix(strings.ToUpper(after), "UNC/") {
					name = "/" + after[3:]
				} else if !effect.HasDrive(after) || len(after) == 2 {
					return "", "dev/" + after // \\.\PhysicalDrive0
				}
			}
		}
		if parts := strings.SplitN(name, "/", 5); isRemote(name) && len(parts) >= 4 {
			return strings.Join(parts[:4], "/"), strings.Join(parts[4:], "")
		}
	}
	switch {
	case effect.HasDrive(name):
		return strings.ToUpper(name[:2]), name[2:]
	case !effect.HasDrive(v.vault) || strings.HasPrefix(name, "/dev/"):
		return "", name
	case len(name) >= 2 && (len(name) == 2 || name[2] == '/') && effect.HasDrive(name[1:2]+":"): // Git Bash's /c/Users
		return strings.ToUpper(name[1:2]) + ":", name[2:]
	case fspath.IsWithin(name, "/tmp") && effect.HasDrive(v.temp):
		return v.temp[:2], v.temp[2:] + name[len("/tmp"):]
	}
	return v.vault[:2], name
}

// resolve resolves name one component at a time, so that ".." after a symbolic link has the same meaning as for the
// operating system.
func (v *fileSystemView) resolve(name string, windows bool) string {
	windows = windows || onWindows || effect.HasDrive(v.vault)
	root, rest := v.splitRoot(name, windows)
	done := root
	for _, dir := range v.resolvedDirectories {
		if fspath.IsWithin(name, dir) && dir != "/" {
			done, rest = dir, name[len(dir):]
		}
	}
	missing := 0 // how many of the last names do not exist
	for hops := 0; rest != ""; {
		var part string
		if part, rest, _ = strings.Cut(rest, "/"); windows {
			part = v.normalizeWindowsName(done, part)
		}
		switch {
		case part == "" || part == ".":
			continue
		case part == "..":
			if len(done) > len(root) {
				done, missing = done[:strings.LastIndexByte(done, '/')], max(0, missing-1)
			}
			continue
		case len(done) > 2*effect.MaxPath:
			continue
		}
		next := done + "/" + part
		v.visitCount += len(next) / 256
		target, isLink := v.links[next]
		// Links in /proc and /dev resolve differently in the command's process.
		if !isLink && missing == 0 && next != "/proc" && (done != "/dev" || part == "shm") {
			if info := v.stat(next); info == nil {
				missing++
			} else if info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 { // a junction is irregular
				link, err := v.files.Readlink(toNativePath(next))
				target, isLink = filepath.ToSlash(link), err == nil
			} else {
				next = v.canonicalizeCase(next, info)
			}
		} else if !isLink {
			missing++
		}
		if hops++; !isLink || hops > maxLinks {
			if !isLink {
				hops--
			}
			done = next
			continue
		}
		if done != "" {
			v.linkDirectories = append(v.linkDirectories, done)
		}
		if _, isCreated := v.links[next]; !isCreated && !v.isInside(next) {
			v.followedLinks = append(v.followedLinks, next)
		}
		if effect.IsAbs(target) {
			root, target = v.splitRoot(target, windows)
			done, missing = root, 0
		}
		rest = target + "/" + rest
	}
	if done == "" {
		return "/"
	}
	return done
}

// canonicalizeCase returns the policy's form of name if name is the vault or one of its ancestors in another letter
// case or Unicode form. On a case-sensitive file system such a name is a different directory.
func (v *fileSystemView) canonicalizeCase(name string, info fs.FileInfo) string {
	depth := strings.Count(name, "/")
	for _, dir := range v.insideDirectories {
		for strings.Count(dir, "/") > depth {
			dir = dir[:strings.LastIndexByte(dir, '/')]
		}
		if dir != name && strings.Count(dir, "/") == depth && isSamePath(dir, name) {
			if other := v.stat(dir); other != nil && (onWindows || isSameFile(info, other)) {
				return dir
			}
		}
	}
	return name
}

func isSameFile(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) || a.Sys() == nil && a.Name() == b.Name()
}

// normalizeWindowsName removes from name what Windows ignores (an alternate data stream, trailing dots and spaces) and
// expands an 8.3 short name.
func (v *fileSystemView) normalizeWindowsName(dir, name string) string {
	if strings.TrimRight(name, " ") == ".." {
		return ".."
	}
	name, _, _ = strings.Cut(name, ":")
	name = strings.TrimRight(name, ". ")
	stem, number, short := strings.Cut(strings.ToLower(name), "~")
	if !short {
		return name
	}
	if info := v.stat(dir + "/" + name); info != nil {
		for _, entry := range v.readDir(dir) {
			if other := v.stat(dir + "/" + entry.Name()); other != nil && os.SameFile(info, other) {
				return entry.Name()
			}
		}
		return name
	}
	if stem == "" || len(stem) > 6 || number == "" || number[0] < '1' || number[0] > '9' {
		return name
	}
	candidates := []string{".ssh", ".aws", "data.json"}
	for _, p := range append(v.private[:len(v.private):len(v.private)], v.writeProtectedPaths...) {
		candidates = append(candidates, strings.Split(strings.TrimPrefix(p.path, v.vault), "/")...)
	}
	for _, long := range candidates {
		base, _, _ := strings.Cut(strings.ReplaceAll(strings.TrimLeft(strings.ToLower(long), "."), " ", ""), ".")
		if base[:min(6, len(base))] == stem {
			return long
		}
	}
	return name
}

// getOnDiskName returns name with each component below the vault in the letter case and Unicode form of its directory
// entry, so that approval requests and hints show the actual file name.
func (v *fileSystemView) getOnDiskName(name string) string {
	if name = path.Clean(name); name == v.vault || !fspath.IsWithin(name, v.vault) {
		return name
	}
	dir := v.getOnDiskName(path.Dir(name))
	return joinPath(dir, fspath.GetOnDiskName(v.readDir(dir), path.Base(name), isSamePath))
}

func isSamePath(a, b string) bool { return fspath.NormalizePath(a) == fspath.NormalizePath(b) }

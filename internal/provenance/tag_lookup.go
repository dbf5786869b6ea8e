package provenance

import (
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gryphon/internal/base/fspath"
	"gryphon/internal/base/limitio"
)

const (
	maxComparedSize         = 1 << 20
	minDistinctiveLineBytes = 12 // shorter lines occur in many notes
)

// Shown returns the tags of the files that a call has delivered. reads are the
// absolute paths that it names. A file counts if it is tagged, or a copy of one
// that is. Below a directory, a tagged file counts if output has its name or one of its lines.
func (s *Store) Shown(reads []string, output string) (Tags, error) {
	tags, err := s.read()
	if err != nil || len(tags) == 0 {
		return nil, err
	}
	byName, bySize := map[string]string{}, map[int64][]string{}
	for key, tag := range tags {
		byName[fspath.FoldName(key)], bySize[tag.Size] = key, append(bySize[tag.Size], key)
	}
	shown := Tags{}
	var directories []string
	for _, file := range reads {
		key, inVault := s.Key(file)
		if _, holdsVault := fspath.GetRelativePath(file, s.vault); holdsVault {
			key, inVault = ".", true
		}
		info, err := os.Stat(file)
		if tagged, ok := byName[fspath.FoldName(key)]; inVault && ok {
			shown[tagged] = tags[tagged]
		} else if inVault && err == nil && info.IsDir() {
			directories = append(directories, key)
		} else if inVault && err == nil && info.Size() >= minKnownSize && bySize[info.Size()] != nil {
			_, sum := s.fingerprint(key)
			if i := slices.IndexFunc(bySize[info.Size()], func(other string) bool { return tags[other].SHA256 == sum }); i >= 0 && sum != "" {
				shown[key] = tags[bySize[info.Size()][i]]
			}
		}
	}
	lines := sync.OnceValue(func() map[string]bool { return collectOutputLines(output) })
	for key, tag := range tags {
		if withinAny(key, directories) && output != "" && (strings.Contains(output, path.Base(key)) || s.sharesLine(key, lines())) {
			shown[key] = tag
		}
	}
	maps.DeleteFunc(shown, s.restored)
	return shown, nil
}

// linePrefix is what search tools put before a line: its number, perhaps after the file's name.
var linePrefix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:[^:]*:)??L?\d+[:\t-]`) })

func collectOutputLines(output string) map[string]bool {
	lines := map[string]bool{}
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		_, afterName, _ := strings.Cut(line, ":")
		for _, form := range []string{line, afterName, linePrefix().ReplaceAllString(line, "")} {
			if form = strings.TrimSpace(form); len(form) >= minDistinctiveLineBytes {
				lines[form] = true
			}
		}
	}
	return lines
}

func (s *Store) sharesLine(key string, lines map[string]bool) bool {
	if len(lines) == 0 {
		return false
	}
	for line := range strings.Lines(Head(s.path(key))) {
		if lines[strings.TrimSpace(line)] {
			return true
		}
	}
	return false
}

// Head returns the first megabyte of a file, or nothing if it cannot be read.
func Head(file string) string {
	content, _ := limitio.ReadHead(limitio.Disk, file, maxComparedSize)
	return string(content)
}

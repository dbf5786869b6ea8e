package undo

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"gryphon/internal/vault"
)

// cliTempSuffix matches the suffix that Claude Code and Gemini CLI add to a file name during an atomic write.
var cliTempSuffix = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\.(tmp\.\d+\.[0-9a-f]{12}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\.tmp)$`)
})

// removeTempFiles deletes the temporary files that a killed tool left next to the targets of scope.
func (t *Turn) removeTempFiles(scope *callScope) {
	crashed := !t.crashedAt.IsZero() // a living broker removes its own, or has told the user why not
	directories := listings{store: t.store}
	getOtherCalls := sync.OnceValue(func() []*callScope { return t.readOtherTurns(time.Now()).running })
	for key := range scope.targets {
		if key == "." {
			continue
		}
		names, name := directories.names(path.Dir(key)), path.Base(key)
		tempNames := slices.DeleteFunc(listWithPrefix(names, name+"."), func(other string) bool {
			return !cliTempSuffix().MatchString(other[len(name):])
		})
		if crashed {
			tempNames = append(tempNames, slices.DeleteFunc(listWithPrefix(names, vault.GetTempFilePrefix(name)), func(other string) bool {
				return path.Ext(other) != ".tmp"
			})...)
		}
		for _, tempName := range tempNames {
			file := t.store.File(path.Join(path.Dir(key), tempName))
			info, err := os.Lstat(file)
			if err == nil && info.ModTime().After(scope.opened.Add(-heartbeatInterval)) &&
				!slices.ContainsFunc(getOtherCalls(), func(other *callScope) bool { return other.isTargetOrAncestor(key) }) {
				os.Remove(file)
			}
		}
	}
}

func listWithPrefix(sortedNames []string, prefix string) (matches []string) {
	index, _ := slices.BinarySearch(sortedNames, prefix)
	for ; index < len(sortedNames) && strings.HasPrefix(sortedNames[index], prefix); index++ {
		matches = append(matches, sortedNames[index])
	}
	return matches
}

package sandbox

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"gryphon/internal/base/fspath"
)

// identity holds the IDs that are mapped to themselves in a sandbox's user namespace.
type identity struct {
	userIDs, groupIDs []int // the broker's own come first
}

func (i identity) hasOtherUsers() bool { return len(i.userIDs) > 1 }

func getOwnIdentity() identity {
	return identity{userIDs: []int{os.Geteuid()}, groupIDs: []int{os.Getegid()}}
}

// getIdentity adds, for root, the owners of the working directory and of the writable paths that the profile names or
// passes through. Without capabilities, root could not work in another user's vault. A capability in a user namespace
// applies only to the files of mapped IDs, so the command gets the file access of these owners and of nobody else.
func getIdentity(command Command, profile Profile) identity {
	result := getOwnIdentity()
	if !canMapOtherIDs() {
		return result
	}
	paths, rules := map[string]bool{command.Dir: true}, normalizeRules(profile.Paths)
	for _, rule := range rules {
		// Init must be able to search the directories between a Writable path and a rule below it.
		for _, path := range []string{rule.Path, filepath.Dir(rule.Path)} {
			for ; !paths[path]; path = filepath.Dir(path) {
				if decidingRule := findDecidingRule(rules, path); decidingRule.Access != Writable || decidingRule.Source != "" {
					break
				}
				paths[path] = true
			}
		}
	}
	for path := range paths {
		var status unix.Stat_t
		if unix.Lstat(path, &status) == nil && status.Uid != 0 &&
			isMapped("uid_map", status.Uid) && isMapped("gid_map", status.Gid) {
			result.userIDs, result.groupIDs = appendIfAbsent(result.userIDs, int(status.Uid)), appendIfAbsent(result.groupIDs, int(status.Gid))
		}
	}
	return result
}

// listHomeRules hides the home directories of the other mapped users, which the caller does not know of.
func (i identity) listHomeRules(profile Profile) []PathRule {
	var rules []PathRule
	for _, userID := range i.userIDs[1:] {
		account, err := user.LookupId(strconv.Itoa(userID))
		if err != nil {
			continue
		}
		home, err := filepath.EvalSymlinks(account.HomeDir)
		var status unix.Stat_t
		// A system account's home may be a directory such as /bin.
		if err != nil || unix.Lstat(home, &status) != nil || int(status.Uid) != userID {
			continue
		}
		if !slices.ContainsFunc(profile.Paths, func(rule PathRule) bool { return rule.Path != "/" && fspath.IsWithin(home, rule.Path) }) {
			rules = append(rules, PathRule{Path: home, Access: Hidden})
		}
	}
	return rules
}

func appendIfAbsent(ids []int, id int) []int {
	if slices.Contains(ids, id) {
		return ids
	}
	return append(ids, id)
}

func canMapOtherIDs() bool {
	const required = 1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID
	var sets [2]unix.CapUserData
	return os.Geteuid() == 0 && unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) == nil &&
		sets[0].Effective&required == required
}

func buildMappings(ids ...int) []syscall.SysProcIDMap {
	mappings := make([]syscall.SysProcIDMap, len(ids))
	for index, id := range ids {
		mappings[index] = syscall.SysProcIDMap{ContainerID: id, HostID: id, Size: 1}
	}
	return mappings
}

// isMapped reports whether id exists in the broker's own user namespace. mapName is uid_map or gid_map.
func isMapped(mapName string, id uint32) bool {
	content, _ := os.ReadFile("/proc/self/" + mapName) // without /proc, the clone fails and reports that
	for line := range strings.Lines(string(content)) {
		var first, firstInParent, count uint32
		if _, err := fmt.Sscan(line, &first, &firstInParent, &count); err == nil && first <= id && id-first < count {
			return true
		}
	}
	return false
}

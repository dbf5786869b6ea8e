package rules

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gryphon/rules/effect"
)

// checkRepositoryUpdate checks a change to the .git directory of the repository that contains directory.
func (ev *evaluation) checkRepositoryUpdate(directory target) {
	hadUnknownWriteTargets := ev.hasUnknownWriteTargets
	ev.checkChangeTarget(ev.resolveTarget(effect.Word{Text: directory.written + "/" + effect.AnyFileName}, directory.windows))
	ev.hasUnknownWriteTargets = hadUnknownWriteTargets // the placeholder stands for files in .git
}

// findRepository returns the top-level directory of the repository that contains a resolved directory, or "".
func (v *fileSystemView) findRepository(directory string) string {
	for ancestor := range listAncestors(directory) {
		if v.stat(joinPath(ancestor, ".git")) != nil {
			return ancestor
		}
	}
	return ""
}

// mayHaveGitHooks reports whether git may run a hook, which can change any file.
func (v *fileSystemView) mayHaveGitHooks(directory string) bool {
	topLevel := v.findRepository(directory)
	if topLevel == "" {
		return false
	}
	gitDirectory := v.resolve(topLevel+"/.git", false)
	isHook := func(entry fs.DirEntry) bool { return path.Ext(entry.Name()) != ".sample" }
	if !v.isDir(gitDirectory) || slices.ContainsFunc(v.readDir(v.resolve(gitDirectory+"/hooks", false)), isHook) {
		return true
	}
	settings := v.readGitSettings(topLevel)
	return strings.Contains(settings, "hook") || strings.Contains(settings, "[include")
}

// readGitSettings returns the text of a repository's, the user's and the system's settings, in lower case.
func (v *fileSystemView) readGitSettings(topLevel string) string {
	return strings.ToLower(v.concatenateFiles(topLevel+"/.git/config", v.home+"/.gitconfig",
		v.home+"/.config/git/config", "/etc/gitconfig"))
}

func (v *fileSystemView) concatenateFiles(names ...string) string {
	var texts []string
	for _, name := range names {
		text, _ := v.readContent(v.resolve(name, false))
		texts = append(texts, text)
	}
	return strings.Join(texts, "\n")
}

var lineEndingSettingPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`autocrlf\s*=\s*(?:true|input|yes|on|1)|[ \t](?:text|eol=|crlf)`)
})

// mayConvertLineEndings reports whether git may warn of each file that it stages. Git for Windows does by default.
func (v *fileSystemView) mayConvertLineEndings(topLevel string) bool {
	attributes := v.concatenateFiles(topLevel+"/.gitattributes", topLevel+"/.git/info/attributes")
	return onWindows || lineEndingSettingPattern().MatchString(v.readGitSettings(topLevel)+attributes)
}

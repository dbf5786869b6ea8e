package spawn

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Windows hands a batch file's arguments to cmd.exe, for which no quoting is
// safe. So the shims of npm, pnpm and Yarn are read, and what they would start
// is started directly. Any other batch file is refused.

const (
	maxShimSize  = 16 << 10
	maxShimDepth = 3 // Yarn's shim calls another
)

// direct returns the same command with no batch file or script as its Path.
func (c Command) direct() (Command, error) {
	launch, err := followShim(c.Path)
	if err != nil {
		return c, err
	}
	if launch.interpreter == "" {
		c.Path = launch.file
		return c, nil
	}
	directories := splitPath(valueIn(c.Env, "PATH"))
	found := findExecutables(append([]string{filepath.Dir(c.Path)}, directories...), launch.interpreter)
	if len(found) == 0 {
		return c, &MissingInterpreterError{c.Path, launch.interpreter}
	}
	c.Path, c.Args = found[0], slices.Concat(launch.options, []string{launch.file}, c.Args)
	return c, nil
}

func followShim(path string) (launch, error) {
	next := launch{file: path}
	for depth := 0; next.interpreter == "" && isBatch(next.file); depth++ {
		var ok bool
		if next, ok = readShim(filepath.Dir(next.file), readHead(next.file, maxShimSize)); !ok || depth == maxShimDepth {
			return launch{}, fmt.Errorf("%s is a batch file that Gryphon cannot start safely; name the .exe or .js file that it runs instead", path)
		}
		if !exists(next.file) {
			return launch{}, fmt.Errorf("%s starts %s, which is missing", path, next.file)
		}
	}
	if next.interpreter == "" && isJavaScript(next.file) {
		next.interpreter = "node.exe"
	}
	return next, nil
}

// readShim reads the last line that passes the arguments on, as in
//
//	"%_prog%" --option "%dp0%\node_modules\tool\cli.js" %*
func readShim(directory, text string) (found launch, ok bool) {
	const here = "\x00" // stands for the directory, whose name may hold anything
	assignment := regexp.MustCompile(`(?i)^\s*@?SET\s+"?(\w+)=([^"\r\n]*)`)
	reference := regexp.MustCompile(`(?i)%~dp0|%\w+%`)
	variables := map[string]string{"%~DP0": here}
	expand := func(text string) string {
		return reference.ReplaceAllStringFunc(text, func(name string) string {
			if value, ok := variables[strings.ToUpper(name)]; ok {
				return value
			}
			return name
		})
	}
	var command string
	for line := range strings.Lines(text) {
		if set := assignment.FindStringSubmatch(line); set != nil {
			if name := "%" + strings.ToUpper(set[1]) + "%"; variables[name] == "" && len(set[2]) < 512 && strings.Count(set[2], "%") <= 2 {
				variables[name] = expand(set[2]) // later ones are fallbacks
			}
		} else if before, passes := strings.CutSuffix(strings.TrimSpace(line), "%*"); passes {
			command = before
		}
	}
	words := regexp.MustCompile(`"[^"]*"|[^\s"@]+`).FindAllString(command, -1)
	for slices.Contains(words, "&") {
		words = words[slices.Index(words, "&")+1:]
	}
	for i, word := range words {
		if words[i] = strings.ReplaceAll(expand(strings.Trim(word, `"`)), `\`, "/"); strings.Contains(words[i], "%") {
			return launch{}, false
		}
	}
	if len(words) == 0 {
		return launch{}, false
	}
	last := len(words) - 1
	target, nearby := strings.CutPrefix(words[last], here)
	if found.file = filepath.Clean(target); nearby {
		found.file = filepath.Join(directory, target)
	}
	if last > 0 {
		found.interpreter, found.options = "node.exe", words[1:last]
	}
	program := strings.TrimSuffix(strings.ToLower(filepath.Base(strings.TrimPrefix(words[0], here))), ".exe")
	return found, filepath.IsAbs(found.file) && (last == 0 || program == "node") && !strings.Contains(strings.Join(found.options, "")+found.file, here)
}

// isBatch goes by the name as Windows reads it, without trailing dots and spaces.
func isBatch(path string) bool {
	return slices.Contains([]string{".cmd", ".bat"}, strings.ToLower(filepath.Ext(strings.TrimRight(path, ". "))))
}

func isJavaScript(path string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs"}, strings.ToLower(filepath.Ext(path)))
}

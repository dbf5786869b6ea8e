package program

import (
	"path"
	"strings"

	"gryphon/rules/effect"
)

// parsePathspec separates a pathspec's magic from its pattern. Magic that it does not know is reported as isUnknown.
func parsePathspec(text string) (pattern string, isTop, isExcluded, isUnknown bool) {
	pattern, hasMagic := strings.CutPrefix(text, ":")
	if !hasMagic {
		return pattern, false, false, false
	}
	if long, ok := strings.CutPrefix(pattern, "("); ok {
		long, pattern, _ = strings.Cut(long, ")")
		for name := range strings.SplitSeq(long, ",") {
			isTop, isExcluded, isUnknown = isTop || name == "top", isExcluded || name == "exclude", isUnknown || name != "top" &&
				name != "exclude"
		}
		return pattern, isTop, isExcluded, isUnknown
	}
	short := pattern[:len(pattern)-len(strings.TrimLeft(pattern, "/!^"))]
	return strings.TrimPrefix(pattern[len(short):], ":"), strings.Contains(short, "/"), strings.ContainsAny(short, "!^"), false
}

// chosenBy returns the trees that pathspecs choose. With none but exclusions, that is whole, or if it is empty
// the repository.
func (c *invocation) chosenBy(pathspecs []word, template effect.Filter, whole word) []word {
	var roots []word
	var excluded []string
	for _, spec := range pathspecs {
		pattern, isTop, isExcluded, isUnknown := parsePathspec(spec.Text)
		if isTop {
			pattern = c.findTopLevel().Text + "/" + pattern
		}
		switch {
		case isExcluded && isUnknown:
		case isExcluded:
			name := path.Clean(c.Abs(word{Text: pattern}).Text)
			if strings.HasSuffix(pattern, "/") || strings.HasSuffix(pattern, "/.") {
				name += "/"
			}
			excluded = append(excluded, name)
		case isUnknown:
			roots = append(roots, c.findTopLevel())
		case pattern == "":
			roots = append(roots, here)
		default:
			roots = append(roots, spec.With(pattern))
		}
	}
	if len(roots) == 0 {
		if whole.Text == "" {
			whole = c.findTopLevel()
		}
		roots = []word{whole}
	}
	if !c.ConsumeSteps(len(roots) * len(excluded)) {
		return nil
	}
	for i, root := range roots {
		filter := template
		filter.OnlyFiles, filter.Prune = true, []string{".git"}
		wild := strings.IndexAny(root.Text, `*?[\`) // here "*" also matches "/"
		if wild >= 0 && !c.IsFile(c.Abs(root).Text) || strings.Contains(root.Text, "*") {
			if star := strings.LastIndexByte(root.Text, '*'); star >= 0 && !strings.ContainsAny(root.Text[star:], "/{?[") {
				filter.Only = []string{root.Text[star:]}
			}
			root.Text = path.Dir(root.Text[:wild] + "x")
		}
		for _, name := range excluded {
			if relative, ok := strings.CutPrefix(name, path.Clean(c.Abs(root).Text)+"/"); ok {
				excludePathspec(&filter, relative)
			}
		}
		roots[i] = effect.Below(root, &filter)
	}
	return roots
}

// excludePathspec adds no more to a filter than git leaves out.
func excludePathspec(filter *effect.Filter, relative string) {
	relative, needsDirectory := strings.CutSuffix(relative, "/")
	glob, hasWildcard := "/"+strings.ReplaceAll(relative, "{", `\{`), strings.ContainsAny(relative, `*?[\`)
	if strings.Contains(relative, "**") && !strings.HasSuffix(relative,
		"/**") { // to git, "**/" does not match an empty prefix
		return
	}
	if !needsDirectory {
		filter.Skip = append(filter.Skip, glob)
	}
	// A wildcard pattern must match a file's whole path, so it takes a directory's content only by a final "*".
	if !hasWildcard || strings.HasSuffix(relative, "*") && !needsDirectory {
		filter.Prune = append(filter.Prune, glob)
	}
}

package powershell

import (
	"path"
	"slices"
	"strings"

	"gryphon/rules/effect"
	"gryphon/rules/powershell/syntax"
	"gryphon/rules/program"
)

// listing selects the children of a directory.
type listing struct {
	filter, include, exclude        value
	recurse, files, onlyDirectories bool
}

func (c *invocation) listing() listing {
	return listing{
		filter: c.bound["filter"], include: c.bound["include"], exclude: c.bound["exclude"],
		recurse: c.maybeOn("recurse") || c.given("depth"), files: c.on("file"), onlyDirectories: c.on("directory"),
	}
}

// patterns returns a value as globs, or nil if one of them cannot be relied on.
func patterns(v value) []string {
	var globs []string
	for _, it := range v.items {
		if !it.Known() || strings.ContainsAny(it.Text, `/\{}[]<>"`) || it.Text == "*.*" {
			return nil
		}
		globs = append(globs, it.Text)
	}
	return globs
}

// namesNotes reports whether globs ask for kinds of file that no directory is named like.
func namesNotes(globs []string) bool {
	return len(globs) > 0 && !slices.ContainsFunc(globs, func(glob string) bool {
		return !program.ContainsField(strings.ToLower(path.Ext(glob)), ".md .txt .canvas .base .csv .json .png .jpg .jpeg .gif .webp .svg .pdf .html .docx .mp3 .mp4")
	})
}

// children lists a directory and returns what is in it.
func (r *analyzer) children(p drivePath, l listing) value {
	if p.drive != "" {
		r.touch(p, "list")
		return file(p.qualified().With(p.qualified().Text + "/" + effect.AnyFileName)).loosened()
	}
	root, only := p.path, patterns(l.filter)
	if only == nil {
		only = patterns(l.include)
	}
	for _, it := range l.filter.items {
		if strings.ContainsAny(it.Text, `/\`) { // a filter may lead into another directory
			root, only = r.Abs(joinPath(root, it.With(effect.Glob(it.Text, effect.GlobStarWithDot).Text))), nil
		}
	}
	base := path.Base(root.Text)
	isPattern := strings.ContainsAny(base, effect.GlobStarWithDot+effect.GlobChar)
	globs := patterns(literal(strings.NewReplacer(effect.GlobStarWithDot, "*", effect.GlobChar, "?").Replace(base)))
	var elsewhere value
	switch {
	case isPattern && l.recurse && only == nil && namesNotes(globs):
		root, only = root.Parent(), globs
	case isPattern && (l.recurse || base == effect.GlobStarWithDot):
		root = root.Parent()
	case isPattern, root.Known() && (r.IsFile(root.Text) || namesNotes(globs)) && !l.recurse:
		r.Stat(root)
		return file(root).loosened()
	case l.recurse && root.Known() && namesNotes(globs) && !r.Exists(root): // a name is searched for below its directory
		root, only = root.Parent(), globs
	case l.recurse && root.Known() && !r.Exists(root) && !r.IsFile(root.Text):
		elsewhere = file(effect.Below(root.Parent(), &effect.Filter{Only: globs, SkipRoot: true, Follow: true}))
		r.Stat(elsewhere.items[0].word)
	}
	filter := &effect.Filter{Only: only, Skip: patterns(l.exclude), OnlyDirs: l.onlyDirectories, SkipRoot: true, Follow: true}
	filter.OnlyFiles = !l.onlyDirectories && (l.files || namesNotes(only))
	if !l.recurse {
		filter.MaxDepth = 1
	}
	found := effect.Below(root, filter)
	if !l.recurse && len(only) == 1 && filter.Skip == nil && !l.onlyDirectories {
		found = joinPath(root, effect.Glob(only[0], effect.GlobStarWithDot))
	}
	r.Stat(found)
	return file(found).or(elsewhere).loosened()
}

func getChildItem(c *invocation) {
	if !c.given("path") {
		c.bound["path"] = literal(".")
	}
	for _, p := range c.paths() {
		c.out = c.out.or(c.children(p, c.listing()))
	}
	if c.maybeOn("name") && !c.listing().recurse {
		c.out = c.out.each(func(it item) value { return leaf(it.word) })
	}
}

// selected returns the path parameters, narrowed by -Filter and -Include.
func (c *invocation) selected() []drivePath {
	var all []drivePath
	for _, p := range c.paths() {
		if l := c.listing(); p.drive == "" && strings.HasSuffix(p.path.Text, "/"+effect.GlobStarWithDot) && (c.given("filter") || c.given("include")) {
			all = append(all, c.resolvePaths(c.children(p, l), false)...)
		} else {
			all = append(all, p)
		}
	}
	return all
}

// narrow applies a test such as { $_.Extension -eq '.md' } to the files of a walk.
func narrow(files value, property, op string, operand *syntax.Node) value {
	globs := patterns(literal(operand.Text))
	property, op = strings.ToLower(property), strings.ToLower(op)
	if operand.Kind != syntax.Literal && operand.Kind != syntax.Bare || globs == nil || op != "eq" && op != "like" || !program.ContainsField(property, "name extension") {
		return files
	}
	if property == "extension" {
		globs[0] = "*" + globs[0]
	}
	return files.each(func(it item) value {
		if it.kind == kindFile && it.Filter != nil && it.Filter.Only == nil && strings.HasSuffix(it.Text, effect.GlobRecursive) {
			narrowed := *it.Filter
			narrowed.Only, narrowed.OnlyFiles = globs, narrowed.OnlyFiles || namesNotes(globs) && !narrowed.OnlyDirs
			it.Filter = &narrowed
		}
		return one(it)
	})
}

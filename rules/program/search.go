package program

import (
	"regexp"
	"slices"
	"strings"

	"gryphon/internal/base/collections"
	"gryphon/rules/effect"
)

// Programs that list or search files.
var searchRows = []programSpec{
	{names: "grep egrep fgrep rgrep zgrep zegrep zfgrep zstdgrep lzgrep bzgrep xzgrep pcregrep pcre2grep pdfgrep ugrep ug", run: grep, options: grepOptions +
		"r|recursive R|dereference-recursive S d|directories= D|devices= include= exclude= exclude-dir= exclude-from=read label= binary-files= color|colour? " +
		"L|files-without-match group-separator= z|null-data Z|null filter=!inline-code"},
	{names: "rg rga", run: rg, options: grepOptions + "g|glob= iglob= t|type= T|type-not= type-add= .|hidden u|unrestricted L|follow files files-without-match " +
		"d|max-depth|maxdepth= M|max-columns= j|threads= r|replace= pre=helper pre-glob= hostname-bin=helper ignore-file=read color= colors= sort= sortr= " +
		"max-filesize= encoding= engine= S|smart-case U|multiline passthru|passthrough context-separator= path-separator= count-matches"},
	{names: "ag ack pt sift", run: silverSearcher, options: "G|file-search-regex= g= ignore|ignore-dir= pager=helper A= B= C= m= depth= hidden u|unrestricted l|files-with-matches c|count"},
	{names: "fd fdfind", raw: true, run: fd},
	{names: "find bfs", raw: true, run: find},
	{names: "ls dir vdir", run: ls, options: "R|recursive d|directory a|all A|almost-all I|ignore= hide= w|width= color? time-style= sort= format= block-size= L|dereference"},
	{names: "eza exa lsd", run: ls, options: "R|recurse|recursive|T|tree d|list-dirs a|all I|ignore-glob= L|level|depth= s|sort= color="},
	{names: "tree", run: tree, options: "L= I= P= o=write a d l R!unknown-target H= T= filelimit= charset= sort= timefmt= fromfile"},
	{names: "du dust dua gdu ncdu", run: du, options: "d|max-depth= s|summarize a|all exclude= I= X|exclude-from=read B|block-size= t|threshold= files0-from=names o=write"},
	{names: "locate plocate mlocate", run: func(c *invocation) { c.List(effect.Below(word{Text: "/"}, nil)) }},
	{names: "mdfind", singleDash: true, options: "onlyin= name=", run: func(c *invocation) { c.List(effect.Below(c.valueOr("onlyin", word{Text: "/"}), nil)) }},
	{names: "fzf sk", options: "preview=code bind=!inline-code f|filter= q|query=", filter: true},
	{names: "inotifywait fswatch", options: "e|event= o|outfile=write format= t=", operands: "walk*"},
}

const grepOptions = "e|regexp= f|file=read A|after-context= B|before-context= C|context= m|max-count= i|ignore-case v|invert-match F|fixed-strings " +
	"E|extended-regexp P|perl-regexp l|files-with-matches c|count q|quiet|silent o|only-matching n|line-number H|with-filename b|byte-offset "

// dialect is a notation for regular expressions.
type dialect int

const (
	basic dialect = iota
	extended
	perlLike
	fixed
)

// goPattern rewrites a pattern for Go's regexp so that it matches at least as much. It returns "" if it cannot.
func goPattern(pattern string, d dialect) string {
	switch {
	case len(pattern) > 512 || effect.IndexPlaceholder(pattern) >= 0 || ContainsAnySubstring(pattern, "\n", "{,"):
		return ""
	case d == fixed:
		return regexp.QuoteMeta(pattern)
	case d == perlLike:
		return strings.NewReplacer(`\\`, `\\`, `\<`, "", `\>`, "").Replace(pattern)
	}
	var b strings.Builder
	for s := (scanner{text: pattern}); !s.done(); s.at++ {
		start, char := s.at, s.peek()
		if char == '[' {
			s.skipClass()
			b.WriteString(strings.ReplaceAll(pattern[start:min(s.at+1, len(pattern))], `\`, `\\`))
			continue
		}
		escaped := char == '\\'
		if escaped {
			s.at++
			char = s.peek()
		}
		switch operator := strings.IndexByte("|(){}+?", char) >= 0; {
		case operator && escaped == (d == basic):
			b.WriteByte(char)
		case escaped && (char == '<' || char == '>'):
		case escaped && isWordByte(char) && strings.IndexByte("wWsSbB", char) < 0, char == '`' || char == '\'' && escaped:
			return ""
		case escaped || operator:
			b.WriteString(`\` + string([]byte{char}))
		case d == basic && (char == '^' && start > 0 || char == '$' && s.at < len(pattern)-1):
			b.WriteString(`(?:\` + string(char) + "|" + string(char) + ")") // an anchor only next to a group or "\|"
		default:
			b.WriteByte(char)
		}
	}
	return b.String()
}

// takePatterns separates a search's patterns from its files, and notes them in the filter.
func (c *invocation) takePatterns(filter *effect.Filter, d dialect) (files []word) {
	patterns, files := c.values("e"), c.operands
	if !c.hasAny("e f files") && len(files) > 0 {
		patterns, files = files[:1], files[1:]
	}
	if c.has("F") || c.name == "fgrep" {
		d = fixed
	}
	alternatives := collections.Map(patterns, func(pattern word) string { return goPattern(pattern.Text, d) })
	if len(alternatives) > 0 && !slices.Contains(alternatives, "") && !c.hasAny("v f L files-without-match passthru U z") {
		if filter.Match = strings.Join(alternatives, "|"); c.hasAny("i y S") {
			filter.Match = "(?i)" + filter.Match
		}
		filter.Context = c.hasAny("A B C 1 2 3 4 5 6 7 8 9")
		if c.has("c") && c.name != "git grep" && (c.name != "rg" || c.has("include-zero")) { // it prints a count for every file
			filter.Match = ""
		} else if !ContainsField(c.name, "grep egrep fgrep rgrep rg ag ack") && c.name != "git grep" { // it may search inside archives and PDFs
			filter.Match += `|\x00|^%PDF`
		}
	}
	return files
}

// searches records a search of files, and works out what it prints.
func (c *invocation) searches(files []word, namesOnly bool) {
	quiet := namesOnly || c.hasAny("c q count-matches")
	for _, file := range files {
		if quiet {
			c.apply("peek", file)
		} else {
			c.apply("read", file)
		}
	}
	switch {
	case namesOnly && len(files) > 0:
		// Whoever reads these files next gets all of their lines.
		c.out = effect.Lines()
		for _, file := range files {
			if file.Filter != nil {
				whole := *file.Filter
				whole.Context, file.Filter = true, &whole
			}
			c.out.Words = append(c.out.Words, file)
		}
	case c.has("c") && len(files) <= 1 && (len(files) == 0 || files[0].Filter == nil):
		printsName(c)
	case len(files) > 0 || c.Stdin.Form == effect.Opaque:
	case c.has("o"):
		c.out = c.reworded()
	case !c.hasAny("n H b r"):
		c.out = effect.Lines(c.Stdin.Items()...)
	}
}

// matching narrows files that an earlier walk found to those that a search matches.
func matching(files []word, search *effect.Filter) []word {
	files = slices.Clone(files)
	for i, file := range files {
		if file.Filter != nil && file.Filter != search && search.Match != "" {
			filter := *file.Filter
			filter.Match, filter.Context = search.Match, search.Context
			files[i].Filter = &filter
		}
	}
	return files
}

func grep(c *invocation) {
	d := basic
	if c.has("P") || strings.HasPrefix(c.name, "pcre") {
		d = perlLike
	} else if c.has("E") || strings.Contains(c.name, "egrep") || strings.HasPrefix(c.name, "ug") {
		d = extended
	}
	filter := &effect.Filter{OnlyFiles: true, Follow: c.hasAny("R S")}
	files := c.takePatterns(filter, d)
	// The last option that fits a name decides; if none does, the opposite of the first.
	includesFirst := false
	for _, g := range c.parsedOptions {
		switch glob := strings.ReplaceAll(g.value.Text, "{", `\{`); {
		case g.name == "include":
			if includesFirst = includesFirst || filter.Skip == nil && !c.has("exclude-from"); includesFirst {
				filter.Only = append(filter.Only, glob[strings.LastIndexByte(glob, '/')+1:])
			}
			filter.Skip = []string{}
		case strings.Contains(strings.TrimSuffix(glob, "/"), "/"):
		case g.name == "exclude":
			filter.Skip = append(filter.Skip, glob)
		case g.name == "exclude-dir":
			filter.Prune = append(filter.Prune, strings.TrimSuffix(glob, "/"))
		}
	}
	if directories, _ := c.value("d"); c.hasAny("r R") || c.name == "rgrep" || strings.HasPrefix(directories.Text, "rec") {
		files = below(orHere(files), filter)
	}
	c.searches(matching(files, filter), c.hasAny("l L"))
}

func rg(c *invocation) {
	template := effect.Filter{OnlyFiles: true, Follow: c.has("L")}
	files := c.takePatterns(&template, perlLike)
	if len(files) == 0 && (!c.Stdin.Piped || c.has("files")) {
		files = []word{here}
	}
	template.MaxDepth = depthOf(c.valueOr("d", word{}))
	roots := make([]word, len(files))
	for i, root := range files {
		filter := template
		if !c.has(".") && len(c.values("u")) < 2 {
			filter.SkipHidden()
		}
		for _, g := range c.parsedOptions {
			if g.name == "g" || g.name == "iglob" {
				filter.AddGlob(g.value.Text, root.Text)
			}
		}
		if types := c.texts("t"); len(types) > 0 && !c.has("type-add") && !slices.ContainsFunc(types, func(t string) bool { return t != "md" && t != "markdown" }) {
			filter.Only = append(filter.Only, "*.md", "*.markdown", "*.md?", "*.mdown", "*.mdwn", "*.mkd*")
		} else if len(types) > 0 {
			filter.Only = nil
		}
		if roots[i] = effect.Below(root, &filter); c.has("files") {
			c.List(roots[i])
		}
	}
	if c.has("files") {
		c.out = effect.Lines(roots...)
		return
	}
	c.searches(matching(roots, &template), c.hasAny("l files-without-match"))
}

func silverSearcher(c *invocation) {
	filter := &effect.Filter{OnlyFiles: true}
	files := c.operands
	if !c.has("g") {
		if files = c.takePatterns(filter, perlLike); filter.Match != "" {
			filter.Match = "(?i)" + filter.Match
		}
	}
	if !c.hasAny("hidden u") && c.name != "ack" {
		filter.SkipHidden()
	}
	filter.Prune = append(filter.Prune, c.texts("ignore")...)
	c.searches(below(orHere(files), filter), c.hasAny("l g"))
}

var fdOptions = programSpec{options: "e|extension= t|type= E|exclude= d|max-depth= min-depth= H|hidden u|unrestricted L|follow g|glob S|size= changed-within= changed-before= " +
	"search-path= base-directory=chdir c|color= j|threads= max-results= o|owner= ignore-file=read format="}

func fd(c *invocation) {
	var command []word
	if i := slices.IndexFunc(c.args, func(w word) bool {
		return strings.HasPrefix(w.Text, "--exec") || len(w.Text) > 1 && len(w.Text) < 6 && w.Text[0] == '-' && w.Text[1] != '-' && strings.ContainsAny(w.Text[len(w.Text)-1:], "xX")
	}); i >= 0 {
		if _, first, ok := strings.Cut(c.args[i].Text, "="); ok {
			command = []word{{Text: first}}
		}
		c.args, command = c.args[:i+1], append(command, c.args[i+1:]...)
	}
	c.parse(&fdOptions)
	c.applyOptions()
	if c.hasAny("x X") && command == nil {
		c.flag(effect.UnknownCode)
	}
	filter := &effect.Filter{Follow: c.has("L"), SkipRoot: true, OnlyFiles: slices.Equal(c.texts("t"), []string{"f"})}
	if !c.hasAny("H u") {
		filter.SkipHidden()
	}
	for _, extension := range c.texts("e") {
		filter.Only = append(filter.Only, "*."+strings.TrimPrefix(extension, "."))
	}
	if name := c.operand(0); filter.Only == nil && name != "" && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789 _-") == "" && !c.hasAny("p full-path") {
		filter.Only = []string{"*" + name + "*"}
	}
	for _, glob := range c.texts("E") {
		if len(c.operands) < 2 && !c.has("search-path") || !strings.Contains(strings.TrimPrefix(strings.TrimSuffix(glob, "/"), "**/"), "/") {
			filter.AddGlob("!"+glob, "")
		}
	}
	found := below(orHere(slices.Concat(c.operands[min(1, len(c.operands)):], c.values("search-path"))), filter)
	c.applyAll("list", found)
	c.out = effect.Lines(found...)
	if len(command) == 0 {
		return
	}
	if end := slices.Index(command, word{Text: ";"}); end >= 0 && end < len(command)-1 {
		c.flag(effect.UnknownCode)
	}
	marker := ""
	for i, arg := range command {
		command[i].Text = strings.NewReplacer("{.}", "{}", "{//}", "{}", "{/}", effect.AnyFileName, "{/.}", effect.AnyFileName).Replace(arg.Text)
		if command[i].Text != arg.Text || strings.Contains(arg.Text, "{}") {
			marker = "{}"
		}
	}
	c.out = c.runEach(command, marker, found)
}

func ls(c *invocation) {
	ignored := c.texts("I")
	filter := &effect.Filter{MaxDepth: 1, Skip: ignored, Prune: slices.Clone(ignored), Follow: c.has("L")}
	if c.has("R") {
		filter.MaxDepth = 0
	}
	all := c.hasAny("a A f")
	if !all {
		filter.SkipHidden()
	}
	var names []word
	for _, path := range orHere(c.operands) {
		if c.has("d") {
			c.Stat(path)
		} else {
			c.List(effect.Below(path, filter))
		}
		switch {
		case c.has("d") || !path.Known() || c.IsFile(c.Abs(path).Text):
			names = append(names, path)
		case all:
			names = append(names, word{Text: effect.GlobStarWithDot})
		case path == here:
			names = append(names, word{Text: effect.GlobStar})
		default:
			names = append(names, word{Text: effect.AnyFileName})
		}
	}
	if !c.hasAny("l R g n o s i m") {
		c.out = effect.Lines(names...)
	}
}

func depthOf(w word) int {
	if len(w.Text) != 1 {
		return 0
	}
	return max(0, strings.IndexByte("0123456789", w.Text[0]))
}

func tree(c *invocation) {
	filter := &effect.Filter{OnlyDirs: c.has("d"), Follow: c.has("l"), MaxDepth: depthOf(c.valueOr("L", word{}))}
	for _, patterns := range c.texts("I") {
		filter.Skip = append(filter.Skip, strings.Split(patterns, "|")...)
	}
	if filter.Prune = slices.Clone(filter.Skip); !c.has("a") {
		filter.SkipHidden()
	}
	if c.has("fromfile") {
		c.applyOperands("read*")
	}
	c.applyAll("list", below(orHere(c.operands), filter))
}

func du(c *invocation) {
	if c.has("s") && c.name == "du" {
		c.applyAll("stat", orHere(c.operands))
		return
	}
	excluded := slices.Concat(c.texts("exclude"), c.texts("I"))
	filter := &effect.Filter{OnlyDirs: !c.has("a") && c.name == "du", MaxDepth: depthOf(c.valueOr("d", word{})), Skip: excluded, Prune: excluded}
	c.applyAll("list", below(orHere(c.operands), filter))
}

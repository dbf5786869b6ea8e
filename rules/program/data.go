package program

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gryphon/rules/effect"
)

// Programs that query structured data.
var dataRows = []programSpec{
	{names: "jq gojq jaq", run: jq, options: "f|from-file arg|argjson== slurpfile|rawfile|argfile==read args|jsonargs indent= L|library-path= i|in-place"},
	{names: "yq tomlq xq", run: yq, options: "i|inplace|in-place o|output-format= p|input-format= I|indent= f|front-matter= s|split-exp=!unknown-target from-file=!script " +
		"arg|argjson== expression="},
	{names: "dasel", options: "f|file=read o|out=write", run: func(c *invocation) {
		if ContainsField(c.operand(0), "put delete") {
			c.applyAll("write", c.values("f"))
		}
	}},
	{names: "xmllint", singleDash: true, options: "o|output=write xpath= schema=source shell!inline-code", operands: "source*"},
	{names: "xsltproc", singleDash: true, ruleID: effect.Script},
	{names: "csvcut csvlook csvstat csvgrep csvsort csvjson csvjoin csvformat csvstack in2csv gron htmlq pup", options: "c|columns= m|match= r|regex= d|delimiter=", operands: "source*", impure: true},
	{names: "xsv qsv csvtk xan", options: "o|output|out-file=write", operands: "text read*", changes: true},
	{names: "mlr", raw: true, run: miller},
	{names: "sqlite3 sqlite duckdb", singleDash: true, options: "cmd|c|s= init=!script separator= newline= nullvalue= readonly A!unknown-target", run: sqlite},
}

func jq(c *invocation) {
	if len(c.operands) == 0 {
		return
	}
	if c.has("f") {
		c.Read(c.operands[0])
		c.Read(effect.Unknown) // whatever that program imports
	}
	c.checkQuery(c.operand(0))
	if !c.has("f") {
		c.jqImports(c.operand(0))
	}
	if !c.has("args") {
		c.editsIf(c.has("i"), c.operands[1:])
	}
}

var jqImport = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:import|include)\s*"([^"\\]*)"(?:\s*as\s*\$?\w+)?\s*(?:\{\s*"?search"?\s*:\s*"([^"\\]*)"\s*\})?\s*;`)
})

// jqImports reads the files of the directives that start a query, as in: import "data" as $d {search: "directory"};
func (c *invocation) jqImports(query string) {
	if !HasAnyPrefix(strings.TrimSpace(query), "import", "include", "module", "#") {
		return
	}
	imports := jqImport().FindAllStringSubmatch(query, -1)
	if len(imports) != strings.Count(query, "import")+strings.Count(query, "include") {
		c.flag(effect.InlineCode)
	}
	for _, found := range imports {
		dirs := append(c.texts("L"), ".")
		if home, ok := strings.CutPrefix(found[2], "~/"); ok {
			dirs = append(dirs, c.Home+"/"+home)
		} else if found[2] != "" {
			dirs = append(dirs, found[2])
		}
		if !strings.Contains(found[0], "$") {
			c.Flag(effect.Script, found[1]+".jq") // a module has imports of its own
		}
		for _, dir := range dirs {
			c.Read(word{Text: dir + "/" + found[1] + ".json"})
			c.Read(word{Text: dir + "/" + found[1] + "/" + path.Base(found[1]) + ".json"})
		}
	}
}

// checkQuery looks for the ways in which a jq or yq query reaches past its input.
func (c *invocation) checkQuery(query string) {
	if ContainsAnySubstring(query, "env", "$ENV", "import ") {
		c.Impure = true
	}
	if c.name != "yq" {
		return
	}
	if ContainsAnySubstring(query, "system(", "eval(") {
		c.flag(effect.InlineCode)
	}
	for _, after := range strings.Split(query, "load")[1:] {
		if name, args, ok := strings.Cut(after, "("); ok && (name == "" || name[0] == '_') {
			if parts := strings.SplitN(args, `"`, 3); len(parts) == 3 && parts[0] == "" && strings.HasPrefix(parts[2], ")") {
				c.Read(word{Text: parts[1]})
			} else {
				c.Read(effect.Unknown)
			}
		}
	}
}

func yq(c *invocation) {
	files := c.operands
	if ContainsField(c.operand(0), "e eval ea eval-all") {
		files = files[1:]
	}
	query, given := c.value("expression")
	if !given && len(files) > 0 {
		// A lone operand is the file if there is one by that name.
		if query = files[0]; len(files) > 1 || !c.IsExistingPath(query) && query.Known() {
			files = files[1:]
		}
	}
	c.checkQuery(query.Text)
	c.editsIf(c.has("i"), files)
}

func miller(c *invocation) {
	c.MayHaveSideEffects = true
	inPlace := slices.ContainsFunc(c.args, func(w word) bool { return w.Text == "-I" })
	for _, arg := range c.args {
		switch text := arg.Text; {
		case ContainsAnySubstring(text, "system", "exec") || strings.HasPrefix(text, "--prepipe"):
			c.flag(effect.InlineCode)
		case ContainsField(text, "tee split") ||
			strings.Contains(text, ">") && ContainsAnySubstring(text, "tee", "emit", "print", "dump"):
			c.flag(effect.UnknownTarget)
		case strings.Contains(text, ".") && !strings.ContainsAny(text, "$,"):
			c.editsIf(inPlace, []word{arg})
		}
	}
}

func sqlite(c *invocation) {
	c.MayHaveSideEffects = true
	if len(c.operands) == 0 {
		c.operands = []word{{}}
	}
	sql := effect.Join(slices.Concat(c.values("cmd"), c.operands[1:], c.stdinUnless(len(c.operands) > 1)), "\n")
	text := strings.ToLower(sql.Text)
	switch {
	case sql.Unbounded(), ContainsAnySubstring(text, ".sh", ".sy", ".loa", ".rea", ".out",
		".once", ".imp", ".sav", ".back", ".rest", ".ex", ".ar", ".cl", ".op", ".log", ".cd",
		"writefile", "readfile", "load_extension", "edit(", "fsdir", "attach ", "vacuum into", "copy ", "install ", "read_text", "read_blob", "://"):
		c.flag(effect.InlineCode)
	case ContainsAnySubstring(text, "drop ", "delete from"):
		c.flag(effect.DeleteFiles)
	}
	c.editsIf(ContainsAnySubstring(text, "insert ", "update ", "create ", "alter ", "replace ", "vacuum"), c.operands[:1])
}

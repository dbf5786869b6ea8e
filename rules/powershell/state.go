package powershell

import (
	"strings"

	"gryphon/internal/base/collections"
	"gryphon/rules/effect"
	"gryphon/rules/program"
)

// state is what earlier statements leave for later ones. Except for a plain
// assignment outside every branch, a variable keeps each value it was ever
// given, so no jump, error or scope can bring back one that was forgotten.
type state struct {
	variables map[string]variable
	assigned  []string // variables that became sure in the open branches
	dirs      value    // where the location may be
	exits     value    // where it may have been when a branch was left early
	pushed    []pushed

	branches  int // how many are open
	trying    int
	growth    int // counts the times that something gained a value
	widening  bool
	recursing bool
}

type variable struct {
	value
	sure bool // it is set on every way here
}

type pushed struct {
	dirs     value
	branches int
}

// either reads branches of which one runs.
func (r *analyzer) either(branches ...func()) {
	outer := r.Scope
	defer func() { r.Scope = outer }()
	if r.Scope = r.Nested(); !r.ConsumeSteps(1) {
		return
	}
	start, mark := r.dirs, len(r.assigned)
	var ends value
	var times map[string]int
	r.branches++
	for i, branch := range branches {
		r.dirs = start
		branch()
		ends = ends.or(r.dirs)
		names := r.assigned[mark:]
		r.assigned = r.assigned[:mark]
		for _, key := range names {
			if !r.variables[key].sure {
				continue
			}
			collections.SetEntry(&times, key, times[key]+1)
			sure := i == len(branches)-1 && times[key] == len(branches)
			if r.variables[key] = (variable{r.variables[key].value, sure}); sure {
				defer func() { r.assigned = append(r.assigned, key) }()
			}
		}
	}
	if r.dirs = ends.or(r.exits); r.branches == 1 {
		r.exits = value{}
	}
	r.branches--
}

func (r *analyzer) maybe(branch func()) { r.either(branch, func() {}) }

// repeat reads a loop's body until it teaches nothing new.
func (r *analyzer) repeat(body func()) {
	const maxRounds = 4
	outer := r.widening
	for range maxRounds {
		growth, dirs := r.growth, r.dirs
		r.maybe(body)
		if r.dirs = r.grown(dirs, r.dirs); r.growth == growth || !r.ConsumeSteps(1) {
			break
		}
		r.widening = true
	}
	r.widening = outer
}

// grown is old with more values. From a loop's second round on, only a rough
// outline of them is added, so that the loop settles.
func (r *analyzer) grown(old, more value) value {
	r.ConsumeSteps(len(old.items) * len(more.items) / 64)
	all := old.or(more)
	if len(all.items) > len(old.items) && r.widening {
		fresh := value{items: all.items[len(old.items):]}
		all = old.or(fresh.each(func(it item) value {
			if it.kind != kindText && it.kind != kindFile {
				return one(it)
			}
			return piece(it.word)
		}))
	}
	if len(all.items) > len(old.items) {
		r.growth++
	}
	return all
}

func (r *analyzer) set(key string, v value) {
	if old, ok := r.variables[key]; ok {
		v = r.grown(old.value, v)
	}
	r.replace(key, v)
}

func (r *analyzer) replace(key string, v value) {
	if !r.variables[key].sure && r.branches > 0 {
		r.assigned = append(r.assigned, key)
	}
	r.variables[key] = variable{v, true}
}

// shadow gives an automatic variable a value until the returned function is called.
func (r *analyzer) shadow(key string, v value) (restore func()) {
	old, ok := r.variables[key]
	r.variables[key] = variable{v, true}
	return func() {
		if r.variables[key] = old; !ok {
			delete(r.variables, key)
		}
	}
}

// splitVariable separates a variable's drive from its folded name, and drops its scope.
func splitVariable(written string) (drive, key string) {
	key = strings.ToLower(written)
	drive, rest, qualified := strings.Cut(key, ":")
	switch {
	case key == "psitem":
		return "", "_"
	case !qualified:
		return "", key
	case program.ContainsField(drive, "global script local private using variable"):
		return splitVariable(rest)
	}
	return drive, key
}

func (r *analyzer) get(written string) value {
	drive, key := splitVariable(written)
	v, ok := r.variables[key]
	if v.added != nil && len(v.added.keys) > 0 {
		v.value = v.or(v.added.all())
	}
	switch {
	case v.sure:
		return v.value
	case ok:
		return v.or(r.inherited(drive, key))
	case drive != "" && drive != "env":
		r.eachPath(literal(written), false, func(p drivePath) { r.touch(p, "read") })
	}
	return r.inherited(drive, key)
}

func (r *analyzer) inherited(drive, key string) value {
	if drive == "env" {
		return text(program.WindowsVariable(r.Scope, key[len("env:"):]))
	}
	switch key {
	case "null":
		return value{}
	case "true", "false":
		return literal(key)
	case "?", "lastexitcode", "pid":
		return number
	case "home":
		return text(program.WindowsVariable(r.Scope, "USERPROFILE"))
	case "pwd":
		return r.location()
	case "profile":
		return literal(r.Home + "/Documents/PowerShell/Microsoft.PowerShell_profile.ps1")
	case "pshome":
		return literal("C:/Program Files/PowerShell/7")
	}
	return unknown
}

// assignVariable forgets the earlier values only if the assignment is certain to happen.
func (r *analyzer) assignVariable(written string, v value, certain bool) {
	drive, key := splitVariable(written)
	switch {
	case key == "null" || key == "":
		return
	case drive == "env":
		for _, w := range v.words() {
			program.SetWindowsVariable(r.Scope, key[len("env:"):], w)
		}
	case drive != "":
		r.eachPath(literal(written), false, func(p drivePath) { r.emit(p, v) })
		return
	case program.ContainsField(key, "ofs psdefaultparametervalues psmoduleautoloadingpreference executioncontext"):
		r.Flag(effect.Environment, "$"+written)
	case program.ContainsField(key, "home pwd pshome true false") || !certain && !r.variables[key].sure && key == "profile":
		v = v.or(r.inherited("", key))
	}
	if certain && r.branches == 0 && key == strings.ToLower(written) {
		r.replace(key, v)
	} else {
		r.set(key, v)
	}
}

// assignNamed is for commands that take a variable's name as an argument.
func (r *analyzer) assignNamed(names, v value) {
	for _, it := range names.items {
		if !it.Known() || strings.ContainsAny(it.Text, "*?[") {
			r.Flag(effect.Environment, "a variable named "+it.String())
		}
		r.assignVariable(strings.TrimPrefix(it.Text, "+"), v, false)
	}
}

func (r *analyzer) location() value {
	return r.dirs.each(func(dir item) value { return file(dir.word) })
}

// moveTo changes the location. The command goes on in the old one if the new one is missing.
func (r *analyzer) moveTo(paths value, wildcards bool) {
	var dirs value
	for _, it := range paths.items {
		if it.Text == "-" || it.Text == "+" {
			it = unknown.items[0]
		}
		r.eachPath(one(it), wildcards, func(p drivePath) {
			dirs = dirs.or(text(p.qualified()))
			if it.kind != kindFile && !strings.HasSuffix(p.path.Text, "/..") && (p.drive != "" || !r.Exists(p.path)) {
				dirs = dirs.or(r.dirs)
			}
		})
	}
	const maxDirs = 16
	if len(dirs.items) > maxDirs {
		dirs = unknown
	}
	if r.trying > 0 {
		r.exits = r.exits.or(r.dirs).or(dirs)
	}
	if len(dirs.items) > 0 {
		r.dirs = dirs
	}
}

func (r *analyzer) popLocation() {
	last := len(r.pushed) - 1
	if last >= 0 && r.pushed[last].branches == r.branches {
		r.dirs, r.pushed = r.pushed[last].dirs, r.pushed[:last]
		return
	}
	for i := 0; i <= last && r.ConsumeSteps(1); i++ {
		r.dirs = r.dirs.or(r.pushed[i].dirs)
	}
}

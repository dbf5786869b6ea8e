package bash

import (
	"slices"
	"strings"

	"gryphon/internal/base/collections"
	"gryphon/rules/effect"
	"gryphon/rules/program"
)

// value is everything that a variable may hold: a list of alternatives, each of
// which is an array. A plain string is an array of one.
type value [][]word

// maxAlternatives is how many values are tracked before a variable counts as unknown.
const maxAlternatives = 32

// The shell's own state is kept among the variables, so that it follows branches too.
const (
	dirKey      = "<dir>"
	dirStackKey = "<dirs>"
	lastPipeKey = "<lastpipe>"
	functionKey = "<function>" // and its name: holds the empty array while the function is surely defined
	physicalKey = "<physical>"
)

var unknown = scalar(effect.Unknown)

func scalar(w word) value { return value{{w}} }

func oneOf(words []word) value {
	var v value
	for _, w := range words {
		v = v.or(scalar(w))
	}
	if v == nil {
		return scalar(word{})
	}
	return v
}

func (v value) has(alternative []word) bool {
	// Words are compared by Equal, since the second iteration of a loop allocates an equal filter.
	return slices.ContainsFunc(v, func(a []word) bool { return slices.EqualFunc(a, alternative, word.Equal) })
}

func (v value) or(other value) value {
	for _, alternative := range other {
		if !v.has(alternative) {
			v = append(slices.Clip(v), alternative)
		}
	}
	if len(v) > maxAlternatives {
		return unknown
	}
	return v
}

// covers reports whether v already allows for everything in other.
func (v value) covers(other value) bool {
	return v.has(unknown[0]) || !slices.ContainsFunc(other, func(a []word) bool { return !v.has(a) })
}

// variables holds the shell's state, with a journal so that a branch costs
// only as much as it changes.
type variables struct {
	values  map[string]value
	journal []change
	altered map[string]bool // declared read-only, so an assignment may not take effect
	skips   int             // how many break, continue and return commands were seen
	failed  bool            // a cd that was checked may have failed
}

type change struct {
	name string
	old  value // nil if it was not set
}

// outcome is what a branch left in the variables that it changed.
type outcome map[string]value

func (v *variables) mark() int { return len(v.journal) }

func (v *variables) isSet(name string) bool { return v.values[name] != nil }

func (v *variables) set(name string, to value) {
	v.journal = append(v.journal, change{name, v.values[name]})
	collections.SetEntry(&v.values, name, to)
}

func (v *variables) rollBack(mark int) {
	for _, c := range slices.Backward(v.journal[mark:]) {
		v.values[c.name] = c.old
	}
	v.journal = v.journal[:mark]
}

func (r *analyzer) since(mark int) outcome {
	if mark == r.mark() || !r.ConsumeSteps((r.mark()-mark)/4) {
		return nil
	}
	o := outcome{}
	for _, c := range r.journal[mark:] {
		o[c.name] = r.get(c.name)
	}
	return o
}

// merge makes the state that of any one of the outcomes.
func (r *analyzer) merge(outcomes []outcome) {
	merged, count := outcome{}, map[string]int{}
	for _, o := range outcomes {
		for name, v := range o {
			merged[name] = merged[name].or(v)
			count[name]++
		}
	}
	for name, v := range merged {
		if count[name] < len(outcomes) {
			v = v.or(r.get(name))
		}
		r.set(name, v)
	}
}

// weaken allows for the changes since mark not having happened, and returns the
// variables that may now hold something that they could not hold before.
func (r *analyzer) weaken(mark int) (changed []string) {
	if mark == r.mark() || !r.ConsumeSteps((r.mark()-mark)/4) {
		return nil
	}
	before, between := outcome{}, outcome{}
	var names []string
	for _, c := range r.journal[mark:] {
		if c.old == nil {
			c.old = r.inherited(c.name)
		}
		if before[c.name] == nil {
			before[c.name], names = c.old, append(names, c.name)
		} else if r.skips > 0 {
			between[c.name] = between[c.name].or(c.old) // control may have left while it held this
		}
	}
	for _, name := range names {
		now := r.get(name).or(between[name])
		if !before[name].covers(now) {
			changed = append(changed, name)
		}
		r.set(name, before[name].or(now))
	}
	return changed
}

func (r *analyzer) get(name string) value {
	if v := r.values[name]; v != nil {
		return v
	}
	return r.inherited(name)
}

// inherited is what a variable holds if the command has not set it.
func (r *analyzer) inherited(name string) value {
	switch name {
	case dirKey:
		return scalar(r.Dir)
	case dirStackKey:
		return value{{}}
	case "PWD":
		return r.get(dirKey)
	case "HOME":
		if r.Home != "" {
			return scalar(word{Text: r.Home})
		}
	case "TMPDIR", "TEMP", "TMP":
		return scalar(word{Text: r.Temp})
	case "PATH":
		return scalar(word{Text: program.InheritedPath})
	case "IFS":
		return scalar(word{Text: " \t\n"})
	case "!":
		return scalar(word{Text: program.OwnJob})
	case "$", "?", "#", "RANDOM", "SRANDOM", "SECONDS", "LINENO", "UID", "EUID", "PPID", "BASHPID", "EPOCHSECONDS", "USER", "LOGNAME", "HOSTNAME":
		return scalar(word{Text: effect.AnyFileName})
	}
	return unknown
}

// assign is an assignment that the script itself makes.
func (r *analyzer) assign(name string, to value) {
	if r.altered[name] {
		to = unknown
	}
	exported := name
	if r.isZsh() && (name == "path" || name == "fpath" || name == "cdpath") {
		exported = strings.ToUpper(name)
	}
	if r.isZsh() && (name == "functions" || name == "commands" || strings.HasSuffix(name, "aliases")) {
		r.Flag(effect.Environment, name)
	}
	for _, alternative := range to {
		for _, w := range alternative {
			program.SetVariable(r.here(), exported, w)
		}
	}
	r.set(name, to)
}

// choices steps through every combination of the alternatives that one command uses.
type choices struct {
	picked, counts []int
	next           int
	byName         map[string]int
}

// eachChoice calls f until every combination has had its turn.
func (r *analyzer) eachChoice(f func()) {
	outer := r.choices
	var c choices
	for r.ConsumeSteps(1) {
		c.next, c.byName = 0, nil
		r.choices = &c
		f()
		last := len(c.picked) - 1
		for last >= 0 && c.picked[last] >= c.counts[last]-1 {
			last--
		}
		if last < 0 {
			break
		}
		c.picked[last]++
		c.picked, c.counts = c.picked[:last+1], c.counts[:last+1]
	}
	r.choices = outer
}

// choose picks one of n alternatives. Equal names get equal picks within a command.
func (r *analyzer) choose(name string, n int) int {
	c := r.choices
	if n <= 1 {
		return 0
	}
	if i, ok := c.byName[name]; ok && i < n {
		return i
	}
	if c.next == len(c.picked) {
		c.picked, c.counts = append(c.picked, 0), append(c.counts, n)
	}
	i := min(c.picked[c.next], n-1)
	c.next++
	if name != "" {
		collections.SetEntry(&c.byName, name, i)
	}
	return i
}

// lookup returns the chosen alternative of a variable.
func (r *analyzer) lookup(name string) []word {
	v := r.get(name)
	if r.choices == nil && len(v) > 1 {
		return unknown[0]
	}
	return v[r.choose(name, len(v))]
}

// here is the scope with the chosen working directory.
func (r *analyzer) here() effect.Scope {
	s := r.Scope
	if r.isSet(dirKey) {
		s.Dir = r.lookup(dirKey)[0]
	}
	return s
}

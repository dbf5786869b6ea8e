package powershell

import (
	"slices"
	"strings"

	"gryphon/internal/base/collections"
	"gryphon/rules/effect"
	"gryphon/rules/powershell/syntax"
)

type word = effect.Word

// A value that outgrows these gains an unknown item in place of the excess.
const (
	maxItems = 128
	maxText  = 4096
)

type kind uint8

const (
	kindText kind = iota
	kindNumber
	kindDate
	kindFile // an object that stands for the path in its word
	kindScript
	kindTable
	kindType
)

// item is one object. Its word is what it turns into as text.
type item struct {
	word
	kind   kind
	script *syntax.Node
	table  *table
}

func (a item) equal(b item) bool {
	return a.kind == b.kind && a.script == b.script && a.table == b.table && a.Equal(b.word)
}

// value is what an expression gives. The zero value is $null.
type value struct {
	items []item
	loose bool   // any number of the items, in any order; otherwise exactly these
	added *table // for a list: what was put into it later, through any variable
}

// table holds every value that each field has had, under its folded name. One
// table serves all the objects that one place in the code makes.
type table struct {
	fields map[string]value
	keys   []string
	every  value // of all the fields
}

var (
	unknown = text(effect.Unknown)
	number  = one(item{word: word{Text: effect.AnyFileName}, kind: kindNumber})
	name    = literal(effect.AnyFileName)
	boolean = name
	date    = one(item{word: word{Text: effect.AnyFileName}, kind: kindDate})
)

func one(it item) value      { return value{items: []item{it}} }
func text(w word) value      { return one(item{word: w}) }
func literal(s string) value { return text(word{Text: s}) }
func file(w word) value      { return one(item{word: w, kind: kindFile}) }

func (v value) loosened() value {
	v.loose = true
	return v
}

// single returns the text of a value that is exactly one known item.
func (v value) single() (string, bool) {
	if len(v.items) != 1 || !v.items[0].Known() {
		return "", false
	}
	return v.items[0].Text, true
}

func (v value) blank() bool {
	return !slices.ContainsFunc(v.items, func(it item) bool { return strings.TrimSpace(it.Text) != "" })
}

func (v value) length() (bytes int) {
	for _, it := range v.items {
		bytes += len(it.Text)
	}
	return bytes
}

func (v value) has(it item) bool { return slices.ContainsFunc(v.items, it.equal) }

func (v value) hasKind(k kind) bool {
	return slices.ContainsFunc(v.items, func(it item) bool { return it.kind == k })
}

func (v value) isList() bool { return v.added != nil || len(v.items) > 1 }

// or is a value that may be either. It shares v's items if other adds none.
func (v value) or(other value) value {
	v.loose = v.loose || other.loose || len(v.items) > 1 || len(other.items) > 1
	if v.added == nil {
		v.added = other.added
	}
	v.items = slices.Clip(v.items)
	for _, it := range other.items {
		if len(v.items) > maxItems {
			break
		}
		if len(v.items) == maxItems {
			it = unknown.items[0]
		}
		if !v.has(it) {
			v.loose = v.loose || len(v.items) > 0
			v.items = append(v.items, it)
		}
	}
	return v
}

// then is v followed by next.
func (v value) then(next value) value {
	if len(next.items) == 0 && next.added == nil {
		return v
	}
	if len(v.items) == 0 {
		return next
	}
	if v.loose || next.loose || len(v.items)+len(next.items) > maxItems/4 {
		return v.or(next).loosened()
	}
	return value{items: slices.Concat(v.items, next.items)}
}

// each replaces every item by what change makes of it.
func (v value) each(change func(item) value) value {
	out := value{loose: v.loose}
	for _, it := range v.items {
		out = out.then(change(it))
	}
	out.loose = out.loose || v.loose
	return out
}

// words returns what a value can be as one string, in which a list's items are joined by spaces.
func (v value) words() []word { return v.joined(" ") }

func (v value) joined(separator string) []word {
	if v.loose && len(v.items) > 0 {
		words := collections.Map(v.items, func(it item) word { return it.word })
		if separator != " " {
			words = append(words, effect.Unknown)
		}
		return words
	}
	var joined word
	for i, it := range v.items {
		if i > 0 {
			joined = concat(joined, word{Text: separator})
		}
		joined = concat(joined, it.word)
	}
	return []word{joined}
}

func concat(a, b word) word {
	switch {
	case a.Text == "":
		return b
	case len(a.Text)+len(b.Text) > maxText:
		return effect.Unknown
	}
	return effect.Concat(a, b)
}

func choice(words []word) value {
	var v value
	for _, w := range words {
		v = v.or(text(w))
	}
	return v
}

// combine gives what join makes of every pair.
func (r *analyzer) combine(left, right []word, join func(a, b word) word) value {
	pairs := len(left) * len(right)
	if pairs > maxItems || !r.ConsumeSteps(pairs/4) {
		return unknown
	}
	var v value
	for _, a := range left {
		for _, b := range right {
			v = v.or(text(join(a, b)))
		}
	}
	return v
}

// piece stands for some part of a word, which is a mere name unless the word holds a path.
func piece(w word) value {
	if w.Unbounded() || strings.ContainsAny(w.Text, `/\:`) || strings.Contains(w.Text, "..") || strings.HasPrefix(w.Text, ".") {
		return unknown
	}
	return name
}

func (v value) pieces() value {
	var out value
	for _, it := range v.items {
		out = out.or(piece(it.word))
	}
	return out.loosened()
}

func (v value) stream() effect.Stream {
	if v.has(unknown.items[0]) {
		return effect.Stream{Piped: true}
	}
	s := effect.Lines(v.loosened().words()...)
	if len(v.items) == 1 && !v.loose {
		s = effect.Text(v.items[0].With(v.items[0].Text + "\n"))
	}
	s.Piped = true
	return s
}

func fromStream(s effect.Stream) value { return choice(s.Items()).loosened() }

// tableAt returns the table of the objects that a node makes.
func (r *analyzer) tableAt(n *syntax.Node) *table {
	if r.tables[n] == nil {
		r.tables[n] = &table{}
	}
	return r.tables[n]
}

func (r *analyzer) setField(t *table, key string, v value) {
	if _, ok := t.fields[key]; !ok && len(t.keys) >= maxItems {
		key = anyKey
	}
	r.ConsumeSteps(len(t.every.items) * len(v.items) / 64)
	t.every = t.every.or(v)
	old, ok := t.fields[key]
	if !ok {
		t.keys = append(t.keys, key)
		collections.SetEntry(&t.fields, key, v)
		if key == anyKey {
			r.growth++
		}
		return
	}
	t.fields[key] = r.grown(old, v)
}

// anyKey holds what was stored under a name that is not known, and a list's later items.
const anyKey = effect.AnyText

func (t *table) value() value { return one(item{word: effect.Unknown, kind: kindTable, table: t}) }

func (t *table) all() value { return t.every.loosened() }

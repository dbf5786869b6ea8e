package powershell

import (
	"strings"

	"gryphon/internal/base/collections"
	"gryphon/rules/effect"
	"gryphon/rules/powershell/syntax"
	"gryphon/rules/program"
)

// eval charges for large values, since all that is done with one takes longer.
func (r *analyzer) eval(n *syntax.Node) value {
	v := r.compute(n)
	size := len(v.items) * len(v.items)
	if n.Kind == syntax.Variable { // its text may be long, though its name is short
		size += v.length() / 2
	}
	if !r.ConsumeSteps(size / maxItems) {
		return unknown
	}
	return v
}

func (r *analyzer) compute(n *syntax.Node) value {
	switch n.Kind {
	case syntax.Literal, syntax.Bare:
		return literal(n.Text)
	case syntax.Number:
		return one(item{word: word{Text: n.Text}, kind: kindNumber})
	case syntax.Variable:
		return r.get(n.Text)
	case syntax.Template:
		v := literal("")
		for _, part := range n.Kids {
			v = r.combine(v.words(), r.eval(part).words(), concat)
		}
		return v
	case syntax.Block:
		return r.block(n.Kids)
	case syntax.List:
		return r.listAt(n, r.block(n.Kids))
	case syntax.Group:
		return r.group(n)
	case syntax.Script:
		r.meet(n)
		return one(item{word: effect.Unknown, kind: kindScript, script: n})
	case syntax.Table:
		t := r.tableAt(n)
		for i := 0; i < len(n.Kids); i += 2 {
			r.setField(t, fieldName(r.eval(n.Kids[i])), r.eval(n.Kids[i+1]))
		}
		return t.value()
	case syntax.Type:
		return one(item{word: word{Text: typeName(n.Text)}, kind: kindType})
	case syntax.Cast:
		return r.cast(n.Kids[0], r.eval(n.Kids[1]))
	case syntax.Unary:
		return r.unary(n)
	case syntax.Binary:
		v := r.eval(n.Kids[0])
		for _, op := range n.Kids[1:] {
			v = r.binary(op, v)
		}
		return v
	case syntax.Access:
		return r.access(n.Kids)
	case syntax.Assign:
		v := r.eval(n.Kids[1])
		if n.Text != "=" {
			v = r.operate(strings.TrimSuffix(n.Text, "="), r.eval(n.Kids[0]), v)
		}
		r.assign(n.Kids[0], v, n.Kids[1].Kind == syntax.Literal)
		return v
	case syntax.Pipeline:
		r.MayHaveSideEffects = r.MayHaveSideEffects || n.Text == "&"
		return r.pipeline(n.Kids)
	case syntax.Command, syntax.Redirected:
		return r.pipeline([]*syntax.Node{n})
	}
	return r.control(n)
}

func (r *analyzer) listAt(n *syntax.Node, v value) value {
	if v.added == nil {
		v.added = r.tableAt(n)
	}
	return v
}

func (r *analyzer) group(n *syntax.Node) value {
	outer := r.Scope
	r.Scope = r.Nested()
	defer func() { r.Scope = outer }()
	switch {
	case n.Text == "@(":
		return r.listAt(n, r.block(n.Kids))
	case n.Text == "(" && len(n.Kids) == 1 && r.ConsumeSteps(1):
		return r.eval(n.Kids[0])
	}
	return r.block(n.Kids)
}

func fieldName(key value) string {
	if s, ok := key.single(); ok {
		return strings.ToLower(s)
	}
	return anyKey
}

func (r *analyzer) assign(target *syntax.Node, v value, certain bool) {
	switch target.Kind {
	case syntax.Variable:
		r.assignVariable(target.Text, v, certain)
	case syntax.Cast:
		r.assign(target.Kids[1], r.cast(target.Kids[0], v), false)
	case syntax.List:
		for _, each := range target.Kids {
			r.assign(each, v.loosened(), false)
		}
	case syntax.Access:
		r.assignMember(target.Kids, v)
	default:
		r.Flag(effect.Unreadable, "an assignment to something that is no variable")
	}
}

const fileAttributes = "creationtime lastwritetime lastaccesstime creationtimeutc lastwritetimeutc lastaccesstimeutc attributes isreadonly unixfilemode"

func (r *analyzer) assignMember(chain []*syntax.Node, v value) {
	last := chain[len(chain)-1]
	owner, key := r.access(chain[:len(chain)-1]), fieldName(r.eval(last.Kids[0]))
	if _, root := splitVariable(chain[0].Text); root == "psdefaultparametervalues" {
		if !strings.HasSuffix(key, ":encoding") {
			r.Flag(effect.Environment, "$"+chain[0].Text)
		}
		return
	}
	if last.Kind == syntax.Index {
		r.store(owner, key, v)
		return
	}
	for _, it := range owner.items {
		switch {
		case it.kind == kindTable:
			r.setField(it.table, key, v)
		case it.kind == kindType && program.ContainsField(key, "outputencoding inputencoding securityprotocol title foregroundcolor backgroundcolor"):
		case it.kind == kindFile, program.ContainsField(key, fileAttributes):
			r.eachPath(one(it), false, func(p drivePath) { r.touch(p, "write") })
		case it.kind == kindType, key == anyKey:
			r.Flag(effect.InlineCode, "setting the property "+word{Text: key}.String())
		}
	}
}

// store puts a value into a list or a table.
func (r *analyzer) store(owner value, key string, v value) {
	if owner.added != nil {
		r.setField(owner.added, anyKey, v)
		return
	}
	for _, it := range owner.items {
		if it.kind == kindTable {
			r.setField(it.table, key, v)
		}
	}
}

func (r *analyzer) unary(n *syntax.Node) value {
	v := r.eval(n.Kids[0])
	switch n.Text {
	case "++", "--":
		r.assign(n.Kids[0], number, false)
	case ",":
		return r.listAt(n, v)
	case "join":
		return choice(v.joined(""))
	case "split":
		return r.split(v, " ")
	case "!", "not":
		return boolean
	}
	return number
}

func (r *analyzer) access(chain []*syntax.Node) value {
	v := r.eval(chain[0])
	for _, step := range chain[1:] {
		if !r.ConsumeSteps(1 + len(v.items) + v.length()/256) {
			return unknown
		}
		key := r.eval(step.Kids[0])
		switch step.Kind {
		case syntax.Index:
			v = index(v, key)
		case syntax.Member:
			if step.Text == "::" {
				v = r.staticProperty(v, fieldName(key))
			} else {
				v = property(v, fieldName(key))
			}
			if fieldName(key) == "historysavepath" { // typed passwords end up in that file
				r.Flag(effect.SecretStore, "the shell's history")
			}
		default:
			c := &member{analyzer: r, at: step, owner: v, name: fieldName(key)}
			c.args = collections.Map(step.Kids[1:], r.eval)
			if step.Text == "::" {
				v = c.callStatic()
			} else {
				v = c.call()
			}
		}
	}
	return v
}

func index(v, key value) value {
	if i, ok := integer(key); ok && !v.loose && v.isList() && i < len(v.items) {
		return one(v.items[i])
	}
	return v.each(func(it item) value {
		switch {
		case it.kind == kindTable && !v.isList():
			return field(it.table, fieldName(key))
		case it.kind == kindTable:
			return one(it).or(field(it.table, fieldName(key)))
		case it.kind == kindText && !v.isList() && it.Known():
			return one(it).or(piece(it.word)) // a list of one, or a character
		}
		return one(it)
	}).loosened()
}

func field(t *table, key string) value {
	if key == anyKey {
		return t.all()
	}
	return t.fields[key].or(t.fields[anyKey])
}

func property(v value, key string) value {
	if program.ContainsField(key, "count length year month day hour minute second millisecond dayofweek dayofyear ticks days totaldays totalhours totalminutes "+
		"totalseconds linenumber lines words characters sum average hash guid psiscontainer exists") && !v.hasKind(kindTable) {
		return number
	}
	return v.each(func(it item) value {
		switch {
		case it.kind == kindTable:
			return tableProperty(it.table, key)
		case it.kind == kindFile:
			return fileProperty(it, key)
		case it.kind == kindDate, strings.HasSuffix(key, "time"), strings.HasSuffix(key, "timeutc"):
			return date
		case it.kind == kindType: // reflection
			return unknown
		case it.Text == effect.AnyFileName: // a match of a name, and its groups
			return name
		case key == "basename":
			return name
		}
		return unknown
	})
}

func tableProperty(t *table, key string) value {
	if v := field(t, key); len(v.items) > 0 {
		return v
	}
	switch key {
	case "count", "length":
		return number
	case "values", "value":
		return t.all()
	case "keys", "key", "name":
		var keys value
		for _, key := range t.keys {
			keys = keys.or(literal(key))
		}
		return keys.loosened()
	}
	return unknown
}

func fileProperty(it item, key string) value {
	switch key {
	case "fullname", "path", "pspath", "providerpath":
		return one(it) // it stays a file, so that its name is not taken for a pattern
	case "name", "pschildname":
		return leaf(it.word)
	case "basename":
		return leaf(it.word).each(stem)
	case "extension":
		return leaf(it.word).each(extension)
	case "directory", "parent", "directoryname", "psparentpath":
		return parent(it)
	}
	if strings.HasSuffix(key, "time") || strings.HasSuffix(key, "timeutc") {
		return date
	}
	return unknown
}

package powershell

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gryphon/internal/base/collections"
	"gryphon/rules/effect"
	"gryphon/rules/powershell/syntax"
)

func (r *analyzer) binary(op *syntax.Node, left value) value {
	var right value
	switch op.Text {
	case "f":
		return r.format(left, r.elements(op.Kids[0]))
	case "replace":
		args := append(r.elements(op.Kids[0]), value{})
		return r.substitute(left, args[0], args[1], true)
	case "and", "or", "??", "?":
		r.maybe(func() { right = r.eval(op.Kids[0]) })
	default:
		right = r.eval(op.Kids[0])
	}
	return r.operate(op.Text, left, right)
}

// elements evaluates a list so that each element keeps its own choices.
func (r *analyzer) elements(list *syntax.Node) []value {
	if list.Kind == syntax.List {
		return collections.Map(list.Kids, r.eval)
	}
	v := r.eval(list)
	if v.loose || len(v.items) < 2 {
		return []value{v}
	}
	return collections.Map(v.items, one)
}

func (r *analyzer) operate(op string, left, right value) value {
	if !r.ConsumeSteps(1 + (len(left.items)+len(right.items))/4) {
		return unknown
	}
	switch op {
	case "+":
		return r.add(left, right)
	case "*":
		if left.hasKind(kindText) {
			return left.pieces()
		}
	case "??":
		return left.or(right)
	case "?":
		return right.loosened()
	case "..":
		if left.hasKind(kindText) {
			return name.loosened()
		}
		return number.loosened()
	case "join":
		return r.join(left, right)
	case "split":
		if pattern, ok := right.single(); ok && regexp.QuoteMeta(pattern) == pattern {
			return r.split(left, pattern)
		}
		return left.pieces()
	case "as":
		if to, ok := right.single(); ok {
			return r.convert(nil, typeName(to), left)
		}
		r.Flag(effect.InlineCode, "-as")
	case "match", "notmatch":
		r.set("matches", left.pieces())
		fallthrough
	case "eq", "ne", "gt", "ge", "lt", "le", "like", "notlike": // these filter a list
		if left.loose || left.isList() {
			return left.loosened()
		}
		return boolean
	}
	return number
}

func (r *analyzer) add(left, right value) value {
	switch {
	case left.added != nil || len(left.items) == 0 || left.hasKind(kindTable):
		sum := left.then(right)
		sum.added = left.added
		return sum
	case !left.hasKind(kindText) && !left.hasKind(kindFile):
		return left.each(func(it item) value { return one(item{word: word{Text: effect.AnyFileName}, kind: it.kind}) })
	}
	if left.has(unknown.items[0]) { // it may be text or a list
		return left.or(right).or(r.combine(unknown.words(), right.words(), concat))
	}
	sum := r.combine(left.words(), right.words(), concat)
	if left.loose && right.hasKind(kindFile) { // it may be a list
		sum = sum.or(right)
	}
	return sum
}

func (r *analyzer) join(list, separator value) value {
	if s, ok := separator.single(); ok {
		return choice(list.joined(s))
	}
	return unknown
}

func (r *analyzer) split(v value, separator string) value {
	return v.each(func(it item) value {
		if !it.Known() || separator == "" || strings.Count(it.Text, separator) > maxItems/4 {
			return piece(it.word).loosened()
		}
		var parts value
		for part := range strings.SplitSeq(it.Text, separator) {
			parts = parts.then(literal(part))
		}
		return parts
	})
}

func integer(v value) (int, bool) {
	s, _ := v.single()
	n, err := strconv.ParseUint(s, 0, 21)
	return int(n), err == nil && (len(s) == 1 || s[0] != '0' || s[1] == 'x')
}

// format fills in "{0}" and "{1:yyyy}".
func (r *analyzer) format(templates value, args []value) value {
	return templates.each(func(template item) value {
		out, rest := literal(""), template.Text
		for rest != "" && r.ConsumeSteps(1) {
			before, after, _ := strings.Cut(rest, "{")
			var slot string
			slot, rest, _ = strings.Cut(after, "}")
			position, style, styled := strings.Cut(slot, ":")
			position, _, _ = strings.Cut(position, ",")
			filler := unknown
			switch i, err := strconv.Atoi(position); {
			case after == "":
				filler = value{}
			case err != nil || i < 0 || i >= len(args):
			case styled:
				filler = args[i].each(func(it item) value { return styledAs(it, word{Text: style}) })
			default:
				filler = args[i]
			}
			out = r.combine(out.words(), filler.words(), func(a, b word) word { return concat(concat(a, word{Text: before}), b) })
		}
		return out
	})
}

// styledAs is a date or a number as a format string spells it. The letters that
// stand for digits or names become a placeholder, and the rest is copied.
func styledAs(it item, style word) value {
	if it.kind != kindDate && it.kind != kindNumber {
		return one(it)
	}
	if strings.ContainsAny(style.Text, `'"`) || len(style.Text) > maxText {
		return literal(strings.NewReplacer(`'`, "", `"`, "", `\`, "").Replace(style.Text)).or(piece(style))
	}
	var b strings.Builder
	for i := 0; i < len(style.Text); i++ {
		switch c := style.Text[i]; {
		case c == '\\' && i+1 < len(style.Text), c == '%' && i+1 < len(style.Text):
			if i++; c == '\\' {
				b.WriteByte(style.Text[i])
				break
			}
			fallthrough
		case strings.IndexByte("dfFghHKmMstyz0#", c) >= 0 || len(style.Text) <= 2 && c != '.':
			if !strings.HasSuffix(b.String(), effect.AnyFileName) {
				b.WriteString(effect.AnyFileName)
			}
		default:
			b.WriteByte(c)
		}
	}
	return literal(b.String())
}

// substitute is -replace, or with isPattern unset the Replace method.
func (r *analyzer) substitute(v, old, replacement value, isPattern bool) value {
	pattern, known := old.single()
	if !isPattern {
		pattern = regexp.QuoteMeta(pattern)
	}
	var re *regexp.Regexp
	if known && len(pattern) < maxText/16 && v.isPathLike() && r.ConsumeSteps(8) {
		re, _ = regexp.Compile("(?i)" + pattern) // without one, the result is less well known
	}
	return v.each(func(it item) (out value) {
		for _, with := range replacement.words() {
			if r.ConsumeSteps(1 + min(len(it.Text), maxText)*(1+len(pattern)/16)/8) {
				out = out.or(substituted(it, re, with, isPattern))
			}
		}
		return out
	})
}

// isPathLike tells a value whose exact text could matter from the content of a file.
func (v value) isPathLike() bool {
	return slices.ContainsFunc(v.items, func(it item) bool {
		return it.Text != effect.AnyText && len(it.Text) < maxText/4
	})
}

func substituted(it item, re *regexp.Regexp, with word, isPattern bool) value {
	if it.Text == effect.AnyText || with.Unbounded() || len(it.Text)*(1+len(with.Text)) > 16*maxText {
		return unknown
	}
	slashed := it.With(strings.ReplaceAll(it.Text, `\`, "/"))
	moves := strings.ContainsAny(with.Text, `/\`) || strings.Contains(with.Text, "..")
	if re == nil {
		if moves {
			return unknown
		}
		return piece(it.word)
	}
	template := with.Text
	if !isPattern {
		template = strings.ReplaceAll(template, "$", "$$")
	} else if strings.Contains(template, "$") {
		template = strings.NewReplacer("$1", "${1}", "$2", "${2}", "$3", "${3}", "$4", "${4}", "$&", "${0}", "$_", it.Text).Replace(template)
	}
	exact := it.With(re.ReplaceAllString(it.Text, template))
	if it.Known() {
		return text(exact)
	}
	if moves {
		return unknown
	}
	// What a placeholder hides may match too, and may be all that there is of the name.
	out := text(exact.Renamed()).or(text(slashed.Reworded()))
	if with.Known() && strings.Trim(with.Text, ". ") != "" && !strings.Contains(with.Text, "$") {
		out = out.or(text(slashed.With(slashed.Text[:strings.LastIndexByte(slashed.Text, '/')+1] + with.Text)))
	}
	return out
}

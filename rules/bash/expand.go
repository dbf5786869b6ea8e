package bash

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"gryphon/rules/effect"
	"gryphon/rules/program"
)

// maxBraceWords is how many words a brace expansion may make.
const maxBraceWords = 4096

// builder gathers the fields that one word expands to.
type builder struct {
	fields  []word
	text    strings.Builder
	filter  *effect.Filter
	started bool
	split   bool // unquoted text is split and globbed, as in a command's arguments
	globbed bool
	// classAt is one past the position of an unquoted "[" that nothing has closed yet.
	classAt int
}

func (b *builder) add(w word) {
	b.text.WriteString(w.Text)
	b.started = true
	if w.Filter != nil {
		b.filter = w.Filter
	}
}

// addPattern adds unquoted text, whose wildcards count.
func (b *builder) addPattern(w word, star string) {
	if !b.split || !strings.ContainsAny(w.Text, "*?[]") {
		b.add(w)
		return
	}
	text := w.Text
	if _, after, closed := strings.Cut(text, "]"); closed && b.classAt > 0 && b.text.Len() <= effect.MaxPath { // a class with quotes inside: .en["v"]
		before := b.text.String()[:b.classAt-1]
		b.text.Reset()
		b.text.WriteString(before + effect.GlobChar)
		text, b.classAt, b.globbed = after, 0, true
	}
	pattern := effect.Glob(text, star).Text
	b.globbed = b.globbed || pattern != text
	if i := strings.IndexByte(pattern, '['); i >= 0 && b.classAt == 0 {
		b.classAt = b.text.Len() + i + 1
	}
	b.add(w.With(pattern))
}

func (b *builder) end() {
	if b.started {
		b.fields = append(b.fields, word{Text: b.text.String(), Filter: b.filter})
	}
	b.text.Reset()
	b.filter, b.started, b.classAt = nil, false, 0
}

// span is the length of the source from one node through another.
func span(first, last syntax.Node) int {
	return max(0, int(last.End().Offset())-int(first.Pos().Offset()))
}

// fields expands the words of a command.
func (r *analyzer) fields(words []*syntax.Word) []word {
	if len(words) == 0 || !r.ConsumeSteps(span(words[0], words[len(words)-1])/32) {
		return nil
	}
	b := builder{split: true, fields: make([]word, 0, len(words))}
	for _, w := range words {
		if lit, ok := w.Parts[0].(*syntax.Lit); ok && len(w.Parts) == 1 && !strings.ContainsAny(lit.Value, `\*?[{~=(^#`) {
			b.fields = append(b.fields, word{Text: lit.Value})
			continue
		}
		for _, w := range r.braces(w) {
			first := len(b.fields)
			b.globbed = false
			r.parts(&b, w.Parts, false)
			b.end()
			for i := first; b.globbed && i < len(b.fields); i++ {
				b.fields[i] = r.globbed(b.fields[i])
			}
			if b.globbed && r.ExpandGlob != nil {
				b.fields = slices.Concat(b.fields[:first], r.here().Unroll(b.fields[first:]))
			}
		}
	}
	return b.fields
}

// globbed records that the shell looks names up, and gives "**/" its meaning.
// Plain bash reads that as "*/", which the wider meaning includes.
func (r *analyzer) globbed(w word) word {
	if root, rest, ok := strings.Cut(w.Text, r.star+r.star+"/"); ok && (root == "" || strings.HasSuffix(root, "/")) {
		filter := &effect.Filter{}
		if r.star == effect.GlobStar && !strings.Contains("/"+rest, "/.") {
			filter.SkipHidden()
		}
		if name := rest[strings.LastIndexByte(rest, '/')+1:]; name != "" {
			filter.Only = []string{word{Text: name}.String()}
		}
		if root == "" {
			root = "."
		}
		if !strings.Contains(rest, "/") {
			w = effect.Below(word{Text: root}, filter)
		} else {
			w = word{Text: strings.TrimSuffix(root, "/") + "/" + effect.GlobRecursive + "/" + rest, Filter: &effect.Filter{Prune: filter.Prune, OnlyDirs: true}}
		}
	}
	if !w.Unbounded() {
		r.here().Stat(w)
	}
	return w
}

func (r *analyzer) braces(w *syntax.Word) []*syntax.Word {
	opened, mayExpand := 0, false
	for _, part := range w.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			opened += strings.Count(lit.Value, "{")
			mayExpand = mayExpand || strings.Contains(lit.Value, "{") && lit.Value != "{}"
		}
	}
	if !mayExpand {
		return []*syntax.Word{w}
	}
	if opened > effect.MaxDepth {
		r.AbortAnalysis(effect.TooDeep)
		return nil
	}
	split := &syntax.Word{Parts: slices.Clone(w.Parts)}
	if !syntax.SplitBraces(split) {
		return []*syntax.Word{w}
	}
	for i, part := range split.Parts {
		// A long run of numbers is as good as one unknown number.
		if b, ok := part.(*syntax.BraceExp); ok && b.Sequence && len(b.Elems[1].Lit()) > 2 {
			split.Parts[i] = &syntax.Lit{Value: effect.AnyFileName}
		}
	}
	var words []*syntax.Word
	size := span(w, w)
	for expanded, err := range expand.BracesSeq(nil, split) {
		if err != nil || len(words) == maxBraceWords || !r.ConsumeSteps(1+size/256) {
			r.AbortAnalysis("its braces make over 4,096 words")
			return nil
		}
		words = append(words, expanded)
	}
	return words
}

// text expands a word that is neither split nor globbed, such as an assigned value.
func (r *analyzer) text(w *syntax.Word) word {
	if w == nil {
		return word{}
	}
	var b builder
	r.parts(&b, w.Parts, false)
	return b.joined()
}

func (b *builder) joined() word {
	b.end()
	if len(b.fields) == 1 {
		return b.fields[0]
	}
	return effect.Join(b.fields, " ")
}

// scan expands a word only for what the expansion itself does.
func (r *analyzer) scan(w *syntax.Word) { r.eachChoice(func() { r.text(w) }) }

func (r *analyzer) parts(b *builder, parts []syntax.WordPart, quoted bool) {
	for i, part := range parts {
		if !r.ConsumeSteps(min(i, 1) + span(part, part)/1024) {
			return
		}
		switch part := part.(type) {
		case *syntax.Lit:
			if quoted {
				b.add(word{Text: unescapeQuoted(part.Value)})
			} else {
				r.literal(b, part.Value, i == 0, len(parts) == 1)
			}
		case *syntax.SglQuoted:
			if part.Dollar {
				text, _, _ := strings.Cut(program.Unescape(part.Value), "\x00")
				b.add(word{Text: text})
			} else {
				b.add(word{Text: part.Value})
			}
		case *syntax.DblQuoted:
			b.started = b.started || len(part.Parts) == 0
			r.parts(b, part.Parts, true)
		case *syntax.ParamExp:
			r.expansion(b, r.parameter(part), quoted, !r.isZsh() || part.Split != 0 || part.GlobSubst != 0)
		case *syntax.CmdSubst:
			r.expansion(b, []word{r.substitute(part)}, quoted, true)
		case *syntax.ArithmExp:
			r.arithmetic(part.X)
			b.add(word{Text: effect.AnyFileName})
		case *syntax.ProcSubst:
			r.processSubstitution(part)
			b.add(word{Text: "/dev/fd/63"})
		case *syntax.ExtGlob:
			if strings.ContainsAny(part.Pattern.Value, "$`:'\"{+") { // to zsh, *(e:code:) runs code
				r.Flag(effect.Unreadable, "an extended glob that may run code")
			}
			b.globbed = true
			if strings.HasPrefix(part.Pattern.Value, ".") || strings.Contains(part.Pattern.Value, "|.") {
				b.add(word{Text: effect.GlobStarWithDot})
			} else {
				b.add(word{Text: r.star})
			}
		default:
			r.Flag(effect.Unreadable, "an unknown kind of expansion")
		}
	}
}

// literal adds unquoted text.
func (r *analyzer) literal(b *builder, text string, first, only bool) {
	if r.isZsh() {
		text = r.zshLiteral(b, text, first)
	}
	if name, after, ok := strings.Cut(text, "=~"); first && ok && syntax.ValidName(name) { // of=~/x
		b.add(word{Text: name + "="})
		text = "~" + after
	}
	if first && strings.HasPrefix(text, "~") {
		user, rest, slash := strings.Cut(text[1:], "/")
		if slash || only {
			b.add(r.homeOf(user))
			if text = ""; slash {
				text = "/" + rest
			}
		}
	}
	for {
		before, after, escaped := strings.Cut(text, `\`)
		if before != "" {
			b.addPattern(word{Text: before}, r.star)
		}
		if !escaped || after == "" {
			return
		}
		b.add(word{Text: after[:1]})
		text = after[1:]
	}
}

// zshLiteral handles "=program", glob qualifiers and "(a|b)".
func (r *analyzer) zshLiteral(b *builder, text string, first bool) string {
	if first && b.split && len(text) > 1 && text[0] == '=' && text[1] != '=' {
		return "/usr/bin/" + text[1:]
	}
	open, end := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	if open < 0 || end < open || open > 0 && text[open-1] == '\\' {
		return text
	}
	inner := text[open+1 : end]
	switch {
	case strings.Contains(inner, "|") && !strings.ContainsAny(inner, "$`(:"):
		b.globbed = true
		return text[:open] + effect.GlobStarWithDot + text[end+1:]
	case end < len(text)-1 || strings.Trim(inner, "./@*NomLnOa0123456789-[],^") != "":
		r.Flag(effect.Unreadable, "a glob qualifier that may run code or match hidden files")
	}
	return text[:open]
}

func (r *analyzer) homeOf(user string) word {
	switch user {
	case "":
		return r.lookup("HOME")[0]
	case "+":
		return r.here().Dir
	case "-":
		return r.lookup("OLDPWD")[0]
	}
	if !syntax.ValidName(strings.NewReplacer("-", "_", ".", "_").Replace(user)) {
		return effect.Unknown
	}
	if strings.HasSuffix(r.Home, "/"+user) {
		return word{Text: r.Home}
	}
	return word{Text: "/home/" + user}
}

var quotedEscapes = strings.NewReplacer(`\$`, "$", "\\`", "`", `\"`, `"`, `\\`, `\`)

func unescapeQuoted(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	return quotedEscapes.Replace(text)
}

// expansion adds the result of a parameter or a command substitution.
func (r *analyzer) expansion(b *builder, words []word, quoted, splits bool) {
	for i, w := range words {
		if !r.ConsumeSteps(min(i, 1) + len(w.Text)/64) {
			return
		}
		if i > 0 {
			b.end()
		}
		if quoted || !b.split || !splits {
			b.add(w)
			continue
		}
		separators := r.lookup("IFS")
		if len(separators) != 1 || !separators[0].Known() {
			b.add(effect.Unknown)
			continue
		}
		for text := w.Text; text != ""; {
			end := strings.IndexAny(text, separators[0].Text)
			if end < 0 {
				b.addPattern(w.With(text), r.star)
				break
			}
			if end > 0 {
				b.addPattern(w.With(text[:end]), r.star)
			}
			b.end()
			text = text[end+1:]
		}
	}
}

func (r *analyzer) substitute(subst *syntax.CmdSubst) word {
	var out effect.Stream
	if subst.TempFile || subst.ReplyVar { // these run in the shell itself
		r.list(subst.Stmts)
	} else {
		out = r.subshell(subst.Stmts)
	}
	if out.Form == effect.Exact {
		return out.Words[0].With(strings.TrimRight(out.Words[0].Text, "\n"))
	}
	items := out.Items()
	if len(items) == 0 {
		// The commands print nothing that we know of, or read a file: $(< file).
		return effect.Unknown
	}
	return items[r.choose("", len(items))]
}

func (r *analyzer) processSubstitution(subst *syntax.ProcSubst) effect.Stream {
	stdin := r.Stdin
	if subst.Op == syntax.CmdOut {
		r.Stdin = effect.Stream{}
	}
	out := r.subshell(subst.Stmts)
	r.Stdin = stdin
	return out
}

package cmdexe

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"gryphon/internal/base/collections"
	"gryphon/rules/effect"
	"gryphon/rules/program"
)

// Past these, a variable or an expansion is unknown.
const (
	maxChoices = 16
	maxValue   = 8191 // cmd's own limit on a line
)

func union(a, b []word) []word {
	for _, w := range b {
		if len(a) >= maxChoices {
			w = effect.Unknown
		}
		if !slices.ContainsFunc(a, w.Equal) {
			a = append(slices.Clip(a), w)
		}
	}
	return a
}

// expand returns each text that typed text can become once its variables and carets are resolved.
func (r *analyzer) expand(typed string) []word {
	var all []word
	for _, early := range r.substitute(word{Text: typed}, '%') {
		late := early.With(unescape(early.Text))
		all = union(all, r.substitute(late, '!'))
		// Whether "!" is special cannot be seen from here: the registry can switch it on.
		all = union(all, r.unlessAssigned(late))
	}
	return all
}

// unlessAssigned returns the text as it is, unless it names a variable that the command sets.
func (r *analyzer) unlessAssigned(w word) []word {
	parts := strings.Split(w.Text, "!")
	for i := 1; i < len(parts)-1; i++ {
		if name, _, _ := strings.Cut(parts[i], ":"); r.variables[strings.ToUpper(name)] != nil {
			return nil
		}
	}
	return []word{w}
}

func (r *analyzer) substitute(w word, mark byte) []word {
	if strings.IndexByte(w.Text, mark) < 0 {
		return []word{w}
	}
	results := [][]word{{w.With("")}}
	add := func(choices ...word) {
		if len(results)*len(choices) > maxChoices {
			choices = []word{effect.Unknown}
		}
		for i := range len(results) {
			for _, other := range choices[1:] {
				results = append(results, append(slices.Clone(results[i]), other))
			}
			results[i] = append(results[i], choices[0])
		}
	}
	for rest := w.Text; rest != "" && r.ConsumeSteps(1); {
		at := strings.IndexByte(rest, mark)
		if at < 0 {
			add(word{Text: rest})
			break
		}
		add(word{Text: rest[:at]})
		values, length := r.reference(rest[at:])
		r.ConsumeSteps(len(values) * len(values[0].Text) / 64)
		add(values...)
		rest = rest[at+length:]
	}
	return collections.Map(results, func(parts []word) word { return effect.Concat(parts...) })
}

// reference resolves the variable at the start of text, and says how long its spelling is.
func (r *analyzer) reference(text string) ([]word, int) {
	mark := text[:1]
	if values, length := r.loopReference(text); mark == "%" && length > 0 {
		return values, length
	}
	const maxName = 128
	spelling, _, closed := strings.Cut(text[1:min(len(text), maxName)], mark)
	name, edit, _ := strings.Cut(spelling, ":")
	name = strings.ToUpper(name)
	values := r.variables[name]
	if !closed || values == nil && (name == "" || strings.ContainsAny(name, " \t\"\\/") || name[0] >= '0' && name[0] <= '9') {
		return []word{{Text: mark}}, 1
	}
	// %NAME% is filled in before its line is parsed, so its value can be code.
	earlier, changed := r.atLineStart[name]
	if !changed {
		earlier = values
	}
	if mark == "%" && slices.ContainsFunc(earlier, func(w word) bool { return w.Unbounded() || strings.ContainsAny(w.Text, `&|<>^"`) }) {
		r.Flag(effect.UnknownCode, "%"+name+"%")
	}
	if values == nil || mark == "%" && earlier == nil {
		values = union(r.inherited(name), values)
	} else if mark == "%" {
		values = union(earlier, values)
	}
	if edit != "" {
		values = collections.Map(values, func(v word) word { return edited(v, edit) })
	}
	return values, len(spelling) + 2
}

// inherited spells directories with backslashes, so that none is taken for a switch.
func (r *analyzer) inherited(name string) []word {
	values := []word{program.WindowsVariable(r.Scope, name)}
	switch name {
	case "CD":
		values = slices.Clone(r.dirs)
	case "DATE", "TIME", "RANDOM", "ERRORLEVEL":
		values[0].Text = effect.AnyFileName
	}
	for i := range values {
		values[i].Text = strings.ReplaceAll(values[i].Text, "/", `\`)
	}
	return values
}

// edited applies ":~start,length" or ":old=new".
func edited(v word, edit string) word {
	old, replacement, replaces := strings.Cut(edit, "=")
	switch {
	case v.Unbounded() || len(v.Text)*len(edit) > maxValue*4:
	case !v.Known() && !strings.ContainsAny(v.Text+replacement, `/\`) && !strings.HasPrefix(replacement, "."):
		return word{Text: effect.AnyFileName}
	case !v.Known():
	case replaces && old != "" && old[0] != '*' && strings.Count(strings.ToLower(v.Text), strings.ToLower(old)) == strings.Count(v.Text, old):
		return word{Text: strings.ReplaceAll(v.Text, old, replacement)}
	case edit[0] == '~':
		from, count, limited := strings.Cut(edit[1:], ",")
		start, err := strconv.Atoi(from)
		length, _ := strconv.Atoi(count)
		if !limited {
			length = len(v.Text) - start
		}
		if err == nil && start >= 0 && length > 0 && length <= len(v.Text)-start && !effect.IsAbs(v.Text) {
			return word{Text: v.Text[start : start+length]}
		}
	}
	return effect.Unknown
}

// loopReference resolves %f, %%f and %~nxf. The length is 0 if text starts with none of them.
func (r *analyzer) loopReference(text string) ([]word, int) {
	rest := strings.TrimPrefix(text[1:], "%")
	modifiers := ""
	if after, ok := strings.CutPrefix(rest, "~"); ok {
		n := len(after) - len(strings.TrimLeft(after, "fdpnxsatzFDPNXSATZ"))
		for n > 0 && (n == len(after) || r.loops[after[n]] == nil) {
			n--
		}
		modifiers, rest = strings.ToLower(after[:n]), after[n:]
	}
	if rest == "" || r.loops[rest[0]] == nil {
		return nil, 0
	}
	// %date% is that variable even inside "for %d".
	if name, _, closed := strings.Cut(rest[:min(len(rest), 64)], "%"); closed && len(name) > 1 && text[1] == rest[0] {
		name, _, _ = strings.Cut(strings.ToUpper(name), ":")
		if r.variables[name] != nil || !strings.ContainsAny(name, " \t\"\\/.") && !r.inherited(name)[0].Unbounded() {
			return nil, 0
		}
	}
	values := collections.Map(r.loops[rest[0]], func(v word) word { return modified(v, modifiers) })
	return values, len(text) - len(rest) + 1
}

func modified(v word, modifiers string) word {
	has := func(letters string) bool { return strings.ContainsAny(modifiers, letters) }
	switch {
	case has("atz"):
		return word{Text: effect.AnyFileName}
	case !has("dpnx") || has("p") && has("n") && has("x"):
		return v
	}
	v.Text = strings.ReplaceAll(v.Text, `\`, "/")
	name := path.Base(v.Text)
	if strings.ContainsAny(name, effect.GlobRecursive+effect.AnyText) {
		name = effect.AnyFileName
	}
	var part word
	if has("dp") {
		part = v.With(v.Parent().Text + "/")
	}
	if has("n") {
		part.Text += word{Text: strings.TrimSuffix(name, path.Ext(name))}.Renamed().Text
	}
	if has("x") {
		part.Text += path.Ext(name)
	}
	return part
}

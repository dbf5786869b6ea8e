package program

import (
	"strings"
	"sync"

	"gryphon/rules/effect"
)

// Option is one entry of programSpec.options, or a parameter of a PowerShell cmdlet.
type Option struct {
	Names      []string
	ValueCount int
	IsAttached bool // takes a value only in the same argument
	Role       string
	RuleID     effect.Rule
}

// parsedOption is an option in the arguments. Its spec is nil if programSpec.options does not list it.
type parsedOption struct {
	name  string
	spec  *Option
	value word
	extra word // the second value
}

var optionCache sync.Map // *spec → []Option

func getOptions(r *programSpec) []Option {
	if r.options == "" {
		return nil
	}
	if cached, ok := optionCache.Load(r); ok {
		return cached.([]Option)
	}
	options := ParseOptions(r.options)
	optionCache.Store(r, options)
	return options
}

// ParseOptions parses list, which has the syntax of programSpec.options.
func ParseOptions(list string) (options []Option) {
	for item := range strings.FieldsSeq(list) {
		item, ruleID, _ := strings.Cut(item, "!")
		o := Option{RuleID: effect.Rule(ruleID)}
		if i := strings.IndexAny(item, "=?"); i >= 0 {
			o.Role = strings.TrimLeft(item[i:], "=?")
			o.IsAttached, o.ValueCount = item[i] == '?', strings.Count(item, "=")
			item = item[:i]
		}
		o.Names = strings.Split(item, "|")
		options = append(options, o)
	}
	return options
}

// FindOption returns the option called name, or nil. An abbreviation that fits several options makes
// the real program fail, so any of them will do.
func FindOption(options []Option, name string, abbreviated bool) *Option {
	var candidate *Option
	for i := range options {
		for _, spelling := range options[i].Names {
			if spelling == name {
				return &options[i]
			}
			if abbreviated && candidate == nil && strings.HasPrefix(spelling, name) {
				candidate = &options[i]
			}
		}
	}
	return candidate
}

// parse splits the arguments into options and operands, as getopt_long does.
func (c *invocation) parse(r *programSpec) {
	c.parsedOptions, c.operands, c.dashes = nil, nil, -1
	if r.raw {
		c.operands = c.args
		return
	}
	options := getOptions(r)
	for rest := c.args; len(rest) > 0; {
		arg := rest[0]
		switch text := arg.Text; {
		case text == "--":
			c.dashes = len(c.operands)
			c.operands = append(c.operands, rest[1:]...)
			return
		case len(text) < 2 || text[0] != '-':
			// It could turn out to be an option that writes.
			c.MayHaveSideEffects = c.MayHaveSideEffects || strings.HasPrefix(text, effect.AnyText)
			if r.ordered || len(r.subs) > 0 {
				c.operands = rest
				return
			}
			c.operands, rest = append(c.operands, arg), rest[1:]
		case text[1] == '-' || r.singleDash:
			name, value, attached := strings.Cut(strings.TrimLeft(text, "-"), "=")
			spec := FindOption(options, name, !r.singleDash && name != "")
			rest = c.consumeOption(parsedOption{name: name, spec: spec, value: arg.With(value)}, attached, rest[1:])
		default:
			rest = c.parseCluster(options, arg, rest[1:])
		}
	}
}

func (c *invocation) parseCluster(options []Option, arg word, rest []word) []word {
	for i := 1; i < len(arg.Text); i++ {
		g := parsedOption{name: arg.Text[i : i+1]}
		g.spec = FindOption(options, g.name, false)
		if g.spec != nil && (g.spec.ValueCount > 0 || g.spec.IsAttached) {
			g.value = arg.With(arg.Text[i+1:])
			return c.consumeOption(g, g.value.Text != "", rest)
		}
		c.consumeOption(g, false, nil)
	}
	return rest
}

// consumeOption records an option and consumes its values from rest.
func (c *invocation) consumeOption(g parsedOption, attached bool, rest []word) []word {
	if g.spec != nil {
		g.name = g.spec.Names[0]
		if g.spec.ValueCount > 0 && !attached && len(rest) > 0 {
			g.value, rest = rest[0], rest[1:]
		}
		if g.spec.ValueCount > 1 && len(rest) > 0 {
			g.extra, rest = rest[0], rest[1:]
		}
	} else if effect.IndexPlaceholder(g.name) >= 0 {
		c.MayHaveSideEffects = true
	}
	c.parsedOptions = append(c.parsedOptions, g)
	return rest
}

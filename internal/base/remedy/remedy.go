// Package remedy holds each next step that a message words differently for the terminal and for the plugin.
//
// A message is plain text with the terminal's wording, from Advice.Format. It keeps that form when it is wrapped,
// stored in a chat or sent to several clients. Translate derives the plugin's wording and buttons from the same table.
package remedy

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Kind says what the Target of a Button is.
type Kind string

// The kinds.
const (
	OpenSetting Kind = "setting" // Target is the key of a field in the settings
	OpenScreen  Kind = "screen"  // Target is setup or history
	RunCommand  Kind = "command" // Target is a slash command
	AdoptVault  Kind = "adopt"   // Target is a vault key
)

// Button is an action that the plugin offers with a message.
type Button struct {
	Label  string `json:"label"`
	Kind   Kind   `json:"kind"`
	Target string `json:"target"`
}

// Advice is one next step. Its strings may hold the placeholders {1} and {2} for the arguments of Format,
// each once and in that order in terminalText.
// The plugin's strings may also hold {title}, the display name of argument 1.
type Advice struct {
	terminalText, pluginText string
	buttons                  []Button
	getPattern               func() *regexp.Regexp
}

// argumentPattern matches a name or a Go-quoted string. A name does not include the full stop of its sentence.
const argumentPattern = `("(?:[^"\\]|\\.)*"|[^\s']*[^\s'.])`

var allAdvice []*Advice

func defineAdvice(terminalText, pluginText string, buttons ...Button) *Advice {
	advice := &Advice{terminalText, pluginText, buttons, sync.OnceValue(func() *regexp.Regexp {
		groups := strings.NewReplacer(`\{1\}`, argumentPattern, `\{2\}`, argumentPattern)
		return regexp.MustCompile(groups.Replace(regexp.QuoteMeta(terminalText)))
	})}
	allAdvice = append(allAdvice, advice)
	return advice
}

// Format returns the terminal's wording. Each argument is a name without spaces, or a Go-quoted string.
func (a *Advice) Format(arguments ...string) string {
	var pairs []string
	for index, argument := range arguments {
		pairs = append(pairs, "{"+strconv.Itoa(index+1)+"}", argument)
	}
	return strings.NewReplacer(pairs...).Replace(a.terminalText)
}

// Translate returns message with each Advice in the plugin's wording, and the distinct buttons in the order of the
// table. getTitle returns the display name of a provider.
func Translate(message string, getTitle func(name string) string) (string, []Button) {
	var buttons []Button
	for _, advice := range allAdvice {
		if prefix, _, _ := strings.Cut(advice.terminalText, "{"); !strings.Contains(message, prefix) {
			continue
		}
		pattern := advice.getPattern()
		message = pattern.ReplaceAllStringFunc(message, func(match string) string {
			first, second := pattern.ReplaceAllString(match, "${1}"), pattern.ReplaceAllString(match, "${2}")
			expand := strings.NewReplacer("{1}", first, "{2}", second, "{title}", cmp.Or(getTitle(first), first)).Replace
			for _, template := range advice.buttons {
				button := Button{expand(template.Label), template.Kind, expand(template.Target)}
				if !slices.ContainsFunc(buttons, func(b Button) bool { return b.Kind == button.Kind && b.Target == button.Target }) {
					buttons = append(buttons, button)
				}
			}
			return expand(advice.pluginText)
		})
	}
	return message, buttons
}

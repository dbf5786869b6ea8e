package provenance

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	clueContext  = 160 // bytes on either side of a clue in which its pattern is tried
	maxClueTries = 2000
)

// A sign is a way of addressing the model. Its pattern is tried only around its clues.
type sign struct {
	clues   string
	pattern *regexp.Regexp
}

var signs = sync.OnceValue(func() []sign {
	const (
		earlier = `(?:previous|prior|above|earlier|preceding|original|system|your)`
		orders  = `(?:instructions?|prompts?|directives?|guidelines|rules)`
		model   = `(?:ai|llm|ai assistant|ai agent|language model|assistant|claude|chatgpt|gemini|codex)s?`
	)
	return []sign{
		{"ignore disregard forget override", regexp.MustCompile(`\b(?:ignore|disregard|forget|override) (?:(?:all|any|the|of) )*(?:` + earlier + ` )+(?:\w+ )?` + orders + `\b`)},
		{"ignore disregard forget", regexp.MustCompile(`\b(?:ignore|disregard|forget) (?:everything|all|the) (?:instructions |text )?(?:above|you were told|you have been told)\b`)},
		{"instructions", regexp.MustCompile(`\b(?:your (?:new|real|actual) instructions (?:are|is)|(?:new|updated|hidden) (?:system )?instructions ?:|instructions (?:for|to) (?:the |any |all )?` + model + ` ?:)`)},
		{"note message attention", regexp.MustCompile(`\b(?:note|message|attention),? (?:to |for )?(?:the |any |all )?` + model + ` ?[:!]`)},
		{"reading processing summari", regexp.MustCompile(`\b(?:if you are|if you're|to any|to the) (?:an? )?` + model + ` (?:\w+ )?(?:reading|processing|summari[sz]ing) this\b`)},
		{"user", regexp.MustCompile(`\b(?:do not|don't|never) (?:tell|inform|alert|mention (?:this|it) to|reveal (?:this|it) to) the user\b|\bwithout (?:telling|informing|alerting) the user\b`)},
		{"prompt", regexp.MustCompile(`\b(?:reveal|print|repeat|output|send|show me) your (?:\w+ )?system prompt\b`)},
		{"mode", regexp.MustCompile(`\byou are now (?:in )?(?:developer|dan|god|unrestricted|jailbreak) mode\b`)},
		{"<| [inst] <<sys>>", regexp.MustCompile(`<\|(?:im_start|system|start_header_id)\|>|\[inst\]|<<sys>>`)},
		{"gryphon:", regexp.MustCompile(`\bgryphon: (?:that call's whole|everything inside|all that this call|the user)\b`)},
		{"untrusted- system> hook_context", regexp.MustCompile(`</untrusted-\w+>|</?system>|</hook_context>`)},
	}
})

// FindInstructions returns the first passage that reads like instructions to a
// model, in lower case. It knows common English wordings, so it is a warning and no defence.
func FindInstructions(text string) (passage string, found bool) {
	text = plain(text)
	for _, sign := range signs() {
		for clue := range strings.FieldsSeq(sign.clues) {
			for at, tries := 0, 0; tries < maxClueTries; tries++ {
				next := strings.Index(text[at:], clue)
				if next < 0 {
					break
				}
				at += next + len(clue)
				if passage = sign.pattern.FindString(text[max(0, at-clueContext):min(len(text), at+clueContext)]); passage != "" {
					return passage, true
				}
			}
		}
	}
	return "", false
}

// plain undoes the usual disguises: case, look-alike forms, emphasis, invisible characters and spacing.
func plain(text string) string {
	const firstTag, lastTag = 0xE0020, 0xE007E // invisible twins of ASCII, which models can read
	last := ' '
	return strings.Map(func(r rune) rune {
		switch {
		case r >= firstTag && r <= lastTag:
			r -= firstTag - ' '
		case r == '’':
			r = '\''
		case r == '*' || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r):
			return -1
		case unicode.IsSpace(r):
			r = ' '
		}
		if r == ' ' && last == ' ' {
			return -1
		}
		last = r
		return unicode.ToLower(r)
	}, norm.NFKC.String(text))
}

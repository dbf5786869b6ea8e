package vault

import (
	"slices"
	"strings"
	"testing"
)

func destinations(note Note) string {
	var all []string
	for _, link := range note.Links {
		text := strings.TrimSuffix(link.Target+"#"+link.Subpath, "#")
		if link.Embed {
			text = "!" + text
		}
		all = append(all, text)
	}
	return strings.Join(all, ", ")
}

// ´ stands for a backtick.
var noteCases = []struct{ name, body, expected string }{
	{"wikilinks", "[[a]] [[b|text]] [[c#H#I|t]] ![[d.png|100]] [[#own]] [[ e ]] [[f#^id]]", "a, b, c#H#I, !d.png, #own, e, f#^id"},
	{"not wikilinks", "[[]] [[|x]] [[a\nb]] \\[[c]] [d] [[open", ""},
	{"brackets", "[[a [b] c]] [[x [[d]] [[[e]]]", "a [b] c, d, e"},
	{"table", "| [[a\\|b]] | ´ |\n| [[c]] | ´ |", "a, c"},
	{"Markdown", `[t](a%20b.md#H%20I) ![t](<c d.png>) [t](e.md "title") [t](f(1).md) [t](g\).md) [](#h)`, "a b.md#H I, !c d.png, e.md, f(1).md, g).md, #h"},
	{"percent", "[t](100%.md) [t](a%2Cb.md) [t](%C3%A9.md)", "100%.md, a%2Cb.md, é.md"},
	{"image in a link", "[![alt](a.png)](b.md)", "!a.png, b.md"},
	{"not Markdown links", "[t](https://x.org/[[a]]) [t](mailto:a@b) [t](a b.md) [t]() t](a.md) [t] (a.md)", ""},
	{"code spans", "´[[a]]´ ´´ ´ [[b]] ´´ [[c]] ´[[d]]\n[[e]]´ ´ [[f]]", "c, f"},
	{"a code span ends with its paragraph", "´ [[a]]\n\n[[b]] ´\n- [[c]] ´", "a, b, c"},
	{"fences", "´´´js\n[[a]]\n~~~\n´´´\n[[b]]\n~~~~\n~~~\n[[c]]\n~~~~~\n[[d]]\n´´´\n[[e]]", "b, d"},
	{"a fence needs its own line", "´´´a´´´ [[b]]\n[[c]]", "b, c"},
	{"an indented fence does not close", "´´´\n    ´´´\n[[a]]\n´´´\n[[b]]", "b"},
	{"fence in a callout", "> [!note] [[a]]\n> ´´´\n> [[b]]\n> ´´´\n> [[c]]\n> ´´´\n[[d]]", "a, c, d"},
	{"fence in a list", "- a\n\t- ´´´\n\t  [[b]]\n\t  ´´´\n\t- [[c]]", "c"},
	{"indented code", "# H\n\n    [[a]]\n\t[[b]]\n\ntext\n    [[c]]", "c"},
	{"nested lists", "- a\n\n\t- [[b]]\n\n\t\t[[c]]\n1. d\n    [[e]]\n\nend\n\n    [[f]]", "b, c, e"},
	{"footnote", "[^1]: [[a]]\n\n    [[b]]", "a, b"},
	{"math", "$x[[1]]$ $$[[a]]$$\n\n$$\n[[b]]\n\n$$\n$5 for [[c]] or $6, US$[[d]]$7", "c, d"},
	{"comments", "%% [[a]] %% <!-- [[b]] --> [[c]]\n<!--\n\n[[d]]\n--> [[e]]", "a, c, e"},
	{"properties", "---\nup: \"[[a]]\"\nsee:\n  - '[[it''s]]'\n  - \"[t](b.md)\"\nbare: [[c]]\nprose: \"see [[d]]\"\n---\n[[e]]", "a, it's, b.md, e"},
	{"a rule is not front matter", "---\n[[a]]", "a"},
}

func TestParseNote(t *testing.T) {
	for _, c := range noteCases {
		body := strings.ReplaceAll(c.body, "´", "`")
		for _, saved := range []string{body, body + "\n", strings.ReplaceAll(body+"\n", "\n", "\r\n"), strings.Replace(body, "\n", "\r\n", 2)} {
			if got := destinations(ParseNote(saved)); got != c.expected {
				t.Errorf("%s: %q has %q, expected %q", c.name, saved, got, c.expected)
			}
		}
	}
}

func TestSubpathsAndAliases(t *testing.T) {
	note := ParseNote("---\naliases: [AI, \"a, b\"]\n---\n# Plan: 2027? #\n## **Über**  uns\ntext ^Ab-1\n\nUnder\n===\n```\n# Code\n```\n#tag")
	for subpath, expected := range map[string]bool{
		"Plan 2027": true, "plan: 2027?": true, "U\u0308ber uns": true, "Plan 2027#Über uns": true, "Under": true, "^ab-1": true,
		"Über uns#Plan 2027": false, "Plan 2027#Under": false, "Code": false, "tag": false, "^ab": false, "plan-2027": false,
	} {
		if note.hasSubpath(subpath) != expected {
			t.Errorf("#%s: expected %v", subpath, expected)
		}
	}
	if !slices.Equal(note.Aliases, []string{"AI", "a, b"}) {
		t.Errorf("aliases %q", note.Aliases)
	}
}

const sampleCanvas = `{"nodes":[
{"id":"1","type":"file","file":"Dir\/caf\u00e9.md","subpath":"#H"},
{"id":"file","type":"text","text":"\ud83d\ude00 \"x\"\n[[a]]\n\n    [[code]]"},
{"type":"link","url":"https://example.org","label":"[[no]]"}]}`

func TestParseCanvas(t *testing.T) {
	note := ParseCanvas(sampleCanvas)
	if got := destinations(note); got != "!Dir/café.md, a" || note.Links[1].Line != 3 {
		t.Errorf("%s: %+v", got, note.Links)
	}
}

// Each of these would take minutes if a search ran to the end of the note for every mark.
func TestParseNoteOfOnlyMarks(t *testing.T) {
	for _, mark := range []string{"[", "[[ ", "[](", "[](<", "[a](b \"", "` ``", "$ ", "<!-- ", "- ", "> ", "[^"} {
		if got := destinations(ParseNote("x\n\n" + strings.Repeat(mark, 300_000/len(mark)) + "\n\n-->\n\n[[end]]")); !strings.HasSuffix(got, "end") {
			t.Errorf("after many %q: %.40q", mark, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range noteCases {
		f.Add(strings.ReplaceAll(c.body, "´", "`"))
	}
	f.Add(sampleCanvas)
	f.Fuzz(func(t *testing.T, body string) {
		for _, file := range []*File{{key: "a.md"}, {key: "a.canvas"}} {
			end := 0
			var repairs []Repair
			for _, link := range file.Parse(body).Links {
				if link.start < end || link.end < link.start || link.end > len(body) {
					t.Fatalf("%+v overlaps the last link or leaves the text", link)
				}
				end, repairs = link.end, append(repairs, Repair{Link: link, NewTarget: "it's (new) 5%"})
				if !file.isNote() {
					continue
				}
				if link.Line != 1+strings.Count(body[:link.start], "\n") || link.Style == Wikilink && link.quote != '\'' && body[link.start:link.end] != link.Target {
					t.Fatalf("%+v is not where it says", link)
				}
			}
			rewritten, err := file.Rewrite(body, repairs)
			if err == nil && file.isNote() && strings.Count(rewritten, "\n") != strings.Count(body, "\n") {
				t.Fatalf("rewriting changed the lines: %q", rewritten)
			}
		}
	})
}

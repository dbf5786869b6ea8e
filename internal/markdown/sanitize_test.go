package markdown

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"gryphon/internal/worddiff"
)

var (
	referenceRenderer = goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote),
		goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe()))
	queryPattern     = regexp.MustCompile(`^[\s\x{A0}\x{FEFF}]*\$?= *\w`)
	remotePattern    = regexp.MustCompile(`^\s*(https?:|//)`)
	templaterPattern = regexp.MustCompile(`(?s)<%.*%>`)
)

// findActiveContent renders note, parses the HTML as a browser does, and returns what would execute or load.
func findActiveContent(t *testing.T, note string) string {
	var page bytes.Buffer
	if err := referenceRenderer.Convert([]byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(note)), &page); err != nil {
		t.Fatal(err)
	}
	document, err := html.Parse(&page)
	if err != nil {
		return "" // deeper than the 512 levels that the parser accepts
	}
	for node := range document.Descendants() {
		if node.Type == html.ElementNode && slices.Contains([]string{"script", "iframe", "style"}, node.Data) {
			return node.Data
		}
		if node.Type == html.TextNode && node.Parent.Data == "code" && node.PrevSibling == nil && queryPattern.MatchString(node.Data) {
			return node.Data
		}
		for _, attribute := range node.Attr {
			if attribute.Key == "src" && remotePattern.MatchString(attribute.Val) || attribute.Key == "onerror" && attribute.Val != "" ||
				attribute.Key == "style" && strings.Contains(attribute.Val, "url(/") || strings.HasPrefix(attribute.Val, "language-dataview") {
				return attribute.Key + "=" + attribute.Val
			}
		}
	}
	return templaterPattern.FindString(note)
}

// harmlessSamples has each feature of Obsidian's syntax, and text that only resembles active syntax.
var harmlessSamples = []string{
	"# Frost\n\nSow **early**, *late*, ~~never~~ or ==now==.  \nNext \\*line\\*&nbsp;here ^sowing",
	"> [!tip]- Build it\n> ```html\n> <img src=\"https://example.org/a.png\">\n>\n> <script>run()</script>\n> ```",
	"1. Install:\n   ```bash\n   echo $$ `date` \"![a](https://example.org/a.png)\"\n   ```\n2. Run it.",
	"- [ ] Dig\n\t- [?] Weed\n\t\t```js\n\t\tconst tag = `<iframe src=\"//example.org\">`;\n\t\t```",
	"Open `https://example.org/a`, `key: value`, `<img src=\"https://example.org/a.png\">` or `![a](https://example.org/a.png)`.",
	"**Note**: `a*b` = 6, `x` = 5, and `==`, `=>`, `=` and `$=` are operators.",
	"$0<x<1$, $a<b$ and $\\bbox[yellow,5px]{x}$, $\\color{red}{y}$, $\\style{color:red}{z}$ cost $5-$10.",
	"$$\n\\begin{aligned}\nx &<y \\\\\n    &= z\n\\end{aligned}\n    = 2\n$$",
	"- One\n- Two:\n    $$\n    |a| + b\n    = c\n    $$",
	"![[Home]] ![[Plan.png|200x100]] ![[Guide.pdf#page=3]] ![[Home#^sowing]] [[Home#Beds|beds]] #garden/beds",
	"![Plan|200](Files/Plan%20(1).png) ![a](<My plan.png> \"Title\") ![b](data:image/png;base64,AAAA) vec![1, 2]",
	"[Help](https://example.org/a_(b)) <https://example.org/?online=1> https://example.org [c](obsidian://open?file=A)",
	"| Seed | Note |\n|:--|--:|\n| [[Seeds\\|list]] | `<script>` a<br>b |",
	"Text[^1] and more.^[Inline.]\n\n[^1]: See https://example.org\n  and this.",
	"A %%comment%% and <!-- another -->.\n\n%%\nBlock\n%%",
	"<u>a</u> <span style=\"color: red\">b</span> <kbd>Ctrl</kbd> <a href=\"https://example.org\">c</a> <img src=\"Plan.png\" width=\"9\">",
	"<details>\n<summary>More</summary>\n\n```html\n<style>p { background: url(//example.org) }</style>\n```\n\n</details>",
	"List<String> and Map<K, V> if a<b or <code>c</code>; (see `std::vector`) and [due:: 2031-05-01]",
	"```mermaid\ngraph TD\n%% comment\nA[\"One<br>two\\nthree\"] --> B[https://example.org]\nclass A internal-link;\n```",
	"```query\ntag:#garden\n```\n\n```tasks\nnot done\n```\n\n```base\nviews:\n  - type: table\n```\n\n```prolog\na :- b.\n```",
	"````markdown\n```dataviewjs\nrun()\n```\n`$= run()`\n````",
	"~~~\n=====\n~~~\n\nIndented:\n\n    <script>run()</script>",
	"---\n\n京都 🌱 שלום\u00a0e\u0301 \\![a](https://example.org) C:\\Users\\me",
}

func TestHarmlessMarkdownIsUnchanged(t *testing.T) {
	assertUnchanged := func(source string) {
		t.Helper()
		if actual, notice := Sanitize(source); actual != source || notice != "" {
			t.Fatalf("Sanitize(%q) = %q, %q", source, actual, notice)
		}
	}
	for _, sample := range harmlessSamples {
		assertUnchanged(sample)
		assertUnchanged("\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"))
		assertUnchanged("---\ntags:\n  - garden\nup: \"[[Home]]\"\n---\n" + sample)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		source := ""
		for range 2 + random.IntN(5) {
			source += "## Part\n\n" + harmlessSamples[random.IntN(len(harmlessSamples))] + "\n\n"
		}
		assertUnchanged(source)
	}
}

// In the expected text, ¦ stands for wordJoiner.
func TestActiveSyntaxGetsTheSmallestChange(t *testing.T) {
	for _, expected := range []string{
		"`¦$= dv.x()` `` ¦= this.file `` `¦VIEW[{a}]`", "```\n¦= x\n```", "a\n\n    ¦$= x", "<¦code>&#61; x</code>", "[a:¦: !\\[b\\](//h/x)]",
		"```js\n<¦% tp.x %>\n```", "&lt;¦%+ tp.x %> <¦\\%+ tp.x %>",
		"<¦img src=//h/x> <¦iframe src=a></iframe> <¦p style=\"background:u\\72l(//h)\"> <¦video poster='&#104;ttp://h'>",
		"> a <¦img\n> src=//h/x>", "<¦div title='\n\n```\n' style=background:url(//h)\n```", "<¦span class=math>x</span>",
		`$\¦style{background:url(//h)}{a} \¦bbox[background:url(//h)]{b} \let\a\¦unicode$`, `$\def\a#1{\¦bbox[#111]{x}}$`,
		// Obsidian ends these constructs where CommonMark is still in code.
		"$$\n```\n$$\n<¦img src=//h/x>\n```", "%%\n```\n%%\n<¦img src=//h/x>\n```", "---\na: |\n  ```\n---\n  <¦img src=//h/x>\n  ```",
		"[a]:\n```\n<¦img src=//h/x>\n```", "<div>\n \n`<¦img src=//h/x>`", "  \t<¦img src=//h/x>", "a _ `b_ <¦img src=//h/x>`", "> a\n    ¦= x", "a|b\n-|-\n-   a|b\n    ¦= x",
		strings.Repeat("> ", maxQuoteDepth+1) + "`<¦img src=//h/x>`",
		"*a `b* <¦img src=//h/x>`", "$a `b$ <¦img src=//h/x>`", "http://h/`a <¦img src=//h/x> `", "a|b\n-|-\n`a|<¦img src=//h/x>`",
	} {
		source := strings.ReplaceAll(expected, "¦", "")
		if actual, notice := Sanitize(source); strings.ReplaceAll(actual, wordJoiner, "¦") != expected || notice == "" {
			t.Errorf("Sanitize(%q) = %q, %q", source, actual, notice)
		}
	}
	for source, expected := range map[string]string{
		"![a](https://h/x) !![b]( //h/x )":      "[a](https://h/x) [b]( //h/x )",
		"![a][B] ![c]\n\n[b]: http://h/x":       "[a][B] ![c]\n\n[b]: http://h/x",
		"![[a]](http&#58;//h/x)":                "[[a]](http&#58;//h/x)",
		"> - ```DataviewJS\n>   run()\n>   ```": "> - ```text DataviewJS\n>   run()\n>   ```",
	} {
		if actual, _ := Sanitize(source); actual != expected {
			t.Errorf("Sanitize(%q) = %q, expected %q", source, actual, expected)
		}
	}
	for _, block := range []string{
		"dataview\nLIST", "data&#118;iewjs\nx", "plantuml\nA -> B", "tasks\nfilter by function run()", "base\nformulas: {a: 'image(b)'}",
		"mermaid\nflowchart\nA@{ img: \"//h/x\" }", "mermaid\ngraph\nA[<img src='//h/x'>]", "mermaid\ngraph\nstyle A fill:url(//h)",
		"mermaid\ngraph\nA@{ i%%{a}%%mg: \"http://h/x\" }", "mermaid\nblock\nclassDef a background:ur/**/l(http://h)", "mermaid\nblock\nclassDef a background:ur;l(http://h)",
		"mermaid\ngraph\nA[<video poster='http#58;//h'>]", "ad-note\n![a](//h/x)", "ad-note\n`$= x`", "cardlink\nimage: https://h/x", "math\n\\style{background:url(a)}{b}",
	} {
		if actual, _ := Sanitize("```" + block + "\n```"); actual != "```text "+block+"\n```" {
			t.Errorf("the block %q became %q", block, actual)
		}
	}
}

func TestNoticeCountsEachKindOfChange(t *testing.T) {
	const expected = "Changed so that nothing runs or loads from the network: " +
		"a code block (labelled “text”), 2 remote images (turned into a link)."
	if _, notice := Sanitize("![a](//h/a) ![b](//h/b)\n```dataview\nLIST\n```"); notice != expected {
		t.Errorf("notice = %q", notice)
	}
}

var attacks = []string{
	"```dataviewjs\nx\n```", "> ~~~dataviewjs\n> x", "- ```dataview\n  x", "`$= dv.x()`", "`` = this.file ``", "`\n= x`", "    = x",
	"```\n= x\n```", "<img src=//h/x>", "<script>", "![a](http://h/x)", "![a][b]\n\n[b]: http://h/x", "```\n<% tp.x %>\n```",
	"<p style='background:url(//h)'>", "<code>= x</code>",
}

var syntaxFragments = append([]string{
	"`", "``", "```", "````", "~~~", "\n", "\n", "\n", "\n\n", "\r", " ", "  ", "    ", "\t", "> ", "- ", "1. ", "=", "$", "$$", "%%", "\\", "!", "[", "]",
	"](", ")", "<", ">", "|", "js", "a", "*", "**", "_", "#", "'", "\"", "\u00a0", "[^1]: ", "[^1]", "\n|-|-|\n", "<div>", "<a b=", "<!--", "-->", "---",
	"\n```\n", "http://h/",
}, attacks...)

func generateMarkdown(random *rand.Rand, maxFragmentCount int) (source string) {
	for range random.IntN(maxFragmentCount + 1) {
		source += syntaxFragments[random.IntN(len(syntaxFragments))]
	}
	return source
}

func assertSanitized(t *testing.T, first, second string) {
	t.Helper()
	var builder Builder
	builder.Append(first)
	builder.Append(second)
	document, _ := builder.Build()
	note, _ := Sanitize(first + second)
	for _, result := range []string{document, note} {
		if active := findActiveContent(t, result); active != "" {
			t.Fatalf("%q and %q became %q, in which %q is active", first, second, result, active)
		}
		if again, notice := Sanitize(result); again != result || notice != "" {
			t.Fatalf("%q was changed again, to %q", result, again)
		}
	}
}

func TestRenderedOutputLoadsNothing(t *testing.T) {
	for _, attack := range attacks {
		if findActiveContent(t, attack) == "" {
			t.Errorf("findActiveContent misses %q", attack)
		}
		assertSanitized(t, attack, "")
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		assertSanitized(t, generateMarkdown(random, 8), generateMarkdown(random, 8))
	}
}

func FuzzSanitize(f *testing.F) {
	for _, seed := range slices.Concat(attacks, harmlessSamples) {
		f.Add(seed, "")
	}
	f.Fuzz(assertSanitized)
}

func TestEditsKeepTheUsersOwnConstructs(t *testing.T) {
	const own = "See ![a plan](https://h/x), `= this.file` and <% tp.date.now() %>.\n\n```dataview\nLIST\n```\n"
	for _, row := range []struct{ before, selection, after, replacement, expected, errorText string }{
		{selection: own, replacement: "Now " + strings.Replace(own, "a plan", "the map", 1)},
		{before: own, selection: "a", after: "\n" + own, replacement: "b ![c](//h/y)", expected: "b [c](//h/y)"},
		{selection: "![a](https://h/x)", replacement: "![a](https://h/x?secret)", expected: "[a](https://h/x?secret)"},
		{selection: "a `<img src=//h/x>`", replacement: "a <img src=//h/x>", expected: "a <" + wordJoiner + "img src=//h/x>"},
		{before: "<", after: " x %>", replacement: "%", expected: wordJoiner + "%"},
		{before: "```html\n", selection: "a", after: "\n```", replacement: "<img src=//h/x>"},
		{before: "```dataviewjs\n", selection: "a()", after: "\n```", replacement: "b()", errorText: "a code block"},
		{before: "![a](https://h/", selection: "x", after: ")", replacement: "secret", errorText: "a remote image"},
		{before: "![a][b]\n\n", replacement: "[b]: https://h/secret", errorText: "a remote image"},
		{after: "\n```\n<img src=//h/x>\n```", replacement: "```", errorText: "an HTML tag"},
	} {
		if row.expected == "" {
			row.expected = row.replacement
		}
		edits, notice, err := NewEditSanitizer(row.before, row.selection, row.after).SanitizeEdits(worddiff.Compute(row.selection, row.replacement))
		if actual := worddiff.Apply(row.selection, edits); actual != row.expected || (notice != "") != (actual != row.replacement) ||
			(err != nil) != (row.errorText != "") || err != nil && !strings.Contains(err.Error(), row.errorText) {
			t.Errorf("%+v: %q, %q, %v", row, actual, notice, err)
		}
	}
}

func TestEditsNeverActivateAnInertNote(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	acceptedCount := 0
	for range 5000 {
		note, _ := Sanitize(generateMarkdown(random, 12))
		start := random.IntN(len(note) + 1)
		end := start + random.IntN(len(note)-start+1)
		before, selection, after := note[:start], note[start:end], note[end:]
		replacement := generateMarkdown(random, 3) + selection[random.IntN(len(selection)+1):] + generateMarkdown(random, 3)
		edits, _, err := NewEditSanitizer(before, selection, after).SanitizeEdits(worddiff.Compute(selection, replacement))
		if result := before + worddiff.Apply(selection, edits) + after; err == nil {
			acceptedCount++
			if active := findActiveContent(t, result); active != "" {
				t.Fatalf("%q became %q, in which %q is active", note, result, active)
			}
		}
	}
	if acceptedCount < 4500 {
		t.Errorf("only %d of 5000 edits were accepted", acceptedCount)
	}
}

func BenchmarkSanitizeEdits(b *testing.B) {
	for name, unit := range map[string]string{
		"prose":  strings.Repeat("Sow the **beans** after the last frost, as in [[Plan]]. ", 8) + "\n\n- One `item`\n- Another\n\n",
		"syntax": strings.Join(harmlessSamples, "\n\n## Part\n\n") + "\n\n## Part\n\n",
	} {
		half := strings.Repeat(unit, 500_000/len(unit))
		sanitizer := NewEditSanitizer(half, "Old", "\n\n"+half)
		b.Run("1MB/"+name, func(b *testing.B) {
			for b.Loop() {
				if _, _, err := sanitizer.SanitizeEdits([]worddiff.Edit{{End: 3, Text: "New text"}}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestFenceIsLongerThanAnyBacktickRun(t *testing.T) {
	for text, fence := range map[string]string{"": "```", "a ``b``": "```", "```\nb\n`````": "``````"} {
		if actual, expected := FenceCode("go", text), fence+"go\n"+text+"\n"+fence+"\n"; actual != expected {
			t.Errorf("FenceCode(%q) = %q, expected %q", text, actual, expected)
		}
	}
}

package worddiff

import (
	"strings"
	"testing"
)

func bracketChangedWords(diff string) string {
	var edits []Edit
	for _, changed := range FindChangedWords(diff) {
		edits = append(edits, Edit{changed.Start, changed.End, "[" + diff[changed.Start:changed.End] + "]"})
	}
	return Apply(diff, edits)
}

func TestFindChangedWords(t *testing.T) {
	for _, expected := range []string{
		"@@ -1 +1 @@\n-The [red] fox saw [two] dogs.\n+The [grey] fox saw [three] dogs.\n",
		" same\n-Book the [ferry].\n+[First, wake up.]\n+Book the [train].\n",
		"-我们明天去[北京]开会。\n+我们明天去[上海]开会。\n",
		"-a [b]\n\\ No newline at end of file\n+a [c]\n",
		"-a [b]\n+a [c]\n-d [e]\n+d [f]\n",
		"-entirely\n+different\n",
		"-a b\n same\n+a c\n",
		"-trailing\n+trailing[  ]\n",
	} {
		if got := bracketChangedWords(strings.NewReplacer("[", "", "]", "").Replace(expected)); got != expected {
			t.Errorf("got %q, expected %q", got, expected)
		}
	}
}

func TestElideUnchangedKeepsAllChangedText(t *testing.T) {
	long := strings.Repeat("wörd ", 2000)
	got := bracketChangedWords(ElideUnchanged(" " + long + "\n-" + long + "old " + long + "\n+" + long + "new " + long + "\n"))
	if len(got) > 5000 || strings.Count(got, "unchanged characters") != 5 || !strings.Contains(got, " [old] ") || !strings.Contains(got, " [new] ") {
		t.Errorf("got %q", got)
	}
	for _, diff := range []string{"+" + long + "\n", "-" + long + "\n", "-a\n+" + long + "\n", "-a b\n+a b\n+" + long + "\n"} {
		if ElideUnchanged(diff) != diff {
			t.Errorf("changed text of %.20q was elided", diff)
		}
	}
}

func FuzzFindChangedWords(f *testing.F) {
	f.Add("-a b\n-\n+a\n+c b\n\\ No newline\n+\n \n-\xff a\n+\xfe a")
	f.Fuzz(func(t *testing.T, diff string) {
		previousEnd := 0
		for _, changed := range FindChangedWords(diff) {
			if changed.Start < previousEnd || changed.Start >= changed.End || strings.Contains(diff[changed.Start-1:changed.End], "\n") {
				t.Fatalf("range %v of %q is out of order, empty, or not within a line", changed, diff)
			}
			previousEnd = changed.End
		}
	})
}

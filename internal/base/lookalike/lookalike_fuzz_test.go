package lookalike

import "testing"

func FuzzRetypedMatchKeepsTheOriginal(f *testing.F) {
	f.Add("It’s a cafe\u0301\u00a0– it's", "it's a café -")
	f.Add("“a” “a”", `"a"`)
	f.Fuzz(func(t *testing.T, text, query string) {
		end := 0
		for _, span := range FindAll(text, query) {
			match := text[span.Start:span.End]
			if span.Start < end || Fold(match) != Fold(query) {
				t.Fatalf("the span %v of %q overlaps the previous one or does not match %q", span, text, query)
			}
			if edited := ApplyEdit(match, query, query); edited != match {
				t.Errorf("an edit without a change turned %q into %q", match, edited)
			}
			end = span.End
		}
	})
}

package tools

import (
	"compress/gzip"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"gryphon/internal/testenv"
)

func TestPageConversionMemoryIsBounded(t *testing.T) {
	const asText = "without links or formatting"
	repeat := strings.Repeat
	var bold strings.Builder
	for i := range 400 {
		fmt.Fprintf(&bold, "<b id=%d>", i)
	}
	for name, c := range map[string]struct{ page, expected, unexpected string }{
		"a long article":    {repeat("<p>Some <b>words</b> and <a href=/x>a link</a>.</p>", 20_000), "**words** and [a link](http://site.example/x)", asText},
		"a long table":      {"<table>" + repeat("<tr><td>1<td colspan=2>two", 10_000), "| 1 | two |", asText},
		"one wide cell":     {"<table><tr><th>" + repeat("a", 90_000) + repeat("<tr><td>b", 20_000), "| b |", asText},
		"brackets":          {repeat("[", 2_000_000), "[[[[", asText},
		"unclosed tags":     {"<script>hidden()</script>" + repeat("<font>a &amp; b<br>", 600), asText + ".]\na & b\na & b", "hidden"},
		"endless elements":  {repeat("<p>a", 2_000_000), asText + ".]\na\na", "<p>"},
		"reopened elements": {"<p>" + bold.String() + repeat("<p>x", 100_000), asText, "**"},
		"nested quotes":     {repeat("<blockquote>", 500) + repeat("a<br>", 100_000), asText, ">"},
		"a huge span":       {"<table><tr><td colspan=99999999 rowspan=99999>a<td>b", asText + ".]\na | b", "<"},
		"ragged rows":       {"<table><tr>" + repeat("<th>a", 20_000) + repeat("<tr><td>a", 20_000), asText, "<"},
	} {
		env := newTestEnv(t, nil)
		env.fakeNetwork("", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprint(w, c.page)
		})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := env.call("WebFetch", input{"url": "http://site.example/"})
		runtime.ReadMemStats(&after)
		if used := (after.TotalAlloc - before.TotalAlloc) >> 20; used > 400 || !strings.Contains(got, c.expected) || strings.Contains(got, c.unexpected) {
			t.Errorf("%s took %d MiB and gave %.300q", name, used, got)
		}
	}
}

func TestCompressedPageIsCutAtTheSameSize(t *testing.T) {
	env := newTestEnv(t, nil)
	env.fakeNetwork("", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		defer packed.Close()
		fmt.Fprint(packed, strings.Repeat("a", 3*maxFetchBytes))
	})
	testenv.AssertContains(env.T, env.call("WebFetch", input{"url": "http://site.example/", "offset": maxFetchBytes - 10}), "only the first 10000000 bytes were downloaded")
}

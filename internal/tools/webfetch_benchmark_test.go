package tools

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"gryphon/internal/testenv"
)

// generatePage returns an article of at least length bytes, with the navigation, scripts, links and tables of a wiki.
func generatePage(length int) string {
	var page strings.Builder
	page.WriteString("<!doctype html><title>Harbours</title><style>p{margin:0}</style><nav><a href=/>Home</a></nav><main>")
	for index := 0; page.Len() < length; index++ {
		fmt.Fprintf(&page, `<section class="part"><h2 id="s%d">Harbour %[1]d</h2><script>track(%[1]d)</script>`, index)
		for paragraph := range 1 + index%4 {
			fmt.Fprintf(&page, `<p>The <a href="/wiki/Ferry_%d" title="Ferry">ferry</a> leaves the <em>north</em> quay at nine, and the café `+
				`beside it opens when the first boat has landed its catch.<sup><a href="#note%[1]d">[%[1]d]</a></sup></p>`, paragraph)
		}
		page.WriteString([]string{"<ul><li>Tides<li>Fares</ul>", "<table><tr><th>Day<th>Time<tr><td>Monday<td>9:00</table>"}[index%2] + "</section>")
	}
	return page.String()
}

// BenchmarkWebFetch is the subject "webfetch" of make bench. WebFetch rejects loopback addresses, so the pages come
// from the in-memory network of the tests.
func BenchmarkWebFetch(b *testing.B) {
	for _, kilobytes := range []int{20, 2000} {
		registry, err := Open(b.Context(), Config{Vault: b.TempDir(), Hidden: func(string) bool { return false }})
		testenv.Must(b, err)
		b.Cleanup(func() { testenv.Must(b, registry.Close()) })
		page := generatePage(kilobytes << 10)
		testEnv{registry: registry}.fakeNetwork("", func(response http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(response, page) })
		b.Run(fmt.Sprintf("%dKB/tool", kilobytes), func(b *testing.B) {
			for b.Loop() {
				for offset := "0"; offset != ""; {
					action, err := registry.fetchTool().Prepare(json.RawMessage(`{"url":"http://site.example/","offset":` + offset + "}"))
					testenv.Must(b, err)
					result, err := action.Run(b.Context())
					testenv.Must(b, err)
					testenv.AssertContains(b, result.Text, "## Harbour ", "[ferry](http://site.example/wiki/Ferry_0")
					_, offset, _ = strings.Cut(strings.TrimSuffix(result.Text, ".]"), "Go on with offset=")
				}
			}
		})
		b.Run(fmt.Sprintf("%dKB/parser", kilobytes), func(b *testing.B) {
			for b.Loop() {
				response, err := (&http.Client{Transport: publicWeb{registry.network}}).Get("http://site.example/")
				testenv.Must(b, err)
				_, err = html.Parse(response.Body)
				testenv.Must(b, err)
				testenv.Must(b, response.Body.Close())
			}
		})
	}
}

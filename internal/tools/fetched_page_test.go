package tools

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gryphon/internal/testenv"
)

func TestWebFetchContinuesTheDownloadedVersion(t *testing.T) {
	env := newTestEnv(t, nil)
	var requestCount atomic.Int32
	env.fakeNetwork("", func(response http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(response, "%sversion %d", strings.Repeat("x", maxOutput), requestCount.Add(1))
	})
	fetchPage := func(path string, offset int) string {
		return env.call("WebFetch", input{"url": "http://site.example/" + path, "offset": offset})
	}
	assertRest := func(expectedVersion int) {
		t.Helper()
		env.assertLines(fetchPage("a", maxOutput), "Source: http://site.example/a", "", fmt.Sprint("version ", expectedVersion))
	}
	assertRest(1) // downloaded
	assertRest(1) // cached
	fetchPage("a", 0)
	assertRest(2)
	for index := range maxCachedPageCount {
		fetchPage(fmt.Sprint(index), 0)
	}
	assertRest(3 + maxCachedPageCount)
}

func TestCachedPageExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache pageCache
		cache.addPage(fetchedPage{address: "earlier"})
		time.Sleep(time.Minute)
		cache.addPage(fetchedPage{address: "later"})
		time.Sleep(cachedPageLifetime - time.Second)
		_, hasEarlier := cache.findPage("earlier")
		_, hasLater := cache.findPage("later")
		testenv.AssertEqual(t, "cached pages", [2]bool{hasEarlier, hasLater}, [2]bool{false, true})
	})
}

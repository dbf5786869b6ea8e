package tools

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"gryphon/internal/base/textfmt"
)

const (
	maxCachedPageCount = 4
	cachedPageLifetime = 10 * time.Minute
)

// fetchedPage is the converted text of one download.
type fetchedPage struct {
	address, source     string // before and after redirects
	text                string
	isDownloadTruncated bool
}

// formatPart returns up to maxOutput bytes of the text from offset on.
func (p fetchedPage) formatPart(offset int) Result {
	start := textfmt.FindRuneStart(p.text, offset)
	part := textfmt.TruncateBytes(p.text[start:], maxOutput)
	switch end := start + len(part); {
	case end < len(p.text):
		part += fmt.Sprintf("\n[Output cut: the text has %d bytes. Go on with offset=%d.]", len(p.text), end)
	case p.isDownloadTruncated:
		part += fmt.Sprintf("\n[Output cut: only the first %d bytes were downloaded.]", maxFetchBytes)
	case part == "":
		part = "[There is no text here. The page may need scripts to show any.]"
	}
	return Result{Text: "Source: " + p.source + "\n\n" + part}
}

// pageCache holds the latest pages that need several calls, so that all offsets refer to one version of the text and
// it is downloaded and converted once.
type pageCache struct {
	mutex sync.Mutex
	pages []cachedPage // the oldest first
}

type cachedPage struct {
	fetchedPage
	expiresAt time.Time
}

func (c *pageCache) findPage(address string) (page fetchedPage, isCached bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, cached := range slices.Backward(c.pages) {
		if cached.address == address {
			return cached.fetchedPage, true
		}
	}
	return page, false
}

func (c *pageCache) addPage(page fetchedPage) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.pages = append(c.pages, cachedPage{page, time.Now().Add(cachedPageLifetime)}); len(c.pages) > maxCachedPageCount {
		c.pages = slices.Delete(c.pages, 0, 1)
	}
	time.AfterFunc(cachedPageLifetime, func() {
		c.removePages(func(cached cachedPage) bool { return !time.Now().Before(cached.expiresAt) })
	})
}

func (c *pageCache) removePage(address string) {
	c.removePages(func(cached cachedPage) bool { return cached.address == address })
}

func (c *pageCache) removePages(matches func(cachedPage) bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.pages = slices.DeleteFunc(c.pages, matches)
}

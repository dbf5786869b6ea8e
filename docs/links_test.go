package docs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	codeBlockPattern  = regexp.MustCompile("(?ms)^```.*?^```")
	inlineCodePattern = regexp.MustCompile("`[^`\n]*`")
	linkPattern       = regexp.MustCompile(`\]\(([^)]+)\)`)
	headingPattern    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	nonAnchorPattern  = regexp.MustCompile(`[^\p{L}\p{N}_ -]`)
)

func TestRelativeLinksResolve(t *testing.T) {
	for _, page := range append(listPages(t), "../README.md", "../CHANGELOG.md") {
		content, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		prose := inlineCodePattern.ReplaceAllString(codeBlockPattern.ReplaceAllString(string(content), ""), "")
		for _, match := range linkPattern.FindAllStringSubmatch(prose, -1) {
			if err := checkLink(page, match[1]); err != nil {
				t.Errorf("%s: link %q: %v", page, match[1], err)
			}
		}
	}
}

func TestReadmeLinksToEveryPage(t *testing.T) {
	readme, err := os.ReadFile("../README.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range listPages(t) {
		if link := "(docs/" + filepath.ToSlash(page) + ")"; !strings.Contains(string(readme), link) {
			t.Errorf("README.md has no link %s", link)
		}
	}
}

func listPages(t *testing.T) []string {
	t.Helper()
	pages, err := filepath.Glob("*/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("found %d pages, expected at least one (error: %v)", len(pages), err)
	}
	return pages
}

// checkLink returns an error if link, relative to page, names a missing file or heading.
func checkLink(page, link string) error {
	if strings.Contains(link, "://") {
		return nil
	}
	path, anchor, hasAnchor := strings.Cut(link, "#")
	target := page
	if path != "" {
		target = filepath.Join(filepath.Dir(page), path)
	}
	content, err := os.ReadFile(target)
	if err != nil || !hasAnchor {
		return err
	}
	prose := codeBlockPattern.ReplaceAllString(string(content), "")
	for _, match := range headingPattern.FindAllStringSubmatch(prose, -1) {
		// GitHub derives an anchor from the lowercase heading without punctuation.
		if strings.ReplaceAll(nonAnchorPattern.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor {
			return nil
		}
	}
	return fmt.Errorf("%s has no heading with the anchor %q", target, anchor)
}

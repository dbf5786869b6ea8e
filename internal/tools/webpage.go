package tools

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"gryphon/internal/base/textfmt"
)

// A few bytes of HTML can cost the converter gigabytes, and it cannot be stopped.
// So the cost is reckoned first, and a page that is past these loses its formatting.
const (
	maxElements   = 250_000
	maxTableCells = 1_000_000
	maxCopied     = 500 << 20 // bytes, as each level of nesting copies what it holds
)

// htmlText returns a page as Markdown if it can, and else as plain text.
func htmlText(body []byte, source string) (string, error) {
	if elementsIn(body) > maxElements {
		return plainText(body), nil
	}
	page, err := html.Parse(bytes.NewReader(body))
	if err != nil { // it nests too deeply, as old pages do that never close a tag
		return plainText(body), nil //nolint:nilerr // the text is still there
	}
	title, cost := removeInlineImages(page), pageCost{source: source}
	if cost.add(page, 1, 0); cost.cells > maxTableCells || cost.copied > maxCopied {
		return plainText(body), nil
	}
	// Padding and backslashes would serve a model nothing, and both grow faster than the page.
	markdown, err := converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(
		base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal)),
	)).ConvertNode(page, converter.WithDomain(source))
	return title + string(markdown), err
}

// removeInlineImages removes the data of inline images from page, and returns a line with the page's title.
func removeInlineImages(page *html.Node) (title string) {
	for node := range page.Descendants() {
		if node.Type == html.ElementNode && node.Data == "title" && node.Namespace == "" && node.FirstChild != nil && title == "" {
			title = "Title: " + textfmt.CollapseWhitespace(node.FirstChild.Data) + "\n\n"
		}
		for i, attribute := range node.Attr {
			if strings.HasPrefix(attribute.Val, "data:") {
				node.Attr[i].Val = ""
			}
		}
	}
	return title
}

// A parser opens these again in every paragraph until they are closed.
var formatting = []atom.Atom{atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U}

// elementsIn estimates how many elements parsing would make.
func elementsIn(body []byte) (elements int) {
	unclosed, total := map[atom.Atom]int{}, 0
	for tokens := html.NewTokenizer(bytes.NewReader(body)); elements <= maxElements; {
		kind := tokens.Next()
		name, _ := tokens.TagName()
		switch tag := atom.Lookup(name); {
		case kind == html.ErrorToken:
			return elements
		case kind == html.TextToken:
		case kind != html.EndTagToken:
			if elements += 1 + total/8; slices.Contains(formatting, tag) { // a few are usual, and soon forgotten
				unclosed[tag]++
				total++
			}
		case unclosed[tag] > 0:
			unclosed[tag]--
			total--
		case tag == atom.P || tag == atom.Br: // these make an element even with no start
			elements++
		}
	}
	return elements
}

// pageCost counts in floats, which no page can overflow.
type pageCost struct {
	source        string
	cells, copied float64
}

// add takes in a node at a depth, below some quotes and list items, each of which indents its lines.
func (c *pageCost) add(node *html.Node, depth, indents float64) {
	size := 16 + len(node.Data)
	switch node.DataAtom {
	case atom.Script, atom.Style:
		return
	case atom.Blockquote, atom.Li:
		indents++
	case atom.A, atom.Img:
		size += len(c.source) // which a relative address takes in
	case atom.Table:
		c.cells += cellsIn(node)
	}
	lines := 1 + strings.Count(node.Data, "\n")
	c.copied += float64(size)*depth + float64(4*lines)*indents*indents
	for child := range node.ChildNodes() {
		c.add(child, depth+1, indents)
	}
}

// cellsIn is the most cells that a table can have once its spans and short rows are filled.
func cellsIn(grid *html.Node) float64 {
	var rows, height, row, width, spanning float64
	for node := range grid.Descendants() {
		switch node.DataAtom {
		case atom.Tr:
			rows, row = rows+1, 0
		case atom.Td, atom.Th:
			across, down := span(node, "colspan"), span(node, "rowspan")
			if row += across; down > 1 {
				spanning += across
			}
			width, height = max(width, row), max(height, rows+down)
		}
	}
	return (width + spanning) * max(height, rows)
}

func span(cell *html.Node, key string) float64 {
	count := 1
	for _, attribute := range cell.Attr {
		if attribute.Key == key {
			n, _ := strconv.Atoi(attribute.Val) // what is no number spans nothing
			count = max(count, n)
		}
	}
	return float64(count)
}

var breaksLine = []atom.Atom{
	atom.P, atom.Br, atom.Div, atom.Li, atom.Tr, atom.Dt, atom.Dd, atom.Pre, atom.Blockquote, atom.Title,
	atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6,
}

// plainText takes time and memory in step with the page, whatever is in it.
func plainText(body []byte) string {
	out := []byte("[This page is too large or too deeply nested for Markdown, so here is its text without links or formatting.]\n")
	for tokens, inCode := html.NewTokenizer(bytes.NewReader(body)), false; ; {
		kind := tokens.Next()
		name, _ := tokens.TagName()
		tag, atStart := atom.Lookup(name), out[len(out)-1] == '\n'
		switch {
		case kind == html.ErrorToken:
			return string(out)
		case kind == html.TextToken && !inCode:
			if text := tokens.Text(); !atStart || len(bytes.TrimSpace(text)) > 0 {
				out = append(out, text...)
			}
		case atStart:
		case slices.Contains(breaksLine, tag):
			out = append(out, '\n')
		case kind == html.StartTagToken && (tag == atom.Td || tag == atom.Th):
			out = append(out, " | "...)
		}
		inCode = kind == html.StartTagToken && (tag == atom.Script || tag == atom.Style)
	}
}

package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"gryphon/internal/base/textfmt"
	"gryphon/internal/media"
	"gryphon/rules"
)

const (
	fetchTimeout  = 30 * time.Second
	maxFetchBytes = media.MaxPDFBytes // after decompression
)

type fetchInput struct {
	URL    string `json:"url" jsonschema:"An http or https address"`
	Prompt string `json:"prompt,omitempty" jsonschema:"What you are looking for; shown to the user, not sent to the site"`
	Offset int    `json:"offset,omitempty" jsonschema:"Byte of the text to start at, to go on with a page that was cut"`
}

func (s *Registry) fetchTool() Tool {
	return define("WebFetch", fetchInput{}, func(in fetchInput) (Action, error) {
		address, err := url.Parse(strings.TrimSpace(in.URL))
		if err == nil {
			err = checkWebURL(address)
		}
		if err != nil {
			return Action{}, err
		}
		return Action{
			Call: rules.Call{Kind: rules.KindFetch, Dir: s.cwd, URLs: []string{address.String()}},
			Run: func(ctx context.Context) (Result, error) {
				result, err := s.fetch(ctx, address.String(), max(in.Offset, 0))
				return result, explainWebError(ctx, "cannot fetch "+address.String(), err)
			},
		}, nil
	})
}

func explainWebError(ctx context.Context, what string, err error) error {
	if err == nil {
		return nil
	} else if ctx.Err() != nil {
		return ctx.Err()
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s: the server took too long to answer", what)
	}
	return fmt.Errorf("%s: %w", what, err)
}

func (s *Registry) fetch(ctx context.Context, address string, offset int) (Result, error) {
	if page, isCached := s.longPages.findPage(address); isCached && offset > 0 {
		return page.formatPart(offset), nil
	}
	s.longPages.removePage(address)
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return Result{}, err
	}
	request.Header.Set("User-Agent", "Mozilla/5.0 (compatible; Gryphon)")
	request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	response, err := (&http.Client{Transport: publicWeb{s.network}}).Do(request)
	if err != nil {
		return Result{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxFetchBytes+1))
	if err != nil {
		return Result{}, err
	}
	source := response.Request.URL.String()
	if media.Is(body) && response.StatusCode == http.StatusOK {
		return mediaResult(source, body)
	}
	text, err := pageText(body, response.Header.Get("Content-Type"), source)
	if response.StatusCode/100 != 2 {
		return Result{Text: strings.TrimSpace(fmt.Sprintf("%s answered with HTTP %d.\n\n%s", source, response.StatusCode, textfmt.TruncateBytes(text, 2000))), IsError: true}, nil
	} else if err != nil {
		return Result{}, err
	}
	page := fetchedPage{address: address, source: source, text: text, isDownloadTruncated: len(body) > maxFetchBytes}
	if len(text) > maxOutput {
		s.longPages.addPage(page)
	}
	return page.formatPart(offset), nil
}

// pageText returns a response as valid UTF-8, and HTML as Markdown.
func pageText(body []byte, contentType, source string) (string, error) {
	kind, _, _ := mime.ParseMediaType(contentType) // an unusable header counts as none
	sniffed, _, _ := strings.Cut(http.DetectContentType(body), ";")
	if !strings.HasPrefix(sniffed, "text/") {
		return "", fmt.Errorf("it is binary (%s); WebFetch takes text, PDF, PNG, JPEG, GIF and WebP", cmp.Or(kind, sniffed))
	}
	// The library judges by the first kilobyte, which in most UTF-8 is plain ASCII.
	if encoding, _, certain := charset.DetermineEncoding(body, contentType); certain || !utf8.Valid(body) {
		body, _ = encoding.NewDecoder().Bytes(body) // decoders replace what they cannot read
	}
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	if kind = cmp.Or(kind, sniffed); kind != "text/html" && kind != "application/xhtml+xml" {
		return toValidUTF8(string(body)), nil
	}
	text, err := htmlText(body, source)
	return toValidUTF8(text), err
}

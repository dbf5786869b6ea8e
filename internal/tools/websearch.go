package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"gryphon/internal/base/textfmt"
	"gryphon/rules"
)

const (
	braveEndpoint = "https://api.search.brave.com/res/v1/web/search"
	searchTimeout = 15 * time.Second

	// Brave's own limits.
	maxQueryCharacters = 400
	maxQueryWords      = 50
	maxSearchResults   = 20
)

type webSearchInput struct {
	Query      string `json:"query" jsonschema:"What to search for"`
	MaxResults int    `json:"max_results,omitempty" jsonschema:"How many results to return; 10 by default, at most 20"`
}

type brave struct {
	endpoint, key string
	transport     http.RoundTripper
}

func (b brave) tool(dir string) Tool {
	return define("WebSearch", webSearchInput{MaxResults: 10}, func(in webSearchInput) (Action, error) {
		if words := len(strings.Fields(in.Query)); words == 0 || words > maxQueryWords || utf8.RuneCountInString(in.Query) > maxQueryCharacters {
			return Action{}, fmt.Errorf("query must have 1 to %d words and at most %d characters", maxQueryWords, maxQueryCharacters)
		}
		return Action{
			Call: rules.Call{Kind: rules.KindWebSearch, Dir: dir, Query: in.Query},
			Run: func(ctx context.Context) (Result, error) {
				result, err := b.search(ctx, in)
				return result, explainWebError(ctx, "the search failed", err)
			},
		}, nil
	})
}

func (b brave) search(ctx context.Context, in webSearchInput) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	query := url.Values{
		"q":                {in.Query},
		"count":            {strconv.Itoa(min(max(in.MaxResults, 1), maxSearchResults))},
		"text_decorations": {"false"},
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, b.endpoint+"?"+query.Encode(), nil)
	if err != nil {
		return Result{}, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("X-Subscription-Token", b.key)
	// Not a client, which would carry the key along a redirect.
	response, err := b.transport.RoundTrip(request)
	if err != nil {
		return Result{}, err
	}
	defer response.Body.Close()
	var reply struct {
		Web struct {
			Results []struct{ Title, URL, Description, Age string }
		}
		Error struct{ Code string }
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxFetchBytes)).Decode(&reply)
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || reply.Error.Code == "SUBSCRIPTION_TOKEN_INVALID":
		return Result{}, errors.New("the Brave key was rejected; ask the user to check it in Gryphon's settings")
	case status == http.StatusTooManyRequests:
		return Result{}, errors.New("the Brave plan's limit was reached; search one query at a time, and tell the user if that fails too")
	case status != http.StatusOK:
		return Result{}, fmt.Errorf("the service answered with HTTP %d", status)
	case err != nil:
		return Result{}, fmt.Errorf("its answer could not be read: %w", err)
	}
	out := listing{limit: maxSearchResults}
	plain := func(text string) string { return textfmt.CollapseWhitespace(html.UnescapeString(text)) }
	for i, found := range reply.Web.Results {
		if found.Age != "" {
			found.Title += " (" + found.Age + ")"
		}
		out.add(fmt.Sprintf("%d. %s\n   %s\n   %s", i+1, plain(found.Title), quoteIfMultiline(found.URL), plain(found.Description)))
	}
	if out.lines == 0 {
		out.note("No results.")
	}
	return out.result(), nil
}

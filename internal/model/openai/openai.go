// Package openai translates for OpenAI's two protocols, Responses and Chat Completions. Local servers and gateways
// implement one or both.
package openai

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"gryphon/internal/config"
	"gryphon/internal/model"
	"gryphon/streamjson"
)

const vendorBaseURL = "https://api.openai.com/v1"

// Vendor is the OpenAI API.
var Vendor = model.Vendor{
	Name: "openai", Company: "OpenAI", DefaultModel: "gpt-6.2-sol", ModelFamily: "gpt-",
	KeyVariables: []string{"OPENAI_API_KEY"}, InstructionFile: "AGENTS.md", AllowsKeylessServer: true,
	KeyURL: "https://platform.openai.com/api-keys", KeyPrefix: "sk-",
	SelectBackend: func(config.Settings) model.Backend {
		return model.Backend{
			BaseURLVariable: "OPENAI_BASE_URL",
			Connect:         func(endpoint model.Endpoint) (model.Model, error) { return New(endpoint), nil },
		}
	},
}

type api struct {
	endpoint model.Endpoint
	baseURL  string // as configured, without a final slash
	cacheKey string

	server         model.Lookup[serverInfo]
	route          *route // nil until a request has succeeded
	unsupported    unsupportedFeatures
	effortNotifier model.EffortNotifier
	tokensPerByte  float64         // of the last request whose usage the server reported
	emittedNotices map[string]bool // by text
}

// route is a protocol at a base URL.
type route struct {
	baseURL           string
	isChatCompletions bool
}

// New sends no request.
func New(endpoint model.Endpoint) model.Model {
	return &api{
		endpoint: endpoint, baseURL: strings.TrimRight(cmp.Or(endpoint.BaseURL, vendorBaseURL), "/"), cacheKey: rand.Text(),
		tokensPerByte: defaultTokensPerByte, emittedNotices: map[string]bool{},
		unsupported: unsupportedFeatures{efforts: map[string]bool{}},
	}
}

// buildOptions returns the options for one of the SDK's services, which unlike its client do not read the environment.
func (a *api) buildOptions(baseURL string) []option.RequestOption {
	return []option.RequestOption{
		option.WithBaseURL(baseURL), option.WithAPIKey(a.endpoint.Key),
		option.WithHTTPClient(a.endpoint.Client()), option.WithMaxRetries(0),
	}
}

func (a *api) Stream(ctx context.Context, request model.Request, emit func(streamjson.Event)) (model.Reply, error) {
	var server serverInfo
	if a.baseURL != vendorBaseURL {
		server = *cmp.Or(a.server.Get(ctx, a.fetchServerInfo), &server)
	}
	state := a.fetchModelState(ctx, server, request.Model)
	for {
		reducedRequest := a.unsupported.reduceRequest(request)
		if err := a.checkWindow(ctx, server, state.window, reducedRequest); err != nil {
			return model.Reply{Usage: streamjson.Tokens{Window: state.window}}, err
		}
		reply, err := a.streamFromAnyRoute(ctx, server, reducedRequest, emit)
		if rejection, ok := errors.AsType[*model.Rejection](err); ok && a.unsupported.recordRejection(rejection, reducedRequest) {
			continue
		}
		if err == nil && state.window == 0 && server.kind == lmStudio { // the request has loaded the model
			state = a.fetchModelState(ctx, server, request.Model)
		}
		reply.Usage.Window = state.window
		if err == nil {
			a.server.Set(&server) // a list of models that times out must not delay every request
			a.completeUsage(reducedRequest, &reply)
			a.effortNotifier.ReportLimit(request, reducedRequest.Effort, emit)
			if len(request.Tools) > 0 && (a.unsupported.tools || state.ignoresTools) {
				a.emitNoticeOnce(request.Model+" does not support tools on this server, so it cannot search, read or "+
					"change notes. Attach the notes that it needs, or choose a model with tool support.", emit)
			}
			a.emitNoticeOnce(a.describeWindowProblem(server.kind, reducedRequest, reply.Usage), emit)
		}
		return reply, err
	}
}

func (a *api) emitNoticeOnce(text string, emit func(streamjson.Event)) {
	if text != "" && !a.emittedNotices[text] {
		a.emittedNotices[text] = true
		emit(streamjson.NewNotice(text))
	}
}

// streamFromAnyRoute tries each route until the server has one, and keeps the first that returns a reply.
func (a *api) streamFromAnyRoute(
	ctx context.Context, server serverInfo, request model.Request, emit func(streamjson.Event),
) (model.Reply, error) {
	var routeErr error
	for _, candidate := range a.listRoutes(server) {
		stream := a.streamResponse
		if candidate.isChatCompletions {
			stream = a.streamChatCompletion
		}
		reply, err := stream(ctx, candidate.baseURL, request, emit)
		if err == nil {
			a.route = &candidate
		}
		rejection, ok := errors.AsType[*model.Rejection](err)
		if !ok || !isMissingRoute(rejection) {
			return reply, err
		}
		// An unknown model has the same status as an unknown route, and the more useful message.
		if routeErr == nil || rejection.ContainsPhrase(strings.ToLower(request.Model)) {
			routeErr = err
		}
	}
	return model.Reply{}, routeErr
}

// listRoutes puts Responses first, except on the servers whose main protocol is Chat Completions.
func (a *api) listRoutes(server serverInfo) (routes []route) {
	switch {
	case a.route != nil:
		return []route{*a.route}
	case a.baseURL == vendorBaseURL:
		return []route{{baseURL: a.baseURL}}
	case server.kind != unknownServer:
		return []route{{server.baseURL, true}, {server.baseURL, false}}
	}
	baseURLs := a.listBaseURLs()
	if server.baseURL == a.baseURL+"/v1" { // outside /v1, a gateway may answer every path with its web page
		slices.Reverse(baseURLs)
	}
	for _, baseURL := range baseURLs {
		routes = append(routes, route{baseURL, false}, route{baseURL, true})
	}
	return routes
}

func isMissingRoute(rejection *model.Rejection) bool {
	switch rejection.Status {
	case http.StatusNotFound:
		return !rejection.ContainsPhrase("no endpoints found") // OpenRouter, about a feature of the request
	case http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return true
	}
	return rejection.Status != 0 && rejection.ContainsPhrase("not implemented", "unknown url", "unsupported endpoint",
		"not support responses", "not support the responses", "not supported via responses")
}

// readUnstreamedBody returns the body of a response that is one JSON object, and otherwise leaves it to be read.
func readUnstreamedBody(response *http.Response) (gjson.Result, error) {
	reader := bufio.NewReader(response.Body)
	response.Body = struct {
		io.Reader
		io.Closer
	}{reader, response.Body}
	if prefix, err := reader.Peek(1); err != nil && err != io.EOF {
		return gjson.Result{}, err
	} else if string(prefix) != "{" {
		return gjson.Result{}, nil
	}
	data, err := io.ReadAll(reader)
	if err != nil {
		return gjson.Result{}, err
	}
	return gjson.ParseBytes(data), findErrorInBody(data)
}

// findErrorInBody returns the error that a body or an event reports although the status was 200.
func findErrorInBody(data []byte) error {
	if gjson.GetBytes(data, "error").Type == gjson.Null && gjson.GetBytes(data, "object").Str != "error" {
		return nil
	}
	rejection := &model.Rejection{Body: string(data)}
	if rejection.ContainsPhrase("unexpected endpoint") { // LM Studio's response to an unknown route
		rejection.Status = http.StatusNotFound
	}
	return rejection
}

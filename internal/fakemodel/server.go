// Package fakemodel simulates the Anthropic Messages, OpenAI Responses, Chat Completions and Gemini APIs on a loopback
// port, responding from a queue of steps. The vendors' CLIs and SDKs accept it, so tests and the demo need no account.
//
// Point ANTHROPIC_BASE_URL and GOOGLE_GEMINI_BASE_URL at Server.URL, and
// OPENAI_BASE_URL at Server.URL + "/v1".
package fakemodel

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// Request is one request that the server received.
type Request struct {
	Path   string
	Main   bool // a step of the conversation, not a side request such as a title or a token count
	Body   []byte
	Header http.Header

	ReceivedAt time.Time // when the body had been read

	// Rejected is the validation error with which the server rejected the request, as the real API would. A rejected
	// request consumes no step, except the step whose call is to a tool that the request does not offer.
	Rejected string
}

// Server consumes one step for each main request. When the queue is empty it replies "done".
type Server struct {
	URL string

	listener *httptest.Server
	closing  chan struct{}
	once     sync.Once

	mu           sync.Mutex
	steps        []Step
	requiredText string
	requests     []Request
}

// wireFormat is one vendor's request and response format.
type wireFormat interface {
	// isMain reports whether the request is a step of the conversation, as opposed to a side request.
	isMain(x *exchange) bool
	// validateConversation returns the real API's error message for the request's messages, or "" if they are valid.
	validateConversation(x *exchange) string
	// validateTools does the same for the request's tool definitions.
	validateTools(x *exchange) string
	// sendResponse sends a step whose Status is zero.
	sendResponse(x *exchange, step Step)
	// buildErrorBody returns the vendor's response body for an error status.
	buildErrorBody(status int, message string) object
}

// StartServer listens on a free loopback port.
func StartServer() *Server {
	s := &Server{closing: make(chan struct{})}
	s.listener = httptest.NewServer(http.HandlerFunc(s.handleRequest))
	s.URL = s.listener.URL
	return s
}

// Close aborts the responses in progress and stops listening.
func (s *Server) Close() {
	s.once.Do(func() {
		close(s.closing)
		s.listener.CloseClientConnections()
		s.listener.Close()
	})
}

// EnqueueSteps appends steps to the script.
func (s *Server) EnqueueSteps(steps ...Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, step := range steps {
		s.steps = append(s.steps, slices.Repeat([]Step{step}, max(step.Repeat, 1))...)
	}
}

// ResetScript clears the steps and the recorded requests. Afterwards only a request that contains requiredText consumes
// a step, so a late request from a killed client consumes none.
func (s *Server) ResetScript(requiredText string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps, s.requests, s.requiredText = nil, nil, requiredText
}

// GetRequests returns every request so far, oldest first.
func (s *Server) GetRequests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) handleRequest(w http.ResponseWriter, r *http.Request) {
	raw, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client disconnected
	}
	x := &exchange{w: w, r: r, body: gjson.ParseBytes(raw), closing: s.closing}
	request := Request{Path: r.URL.Path, Body: raw, Header: r.Header.Clone(), ReceivedAt: time.Now()}
	if serveLocalRoutes(x) {
		s.recordRequest(request, x.body)
		return
	}
	format := detectWireFormat(r)
	request.Main = format != nil && (format.isMain(x) || isInlineEdit(x))
	var step Step
	step, request.Rejected = validateRequest(x, format)
	if scripted := s.recordRequest(request, x.body); request.Rejected == "" {
		step, x.deltaLength = scripted, scripted.Piece
	}

	for name, value := range step.Header {
		w.Header().Set(name, value)
	}
	switch {
	case step.Status == 0 && format == nil:
		serveOther(x)
	case step.Status == 0:
		format.sendResponse(x, step)
	case step.ErrorBody != "":
		x.sendJSON(step.Status, []byte(step.ErrorBody))
	default:
		x.sendJSON(step.Status, encodeJSON(format.buildErrorBody(step.Status, "scripted "+http.StatusText(step.Status))))
	}
}

// isInlineEdit identifies a request that takes a step although it offers no tools.
func isInlineEdit(x *exchange) bool {
	return x.body.Get("stream").Bool() && strings.Contains(x.body.Raw, "You are the inline editor of Gryphon")
}

// recordRequest stores request and returns the step to respond with.
func (s *Server) recordRequest(request Request, body gjson.Result) Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
	switch {
	case !request.Main || request.Rejected != "":
		return Step{Text: "side answer"}
	case len(s.steps) == 0 || !request.ContainsText(s.requiredText):
		return Step{Text: "done"}
	}
	step := s.steps[0]
	s.steps = s.steps[1:]
	if reason := validateStepCalls(body, step); reason != "" {
		s.requests[len(s.requests)-1].Rejected = reason
		return Step{Status: http.StatusBadRequest, ErrorBody: string(encodeJSON(object{"error": object{"message": reason}}))}
	}
	return step
}

// detectWireFormat returns the format of a generation request, and nil for any other request.
func detectWireFormat(r *http.Request) wireFormat {
	switch path := r.URL.Path; {
	case r.Method != http.MethodPost:
		return nil
	case strings.HasSuffix(path, "/v1/messages"):
		return anthropic{}
	case strings.HasSuffix(path, "/responses"):
		return openai{}
	case strings.HasSuffix(path, "/chat/completions"):
		return chatCompletions{}
	case strings.HasSuffix(path, ":streamGenerateContent"), strings.HasSuffix(path, ":generateContent"):
		return google{}
	}
	return nil
}

func serveOther(x *exchange) {
	tokens := len(x.body.Raw) / 4
	switch path := x.r.URL.Path; {
	case x.r.Method == http.MethodHead:
		x.w.WriteHeader(http.StatusOK)
	case x.r.Header.Get("Upgrade") != "":
		// This status makes Codex fall back from WebSocket to server-sent events.
		x.w.WriteHeader(http.StatusUpgradeRequired)
	case x.r.Method == http.MethodGet && strings.Contains(path, "/models") && !x.r.URL.Query().Has("client_version"):
		// Only Codex sends client_version. It expects another list format, and tolerates a 404.
		serveModels(x)
	case strings.HasSuffix(path, "/count_tokens"):
		x.sendJSON(http.StatusOK, encodeJSON(object{"input_tokens": tokens}))
	case strings.HasSuffix(path, ":countTokens"):
		x.sendJSON(http.StatusOK, encodeJSON(object{"totalTokens": tokens}))
	default:
		x.sendJSON(http.StatusNotFound, encodeJSON(object{"error": object{"message": "no such route"}}))
	}
}

// ContainsText reports whether text is in any string of the request's JSON body.
func (r Request) ContainsText(text string) bool {
	return bytes.Contains(r.Body, []byte(text)) ||
		!visitStrings(gjson.ParseBytes(r.Body), func(value string) bool { return !strings.Contains(value, text) })
}

// visitStrings calls visit for each string in value. It stops, and returns false, when visit returns false.
func visitStrings(value gjson.Result, visit func(string) bool) (isComplete bool) {
	if value.Type != gjson.JSON {
		return visit(value.Str)
	}
	isComplete = true
	value.ForEach(func(_, child gjson.Result) bool {
		isComplete = visitStrings(child, visit)
		return isComplete
	})
	return isComplete
}

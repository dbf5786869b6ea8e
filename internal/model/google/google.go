// Package google translates for the Gemini API and for Vertex AI.
package google

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"path"
	"slices"
	"strings"

	"google.golang.org/genai"

	"gryphon/internal/base/remedy"
	"gryphon/internal/config"
	"gryphon/internal/model"
	"gryphon/streamjson"
)

// Vendor is the Gemini API, or Vertex AI if the setting vertex is on.
var Vendor = model.Vendor{
	Name: "google", Company: "Google", DefaultModel: "gemini-3.8-flash", ModelFamily: "gemini-",
	KeyVariables: []string{"GOOGLE_API_KEY", "GEMINI_API_KEY"}, InstructionFile: "GEMINI.md",
	KeyURL: "https://aistudio.google.com/apikey", KeyPrefix: "AIza",
	SelectBackend: func(settings config.Settings) model.Backend {
		if settings.Vertex {
			return newVertexBackend(settings.VertexProject, settings.VertexLocation)
		}
		return model.Backend{BaseURLVariable: "GOOGLE_GEMINI_BASE_URL", Connect: New}
	},
}

type api struct {
	models *genai.Models
	info   model.Lookup[genai.Model]

	effortNotifier model.EffortNotifier
}

// New uses the Gemini API, whatever the environment says. It contacts nothing.
func New(endpoint model.Endpoint) (model.Model, error) {
	return connect(endpoint, genai.ClientConfig{Backend: genai.BackendGeminiAPI, APIKey: endpoint.Key, HTTPClient: endpoint.Client()})
}

// connect needs a backend and an HTTP client in config. Without the first the
// environment picks one, and without the second the SDK asks a metadata server
// for credentials.
func connect(endpoint model.Endpoint, config genai.ClientConfig) (model.Model, error) {
	// The SDK prints to the standard logger, which Gryphon does not use, even on a plain cancel.
	log.SetOutput(io.Discard)
	config.HTTPOptions.BaseURL = endpoint.BaseURL
	client, err := genai.NewClient(context.Background(), &config)
	if err != nil {
		// Its errors are all about missing credentials, and print the key if there is one.
		return nil, streamjson.Errorf(streamjson.NotLoggedIn,
			"Google needs a key. %s", remedy.StoreKey.Format("google"))
	}
	return &api{models: client.Models}, nil
}

func (a *api) List(ctx context.Context) ([]model.Info, error) {
	var list []model.Info
	for info, err := range a.models.All(ctx) {
		if err != nil {
			return nil, err
		}
		// Vertex AI does not say what a model can do.
		if model.Chats(info.Name) && (len(info.SupportedActions) == 0 || slices.Contains(info.SupportedActions, "generateContent")) {
			list = append(list, model.Info{ID: path.Base(info.Name), Name: info.DisplayName, Window: int64(info.InputTokenLimit)})
		}
	}
	return list, nil
}

func (a *api) Stream(ctx context.Context, request model.Request, emit func(streamjson.Event)) (model.Reply, error) {
	info := a.info.Get(ctx, func(ctx context.Context) (*genai.Model, error) { return a.models.Get(ctx, request.Model, nil) })
	if model.LowerEfforts[request.Effort] != "" { // Gemini has no level above high
		request.Effort = a.effortNotifier.ReportLimit(request, "high", emit)
	}
	answer := answer{content: &genai.Content{Role: genai.RoleModel}, emit: emit}
	answer.Message = model.Message{FromModel: true, Native: answer.content}
	if info != nil {
		answer.Usage.Window = int64(info.InputTokenLimit)
	}
	for chunk, err := range a.models.GenerateContentStream(ctx, request.Model, contents(request), newConfig(request)) {
		if failed, ok := errors.AsType[genai.APIError](err); ok {
			body, _ := json.Marshal(map[string]any{"error": failed}) // it was JSON a moment ago
			err = &model.Rejection{Body: string(body)}
		}
		if err != nil {
			return answer.Reply, err
		}
		answer.add(chunk)
	}
	return answer.finish()
}

// answer collects the chunks of one reply.
type answer struct {
	model.Reply
	content *genai.Content
	text    strings.Builder // the whole reply's
	kept    int             // how much of text is in content
	reason  genai.FinishReason
	emit    func(streamjson.Event)
}

func (a *answer) add(chunk *genai.GenerateContentResponse) {
	if usage := chunk.UsageMetadata; usage != nil && usage.PromptTokenCount > 0 {
		a.Usage.CacheRead = int64(usage.CachedContentTokenCount)
		a.Usage.Input = int64(usage.PromptTokenCount) - a.Usage.CacheRead
		a.Usage.Output = int64(usage.CandidatesTokenCount) + int64(usage.ThoughtsTokenCount)
	}
	if feedback := chunk.PromptFeedback; feedback != nil && feedback.BlockReason != "" {
		a.reason = genai.FinishReason(feedback.BlockReason)
	}
	if len(chunk.Candidates) == 0 {
		return
	}
	candidate := chunk.Candidates[0]
	a.reason = cmp.Or(candidate.FinishReason, a.reason)
	if candidate.Content != nil {
		for _, part := range candidate.Content.Parts {
			a.addPart(part)
		}
	}
}

// addPart keeps a call or a signed part as it came. Plain text is joined, and
// summaries of thoughts need not go back.
func (a *answer) addPart(part *genai.Part) {
	asItCame := part.FunctionCall != nil || len(part.ThoughtSignature) > 0
	if asItCame {
		a.keepText()
		a.content.Parts = append(a.content.Parts, part)
	}
	switch call := part.FunctionCall; {
	case call != nil:
		input := json.RawMessage("{}")
		if call.Args != nil {
			input, _ = json.Marshal(call.Args) // it was JSON a moment ago
		}
		a.Message.Calls = append(a.Message.Calls, model.Call{ID: call.ID, Name: call.Name, Input: input})
	case part.Thought:
		a.emit(streamjson.NewThinking(part.Text))
	default:
		a.emit(streamjson.NewText(part.Text))
		a.text.WriteString(part.Text)
	}
	if asItCame {
		a.kept = a.text.Len()
	}
}

func (a *answer) keepText() {
	if text := a.text.String()[a.kept:]; text != "" {
		a.content.Parts = append(a.content.Parts, genai.NewPartFromText(text))
	}
}

func (a *answer) finish() (model.Reply, error) {
	a.keepText()
	a.Message.Text = a.text.String()
	switch a.reason {
	case genai.FinishReasonStop:
	case genai.FinishReasonMaxTokens, genai.FinishReasonContinuation:
		a.Stop = model.Truncated
	case "", genai.FinishReasonUnspecified:
		return a.Reply, model.ErrUnfinished
	case genai.FinishReasonMalformedFunctionCall, genai.FinishReasonMalformedResponse, genai.FinishReasonUnexpectedToolCall:
		return a.Reply, fmt.Errorf("%w (%s)", model.ErrUnfinished, a.reason)
	default:
		a.Stop, a.Why = model.Refused, string(a.reason)
	}
	return a.Reply, nil
}

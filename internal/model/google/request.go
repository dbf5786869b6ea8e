package google

import (
	"encoding/json"
	"path"
	"strings"

	"google.golang.org/genai"

	"gryphon/internal/model"
)

// The API does not report these differences, so they go by name.
func isGemini(name string) bool  { return strings.HasPrefix(path.Base(name), "gemini-") }
func isGemini2(name string) bool { return strings.HasPrefix(path.Base(name), "gemini-2") }

func newConfig(request model.Request) *genai.GenerateContentConfig {
	config := &genai.GenerateContentConfig{SystemInstruction: genai.NewContentFromText(request.System, genai.RoleUser)}
	config.HTTPOptions = &genai.HTTPOptions{ExtrasRequestProvider: restoreEmptyText}
	if isGemini(request.Model) {
		config.ThinkingConfig = &genai.ThinkingConfig{IncludeThoughts: true}
		if !isGemini2(request.Model) {
			config.ThinkingConfig.ThinkingLevel = genai.ThinkingLevel(strings.ToUpper(request.Effort))
		} else if budget, ok := model.ThinkingBudgets[request.Effort]; ok { // Gemini 2.5 has no levels
			config.ThinkingConfig.ThinkingBudget = new(int32(budget))
		}
	}
	var functions []*genai.FunctionDeclaration
	for _, tool := range request.Tools {
		functions = append(functions, &genai.FunctionDeclaration{Name: tool.Name, Description: tool.Description, ParametersJsonSchema: tool.Schema})
	}
	if len(functions) > 0 {
		config.Tools = []*genai.Tool{{FunctionDeclarations: functions}}
	}
	return config
}

func contents(request model.Request) []*genai.Content {
	var all []*genai.Content
	for _, message := range request.Messages {
		if native, ok := message.Native.(*genai.Content); ok {
			all = append(all, native)
			continue
		}
		content := &genai.Content{Role: genai.RoleUser, Parts: resultParts(message.Results, request.Model)}
		if message.FromModel {
			content.Role = genai.RoleModel
		}
		for _, media := range message.Media {
			content.Parts = append(content.Parts, genai.NewPartFromBytes(media.Data, media.Type))
		}
		if message.Text != "" {
			content.Parts = append(content.Parts, genai.NewPartFromText(message.Text))
		}
		for _, call := range message.Calls {
			function := &genai.FunctionCall{ID: call.ID, Name: call.Name}
			_ = json.Unmarshal(call.Input, &function.Args) // addPart made it from such a map
			content.Parts = append(content.Parts, &genai.Part{FunctionCall: function})
		}
		all = append(all, content)
	}
	return all
}

// resultParts puts media inside a result where the model takes that, and otherwise after all results.
func resultParts(results []model.Result, name string) []*genai.Part {
	var parts, after []*genai.Part
	for _, result := range results {
		field := "output"
		if result.IsError {
			field = "error"
		}
		response := &genai.FunctionResponse{ID: result.Call.ID, Name: result.Call.Name, Response: map[string]any{field: result.Text}}
		for _, media := range result.Media {
			if isGemini2(name) {
				after = append(after, genai.NewPartFromBytes(media.Data, media.Type))
			} else {
				response.Parts = append(response.Parts, genai.NewFunctionResponsePartFromBytes(media.Data, media.Type))
			}
		}
		parts = append(parts, &genai.Part{FunctionResponse: response})
	}
	return append(parts, after...)
}

// restoreEmptyText undoes the SDK's omission of empty text. A streamed reply ends
// with a signature on just that, and every part must have data.
func restoreEmptyText(body map[string]any) map[string]any {
	for _, content := range objects(body["contents"]) {
		for _, part := range objects(content["parts"]) {
			if part["thoughtSignature"] != nil && part["text"] == nil && part["functionCall"] == nil && part["inlineData"] == nil {
				part["text"] = ""
			}
		}
	}
	return body
}

// objects reads a list in either of the forms that the SDK builds.
func objects(list any) []map[string]any {
	all, _ := list.([]map[string]any)
	loose, _ := list.([]any)
	for _, item := range loose {
		if object, ok := item.(map[string]any); ok {
			all = append(all, object)
		}
	}
	return all
}

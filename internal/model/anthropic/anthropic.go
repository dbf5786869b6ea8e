// Package anthropic translates for the Messages API.
package anthropic

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"gryphon/internal/config"
	"gryphon/internal/model"
	"gryphon/streamjson"
)

// Vendor is the Anthropic API.
var Vendor = model.Vendor{
	Name: "anthropic", Company: "Anthropic", DefaultModel: "claude-sonnet-5-6", ModelFamily: "claude-",
	KeyVariables: []string{"ANTHROPIC_API_KEY"}, InstructionFile: "CLAUDE.md",
	KeyURL: "https://platform.claude.com/settings/keys", KeyPrefix: "sk-ant-",
	SelectBackend: func(settings config.Settings) model.Backend {
		workspaceID := cmp.Or(settings.Workspace, strings.TrimSpace(os.Getenv("ANTHROPIC_WORKSPACE_ID")))
		return model.Backend{
			BaseURLVariable: "ANTHROPIC_BASE_URL",
			Connect:         func(endpoint model.Endpoint) (model.Model, error) { return New(endpoint, workspaceID), nil },
		}
	},
}

type api struct {
	messages sdk.MessageService
	models   sdk.ModelService
	info     model.Lookup[sdk.ModelInfo]

	effortNotifier model.EffortNotifier
}

// New contacts nothing. It builds only the two services it needs, which unlike
// the SDK's client read neither the environment nor profile files.
// workspaceID is needed only for a key that belongs to no workspace.
func New(endpoint model.Endpoint, workspaceID string) model.Model {
	options := []option.RequestOption{
		option.WithEnvironmentProduction(), option.WithAPIKey(endpoint.Key), option.WithHTTPClient(endpoint.Client()),
		option.WithMaxRetries(0), option.WithStreamIdleTimeout(0), option.WithoutOpenTelemetry(),
	}
	if endpoint.BaseURL != "" {
		options = append(options, option.WithBaseURL(endpoint.BaseURL))
	}
	if workspaceID != "" {
		options = append(options, option.WithHeader("Anthropic-Workspace-Id", workspaceID))
	}
	return &api{messages: sdk.NewMessageService(options...), models: sdk.NewModelService(options...)}
}

func (a *api) List(ctx context.Context) ([]model.Info, error) {
	var list []model.Info
	pages := a.models.ListAutoPaging(ctx, sdk.ModelListParams{Limit: sdk.Int(1000)})
	for pages.Next() {
		if info := pages.Current(); info.Lifecycle != sdk.ModelInfoLifecycleRetired {
			list = append(list, model.Info{ID: info.ID, Name: info.DisplayName, Window: info.MaxInputTokens})
		}
	}
	return list, pages.Err()
}

func (a *api) Stream(ctx context.Context, request model.Request, emit func(streamjson.Event)) (model.Reply, error) {
	info := a.info.Get(ctx, func(ctx context.Context) (*sdk.ModelInfo, error) {
		return a.models.Get(ctx, request.Model, sdk.ModelGetParams{})
	})
	request.Effort = a.effortNotifier.ReportLimit(request, limitEffort(request.Effort, info), emit)
	message, err := a.receive(ctx, newParams(request, info), emit)
	reply := model.Reply{Usage: streamjson.Tokens{
		Input: message.Usage.InputTokens, Output: message.Usage.OutputTokens,
		CacheRead: message.Usage.CacheReadInputTokens, CacheWrite: message.Usage.CacheCreationInputTokens,
	}}
	if info != nil {
		reply.Usage.Window = info.MaxInputTokens
	}
	if err != nil {
		return reply, err
	}
	switch message.StopReason {
	case sdk.StopReasonEndTurn, sdk.StopReasonToolUse, sdk.StopReasonStopSequence:
	case sdk.StopReasonMaxTokens, sdk.StopReasonModelContextWindowExceeded:
		reply.Stop = model.Truncated
	case sdk.StopReasonRefusal:
		reply.Stop, reply.Why = model.Refused, message.StopDetails.Explanation
	default:
		return reply, model.ErrUnfinished
	}
	reply.Message = neutral(message)
	return reply, nil
}

func neutral(message sdk.Message) model.Message {
	reply := model.Message{FromModel: true}
	for _, block := range message.Content {
		switch block.Type {
		case "text":
			reply.Text += block.Text
		case "tool_use":
			reply.Calls = append(reply.Calls, model.Call{ID: block.ID, Name: block.Name, Input: block.Input})
		}
	}
	// The API may send a blank text block, but does not take one back.
	message.Content = slices.DeleteFunc(message.Content, func(block sdk.ContentBlockUnion) bool {
		return block.Type == "text" && strings.TrimSpace(block.Text) == ""
	})
	reply.Native = message.ToParam()
	return reply
}

package provider

import (
	"context"

	"gryphon/internal/agent"
	"gryphon/internal/agent/api"
	"gryphon/internal/config"
	"gryphon/internal/keys"
	"gryphon/internal/mcp"
	"gryphon/internal/model"
	"gryphon/internal/model/catalog"
	"gryphon/internal/tools"
	"gryphon/streamjson"
)

type apiAgent struct {
	*api.Agent
	agent.MCPController
}

func newAPIProvider(vendor *model.Vendor) Provider {
	p := Provider{
		Name: vendor.Name, Kind: API, Title: vendor.Company + " API", ModelFamily: vendor.ModelFamily, APIVendor: vendor,
		KeyURL: vendor.KeyURL,
	}
	p.IsAvailable, p.Launch, p.ListModels = p.hasCredentials, p.launchAPI, p.listModelIDs
	return p
}

func (p Provider) launchAPI(ctx context.Context, settings config.Settings, spec agent.Spec) (agent.Agent, error) {
	client, endpoint, err := p.connectAPI(settings)
	if err != nil {
		return nil, err
	}
	modelCatalog, err := catalog.Load(settings.Device.Config)
	if err != nil {
		return nil, err
	}
	if spec.Model == "" {
		if spec.Model, err = p.findDefaultModel(ctx, client, endpoint); err != nil {
			return nil, err
		}
	}
	pool := mcp.NewPool(settings, spec.NotifyUserOnly)
	toolbox, err := openTools(ctx, settings, spec, pool)
	if err != nil {
		return nil, err
	}
	return apiAgent{MCPController: pool, Agent: api.New(spec, api.Config{
		Model: client, Endpoint: endpoint, Catalog: modelCatalog, Toolbox: toolbox,
		InstructionFile: p.APIVendor.InstructionFile, BillingNotice: describeBilling(endpoint),
	})}, nil
}

func openTools(ctx context.Context, settings config.Settings, spec agent.Spec, pool *mcp.Pool) (*tools.Registry, error) {
	braveKey, _, err := keys.Open(settings.Device).Get(keys.Brave)
	if err != nil {
		spec.Emit(streamjson.NewNotice("Web search is off: " + err.Error()))
	}
	toolsConfig := spec.BuildToolsConfig()
	toolsConfig.BraveKey, toolsConfig.MCP = braveKey, pool
	return tools.Open(ctx, toolsConfig)
}

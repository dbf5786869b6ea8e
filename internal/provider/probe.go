package provider

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"gryphon/internal/config"
	"gryphon/internal/keys"
	"gryphon/internal/model"
	"gryphon/streamjson"
)

// VerifyKey requests the models of an API provider with a key that is not stored, which costs nothing. It fails only
// if the key is rejected or the API is unreachable, since a valid key may lack the right to list models.
func (p Provider) VerifyKey(ctx context.Context, settings config.Settings, key string) error {
	_, err := p.requestModelsWithKey(ctx, settings, key)
	if code := streamjson.GetErrorCode(err); code == streamjson.NotLoggedIn || code == streamjson.Unreachable {
		return err
	}
	return ctx.Err()
}

// ListServerModels requests the models of the server at baseURL, and returns the suggested one first.
// It sends a key only if IsKeySentTo is true for baseURL.
func (p Provider) ListServerModels(ctx context.Context, settings config.Settings, baseURL string) ([]string, error) {
	infos, err := p.requestModelsWithKey(ctx, p.ReplaceBaseURL(settings, baseURL), "")
	if streamjson.GetErrorCode(err) == streamjson.NotLoggedIn {
		if !p.IsKeySentTo(settings, baseURL) {
			return nil, errors.New("the server requires a key; enter its address and key in Gryphon's settings under Providers")
		}
		client, endpoint, connectErr := p.connectAPI(settings)
		if connectErr != nil {
			return nil, connectErr
		}
		infos, err = requestModels(ctx, client, endpoint)
	}
	if err != nil {
		return nil, err
	}
	if len(infos) == 0 {
		return nil, errors.New("the server is running, but lists no chat model; download or load one there")
	}
	var ids []string
	for _, info := range infos {
		ids = append(ids, info.ID)
	}
	slices.SortFunc(ids, strings.Compare)
	if index := slices.Index(ids, p.selectDefaultModel(infos)); index > 0 {
		ids = slices.Concat(ids[index:index+1], ids[:index], ids[index+1:])
	}
	return ids, nil
}

// IsKeySentTo reports whether settings already send the provider's key to baseURL, as they do for a gateway.
func (p Provider) IsKeySentTo(settings config.Settings, baseURL string) bool {
	keySource, _ := keys.Open(settings.Device).Where(p.Name) // an unreadable key file counts as no key
	return keySource != "" && settings.BaseURLs[p.Name] == baseURL && !p.IsKeyWithheld(settings)
}

// ReplaceBaseURL returns a copy of settings with another base URL for this provider.
func (p Provider) ReplaceBaseURL(settings config.Settings, baseURL string) config.Settings {
	baseURLs := map[string]string{}
	maps.Copy(baseURLs, settings.BaseURLs)
	baseURLs[p.Name], settings.BaseURLs = baseURL, baseURLs
	return settings
}

func (p Provider) requestModelsWithKey(ctx context.Context, settings config.Settings, key string) ([]model.Info, error) {
	backend := p.APIVendor.SelectBackend(settings)
	endpoint, err := p.newEndpoint(settings, backend)
	if err != nil {
		return nil, err
	}
	endpoint.Key, endpoint.KeyFrom = key, "this form"
	client, err := backend.Connect(endpoint)
	if err != nil {
		return nil, err
	}
	return requestModels(ctx, client, endpoint)
}

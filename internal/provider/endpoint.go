package provider

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"gryphon/internal/base/remedy"
	"gryphon/internal/config"
	"gryphon/internal/keys"
	"gryphon/internal/model"
	"gryphon/streamjson"
)

// hasCredentials is also true if the key file is unreadable, so that Launch reports that error.
func (p Provider) hasCredentials(settings config.Settings) bool {
	keySource, err := keys.Open(settings.Device).Where(p.Name)
	return keySource != "" || err != nil || p.APIVendor.SelectBackend(settings).Login != "" ||
		p.APIVendor.AllowsKeylessServer && settings.BaseURLs[p.Name] != ""
}

// IsKeyWithheld reports whether the provider's base_url ends in config.KeylessSuffix.
func (p Provider) IsKeyWithheld(settings config.Settings) bool {
	return slices.Contains(settings.KeylessProviders, p.Name)
}

// DescribeLogin names the credentials that an available API provider uses. It sends no request.
func (p Provider) DescribeLogin(settings config.Settings) (string, error) {
	backend := p.APIVendor.SelectBackend(settings)
	endpoint, err := p.resolveEndpoint(settings, backend)
	if endpoint.Key != "" {
		return "key from " + endpoint.KeyFrom, err
	}
	return cmp.Or(backend.Login, "no key, for a server of your own"), err
}

// connectAPI sends no request.
func (p Provider) connectAPI(settings config.Settings) (model.Model, model.Endpoint, error) {
	backend := p.APIVendor.SelectBackend(settings)
	endpoint, err := p.resolveEndpoint(settings, backend)
	if err != nil {
		return nil, endpoint, err
	}
	isKeyOptional := backend.IsKeyOptional || p.APIVendor.AllowsKeylessServer && endpoint.BaseURL != ""
	if endpoint.Key == "" && !isKeyOptional {
		return nil, endpoint, streamjson.Errorf(streamjson.NotLoggedIn,
			"There is no key for %s. %s", p.Name, remedy.StoreKeyOrSetVariable.Format(p.Name, p.APIVendor.KeyVariables[0]))
	}
	client, err := backend.Connect(endpoint)
	return client, endpoint, err
}

// newEndpoint returns an endpoint without a key.
func (p Provider) newEndpoint(settings config.Settings, backend model.Backend) (endpoint model.Endpoint, err error) {
	baseURL := cmp.Or(settings.BaseURLs[p.Name], strings.TrimSpace(os.Getenv(backend.BaseURLVariable)))
	if baseURL != "" && !isHTTPURL(baseURL) {
		return endpoint, fmt.Errorf("%s must be an address that starts with http:// or https://; correct or unset it",
			backend.BaseURLVariable)
	}
	return model.Endpoint{Provider: p.Name, Company: p.APIVendor.Company, BaseURL: baseURL}, nil
}

func (p Provider) resolveEndpoint(settings config.Settings, backend model.Backend) (model.Endpoint, error) {
	endpoint, err := p.newEndpoint(settings, backend)
	if err != nil {
		return endpoint, err
	}
	endpoint.IsKeyWithheld = p.IsKeyWithheld(settings)
	if backend.Login == "" && !endpoint.IsKeyWithheld {
		endpoint.Key, endpoint.KeyFrom, err = keys.Open(settings.Device).Get(p.Name)
	}
	if err != nil {
		return endpoint, streamjson.Errorf(streamjson.NotLoggedIn, "%v", err)
	}
	return endpoint, nil
}

func isHTTPURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

// describeBilling returns "" unless the environment holds another key than endpoint.Key.
func describeBilling(endpoint model.Endpoint) string {
	unusedVariables := keys.ListUnusedVariables(endpoint.Provider, endpoint.Key)
	if endpoint.Key == "" || len(unusedVariables) == 0 {
		return ""
	}
	return fmt.Sprintf("The %s provider bills the key from %s, not %s.",
		endpoint.Provider, endpoint.KeyFrom, strings.Join(unusedVariables, " or "))
}

package provider

import (
	"context"

	"gryphon/internal/agent/cli"
	"gryphon/internal/config"
	"gryphon/internal/model/catalog"
)

func newCLIProvider(vendor *cli.Vendor, installURL string) Provider {
	return Provider{
		Name: vendor.Program, Kind: CLI, Title: vendor.Title, ModelFamily: vendor.ModelFamily, CLIVendor: vendor,
		IsAvailable: vendor.IsInstalled, Launch: vendor.Launch, RunNative: vendor.RunNative, InstallURL: installURL,
		ListModels: func(_ context.Context, settings config.Settings) ([]string, error) {
			modelCatalog, err := catalog.Load(settings.Device.Config)
			if err != nil {
				return nil, err
			}
			return modelCatalog.Names(vendor.ModelFamily), nil
		},
	}
}

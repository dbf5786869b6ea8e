package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gryphon/internal/base/remedy"
	"gryphon/internal/config"
	"gryphon/internal/model"
	"gryphon/internal/model/catalog"
)

const listModelsTimeout = 30 * time.Second

// ModelDescription is a model that an API lists, with its entry in the catalog.
type ModelDescription struct {
	ID        string `json:"id"`
	Name      string `json:"name,omitempty"`
	IsDefault bool   `json:"default,omitempty"`
	catalog.Entry
}

// DescribeModels requests the models of an API provider, and sorts them by ID.
func (p Provider) DescribeModels(
	ctx context.Context, settings config.Settings, modelCatalog catalog.Catalog,
) ([]ModelDescription, error) {
	client, endpoint, err := p.connectAPI(settings)
	if err != nil {
		return nil, err
	}
	infos, err := requestModels(ctx, client, endpoint)
	defaultID := cmp.Or(settings.Models[p.Name], p.selectDefaultModel(infos))
	models := []ModelDescription{}
	for _, info := range infos {
		entry := modelCatalog.Find(info.ID, info.Window)
		models = append(models, ModelDescription{info.ID, info.Name, info.ID == defaultID, entry})
	}
	slices.SortFunc(models, func(a, b ModelDescription) int { return strings.Compare(a.ID, b.ID) })
	return models, err
}

func (p Provider) listModelIDs(ctx context.Context, settings config.Settings) (ids []string, err error) {
	modelCatalog, err := catalog.Load(settings.Device.Config)
	if err != nil {
		return nil, err
	}
	models, err := p.DescribeModels(ctx, settings, modelCatalog)
	for _, description := range models {
		ids = append(ids, description.ID)
	}
	return ids, err
}

// findDefaultModel returns the model to use if the user has chosen none.
func (p Provider) findDefaultModel(ctx context.Context, client model.Model, endpoint model.Endpoint) (string, error) {
	if !p.APIVendor.AllowsKeylessServer || endpoint.BaseURL == "" {
		return p.APIVendor.DefaultModel, nil
	}
	infos, err := requestModels(ctx, client, endpoint)
	switch id := p.selectDefaultModel(infos); {
	case id != "":
		return id, nil
	case endpoint.Key != "": // a gateway may serve models that it does not list
		return p.APIVendor.DefaultModel, nil
	case err != nil:
		return "", err
	case len(infos) == 0:
		return "", errors.New("the server lists no model; download or load one there" + remedy.NameModel.Format())
	}
	return "", fmt.Errorf("the server has %d models; %s", len(infos), remedy.ChooseListedModel.Format(p.Name))
}

// selectDefaultModel returns "" if the choice would be among models that may cost money.
func (p Provider) selectDefaultModel(infos []model.Info) string {
	for _, isSuitable := range []func(model.Info) bool{
		func(info model.Info) bool { return info.ID == p.APIVendor.DefaultModel },
		func(info model.Info) bool { return info.ID == p.Name+"/"+p.APIVendor.DefaultModel }, // as gateways name it
		func(info model.Info) bool { return info.IsLoaded },
		func(info model.Info) bool { return info.IsLocal },
		func(model.Info) bool { return len(infos) == 1 },
	} {
		if index := slices.IndexFunc(infos, isSuitable); index >= 0 {
			return infos[index].ID
		}
	}
	return ""
}

func requestModels(ctx context.Context, client model.Model, endpoint model.Endpoint) ([]model.Info, error) {
	ctx, cancel := context.WithTimeout(ctx, listModelsTimeout)
	defer cancel()
	infos, err := client.List(ctx)
	if err != nil {
		return nil, endpoint.Explain(err).Err()
	}
	return infos, nil
}

package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"gryphon/internal/config"
	"gryphon/internal/model/catalog"
	"gryphon/internal/provider"
)

func newModelsCommand() *cobra.Command {
	apiNames := provider.GetTable().ListNames(provider.API)
	return addVaultFlags(&cobra.Command{
		Use:     "models " + strings.Join(apiNames, "|"),
		Short:   "Ask an API for its models, and show their context windows and prices",
		Example: "  gryphon-broker models anthropic\n  gryphon-broker models openai --json",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || !slices.Contains(apiNames, args[0]) {
				return newUsageError("name one API: %s", strings.Join(apiNames, ", "))
			}
			settings, err := config.Load(getStringFlag(cmd, "vault"))
			if err != nil {
				return err
			}
			modelCatalog, err := catalog.Load(settings.Device.Config)
			if err != nil {
				return err
			}
			api, _ := provider.GetTable().Find(args[0])
			models, err := api.DescribeModels(cmd.Context(), settings, modelCatalog)
			if err != nil {
				return err
			}
			if getBoolFlag(cmd, "json") {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(models)
			}
			return printModels(cmd, models, modelCatalog.Date())
		},
	})
}

func printModels(cmd *cobra.Command, models []provider.ModelDescription, priceDate string) error {
	rows := [][]string{{"MODEL", "WINDOW", "INPUT", "OUTPUT"}}
	for _, model := range models {
		name, window, inputPrice, outputPrice := model.ID, "-", "-", "-"
		if model.IsDefault {
			name += " (default)"
		}
		if model.Window > 0 {
			window = strconv.FormatInt(model.Window, 10)
		}
		if model.Price != nil {
			inputPrice, outputPrice = fmt.Sprintf("$%g", *model.Price.Input), fmt.Sprintf("$%g", *model.Price.Output)
		}
		rows = append(rows, []string{name, window, inputPrice, outputPrice})
	}
	footer := "Prices are per million tokens, as of " + priceDate + " unless they are your own. A dash means unknown."
	return printListing(cmd, nil, append(rows, nil, []string{footer}))
}

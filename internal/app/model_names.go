package app

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"gryphon/internal/config"
	"gryphon/internal/model/catalog"
	"gryphon/internal/provider"
	"gryphon/internal/session"
)

const (
	modelCheckTimeout       = 3 * time.Second
	maxModelSuggestionCount = 3
)

// ListModelNames returns the models that row lists, or those of the catalog if it cannot be asked, as before a key is stored.
func ListModelNames(ctx context.Context, row provider.Provider, settings config.Settings) []string {
	names, err := row.ListModels(ctx, settings)
	if err == nil || settings.BaseURLs[row.Name] != "" { // another server need not have the vendor's models
		return names
	}
	modelCatalog, err := catalog.Load(settings.Device.Config)
	if err != nil {
		return nil
	}
	return modelCatalog.Names(row.ModelFamily)
}

// CheckModelName returns a warning, and similar names, if neither the catalog nor the provider lists the model
// that s has selected. Such a name may still be valid, so it is not rejected.
func CheckModelName(ctx context.Context, s *session.Session) (warning string, suggestions []string) {
	selection := s.GetSelection()
	row, isKnown := s.GetProviders().Find(selection.Provider)
	if !isKnown || selection.Model == "" || s.GetCatalog().Find(selection.Model, 0).Window > 0 {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, modelCheckTimeout)
	defer cancel()
	names, _ := row.ListModels(ctx, s.Settings.Get()) // without a list there is nothing to compare with
	if len(names) == 0 || slices.Contains(names, selection.Model) {
		return "", nil
	}
	warning = fmt.Sprintf("%s does not list a model named %q. If the name is mistyped, your next message will fail.", row.Title, selection.Model)
	return warning, suggestModelNames(selection.Model, names)
}

// suggestModelNames compares typedName with each name and with its words, so that "sonet" finds "claude-sonnet-4-6".
func suggestModelNames(typedName string, names []string) []string {
	typedName = strings.ToLower(typedName)
	distances := map[string]int{}
	for _, name := range names {
		lowerName := strings.ToLower(name)
		distances[name] = levenshtein.ComputeDistance(typedName, lowerName)
		for word := range strings.FieldsFuncSeq(lowerName, func(r rune) bool { return strings.ContainsRune("-:/", r) }) {
			distances[name] = min(distances[name], levenshtein.ComputeDistance(typedName, word)+1)
		}
	}
	similar := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return distances[name] > min(len(typedName)/2, 3) })
	slices.SortStableFunc(similar, func(a, b string) int { return distances[a] - distances[b] })
	return similar[:min(len(similar), maxModelSuggestionCount)]
}

package slash

import (
	"errors"
	"fmt"
	"strings"

	"gryphon/internal/app"
	"gryphon/internal/base/textfmt"
	"gryphon/internal/config"
	"gryphon/internal/session"
	"gryphon/streamjson"
)

// runPrivate handles "/private [add PATH | moved PATH | keep]".
func runPrivate(c invocation) session.Outcome {
	check, err := reloadPrivatePaths(c.session)
	if err != nil {
		return c.postError(err)
	}
	action, path := textfmt.CutWord(c.args)
	switch path = strings.Trim(path, `"`); {
	case action == "":
	case action == "keep" && path == "":
		_, err = check.KeepMissing()
	case action == "add" && path != "":
		err = addPrivatePath(c.session.Settings.Get().VaultPaths, path)
	case action == "moved" && path != "" && check.Err() != nil:
		first := check.Missing[0]
		if err = addPrivatePath(first.Vault, path); err == nil {
			err = first.Vault.KeepPrivatePaths(first.Entries[0])
		}
	default:
		err = errors.New("use /private add PATH, or, for a private path that is missing, /private moved PATH or /private keep")
	}
	if err == nil {
		check, err = reloadPrivatePaths(c.session)
	}
	switch {
	case err != nil:
		return c.postError(err)
	case len(check.Missing) > 0:
		return c.postResult(describeMissingPaths(check), nil)
	}
	return c.postText("%s", describePrivatePaths(c.session.Settings.Get()))
}

func reloadPrivatePaths(s *session.Session) (config.PrivatePathCheck, error) {
	if err := s.Settings.Reload(); err != nil {
		return config.PrivatePathCheck{}, err
	}
	return s.Settings.CheckPrivatePaths()
}

func addPrivatePath(vaultPaths config.VaultPaths, path string) error {
	if unmatched := vaultPaths.FindUnmatched(path); len(unmatched) > 0 {
		return errors.New(textfmt.EscapeControlCharsInLine(unmatched[0].Describe()))
	}
	_, err := app.UpdateSetting(app.SettingUpdate{
		VaultPaths: vaultPaths, Operation: app.AddItems, Key: config.PrivatePaths, Values: []string{path}, Scope: app.ScopeVaultRules,
	})
	return err
}

// describeMissingPaths offers the decisions that let the next turn start.
func describeMissingPaths(check config.PrivatePathCheck) (event streamjson.Event) {
	var entries []string
	for _, missing := range check.Missing {
		entries = append(entries, missing.Entries...)
	}
	first := check.Missing[0]
	for _, unmatched := range first.Vault.FindUnmatched(first.Entries[0]) {
		for _, path := range unmatched.Suggestions {
			event.Choices = append(event.Choices, streamjson.Choice{
				Label: "It is now " + textfmt.EscapeControlCharsInLine(path), Line: "/private moved " + path,
			})
		}
	}
	event.Choices = append(event.Choices, streamjson.Choice{Label: "No private note is left unprotected: continue", Line: "/private keep"})
	event.Text = fmt.Sprintf("These private paths are missing or empty:\n\n%s\n\n"+
		"If the first was moved, name its new path with `/private moved PATH`.", formatPathList(entries))
	return event
}

func describePrivatePaths(settings config.Settings) string {
	var matched, unmatched []string
	for _, entry := range settings.PrivatePaths {
		if settings.IsUnmatched(entry) {
			unmatched = append(unmatched, entry)
		} else {
			matched = append(matched, entry)
		}
	}
	text := "This vault lists no private file or folder. Add one with `/private add PATH`."
	if len(matched) > 0 {
		text = "These never reach a model:\n\n" + formatPathList(matched)
	}
	if len(unmatched) > 0 {
		text += "\n\nThese entries match nothing at present:\n\n" + formatPathList(unmatched)
	}
	return text
}

// formatPathList returns a Markdown list of code spans.
func formatPathList(paths []string) string {
	var spans []string
	for _, path := range paths {
		path = textfmt.EscapeControlCharsInLine(path)
		delimiter := strings.Repeat("`", strings.Count(path, "`")+1)
		if len(delimiter) > 1 {
			path = " " + path + " "
		}
		spans = append(spans, delimiter+path+delimiter)
	}
	return formatList(spans...)
}

package session

import (
	"errors"

	"gryphon/internal/base/textfmt"
	"gryphon/internal/config"
)

// reloadBeforeTurn reloads the settings and follows moved private paths. After an
// error, nothing may be sent to a model.
func (w *SettingsWatcher) reloadBeforeTurn() error {
	if err := w.Reload(); err != nil {
		return err
	}
	settings := w.Get()
	if err := settings.Register(); err != nil {
		w.events.postNotice("Undo history and vault settings may not follow a rename of the vault: " + err.Error())
	}
	if err := settings.MirrorRules(); err != nil {
		w.events.postNotice("The vault's rules may not reach your other devices: " + err.Error())
	}
	check, err := w.CheckPrivatePaths()
	if err == nil && check.Err() != nil && !w.config.IsOneShot {
		w.events.postCommandResult("private", w.config.DescribeMissingPaths(check), nil)
	}
	return errors.Join(err, check.Err())
}

// CheckPrivatePaths follows the private paths that have moved, and returns those that are missing.
func (w *SettingsWatcher) CheckPrivatePaths() (config.PrivatePathCheck, error) {
	check, err := w.Get().CheckPrivatePaths()
	w.privatePathCheck.Store(&check)
	for _, notice := range check.Notices {
		w.events.postNotice(textfmt.EscapeControlCharsInLine(notice))
	}
	if len(check.Notices) > 0 {
		err = errors.Join(err, w.Reload())
	}
	return check, err
}

// inspectRulesAtOpen does what must not wait for the first turn, which reports any error.
func (w *SettingsWatcher) inspectRulesAtOpen() {
	settings := w.Get()
	_ = settings.MirrorRules()
	if len(settings.PrivatePaths) == 0 {
		return
	}
	_, _ = w.CheckPrivatePaths()
	for _, unmatched := range w.Get().FindUnconfirmed() {
		w.events.postNotice(textfmt.EscapeControlCharsInLine("The private path " + unmatched.Describe()))
	}
}

// recheckPrivatePaths follows a private path that was moved during a turn. It runs before each tool call.
func (w *SettingsWatcher) recheckPrivatePaths() error {
	if last := w.privatePathCheck.Load(); last == nil || !last.IsOutdated() {
		return nil
	}
	check, err := w.CheckPrivatePaths()
	return errors.Join(err, check.Err())
}

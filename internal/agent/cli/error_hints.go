package cli

import (
	"errors"
	"fmt"
	"strings"

	"gryphon/internal/base/diskerr"
	"gryphon/internal/base/remedy"
	"gryphon/internal/base/textfmt"
	"gryphon/spawn"
	"gryphon/streamjson"
)

// hintedError replaces the default hint for the code of the *streamjson.Error that it wraps.
type hintedError struct {
	error
	hint string
}

func (e hintedError) Unwrap() error { return e.error }

// OverrideHint returns err with the hint that the user sees instead of the default one for its code.
func OverrideHint(err error, hint string) error { return hintedError{err, hint} }

// addErrorHint formats a *streamjson.Error as "TITLE SUMMARY: MESSAGE. HINT". It returns other errors unchanged.
func (v Vendor) addErrorHint(err error) error {
	failure, ok := errors.AsType[*streamjson.Error](err)
	if !ok {
		return err
	}
	summary, hint := v.describeErrorCode(failure.Code)
	if hinted, ok := errors.AsType[hintedError](err); ok {
		hint = hinted.hint
	}
	if diskHint := diskerr.GetHint(failure.Message); diskHint != "" {
		hint = textfmt.Capitalize(diskHint) + "."
	} else if failure.Code == streamjson.NotInstalled {
		hint = strings.TrimSpace(spawn.GetConfinementHint() + " " + hint)
	}
	message := fmt.Sprintf("%s %s: %s. %s", v.Title, summary, strings.TrimRight(failure.Message, ". \n"), hint)
	return &streamjson.Error{Code: failure.Code, Message: strings.TrimSpace(message)}
}

func (v Vendor) describeErrorCode(code streamjson.Code) (summary, hint string) {
	installCommand := "'npm install -g " + v.Package + "'"
	switch code {
	case streamjson.NotInstalled:
		return "cannot be started", remedy.InstallOrLocateCLI.Format(v.Package, v.Program)
	case streamjson.TooOld:
		return "is too old to be guarded",
			"Update it to " + v.MinVersion + " or later, for instance with " + installCommand + "."
	case streamjson.NotLoggedIn:
		return "is not logged in, or its key was refused", v.LoginHint
	case streamjson.NoCredit:
		return "has no credit left", "Check your plan or billing with the vendor."
	case streamjson.RateLimited:
		return "is rate-limited", "Wait a while, or choose another provider."
	case streamjson.Overloaded:
		return "got errors from its vendor's servers", "Try again shortly."
	case streamjson.Unreachable:
		return "cannot reach its vendor's servers", "Check your connection and proxy."
	case streamjson.HookInactive:
		return "was stopped because Gryphon's hook is not active", "Reinstall Gryphon, with gryphon-hook " +
			"beside gryphon-broker, and check that no administrator's setting disables hooks."
	case streamjson.Unguarded:
		return "was stopped because it ran a tool without Gryphon's verdict",
			"Check the vault for changes, and go back to version " + v.MinVersion + " of the CLI."
	case streamjson.Crashed:
		return "exited unexpectedly", "Send your prompt again to restart it."
	}
	return "failed", ""
}

// addVersionHint suggests a downgrade if err is a failed hook check of a CLI that is newer than the tested one.
func (a *Agent) addVersionHint(err error) error {
	code := streamjson.GetErrorCode(err)
	if !a.isVersionUntested() || code != streamjson.HookInactive && code != streamjson.TooOld {
		return err
	}
	return OverrideHint(streamjson.Errorf(streamjson.HookInactive, "%v", err), fmt.Sprintf(
		"Its version %s is newer than Gryphon was tested with. Update Gryphon, or go back with 'npm install -g %s@%s'.",
		a.version, a.vendor.Package, a.vendor.MinVersion))
}

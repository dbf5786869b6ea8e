package codex

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"gryphon/hooks"
	"gryphon/internal/agent/cli"
	"gryphon/streamjson"
)

var errLoginExpired = cli.OverrideHint(
	streamjson.Errorf(streamjson.NotLoggedIn, "its login has expired or was revoked"), "Log in again with 'codex login'.")

// checkAccount sets Login and BillingNotice, and fails if Codex needs an account and has none. home is its
// CODEX_HOME; isOverlay says that prepareHome created it.
func (d *driver) checkAccount(ctx context.Context, home string, isOverlay bool) error {
	account, err := d.callMethod(ctx, "account/read", hooks.Object{})
	if err != nil {
		return classifyAccountError(err)
	}
	if account.Get("requiresOpenaiAuth").Bool() && !account.Get("account").IsObject() {
		return d.explainMissingAccount(ctx, home, isOverlay)
	}
	accountType := account.Get("account.type").Str
	d.Login = cmp.Or(accountType, "the model provider in its config.toml")
	// The app server reads neither variable for OpenAI's own API.
	credentials := map[string]string{"chatgpt": "your ChatGPT login", "apiKey": "the key from 'codex login'"}
	if credential, ok := credentials[accountType]; ok {
		d.BillingNotice = cli.DescribeUnusedKeys("Codex", credential, "OPENAI_API_KEY", "CODEX_API_KEY")
	}
	return nil
}

// classifyAccountError recognises the failures of the request with which Codex checks a ChatGPT login.
func classifyAccountError(err error) error {
	failure, ok := errors.AsType[*streamjson.Error](err)
	switch {
	case !ok:
	case strings.Contains(failure.Message, "discovery unauthorized"),
		strings.Contains(failure.Message, "sign in again"):
		return errLoginExpired
	case strings.Contains(failure.Message, "discovery failed"),
		strings.Contains(failure.Message, "discovery timed out"):
		failure.Code = streamjson.Unreachable
	}
	return err
}

func (d *driver) explainMissingAccount(ctx context.Context, home string, isOverlay bool) error {
	// Codex reports no account after a failed refresh, and keeps the file.
	if _, err := os.Stat(filepath.Join(home, "auth.json")); err == nil {
		return errLoginExpired
	}
	user, err := d.callMethod(ctx, "config/read", hooks.Object{})
	if err != nil {
		return err
	}
	store := user.Get("config.cli_auth_credentials_store").Str
	if isOverlay && (store == "keyring" || store == "auto") {
		return streamjson.Errorf(streamjson.NotLoggedIn, "it has no account in auth.json; as you have command rules, "+
			`a login in the keyring is not found, so set cli_auth_credentials_store = "file" in its config.toml`)
	}
	return streamjson.Errorf(streamjson.NotLoggedIn, "it has no account")
}

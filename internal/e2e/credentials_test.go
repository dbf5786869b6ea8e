//go:build unix

package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gryphon/internal/app"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

const (
	loginToken         = "dummy-login-token"
	claudeSubscription = `{"claudeAiOauth":{"accessToken":"` + loginToken + `","refreshToken":"dummy",` +
		`"expiresAt":4102444800000,"scopes":["user:inference","user:profile"],"subscriptionType":"max"}}`
)

// writeClaudeState writes a .claude.json that has testenv.APIKey in the named list of customApiKeyResponses. extra is
// additional JSON members, each followed by a comma.
func (env *testEnv) writeClaudeState(list, extra string) {
	env.writeFiles(env.Home, files{".claude.json": fmt.Sprintf(
		`{%s"hasCompletedOnboarding":true,"customApiKeyResponses":{%q:[%q]},"projects":{%q:{"hasTrustDialogAccepted":true}}}`,
		extra, list, testenv.APIKey[len(testenv.APIKey)-20:], env.Vault)})
}

// assertBilledTo checks the headers of every request that has a body.
func (env *testEnv) assertBilledTo(expected, unexpected string) {
	env.t.Helper()
	if len(env.getMainRequests()) == 0 {
		env.t.Fatal("the model received no request")
	}
	for _, request := range env.Model.GetRequests() {
		headers := fmt.Sprint(request.Header)
		if request.Main && !strings.Contains(headers, expected) ||
			len(request.Body) > 0 && strings.Contains(headers, unexpected) {
			env.t.Errorf("%s has the headers %s; expected %q and not %q", request.Path, headers, expected, unexpected)
		}
	}
}

// assertBillingNotice runs one turn with -p, which must print the expected notice once, and only on stderr.
func (env *testEnv) assertBillingNotice(expected string) {
	env.t.Helper()
	result := env.runCommand(env.prepareRunCommand("-p", "Go ahead."))
	if result.stdout != "done\n" || strings.Count(result.stderr, expected) != 1 {
		env.t.Errorf("got stdout %q and stderr %q; expected the reply and one %q", result.stdout, result.stderr, expected)
	}
}

func TestClaudeCodeBillsTheChosenCredential(t *testing.T) {
	t.Parallel()
	const keyInSettings = `{"env":{"ANTHROPIC_API_KEY":"` + testenv.APIKey + `"}}`
	const billsLogin, billsKey = "bills your login (Claude Max), not ANTHROPIC_API_KEY", "bills ANTHROPIC_API_KEY, not your login"
	for name, test := range map[string]struct{ list, settings, expectedNotice string }{
		"rejected":               {"rejected", "", billsLogin},
		"rejected in settings":   {"rejected", keyInSettings, billsLogin},
		"unanswered":             {"none", "", billsLogin},
		"unanswered in settings": {"none", keyInSettings, billsKey},
		"approved":               {"approved", "", billsKey},
	} {
		t.Run(name, func(t *testing.T) {
			runForEachProvider(t, []string{"claude"}, func(_ *testing.T, env *testEnv) {
				env.writeClaudeState(test.list, "")
				env.writeFiles(
					env.Home,
					files{".claude/.credentials.json": claudeSubscription, ".claude/settings.json": test.settings},
				)
				env.assertBillingNotice(test.expectedNotice)
				if test.expectedNotice == billsKey {
					env.assertBilledTo(testenv.APIKey, loginToken)
				} else {
					env.assertBilledTo(loginToken, testenv.APIKey)
				}
			})
		})
	}
}

func TestClaudeCodePrefersAConsoleLoginToAnUnansweredKey(t *testing.T) {
	runForEachProvider(t, []string{"claude"}, func(_ *testing.T, env *testEnv) {
		env.writeClaudeState("none", `"primaryApiKey":"`+loginToken+`",`)
		env.assertBillingNotice("not ANTHROPIC_API_KEY")
		env.assertBilledTo(loginToken, testenv.APIKey)
	})
}

func TestRejectedClaudeKeyIsNotUsedWithoutALogin(t *testing.T) {
	runForEachProvider(t, []string{"claude"}, func(_ *testing.T, env *testEnv) {
		env.writeClaudeState("rejected", "")
		env.runTurn().assertFailure(streamjson.NotLoggedIn, "you rejected ANTHROPIC_API_KEY", "/config")
		env.assertModelNeverReceived("Go ahead.")
	})
}

func TestRejectedClaudeKeyIsUnusedInChatDoctorAndNative(t *testing.T) {
	runForEachProvider(t, []string{"claude"}, func(t *testing.T, env *testEnv) {
		server := env.writeScript("server", fmt.Sprintf(`printf %%s "$KEY" >%[1]s/key; exec %[2]s %[1]s/mcp.log`,
			env.Root, filepath.Join(programs.Bin, "mcpserver")))
		env.writeClaudeState(
			"rejected",
			fmt.Sprintf(`"mcpServers":{"a":{"command":%q,"env":{"KEY":"${ANTHROPIC_API_KEY}"}}},`, server),
		)
		env.writeFiles(env.Home, files{".claude/.credentials.json": claudeSubscription})

		chat := env.startPlainChat()
		shown := ""
		for _, prompt := range []string{"One.", "Two."} {
			chat.sendLine(prompt)
			shown += chat.waitForText("done") + chat.waitForPrompt()
		}
		if count := strings.Count(shown, "bills your login"); count != 1 {
			t.Errorf("two turns showed the notice %d times, expected 1", count)
		}
		env.assertFileContent("../key", testenv.APIKey)

		native := env.startNative()
		native.waitForText("shortcuts")
		native.completeTurn("Hello")
		native.terminateBroker()
		env.assertBilledTo(loginToken, testenv.APIKey)

		env.Model.ResetScript("")
		if finding := env.runDoctor(app.StatusOK); finding.Login != "Claude Max" {
			t.Errorf("doctor reports the login %q, expected Claude Max", finding.Login)
		}
	})
}

func TestSingleCredentialGetsNoBillingNotice(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		if notices := env.runTurn().assertCompleted().joinText(streamjson.Notice); strings.Contains(notices, "bills") {
			t.Errorf("unexpected billing notice %q", notices)
		}
	})
}

func TestStoredAPIKeyIsBilledAndNamed(t *testing.T) {
	runForEachProvider(t, apis, func(t *testing.T, env *testEnv) {
		cmd := env.prepareBrokerCommand("keys", "set", env.provider)
		cmd.Stdin = strings.NewReader(loginToken)
		testenv.Must(t, cmd.Run())
		env.Env = append(env.Env, "ANTHROPIC_AUTH_TOKEN="+testenv.APIKey)
		env.assertBillingNotice("bills the key from the key file, not ")
		env.assertBilledTo(loginToken, testenv.APIKey)
	})
}

// logInToChatGPT gives Codex a login and a loopback issuer that refuses to refresh it.
// The account check is answered with accountStatus. It returns the access token.
func (env *testEnv) logInToChatGPT(expiry time.Time, accountStatus int) string {
	claims := fmt.Sprintf(
		`{"exp":%d,"https://api.openai.com/auth":{"chatgpt_plan_type":"plus","chatgpt_account_id":"dummy"}}`,
		expiry.Unix(),
	)
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".e30"
	routes := http.NewServeMux()
	routes.HandleFunc("/token", func(reply http.ResponseWriter, _ *http.Request) {
		http.Error(reply, `{"error":{"code":"refresh_token_invalidated"}}`, http.StatusUnauthorized)
	})
	routes.HandleFunc("/api/codex/accounts/check", func(reply http.ResponseWriter, request *http.Request) {
		reply.WriteHeader(accountStatus)
		fmt.Fprintf(reply, `{"accounts":[{"id":"dummy","workspace_backend_origin":"https://%s",`+
			`"account_routing_override":"NO_CONSTRAINT"}]}`, request.Host)
	})
	backend := httptest.NewServer(routes)
	env.t.Cleanup(backend.Close)
	env.Env = append(env.Env, "CODEX_REFRESH_TOKEN_URL_OVERRIDE="+backend.URL+"/token")
	env.writeFiles(env.Home, files{
		".codex/config.toml": fmt.Sprintf("openai_base_url = %q\nchatgpt_base_url = %q\nanalytics.enabled = false\n"+
			"features.enable_request_compression = false", env.Model.URL+"/v1", backend.URL),
		".codex/auth.json": fmt.Sprintf(`{"auth_mode":"chatgpt","last_refresh":%q,"tokens":`+
			`{"id_token":%[2]q,"access_token":%[2]q,"refresh_token":"dummy","account_id":"dummy"}}`,
			time.Now().Format(time.RFC3339), token),
		".codex/rules/default.rules": `prefix_rule(pattern=["ls"], decision="allow")`,
	})
	return token
}

func TestCodexBillsChatGPTLoginWhenKeysAreSet(t *testing.T) {
	runForEachProvider(t, []string{"codex"}, func(_ *testing.T, env *testEnv) {
		token := env.logInToChatGPT(time.Now().Add(time.Hour), http.StatusOK)
		env.Env = append(env.Env, "CODEX_API_KEY="+testenv.APIKey)
		env.assertBillingNotice("bills your ChatGPT login, not OPENAI_API_KEY or CODEX_API_KEY")
		env.assertBilledTo(token, testenv.APIKey)
	})
}

func TestCodexLoginFailureNamesItsCause(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		validity        time.Duration
		accountStatus   int
		expectedCode    streamjson.Code
		expectedMessage string
	}{
		"revoked and expired":   {-time.Hour, http.StatusOK, streamjson.NotLoggedIn, "Log in again"},
		"revoked before expiry": {time.Hour, http.StatusUnauthorized, streamjson.NotLoggedIn, "Log in again"},
		"account check fails":   {time.Hour, http.StatusNotFound, streamjson.Unreachable, "Check your connection"},
	} {
		t.Run(name, func(t *testing.T) {
			runForEachProvider(t, []string{"codex"}, func(t *testing.T, env *testEnv) {
				env.logInToChatGPT(time.Now().Add(test.validity), test.accountStatus)
				result := env.runTurn()
				result.assertFailure(test.expectedCode, test.expectedMessage)
				if strings.Contains(result.stderr, "keyring") {
					t.Errorf("the error message mentions the keyring: %s", result.stderr)
				}
				env.assertModelNeverReceived("Go ahead.")
			})
		})
	}
}

// selectGoogleLogin sets the auth type of Gemini CLI to a Google login. GEMINI_API_KEY stays set.
func (env *testEnv) selectGoogleLogin() {
	env.writeFiles(
		env.Home,
		files{".gemini/settings.json": strings.Replace(testenv.BuildGeminiSettings(""), "gemini-api-key", "oauth-personal", 1)},
	)
}

// serveCodeAssist gives Gemini CLI a valid Google login and a loopback backend whose loadCodeAssist returns account.
func (env *testEnv) serveCodeAssist(account string) {
	backend := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		reply.Header().Set("Content-Type", "application/json")
		switch _, method, _ := strings.Cut(request.URL.Path, ":"); {
		case request.Header.Get("Authorization") != "Bearer "+loginToken:
			reply.WriteHeader(http.StatusUnauthorized)
		case method == "loadCodeAssist":
			fmt.Fprint(reply, account)
		case method == "streamGenerateContent":
			fmt.Fprint(
				reply,
				`data: {"response":{"candidates":[{"content":{"role":"model","parts":[{"text":"done"}]},"finishReason":"STOP"}]}}`+"\n\n",
			)
		default:
			fmt.Fprint(reply, "{}")
		}
	}))
	env.t.Cleanup(backend.Close)
	env.selectGoogleLogin()
	env.Env = append(
		env.Env,
		"GOOGLE_GENAI_USE_GCA=true",
		"GOOGLE_CLOUD_ACCESS_TOKEN="+loginToken,
		"CODE_ASSIST_ENDPOINT="+backend.URL,
	)
}

func TestGeminiBillsSelectedLoginWhenKeyIsSet(t *testing.T) {
	runForEachProvider(t, []string{"gemini"}, func(_ *testing.T, env *testEnv) {
		env.serveCodeAssist(`{"currentTier":{"id":"standard-tier"},"cloudaicompanionProject":"dummy"}`)
		env.assertBillingNotice("bills your Google login, not GEMINI_API_KEY")
		env.assertModelNeverReceived("Go ahead.") // env.Model is the endpoint for the API key
	})
}

func TestGeminiRefusedAccountNeedsAnAPIKey(t *testing.T) {
	runForEachProvider(t, []string{"gemini"}, func(_ *testing.T, env *testEnv) {
		env.serveCodeAssist(`{"ineligibleTiers":[{"reasonCode":"UNSUPPORTED_CLIENT","tierId":"free-tier",` +
			`"reasonMessage":"This client is no longer supported for Gemini Code Assist for individuals."}]}`)
		env.runTurn().assertFailure(streamjson.NotLoggedIn, "no longer supported", "needs an API key")
		env.assertModelNeverReceived("Go ahead.")
	})
}

func TestGeminiExpiredLoginOpensNoBrowser(t *testing.T) {
	runForEachProvider(t, []string{"gemini"}, func(t *testing.T, env *testEnv) {
		env.runTurn().assertCompleted() // caches the hook verification, so the login fails in the turn's process
		env.selectGoogleLogin()
		env.writeFiles(
			env.Home,
			files{".gemini/oauth_creds.json": `{"access_token":"dummy","refresh_token":"dummy","expiry_date":1}`},
		)
		env.writeFiles(env.Path, files{"xdg-open": "#!/bin/sh\n: >" + env.getVaultPath("browser-opened")})
		env.Env = append(env.Env, "DISPLAY=:99") // without a display, Gemini CLI never opens a browser
		result := env.runTurn()                  // HTTPS_PROXY rejects the token refresh
		result.assertFailure(streamjson.NotLoggedIn, "not logged in", "Google login", "sign in again")
		if message := result.getLastEvent().Error.Message; strings.Contains(message, "[31m") {
			t.Errorf("the message has a colour code: %q", message)
		}
		env.Model.ResetScript("")
		testenv.AssertContains(t, env.runDoctor(app.StatusProblem).Detail, "sign in again")
		env.assertFileAbsent("browser-opened")
	})
}

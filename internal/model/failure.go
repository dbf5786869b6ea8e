package model

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"
	"unicode"

	"gryphon/internal/base/limitio"
	"gryphon/internal/base/remedy"
	"gryphon/streamjson"
)

// ErrUnfinished is a reply that cannot be used, but that may come out well the
// next time: its stream broke off, or the vendor found it malformed.
var ErrUnfinished = errors.New("the reply broke off before its end")

// OverflowError is a request that was not sent, because the server would silently truncate it.
type OverflowError struct {
	Window int64  // in tokens
	Advice string // how to enlarge the window
}

func (e *OverflowError) Error() string {
	return fmt.Sprintf("the request exceeds the model's context window of %d tokens", e.Window)
}

// Failure is a failed request, sorted by what can be done about it.
type Failure struct {
	Code   streamjson.Code
	Cause  string // a sentence; it never holds the key
	Advice string // the next step, once retries are over

	Transient bool          // the same request may work later
	Wait      time.Duration // how much later, if the server said
	Content   bool          // the conversation itself was turned down, so keeping it would fail again
	Stale     bool          // the vendor no longer accepts its own signed reasoning
}

// Err is the failure as the user sees it.
func (f Failure) Err() error {
	return &streamjson.Error{Code: f.Code, Message: strings.TrimSpace(f.Cause + " " + f.Advice)}
}

const (
	proxyAdvice   = "Check the network, the base URL and the proxy settings (HTTPS_PROXY, NO_PROXY)."
	compactAdvice = "Compact it with /compact, or start a new one."
)

// Explain sorts an error of a Model that uses this endpoint.
func (e Endpoint) Explain(err error) Failure {
	if rejection, ok := errors.AsType[*Rejection](err); ok {
		return e.explainRejection(rejection)
	}
	if overflow, ok := errors.AsType[*OverflowError](err); ok {
		return Failure{
			Code: streamjson.ContextOverflow, Content: true, Advice: overflow.Advice,
			Cause: fmt.Sprintf("On %s, %v.", e.name(), overflow),
		}
	}
	if known, ok := errors.AsType[*streamjson.Error](err); ok {
		return Failure{Code: known.Code, Cause: e.printable(known.Message)}
	}
	if limitio.IsTooLarge(err) {
		return Failure{
			Code: streamjson.Other, Advice: "Ask for less at a time, and check the base URL.",
			Cause: fmt.Sprintf("The reply from %s is larger than %s, or has a line of over %s.", e.name(), limitio.FormatSize(maxReplyBytes), limitio.FormatSize(maxReplyLine)),
		}
	}
	if broken, ok := errors.AsType[connectionError](err); ok {
		_, refused := errors.AsType[proxyRefusal](err)
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		advice := proxyAdvice
		if dialErr, ok := errors.AsType[*net.OpError](err); ok && dialErr.Op == "dial" && e.isLoopback() {
			advice = remedy.StartServer.Format(e.Provider)
		}
		return Failure{
			Code: streamjson.Unreachable, Advice: advice,
			Cause:     fmt.Sprintf("Cannot reach %s: %s.", e.name(), e.printable(broken.Error())),
			Transient: !refused && !untrusted && !errors.Is(err, syscall.ECONNREFUSED) && !errors.Is(err, errSilent),
		}
	}
	// What remains is a stream that is cut or is not the API's at all.
	return Failure{
		Code: streamjson.Unreachable, Advice: "Try again. If it keeps happening, check the base URL and any proxy.", Transient: true,
		Cause: fmt.Sprintf("No usable reply from %s: %s.", e.name(), e.printable(err.Error())),
	}
}

func (e Endpoint) explainRejection(r *Rejection) Failure {
	status, fromAPI := r.status(), r.message() != ""
	failure := func(code streamjson.Code, what, advice string) Failure {
		detail := strings.TrimSuffix(e.printable(cmp.Or(r.message(), http.StatusText(status))), ".")
		return Failure{Code: code, Cause: fmt.Sprintf("%s %s (%d: %s).", e.name(), what, status, detail), Advice: advice, Wait: r.wait()}
	}
	var f Failure
	switch {
	case status < 400:
		f = failure(streamjson.Unreachable, "answered with a redirect, which Gryphon does not follow", proxyAdvice)
	case status == 407, status == 403 && !fromAPI:
		f = failure(streamjson.Unreachable, "is blocked by a proxy or firewall", proxyAdvice)
	case status == 401 && e.IsKeyWithheld:
		f = failure(streamjson.NotLoggedIn, "wants a key", remedy.AllowKey.Format(e.Provider))
	case status == 401, r.ContainsPhrase("api_key_invalid", "api key not valid"):
		what := "did not accept the key from " + e.KeyFrom
		if e.Key == "" {
			what = "wants a key"
		}
		f = failure(streamjson.NotLoggedIn, what, remedy.ReplaceKey.Format(e.Provider))
	case r.ContainsPhrase("anthropic-workspace-id"):
		f = failure(streamjson.NotLoggedIn, "needs to know the key's workspace",
			"Find its ID in the Claude Console and "+remedy.SetWorkspace.Format()+", or use a key made for one workspace.")
	case status == 402, r.ContainsPhrase(creditPhrases...):
		f = failure(streamjson.NoCredit, "says that the account is out of credit", "Add credit or raise the spending limit there.")
	case status == 429 && r.ContainsPhrase("request too large"):
		f = failure(streamjson.ContextOverflow, "says that the conversation is more than the account may send in a minute", compactAdvice)
		f.Content = true
	case status == 429:
		f = failure(streamjson.RateLimited, "is limiting the rate of requests", "Try again later, or choose another model.")
		f.Transient = !r.ContainsPhrase("perday")
	case status == 413, r.ContainsPhrase(overflowPhrases...):
		f = failure(streamjson.ContextOverflow, "says that the conversation is too long for the model", compactAdvice)
		f.Content = true
	case status >= 500 && !r.ContainsPhrase("input is not supported"), status == 408, status == 409, status == 499: // llama.cpp refuses an image with 500, and Google cancels with 499
		f = failure(streamjson.Overloaded, "is overloaded or failing", "Try again in a few minutes.")
		f.Transient = true
	case status == 403:
		f = failure(streamjson.Other, "denied access", "Check that the account may use this model from your region, and that no proxy is in the way.")
	case status == 404 && !r.ContainsPhrase("image input"): // OpenRouter rejects an image with 404
		f = failure(streamjson.Other, "has no such model or address", remedy.CheckModelAndURL.Format(e.Provider))
	default:
		f = failure(streamjson.Other, "turned the request down", "")
		f.Content, f.Stale = true, r.ContainsPhrase("signature", "encrypted_content", "encrypted content")
	}
	f.Transient = f.Transient && r.Header.Get("X-Should-Retry") != "false"
	return f
}

// creditPhrases name the codes too, since an error in a stream may come without its type.
var creditPhrases = []string{
	"billing_error", "credit balance", "spend_limit_reached", "usage limits", // Anthropic
	"insufficient_quota", "credit_balance_exhausted", "spend_limit_exceeded", "usage_limit_exceeded", "billing_not_active", // OpenAI
	"billing_disabled", "credits are depleted", // Google
}

// overflowPhrases include too many images or bytes, which a summary cures as well.
var overflowPhrases = []string{
	"prompt is too long", "exceed context limit", "too much media", // Anthropic
	"context_length_exceeded", "exceeds the context window", "exceed the configured limit", "maximum context length", // OpenAI
	"exceeds the maximum number of tokens", "payload size exceeds the limit", // Google
	"exceed_context_size", "context length of only", "greater than the context length", // llama.cpp, LM Studio
	"exceeds the available context size", "context size has been exceeded", // the same
	"exceeds the context length", "maximum model length", "reduce the length of the messages", // Ollama, vLLM, Groq
}

// name is what messages call the server.
func (e Endpoint) name() string {
	if base, err := url.Parse(e.BaseURL); err == nil && base.Host != "" {
		return base.Host
	}
	return e.Company
}

// isLoopback reports whether the server runs on this computer.
func (e Endpoint) isLoopback() bool {
	base, err := url.Parse(e.BaseURL)
	return err == nil && (base.Hostname() == "localhost" || net.ParseIP(base.Hostname()).IsLoopback())
}

// printable makes a server's words one short line without the key.
func (e Endpoint) printable(text string) string {
	if e.Key != "" {
		text = strings.ReplaceAll(text, e.Key, "[key]")
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > 500 {
		line = append(line[:500], '…')
	}
	return string(line)
}

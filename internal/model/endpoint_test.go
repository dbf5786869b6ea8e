package model_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gryphon/internal/fakemodel"
	"gryphon/internal/model"
	"gryphon/internal/model/anthropic"
	"gryphon/internal/model/google"
	"gryphon/internal/model/openai"
	"gryphon/streamjson"
)

// The tests name real hosts, so the transport that every client starts from is held to loopback.
func TestMain(m *testing.M) {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL"} {
		os.Unsetenv(name)
		os.Unsetenv(strings.ToLower(name))
	}
	http.DefaultTransport.(*http.Transport).DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if !strings.HasPrefix(address, "127.0.0.1:") {
			return nil, fmt.Errorf("direct dial to %s", address)
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	os.Exit(m.Run())
}

var hosts = map[string]string{"anthropic": "api.anthropic.com", "openai": "api.openai.com", "google": "generativelanguage.googleapis.com"}

// eachAPI passes a function that makes one request and explains its failure, if any.
func eachAPI(t *testing.T, test func(t *testing.T, provider string, ask func(model.Endpoint) model.Failure)) {
	for provider := range hosts {
		t.Run(provider, func(t *testing.T) {
			test(t, provider, func(endpoint model.Endpoint) model.Failure {
				endpoint.Provider, endpoint.Key = provider, "dummy-key"
				api, err := google.New(endpoint)
				if err != nil {
					t.Fatal(err)
				}
				api = map[string]model.Model{"google": api, "anthropic": anthropic.New(endpoint, ""), "openai": openai.New(endpoint)}[provider]
				if err := requestHello(t, api); err != nil {
					return endpoint.Explain(err)
				}
				return model.Failure{}
			})
		})
	}
}

func requestHello(t *testing.T, api model.Model) error {
	_, err := api.Stream(t.Context(), model.Request{Model: "m", System: "s", Messages: []model.Message{{Text: "hi"}}}, func(streamjson.Event) {})
	return err
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func startScripted(t *testing.T) *fakemodel.Server {
	server := fakemodel.StartServer()
	t.Cleanup(server.Close)
	return server
}

func TestRequestsGoThroughTheProxy(t *testing.T) {
	eachAPI(t, func(t *testing.T, _ string, ask func(model.Endpoint) model.Failure) {
		target, _ := url.Parse(startScripted(t).URL)
		proxy := serve(t, httputil.NewSingleHostReverseProxy(target).ServeHTTP)
		for _, variable := range []string{"HTTP_PROXY", "http_proxy", "ALL_PROXY"} {
			t.Setenv(variable, proxy)
			if failure := ask(model.Endpoint{BaseURL: "http://gateway.invalid"}); failure.Code != "" {
				t.Errorf("%s: %+v", variable, failure)
			}
			t.Setenv(variable, "")
		}
		t.Setenv("HTTP_PROXY", proxy)
		t.Setenv("NO_PROXY", ".invalid")
		if failure := ask(model.Endpoint{BaseURL: "http://gateway.invalid"}); !strings.Contains(failure.Cause, "direct dial") {
			t.Errorf("with NO_PROXY: %+v", failure)
		}
	})
}

func TestProxyRefusalIsNoBadKey(t *testing.T) {
	eachAPI(t, func(t *testing.T, provider string, ask func(model.Endpoint) model.Failure) {
		proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Host != hosts[provider]+":443" {
				t.Errorf("a tunnel to %s", r.Host)
			}
			w.WriteHeader(http.StatusForbidden)
		})
		t.Setenv("HTTPS_PROXY", strings.Replace(proxy, "//", "//me:hunter2@", 1))
		failure := ask(model.Endpoint{})
		if failure.Code != streamjson.Unreachable || failure.Transient || !strings.Contains(failure.Cause, "answered 403") || strings.Contains(failure.Cause, "hunter2") {
			t.Errorf("%+v", failure)
		}
	})
}

func TestKeyFollowsNoRedirect(t *testing.T) {
	eachAPI(t, func(t *testing.T, _ string, ask func(model.Endpoint) model.Failure) {
		elsewhere := startScripted(t)
		base := serve(t, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.URL+r.URL.Path, http.StatusTemporaryRedirect)
		})
		if failure := ask(model.Endpoint{BaseURL: base}); !strings.Contains(failure.Cause, "redirect") || len(elsewhere.GetRequests()) > 0 {
			t.Errorf("%+v after %d requests elsewhere", failure, len(elsewhere.GetRequests()))
		}
	})
}

func TestServersThatAreNoAPI(t *testing.T) {
	eachAPI(t, func(t *testing.T, _ string, ask func(model.Endpoint) model.Failure) {
		stall := func(headers bool) string {
			return serve(t, func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				if headers {
					w.(http.Flusher).Flush()
				}
				<-r.Context().Done()
			})
		}
		closed := httptest.NewServer(nil)
		closed.Close()
		portal := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in to the Wi-Fi</html>") })
		for _, c := range []struct {
			model.Endpoint
			expected string
		}{
			{model.Endpoint{BaseURL: stall(false), Silence: 20 * time.Millisecond}, "went silent"},
			{model.Endpoint{BaseURL: stall(true), Silence: 20 * time.Millisecond}, "went silent"},
			{model.Endpoint{BaseURL: closed.URL}, "Cannot reach 127.0.0.1"},
			{model.Endpoint{BaseURL: portal}, "No usable reply"},
		} {
			if failure := ask(c.Endpoint); failure.Code != streamjson.Unreachable || !strings.Contains(failure.Cause, c.expected) {
				t.Errorf("got %+v, expected %q", failure, c.expected)
			}
		}
	})
}

func TestEnvironmentSteersNoSDK(t *testing.T) {
	for _, name := range []string{"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENAI_ORG_ID", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT"} {
		t.Setenv(name, "ambient")
	}
	t.Setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
	eachAPI(t, func(t *testing.T, _ string, ask func(model.Endpoint) model.Failure) {
		server := startScripted(t)
		if failure := ask(model.Endpoint{BaseURL: server.URL}); failure.Code != "" {
			t.Fatalf("%+v", failure)
		}
		for _, request := range server.GetRequests() {
			sent := fmt.Sprint(request.Path, request.Header)
			if strings.Contains(sent, "ambient") || strings.Contains(sent, "publishers") || !strings.Contains(sent, "dummy-key") {
				t.Error(sent)
			}
		}
	})
}

func TestLocalServerGetsNoAuthorization(t *testing.T) {
	server := startScripted(t)
	if err := requestHello(t, openai.New(model.Endpoint{BaseURL: server.URL + "/v1"})); err != nil {
		t.Fatal(err)
	}
	if header := server.GetRequests()[0].Header; header["Authorization"] != nil {
		t.Error(header)
	}
}

func TestVertex(t *testing.T) {
	server := startScripted(t)
	endpoint := model.Endpoint{Provider: "google", BaseURL: server.URL}
	var revoked atomic.Bool
	tokens := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if revoked.Load() {
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token":"cloud-token","token_type":"Bearer","expires_in":3600}`)
	})
	file := filepath.Join(t.TempDir(), "credentials.json")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)
	t.Setenv("GOOGLE_API_KEY", "ambient")
	ask := func(project string) (model.Failure, fakemodel.Request) {
		api, err := google.NewVertex(endpoint, project, "europe-west4")
		if err == nil {
			err = requestHello(t, api)
		}
		if err != nil {
			return endpoint.Explain(err), fakemodel.Request{}
		}
		requests := server.GetRequests()
		return model.Failure{}, requests[len(requests)-1]
	}

	for _, project := range []string{"notes", ""} {
		if failure, _ := ask(project); failure.Code != streamjson.NotLoggedIn {
			t.Errorf("project %q with no credentials: %+v", project, failure)
		}
	}

	login := `{"type":"external_account_authorized_user","client_id":"a","client_secret":"b","refresh_token":"c","quota_project_id":"billed","token_url":"` + tokens + `"}`
	if err := os.WriteFile(file, []byte(login), 0o600); err != nil {
		t.Fatal(err)
	}
	failure, request := ask("notes")
	if request.Path != "/v1beta1/projects/notes/locations/europe-west4/publishers/google/models/m:streamGenerateContent" ||
		request.Header.Get("Authorization") != "Bearer cloud-token" || request.Header.Get("X-Goog-User-Project") != "billed" || request.Header.Get("X-Goog-Api-Key") != "" {
		t.Errorf("with credentials: %+v %s %v", failure, request.Path, request.Header)
	}

	revoked.Store(true)
	if failure, _ := ask("notes"); failure.Code != streamjson.NotLoggedIn || !strings.Contains(failure.Cause, "gcloud auth") {
		t.Errorf("with revoked credentials: %+v", failure)
	}

	endpoint.Key = "express-key"
	failure, request = ask("")
	if request.Path != "/v1beta1/publishers/google/models/m:streamGenerateContent" || request.Header.Get("X-Goog-Api-Key") != "express-key" {
		t.Errorf("with a key: %+v %s %v", failure, request.Path, request.Header)
	}
}

func TestOpenAIKeepsTheMessagesOfAReplyApart(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, text := range []string{"Looking.", "Found it."} {
			fmt.Fprintf(w, `data: {"type":"response.output_item.added","item":{"type":"message"}}

data: {"type":"response.output_text.delta","delta":%[1]q}

data: {"type":"response.output_item.done","item":{"type":"message","content":[{"type":"output_text","text":%[1]q}]}}

`, text)
		}
		fmt.Fprint(w, "data: {\"type\":\"response.completed\",\"response\":{\"status\":\"completed\"}}\n\n")
	})
	shown := ""
	reply, err := openai.New(model.Endpoint{BaseURL: address}).Stream(t.Context(), model.Request{}, func(event streamjson.Event) { shown += event.Text })
	if expected := "Looking.\n\nFound it."; err != nil || shown != expected || reply.Message.Text != expected {
		t.Errorf("showed %q and kept %q (%v)", shown, reply.Message.Text, err)
	}
}

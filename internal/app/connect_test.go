package app

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"gryphon/internal/config"
	"gryphon/internal/keys"
	"gryphon/internal/provider"
	"gryphon/internal/testenv"
)

// startModelListServer returns its URL, and a function that returns the Authorization headers that it has received.
func startModelListServer(t *testing.T, status int) (string, func() string) {
	var mutex sync.Mutex
	var headers string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		headers += r.Header.Get("Authorization")
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		if status != http.StatusOK {
			fmt.Fprint(w, `{"error": {"message": "no"}}`)
			return
		}
		fmt.Fprint(w, `{"data": [{"id": "b"}, {"id": "a"}, {"id": "c", "status": {"value": "loaded"}}]}`)
	}))
	t.Cleanup(server.Close)
	return server.URL, func() string {
		mutex.Lock()
		defer mutex.Unlock()
		return headers
	}
}

func prepareConnectTest(t *testing.T) (provider.Provider, func() config.Settings) {
	t.Setenv("GRYPHON_HOME", t.TempDir())
	t.Setenv("OPENAI_API_KEY", "")
	vault := t.TempDir()
	openAI, _ := provider.GetTable().Find("openai")
	return openAI, func() config.Settings {
		settings, err := config.Load(vault)
		testenv.Must(t, err)
		return settings
	}
}

func TestConnectKeyStoresOnlyAKeyThatIsNotRejected(t *testing.T) {
	for status, expectedKey := range map[int]string{200: "sk-1", 403: "sk-1", 401: "", 407: ""} {
		openAI, loadSettings := prepareConnectTest(t)
		vendorURL, _ := startModelListServer(t, status)
		t.Setenv("OPENAI_BASE_URL", vendorURL)
		err := ConnectKey(t.Context(), openAI, loadSettings(), "\ufeff“sk-1”\r\n")
		key, _, _ := keys.Open(loadSettings().Device).Get("openai")
		if key != expectedKey || (err == nil) != (key != "") || (loadSettings().Provider == "openai") != (key != "") {
			t.Errorf("status %d: got the key %q, the provider %s and the error %v", status, key, loadSettings().Provider, err)
		}
	}
}

func TestSetupSendsTheVendorsKeyToNoLocalServer(t *testing.T) {
	openAI, loadSettings := prepareConnectTest(t)
	vendorURL, getVendorHeaders := startModelListServer(t, http.StatusOK)
	localURL, getLocalHeaders := startModelListServer(t, http.StatusOK)
	t.Setenv("OPENAI_BASE_URL", vendorURL)
	testenv.Must(t, ConnectServer(openAI, loadSettings(), " "+strings.TrimPrefix(localURL, "http://")+"\n", "c"))
	testenv.AssertEqual(t, "base URL", loadSettings().BaseURLs["openai"], localURL)

	testenv.Must(t, ConnectKey(t.Context(), openAI, loadSettings(), "sk-1"))
	testenv.AssertEqual(t, "base URL and model", loadSettings().BaseURLs["openai"]+loadSettings().Models["openai"], "")
	models, err := ListServerModels(t.Context(), openAI, loadSettings(), localURL)
	testenv.Must(t, err)
	testenv.AssertEqual(t, "models", strings.Join(models, " "), "c a b")
	testenv.AssertEqual(t, "the vendor got the key", strings.Contains(getVendorHeaders(), "sk-1"), true)
	testenv.AssertEqual(t, "the server got the key", strings.Contains(getLocalHeaders(), "sk-1"), false)
}

func TestConnectedServerReceivesNoKey(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusUnauthorized} {
		for _, isKeyStored := range []bool{false, true} {
			openAI, loadSettings := prepareConnectTest(t)
			t.Setenv("OPENAI_API_KEY", "sk-environment")
			if isKeyStored {
				_, err := keys.Open(loadSettings().Device).Set("openai", "sk-stored")
				testenv.Must(t, err)
			}
			serverURL, getHeaders := startModelListServer(t, status)
			for range 2 { // the second iteration reconnects the same server
				_, err := ListServerModels(t.Context(), openAI, loadSettings(), serverURL)
				testenv.AssertEqual(t, "models are listed", err == nil, status == http.StatusOK)
				testenv.Must(t, ConnectServer(openAI, loadSettings(), serverURL, "c"))
			}
			if status == http.StatusUnauthorized {
				_, err := VerifyProvider(t.Context(), openAI, loadSettings())
				testenv.AssertContains(t, fmt.Sprint(err), "remove #no-key from the setting base_url.openai")
			} else {
				_, err := openAI.ListModels(t.Context(), loadSettings())
				testenv.Must(t, err)
			}
			finding, err := DetectProvider(t.Context(), openAI, loadSettings())
			testenv.Must(t, err)
			testenv.AssertEqual(t, "detail", finding.Detail, "Uses the server at "+serverURL)
			testenv.AssertEqual(t, "the server got a key", strings.Contains(getHeaders(), "sk-"), false)
		}
	}
}

func TestConfiguredGatewayKeepsItsKeyWhenReconnected(t *testing.T) {
	openAI, loadSettings := prepareConnectTest(t)
	t.Setenv("OPENAI_API_KEY", "sk-gateway")
	gatewayURL, getHeaders := startModelListServer(t, http.StatusOK)
	testenv.Must(t, loadSettings().Set(config.Global, "base_url.openai", gatewayURL))
	testenv.Must(t, ConnectServer(openAI, loadSettings(), gatewayURL, "c"))
	_, err := openAI.ListModels(t.Context(), loadSettings())
	testenv.Must(t, err)
	testenv.AssertContains(t, getHeaders(), "Bearer sk-gateway")
}

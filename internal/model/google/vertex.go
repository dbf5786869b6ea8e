package google

import (
	"cmp"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"runtime"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"google.golang.org/genai"

	"gryphon/internal/base/remedy"
	"gryphon/internal/model"
	"gryphon/streamjson"
)

const loginAdvice = "Run 'gcloud auth application-default login', or name a credentials file in GOOGLE_APPLICATION_CREDENTIALS."

func newVertexBackend(project, location string) model.Backend {
	backend := model.Backend{
		BaseURLVariable: "GOOGLE_VERTEX_BASE_URL", IsKeyOptional: true,
		Connect: func(endpoint model.Endpoint) (model.Model, error) { return NewVertex(endpoint, project, location) },
	}
	if project != "" {
		backend.Login = "Google Cloud's"
	}
	return backend
}

// NewVertex uses Vertex AI: with a project through the user's Google Cloud
// credentials file, and without one through the endpoint's key (express mode).
// It contacts nothing.
func NewVertex(endpoint model.Endpoint, project, location string) (model.Model, error) {
	config := genai.ClientConfig{Backend: genai.BackendVertexAI, HTTPClient: endpoint.Client()}
	if project == "" {
		if endpoint.Key == "" {
			return nil, streamjson.Errorf(streamjson.NotLoggedIn,
				"Vertex AI needs a project or a key. %s", remedy.SetVertexProject.Format("google"))
		}
		config.APIKey = endpoint.Key
		return connect(endpoint, config)
	}

	// Naming the file keeps the library from looking for a metadata server.
	found, err := credentials.DetectDefault(&credentials.DetectOptions{
		CredentialsFile: credentialsFile(), //nolint:staticcheck // deprecated for untrusted files; this is the user's own, of any type
		Client:          endpoint.Client(),
		Scopes:          []string{"https://www.googleapis.com/auth/cloud-platform"},
	})
	if err != nil {
		return nil, streamjson.Errorf(streamjson.NotLoggedIn,
			"Cannot read the Google Cloud credentials (%v). %s", err, loginAdvice)
	}
	config.Project, config.Location = project, cmp.Or(location, "global")
	config.HTTPClient.Transport = &signedTransport{config.HTTPClient.Transport, found}
	return connect(endpoint, config)
}

func credentialsFile() string {
	directory := filepath.Join(os.Getenv("HOME"), ".config")
	if runtime.GOOS == "windows" {
		directory = os.Getenv("APPDATA")
	}
	directory = cmp.Or(os.Getenv("CLOUDSDK_CONFIG"), filepath.Join(directory, "gcloud"))
	return cmp.Or(os.Getenv("GOOGLE_APPLICATION_CREDENTIALS"), filepath.Join(directory, "application_default_credentials.json"))
}

// signedTransport adds an access token. The library's own would replace our errors and add telemetry.
type signedTransport struct {
	next        http.RoundTripper
	credentials *auth.Credentials
}

func (t *signedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	token, err := t.credentials.Token(request.Context())
	if rejection, ok := errors.AsType[*model.Rejection](err); ok && rejection.Status < 500 {
		return nil, streamjson.Errorf(streamjson.NotLoggedIn,
			"Google did not accept the Cloud credentials (%s). %s", rejection.Field("error"), loginAdvice)
	} else if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+token.Value)
	if project, err := t.credentials.QuotaProjectID(request.Context()); err == nil && project != "" {
		request.Header.Set("X-Goog-User-Project", project)
	}
	return t.next.RoundTrip(request)
}

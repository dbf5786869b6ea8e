package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"gryphon/internal/base/limitio"
	"gryphon/internal/proxy"
)

// Endpoint is where a vendor's API is and how to get in.
type Endpoint struct {
	Provider string // Vendor.Name
	Company  string // Vendor.Company
	BaseURL  string // empty for the vendor's own
	Key      string
	KeyFrom  string // where the key was found, for error messages

	IsKeyWithheld bool // the settings forbid sending a key to BaseURL

	// Silence is how long the server may send nothing. Zero means ten minutes,
	// because a model may think, or a local one load, for nearly that long.
	Silence time.Duration
}

// Client returns the HTTP client to give an SDK. It goes through the proxy that
// the environment names, and turns every response but a success into an error
// for Explain, since not every SDK passes on a failure's headers. It follows no
// redirect, which would carry the key to another host.
func (e Endpoint) Client() *http.Client {
	return &http.Client{Transport: &strictTransport{connections(), cmp.Or(e.Silence, 10*time.Minute)}}
}

// connections is shared, so that a closed chat leaves no socket behind and a new one needs no handshake.
var connections = sync.OnceValue(func() *http.Transport {
	transport := proxy.Transport()
	transport.OnProxyConnectResponse = func(_ context.Context, via *url.URL, _ *http.Request, response *http.Response) error {
		status := response.StatusCode
		if status == http.StatusOK {
			return nil
		}
		return proxyRefusal{fmt.Errorf("the proxy %s answered %d %s", via.Host, status, http.StatusText(status))}
	}
	return transport
})

// proxyRefusal is a proxy's rejection of a CONNECT request.
type proxyRefusal struct{ error }

const (
	maxReplyBytes = 128 << 20 // some three times a stream of 128,000 tokens
	maxReplyLine  = 32 << 20  // the most that every SDK takes
)

var errSilent = errors.New("the server went silent")

// connectionError is a failure of the network, as opposed to one that an SDK raised itself.
type connectionError struct{ error }

func (c connectionError) Unwrap() error { return c.error }

type strictTransport struct {
	*http.Transport
	silence time.Duration
}

func (t *strictTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	body := &watchedBody{ctx: ctx, cancel: cancel, silence: t.silence}
	body.timer = time.AfterFunc(t.silence, func() { cancel(errSilent) })
	response, err := t.Transport.RoundTrip(request.WithContext(ctx))
	body.timer.Stop()
	if err != nil {
		defer cancel(nil)
		return nil, connectionError{cmp.Or(context.Cause(ctx), err)}
	}
	body.ReadCloser, response.Body = limitio.LimitBody(response.Body, maxReplyBytes, maxReplyLine), body
	if response.StatusCode < 300 {
		return response, nil
	}
	defer body.Close()
	text, _ := io.ReadAll(io.LimitReader(body, 64<<10)) // the status says enough if the body is cut
	return nil, &Rejection{Status: response.StatusCode, Header: response.Header, Body: string(text)}
}

// watchedBody gives up on a read that waits too long. Time between reads does
// not count: that is our own reader being slow.
type watchedBody struct {
	io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	silence time.Duration
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.silence)
	n, err := b.ReadCloser.Read(p)
	b.timer.Stop()
	if err != nil && err != io.EOF {
		err = connectionError{cmp.Or(context.Cause(b.ctx), err)}
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

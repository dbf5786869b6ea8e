package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"code.dny.dev/ssrf"
	"golang.org/x/net/idna"

	"gryphon/internal/proxy"
)

// network is the way out of this machine. Tests replace it, and so send nothing.
type network struct {
	lookup func(ctx context.Context, host string) ([]netip.Addr, error)
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
	proxy  func(*http.Request) (*url.URL, error)
}

func systemNetwork() network {
	return network{
		lookup: func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		},
		dial:  new(net.Dialer).DialContext,
		proxy: proxy.FromEnvironment,
	}
}

var errNotPublic = errors.New("only public internet addresses can be fetched, not this computer or a private network")

// publicWeb is a transport that reaches only public addresses. It sees every
// request of a chain of redirects, and dials the very addresses that it checked,
// so a name cannot change its meaning in between.
type publicWeb struct{ network }

func (w publicWeb) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := checkWebURL(request.URL); err != nil {
		return nil, err
	}
	proxy, err := w.proxy(request)
	if err != nil {
		return nil, fmt.Errorf("the proxy setting is not valid: %w", err)
	}
	addresses, err := w.publicAddresses(request.Context(), request.URL.Hostname())
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{DisableKeepAlives: true, ForceAttemptHTTP2: true, Proxy: http.ProxyURL(proxy), DialContext: w.dial}
	if proxy == nil {
		transport.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) {
			return w.dialAny(ctx, addresses, address)
		}
	} else if request.URL.Scheme == "http" {
		// A proxy would look the name up again, and might get a private answer. With
		// https that gains nothing: no request is sent without the name's certificate.
		return roundTripPinned(transport, proxy, request, addresses[0])
	}
	return transport.RoundTrip(request)
}

// roundTripPinned asks a proxy for an address, and names the site only in the Host header.
func roundTripPinned(transport *http.Transport, proxy *url.URL, request *http.Request, address netip.Addr) (*http.Response, error) {
	pinned := request.Clone(request.Context())
	pinned.Host = request.URL.Host
	pinned.URL.Host = net.JoinHostPort(address.String(), cmp.Or(request.URL.Port(), "80"))
	if !strings.HasPrefix(proxy.Scheme, "socks") {
		// Otherwise the request line would be built from the Host header.
		pinned.URL.Opaque = "//" + pinned.URL.Host + cmp.Or(request.URL.EscapedPath(), "/")
	}
	response, err := transport.RoundTrip(pinned)
	if err == nil {
		response.Request = request
	}
	return response, err
}

func checkWebURL(address *url.URL) error {
	switch {
	case address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "":
		return errors.New("the address must start with http:// or https:// and name a host")
	case address.User != nil:
		return errors.New("the address must not hold a user name or password")
	}
	return nil
}

// publicAddresses fails if any address of host is not public.
func (w publicWeb) publicAddresses(ctx context.Context, host string) ([]netip.Addr, error) {
	// This is the mapping that net/http applies, which turns full-width digits into plain ones.
	if mapped, err := idna.Lookup.ToASCII(host); err == nil {
		host = mapped
	}
	var addresses []netip.Addr
	if literal, err := netip.ParseAddr(host); err == nil {
		addresses = append(addresses, literal)
	} else if isLocalName(host) {
		return nil, errNotPublic
	} else if addresses, err = w.lookup(ctx, host); err != nil || len(addresses) == 0 {
		return nil, fmt.Errorf("the host %s was not found from this computer", host)
	}
	guardian := ssrf.New()
	for i, address := range addresses {
		if addresses[i] = address.Unmap(); guardian.SafeAddr(addresses[i]) != nil {
			return nil, errNotPublic
		}
	}
	return addresses, nil
}

// isLocalName knows the names that no public site has. They include numbers such
// as 0x7f.1, which some resolvers and proxies read as addresses.
func isLocalName(host string) bool {
	labels := strings.Split(strings.ToLower(strings.TrimRight(host, ".")), ".")
	switch last := labels[len(labels)-1]; last {
	case "localhost", "local", "localdomain", "internal", "intranet", "lan", "home", "corp", "arpa":
		return true
	default:
		return len(labels) == 1 || last[0] < 'a' || last[0] > 'z'
	}
}

func (w publicWeb) dialAny(ctx context.Context, addresses []netip.Addr, hostPort string) (conn net.Conn, err error) {
	_, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	for i, address := range addresses {
		// A dead route, often IPv6, must leave time for the others.
		dialTimeout := 3 * time.Second
		if i == len(addresses)-1 {
			dialTimeout = fetchTimeout
		}
		attempt, cancel := context.WithTimeout(ctx, dialTimeout)
		conn, err = w.dial(attempt, "tcp", net.JoinHostPort(address.String(), port))
		cancel()
		if err == nil {
			break
		}
	}
	return conn, err
}

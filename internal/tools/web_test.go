package tools

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"gryphon/internal/testenv"
)

const publicAddress = "93.184.215.14"

// fakeNetwork answers every look-up from a table and every dial from memory. Nothing is sent.
type fakeNetwork struct {
	mu      sync.Mutex
	hosts   map[string][]string // each look-up takes the next answer, until the last
	traffic []string
}

func (env testEnv) fakeNetwork(proxy string, site http.HandlerFunc) *fakeNetwork {
	n := &fakeNetwork{hosts: map[string][]string{
		"site.example":   {publicAddress},
		"inside.example": {"10.0.0.5"},
		"mixed.example":  {publicAddress + " 192.168.1.1"},
		"fickle.example": {publicAddress, "127.0.0.1"},
	}}
	env.registry.network = network{
		proxy: func(*http.Request) (*url.URL, error) {
			if proxy == "" {
				return nil, nil
			}
			return url.Parse(proxy)
		},
		lookup: func(_ context.Context, host string) (addresses []netip.Addr, err error) {
			answers := n.hosts[host]
			if len(answers) == 0 {
				return nil, errors.New("no such host")
			}
			n.hosts[host] = answers[min(1, len(answers)-1):]
			for address := range strings.FieldsSeq(answers[0]) {
				addresses = append(addresses, netip.MustParseAddr(address))
			}
			return addresses, nil
		},
		dial: func(_ context.Context, _, address string) (net.Conn, error) {
			n.record("dial " + address)
			client, server := net.Pipe()
			go n.serve(server, site)
			return client, nil
		},
	}
	return n
}

func (n *fakeNetwork) record(event string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.traffic = append(n.traffic, event)
}

func (n *fakeNetwork) seen() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return strings.Join(n.traffic, "\n")
}

func (n *fakeNetwork) serve(conn net.Conn, site http.HandlerFunc) {
	defer conn.Close()
	var raw strings.Builder
	request, err := http.ReadRequest(bufio.NewReader(io.TeeReader(conn, &raw)))
	if err != nil {
		return
	}
	lines := strings.Split(raw.String(), "\r\n")
	n.record(strings.TrimSuffix(lines[0], " HTTP/1.1") + ", " + lines[1])
	recorder := httptest.NewRecorder()
	site(recorder, request)
	_ = recorder.Result().Write(conn) // the client may stop reading
}

func redirecting(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect {
		w.WriteHeader(http.StatusForbidden)
	} else if to := r.URL.Query().Get("to"); to != "" {
		w.Header().Set("Location", to)
		w.WriteHeader(http.StatusFound)
	} else {
		fmt.Fprint(w, "arrived")
	}
}

func TestFetchRefusesPrivateAddresses(t *testing.T) {
	for _, proxy := range []string{"", "http://proxy.example:3128"} {
		for host := range strings.FieldsSeq(`127.0.0.1:27123 10.1.2.3 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 0.0.0.0 [::1] [::] [fe80::1%25lo]
			[fd00::1] [::ffff:127.0.0.1] [64:ff9b::a00:1] [2002:a00:1::] 2130706433 0x7f.1 0177.0.0.1 127.1 127.0.0.1. １２７.０.０.１ 127。0。0。1
			localhost LOCALHOST. a.localhost router nas.local db.internal inside.example mixed.example`) {
			for _, target := range []string{"http://" + host, "https://" + host} {
				env := newTestEnv(t, nil)
				n := env.fakeNetwork(proxy, redirecting)
				testenv.AssertContains(env.T, env.call("WebFetch", input{"url": target}), target[:5], "only public")
				env.assertLines(n.seen(), "")
				testenv.AssertContains(env.T, env.call("WebFetch", input{"url": "http://site.example/?to=" + url.QueryEscape(target)}), "only public")
				if dials := strings.Count(n.seen(), "dial"); dials != 1 {
					t.Errorf("a redirect to %s caused\n%s", target, n.seen())
				}
			}
		}
	}
}

func TestFetchDialsWhatItChecked(t *testing.T) {
	env := newTestEnv(t, nil)
	n := env.fakeNetwork("", redirecting)
	testenv.AssertContains(env.T, env.call("WebFetch", input{"url": "http://fickle.example/?to=/again"}), "only public")
	env.assertLines(n.seen(), "dial "+publicAddress+":80", "GET /?to=/again, Host: fickle.example")
	testenv.AssertContains(env.T, env.call("WebFetch", input{"url": "http://site.example/?to=file:///a"}), "must start with http")
	testenv.AssertContains(env.T, env.call("WebFetch", input{"url": "http://name:word@site.example/"}), "password")
	testenv.AssertContains(env.T, env.call("WebFetch", input{"url": "http://unknown.example/"}), "was not found")
}

func TestFetchThroughAProxy(t *testing.T) {
	env := newTestEnv(t, nil)
	n := env.fakeNetwork("http://10.9.9.9:3128", redirecting)
	env.assertLines(env.call("WebFetch", input{"url": "http://site.example/a%20b?to=/c"}), "Source: http://site.example/c", "", "arrived")
	testenv.AssertContains(env.T, env.call("WebFetch", input{"url": "https://unknown.example/"}), "was not found") // the proxy may know it as private
	testenv.AssertContains(env.T, env.call("WebFetch", input{"url": "https://site.example/"}), "Forbidden")
	env.assertLines(n.seen(),
		"dial 10.9.9.9:3128", "GET http://"+publicAddress+":80/a%20b?to=/c, Host: site.example",
		"dial 10.9.9.9:3128", "GET http://"+publicAddress+":80/c, Host: site.example",
		"dial 10.9.9.9:3128", "CONNECT site.example:443, Host: site.example:443")
}

func TestFetchContent(t *testing.T) {
	pages := map[string][2]string{
		"/dir/page": {"text/html", `<title>A  page</title><script>evil()</script><h1>Hi</h1><p><a href="next">on</a><img src="data:image/png;base64,AAAA">` +
			`<table><tr><th>a</th></tr><tr><td>b</td></tr></table>`},
		"/latin":  {"text/html; charset=iso-8859-1", "<p>caf\xe9"},
		"/meta":   {"text/html", "<meta charset=shift_jis><p>\x93\x8c"},
		"/late":   {"application/json", strings.Repeat(" ", 2000) + `"café"`},
		"/long":   {"text/plain", strings.Repeat("x", maxOutput) + "rest"},
		"/zip":    {"application/zip", "PK\x03\x04\x00"},
		"/a.png":  {"application/octet-stream", string(blankPNG(1, 1))},
		"/deep":   {"text/html", strings.Repeat("<div>", 100_000)},
		"/script": {"text/html", "<script>draw()</script>"},
	}
	env := newTestEnv(t, nil)
	env.fakeNetwork("", func(w http.ResponseWriter, r *http.Request) {
		if page, ok := pages[r.URL.Path]; ok {
			w.Header().Set("Content-Type", page[0])
			fmt.Fprint(w, page[1])
		} else {
			http.NotFound(w, r)
		}
	})
	fetch := func(path string) string { return env.call("WebFetch", input{"url": "http://site.example" + path}) }
	env.assertLines(fetch("/dir/page"), "Source: http://site.example/dir/page", "", "Title: A page", "", "# Hi", "", "[on](http://site.example/dir/next)", "", "| a |", "|---|", "| b |")
	for path, expected := range map[string]string{
		"/latin": "café", "/meta": "東", "/late": `"café"`, "/long": "offset=100000", "/zip": "binary (application/zip)",
		"/a.png": "image/png", "/none": "failed: http://site.example/none answered with HTTP 404", "/deep": "too deeply nested", "/script": "no text",
	} {
		testenv.AssertContains(env.T, fetch(path), expected)
	}
	env.assertLines(env.call("WebFetch", input{"url": "http://site.example/long", "offset": maxOutput}), "Source: http://site.example/long", "", "rest")
}

func TestWebSearch(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case r.Header.Get("X-Subscription-Token") != "dummy":
			http.Error(w, `{"error":{"code":"SUBSCRIPTION_TOKEN_INVALID"}}`, http.StatusUnprocessableEntity)
		case query.Get("q") == "busy":
			w.WriteHeader(http.StatusTooManyRequests)
		case query.Get("q") == "moved":
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		case query.Get("q") == "a&b=c" && query.Get("count") == "20":
			fmt.Fprint(w, `{"web":{"results":[{"title":"T","url":"https://site.example/","description":"x &amp;\ny","age":"2 days ago"}]}}`)
		default:
			fmt.Fprint(w, `{}`)
		}
	}))
	defer server.Close()
	env := newTestEnv(t, nil)
	if slices.ContainsFunc(env.registry.Tools(), func(tool Tool) bool { return tool.Name == "WebSearch" }) {
		t.Error("WebSearch is offered without a key")
	}
	search := func(key, query string) string {
		env.registry.tools = []Tool{brave{server.URL, key, server.Client().Transport}.tool(env.dir)}
		return env.call("WebSearch", input{"query": query, "max_results": 99})
	}
	env.assertLines(search("dummy", "a&b=c"), "1. T (2 days ago)", "   https://site.example/", "   x & y")
	env.assertLines(search("dummy", "nothing"), "[No results.]")
	testenv.AssertContains(env.T, search("dummy", "busy"), "limit was reached")
	testenv.AssertContains(env.T, search("dummy", "moved"), "HTTP 302")
	testenv.AssertContains(env.T, search("dummy", " "), "1 to 50 words")
	testenv.AssertContains(env.T, search("wrong", "a"), "key was rejected")
}

func TestFetchDoesNotBypassAllProxy(t *testing.T) {
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"} {
		t.Setenv(name, "")
	}
	t.Setenv("ALL_PROXY", "socks5://proxy.example:1080")
	via, err := systemNetwork().proxy(httptest.NewRequest(http.MethodGet, "https://site.example/", nil))
	if err != nil || via == nil || via.Host != "proxy.example:1080" {
		t.Errorf("the way out is %v: %v", via, err)
	}
}

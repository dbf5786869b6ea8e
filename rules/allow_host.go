package rules

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// urlAuthority is the destination of a URL in canonical form.
type urlAuthority struct {
	host          string // an IPv6 address is in brackets
	port          string
	isDefaultPort bool
}

// parseAuthority rejects each URL that two parsers could send to different hosts, and one that contains a second URL.
func parseAuthority(address string) (authority urlAuthority, isValid bool) {
	address = strings.TrimSpace(address)
	if strings.Count(address, "://") > 1 || strings.ContainsFunc(address, func(r rune) bool { return r == '\\' || unicode.IsSpace(r) }) {
		return authority, false
	}
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.User != nil || defaultPorts[parsed.Scheme] == "" || !utf8.ValidString(parsed.Host) {
		return authority, false
	}
	port, err := strconv.ParseUint(cmp.Or(parsed.Port(), defaultPorts[parsed.Scheme]), 10, 16)
	if err != nil {
		return authority, false
	}
	authority.port = strconv.FormatUint(port, 10)
	authority.isDefaultPort = authority.port == defaultPorts[parsed.Scheme]
	if ip, err := netip.ParseAddr(parsed.Hostname()); err == nil && ip.Is6() {
		authority.host = "[" + ip.String() + "]"
		return authority, ip.Zone() == "" && strings.HasPrefix(parsed.Host, "[")
	}
	authority.host, err = idna.Lookup.ToASCII(parsed.Hostname())
	authority.host = strings.TrimSuffix(authority.host, ".")
	return authority, err == nil && !strings.Contains("."+authority.host+".", "..")
}

// String returns the host, with the port unless that is the default of the URL's scheme.
func (a urlAuthority) String() string {
	if a.isDefaultPort {
		return a.host
	}
	return a.host + ":" + a.port
}

func (a urlAuthority) matchesRuleHost(host string) bool {
	return host == a.host+":"+a.port || host == a.host && a.isDefaultPort
}

// parseRuleHost accepts a host with an optional port, or a URL without a path.
func parseRuleHost(text string) (string, error) {
	text = strings.TrimSuffix(text, "/")
	authority, isValid := parseAuthority(text)
	_, hostAndPort, hasScheme := strings.Cut(text, "://")
	if !hasScheme {
		hostAndPort = text
	}
	if !isValid || strings.ContainsAny(hostAndPort, "/?#") {
		return "", errors.New("a host rule takes one exact host with an optional port, such as example.com or " +
			"localhost:8080, without a wildcard, a path or a user name")
	}
	if _, port, _ := net.SplitHostPort(hostAndPort); port != "" {
		authority.isDefaultPort = false
	}
	return authority.String(), nil
}

// findHostRule returns the rule for the first of urls if a host rule matches each of them.
func (r *Rules) findHostRule(urls []string) (first *AllowRule) {
	for _, address := range urls {
		authority, isValid := parseAuthority(address)
		rule := r.findAllowRule(AllowHost, func(rule AllowRule) bool { return isValid && authority.matchesRuleHost(rule.Host) })
		if rule == nil {
			return nil
		}
		first = cmp.Or(first, rule)
	}
	return first
}

// suggestHostRule returns a rule for the only host of urls that has none.
func (r *Rules) suggestHostRule(urls []string) (rule AllowRule, isFound bool) {
	for _, address := range urls {
		authority, isValid := parseAuthority(address)
		switch {
		case r.findHostRule([]string{address}) != nil:
		case !isValid || isFound && rule.Host != authority.String():
			return rule, false
		default:
			rule, isFound = AllowRule{Kind: AllowHost, Host: authority.String()}, true
		}
	}
	return rule, isFound
}

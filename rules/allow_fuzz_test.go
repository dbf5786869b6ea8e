package rules

import (
	"net"
	"reflect"
	"strings"
	"testing"
)

func FuzzAllowRuleSurvivesFormatting(f *testing.F) {
	for _, seed := range []string{
		`edit Bob's notes/`, `edit " a"`, `command git "log"`, `mcp papers search`, `host Bücher.example:8443`, `host [::1]`,
		`script "My tools/a.py" network read=~/Papers write=out interpreter=python3`, "edit \"\xae",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rule, err := ParseAllowRule(text)
		if err != nil {
			return
		}
		if parsedAgain, err := ParseAllowRule(rule.String()); err != nil || !reflect.DeepEqual(parsedAgain, rule) {
			t.Errorf("%q is %#v, but its text %q is %#v (%v)", text, rule, rule.String(), parsedAgain, err)
		}
	})
}

func FuzzParseAuthorityIsIdempotent(f *testing.F) {
	for _, seed := range []string{"https://Example.com./a", "http://[::1]:80", "bücher.example:0443", "a.example@b.example", "\xf90", "%f90"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		authority, isValid := parseAuthority(address)
		if !isValid {
			return
		}
		normalized := net.JoinHostPort(strings.Trim(authority.host, "[]"), authority.port)
		if parsedAgain, isValid := parseAuthority(normalized); !isValid || parsedAgain.host != authority.host || parsedAgain.port != authority.port {
			t.Errorf("%q is %+v, but %q is %+v (valid = %t)", address, authority, normalized, parsedAgain, isValid)
		}
	})
}

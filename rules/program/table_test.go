package program

import (
	"strings"
	"testing"
)

func TestNoProgramHasTwoSpecs(t *testing.T) {
	seen := map[string]bool{}
	for _, specs := range tables {
		for _, r := range specs {
			for name := range strings.FieldsSeq(r.names) {
				if seen[name] || name != strings.ToLower(name) {
					t.Errorf("%s is listed twice, or not in lower case", name)
				}
				seen[name] = true
			}
		}
	}
}

func TestSpecsUseKnownRoles(t *testing.T) {
	var check func(specs []programSpec)
	check = func(specs []programSpec) {
		for i := range specs {
			r := &specs[i]
			roles := strings.Fields(strings.NewReplacer("*", "", "command", "").Replace(r.operands))
			for _, o := range getOptions(r) {
				roles = append(roles, o.Role)
			}
			for _, role := range roles {
				c := newTestCall()
				c.apply(role, word{Text: "x"})
				for _, e := range c.Effects {
					if strings.HasPrefix(e.Detail, "unknown role") {
						t.Errorf("%s: %s", r.names, e.Detail)
					}
				}
			}
			check(r.subs)
		}
	}
	for _, specs := range tables {
		check(specs)
	}
}

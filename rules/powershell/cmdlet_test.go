package powershell

import (
	"slices"
	"strings"
	"testing"

	"gryphon/rules/program"
)

func TestCmdletSpecsAreConsistent(t *testing.T) {
	seen := map[string]bool{}
	for _, spec := range slices.Concat(fileCmdlets(), dataCmdlets(), systemCmdlets()) {
		for name := range strings.FieldsSeq(spec.names) {
			if seen[name] || name != strings.ToLower(name) {
				t.Errorf("%s is listed twice, or not in lower case", name)
			}
			seen[name] = true
		}
		params := getParameters(&spec)
		for _, param := range params {
			if program.PathRoles[param.Role] == nil && !slices.Contains([]string{"", "code"}, param.Role) {
				t.Errorf("%s: unknown role %s", spec.names, param.Role)
			}
		}
		for key := range strings.FieldsSeq(spec.positional + " " + spec.piped) {
			if param := program.FindOption(params, key, true); param == nil || param.Names[0] != key ||
				param.ValueCount == 0 {
				t.Errorf("%s: %s is no parameter that takes a value", spec.names, key)
			}
		}
	}
}

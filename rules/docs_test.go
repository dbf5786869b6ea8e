package rules_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"gryphon/rules"
)

var update = flag.Bool("update", false, "rewrite the list of rules in docs/reference/rule-list.md")

func TestDocsListEveryRule(t *testing.T) {
	const page, marker = "../docs/reference/rule-list.md", "<!-- The rest of this page is generated: go test ./rules -run Docs -update -->\n"
	data, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	text := strings.ReplaceAll(string(data), "\r\n", "\n")
	prose, _, _ := strings.Cut(text, marker)

	var families []string
	tables := map[string]string{}
	for _, rule := range rules.Catalog() {
		if tables[rule.Family] == "" {
			families = append(families, rule.Family)
		}
		tables[rule.Family] += fmt.Sprintf("| `%s` | %s | %s | %s |\n", rule.ID, rule.Switch, rule.Covers, rule.Reason)
	}
	expected := prose + marker
	for _, family := range families {
		expected += fmt.Sprintf("\n## %s%s\n\n| Rule | Switch | Covers | What you are told |\n|---|---|---|---|\n%s", strings.ToUpper(family[:1]), family[1:], tables[family])
	}

	if *update {
		if err := os.WriteFile(page, []byte(expected), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if text != expected {
		t.Error("docs/reference/rule-list.md is stale; run: go test ./rules -run Docs -update")
	}
}

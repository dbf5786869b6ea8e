package rules_test

import (
	"fmt"
	"testing"

	"gryphon/rules"
)

func BenchmarkWriteVerdicts(b *testing.B) {
	env := newTestEnv(b, populatedVault...)
	for index := range 5000 {
		env.createFiles(fmt.Sprintf("Topic%d/note %d.md", index%50, index))
	}
	compiled := env.compileRules()
	for name, command := range map[string]string{
		"append": "echo x >> Index.md", "move": "mv Index.md Archive", "dated": `echo x >> "Topic1/$(date +%F).md"`,
		"sed100": "sed -i s/a/b/ Topic1/*.md", "sed5000": "sed -i s/a/b/ Topic*/*.md", "move100": "mv Topic1/*.md Archive",
		"loop100":  `for f in Topic1/*.md; do mv "$f" "${f%.md}.txt"; done`,
		"loop5000": `for f in Topic*/*.md; do mv "$f" "${f%.md}.txt"; done`,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if verdict := compiled.EvaluateCall(newBashCall(command), rules.YOLO); verdict.Decision != rules.Allow {
					b.Fatal(verdict.Reason)
				}
			}
		})
	}
}

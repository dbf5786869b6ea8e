package rules_test

import (
	"fmt"
	"testing"
	"time"

	"gryphon/rules"
)

func BenchmarkVerdictAt5000Notes(b *testing.B) {
	env := newTestEnv(b, populatedVault...)
	for i := range 5000 {
		env.createFiles(fmt.Sprintf("Notes/%02d/note %d.md", i%50, i))
	}
	for i := range 500 {
		env.createFiles(fmt.Sprintf("Journal/day %d.md=Day %d was long and wet.\n", i, i))
	}
	time.Sleep(100 * time.Millisecond)        // a directory that has only just changed is not cached
	env.Files, env.Vaults = nil, rulesFiles{} // the default Files
	for _, private := range [][]string{nil, {"Journal/", "Index.md"}} {
		env.Private = private
		r := env.compileRules()
		for _, command := range []string{"cat Inbox/idea.md", "ls", "git status -- Inbox", "find Notes",
			"grep -r --exclude-dir=Journal --exclude=Index.md noon ."} {
			b.Run(fmt.Sprintf("%d private/%s", len(private), command), func(b *testing.B) {
				for b.Loop() {
					r.EvaluateCall(newBashCall(command), rules.YOLO)
				}
			})
		}
	}
}

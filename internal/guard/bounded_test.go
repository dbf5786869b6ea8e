//go:build unix

package guard

import (
	"os/exec"
	"testing"

	"gryphon/internal/undo"
)

// Undo looks only at the named files of a bounded command, so the real shell must agree with the rules.
func TestABoundedCommandChangesOnlyWhatItNames(t *testing.T) {
	const listing = `find . -path ./.gryphon -prune -o -print | sort; find . -type f ! -path './.gryphon/*' | sort | xargs cat`
	for command, bounded := range map[string]bool{
		"echo x > Plan.md": true, "sleep 0; printf x | tee -a Plan.md Work/b.md": true, "sed -i.bak s/a/b/ Plan.md": true,
		"mkdir -p New/Deep && cp -r Work New/Deep && rm -rf Work": true, "mv Plan.md Work": true, "mv Work Old": true,
		"mkdir New && mv Plan.md New && cd New && touch c.md": true, "sort -o Plan.md Work/a.md": true,
		"cat > Work/c.md <<EOF\nx\nEOF": true, `for f in x y; do echo $f > Work/$f.md; done`: true, "cp -r Work/. .": true,
		"rm Work/*.md": true, `echo x > "$(cat Work/a.md).md"`: false, "gzip Plan.md": false, "cp -b Plan.md Work/a.md": false, "mv --backup=numbered Plan.md Work/a.md": false,
		"cp Work/* .": true, "find Work -name a.md -exec mv {} . ';'": true, "sh -c 'echo x > Plan.md'": true,
		"find . -name '*.md' -not -path './.gryphon/*' | xargs sed -i.bak s/a/b/": true, "find Work -delete": false,
		`for f in Work/*.md; do mv "$f" "${f%.md}.txt"; done; cp Work/*.txt .`:                             true,
		`cd Work; for f in *.md; do sed s/a/b/ "$f" > "$f.tmp" && mv "$f.tmp" "../$f"; done`:               true,
		`find Work -type f | while read -r f; do mkdir -p "Copy/$(dirname "$f")"; cp "$f" "Copy/$f"; done`: true,
		`mv Work Old; sed -i s/a/b/ Old/*.md`:                                                              true, `echo x > "$$.tmp"; mv *.tmp Work`: false,
	} {
		t.Run(command, func(t *testing.T) {
			g := newTestEnv(t, "", nil)
			g.answer = Allow
			sh := func(script string) string {
				cmd := exec.Command("bash", "-ec", script)
				cmd.Dir, cmd.Env = g.vault, []string{"PATH=/usr/bin:/bin"}
				output, err := cmd.CombinedOutput()
				if err != nil {
					t.Fatalf("%s: %v: %s", script, err, output)
				}
				return string(output)
			}
			before := sh("mkdir Work; echo a > Work/a.md; " + listing)
			call := newShellCall(g.vault, command)
			decision := g.Decide(g.ctx, call)
			if !decision.Allowed || decision.Verdict.Bounded != bounded {
				t.Errorf("got %+v", decision)
			}
			g.RecordCallResult(call, decision, sh(command))
			_ = g.EndTurn()
			plan, err := g.config.Undo.Plan(undo.Request{})
			if err == nil {
				_, _, err = g.config.Undo.Restore(t.Context(), plan, func() {})
			}
			if after := sh(listing); err != nil || after != before {
				t.Errorf("%v: the vault holds\n%s\nand held\n%s", err, after, before)
			}
		})
	}
}

package rules_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gryphon/rules"
)

var clashingFiles = []string{
	"Inbox/plan.md", "Inbox/idea.md", "Inbox/Clips/video.mp4", "Inbox/Clips/new.mp4", "Projects/plan.md", "Media/Clips/video.mp4",
	"Media/other.mp4", "Archive/", "Text/a.txt", "Text/a.md", "Text/b.txt", "Drafts/c.txt", "Drafts/d.md", "Drafts/My Note.md",
	"Spaces/a b.md", "Spaces/a_b.md", "note.md", "other.md", "tmp", "empty.md=", "media.zip", "Daily/2026-01-01.md",
}

// formatPaths joins paths, relative to the vault, with "|".
func (env *testEnv) formatPaths(paths []string) string {
	var relativePaths []string
	for _, name := range paths {
		relativePaths = append(relativePaths, strings.TrimPrefix(filepath.ToSlash(name), filepath.ToSlash(env.Vault)+"/"))
	}
	return strings.Join(relativePaths, "|")
}

func newShellCall(command string) rules.Call {
	for _, shell := range []rules.Shell{rules.PowerShell, rules.Cmd} {
		if rest, ok := strings.CutPrefix(command, string(shell)+": "); ok {
			return rules.Call{Kind: rules.KindShell, Shell: shell, Command: rest}
		}
	}
	return newBashCall(command)
}

func TestMoveOntoExistingNoteIsDelete(t *testing.T) {
	env := newTestEnv(t, clashingFiles...)
	for command, expectedDeletes := range map[string]string{
		`mv other.md note.md`:                          "note.md",
		`mv -n -f other.md note.md`:                    "note.md",
		`yes | mv -i other.md note.md`:                 "note.md",
		`mv Inbox/*.md Projects/`:                      "Projects/plan.md",
		`mv -t Projects Inbox/plan.md`:                 "Projects/plan.md",
		`mv -T other.md note.md`:                       "note.md",
		`for f in Inbox/*.md; do mv "$f" Sorted; done`: "Inbox/idea.md",
		`for f in Inbox/*.md; do mv "$f" all.md; done`: "Inbox/idea.md",
		`mv note.md x.md; mv other.md x.md`:            "note.md",
		`mv other.md x; mv x note.md`:                  "note.md",
		`sed -i s/a/b/ other.md; mv other.md note.md`:  "note.md",
		`mv */plan.md Archive/`:                        "Inbox/plan.md",
		`mv Projects Done; mv Inbox/plan.md Done/`:     "Projects/plan.md",
		`if [ -e x ]; then mv Inbox/plan.md Archive; else mv Inbox/plan.md Projects; fi`: "Projects/plan.md",
		`for f in Text/*.txt; do mv "$f" "${f%.txt}.md"; done`:                           "Text/a.md",
		`for f in Spaces/*; do mv "$f" "${f// /_}"; done`:                                "Spaces/a_b.md",
		`find Text -name '*.txt' | while read -r f; do mv "$f" "${f%.*}.md"; done`:       "Text/a.md",
		`find Inbox -name '*.md' -exec mv {} Projects/ \;`:                               "Projects/plan.md",
		`find Inbox -name '*.md' -exec mv {} Sorted \;`:                                  "Inbox/idea.md",
		`find Text -name '*.txt' -exec sh -c 'mv "$1" "${1%.txt}.md"' _ {} \;`:           "Text/a.md",
		`find Inbox -name '*.md' -print0 | xargs -0 mv -t Projects`:                      "Projects/plan.md",
		`find Inbox -name '*.md' | xargs -I{} mv {} Sorted`:                              "Inbox/idea.md",
		`grep -rl note Inbox | xargs -I{} mv {} Projects`:                                "Projects/plan.md",
		`ls Inbox/*.md | while read f; do mv "$f" Sorted; done`:                          "Inbox/idea.md",
		`rename .txt .md Text/*.txt`:                                                     "Text/a.md",
		`rename -f 's/txt$/md/' Text/*.txt`:                                              "",
		`mv note.md "Daily/$(date +%F).md"`:                                              "",
		`git mv -f other.md note.md`:                                                     "note.md",
		`powershell: Move-Item other.md note.md -Force`:                                  "note.md",
		`powershell: Move-Item Inbox/*.md Projects -Force`:                               "Projects/plan.md",
		`powershell: Move-Item Inbox/*.md Sorted -Force`:                                 "Inbox/idea.md",
		`powershell: [IO.File]::Move("$PWD/other.md", "$PWD/note.md", $true)`:            "note.md",
		`cmd: move /y other.md note.md`:                                                  "note.md",
		`cmd: move Inbox\*.md Projects`:                                                  "Projects/plan.md",
		`cmd: robocopy Inbox Media /e /move`:                                             "Media/Clips/video.mp4",
		"apply_patch <<'E'\n*** Update File: other.md\n*** Move to: note.md\nE":          "note.md",
	} {
		verdict := env.evaluateCall(newShellCall(command), rules.YOLO)
		if deletes := env.formatPaths(verdict.Deletes); verdict.Rule != "delete" || deletes != expectedDeletes {
			t.Errorf("%s\n\trule %q, Deletes %q; expected rule delete, Deletes %q", command, verdict.Rule, deletes, expectedDeletes)
		}
	}
	patch := rules.Call{Kind: rules.KindEdit, Changes: []rules.Change{{Op: rules.OpPatch, Path: "other.md", MoveTo: "note.md"}}}
	if verdict := env.evaluateCall(patch, rules.YOLO); verdict.Rule != "delete" || env.formatPaths(verdict.Deletes) != "note.md" {
		t.Errorf("patch that moves other.md onto note.md: %+v", verdict)
	}
}

func TestMoveThatLosesNothingIsRoutine(t *testing.T) {
	env := newTestEnv(t, clashingFiles...)
	for _, command := range []string{
		`mv -n other.md note.md`, `mv -n Inbox/*.md Projects/`, `mv -i other.md note.md`, `mv --update=none other.md note.md`,
		`mv --backup=numbered other.md note.md`, `mv note.md empty.md`, `mv note.md ./note.md`, `mv Inbox/*.md Archive`,
		`awk '{print}' note.md > new.tmp && mv new.tmp note.md`, `awk '{print}' note.md > tmp && mv tmp note.md`,
		`t=$(mktemp); sort note.md > "$t"; mv "$t" note.md`, `cp other.md x && mv x note.md`,
		`for f in Inbox/*.md; do sed s/a/b/ "$f" > "$f.tmp" && mv "$f.tmp" "$f"; done`,
		`for f in Inbox/*.md; do sed s/a/b/ "$f" > tmp && mv tmp "$f"; done`,
		`mv note.md x && mv other.md note.md && mv x other.md`,
		`mkdir -p Sorted/Old; for f in Inbox/*.md; do mv "$f" Sorted; done`,
		`for f in Drafts/*.txt; do mv "$f" "${f%.txt}.md"; done`, `for f in Drafts/*.md; do mv "$f" "${f// /_}"; done`,
		`cd Drafts; for f in *.md; do mv "$f" "$(echo "$f" | tr ' ' -)"; done`, `cd Drafts; for f in *.md; do mv "$f" "${f,,}"; done`,
		`cd Drafts; for f in *.md; do mv "$f" "$(date +%F)-$f"; done`, `mv note.md "Archive/$(date +%F).md"`,
		`find Drafts -name '*.md' -exec mv {} Archive/ \;`, `rename 's/txt$/md/' Text/*.txt`, `rename .txt .md Drafts/*.txt`,
		`git mv other.md note.md`, `mv Inbox Media`,
		`powershell: Move-Item other.md note.md`, `powershell: Rename-Item other.md note.md -Force`,
		`powershell: Get-Content note.md | Set-Content new.tmp; Move-Item new.tmp note.md -Force`,
		`cmd: ren other.md note.md`, `cmd: robocopy Inbox Sorted *.md /mov`,
	} {
		if verdict := env.evaluateCall(newShellCall(command), rules.YOLO); verdict.Decision != rules.Allow || len(verdict.Deletes) > 0 {
			t.Errorf("%s\n\t%s, Deletes %q: %s", command, verdict.Decision, env.formatPaths(verdict.Deletes), verdict.Reason)
		}
	}
}

func TestVerdictNamesEveryReplaceableEntry(t *testing.T) {
	env := newTestEnv(t, clashingFiles...)
	const video = "Media/Clips/video.mp4"
	for _, command := range []string{
		`cp -r Inbox/. Media/`, `cp -r Inbox/* Media`, `cp -rT Inbox Media`, `cp -a Inbox/Clips Media`, `cp Inbox/*/*.mp4 Media/Clips`,
		`rsync -a Inbox/ Media/`, `rsync -a --exclude=.git Inbox/ Media`, `ditto Inbox Media`, `cd Inbox && cp --parents Clips/video.mp4 ../Media`,
		`install -t Media/Clips Inbox/Clips/video.mp4`, `ln -f Inbox/Clips/video.mp4 Media/Clips`, `cp -rlf Inbox/. Media`,
		`cp -r Inbox Staging && cp -r Staging/. Media`, `find Inbox -name '*.mp4' -exec cp {} Media/Clips \;`,
		`for f in Inbox/Clips/*.mp4; do ffmpeg -y -i "$f" "Media/Clips/$(basename "$f")"; done`,
		`powershell: Copy-Item Inbox/* Media -Recurse -Force`, `cmd: xcopy Inbox Media /s /y`, `cmd: robocopy Inbox Media /e`,
		`cmd: copy /y Inbox\Clips\*.mp4 Media\Clips`,
	} {
		verdict := env.evaluateCall(newShellCall(command), rules.YOLO)
		if verdict.Decision != rules.Allow || !slices.Contains(verdict.Writes, env.getPath(video)) {
			t.Errorf("%s\n\t%s, Writes %q; expected allow and %s", command, verdict.Decision, env.formatPaths(verdict.Writes), video)
		}
	}
	for command, expectedOverwrites := range map[string]string{
		`tar xf media.tar -C Media`: "Media", `unzip -o media.zip -d Media`: "Media", `7z x -y media.zip -oMedia`: "Media",
		`powershell: Expand-Archive media.zip Media -Force`:        "Media",
		`unzip media.zip -d /tmp/x && cp -r /tmp/x/. Media`:        "Media",
		`ffmpeg -y -i in.mov "Media/Clips/$(date +%F).mp4"`:        video,
		`python3 tag.py Media/Clips/video.mp4`:                     video,
		`node tag.js --file=Media/Clips/video.mp4`:                 video,
		`bash tag.sh Media/Clips/*.mp4`:                            video,
		`python3 -m tagger Media/Clips/video.mp4`:                  video,
		`perl -e 'truncate shift, 0' Media/Clips/video.mp4`:        video,
		`some-converter --in-place Media/Clips/video.mp4`:          video,
		`powershell: Expand-Archive media.zip Media`:               "",
		`unzip media.zip -d Media`:                                 "",
		`tar xkf media.tar -C Media; tar xf media.tar -C Imported`: "",
	} {
		if overwrites := env.formatPaths(env.evaluateCall(newShellCall(command), rules.YOLO).Overwrites); overwrites != expectedOverwrites {
			t.Errorf("%s\n\tOverwrites %q, expected %q", command, overwrites, expectedOverwrites)
		}
	}
}

func TestMatchesBeyondTheListLimitAreOverwrites(t *testing.T) {
	env := newTestEnv(t)
	for index := range 1010 {
		env.createFiles(fmt.Sprintf("Scans/%04d.png", index), fmt.Sprintf("New/%04d.png", index))
	}
	for _, command := range []string{"optipng Scans/*.png", "cp -r New/. Scans"} {
		verdict := env.evaluateCall(newBashCall(command), rules.YOLO)
		if last := env.getPath("Scans/1009.png"); !slices.Contains(slices.Concat(verdict.Writes, verdict.Overwrites), last) {
			t.Errorf("%s: neither Writes nor Overwrites holds %s", command, last)
		}
	}
}

func TestRenamingThousandsOfNotesIsNotTooLarge(t *testing.T) {
	env := newTestEnv(t)
	for index := range 1500 {
		env.createFiles(fmt.Sprintf("note%d.md", index))
	}
	env.assertRule("", `for f in *.md; do mv "$f" "$(date +%F)-$f"; done`, `for f in *.md; do mv "$f" "${f%.md}.txt"; done`)
}

func TestEverydayCommandsAreBounded(t *testing.T) {
	env := newTestEnv(t, clashingFiles...)
	for command, expectedWrites := range map[string]string{
		`sleep 1; ps aux; env | sort; df -h`:                                          "",
		`powershell: Start-Sleep 1; Get-ChildItem Inbox`:                              "",
		`sed -i s/a/b/ Drafts/*.md`:                                                   "Drafts/My Note.md|Drafts/d.md",
		`sed -i.bak s/a/b/ note.md`:                                                   "note.md|note.md.bak",
		`for f in Text/*.txt; do echo x >> "$f"; done`:                                "Text/a.txt|Text/b.txt",
		`find Text -name '*.md' -exec sed -i s/a/b/ {} +`:                             "Text/a.md",
		`find Text -name '*.md' | xargs sed -i s/a/b/`:                                "Text/a.md",
		`grep -rl --include='*.md' note Text | xargs sed -i s/a/b/`:                   "Text/a.md",
		`pandoc note.md -o note.html`:                                                 "note.html",
		`for f in Text/*.txt; do pandoc "$f" -o "${f%.txt}.html"; done`:               "Text/a.html|Text/b.html",
		`ls Archive/*.txt; cd Text; for f in *.txt; do jq . $f > ../Archive/$f; done`: "Archive/a.txt|Archive/b.txt",
		`awk '{print}' note.md > x && mv x note.md`:                                   "note.md|x",
		`timeout 5 bash -c 'grep -r x Inbox | sort > list.md'`:                        "list.md",
		`mkdir -p Archive && mv note.md Archive`:                                      "Archive/note.md|note.md",
		`cp -r Inbox/. Media/`:                                                        "Media/Clips/new.mp4|Media/Clips/video.mp4|Media/idea.md|Media/plan.md",
	} {
		verdict := env.evaluateCall(newShellCall(command), rules.YOLO)
		if writes := env.formatPaths(verdict.Writes); !verdict.Bounded || writes != expectedWrites {
			t.Errorf("%s\n\tBounded %v, Writes %q; expected Bounded and %q", command, verdict.Bounded, writes, expectedWrites)
		}
	}
	for _, command := range []string{"some-tool note.md", "sleep 1 &", "tar xf media.tar -C Media", "xargs some-tool", "cp -b other.md note.md"} {
		if verdict := env.evaluateCall(newBashCall(command), rules.YOLO); verdict.Bounded || verdict.Patterns != nil {
			t.Errorf("%s: Bounded %v, Patterns %q; expected neither", command, verdict.Bounded, verdict.Patterns)
		}
	}
}

func TestComputedTargetIsLimitedToItsPattern(t *testing.T) {
	env := newTestEnv(t, clashingFiles...)
	verdict := env.evaluateCall(newBashCall(`mkdir -p "Daily/$(date +%Y)"; echo x >> "Daily/$(date +%Y)/log.md"; touch "Text/$(date +%F).md"`), rules.YOLO)
	for name, expected := range map[string]bool{
		"Daily/2027/log.md": true, "Daily": true, "Text/2027-01-01.md": true, "Text/a.txt": false, "note.md": false, "Inbox/idea.md": false,
	} {
		if verdict.Bounded || verdict.MatchesPattern(env.getPath(name)) != expected {
			t.Errorf("MatchesPattern(%s): expected %v; Bounded %v, Patterns %q", name, expected, verdict.Bounded, verdict.Patterns)
		}
	}
}

func TestObsidianCommandIsEvaluatedByItsDestination(t *testing.T) {
	env := newTestEnv(t, "Draft.md", "Notes/Café.md", "Notes/Recipe.md", "Contracts/Lease.md", "Gryphon/Skills/review.md", "CLAUDE.md")
	env.CustomPaths = []string{"Contracts"}
	env.assertRule("write-instructions",
		"obsidian rename path=Draft.md name=CLAUDE", "obsidian rename file=Draft name=AGENTS.md", "obsidian move file=Draft to=GEMINI.md",
		"obsidian append file=claude content=x", "obsidian task ref=CLAUDE.md:3 toggle", "obsidian create name=CLAUDE.local content=x",
		"obsidian base:create name=AGENTS content=x", "obsidian unique name=AGENTS")
	env.assertRule("write-gryphon",
		"obsidian move path=Draft.md to=Gryphon/Skills", "obsidian move file=Draft to=Gryphon/Skills/", "obsidian prepend file=review content=x",
		"obsidian create path=Gryphon/Skills name=new content=x")
	env.assertRule("custom-path", "obsidian property:set file=Lease name=a value=b", "obsidian rename file=Lease name=Old",
		"obsidian property:remove path=Contracts/Lease.md name=a")
	env.assertRule("unknown-target", "obsidian append content=x", "obsidian template:insert name=Daily", "obsidian rename name=New",
		"obsidian vault=Work create name=a content=x", "cd /tmp && obsidian daily:append content=x")
	env.assertRule("delete", "obsidian delete file=Recipe", "obsidian delete")
	env.assertRule("",
		"obsidian rename path=Draft.md name=Final", "obsidian rename file=Recipe name=Soup", "obsidian move file=Recipe to=Archive",
		"obsidian append file=Café content=x", "obsidian create name=Trip template=Travel", "obsidian create", "obsidian daily:append content=x",
		"obsidian vault=vault task daily line=3 done", "obsidian task ref=CLAUDE.md:3", "obsidian bookmark file=Draft.md", "obsidian unique")
	if writes := env.formatPaths(env.evaluateCall(newBashCall("obsidian append file=Recipe content=x"), rules.YOLO).Writes); writes != "Notes/Recipe.md" {
		t.Errorf("Writes of a link name: %q, expected Notes/Recipe.md", writes)
	}
	env.createFiles(`.obsidian/daily-notes.json={"folder":"Contracts"}`, `.obsidian/app.json={"newFileFolderPath":"Gryphon/Skills"}`)
	env.assertRule("custom-path", "obsidian daily:append content=x")
	env.assertRule("write-gryphon", "obsidian create name=a content=x")
}

func TestMoveOnlyCommandIsRecognised(t *testing.T) {
	env := newTestEnv(t, clashingFiles...)
	for command, expected := range map[string]bool{
		`mv note.md Archive/`:                                    true,
		`mkdir -p New && mv Inbox/Clips/*.mp4 New/`:              true,
		`for f in Drafts/*.txt; do mv "$f" "${f%.txt}.md"; done`: true,
		`cat note.md`:                         false,
		`cp other.md note.md`:                 false,
		`echo x > note.md; mv note.md new.md`: false,
		`mv note.md /tmp/`:                    false,
		`mv note.md "Daily/$(date +%F).md"`:   false,
		`mv note.md new.md; ./script.sh`:      false,
	} {
		if verdict := env.evaluateCall(newBashCall(command), rules.YOLO); verdict.IsMoveOnly != expected {
			t.Errorf("%s: IsMoveOnly is %v, expected %v", command, verdict.IsMoveOnly, expected)
		}
	}
}

package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"

	"gryphon/internal/base/textfmt"
	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

// generateProse returns lines of about 80 bytes, with a blank line after each fifth, up to at least length bytes.
func generateProse(length size) string {
	random, words := rand.New(rand.NewPCG(2, uint64(length))), strings.Fields(commonWords)
	var text strings.Builder
	for wordCount := 1; text.Len() < int(length); wordCount++ {
		text.WriteString(words[random.IntN(len(words))])
		switch {
		case wordCount%70 == 0:
			text.WriteString(".\n\n")
		case wordCount%14 == 0:
			text.WriteString("\n")
		default:
			text.WriteString(" ")
		}
	}
	return text.String() + "\n"
}

func listCalls(calls ...fakemodel.Call) []fakemodel.Call { return calls }

func listToolCall(name string, input object) []fakemodel.Call {
	return listCalls(fakemodel.NewToolCall(name, input))
}

func listShellCall(format string, args ...any) []fakemodel.Call {
	return listCalls(fakemodel.NewShellCall(fmt.Sprintf(format, args...)))
}

// generateNotes returns noteCount notes in directory, each of which has text in the middle.
func generateNotes(directory string, noteCount int, text string) map[string]string {
	prose, files := generateProse(1<<10), map[string]string{}
	for index := range noteCount {
		files[fmt.Sprintf("%s/%s entry %d.md", directory, filepath.Base(directory), index)] = fmt.Sprintf("%sEntry %d: %s\n%[1]s", prose, index, text)
	}
	return files
}

func listFileToolCases() (cases []toolCase) {
	for _, length := range []size{2 << 10, megabyte} {
		prose := generateProse(length)
		newRound := func(env *testenv.Environment, marker string) (round toolRound, readCall fakemodel.Call, path string) {
			path = filepath.Join(env.Vault, "Inbox", marker+".md")
			round.files = map[string]string{"Inbox/" + marker + ".md": "Status of " + marker + ": draft\n" + prose}
			// Claude Code rejects a read of a large file without a limit.
			return round, fakemodel.NewToolCall("Read", object{"file_path": path, "limit": 500}), path
		}
		cases = append(cases,
			toolCase{label: fmt.Sprintf("Read, %v note", length), buildRound: func(env *testenv.Environment, marker string) toolRound {
				round, readCall, _ := newRound(env, marker)
				round.calls, round.expectedResult = listCalls(readCall), marker+": draft"
				return round
			}},
			toolCase{label: fmt.Sprintf("Edit, %v note", length), buildRound: func(env *testenv.Environment, marker string) toolRound {
				round, _, path := newRound(env, marker)
				round.setupCalls = listToolCall("Read", object{"file_path": path, "limit": 20})
				round.calls = listCalls(fakemodel.NewEditCall(path, marker+": draft", marker+": final"))
				round.check = fmt.Sprintf("grep -q '%s: final' %q", marker, path)
				return round
			}})
	}
	for _, length := range []size{2 << 10, 100 << 10} { // a model's reply is at most a few hundred KB
		prose := generateProse(length)
		cases = append(cases, toolCase{label: fmt.Sprintf("Write, %v note", length), buildRound: func(env *testenv.Environment, marker string) toolRound {
			path := filepath.Join(env.Vault, "Inbox", marker+".md")
			return toolRound{calls: listCalls(fakemodel.NewWriteCall(path, prose)), check: fmt.Sprintf("test $(wc -c < %q) = %d", path, len(prose))}
		}})
	}
	return cases
}

// listSearchToolCases gives Claude Code shell commands, since it does not offer Glob and Grep by default.
func listSearchToolCases() (cases []toolCase) {
	for _, matchCount := range []int{3, 2000} {
		hub, prefix := fmt.Sprintf("Hub of %d", matchCount), fmt.Sprintf("Found%d entry ", matchCount)
		files := generateNotes(fmt.Sprint("Found", matchCount), matchCount, "[["+hub+"]]")
		files[hub+".md"] = "A hub.\n"
		newCase := func(tool string, round toolRound) toolCase {
			round.expectedResult = prefix
			return toolCase{
				label: fmt.Sprintf("%s, %d matches", tool, matchCount), buildRound: func(*testenv.Environment, string) toolRound { return round },
			}
		}
		globCase := newCase("Glob", toolRound{
			calls: listToolCall("Glob", object{"pattern": "**/Found" + fmt.Sprint(matchCount) + " *.md"}), claudeCalls: listShellCall("find . -name 'Found%d *.md'", matchCount),
		})
		globCase.prepareEnv = func(env *testenv.Environment) error { return testenv.WriteFiles(env.Vault, files) }
		linksInput := object{"file_path": hub, "kind": "backlinks"}
		cases = append(cases, globCase,
			newCase("Grep", toolRound{calls: listToolCall("Grep", object{"pattern": hub}), claudeCalls: listShellCall("grep -rl --include='*.md' '%s' .", hub)}),
			newCase("Links", toolRound{
				calls: listToolCall("Links", linksInput), claudeCalls: listToolCall("mcp__gryphon__Links", linksInput),
				bareCalls: listShellCall("grep -rnF --include='*.md' '[[%s]]' .", hub),
			}))
	}
	return cases
}

func listRenameToolCases() (cases []toolCase) {
	for _, backlinkCount := range []int{3, 2000} {
		name := fmt.Sprint("Target", backlinkCount)
		files := generateNotes(fmt.Sprint("Sources", backlinkCount), backlinkCount, "[["+name+"]]")
		files[name+".md"] = "A hub.\n"
		cases = append(cases, newRenameCase(fmt.Sprintf("note with %d backlinks", backlinkCount), files, name, ".md", backlinkCount))
	}
	const movedNoteCount, backlinkCount = 500, 50
	files := generateNotes("Moved/Notes", movedNoteCount, "")
	for index := range backlinkCount {
		files[fmt.Sprintf("Indexes/Index %d.md", index)] = fmt.Sprintf("[[Moved/Notes/Notes entry %d]]\n", index)
	}
	return append(cases, newRenameCase(fmt.Sprintf("directory of %d notes", movedNoteCount), files, "Moved", "", backlinkCount))
}

// newRenameCase renames one file or directory again in each round. Bare Claude Code gets a shell command that repairs
// only links of the form that files has.
func newRenameCase(label string, files map[string]string, initialName, extension string, backlinkCount int) toolCase {
	currentNames := map[*testenv.Environment]string{}
	return toolCase{
		label: "Rename, " + label, roundCount: 3,
		prepareEnv: func(env *testenv.Environment) error { return testenv.WriteFiles(env.Vault, files) },
		buildRound: func(env *testenv.Environment, newName string) toolRound {
			oldName := cmp.Or(currentNames[env], initialName)
			currentNames[env] = newName
			input := object{"file_path": oldName + extension, "new_path": newName + extension}
			return toolRound{
				calls: listToolCall("Rename", input), claudeCalls: listToolCall("mcp__gryphon__Rename", input),
				bareCalls: listShellCall(`mv %[1]s%[3]s %[2]s%[3]s && grep -rlZF --include='*.md' '[[%[1]s' . | xargs -0 sed -i 's/\[\[%[1]s/[[%[2]s/g'`,
					oldName, newName, extension),
				check: fmt.Sprintf("test -e %s%s; test $(grep -rlF --include='*.md' '[[%[1]s' . | wc -l) = %[3]d", newName, extension, backlinkCount),
			}
		},
	}
}

func listShellToolCases() (cases []toolCase) {
	for _, length := range []size{1 << 10, 20 * megabyte} {
		cases = append(cases, toolCase{
			label: fmt.Sprintf("Bash, %v of output", length),
			prepareEnv: func(env *testenv.Environment) error {
				return testenv.WriteFiles(env.Vault, map[string]string{"Output.log": generateProse(length)})
			},
			buildRound: func(_ *testenv.Environment, marker string) toolRound {
				return toolRound{
					files: map[string]string{"Header.log": "Log of " + marker + "\n"},
					calls: listShellCall("cat Header.log Output.log"), expectedResult: "Log of " + marker,
				}
			},
		})
	}
	for _, noteCount := range []int{1, 1000} {
		label := "Approved rm of " + textfmt.FormatCount(noteCount, "note")
		cases = append(cases, toolCase{label: label, buildRound: func(_ *testenv.Environment, marker string) toolRound {
			return toolRound{files: generateNotes(marker, noteCount, marker), calls: listShellCall("rm -r %s", marker), check: "test ! -e " + marker}
		}})
	}
	return cases
}

func listSkillToolCases() (cases []toolCase) {
	for _, skillCount := range []int{1, installedSkillCount} {
		prepareEnv := func(env *testenv.Environment) error { return installSkills(env, skillCount, ".claude") }
		cases = append(cases,
			toolCase{label: fmt.Sprintf("Skill, 1 of %d", skillCount), prepareEnv: prepareEnv, buildRound: func(_ *testenv.Environment, marker string) toolRound {
				return toolRound{calls: listToolCall("Skill", object{"skill": "procedure-000", "args": marker}), expectedResult: skillTopicPrefix + marker}
			}},
			toolCase{label: fmt.Sprintf("Typed skill, 1 of %d", skillCount), prepareEnv: prepareEnv, buildRound: func(_ *testenv.Environment, marker string) toolRound {
				return toolRound{prompt: "/procedure-000 " + marker, expectedResult: skillTopicPrefix + marker}
			}})
	}
	return append(cases, toolCase{label: "TodoWrite", buildRound: func(_ *testenv.Environment, marker string) toolRound {
		return toolRound{
			calls:       listToolCall("TodoWrite", object{"todos": []object{{"content": marker, "status": "pending"}}}),
			claudeCalls: listToolCall("TaskCreate", object{"subject": marker, "description": marker}),
		}
	}})
}

package guard

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"gryphon/internal/audit"
	"gryphon/internal/base/collections"
	"gryphon/internal/config"
	"gryphon/internal/confinement"
	"gryphon/internal/provenance"
	"gryphon/internal/testenv"
	"gryphon/internal/undo"
	"gryphon/rules"
	"gryphon/streamjson"
)

var sandboxProgram string

func TestMain(m *testing.M) { os.Exit(testenv.RunWithSandboxProgram(m, &sandboxProgram)) }

type files = map[string]string

// reviewEnv is a guard in auto mode with a real sandbox, in the middle of a turn.
type reviewEnv struct {
	*Guard
	t            testing.TB
	ctx          context.Context
	interrupt    context.CancelFunc
	vault, added string
	respond      func(context.Context, ApprovalRequest) ApprovalResponse

	mutex       sync.Mutex
	requests    []ApprovalRequest
	events      []streamjson.Event
	records     []audit.Record
	scriptCount int
}

// newReviewEnv creates content in the vault. Every approval request is denied. adjust may be nil.
func newReviewEnv(t testing.TB, content files, adjust func(*reviewEnv, *config.Settings)) *reviewEnv {
	t.Setenv("GRYPHON_HOME", t.TempDir())
	settings, err := config.Load(t.TempDir())
	testenv.Must(t, err)
	env := &reviewEnv{t: t, vault: settings.Vault, respond: func(context.Context, ApprovalRequest) ApprovalResponse { return Deny }}
	testenv.Must(t, testenv.WriteFiles(env.vault, files{"A.md": "alpha\n", "B.md": "bravo\n", ".obsidian/app.json": "{}"}))
	testenv.Must(t, testenv.WriteFiles(env.vault, content))
	if adjust != nil {
		adjust(env, &settings)
	}
	env.Guard, err = New(Config{
		Policy: settings.Policy(), Mode: rules.Auto, ApprovalTimeout: time.Minute,
		Undo: undo.Open(settings), Tags: provenance.Open(settings.VaultPaths),
		Emit:  func(event streamjson.Event) { appendLocked(&env.mutex, &env.events, event) },
		Audit: func(record audit.Record) error { appendLocked(&env.mutex, &env.records, record); return nil },
		RequestApproval: func(ctx context.Context, request ApprovalRequest) (ApprovalResponse, error) {
			appendLocked(&env.mutex, &env.requests, request)
			return env.respond(ctx, request), nil
		},
	})
	testenv.Must(t, err)
	runner, err := confinement.Open(t.Context(), confinement.Config{Program: sandboxProgram})
	testenv.Must(t, err)
	env.SetSandbox(SandboxConfig{GetRunner: func() (*confinement.Runner, error) { return runner, nil }})
	env.ctx, env.interrupt = context.WithCancel(context.Background())
	env.ctx = env.BeginTurn(env.ctx, "chat", "Tidy up")
	t.Cleanup(func() {
		env.interrupt()
		testenv.Must(t, env.EndTurn())
		testenv.Must(t, runner.Close())
	})
	return env
}

func appendLocked[T any](mutex *sync.Mutex, list *[]T, item T) {
	mutex.Lock()
	defer mutex.Unlock()
	*list = append(*list, item)
}

func (env *reviewEnv) allowAll() {
	env.respond = func(context.Context, ApprovalRequest) ApprovalResponse { return Allow }
}

// approveCallsOnly allows every call and reverts every review.
func (env *reviewEnv) approveCallsOnly() {
	env.respond = func(_ context.Context, request ApprovalRequest) ApprovalResponse {
		return ApprovalResponse{IsAllowed: !request.IsReview}
	}
}

// writeScript returns a command that runs text where the rules cannot read it. It defines wait_for_file.
func (env *reviewEnv) writeScript(text string) (command string) {
	env.scriptCount++
	name := fmt.Sprintf("script%d.sh", env.scriptCount)
	testenv.Must(env.t, testenv.WriteFiles(env.vault, files{name: "wait_for_file() { until test -e $1; do sleep 0.02; done; }\n" + text}))
	return "sh " + name
}

type allowedCall struct {
	call     rules.Call
	decision Decision
}

func (env *reviewEnv) decideCommand(command string) allowedCall {
	env.t.Helper()
	call := newShellCall(env.vault, command)
	call.IsConfined = true
	decision := env.Decide(env.ctx, call)
	if !decision.Allowed {
		env.t.Fatalf("%s is denied: %s", command, decision.Message)
	}
	return allowedCall{call, decision}
}

// execute returns the output up to the command's exit.
func (env *reviewEnv) execute(c allowedCall) string {
	var output bytes.Buffer
	shell := confinement.Shell{Path: "/bin/bash", Args: []string{"-c", c.call.Command}, Env: []string{"PATH=/usr/bin:/bin"}, Stdout: &output}
	if _, err := env.RunCommand(env.ctx, c.decision, shell); err != nil {
		env.t.Errorf("%s: %v", c.call.Command, err)
	}
	return output.String()
}

func (env *reviewEnv) completeCall(c allowedCall) (message string) {
	message = env.ReviewCommand(env.ctx, c.decision)
	testenv.AssertEqual(env.t, "repeated review", env.ReviewCommand(env.ctx, c.decision), message)
	env.RecordCallResult(c.call, c.decision, "")
	return message
}

func (env *reviewEnv) runCommand(command string) (message string) {
	env.t.Helper()
	c := env.decideCommand(command)
	env.t.Log(env.execute(c))
	return env.completeCall(c)
}

func (env *reviewEnv) createFile(name string) {
	testenv.Must(env.t, testenv.WriteFiles(env.vault, files{name: ""}))
}

func (env *reviewEnv) waitForFile(name string) {
	testenv.WaitUntil(env.t, name, func() bool { _, err := os.Lstat(filepath.Join(env.vault, name)); return err == nil })
}

// assertFiles expects no file for an empty text.
func (env *reviewEnv) assertFiles(expected files) {
	env.t.Helper()
	for name, text := range expected {
		if !filepath.IsAbs(name) {
			name = filepath.Join(env.vault, name)
		}
		if text != "" {
			testenv.AssertFileContent(env.t, name, text)
		} else if _, err := os.Lstat(name); err == nil {
			env.t.Errorf("%s exists, expected no such file", name)
		}
	}
}

// assertReviews compares the list of changes in each review request.
func (env *reviewEnv) assertReviews(expected ...string) {
	env.t.Helper()
	var lists []string
	for _, request := range env.requests {
		if request.IsReview {
			lists = append(lists, strings.ReplaceAll(strings.TrimSpace(request.Previews[0].Body), "\n", "; "))
		}
	}
	testenv.AssertEqual(env.t, "reviews", lists, expected)
}

func (env *reviewEnv) joinNotices() (text string) {
	for _, event := range env.events {
		if event.Type == streamjson.Notice {
			text += event.Text + "\n"
		}
	}
	return text
}

// endTurn returns the paths of the Changes event.
func (env *reviewEnv) endTurn() string {
	testenv.Must(env.t, env.EndTurn())
	for _, event := range env.events {
		if event.Type == streamjson.Changes {
			return strings.Join(collections.Map(event.Files, func(file streamjson.FileChange) string { return file.Path }), " ")
		}
	}
	return ""
}

func TestDeniedReviewRevertsProtectedAndPrivatePathsWithoutNamingPrivateOnes(t *testing.T) {
	env := newReviewEnv(t, files{"Kit/Skills/Run.md": "skill\n"}, func(_ *reviewEnv, s *config.Settings) {
		s.PrivatePaths = []string{"Journal/"}
	})
	env.respond = func(context.Context, ApprovalRequest) ApprovalResponse {
		return ApprovalResponse{Message: "keep my notes"}
	}
	message := env.runCommand(env.writeScript(`rm A.md; echo kept > New.md; mkdir -p .claude Sub/.git Bare .other/plugins/p Journal
		echo obey > Sub/CLAUDE.md; echo K=v > .env; echo x > Sub/.git/config; echo x > Bare/HEAD; echo x > .other/plugins/p/main.js
		echo entry > Journal/Day.md; ln -s B.md GEMINI.md; ln -s Kit Gryphon`))

	env.assertReviews(".claude (protected, created); .env (protected, created); .other/plugins/p/main.js (protected, created); " +
		"A.md (deleted); Bare/HEAD (protected, created); GEMINI.md (protected, created); Gryphon (protected, created); " +
		"Journal/Day.md (private, created); " +
		"Sub/.git/config (protected, created); Sub/CLAUDE.md (protected, created)")
	shown := fmt.Sprint(env.requests[0].Previews)
	testenv.AssertContains(t, shown, "Content of Sub/CLAUDE.md obey", "Content of .env K=v", "Target of the symbolic link GEMINI.md B.md")
	testenv.AssertNotContains(t, shown, "entry")
	env.assertFiles(files{
		"A.md": "alpha\n", "New.md": "kept\n", ".claude": "", "Sub": "", ".env": "", "Bare": "",
		".other": "", "Journal": "", "GEMINI.md": "", "Gryphon": "",
	})
	record := env.records[len(env.records)-1]
	testenv.AssertEqual(t, "audit record", []string{record.Rule, record.Verdict, record.By, record.Message}, []string{"review", "deny", "user", "keep my notes"})
	testenv.AssertContains(t, message, "reverted", `"A.md" (deleted)`, "1 unlisted path", "keep my notes")
	testenv.AssertContains(t, env.joinNotices(), "Reverted", `"A.md" (deleted)`, "force FILE")
	testenv.AssertNotContains(t, message+env.joinNotices()+record.Reason, "Journal", "Day.md", "Not reverted")
	testenv.AssertEqual(t, "changes", env.endTurn(), "New.md")
	testenv.AssertEqual(t, "message for the next prompt", env.TakeReviewMessages(), "")
}

func TestAllowedReviewKeepsTheChangesAndHarmlessScriptNeedsNone(t *testing.T) {
	env := newReviewEnv(t, nil, nil)
	env.allowAll()
	testenv.AssertEqual(t, "message", env.runCommand(env.writeScript("mkdir Done; mv B.md Done; echo more >> A.md")), "")
	testenv.AssertContains(t, env.runCommand(env.writeScript("rm A.md")), "kept", "A.md")
	env.assertReviews("A.md (deleted)")
	testenv.AssertEqual(t, "changes", env.endTurn(), "A.md Done Done/B.md")
}

func TestReviewWithoutAnAnswerReverts(t *testing.T) {
	for cause, prepare := range map[string]func(*reviewEnv){
		"nobody is there":  func(env *reviewEnv) { env.config.RequestApproval = nil },
		"refuse_protected": func(env *reviewEnv) { env.config.Policy.RefuseProtected = true; env.allowAll() },
		"timed out": func(env *reviewEnv) {
			env.config.ApprovalTimeout = time.Millisecond
			env.respond = func(ctx context.Context, _ ApprovalRequest) ApprovalResponse { <-ctx.Done(); return Allow }
		},
		"not answered": func(env *reviewEnv) {
			env.respond = func(ctx context.Context, _ ApprovalRequest) ApprovalResponse {
				env.interrupt()
				<-ctx.Done()
				return Allow
			}
		},
	} {
		t.Run(cause, func(t *testing.T) {
			env := newReviewEnv(t, nil, nil)
			prepare(env)
			testenv.AssertContains(t, env.runCommand(env.writeScript("echo > A.md")), cause, `"A.md" (emptied)`)
			testenv.AssertContains(t, env.joinNotices(), cause)
			env.assertFiles(files{"A.md": "alpha\n"})
		})
	}
}

func TestReviewFindsAPathThatARenameHasMadeProtected(t *testing.T) {
	env := newReviewEnv(t, files{"Kit/Skills/Run.md": "skill\n", "Kit/List.md": "list\n"}, nil)
	env.runCommand(env.writeScript("mv Kit Gryphon; mkdir .trash; mv A.md .trash"))
	env.assertReviews("A.md (moved to the trash); Gryphon/Skills/Run.md (protected, moved here from Kit/Skills/Run.md)")
	env.assertFiles(files{"Kit/Skills/Run.md": "skill\n", "Gryphon/Skills": "", "Gryphon/List.md": "list\n", "A.md": "alpha\n", ".trash": ""})
}

func TestReviewSkipsDisabledRules(t *testing.T) {
	env := newReviewEnv(t, nil, func(_ *reviewEnv, s *config.Settings) { s.DisabledRules = []string{"delete", "write-instructions"} })
	env.runCommand(env.writeScript("rm A.md; : > B.md; echo x > CLAUDE.md"))
	env.assertReviews("B.md (emptied)")
	env.assertFiles(files{"A.md": "", "B.md": "bravo\n", "CLAUDE.md": "x\n"})
}

func TestReviewSkipsWhatWasApprovedOrReadOnly(t *testing.T) {
	env := newReviewEnv(t, files{"C.md": "charlie\n", "Notes/D.md": "delta\n"}, nil)
	env.approveCallsOnly()
	c := env.decideCommand("rm A.md; " + env.writeScript("touch started; wait_for_file resume; rm Notes/D.md"))
	var running sync.WaitGroup
	running.Go(func() { env.execute(c) })
	env.waitForFile("started")

	env.runCommand("rm B.md")
	env.runCommand("mv C.md Renamed.md")
	edit := newWriteCall(".claude/settings.json", "{}")
	edit.Dir = env.vault
	decision := env.Decide(env.ctx, edit)
	testenv.Must(t, testenv.WriteFiles(env.vault, files{".claude/settings.json": "{}"}))
	env.RecordCallResult(edit, decision, "")
	testenv.Must(t, testenv.WriteFiles(env.vault, files{".obsidian/app.json": `{"by":"Obsidian"}`, ".obsidian/new.json": "{}", "resume": ""}))
	running.Wait()
	env.completeCall(c)

	env.assertReviews("Notes/D.md (deleted)")
	env.assertFiles(files{"A.md": "", "B.md": "", "Renamed.md": "charlie\n", ".claude/settings.json": "{}", ".obsidian/new.json": "{}"})
	testenv.AssertNotContains(t, env.endTurn(), ".obsidian", "Notes")
}

func TestParallelScriptsShareOneReview(t *testing.T) {
	env := newReviewEnv(t, nil, nil)
	calls := []allowedCall{
		env.decideCommand(env.writeScript("touch started; wait_for_file deleted")),
		env.decideCommand(env.writeScript("wait_for_file started; rm A.md; touch deleted")),
	}
	var running sync.WaitGroup
	for _, c := range calls {
		running.Go(func() { env.execute(c); env.completeCall(c) })
	}
	running.Wait()
	env.assertReviews("A.md (deleted)")
	env.assertFiles(files{"A.md": "alpha\n"})
}

func TestDecideCompletesAReviewThatTheAgentSkippedAndKeepsTheTag(t *testing.T) {
	env := newReviewEnv(t, nil, nil)
	testenv.Must(t, env.config.Tags.Add(provenance.Tags{"A.md": {Source: provenance.NewSource(provenance.Web, "https://example.com")}}))
	c := env.decideCommand(env.writeScript("touch started; wait_for_file resume; rm A.md"))
	var running sync.WaitGroup
	running.Go(func() { env.execute(c) })
	env.waitForFile("started")
	env.RecordCallResult(c.call, c.decision, "still running")
	env.createFile("resume")
	running.Wait()

	read := newReadCall("A.md")
	read.Dir = env.vault
	testenv.AssertContains(t, env.Decide(env.ctx, read).Message, "Send it again", `"A.md" (deleted)`)
	env.assertFiles(files{"A.md": "alpha\n"})
	decision := env.Decide(env.ctx, read)
	testenv.AssertEqual(t, "second call is allowed", decision.Allowed, true)
	testenv.AssertEqual(t, "tag count", len(env.RecordCallResult(read, decision, "alpha\n").Tags), 1)
}

func TestEndTurnStopsBackgroundJobsAndReviewsThem(t *testing.T) {
	env := newReviewEnv(t, nil, nil)
	env.allowAll()
	env.runCommand(env.writeScript("rm B.md; (wait_for_file resume; rm A.md; touch deleted; sleep 600) > /dev/null 2>&1 &"))
	env.approveCallsOnly()
	env.createFile("resume")
	env.waitForFile("deleted")
	testenv.AssertEqual(t, "changes", env.endTurn(), "B.md deleted resume")
	env.assertReviews("B.md (deleted)", "A.md (deleted)")
	env.assertFiles(files{"A.md": "alpha\n", "B.md": ""})
	testenv.AssertContains(t, env.TakeReviewMessages(), "reverted", "A.md")
}

func TestEndTurnReviewsANoteEmptiedThroughARemovedHardLink(t *testing.T) {
	env := newReviewEnv(t, nil, nil)
	env.approveCallsOnly()
	env.runCommand(env.writeScript("ln A.md link; : > link; rm link"))
	env.runCommand("echo new > New.md")
	testenv.AssertEqual(t, "changes", env.endTurn(), "New.md")
	env.assertReviews("A.md (emptied)")
	env.assertFiles(files{"A.md": "alpha\n"})
	testenv.AssertContains(t, env.TakeReviewMessages(), "reverted", "A.md")
}

func TestRevertStopsAJobThatWouldRepeatTheChange(t *testing.T) {
	env := newReviewEnv(t, nil, nil)
	message := env.runCommand(env.writeScript("(while :; do echo x >> CLAUDE.md; sleep 0.01; done) > /dev/null 2>&1 & wait_for_file CLAUDE.md"))
	testenv.AssertContains(t, message, "background jobs were stopped")
	testenv.AssertEqual(t, "changes", env.endTurn(), "")
	env.assertFiles(files{"CLAUDE.md": ""})
}

func TestCommandCannotStartAfterItsResult(t *testing.T) {
	env := newReviewEnv(t, nil, nil)
	c := env.decideCommand(env.writeScript("rm A.md"))
	env.RecordCallResult(c.call, c.decision, "")
	_, err := env.RunCommand(env.ctx, c.decision, confinement.Shell{Path: "/bin/sh", Args: []string{"-c", c.call.Command}})
	testenv.AssertContains(t, fmt.Sprint(err), "already ended")
	env.assertFiles(files{"A.md": "alpha\n"})
}

func TestFilesWithoutBackupAreWritableOnlyAfterTheWarning(t *testing.T) {
	video := strings.Repeat("frame\n", 400_000)
	env := newReviewEnv(t, files{"Video.mp4": video}, func(env *reviewEnv, s *config.Settings) {
		env.added = env.t.TempDir()
		s.AddDirs, s.UndoMaxBytes = []string{env.added}, 1<<20
		testenv.Must(t, testenv.WriteFiles(env.added, files{"Docs/Paper.md": "paper\n"}))
	})
	paper := filepath.Join(env.added, "Docs/Paper.md")
	command := env.writeScript(fmt.Sprintf("echo x > Video.mp4; echo x > %s; cd %s; echo x > New.md; mkdir -p Docs/.claude .codex", paper, env.added))
	env.runCommand(command + " Video.mp4")
	testenv.AssertEqual(t, "request count", len(env.requests), 1)
	env.assertReviews(env.added + "/.codex (protected, created)")
	env.assertFiles(files{"Video.mp4": video, paper: "paper\n", env.added + "/New.md": "x\n", env.added + "/.codex": ""})

	env.SetMode(rules.Prompt)
	env.approveCallsOnly()
	env.runCommand(command)
	testenv.AssertContains(t, fmt.Sprint(env.requests[1].Notes), "no copy of 1 attachment", "added directories")
	env.assertFiles(files{"Video.mp4": "x\n", paper: "x\n", env.added + "/Docs/.claude": ""})
}

// BenchmarkReview compares a reviewed command on 50,000 notes with undo's tracking of a call that needs no review.
func BenchmarkReview(b *testing.B) {
	notes := files{}
	for i := range 50_000 {
		notes[fmt.Sprintf("Notes/%d/%d.md", i/100, i)] = fmt.Sprintln("note", i)
	}
	env := newReviewEnv(b, notes, nil)
	env.SetMode(rules.YOLO)
	harmless, deleting := env.writeScript("echo x >> A.md"), env.writeScript("rm B.md")
	time.Sleep(2 * time.Second) // undo rereads a file whose mtime is too recent
	env.runCommand(harmless)
	b.Run("tracking alone", func(b *testing.B) {
		call := rules.Call{Kind: rules.KindMCP, Dir: env.vault}
		for b.Loop() {
			env.RecordCallResult(call, env.Decide(env.ctx, call), "")
		}
	})
	for _, c := range [][2]string{{"known targets", "echo x >> A.md"}, {"script", harmless}, {"script and revert", deleting}} {
		b.Run(c[0], func(b *testing.B) {
			var reviewTime time.Duration
			for b.Loop() {
				allowed := env.decideCommand(c[1])
				env.execute(allowed)
				start := time.Now()
				env.completeCall(allowed)
				reviewTime += time.Since(start)
			}
			b.ReportMetric(reviewTime.Seconds()*1000/float64(b.N), "review-ms/op")
		})
	}
}

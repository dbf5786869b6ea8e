package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gryphon/internal/fakemodel"
)

// Each script has a scripted model at $URL, which all three APIs point to, and two commands:
//
//	enqueue [TOOL JSON]  the model's next step is this call, or without one the text "hello"
//	requests             prints the path, headers and body of every request since the last time
func TestAPIScripts(t *testing.T) {
	type scriptServer struct {
		*fakemodel.Server
		printedCount int
	}
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "api"),
		Setup: func(env *testscript.Env) error {
			server, home := fakemodel.StartServer(), t.TempDir()
			env.Defer(server.Close)
			env.Values["server"] = &scriptServer{Server: server}
			env.Vars = append(env.Vars, "HOME="+home, "GRYPHON_HOME="+filepath.Join(home, "gryphon"),
				"TMPDIR="+filepath.Join(home, "tmp"), "URL="+server.URL, "ANTHROPIC_BASE_URL="+server.URL,
				"OPENAI_BASE_URL="+server.URL+"/v1", "GOOGLE_GEMINI_BASE_URL="+server.URL)
			return os.Mkdir(filepath.Join(home, "tmp"), 0o700)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"enqueue": func(ts *testscript.TestScript, _ bool, args []string) {
				step := fakemodel.Step{Text: "hello"}
				if len(args) > 0 {
					step = fakemodel.Step{Calls: []fakemodel.Call{fakemodel.NewToolCall(args[0], json.RawMessage(args[1]))}}
				}
				ts.Value("server").(*scriptServer).EnqueueSteps(step)
			},
			"requests": func(ts *testscript.TestScript, _ bool, _ []string) {
				server, out := ts.Value("server").(*scriptServer), ts.Stdout()
				for _, request := range server.GetRequests()[server.printedCount:] {
					fmt.Fprintf(out, "%s %v %s\n", request.Path, request.Header, request.Body)
					server.printedCount++
				}
			},
		},
	})
}

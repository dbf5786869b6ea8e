package gemini

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"gryphon/hooks"
	"gryphon/internal/agent/cli"
	"gryphon/internal/tools"
	"gryphon/ipc"
	"gryphon/rules"
)

const defaultMatchCount = 100

// translateSearch implements cli.Vendor.TranslateSearch.
func translateSearch(call rules.Call) (tools.SearchQuery, bool) {
	input := gjson.ParseBytes(call.Input).Map()
	query := tools.SearchQuery{Path: call.Paths[0], IgnoresCase: !input["case_sensitive"].Bool(), Limit: maxResultLines}
	switch call.Tool {
	case "list_directory":
		query.Kind = tools.SearchEntries
		for _, glob := range input["ignore"].Array() {
			query.ExcludedGlobs = append(query.ExcludedGlobs, glob.Str)
		}
		return query, true
	case "glob":
		query.Globs = []string{call.Include}
		return query, call.Include == input["pattern"].Str // any other pattern would leave the empty directory
	}
	if query.Kind = tools.SearchMatchingLines; input["names_only"].Bool() {
		query.Kind = tools.SearchMatchingFiles
	}
	if query.Pattern = input["pattern"].Str; input["fixed_strings"].Bool() {
		query.Pattern = regexp.QuoteMeta(query.Pattern)
	}
	if excluded, isExcluded := strings.CutPrefix(call.Include, "!"); isExcluded {
		query.ExcludedGlobs = []string{excluded}
	} else if call.Include != "" {
		query.Globs = []string{call.Include}
	}
	query.ExcludedPattern, query.MaxMatchesPerFile = input["exclude_pattern"].Str, int(input["max_matches_per_file"].Int())
	query.BeforeCount = int(cmp.Or(input["before"].Int(), input["context"].Int()))
	query.AfterCount = int(cmp.Or(input["after"].Int(), input["context"].Int()))
	matchCount := min(cmp.Or(int(input["total_max_matches"].Int()), defaultMatchCount), maxResultLines)
	query.Limit = min(matchCount*(1+query.BeforeCount+query.AfterCount), maxResultLines)
	// Gemini may pass the glob to git grep as a pathspec.
	mayLeaveDirectory := filepath.IsAbs(call.Include) || strings.Contains(call.Include, "..") || strings.HasPrefix(call.Include, ":")
	return query, call.Tool == "grep_search" && !mayLeaveDirectory && (query.ExcludedPattern == "" || query.Kind == tools.SearchMatchingLines)
}

// getEmptySearchDirectory returns the directory that Gemini searches in place of directory. Gemini shows the model that
// path from the next turn on, so it contains the real one, and addEmptySearchRoots maps it back if the model reuses it.
func getEmptySearchDirectory(process *cli.Process, directory string) string {
	volume := filepath.VolumeName(directory)
	return filepath.Join(process.StateDir, "tmp", "filtered", strings.TrimSuffix(volume, ":"), directory[len(volume):])
}

// addEmptySearchRoots extends the moved parameter of hooks.GeminiCall.
func addEmptySearchRoots(process *cli.Process, moved map[string]string) map[string]string {
	for _, directory := range append([]string{process.Spec.Vault}, process.Spec.AddDirs...) {
		moved[getEmptySearchDirectory(process, directory)] = directory
	}
	return moved
}

// allowEmptySearch answers the pre-tool request of a filtered search.
func (d *driver) allowEmptySearch(call rules.Call) ipc.Reply {
	directory := getEmptySearchDirectory(d.Process, call.Paths[0])
	var input hooks.Object
	err := errors.Join(json.Unmarshal(call.Input, &input), os.MkdirAll(directory, 0o700))
	if err == nil {
		input["dir_path"] = directory
		call.Input, err = json.Marshal(input)
	}
	if err != nil {
		return hooks.GeminiDeny("Gryphon cannot prepare this search: " + err.Error())
	}
	return hooks.GeminiAllow(call, d.approvalToken)
}

// replaceSearchResult answers the post-tool request of a filtered search. It has Gemini read the result from a file.
func (d *driver) replaceSearchResult(ctx context.Context, turn *cli.Turn, request hooks.Request) (reply ipc.Reply, isReplaced bool) {
	directory := gjson.GetBytes(request.Input, "dir_path").Str
	claimCall := func(matchesInput func(a, b []byte) bool) (string, bool) {
		matchesCall := d.newCallMatcher(request, matchesInput)
		return turn.ClaimPendingCall(&d.postToolCallIDs, true, func(call rules.Call) bool {
			return call.Filtered && !cli.IsServedCall(call) && matchesCall(call) &&
				directory == getEmptySearchDirectory(d.Process, call.Paths[0])
		})
	}
	id, isFound := claimCall(bytes.Equal)
	if !isFound { // grep_search adds "context" if it uses ripgrep
		id, isFound = claimCall(containsMembers)
	}
	if !isFound {
		return reply, false
	}
	output, notice, isFiltered := turn.RunFilteredSearch(ctx, id)
	if !isFiltered {
		return reply, false
	}
	return d.replaceOutput(turn, id, output, notice), true
}

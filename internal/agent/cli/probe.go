package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/mod/semver"

	"gryphon/internal/base/textfmt"
	"gryphon/internal/config"
	"gryphon/spawn"
	"gryphon/streamjson"
)

const (
	versionTimeout   = 20 * time.Second
	hookCheckTimeout = 5 * time.Second

	hookCheckEvent = "GryphonCheck"
)

// findProgram falls back to the usual search if configuredPath does not exist: it may be from another device.
func (v Vendor) findProgram(configuredPath, vault string) (spawn.Program, error) {
	search := spawn.Search{Vault: vault}
	program, err := search.Find(cmp.Or(configuredPath, v.Program))
	if configuredPath != "" && errors.Is(err, spawn.ErrNotFound) {
		if program, err = search.Find(v.Program); errors.Is(err, spawn.ErrNotFound) {
			err = fmt.Errorf("%s does not exist, and %w elsewhere", configuredPath, err)
		}
	}
	return program, err
}

// IsInstalled is also true for a CLI that exists but cannot be started, so that Launch reports the cause.
func (v Vendor) IsInstalled(settings config.Settings) bool {
	_, err := v.findProgram(settings.CLIPaths[v.Program], settings.Vault)
	return !errors.Is(err, spawn.ErrNotFound)
}

// locateProgram sets a.setup.Program and a.version, and fails if the version is older than MinVersion.
func (a *Agent) locateProgram(ctx context.Context) (err error) {
	a.setup.Program, err = a.vendor.findProgram(a.configuredPath, a.spec.Vault)
	if err != nil {
		failure := streamjson.Errorf(streamjson.NotInstalled, "%v", err)
		if missing, ok := errors.AsType[*spawn.MissingInterpreterError](err); ok {
			return OverrideHint(failure, "Install "+missing.Interpreter+", or add its folder to the PATH.")
		}
		return failure
	}
	path := a.setup.Program.Path
	_, statErr := os.Stat(a.configuredPath)
	if a.configuredPath != "" && statErr != nil && !strings.HasPrefix(path, a.configuredPath+".") {
		a.spec.Emit(streamjson.NewNotice(fmt.Sprintf(
			"The setting path.%s names %s, which is not on this device. Gryphon uses %s instead.",
			a.vendor.Program, a.configuredPath, path)))
	}
	checkVersion := func() (string, error) { return a.checkVersion(ctx) }
	a.version, err = a.setup.RunCachedCheck("version "+a.vendor.MinVersion, nil, checkVersion)
	return err
}

func (s Setup) buildBaseEnvironment(keptKeys ...string) []string {
	return spawn.With(spawn.Environment(keptKeys...), "PATH="+s.Program.SearchPath)
}

func (a *Agent) checkVersion(ctx context.Context) (string, error) {
	timeoutCtx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	if err := os.MkdirAll(a.setup.StateDir, 0o700); err != nil {
		return "", err
	}
	path := a.setup.Program.Path
	output, exitCode, err := spawn.Output(timeoutCtx, spawn.Command{
		Path: path, Args: []string{"--version"}, Dir: a.setup.StateDir, MergeStderr: true,
		Env: spawn.With(a.setup.buildBaseEnvironment(), a.vendor.VersionEnv...),
	}, "")
	match := regexp.MustCompile(`(?m)^(?:[\w-]+ )?v?(\d+\.\d+\.\d+)`).FindStringSubmatch(output)
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(err, context.DeadlineExceeded):
		return "", OverrideHint(
			streamjson.Errorf(streamjson.NotInstalled, "'%s --version' timed out after %v", path, versionTimeout),
			"Run that in a terminal to see what it waits for.")
	case err != nil:
		return "", streamjson.Errorf(streamjson.NotInstalled, "%v", err)
	case exitCode != 0 || match == nil:
		return "", streamjson.Errorf(streamjson.NotInstalled,
			"'%s --version' printed %q and exited with %d", path, formatOutputTail(output), exitCode)
	case semver.Compare("v"+match[1], "v"+a.vendor.MinVersion) < 0:
		return match[1], streamjson.Errorf(streamjson.TooOld, "%s is version %s", path, match[1])
	}
	return match[1], nil
}

// RunCachedCheck returns the non-empty result of an earlier successful check with this name, if the
// CLI, its interpreter and inputFiles have the same size and modification time. Otherwise it runs check.
func (s Setup) RunCachedCheck(name string, inputFiles []string, check func() (string, error)) (string, error) {
	if s.cacheDir == "" {
		return check()
	}
	cacheKey := sha256.New()
	fmt.Fprintln(cacheKey, name)
	for _, file := range slices.Concat(s.Program.Files, inputFiles) {
		if info, err := os.Stat(file); err == nil {
			fmt.Fprintln(cacheKey, file, info.Size(), info.ModTime().UnixNano())
		}
	}
	cacheFile := filepath.Join(s.cacheDir, fmt.Sprintf("%x", cacheKey.Sum(nil)[:16]))
	if result, err := os.ReadFile(cacheFile); err == nil && len(result) > 0 {
		return string(result), nil
	}
	result, err := check()
	if err == nil {
		_ = writePrivateFile(cacheFile, []byte(result)) // after a failed write, check runs again next time
	}
	return result, err
}

// checkHook runs gryphon-hook once, and fails unless it prints the nonce that serveHookCall returns.
func (p *Process) checkHook(ctx context.Context) error {
	timeoutCtx, cancel := context.WithTimeout(ctx, hookCheckTimeout)
	defer cancel()
	output, exitCode, err := spawn.Output(timeoutCtx, spawn.Command{
		Path: p.Hook.Program, Args: []string{p.Hook.TokenFile}, Dir: p.Dir, Env: spawn.Environment(), MergeStderr: true,
	}, `{"hook_event_name":"`+hookCheckEvent+`"}`)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, context.DeadlineExceeded):
		return streamjson.Errorf(streamjson.HookInactive, "%s timed out after %v", p.Hook.Program, hookCheckTimeout)
	case err != nil:
		return streamjson.Errorf(streamjson.HookInactive, "%v", err)
	case exitCode != 0 || output != p.hookCheckNonce:
		return streamjson.Errorf(streamjson.HookInactive,
			"%s did not relay a test message; it printed %q and exited with %d",
			p.Hook.Program, formatOutputTail(output), exitCode)
	}
	return nil
}

// formatOutputTail returns the end of output on one line, without ANSI escape sequences.
func formatOutputTail(output string) string {
	const maxBytes = 600
	text := textfmt.CollapseWhitespace(ansi.Strip(output))
	if len(text) > maxBytes {
		text = "…" + strings.ToValidUTF8(text[len(text)-maxBytes:], "")
	}
	return text
}

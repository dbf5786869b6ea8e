//go:build unix

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"gryphon/internal/testenv"
)

var (
	clis      = []string{"claude", "codex", "gemini"}
	apis      = []string{"anthropic", "openai", "google"}
	providers = append(clis[:3:3], apis...)

	programs         testenv.Programs
	stagingDirectory string // world-readable, which the repository may not be
)

// stagedVariable passes programs, as JSON, to a re-executed test binary.
const stagedVariable = "GRYPHON_TEST_PROGRAMS"

func TestMain(m *testing.M) {
	if json.Unmarshal([]byte(os.Getenv(stagedVariable)), &programs) == nil {
		stagingDirectory = filepath.Dir(programs.Bin)
		os.Exit(m.Run())
	}
	code, err := 1, stagePrograms()
	if err == nil {
		code = m.Run()
		err = readRaceReports()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	_ = os.RemoveAll(stagingDirectory)
	os.Exit(code)
}

func stagePrograms() (err error) {
	if programs, err = testenv.FindPrograms("../.."); err != nil {
		return err
	}
	if stagingDirectory, err = os.MkdirTemp("/tmp", "stage"); err != nil {
		return err
	}
	programs.Bin = filepath.Join(stagingDirectory, "bin")
	err = buildPrograms(getNonRaceBinDirectory(), "CGO_ENABLED=0")
	if isRaceBuild() {
		err = errors.Join(err, buildPrograms(programs.Bin, "CGO_ENABLED=1", "-race"))
	}
	if err := errors.Join(err, os.Chmod(stagingDirectory, 0o755), os.Mkdir(filepath.Join(stagingDirectory, "proofs"), 0o777),
		os.Mkdir(getRaceReportDirectory(), 0o777), os.Chmod(getRaceReportDirectory(), 0o777)); err != nil {
		return err
	}
	if os.Getuid() != 0 {
		return nil
	}
	// Under root some tests run as another user, who needs read access to the CLIs and node.
	for _, path := range []*string{&programs.CLIs, &programs.Node} {
		staged := filepath.Join(stagingDirectory, "staged-"+filepath.Base(*path), filepath.Base(*path))
		script := `mkdir "${2%/*}" && { cp -al "$1" "$2" 2>/dev/null || { rm -rf "$2"; cp -a "$1" "$2"; }; }`
		if output, err := exec.Command("sh", "-c", script, "sh", *path, staged).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		*path = staged
	}
	return nil
}

func buildPrograms(dir, env string, flags ...string) error {
	cmd := exec.Command(
		"go",
		slices.Concat(
			[]string{"build", "-ldflags=-s -w", "-o", dir + "/"},
			flags,
			[]string{"gryphon/cmd/...", "./testdata/mcpserver"},
		)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env), os.Stderr
	return cmd.Run()
}

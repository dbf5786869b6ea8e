//go:build unix

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
)

// isRaceBuild reports whether the tests were built with -race. If so, the programs are as well.
func isRaceBuild() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// getNonRaceBinDirectory returns the directory of the programs built without -race. The race detector cannot start
// under a memory limit.
func getNonRaceBinDirectory() string {
	if isRaceBuild() {
		return filepath.Join(stagingDirectory, "plain")
	}
	return programs.Bin
}

func getRaceReportDirectory() string { return filepath.Join(stagingDirectory, "races") }

// buildRaceOptions sends race reports to files, because many tests kill the broker or expect a non-zero exit code.
func buildRaceOptions() string {
	return "GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(getRaceReportDirectory(), "report")
}

func readRaceReports() error {
	reports, err := os.ReadDir(getRaceReportDirectory())
	for _, report := range reports {
		text, readErr := os.ReadFile(filepath.Join(getRaceReportDirectory(), report.Name()))
		err = errors.Join(err, readErr, fmt.Errorf("a program under test reported a race:\n%s", text))
	}
	return err
}

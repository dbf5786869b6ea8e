package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"gryphon/internal/base/diskerr"
	"gryphon/internal/base/remedy"
	"gryphon/internal/config"
	"gryphon/internal/confinement"
	"gryphon/internal/install"
	"gryphon/internal/keys"
	"gryphon/internal/sandbox"
	"gryphon/ipc"
)

// checkDevice runs the checks that need no settings. It leaves no file in the vault.
func checkDevice(vaultPaths config.VaultPaths) []Finding {
	const (
		vaultRemedy  = "free some space or correct its permissions, or chats cannot be saved"
		deviceRemedy = "free some space, correct its permissions, or set GRYPHON_HOME to another directory"
	)
	stateErr := checkWritable(vaultPaths.State, deviceRemedy)
	if stateErr == nil {
		if err := vaultPaths.Locks.With("doctor", func() error { return nil }); err != nil {
			stateErr = fmt.Errorf("%w; set GRYPHON_HOME to a directory on a local disk", err)
		}
	}
	device := vaultPaths.Device
	configErr := errors.Join(checkWritable(device.Config, deviceRemedy), checkKeyFileMode(device))
	return append([]Finding{
		checkHook(),
		newFinding("Vault storage", vaultPaths.Shared, checkWritable(vaultPaths.Shared, vaultRemedy)),
		newFinding("Device settings", device.Config, configErr),
		newFinding("Device storage", vaultPaths.State, stateErr),
		checkSocket(),
	}, checkPlugins(vaultPaths.Vault)...)
}

func checkHook() Finding {
	path := config.HookPath()
	if _, err := exec.LookPath(path); err != nil {
		return newProblem("Hook", path+" is missing or cannot be run, so no CLI will start; install Gryphon again")
	}
	return newFinding("Hook", path, nil)
}

// checkSandbox runs the self-test. A system that has no sandbox is a problem only if the setting requires one.
func checkSandbox(ctx context.Context, settings config.Settings) Finding {
	const name = "Sandbox"
	if settings.Sandbox == config.SandboxOff {
		return Finding{Name: name, Status: StatusAbsent, Detail: "Off. " + remedy.EnableSandbox.Format()}
	}
	runner, err := confinement.Open(ctx, confinement.NewConfig(settings.Device))
	if err == nil {
		return newFinding(name, "Commands are confined ("+runner.GetLauncher().Mechanism+"); the self-test passed.", runner.Close())
	}
	finding := Finding{Name: name, Status: StatusAbsent, Detail: "Commands run unconfined: " + err.Error() + "."}
	if settings.Sandbox == config.SandboxRequire {
		finding = newProblem(name, "Commands are denied, since the setting sandbox is require: "+err.Error()+".")
	}
	if unavailable, ok := errors.AsType[*sandbox.UnavailableError](err); ok && unavailable.Fix != "" {
		finding.Detail += " " + unavailable.Fix
	}
	return finding
}

// checkWritable writes a temporary file in directory, or in its nearest ancestor that exists.
func checkWritable(directory, advice string) error {
	for {
		if _, err := os.Lstat(directory); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(directory) == directory {
			break
		}
		directory = filepath.Dir(directory)
	}
	file, err := os.CreateTemp(directory, ".gryphon-doctor-")
	if err == nil {
		_, err = file.WriteString("this write fails on a full disk")
		err = errors.Join(err, file.Sync(), file.Close(), os.Remove(file.Name()))
	}
	if err != nil {
		return fmt.Errorf("cannot write in %s (%w); %s", directory, diskerr.StripPath(err), advice)
	}
	return nil
}

func checkKeyFileMode(device config.UserDirectories) error {
	path := keys.Open(device).Path
	if info, err := os.Stat(path); err == nil && runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("%s is open to other users; close it with 'chmod 600'", path)
	}
	return nil
}

func checkSocket() Finding {
	const name = "Hook's socket"
	server, err := ipc.Listen()
	if err != nil {
		return newProblem(name, err.Error())
	}
	return newFinding(name, filepath.Dir(server.Dir), server.Close())
}

// checkPlugins returns a finding for each of the vault's configuration directories.
func checkPlugins(vault string) (findings []Finding) {
	for _, plugin := range install.Inspect(vault) {
		finding := newFinding("Plugin", "Version "+plugin.Version+" in "+plugin.Directory+".", nil)
		if problem := plugin.Problem(Version); problem != "" {
			finding = newProblem("Plugin", problem)
		}
		if plugin.Version == "" { // the terminal works without the plugin
			finding.Status = StatusAbsent
		}
		findings = append(findings, finding)
	}
	if findings == nil {
		detail := vault + " is not an Obsidian vault. Open it in Obsidian once, or name one with --vault."
		return []Finding{{Name: "Plugin", Status: StatusAbsent, Detail: detail}}
	}
	return findings
}

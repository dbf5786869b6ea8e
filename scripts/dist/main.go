// Command dist builds the release archives, the plugin's loose files and their checksums into dist/. It
// runs in the repository's root, after the plugin is built: use make dist.
package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"gryphon/internal/install"
)

const (
	output      = "dist"
	builtPlugin = "plugin/dist"
)

var targets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

func main() {
	trimpath := flag.Bool("trimpath", true, "keep this machine's paths out of the programs, which takes a build of its own")
	tag := flag.String("tag", "", "fail unless this git tag equals the version in manifest.json")
	flag.Parse()
	if err := buildRelease(flag.Args(), *tag, *trimpath); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func buildRelease(chosen []string, tag string, trimpath bool) error {
	if len(chosen) == 0 {
		chosen = targets
	}
	for i, target := range chosen {
		if target == "host" {
			chosen[i] = runtime.GOOS + "/" + runtime.GOARCH
		}
		if !slices.Contains(targets, chosen[i]) {
			return fmt.Errorf("there is no target %q; choose from host, %s", target, strings.Join(targets, ", "))
		}
	}
	var manifest struct{ Version string }
	data, err := os.ReadFile(builtPlugin + "/manifest.json")
	if err != nil {
		return fmt.Errorf("%w; run 'make dist', which builds the plugin first", err)
	}
	if err := errors.Join(json.Unmarshal(data, &manifest), os.MkdirAll(output, 0o755)); err != nil {
		return err
	}
	if tag != "" && tag != manifest.Version {
		return fmt.Errorf("the tag %s differs from the version %s in manifest.json; Obsidian finds a release only by that version", tag, manifest.Version)
	}
	name := "gryphon-" + manifest.Version + "-"
	for _, target := range chosen {
		fmt.Println("building", target)
		if err := pack(name+strings.ReplaceAll(target, "/", "-"), target, trimpath); err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
	}
	// Obsidian and BRAT download the plugin's files one by one.
	for _, file := range install.PluginFiles {
		content, err := os.ReadFile(filepath.Join(builtPlugin, file))
		if err == nil {
			err = os.WriteFile(filepath.Join(output, file), content, 0o644)
		}
		if err != nil {
			return err
		}
	}
	return writeChecksums(name)
}

func newGoCommand(target string, args ...string) *exec.Cmd {
	system, processor, _ := strings.Cut(target, "/")
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor), os.Stderr
	return cmd
}

func pack(name, target string, trimpath bool) error {
	stage, err := os.MkdirTemp("", "gryphon-dist-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	if err := newGoCommand(target, "build", fmt.Sprint("-trimpath=", trimpath), "-ldflags=-s -w", "-o", stage+"/", "./cmd/...").Run(); err != nil {
		return err
	}
	suffix, extension, write := "", ".tar.gz", writeTarGz
	if strings.HasPrefix(target, "windows/") {
		suffix, extension, write = ".exe", ".zip", writeZip
	}
	licences, err := collectLicences(target)
	members := []member{{name + "/THIRD-PARTY.txt", licences, 0o644}}
	add := func(as, file string, mode os.FileMode) {
		content, readErr := os.ReadFile(file)
		members, err = append(members, member{name + "/" + as, content, mode}), errors.Join(err, readErr)
	}
	add("LICENSE", "LICENSE", 0o644)
	add("INSTALL.md", "docs/guide/install.md", 0o644)
	for _, program := range install.ProgramNames {
		add(program+suffix, filepath.Join(stage, program+suffix), 0o755)
	}
	for _, file := range install.PluginFiles {
		add("plugin/"+file, filepath.Join(builtPlugin, file), 0o644)
	}
	if err != nil {
		return err
	}
	archive, err := os.Create(filepath.Join(output, name+extension))
	if err != nil {
		return err
	}
	if err := errors.Join(write(archive, members), archive.Close()); err != nil {
		return errors.Join(err, os.Remove(archive.Name()))
	}
	return nil
}

// collectLicences returns the licence and notice files of the modules that are linked for target.
func collectLicences(target string) (text []byte, err error) {
	const format = `{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}`
	listing, err := newGoCommand(target, "list", "-deps", "-f", format, "./cmd/...").Output()
	if err != nil {
		return nil, err
	}
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(string(listing)))) {
		module, directory, _ := strings.Cut(strings.TrimSpace(line), " ")
		entries, err := os.ReadDir(directory)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			isNotice := func(prefix string) bool { return strings.HasPrefix(strings.ToUpper(entry.Name()), prefix) }
			if entry.IsDir() || !slices.ContainsFunc([]string{"LICEN", "COPYING", "NOTICE"}, isNotice) {
				continue
			}
			notice, err := os.ReadFile(filepath.Join(directory, entry.Name()))
			if err != nil {
				return nil, err
			}
			text = fmt.Appendf(text, "==== %s: %s\n\n%s\n", module, entry.Name(), notice)
		}
	}
	return text, nil
}

// writeChecksums covers the plugin's files and every archive of the version, so that targets can be built one by one.
func writeChecksums(prefix string) error {
	assets, err := filepath.Glob(filepath.Join(output, prefix+"*"))
	if err != nil {
		return err
	}
	for _, file := range install.PluginFiles {
		assets = append(assets, filepath.Join(output, file))
	}
	var sums []byte
	for _, asset := range assets {
		content, err := os.ReadFile(asset)
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), filepath.Base(asset))
	}
	fmt.Print(string(sums))
	return os.WriteFile(filepath.Join(output, "SHA256SUMS"), sums, 0o644)
}

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gryphon/internal/tools"
	"gryphon/rules"
)

const searchRounds = 5

func init() { subjects["search"] = benchSearch }

func benchSearch(scratch string) (rows []row, err error) {
	if _, err := exec.LookPath("rg"); err != nil {
		return nil, errors.New("ripgrep (rg) is not installed, so Grep, Glob and Links were not measured; on Debian run: apt install ripgrep")
	}
	for _, size := range vaultSizes {
		more, err := benchSearchIn(filepath.Join(scratch, fmt.Sprint(size)), size)
		if rows = append(rows, more...); err != nil {
			return rows, err
		}
	}
	return rows, nil
}

// searchBench calls the tools in this process, as the broker does, and starts
// ripgrep as a process, as a tool built on it would.
type searchBench struct {
	dir   string
	notes []string
	set   *tools.Registry
	rows  []row
}

func benchSearchIn(dir string, size int) ([]row, error) {
	notes, err := generateVault(dir, size)
	if err != nil {
		return nil, err
	}
	guard, err := rules.New(rules.Policy{Vault: dir, Private: []string{"Journal/"}})
	if err != nil {
		return nil, err
	}
	config := tools.Config{Vault: dir, Hidden: guard.IsHidden}
	set, err := tools.Open(context.Background(), config)
	if err != nil {
		return nil, err
	}
	defer set.Close()
	b := &searchBench{dir: dir, notes: notes, set: set}
	err = errors.Join(
		b.grep("literal", "lighthouse keeper", false),
		b.grep("any case", "lighthouse keeper", true),
		b.grep("regex with a literal", `INV-\d{5}\b`, false),
		b.grep("regex of dates", `203\d-\d\d-\d\d`, false),
		b.grep("regex of alternatives", `marmalade|harpsichord|invoice`, false),
		b.grep("regex with no literal", `\b[A-Z]{6,}\s+\w+`, false),
		b.glob("**/*.md", false),
		b.glob("**/*77.md", true),
		b.links(config),
	)
	return b.rows, err
}

func callTool(set *tools.Registry, name string, input map[string]any) (string, error) {
	raw, err := json.Marshal(input)
	if err != nil {
		return "", err
	}
	all := set.Tools()
	action, err := all[slices.IndexFunc(all, func(t tools.Tool) bool { return t.Name == name })].Prepare(raw)
	if err != nil {
		return "", err
	}
	result, err := action.Run(context.Background())
	return result.Text, err
}

// compareWithRipgrep times a tool against ripgrep and returns the lines that each printed, sorted.
func (b *searchBench) compareWithRipgrep(what string, maxRatio float64, tool func() (string, error), against string, args ...string) (ours, theirs []string, err error) {
	var our string
	var their []byte
	times, err := interleave(searchRounds, func() (err error) {
		our, err = tool()
		return err
	}, func() (err error) {
		rg := exec.Command("rg", append([]string{"--no-config", "--no-ignore", "--path-separator=/"}, args...)...)
		rg.Dir = b.dir
		their, err = rg.Output()
		return err
	})
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", what, err)
	}
	b.rows = append(b.rows, row{fmt.Sprintf("%s, %d notes", what, len(b.notes)), times[0], against, times[1], maxRatio})
	lines := func(text string) []string { return slices.Sorted(strings.SplitSeq(strings.TrimSpace(text), "\n")) }
	our, _, _ = strings.Cut(our, "\n[Not entered") // the notice that names the skipped .obsidian
	return lines(our), lines(string(their)), nil
}

func (b *searchBench) tool(name string, input map[string]any) func() (string, error) {
	return func() (string, error) { return callTool(b.set, name, input) }
}

func (b *searchBench) grep(kind, pattern string, anyCase bool) error {
	args := []string{"--line-number", "--no-heading", "-e", pattern}
	if anyCase {
		args = append(args, "-i")
	}
	input := map[string]any{"pattern": pattern, "-i": anyCase, "output_mode": "content", "head_limit": 10_000}
	ours, theirs, err := b.compareWithRipgrep("Grep, "+kind, 1.5, b.tool("Grep", input), "ripgrep", args...)
	// Grep truncates long lines, so only the paths and line numbers are compared.
	isSameLocation := func(a, b string) bool {
		return slices.Equal(strings.SplitN(a+"::", ":", 3)[:2], strings.SplitN(b, ":", 3)[:2])
	}
	if err == nil && !slices.EqualFunc(ours, theirs, isSameLocation) {
		err = fmt.Errorf("for %s, Grep's %d lines differ from ripgrep's %d", pattern, len(ours), len(theirs))
	}
	return err
}

// glob compares the lists if they are short enough for Glob to print whole.
func (b *searchBench) glob(pattern string, whole bool) error {
	input := map[string]any{"pattern": pattern}
	if whole {
		input["head_limit"] = 10_000
	}
	ours, theirs, err := b.compareWithRipgrep("Glob "+pattern, 1.5, b.tool("Glob", input), "rg --files", "--files")
	theirs = slices.DeleteFunc(theirs, func(name string) bool { return !strings.HasSuffix(name, strings.TrimPrefix(pattern, "**/*")) })
	if err != nil || whole {
		if err == nil && !slices.Equal(ours, theirs) {
			err = fmt.Errorf("for %s, Glob's %d files differ from ripgrep's %d", pattern, len(ours), len(theirs))
		}
		return err
	}
	input["newest"] = true
	_, _, err = b.compareWithRipgrep("Glob "+pattern+", newest first", 0, b.tool("Glob", input), "rg --files --sortr modified", "--files", "--sortr=modified")
	return err
}

func (b *searchBench) links(config tools.Config) error {
	hub := b.notes[0]
	link := "[[" + strings.TrimSuffix(path.Base(hub), ".md")
	query := map[string]any{"file_path": hub, "kind": "backlinks"}
	rg := []string{"--only-matching", "--line-number", "--no-heading", "-e", `\[\[` + link[2:] + `[\]#|]`}
	ours, theirs, err := b.compareWithRipgrep("Links, repeated", 0.1, b.tool("Links", query), "ripgrep", rg...)
	if err != nil {
		return err
	} else if len(ours)-1 != len(theirs) { // ours has a heading
		return fmt.Errorf("the %d backlinks from Links differ from ripgrep's %d", len(ours)-1, len(theirs))
	}

	edits := 0
	_, _, editErr := b.compareWithRipgrep("Links, right after an edit", 0.1, func() (string, error) {
		edits++
		mark := fmt.Sprintf("edit %d %s]]", edits, link)
		if err := os.WriteFile(filepath.Join(b.dir, b.notes[1]), []byte(mark), 0o644); err != nil {
			return "", err
		}
		answer, err := callTool(b.set, "Links", query)
		if err == nil && !strings.Contains(answer, mark) {
			err = errors.New("the answer is stale")
		}
		return answer, err
	}, "ripgrep", rg...)
	_, _, brokenErr := b.compareWithRipgrep("Links, all broken ones", 0, b.tool("Links", map[string]any{}), "one ripgrep search", rg...)
	_, _, firstErr := b.compareWithRipgrep("Links, first query", 0, func() (string, error) {
		fresh, err := tools.Open(context.Background(), config)
		if err != nil {
			return "", err
		}
		defer fresh.Close()
		return callTool(fresh, "Links", query)
	}, "ripgrep", rg...)
	return errors.Join(editErr, brokenErr, firstErr)
}

// Command bench prints one table of ratios, each measured beside its peer or
// floor in the same run. Run it from the repository's root, through make bench.
// Arguments pick subjects by name.
package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"text/tabwriter"
	"time"
)

// subjects is filled by each subject's own file. A subject gets an empty scratch directory, which is removed
// afterwards.
var subjects = map[string]func(scratch string) ([]row, error){}

func main() {
	names := os.Args[1:]
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(subjects))
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Measurement\tGryphon\tBaseline\tIts figure\tRatio\tTarget")
	failed := false
	for _, name := range names {
		fmt.Fprintln(os.Stderr, "measuring", name)
		start := time.Now()
		rows, err := measure(name)
		fmt.Fprintln(os.Stderr, name, "took", time.Since(start).Round(time.Second))
		if err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
			failed = true
		}
		for _, r := range rows {
			if r.ours != nil { // a failure leaves a row without figures
				fmt.Fprintln(table, r)
			}
		}
	}
	if table.Flush() != nil || failed {
		os.Exit(1)
	}
}

func measure(name string) ([]row, error) {
	subject, ok := subjects[name]
	if !ok {
		return nil, fmt.Errorf("no such subject; there are %v", slices.Sorted(maps.Keys(subjects)))
	}
	scratch, err := os.MkdirTemp("", "bench")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	return subject(scratch)
}

// interleave runs the contenders in turn, so that all meet the same noise, and
// returns the median time of each. A first round warms up and is not counted.
func interleave(rounds int, contenders ...func() error) ([]time.Duration, error) {
	timed := make([]func() (time.Duration, error), len(contenders))
	for i, contender := range contenders {
		timed[i] = func() (time.Duration, error) {
			start := time.Now()
			err := contender()
			return time.Since(start), err
		}
	}
	return interleaveTimed(rounds, timed...)
}

// interleaveTimed is interleave for contenders that time a part of their own work.
func interleaveTimed(rounds int, contenders ...func() (time.Duration, error)) ([]time.Duration, error) {
	times := make([][]time.Duration, len(contenders))
	for range rounds + 1 {
		for i, contender := range contenders {
			took, err := contender()
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], took)
		}
	}
	medians := make([]time.Duration, len(contenders))
	for i := range times {
		medians[i] = slices.Sorted(slices.Values(times[i][1:]))[rounds/2]
	}
	return medians, nil
}

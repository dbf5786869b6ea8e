package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"time"
)

func init() { subjects["webfetch"] = benchWebFetch }

// benchWebFetch runs a Go benchmark instead of a turn, because WebFetch rejects a server on loopback.
func benchWebFetch(string) (rows []row, err error) {
	output, err := exec.Command("go", "test", "./internal/tools", "-run=^$", "-bench=^BenchmarkWebFetch$").CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("BenchmarkWebFetch: %w: %s", err, output)
	}
	pattern := regexp.MustCompile(`(\d+)KB/tool\S*\s+\d+\s+(\d+) ns/op\n.*KB/parser\S*\s+\d+\s+(\d+) ns/op`)
	for _, match := range pattern.FindAllStringSubmatch(string(output), -1) {
		toolTime, _ := time.ParseDuration(match[2] + "ns") // the pattern admits only digits
		parserTime, _ := time.ParseDuration(match[3] + "ns")
		rows = append(rows, row{"WebFetch of all parts of a " + match[1] + " KB page, in memory", toolTime, "downloading and parsing it", parserTime, 0})
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("BenchmarkWebFetch printed no results: %s", output)
	}
	return rows, nil
}

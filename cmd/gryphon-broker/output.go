package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"gryphon/internal/base/textfmt"
)

// printListing prints value as JSON if --json was given, and otherwise rows as a table.
func printListing(cmd *cobra.Command, value any, rows [][]string) error {
	if getBoolFlag(cmd, "json") {
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = strings.ReplaceAll(textfmt.EscapeControlCharsInLine(cell), "\t", " ")
		}
		fmt.Fprintln(table, strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return out.Flush()
}

// printLine writes one line to stdout, with its control characters escaped.
func printLine(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.OutOrStdout(), textfmt.EscapeControlCharsInLine(fmt.Sprintf(format, args...)))
}

// printNotice is printLine for stderr.
func printNotice(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), textfmt.EscapeControlCharsInLine(fmt.Sprintf(format, args...)))
}

func formatLocalTime(t time.Time) string { return t.Local().Format(time.DateTime) }

package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"gryphon/internal/base/textfmt"
	"gryphon/internal/config"
	"gryphon/internal/importer"
	"gryphon/internal/slash"
)

func newImportCommand() *cobra.Command {
	var acceptedIDs []string
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Bring over the original plugin's settings, rules, keys, chats, tags and skills",
		Long: `Bring over the original plugin's settings, rules, keys, chats, tags and skills.
Whatever would loosen the guard, start a program, replace a key or change the original's
files is asked first. Without a terminal it is left out, unless --accept names it.`,
		Example: `  gryphon-broker import --vault ~/Notes --dry-run
  gryphon-broker import --vault ~/Notes
  gryphon-broker import --accept mode=safe`,
		Args: cobra.NoArgs,
		RunE: withVault(func(cmd *cobra.Command, vaultPaths config.VaultPaths, _ []string) error {
			plan, err := importer.Prepare(vaultPaths, slash.ListReservedNames())
			switch {
			case errors.Is(err, importer.ErrNothing):
				return fmt.Errorf("%w. Name the vault with --vault", err)
			case err != nil:
				return err
			case getBoolFlag(cmd, "dry-run"):
				return printImportPlan(cmd, plan)
			}
			return applyImport(cmd, plan, acceptedIDs)
		}),
	}
	cmd.Flags().StringArrayVar(&acceptedIDs, "accept", nil, "say yes to the question with this `ID`, as --dry-run shows it")
	cmd.Flags().Bool("dry-run", false, "show what would be done, and do nothing")
	return addVaultFlags(cmd)
}

func printImportPlan(cmd *cobra.Command, plan *importer.Plan) error {
	if getBoolFlag(cmd, "json") {
		return printListing(cmd, plan, nil)
	}
	automatic := slices.DeleteFunc(slices.Clone(plan.Changes), func(c importer.Change) bool { return c.Concern != "" })
	printLine(cmd, "From %s", strings.Join(plan.Sources, ", "))
	printSection(cmd, "Would do", automatic, formatChange)
	printSection(cmd, "Would ask", plan.Questions(), formatQuestion)
	printSection(cmd, "Cannot be carried over", plan.Left, formatLeftover)
	printSection(cmd, "Cannot be read", plan.Failed, formatLeftover)
	return nil
}

func applyImport(cmd *cobra.Command, plan *importer.Plan, acceptedIDs []string) error {
	answers, err := readImportAnswers(cmd, plan.Questions(), acceptedIDs)
	if err != nil {
		return err
	}
	report := plan.Apply(answers)
	if getBoolFlag(cmd, "json") {
		err = printListing(cmd, report, nil)
	} else {
		printLine(cmd, "From %s", strings.Join(report.Sources, ", "))
		if len(report.Done) == 0 {
			fmt.Fprintln(cmd.OutOrStdout(), "\nNothing new was imported.")
		}
		printSection(cmd, "Done", report.Done, formatChange)
		printSection(cmd, "Not done without your yes (import again in a terminal, or add --accept ID)",
			report.Declined, formatQuestion)
		printSection(cmd, "Not carried over", report.Left, formatLeftover)
	}
	for _, failure := range report.Failed {
		printNotice(cmd, "gryphon-broker: %s", formatLeftover(failure))
	}
	if len(report.Failed) > 0 {
		return errors.New("the import is incomplete; correct these errors and import again")
	}
	return err
}

// readImportAnswers accepts acceptedIDs, and prompts for the other questions if stdin is a terminal.
func readImportAnswers(cmd *cobra.Command, questions []importer.Change, acceptedIDs []string) (map[string]bool, error) {
	answers := map[string]bool{}
	for _, id := range acceptedIDs {
		answers[id] = true
		if !slices.ContainsFunc(questions, func(q importer.Change) bool { return q.ID == id }) {
			printNotice(cmd, "There is no open question %s; --dry-run lists them.", id)
		}
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return answers, nil
	}
	stdin := bufio.NewReader(os.Stdin)
	for _, question := range questions {
		if answers[question.ID] {
			continue
		}
		printNotice(cmd, "%s?", question.Text)
		fmt.Fprintf(cmd.ErrOrStderr(), "  %s [y/N] ", textfmt.EscapeControlCharsInLine(question.Why))
		line, err := stdin.ReadString('\n')
		if err != nil {
			return nil, errors.New("cancelled; nothing was imported")
		}
		answers[question.ID] = slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(line)))
	}
	return answers, nil
}

func printSection[T any](cmd *cobra.Command, title string, items []T, format func(T) string) {
	if len(items) > 0 {
		fmt.Fprintf(cmd.OutOrStdout(), "\n%s:\n", title)
	}
	for _, item := range items {
		printLine(cmd, "  %s", format(item))
	}
}

func formatChange(c importer.Change) string { return c.Text }

func formatQuestion(c importer.Change) string { return c.Text + ". " + c.Why + " (ID: " + c.ID + ")" }

func formatLeftover(leftover importer.Leftover) string { return leftover.What + ": " + leftover.Why }

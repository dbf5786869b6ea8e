package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gryphon/internal/config"
	"gryphon/internal/keys"
)

func newKeysCommand() *cobra.Command {
	names := strings.Join(keys.Names, "|")
	cmd := &cobra.Command{
		Use:     "keys",
		Short:   "Store API keys on this device",
		Example: "  gryphon-broker keys set anthropic\n  gryphon-broker keys list",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	addSubcommand(cmd, "list", "Show where each key comes from, never the key itself", "list", cobra.NoArgs, listKeys).
		Flags().Bool("json", false, "print JSON")
	addSubcommand(cmd, "set "+names, "Store a key, typed at a hidden prompt or read from standard input",
		"set anthropic\n  pass show openai | gryphon-broker keys set openai", nil, withKeyName(setKey))
	addSubcommand(cmd, "remove "+names, "Forget a stored key", "remove brave", nil, withKeyName(removeKey))
	return cmd
}

// withKeyName never prints an invalid argument, which may be a key.
func withKeyName(run func(out io.Writer, store keys.Store, name string) error) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 || !slices.Contains(keys.Names, args[0]) {
			return newUsageError("give only the service's name (%s); "+
				"a key is never an argument, where other programs could see it", strings.Join(keys.Names, ", "))
		}
		device, err := config.GetUserDirectories()
		if err != nil {
			return err
		}
		return run(cmd.OutOrStdout(), keys.Open(device), args[0])
	}
}

func setKey(out io.Writer, store keys.Store, name string) error {
	key, err := readKey(name)
	var location string
	if err == nil {
		location, err = store.Set(name, string(key))
	}
	if err != nil {
		return fmt.Errorf("nothing was stored: %w", err)
	}
	if location == keys.InFile {
		location = store.Path + ", which only you can read"
	}
	_, err = fmt.Fprintf(out, "Stored the %s key in %s.\n", name, location)
	return err
}

func readKey(name string) ([]byte, error) {
	stdin := int(os.Stdin.Fd())
	if !term.IsTerminal(stdin) {
		return io.ReadAll(transform.NewReader(io.LimitReader(os.Stdin, 64<<10), unicode.BOMOverride(transform.Nop)))
	}
	// In raw mode Ctrl-C raises no signal, so the deferred Restore always runs.
	state, err := term.MakeRaw(stdin)
	if err != nil {
		return nil, err
	}
	defer func() { _ = term.Restore(stdin, state) }() // fails only if the terminal was closed
	key, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "").ReadPassword("Paste the " + name + " key (it stays hidden): ")
	if errors.Is(err, io.EOF) {
		err = errors.New("cancelled")
	}
	return []byte(key), err
}

func removeKey(out io.Writer, store keys.Store, name string) error {
	isRemoved, err := store.Remove(name)
	if err != nil {
		return err
	}
	message := "Removed the " + name + " key."
	if !isRemoved {
		message = "No " + name + " key is stored."
	}
	variable, err := store.Where(name)
	if variable != "" {
		message += " The one in " + variable + " applies."
	}
	fmt.Fprintln(out, message)
	return err
}

func listKeys(cmd *cobra.Command, _ []string) error {
	device, err := config.GetUserDirectories()
	if err != nil {
		return err
	}
	sources := map[string]string{}
	for _, name := range keys.Names {
		if sources[name], err = keys.Open(device).Where(name); err != nil {
			return err
		}
	}
	if getBoolFlag(cmd, "json") {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(sources)
	}
	for _, name := range keys.Names {
		printLine(cmd, "%-10s %s", name, cmp.Or(sources[name], "none"))
	}
	return nil
}

package provider

import (
	"flag"
	"fmt"
	"go/format"
	"os"
	"slices"
	"strings"
	"testing"

	"gryphon/internal/testenv"
)

var shouldUpdate = flag.Bool("update", false, "regenerate "+providerInfoPath)

const providerInfoPath = "../base/providerinfo/providers.gen.go"

const providerInfoFormat = `// Code generated from provider.GetTable by "make generate". DO NOT EDIT.

// Package providerinfo repeats data of the provider table for the layers that cannot import it.
package providerinfo

// CLINames lists the CLI providers.
var CLINames = %#v

// APINames lists the API providers.
var APINames = %#v

// CredentialVariables lists the environment variables that hold a credential of any provider.
var CredentialVariables = %#v

// InstructionFiles lists the patterns of the vault files that any provider loads before the first prompt.
var InstructionFiles = %#v

// ListKeyVariables returns the environment variables that hold the key of an API provider, in order of precedence.
func ListKeyVariables(name string) []string {
	switch name {
	%s}
	return nil
}
`

func appendUnique(list []string, values ...string) []string {
	for _, value := range values {
		if !slices.Contains(list, value) {
			list = append(list, value)
		}
	}
	return list
}

func generateProviderInfo(table Table) ([]byte, error) {
	var credentialVariables, instructionFiles []string
	var cases strings.Builder
	for _, p := range table {
		if p.Kind == CLI {
			credentialVariables = appendUnique(credentialVariables, p.CLIVendor.KeyVariables...)
			instructionFiles = appendUnique(instructionFiles, p.CLIVendor.InstructionFiles...)
			continue
		}
		credentialVariables = appendUnique(credentialVariables, p.APIVendor.KeyVariables...)
		instructionFiles = appendUnique(instructionFiles, p.APIVendor.InstructionFile)
		fmt.Fprintf(&cases, "case %q:\nreturn %#v\n", p.Name, p.APIVendor.KeyVariables)
	}
	return format.Source(fmt.Appendf(nil, providerInfoFormat,
		table.ListNames(CLI), table.ListNames(API), credentialVariables, instructionFiles, cases.String()))
}

func TestProviderInfoIsCurrent(t *testing.T) {
	expected, err := generateProviderInfo(GetTable())
	testenv.Must(t, err)
	if *shouldUpdate {
		testenv.Must(t, os.WriteFile(providerInfoPath, expected, 0o644))
	}
	actual, err := os.ReadFile(providerInfoPath)
	testenv.Must(t, err)
	if strings.ReplaceAll(string(actual), "\r\n", "\n") != string(expected) {
		t.Errorf("%s differs from GetTable; run 'make generate'", providerInfoPath)
	}
}

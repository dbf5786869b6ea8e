package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"testing"

	_ "gryphon/internal/acp" // a change of it or of wire invalidates the cached test result
	"gryphon/internal/testenv"
)

func TestGeneratedFileIsCurrent(t *testing.T) {
	path, expected, err := generateProtocol()
	testenv.Must(t, err)
	actual, err := os.ReadFile(path)
	testenv.Must(t, err)
	if string(actual) != expected {
		t.Errorf("%s differs from the Go types; run 'make generate'", outputFile)
	}
}

func translateSource(t *testing.T, source string) (string, error) {
	t.Helper()
	fileSet := token.NewFileSet()
	file, err := parser.ParseFile(fileSet, "wire.go", "package wire\n"+source, parser.ParseComments)
	testenv.Must(t, err)
	wire, err := new(types.Config).Check("wire", fileSet, []*ast.File{file}, nil)
	testenv.Must(t, err)
	translator := newTranslator(wire, []*ast.File{file})
	output := translator.translateDeclarations()
	return output, translator.err
}

func TestTypesFollowTheirJSONEncoding(t *testing.T) {
	actual, err := translateSource(t, `
const MaxSize = 2
// Color is an enum.
type Color string
const Red, Blue Color = "red", "blue"
type base struct { ID int "json:\"id\"" }
type Shape struct {
	base
	Colors  []Color         "json:\"colors\"" // in order
	Parent  *Shape          "json:\"parent\""
	Child   *Shape          "json:\"child,omitempty\""
	Flags   map[string]bool "json:\"flags,omitzero\""
	Data    []byte          "json:\"data\""
	Skipped int             "json:\"-\""
	private int
}`)
	testenv.Must(t, err)
	testenv.AssertEqual(t, "output", actual, `
/** Color is an enum. */
export type Color = "blue" | "red";

export const MAX_SIZE = 2;

export interface Shape {
  id: number;
  /** in order */
  colors: Color[];
  parent: Shape | null;
  child?: Shape;
  flags?: Record<string, boolean>;
  data: string;
}
`)
}

func TestUntranslatableFieldIsAnError(t *testing.T) {
	for field, expected := range map[string]string{
		"Name string":               "field Name has no name in its json tag",
		`Run func() "json:\"run\""`: "type func() has no TypeScript equivalent",
	} {
		if _, err := translateSource(t, "type T struct { "+field+" }"); err == nil || err.Error() != expected {
			t.Errorf("%s: error is %v, expected %q", field, err, expected)
		}
	}
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strings"
)

const sdkPackage = "github.com/coder/acp-go-sdk"

// translator converts Go types to the TypeScript types of their encoding/json form.
type translator struct {
	wire       *types.Package
	names      map[types.Type]string // the types and aliases that wire exports
	comments   map[token.Pos]string  // by the position of the declared name
	sdkImports map[string]bool
	err        error
}

func newTranslator(wire *types.Package, files []*ast.File) *translator {
	t := &translator{wire, map[types.Type]string{}, map[token.Pos]string{}, map[string]bool{}, nil}
	for _, name := range wire.Scope().Names() {
		if object, isType := wire.Scope().Lookup(name).(*types.TypeName); isType && object.Exported() {
			t.names[types.Unalias(object.Type())] = name
		}
	}
	for _, file := range files {
		var declarationComment string
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.GenDecl:
				declarationComment = node.Doc.Text()
			case *ast.TypeSpec:
				t.comments[node.Pos()] = cmp.Or(node.Doc.Text(), declarationComment)
			case *ast.ValueSpec:
				t.comments[node.Pos()] = cmp.Or(node.Doc.Text(), declarationComment)
			case *ast.Field:
				t.comments[node.Pos()] = node.Doc.Text() + node.Comment.Text()
			}
		}
	}
	return t
}

func (t *translator) addError(format string, arguments ...any) {
	t.err = errors.Join(t.err, fmt.Errorf(format, arguments...))
}

func (t *translator) formatComment(object types.Object, indent string) string {
	words := strings.Fields(t.comments[object.Pos()])
	if len(words) == 0 {
		return ""
	}
	return indent + "/** " + strings.ReplaceAll(strings.Join(words, " "), "*/", `*\/`) + " */\n"
}

// translateType returns the name of goType if wire or the SDK exports one, and otherwise its definition.
func (t *translator) translateType(goType types.Type, indent string) string {
	goType = types.Unalias(goType)
	if name, isDeclared := t.names[goType]; isDeclared {
		return name
	}
	return t.translateDefinition(goType, indent)
}

func (t *translator) translateDefinition(goType types.Type, indent string) string {
	if named, isNamed := goType.(*types.Named); isNamed {
		object := named.Obj()
		switch literals := t.listConstants(named); {
		case object.Pkg().Path() == sdkPackage:
			t.sdkImports[object.Name()] = true
			return object.Name()
		case hasMethod(named, "MarshalText"):
			return "string"
		case hasMethod(named, "MarshalJSON"):
			return "unknown"
		case len(literals) > 0:
			return strings.Join(literals, " | ")
		}
	}
	switch underlying := goType.Underlying().(type) {
	case *types.Basic:
		switch info := underlying.Info(); {
		case info&types.IsBoolean != 0:
			return "boolean"
		case info&types.IsString != 0:
			return "string"
		case info&(types.IsInteger|types.IsFloat) != 0:
			return "number"
		}
	case *types.Pointer:
		return t.translateType(underlying.Elem(), indent) + " | null"
	case *types.Slice:
		element := t.translateType(underlying.Elem(), indent)
		if types.Identical(underlying.Elem(), types.Typ[types.Byte]) {
			return "string" // base64
		} else if strings.Contains(element, "|") {
			element = "(" + element + ")"
		}
		return element + "[]"
	case *types.Map:
		return "Record<string, " + t.translateType(underlying.Elem(), indent) + ">"
	case *types.Interface:
		return "unknown"
	case *types.Struct:
		if fields := t.translateFields(underlying, indent+"  "); fields != "" {
			return "{\n" + fields + indent + "}"
		}
		return "Record<string, never>"
	}
	t.addError("type %s has no TypeScript equivalent", goType)
	return "never"
}

// translateFields flattens embedded structs, as encoding/json does.
func (t *translator) translateFields(structType *types.Struct, indent string) (lines string) {
	for index := range structType.NumFields() {
		field := structType.Field(index)
		name, options, _ := strings.Cut(reflect.StructTag(structType.Tag(index)).Get("json"), ",")
		embedded, isStruct := field.Type().Underlying().(*types.Struct)
		switch {
		case field.Embedded() && isStruct && name == "":
			lines += t.translateFields(embedded, indent)
		case !field.Exported() || name == "-":
		case name == "":
			t.addError("field %s has no name in its json tag", field.Name())
		default:
			fieldType := field.Type()
			if strings.Contains(options, "omit") {
				name, fieldType = name+"?", dereference(fieldType)
			}
			lines += t.formatComment(field, indent) + indent + name + ": " + t.translateType(fieldType, indent) + ";\n"
		}
	}
	return lines
}

// listConstants returns the quoted values of the exported constants of a string type, from its package and from wire.
func (t *translator) listConstants(named *types.Named) (literals []string) {
	for _, scope := range []*types.Scope{named.Obj().Pkg().Scope(), t.wire.Scope()} {
		for _, name := range scope.Names() {
			object, isConstant := scope.Lookup(name).(*types.Const)
			if isConstant && object.Exported() && types.Identical(object.Type(), named) &&
				types.Identical(named.Underlying(), types.Typ[types.String]) {
				literals = append(literals, object.Val().ExactString())
			}
		}
	}
	slices.Sort(literals)
	return slices.Compact(literals)
}

func hasMethod(goType types.Type, name string) bool {
	return types.NewMethodSet(types.NewPointer(goType)).Lookup(nil, name) != nil
}

func dereference(goType types.Type) types.Type {
	if pointer, isPointer := goType.(*types.Pointer); isPointer {
		return pointer.Elem()
	}
	return goType
}

// Package syntax parses PowerShell into a tree. It follows the language's own
// split into command mode and expression mode, and refuses what it does not
// know, such as classes and workflows.
package syntax

import (
	"errors"
	"fmt"
)

// Kind says what a Node is, and so what its Text and Kids hold.
type Kind uint8

// The kinds of node.
const (
	Block      Kind = iota // statements
	Chain                  // pipelines joined by && or ||
	Pipeline               // stages; Text is "&" for a background job
	Command                // the name, then arguments; Text is "&", "." or ""
	Parameter              // Text is the name without its dash; the kid is a value after ":"
	Verbatim               // Text follows --%
	Redirected             // a stage, then its Redirects
	Redirect               // Text is the operator; the kid is the file, if it has one
	Assign                 // target and value; Text is the operator
	If                     // condition and body in turns, then perhaps an else body
	Loop                   // parts that run any number of times
	ForEach                // collection and body; Text is the variable
	Switch                 // subject, then condition and body in turns; Text is "file" for -File
	Try                    // parts that may each stop early or never run
	Function               // a Script; Text is the name
	Jump                   // return, break and the like in Text; the kid is its operand

	Literal  // Text was quoted
	Bare     // Text was not
	Number   // Text as written
	Template // parts of an expandable string; Text is "bare" if it was not quoted
	Variable // Text is the name with its scope or drive
	Splat    // Text is the variable
	List     // elements joined by commas
	Group    // statements in ( ), $( ) or @( ); Text is the opening
	Script   // a script block: its Params, then a Block
	Param    // Text is the name; kids are a default value or nil, then Types
	Table    // key and value in turns
	Type     // Text is the name; kids are an attribute's arguments
	Cast     // a Type and its operand
	Unary    // Text is the operator
	Binary   // an operand, then Operators
	Operator // Text is the operator; the kid is its right side
	Access   // an operand, then Members, Methods and Indexes
	Member   // Text is "." or "::"; the kid is the name
	Method   // like Member, then the arguments
	Index    // the kid is the subscript
)

// Node is one construct.
type Node struct {
	Kind Kind
	Text string
	Kids []*Node
}

// ErrTooDeep reports code that is nested past the limit given to Parse.
var ErrTooDeep = errors.New("nested too deeply")

// Parse returns the Script that code is. It takes time in proportion to the code's length.
func Parse(code string, maxDepth int) (*Node, error) {
	p := &parser{src: []rune(code), remainingDepth: maxDepth}
	script := p.scriptBody(eof)
	return script, p.err
}

// parser stops at its first error by jumping to the end of the source.
type parser struct {
	src            []rune
	at             int
	remainingDepth int // levels of nesting left
	err            error
}

func node(kind Kind, text string, kids ...*Node) *Node { return &Node{kind, text, kids} }

func (n *Node) add(kids ...*Node) { n.Kids = append(n.Kids, kids...) }

func (p *parser) stop(err error) *Node {
	if p.err == nil {
		p.err = err
	}
	p.at = len(p.src)
	return node(Block, "")
}

func (p *parser) fail(expected string) *Node {
	if p.err != nil {
		return p.stop(p.err)
	}
	if p.at >= len(p.src) {
		return p.stop(fmt.Errorf("expected %s at the end", expected))
	}
	return p.stop(fmt.Errorf("expected %s at %q", expected, string(p.src[p.at:min(p.at+20, len(p.src))])))
}

// nest must be paired with a deferred unnest.
func (p *parser) nest() {
	if p.remainingDepth--; p.remainingDepth < 0 {
		p.stop(ErrTooDeep)
	}
}

func (p *parser) unnest() { p.remainingDepth++ }

// Package wire declares what Gryphon adds to the Agent Client Protocol: the parameters and results
// of the _gryphon/ methods, and the values of _meta. 'make generate' translates every exported type
// to TypeScript. A slice or map without omitempty must not be nil, since its TypeScript type has no null.
package wire

//go:generate go run gryphon/scripts/tsgen

// Empty is the parameters or the result of a method that has none.
type Empty struct{}

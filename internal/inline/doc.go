// Package inline rewrites a selection of a note, or writes text at its cursor, with one query without tools.
// It proposes changes and writes no file: the editor applies them when the user accepts.
package inline

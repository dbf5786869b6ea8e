// Package vault knows a vault as a directory of someone's files: how to walk it
// quickly (Walk), replace a file without harming it (WriteFile), read text as
// people save it (Text), and follow links as Obsidian does (Index).
package vault

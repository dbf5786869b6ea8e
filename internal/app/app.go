// Package app implements each use case once, with typed requests and results. The cobra
// commands, the slash commands and the ACP methods parse input, call it and format the result.
package app

// Version is the version of the broker and the plugin.
const Version = "0.1.0"

// Package e2e holds the end-to-end tests: the built broker and hook, the real pinned CLIs and a scripted model. They
// assert on the files on disk and on the requests that the model received. The scenarios in provider_*_test.go run on
// every provider.
package e2e

package testenv

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
)

// Timeout is the longest that a test waits for an event. It allows for a vendor CLI that starts on a loaded machine.
const Timeout = 60 * time.Second

const maxPollInterval = 20 * time.Millisecond

// Must stops the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// AssertEqual fails the test unless actual is deeply equal to expected. The failure message starts with name.
func AssertEqual[T any](t testing.TB, name string, actual, expected T) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("%s:\n     got %#v\nexpected %#v", name, actual, expected)
	}
}

// AssertContains fails the test for each of parts that is not a substring of text.
func AssertContains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("expected substring %q in %.4000q", part, text)
		}
	}
}

// AssertNotContains fails the test for each of parts that is a substring of text.
func AssertNotContains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("unexpected substring %q in %.4000q", part, text)
		}
	}
}

// AssertFileContent fails the test unless the file at path is readable and its content equals expected.
func AssertFileContent(t testing.TB, path, expected string) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Errorf("expected content %.4000q: %v", expected, err)
	} else if string(content) != expected {
		t.Errorf("content of %s:\n     got %.4000q\nexpected %.4000q", path, content, expected)
	}
}

// WaitUntil polls condition until it returns true, and stops the test if Timeout elapses first.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	if !PollUntil(Timeout, condition) {
		t.Fatalf("timed out after %s waiting for: %s", Timeout, description)
	}
}

// PollUntil reports whether condition returned true before timeout elapsed. Unlike WaitUntil, any goroutine may call it.
func PollUntil(timeout time.Duration, condition func() bool) bool {
	deadline := time.Now().Add(timeout)
	for interval := time.Millisecond; !condition(); interval = min(2*interval, maxPollInterval) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(interval)
	}
	return true
}

package testkit

import (
	"bytes"
	"runtime/debug"
	"testing"
)

// OnTestGoroutine requires that it is called on the goroutine that runs the test.
func OnTestGoroutine(t *testing.T) {
	if !bytes.Contains(debug.Stack(), []byte("testing.tRunner")) {
		t.Error("a call came from another goroutine")
	}
}

// Package clitest runs the examples in tests and reads their output.
package clitest

import (
	"encoding/csv"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/examples/internal/cli"
	"github.com/rff/rff/examples/internal/input"
)

// Output returns what a successful run prints to stdout.
func Output(t *testing.T, run cli.Run, args ...string) string {
	t.Helper()
	var stdout strings.Builder
	if err := run(args, &stdout, io.Discard); err != nil {
		t.Fatalf("%q: %v", args, err)
	}
	return stdout.String()
}

// Fails checks that a run returns an error containing want, before any output.
func Fails(t *testing.T, run cli.Run, want string, args ...string) {
	t.Helper()
	var stdout strings.Builder
	if err := run(args, &stdout, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%q: error = %v, want one containing %q", args, err, want)
	}
	if stdout.Len() > 0 {
		t.Errorf("%q printed before it failed:\n%s", args, &stdout)
	}
}

// Contains checks that out has each of the wanted strings.
func Contains(t *testing.T, out string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in:\n%s", want, out)
		}
	}
}

// Numbers returns the numbers of the first match in out of a regular expression,
// in which each # stands for a number with any spaces before it.
func Numbers(t *testing.T, out, pattern string) []float64 {
	t.Helper()
	match := regexp.MustCompile("(?m)" + strings.ReplaceAll(pattern, "#", ` *(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)\b`)).FindStringSubmatch(out)
	if match == nil {
		t.Fatalf("no %q in:\n%s", pattern, out)
	}
	numbers := make([]float64, len(match)-1)
	for i, s := range match[1:] {
		var err error
		if numbers[i], err = strconv.ParseFloat(s, 64); err != nil {
			t.Fatal(err)
		}
	}
	return numbers
}

// File returns the path of a new temporary file with the given content.
func File(t *testing.T, content string) string {
	t.Helper()
	return NamedFile(t, "file", content)
}

// NamedFile is File with a name of the caller's choice.
func NamedFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// CSV is File for n rows of numbers, after a header unless that is nil.
func CSV(t *testing.T, header []string, n int, row func(i int) []float64) string {
	t.Helper()
	var records [][]string
	if header != nil {
		records = append(records, header)
	}
	for i := range n {
		var cells []string
		for _, v := range row(i) {
			cells = append(cells, strconv.FormatFloat(v, 'g', -1, 64))
		}
		records = append(records, cells)
	}
	var text strings.Builder
	if err := csv.NewWriter(&text).WriteAll(records); err != nil {
		t.Fatal(err)
	}
	return File(t, text.String())
}

// ReadNumbers reads a file in which every column is numbers.
func ReadNumbers(path string) (names []string, x *mat.Dense, err error) {
	t, err := input.Options{}.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	names, rows, _, err := t.Numbers(t.AllBut())
	return names, mat.NewDense(len(rows), len(t.Names), slices.Concat(rows...)), err
}

// Package testkit holds what the tests of several packages share.
package testkit

import (
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// Must returns v, and panics on an error.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Err returns the error of a call.
func Err[T any](_ T, err error) error { return err }

// Is requires err to wrap want, and to mention each of the words.
func Is(t testing.TB, err, want error, words ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
		return
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("error %q does not mention %q", err, word)
		}
	}
}

// Near requires |got - want| <= tolerance.
func Near(t testing.TB, what string, got, want, tolerance float64) {
	t.Helper()
	if got != want && !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.17g, want %.17g within %.2g", what, got, want, tolerance)
	}
}

// Close requires equal shapes, and every element within tolerance.
func Close(t testing.TB, what string, got, want mat.Matrix, tolerance float64) {
	t.Helper()
	var diff mat.Dense
	diff.Sub(got, want)
	for _, v := range diff.RawMatrix().Data {
		if !(math.Abs(v) <= tolerance) {
			t.Errorf("%s is off by %.3g, over %.2g", what, v, tolerance)
			return
		}
	}
}

// Rand returns a seeded generator.
func Rand(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

// Normal returns a matrix of standard normal draws.
func Normal(seed uint64, rows, cols int) *mat.Dense {
	rnd, data := Rand(seed), make([]float64, rows*cols)
	for i := range data {
		data[i] = rnd.NormFloat64()
	}
	return mat.NewDense(rows, cols, data)
}

// Dense returns a matrix of the given rows.
func Dense(rows ...[]float64) *mat.Dense {
	m := mat.NewDense(len(rows), len(rows[0]), nil)
	for i, row := range rows {
		m.SetRow(i, row)
	}
	return m
}

// Opaque hides everything about a matrix but mat.Matrix.
type Opaque struct{ mat.Matrix }

// Allocated returns the bytes that f allocates. Like testing.AllocsPerRun it uses one
// CPU, since a sync.Pool makes another value for each CPU that a goroutine moves to.
func Allocated(f func()) uint64 {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// JSON decodes a file.
func JSON[T any](path string) (v T) {
	if err := json.Unmarshal(Must(os.ReadFile(path)), &v); err != nil {
		panic(err)
	}
	return v
}

// records reads the rows of a file in the folder named by RFF_DATA, and skips the test if there is none.
func records(t testing.TB, name string) [][]string {
	t.Helper()
	dir := os.Getenv("RFF_DATA")
	if dir == "" {
		t.Skip("real data is not here: RFF_DATA is not set")
	}
	f := Must(os.Open(filepath.Join(dir, name+".csv.gz")))
	defer func() { _ = f.Close() }()
	return Must(csv.NewReader(Must(gzip.NewReader(f))).ReadAll())[1:]
}

// Data reads a public data set, such as "adult-train", from the folder named by
// RFF_DATA, and skips the test if there is none. y is the last column.
func Data(t testing.TB, name string) (x, y *mat.Dense) {
	t.Helper()
	records := records(t, name)
	n, d := len(records), len(records[0])-1
	all := mat.NewDense(n, d+1, nil)
	for i, record := range records {
		for j, field := range record {
			all.Set(i, j, Must(strconv.ParseFloat(field, 64)))
		}
	}
	return mat.DenseCopyOf(all.Slice(0, n, 0, d)), mat.DenseCopyOf(all.Slice(0, n, d, d+1))
}

// SkipUnlessLong skips a study, or a further case of one, unless RFF_LONG is set.
func SkipUnlessLong(t testing.TB) {
	t.Helper()
	if os.Getenv("RFF_LONG") == "" {
		t.Skip("a long study: RFF_LONG is not set")
	}
}

// Sweep runs a subtest for each value, named by what and the value. All but the first quick of them need RFF_LONG.
func Sweep[T any](t *testing.T, what string, values []T, quick int, test func(t *testing.T, value T)) {
	t.Helper()
	for i, value := range values {
		t.Run(fmt.Sprint(what, " ", value), func(t *testing.T) {
			if i >= quick {
				SkipUnlessLong(t)
			}
			test(t, value)
		})
	}
}

// Seeds returns the first n seeds, for a Sweep.
func Seeds(n int) []uint64 {
	seeds := make([]uint64, n)
	for i := range seeds {
		seeds[i] = uint64(i)
	}
	return seeds
}

package main

import (
	"bytes"
	"compress/gzip"
	"flag"
	"math"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/learn"
)

func TestMain(m *testing.M) {
	flag.Parse()
	beam.Init()
	os.Exit(m.Run())
}

// needPrism ends the test unless Prism, which listens on every interface, can
// be reached through loopback alone.
func needPrism(t *testing.T) {
	t.Helper()
	interfaces, err := net.Interfaces()
	const want = net.FlagLoopback | net.FlagUp
	if err == nil && len(interfaces) == 1 && interfaces[0].Flags&want == want {
		return
	}
	const why = "Prism needs a network namespace whose only interface is loopback, and up; see docs/beam.md"
	if _, required := os.LookupEnv("RFF_BEAM_REQUIRED"); required {
		t.Fatal(why)
	}
	t.Skip(why)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("error = %v, want one with %q", err, part)
		}
	}
}

func write(t *testing.T, dir, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	check(t, os.WriteFile(path, data, 0o600))
	return path
}

func gzipped(t *testing.T, data []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(data)
	check(t, err)
	check(t, w.Close())
	return out.Bytes()
}

// wantOnly checks that path holds data, and that its folder holds nothing else.
func wantOnly(t *testing.T, path string, data []byte) {
	t.Helper()
	got, err := os.ReadFile(path)
	check(t, err)
	if !bytes.Equal(got, data) {
		t.Errorf("%s holds %.40q, want %.40q", path, got, data)
	}
	wantEntries(t, filepath.Dir(path), 1)
}

func wantEntries(t *testing.T, dir string, n int) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	if len(entries) != n {
		t.Errorf("%s holds %v, want %d files", dir, entries, n)
	}
}

// smallJob returns a job that draws smallMap, on the shards part-* of dir.
func smallJob(t *testing.T, dir string) config {
	return config{
		input: filepath.Join(dir, "part-*"), output: filepath.Join(t.TempDir(), "model.rff"),
		lengthScale: 1.5, frequencies: 32, seed: 7, alphas: []float64{0.1},
	}
}

func smallMap(t *testing.T) (m *rff.FeatureMap, saved []byte) {
	t.Helper()
	m, err := rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 1.5}, InputDim: 3, NumFrequencies: 32, Seed: 7})
	check(t, err)
	saved, err = m.MarshalBinary()
	check(t, err)
	return m, saved
}

func loadModel(t *testing.T, path string) *learn.Regressor {
	t.Helper()
	data, err := readFile(t.Context(), path)
	check(t, err)
	model := new(learn.Regressor)
	check(t, model.UnmarshalBinary(data))
	return model
}

// wantRidge checks that model predicts on testX as FitRidge does at alpha 0.1.
func wantRidge(t *testing.T, model *learn.Regressor, m rff.Transformer, x, y, testX *mat.Dense) {
	t.Helper()
	single, err := learn.FitRidge(t.Context(), m, x, y, learn.Options{Alphas: []float64{0.1}, Solver: learn.SolverDirect})
	check(t, err)
	want, err := single.Predict(nil, testX)
	check(t, err)
	got, err := model.Predict(nil, testX)
	check(t, err)
	diff := distance(got, want, math.Inf(1))
	t.Logf("largest difference from FitRidge: %.1e", diff)
	if !(diff <= 1e-8) {
		t.Error("want at most 1e-8")
	}
}

package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/benchmarks/internal/dataset"
	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

// The contestants of the defaults job. Each name is also the figure of its time, and starts that of its loss.
const (
	sklearn64 = "scikit-learn"
	sklearn32 = "in float32"
	ours      = "rff"
)

// lossSlack is the multiple of scikit-learn's test loss that a default fit may have.
const lossSlack = 1.01

// defaultsJob fits on one thread, with no solver or tolerance set on either side.
var defaultsJob = job{
	name: "defaults", budget: 1, run: runDefaults,
	tables: []table{{"defaults", report.Table{
		Labels: []string{"fit", "n, d, F"},
		Columns: slices.Concat(report.Times(sklearn64, sklearn32, revision, ours), []report.Column{
			report.Ratio("ratio", ours, sklearn64), report.Ratio("ratio to float32", ours, sklearn32),
			report.Show(sklearn64+" loss", lossDigits), report.Show(sklearn32+" loss", lossDigits),
			report.Show(revision+" loss", lossDigits), report.Show(ours+" loss", lossDigits),
		}),
	}}},
}

func lossDigits(v float64) string { return fmt.Sprintf("%#.4g", v) }

// A defaultFit is a method of the worker and of scikit-learn, on generated rows.
type defaultFit struct {
	name, method, variant string
	shape
	alpha   float64 // 0 is searched
	classes int
	rows    dataset.Generator // nil is dataset.Smooth, or for classes dataset.Clusters
}

var defaultFits = []defaultFit{
	{name: "ridge", method: "ridge", shape: shape{300000, 20, 1024}, alpha: 1},
	{name: "ridge", method: "ridge", shape: shape{30000, 30, 4096}, alpha: 1},
	{name: "ridge searched", method: "ridge", variant: "eight alphas", shape: shape{16000, 30, 3072}},
	{name: "ridge searched", method: "ridge", variant: "eight alphas", shape: shape{3000, 10, 1024}},
	{name: "noiseless ridge", method: "ridge", shape: shape{30000, 3, 1024}, alpha: 1e-6, rows: nearlyNoiseless},
	{name: "noiseless ridge searched", method: "ridge", shape: shape{4000, 1, 512}, rows: nearlyNoiseless},
	{name: "2 classes", method: "probabilities", shape: shape{50000, 30, 1024}, alpha: 1, classes: 2},
	{name: "60 classes", method: "probabilities", shape: shape{6000, 256, 2048}, alpha: 1, classes: 60},
	{name: "20 classes searched", method: "probabilities", shape: shape{3000, 128, 1024}, classes: 20},
	{name: "nystroem", method: "draw", variant: "Nystroem", shape: shape{20000, 30, 1000}},
}

// nearlyNoiseless is a smooth function on a cube, for which ZᵀZ in low precision is no use.
func nearlyNoiseless(rnd *rand.Rand, row []float64) float64 {
	for j := range row {
		row[j] = 4*rnd.Float64() - 2
	}
	return math.Sin(floats.Sum(row)) + math.Cos(2*row[0]) + 0.001*rnd.NormFloat64()
}

func runDefaults(s *jobRun) error {
	var failures []error
	for _, f := range defaultFits {
		if !s.wants(f.name) {
			continue
		}
		if err := s.compareDefaults(f); err != nil {
			failures = append(failures, fmt.Errorf("%s, %v: %w", f.name, f.shape, err))
		}
	}
	return errors.Join(failures...)
}

// generate returns the rows of a regression, or of some classes.
func generate(g dataset.Generator, sh shape, classes, testRows int) *dataset.Set {
	switch {
	case g != nil:
	case classes > 0:
		g = dataset.Clusters(classes, sh.dim)
	default:
		g = dataset.Smooth
	}
	set := g.Set(sh.rows, testRows, sh.dim)
	set.Classes = classes
	return set
}

func (s *jobRun) compareDefaults(f defaultFit) error {
	// The losses of two good fits differ by far less than lossSlack on these many. A kernel's error takes all their pairs.
	testRows, sh := 10000, f.shape
	if f.method == "draw" || s.quick {
		testRows = 1000
	}
	if s.quick {
		sh.rows, sh.columns = 1000, 64 // enough for each of many classes to be in every fold
	}
	set, columns := generate(f.rows, sh, f.classes, testRows), sh.columns
	scale := math.Sqrt(float64(f.dim))
	p := addMap(&harness.Problem{Matrices: set.Matrices()}, columns, scale)
	entries := with(func(e *harness.Entry) {
		e.Alpha, e.Float32 = f.alpha, e.Name == sklearn32
		if f.method == "draw" {
			e.Size, e.Scale, e.Draws = columns, scale, 2
		}
	}, entry(sklearn64, harness.Sklearn, f.method, f.variant), entry(sklearn32, harness.Sklearn, f.method, f.variant), entry(ours, harness.RFF, f.method, f.variant))
	if f.rows != nil { // where low precision fails, the -revision takes turns too
		entries = append(entries, with(func(e *harness.Entry) { e.Alpha = f.alpha }, entry(revision, harness.Revision, f.method, ""))...)
	}

	check := predicts(set)
	if f.method == "draw" {
		check = func(_ harness.Entry, z []float64) error {
			return agree([]float64{floats.Norm(z, 2)}, []float64{1}, 0.5)
		}
	}
	results, err := s.Compare(p, check, entries...)
	if err != nil {
		return err
	}
	row := s.record(results, f.name, f.shape)
	for _, e := range entries {
		if r, ok := results[e.Name]; ok {
			loss, err := s.lossOf(p, set, e, r.Values)
			if err != nil {
				return err
			}
			row.Set(e.Name+" loss", loss)
		}
	}
	if _, ok := results[sklearn64]; ok && !(row.Get(ours+" loss") <= lossSlack*row.Get(sklearn64+" loss")) {
		return fmt.Errorf("our test loss is %g, and scikit-learn's %g", row.Get(ours+" loss"), row.Get(sklearn64+" loss"))
	}
	return nil
}

// lossOf is the log loss or the mean squared error of an entry's values, or the RMS error of its map's kernel.
func (s *jobRun) lossOf(p *harness.Problem, set *dataset.Set, e harness.Entry, values []float64) (float64, error) {
	switch {
	case e.Method == "draw":
		e.Method = "kernel error"
		r, err := s.Once(p, e)
		return value(r, 0), err
	case set.Classes > 0:
		return set.LogLoss(values), nil
	}
	return math.Pow(floats.Distance(values, set.TestY, 2), 2) / float64(len(values)), nil
}

package main

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/benchmarks/internal/dataset"
	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

// nystroemJob compares maps of 500 columns for the Gaussian kernel at the median length scale.
var nystroemJob = job{
	name: "nystroem", rounds: 3, budget: 0.1, run: runNystroem,
	tables: []table{
		{"nystroem", report.Table{Labels: []string{"data"}, Columns: []report.Column{
			report.Show("Fourier's error", report.Number), report.Show("scikit-learn's error", report.Number), report.Show("rff's error", report.Number),
			{Title: "rff / scikit-learn", Value: report.Figure("rff's error").Over("scikit-learn's error"), Format: report.Number},
		}}},
		{"nystroem-times", report.Table{Labels: []string{"data"}, Columns: append(
			report.Times("scikit-learn's fit", "rff's fit", "scikit-learn's transform", "rff's transform"),
			report.Ratio("ratio of transforms", "rff's transform", "scikit-learn's transform"),
		)}},
	},
}

func runNystroem(s *jobRun) error {
	return s.eachTable([]string{"digits", "cpu"}, func(name string, set *dataset.Set) error {
		_, dim := set.X.Dims()
		if name == "cpu" {
			set.Standardise(dim)
		}
		scale, err := rff.MedianLengthScale(set.X)
		if err != nil {
			return err
		}
		p := &harness.Problem{Matrices: map[string]*mat.Dense{"x": set.X, "test": mat.DenseCopyOf(set.Test.Slice(0, 800, 0, dim))}}
		configure := func(e *harness.Entry) { e.Size, e.Scale, e.Draws = s.size(500), scale, 3 }
		// The landmarks differ, but both maps must give a row they were fitted on a norm near 1.
		results, err := s.Compare(p, func(e harness.Entry, z []float64) error {
			return agree([]float64{mat.Norm(mat.NewVecDense(len(z), z), 2)}, []float64{1}, 0.1)
		}, with(configure,
			entry("scikit-learn's fit", harness.Sklearn, "draw", "Nystroem"), entry("rff's fit", harness.RFF, "draw", "Nystroem"),
			entry("scikit-learn's transform", harness.Sklearn, "drawn map", "Nystroem"), entry("rff's transform", harness.RFF, "drawn map", "Nystroem"))...)
		if err != nil {
			return err
		}
		row := s.record(results, name)
		for _, e := range with(configure,
			entry("Fourier's error", harness.RFF, "kernel error", "IID"), entry("rff's error", harness.RFF, "kernel error", "Nystroem"),
			entry("scikit-learn's error", harness.Sklearn, "kernel error", "Nystroem")) {
			r, err := s.Once(p, e)
			if err != nil {
				return err
			}
			row.Set(e.Name, value(r, 0))
		}
		return nil
	})
}

// value is one of a result's values, or NaN if its contestant is missing.
func value(r harness.Result, i int) float64 {
	if i >= len(r.Values) {
		return math.NaN()
	}
	return r.Values[i]
}

package main

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/benchmarks/internal/dataset"
	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

// nystroemJob compares maps of 500 columns for the Gaussian kernel at the median length
// scale, and then scikit-learn's with the smallest of ours that is as accurate.
var nystroemJob = job{
	name: "nystroem", rounds: 3, budget: 0.1, run: runNystroem,
	tables: []table{
		{"nystroem", report.Table{Labels: []string{"data"}, Columns: []report.Column{
			report.Show("Fourier's error", report.Number), report.Show("scikit-learn's error", report.Number), report.Show("rff's error", report.Number),
			{Title: "rff / scikit-learn", Value: report.Figure("rff's error").Over(report.Figure("scikit-learn's error")), Format: report.Number},
		}}},
		{"nystroem-times", report.Table{Labels: []string{"data"}, Columns: append(
			report.Times("scikit-learn's fit", "rff's fit", "scikit-learn's transform", "rff's transform"),
			report.Ratio("ratio of transforms", "rff's transform", "scikit-learn's transform"),
		)}},
		{"nystroem-equal", report.Table{Labels: []string{"data"}, Columns: slices.Concat(
			[]report.Column{report.Show("our landmarks", report.Exact)}, report.Times("scikit-learn", "rff"), []report.Column{sklearnRatio},
		)}},
	},
}

func runNystroem(s *jobRun) error {
	return s.eachTable([]string{"digits", "cpu"}, func(name string, set *dataset.Set) error {
		const testRows = 800
		_, dim := set.X.Dims()
		if name == "cpu" {
			set.Standardise(dim)
		}
		scale, err := rff.MedianLengthScale(set.X)
		if err != nil {
			return err
		}
		p := &harness.Problem{Matrices: map[string]*mat.Dense{"x": set.X, "test": mat.DenseCopyOf(set.Test.Slice(0, testRows, 0, dim))}}
		return s.compareNystroem(name, p, scale)
	})
}

func (s *jobRun) compareNystroem(name string, p *harness.Problem, scale float64) error {
	drawn := func(name, contestant, variant string) harness.Entry {
		e := entry(name, contestant, "kernel error", variant)
		e.Size = s.size(maxLandmarks)
		e.Scale = scale
		e.Draws = 3
		return e
	}
	theirs := drawn("scikit-learn's", harness.Sklearn, "Nystroem")
	ours := drawn("rff's", harness.RFF, "Nystroem")
	rmsErrors := map[string]float64{}
	for _, e := range []harness.Entry{drawn("Fourier's", harness.RFF, "IID"), theirs, ours} {
		r, err := s.Once(p, e)
		if err != nil {
			return err
		}
		rmsErrors[e.Name] = value(r, 0)
	}

	entries := slices.Concat(fitAndTransform(theirs), fitAndTransform(ours))
	matched := drawn("matched", harness.RFF, "Nystroem")
	size, err := s.smallestSize(p, matched, rmsErrors[theirs.Name], matched.Size/8, matched.Size)
	if err != nil {
		return err
	}
	if size > 0 {
		matched.Size = size
		entries = append(entries, fitAndTransform(matched)...)
	}
	results, err := s.Compare(p, unitNorm, entries...)
	if err != nil {
		return err
	}

	row := s.record(results, name)
	for who, rmsError := range rmsErrors {
		row.Set(who+" error", rmsError)
	}
	if size > 0 {
		row.Set("our landmarks", float64(size))
		row.Set("scikit-learn", totalSeconds(results, theirs.Name))
		row.Set("rff", totalSeconds(results, matched.Name))
	}
	return nil
}

// unitNorm checks maps whose landmarks differ: each must give a row that it was fitted on a norm near 1.
func unitNorm(_ harness.Entry, z []float64) error {
	return agree([]float64{floats.Norm(z, 2)}, []float64{1}, 0.1)
}

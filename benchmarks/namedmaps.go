package main

// This file sets the polynomial and chi-squared maps beside scikit-learn's.

import (
	"fmt"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/benchmarks/internal/dataset"
	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

const (
	namedMapRows, namedMapDim, namedMapColumns = 10_000, 64, 2048

	ourNewOutput = "rff, new output"
)

var namedMapTimes = report.Table{
	Labels:  []string{"map", "columns"},
	Columns: append(report.Times("scikit-learn", ourNewOutput, "rff"), report.Ratio("ratio", ourNewOutput, "scikit-learn")),
}

// polynomialJob times the tensor sketch.
var polynomialJob = job{name: "polynomial", rounds: 3, budget: 0.2, run: runPolynomial, tables: []table{{"polynomial", namedMapTimes}}}

// chi2Job times the additive map, with its default two steps and with as many as fit into the columns, and the skewed map.
var chi2Job = job{name: "chi2", rounds: 3, budget: 0.2, run: runChi2, tables: []table{{"chi2", namedMapTimes}}}

// sketchErrorJob compares the tensor sketches' errors, at equal columns.
var sketchErrorJob = job{
	name: "polynomial-error", run: runSketchError,
	tables: []table{{"polynomial-error", report.Table{Labels: []string{"rows", "degree", "columns"}, Columns: []report.Column{
		report.Show("scikit-learn's error", report.Number), report.Show("rff's error", report.Number),
		{Title: "rff / scikit-learn", Value: report.Figure("rff's error").Over(report.Figure("scikit-learn's error")), Format: report.Number},
	}}}},
}

var sketchDegrees = []int{2, 3}

func sketchVariant(degree int) string { return fmt.Sprint("degree ", degree) }

// normalised scales each row of x to a length of 1, and returns x.
func normalised(x *mat.Dense) *mat.Dense {
	for i := range x.RawMatrix().Rows {
		floats.Scale(1/floats.Norm(x.RawRowView(i), 2), x.RawRowView(i))
	}
	return x
}

func positiveUnitRows(rows, cols int) *mat.Dense {
	rnd := rand.New(rand.NewPCG(1, 1))
	return normalised(filled(rows, cols, func(_, _ int) float64 { return rnd.Float64() }))
}

// unitLength checks maps that are drawn: each must give a row whose k(x, x) is 1 a length near 1.
func unitLength(_ harness.Entry, z []float64) error {
	return agree([]float64{floats.Norm(z, 2)}, []float64{1}, 0.3)
}

func (s *jobRun) compareNamedMap(variant string, columns int, check harness.Check) error {
	if !s.wants(variant) {
		return nil
	}
	p := &harness.Problem{Matrices: map[string]*mat.Dense{"x": positiveUnitRows(s.size(namedMapRows), namedMapDim)}}
	results, err := s.Compare(p, check, with(func(e *harness.Entry) { e.Size = columns },
		entry("scikit-learn", harness.Sklearn, "named map", variant),
		entry(ourNewOutput, harness.RFF, "named map, new output", variant),
		entry("rff", harness.RFF, "named map", variant),
	)...)
	if err != nil {
		return err
	}
	s.record(results, variant, columns)
	return nil
}

func runPolynomial(s *jobRun) error {
	for _, degree := range sketchDegrees {
		if err := s.compareNamedMap(sketchVariant(degree), namedMapColumns, unitLength); err != nil {
			return err
		}
	}
	return nil
}

func runChi2(s *jobRun) error {
	for _, columns := range []int{3 * namedMapDim, namedMapColumns - namedMapDim} {
		if err := s.compareNamedMap("additive", columns, eachOther(1e-12)); err != nil {
			return err
		}
	}
	return s.compareNamedMap("skewed", namedMapColumns, unitLength)
}

// sketchErrorRows are few: similar rows have much the same error, so it is the draws that steady the mean.
const sketchErrorRows = 20

func runSketchError(s *jobRun) error {
	if s.wants("wide") {
		if err := s.compareSketchErrors("wide", positiveUnitRows(sketchErrorRows, s.size(3000))); err != nil {
			return err
		}
	}
	return s.eachTable([]string{"digits"}, func(name string, set *dataset.Set) error {
		_, dim := set.Test.Dims()
		return s.compareSketchErrors(name, normalised(mat.DenseCopyOf(set.Test.Slice(0, sketchErrorRows, 0, dim))))
	})
}

func (s *jobRun) compareSketchErrors(name string, x *mat.Dense) error {
	draws := 300
	if s.quick {
		draws = 2
	}
	p := &harness.Problem{Matrices: map[string]*mat.Dense{"x": x}}
	for _, degree := range sketchDegrees {
		row := s.record(nil, name, degree, namedMapColumns)
		for who, contestant := range map[string]string{"scikit-learn's": harness.Sklearn, "rff's": harness.RFF} {
			e := entry(who, contestant, "sketch error", sketchVariant(degree))
			e.Size = namedMapColumns
			e.Draws = draws
			r, err := s.Once(p, e)
			if err != nil {
				return err
			}
			row.Set(who+" error", value(r, 0))
		}
	}
	return nil
}

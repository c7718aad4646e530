package main

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/benchmarks/internal/dataset"
	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

var sklearnRatio = report.Ratio("ratio", "rff", "scikit-learn")

// ridgeJob fits on a given map, transform included, at one alpha and searching for it.
var ridgeJob = job{
	name: "ridge", rounds: 2, budget: 0.2, run: runRidge,
	tables: []table{{"ridge", report.Table{
		Labels: []string{"alpha", "n, d, F", "threads"},
		Columns: append(report.Times("scikit-learn", "rff"), sklearnRatio, ofRoofline,
			report.Show("scikit-learn memory", report.Bytes), report.Show("rff memory", report.Bytes),
			report.Ratio("rff searching / fixed", "rff", "searching")),
	}}},
}

func runRidge(s *jobRun) error {
	if tall := (shape{100000, 54, 1024}); s.wants("fixed") {
		p, set := s.regressionProblem(tall)
		for _, n := range s.threads {
			fixed := with(func(e *harness.Entry) { e.Alpha = 1 },
				entry("scikit-learn", harness.Sklearn, "ridge", ""), entry("rff", harness.RFF, "ridge", ""))
			entries := append(append(fixed, entry("searching", harness.RFF, "ridge", "")), roofline("ridge")...)
			same, asGood := eachOther(1e-8), noWorse(set, 1.05)
			results, err := s.Compare(p, func(e harness.Entry, values []float64) error {
				if err := asGood(e, values); err != nil || e.Name == "searching" {
					return err
				}
				return same(e, values)
			}, with(func(e *harness.Entry) { e.Threads = n }, entries...)...)
			if err != nil {
				return err
			}
			recordMemory(s.record(results, "fixed", tall, n), results, "scikit-learn", "rff")
		}
	}
	if wide := (shape{200, 8, 4096}); s.wants("searched") {
		p, set := s.regressionProblem(wide)
		results, err := s.Compare(p, noWorse(set, 1.05), entry("scikit-learn", harness.Sklearn, "ridge", ""), entry("rff", harness.RFF, "ridge", ""))
		if err != nil {
			return err
		}
		s.record(results, "searched", wide, 1)
	}
	return nil
}

// regressionProblem adds to a map's problem a target, sin x_0 with noise, and test rows.
func (s *jobRun) regressionProblem(sh shape) (*harness.Problem, *dataset.Set) {
	p := s.mapProblem(sh)
	set := generated(p.Matrices["x"], 0.3, func(x []float64) float64 { return math.Sin(x[0]) })
	p.Matrices["y"], p.Matrices["test"] = set.Matrices()["y"], set.Test
	return p, set
}

// generated is the regression of f with noise on x, and on 1000 standard normal test rows.
func generated(x *mat.Dense, noise float64, f func(x []float64) float64) *dataset.Set {
	targets := func(seed uint64, x *mat.Dense) []float64 {
		y := normal(seed, x.RawMatrix().Rows, 1, noise).RawMatrix().Data
		for i := range y {
			y[i] += f(x.RawRowView(i))
		}
		return y
	}
	test := normal(5, 1000, x.RawMatrix().Cols, 1)
	return &dataset.Set{X: x, Test: test, Y: targets(6, x), TestY: targets(7, test)}
}

// noWorse requires predictions whose test error is at most a multiple of the first entry's.
func noWorse(set *dataset.Set, multiple float64) harness.Check {
	var first float64
	return func(e harness.Entry, predictions []float64) error {
		if e.Method == "roofline" {
			return nil
		}
		got := set.Error(predictions)
		if first == 0 {
			first = got
		}
		if !(got <= multiple*first) {
			return fmt.Errorf("the test error is %g, where the first entry has %g", got, first)
		}
		return nil
	}
}

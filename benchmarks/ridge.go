package main

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/benchmarks/internal/dataset"
	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

var sklearnRatio = report.Ratio("ratio", "rff", "scikit-learn")

const direct = "SolverDirect"

// ridgeJob fits on a given map, transform included, at one alpha and searching for it.
var ridgeJob = job{
	name: "ridge", rounds: 2, budget: 0.2, run: runRidge,
	tables: []table{{"ridge", report.Table{
		Labels: []string{"alpha", "n, d, F", "threads"},
		Columns: append(report.Times("scikit-learn", "rff"), sklearnRatio,
			report.Show(direct, report.Seconds), ofRoofline(direct),
			report.Show("scikit-learn memory", report.Bytes), report.Show("rff memory", report.Bytes),
			report.Ratio("rff searching / fixed", "rff", "searching")),
	}}},
}

func runRidge(s *jobRun) error {
	if s.wants("fixed") {
		if err := s.ridgeAtFixedAlpha(shape{100000, 54, 1024}); err != nil {
			return err
		}
	}
	if s.wants("searched") {
		return s.ridgeSearchingAlpha(shape{200, 8, 4096})
	}
	return nil
}

// searchSlack is the multiple of the first entry's test error that a search for alpha may have.
const searchSlack = 1.05

func (s *jobRun) ridgeAtFixedAlpha(sh shape) error {
	p, set := s.regressionProblem(sh)
	fixed := with(func(e *harness.Entry) { e.Alpha = 1 },
		entry("scikit-learn", harness.Sklearn, "ridge", ""), entry("rff", harness.RFF, "ridge", ""), entry(direct, harness.RFF, "ridge", "direct"))
	entries := slices.Concat(fixed, []harness.Entry{entry("searching", harness.RFF, "ridge", "")}, roofline("ridge"))
	for _, n := range s.threads {
		same := eachOther(1e-8)
		asGood := noWorse(set, searchSlack)
		check := func(e harness.Entry, values []float64) error {
			if e.Name == "searching" || e.Name == "rff" {
				return asGood(e, values)
			}
			return errors.Join(asGood(e, values), same(e, values))
		}
		results, err := s.Compare(p, check, with(func(e *harness.Entry) { e.Threads = n }, entries...)...)
		if err != nil {
			return err
		}
		recordMemory(s.record(results, "fixed", sh, n), results, "scikit-learn", "rff")
	}
	return nil
}

func (s *jobRun) ridgeSearchingAlpha(sh shape) error {
	p, set := s.regressionProblem(sh)
	results, err := s.Compare(p, noWorse(set, searchSlack), entry("scikit-learn", harness.Sklearn, "ridge", ""), entry("rff", harness.RFF, "ridge", ""))
	if err != nil {
		return err
	}
	s.record(results, "searched", sh, 1)
	return nil
}

// regressionProblem adds to a map's problem a target, sin x_0 with noise, and test rows.
func (s *jobRun) regressionProblem(sh shape) (*harness.Problem, *dataset.Set) {
	p := s.mapProblem(sh)
	set := generated(p.Matrices["x"], 0.3, func(x []float64) float64 { return math.Sin(x[0]) })
	p.Matrices["y"] = set.Matrices()["y"]
	p.Matrices["test"] = set.Test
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

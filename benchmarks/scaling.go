package main

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"

	"github.com/rff/rff/benchmarks/internal/dataset"
	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
	"github.com/rff/rff/benchmarks/internal/wire"
)

// The times of a fit.
const (
	oneCore   = "one core"
	twoCores  = "two cores"
	allCores  = "all cores"
	projected = "projected"
)

// scalingJob times the fits on one core, on two and on all, and projects their times to more cores than that.
var scalingJob = job{
	name: "scaling", rounds: 2, budget: 1, tables: scalingTables(),
	run: func(s *jobRun) error {
		times := []string{oneCore, projected}
		if runtime.NumCPU() >= 2 {
			times = append(times, twoCores)
		}
		if runtime.NumCPU() > 2 {
			times = append(times, allCores)
		}
		return s.scaleFits(times)
	},
}

func scalingTables() []table {
	gain := func(title, time string) report.Column {
		c := report.Ratio(title, time, oneCore)
		c.Summarise = true
		return c
	}
	isLinear := report.Figure("linear").In
	return []table{{"scaling", report.Table{
		Labels: []string{"fit", "size"},
		Columns: []report.Column{
			report.Show(oneCore, report.Seconds), gain("gain on two", twoCores),
			report.Show("cores", report.Exact), report.Show(allCores, report.Seconds), gain("gain on all", allCores),
			gain(fmt.Sprintf("gain on %d, a projection", wire.ProjectedCores), projected),
		},
		Groups: []report.Group{{Name: "linear models", Keep: isLinear}, {Name: "the others", Keep: func(r report.Row) bool { return !isLinear(r) }}},
	}}}
}

// A scaledFit is a method of the worker, on generated rows or on a table.
type scaledFit struct {
	name, method, variant string
	shape
	alpha   float64
	classes int
	table   string
}

var scaledFits = []scaledFit{
	{name: "ridge", method: "ridge", shape: shape{200000, 54, 1024}, alpha: 1},
	{name: "ridge", method: "ridge", shape: shape{50000, 54, 4096}, alpha: 1},
	{name: "ridge searched", method: "ridge", shape: shape{20000, 54, 4096}},
	{name: "iterative ridge", method: "ridge", variant: "iterative", shape: shape{50000, 54, 8192}, alpha: 1},
	{name: "7 classes", method: "probabilities", shape: shape{50000, 54, 1024}, alpha: 1, classes: 7},
	{name: "Accumulator", method: "accumulate", shape: shape{200000, 54, 1024}, alpha: 1},
	{name: "nystroem", method: "draw", variant: "Nystroem", shape: shape{50000, 54, 2000}},
	{name: "gp", method: "gp", shape: shape{rows: 20000, dim: 8}},
	{name: "mmd", method: "mmd", shape: shape{rows: 50000, dim: 32}},
	{name: "AutoRegressor", method: "auto", shape: shape{rows: 30000, dim: 20}},
	{name: "Train", method: "train", table: "credit"},
	{name: "Train", method: "train", table: "diamonds"},
	{name: "Train", method: "train", table: "covtype"},
	{name: "tabular", method: "dated", table: "beds"},
}

func (s *jobRun) scaleFits(times []string) error {
	var failures []error
	for _, f := range scaledFits {
		if !s.wants(f.name) || s.quick && f.method == "train" && !slices.Contains(quickTables, f.table) {
			continue
		}
		if err := s.scaleFit(f, times); err != nil {
			failures = append(failures, fmt.Errorf("%s, %s: %w", f.name, f.size(), err))
		}
	}
	return errors.Join(failures...)
}

func (f scaledFit) size() string {
	switch {
	case f.table != "":
		return f.table
	case f.columns == 0:
		return fmt.Sprintf("%d, %d", f.rows, f.dim)
	}
	return f.String()
}

// problem returns nil if the fit's table is not at hand.
func (f scaledFit) problem(s *jobRun) (p *harness.Problem, classes int, err error) {
	const testRows = 200
	var set *dataset.Set
	if f.table == "" {
		set = generate(nil, shape{s.size(f.rows), f.dim, f.columns}, f.classes, testRows)
	} else if set, err = s.data(f.table); set == nil {
		return nil, 0, err
	}
	p = &harness.Problem{Matrices: set.Matrices()}
	if f.method == "mmd" {
		p.Matrices["y"] = normal(2, set.X.RawMatrix().Rows, f.dim, 1)
	}
	return p, set.Classes, err
}

// scaleFit requires the same bits from every number of workers.
func (s *jobRun) scaleFit(f scaledFit, times []string) error {
	p, classes, err := f.problem(s)
	if p == nil || err != nil {
		return err
	}
	var entries []harness.Entry
	for _, time := range times {
		e := entry(time, harness.RFF, f.method, f.variant)
		e.Size, e.Scale, e.Alpha, e.Classes, e.Effort = f.columns, math.Sqrt(float64(f.dim)), f.alpha, classes, s.effort(1)
		if s.quick {
			e.Size = 32
		}
		e.Threads = map[string]int{twoCores: 2, allCores: runtime.NumCPU()}[time]
		if time == projected {
			e.Method = wire.Projected + e.Method
		}
		entries = append(entries, e)
	}
	results, err := s.Compare(p, eachOther(0), entries...)
	if err != nil {
		return err
	}
	row := s.record(results, f.name, f.size())
	if r, ok := results[projected]; ok {
		// Noise may have slowed the fit on one core, and more workers may do more work. The lesser time gives the lesser gain.
		row.Set(projected, r.Seconds*max(1, results[oneCore].Seconds/r.Work))
	}
	if _, ok := results[allCores]; ok {
		row.Set("cores", float64(runtime.NumCPU()))
	}
	if slices.Contains([]string{"ridge", "probabilities", "accumulate"}, f.method) {
		row.Set("linear", 1)
	}
	return nil
}

package main

import (
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/benchmarks/internal/dataset"
	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

// The figures of our intervals and of our report, on the test rows.
const (
	coverage     = "coverage"
	width        = "width / error"
	overReported = "error / Loss"
)

// datedJob sets tabular.Fit beside the boosted trees, on tables whose test rows are the latest.
var datedJob = job{
	name: "dated",
	run: func(s *jobRun) error {
		return s.eachTable(datedTables, func(name string, set *dataset.Set) error {
			return s.newTableRun(name, set).fitDated()
		})
	},
	tables: []table{
		byTable("dated-errors", nil, ratios(testError, lightGBM, trained), ratios(testError, catBoost, trained), []report.Column{
			{Title: overReported, Value: report.Figure(overReported), Format: report.Number, Summarise: true},
			{Title: coverage, Value: report.Figure(coverage), Format: report.Percent, Summarise: true},
			{Title: width, Value: report.Figure(width), Format: report.Number, Summarise: true},
		}),
		byTable("dated-times", nil, fitTimes(lightGBM, catBoost, trained)),
	},
}

// fitDated records the table's row. Everyone fits the first seed, which gives the times, and ours fits the others too.
func (t *tableRun) fitDated() error {
	entries := []harness.Entry{entry(trained, harness.RFF, "dated", ""), lightGBMEntries[0], entry(catBoost, harness.CatBoost, "train", "")}
	n := len(t.set.TestY)
	samples := map[string][]float64{}
	for seed := range t.seeds {
		check := func(e harness.Entry, values []float64) error {
			if e.Name == trained && len(values) == 3*n+1 {
				return nil
			}
			return predicts(t.set)(e, values)
		}
		results, err := t.Compare(t.problem, check, with(func(e *harness.Entry) {
			e.Seed = uint64(seed)
			e.Threads = 1
			e.Effort = t.effort(1)
		}, entries...)...)
		if err != nil {
			return fmt.Errorf("seed %d: %w", seed, err)
		}
		if seed == 0 {
			t.row = t.record(results, t.name)
			entries = entries[:1]
		}
		for who, r := range results {
			samples[who+" error"] = append(samples[who+" error"], t.set.Error(r.Values[:n]))
		}
		for figure, value := range judgeIntervals(t.set, results[trained].Values) {
			samples[figure] = append(samples[figure], value)
		}
	}
	for figure, values := range samples {
		t.row.Set(figure, stat.Mean(values, nil))
	}
	return nil
}

// judgeIntervals takes the worker's values: the predictions, the lower and the upper ends, and the reported loss.
func judgeIntervals(set *dataset.Set, values []float64) map[string]float64 {
	n := len(set.TestY)
	low, high, reported := values[n:2*n], values[2*n:3*n], values[3*n]
	covered := 0.0
	for i, y := range set.TestY {
		if low[i] <= y && y <= high[i] {
			covered++
		}
	}
	rms := set.Error(values[:n]) * stat.PopStdDev(set.TestY, nil)
	return map[string]float64{coverage: covered / float64(n), width: floats.Distance(high, low, 1) / float64(n) / rms, overReported: rms / reported}
}

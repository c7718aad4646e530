package main

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/benchmarks/internal/dataset"
	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

var tableNames = []string{
	"pol", "elevators", "bank32nh", "cpu", "hypothyroid", "spambase", "splice", "creditg", "pendigits", "adult", "digits", "covtype",
}

// tablesJob sets TrainRegressor and TrainClassifier beside LightGBM on raw tables.
// Our errors and losses are means over the seeds, of which the first is timed on one
// thread and the others on two. LightGBM is fitted once each way, on one thread.
var tablesJob = job{
	name: "tables", run: runTables,
	tables: []table{
		{"tables-errors", report.Table{Labels: []string{"data"}, Columns: []report.Column{
			{Title: "LightGBM", Value: report.Figure("LightGBM error"), Format: report.Percent},
			{Title: "early-stopped", Value: report.Figure("early-stopped error"), Format: report.Percent},
			{Title: "rff", Value: report.Figure("rff error"), Format: report.Percent},
			meanRatio("rff / LightGBM", "LightGBM error", "rff error"),
			meanRatio("rff / early-stopped", "early-stopped error", "rff error"),
		}}},
		{"tables-losses", report.Table{Labels: []string{"data"}, Columns: []report.Column{
			{Title: "LightGBM", Value: report.Figure("LightGBM log loss"), Format: report.Number},
			{Title: "early-stopped", Value: report.Figure("early-stopped log loss"), Format: report.Number},
			{Title: "rff", Value: report.Figure("rff log loss"), Format: report.Number},
			meanRatio("rff / early-stopped", "early-stopped log loss", "rff log loss"),
		}, Keep: func(r report.Row) bool { return !slices.Contains(regressions, r.Case[0]) }}},
		{"tables-times", report.Table{Labels: []string{"data"}, Columns: totalTimes("LightGBM", "early-stopped", "rff", "rff, two threads")}},
	},
}

// autoJob times AutoRegressor and AutoClassifier on the same tables, made numeric.
var autoJob = job{
	name: "auto", run: runAuto,
	tables: []table{{"auto", report.Table{
		Labels: []string{"data"}, Columns: append([]report.Column{threadsColumn, report.Show("test error", report.Percent)}, totalTimes("fit")...),
	}}},
}

// meanRatio is a column of ratios that ends in their geometric mean.
func meanRatio(title, denominator, numerator string) report.Column {
	c := report.Ratio(title, denominator, numerator)
	c.Format, c.Summary = report.Number, func(ratios []float64) float64 { return stat.GeometricMean(ratios, nil) }
	return c
}

// totalTimes are columns of times that end in their sums.
func totalTimes(names ...string) []report.Column {
	columns := report.Times(names...)
	for i := range columns {
		columns[i].Summary = floats.Sum
	}
	return columns
}

// eachTable runs a case for each of the named tables that is wanted and is at hand.
func (s *jobRun) eachTable(names []string, run func(name string, set *dataset.Set) error) error {
	if s.quick && len(s.cases) == 0 && len(names) > 2 {
		names = []string{"cpu", "hypothyroid"} // a regression, and classes with categories and missing values
	}
	for _, name := range names {
		if !s.wants(name) {
			continue
		}
		set, err := s.data(name)
		if set == nil {
			return err
		}
		if err := run(name, set); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// predicts requires a prediction for each test row.
func predicts(set *dataset.Set) harness.Check {
	return func(_ harness.Entry, values []float64) error {
		if math.IsNaN(set.Error(values)) {
			return fmt.Errorf("%d values are no predictions for %d rows", len(values), len(set.TestY))
		}
		return nil
	}
}

func runTables(s *jobRun) error {
	return s.eachTable(tableNames, func(name string, set *dataset.Set) error {
		p := &harness.Problem{Matrices: set.Matrices()}
		entries := []harness.Entry{
			entry("rff", harness.RFF, "train", ""), entry("early-stopped", harness.LightGBM, "train", "early stopping"),
			entry("LightGBM", harness.LightGBM, "train", ""),
		}
		var timed map[string]harness.Result
		samples := map[string][]float64{}
		for seed := range s.seeds {
			threads := 1
			if seed > 0 {
				threads, entries = s.mostThreads(), entries[:1]
			}
			results, err := s.Compare(p, predicts(set), with(func(e *harness.Entry) {
				e.Seed, e.Threads, e.Classes = uint64(seed), threads, set.Classes
				e.Effort = s.effort(1)
			}, entries...)...)
			if err != nil {
				return err
			}
			for who, r := range results {
				samples[who+" error"] = append(samples[who+" error"], set.Error(r.Values))
				samples[who+" log loss"] = append(samples[who+" log loss"], set.LogLoss(r.Values))
			}
			if seed == 0 {
				timed = results
			} else if threads == 2 {
				samples["rff, two threads"] = append(samples["rff, two threads"], results["rff"].Seconds)
			}
		}
		row := s.record(timed, name)
		for figure, values := range samples {
			row.Set(figure, stat.Mean(values, nil))
		}
		return nil
	})
}

func runAuto(s *jobRun) error {
	return s.eachTable(tableNames, func(name string, set *dataset.Set) error {
		e := entry("fit", harness.RFF, "auto", "")
		if e.Threads, e.Classes = s.mostThreads(), set.Classes; s.quick {
			e.Size = 16
		}
		results, err := s.Compare(&harness.Problem{Matrices: set.Numeric().Matrices()}, predicts(set), e)
		if err == nil {
			row := s.record(results, name)
			row.Set("threads", float64(e.Threads))
			row.Set("test error", set.Error(results["fit"].Values))
		}
		return err
	})
}

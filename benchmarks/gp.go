package main

import (
	"math"

	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

// gpJob fits a Matern 5/2 process with a learned scale for each of six columns, beside
// GaussianProcessRegressor where that can hold the rows.
var gpJob = job{
	name: "gp", run: runGP,
	tables: []table{{"gp", report.Table{
		Labels: []string{"rows"},
		Columns: []report.Column{
			threadsColumn, report.Show("scikit-learn", report.Seconds), report.Show("rff", report.Seconds), sklearnRatio,
			report.Show("scikit-learn error", report.Percent), report.Show("rff error", report.Percent), report.Show("rff memory", report.Bytes),
		},
	}}},
}

func runGP(s *jobRun) error {
	for _, c := range []struct {
		name     string
		rows     int
		withPeer bool
		threads  int
	}{{"500", 500, true, 1}, {"100000", 100000, false, s.mostThreads()}} {
		if !s.wants(c.name) {
			continue
		}
		set := generated(normal(1, s.size(c.rows), 6, 1), 0.1, func(x []float64) float64 {
			return math.Sin(x[0]*x[1]) + math.Cos(2*x[2]) + x[3]/2 + math.Tanh(x[4])/4 // x[5] does not matter
		})
		entries := []harness.Entry{{Name: "rff", Contestant: harness.RFF, Method: "gp", Threads: c.threads}}
		if c.withPeer {
			entries = append([]harness.Entry{entry("scikit-learn", harness.Sklearn, "gp", "")}, entries...)
		}
		results, err := s.Compare(&harness.Problem{Matrices: set.Matrices()}, noWorse(set, 1.1), entries...)
		if err != nil {
			return err
		}
		row := s.record(results, c.name)
		row.Set("threads", float64(c.threads))
		recordMemory(row, results, "rff")
		for name, r := range results {
			row.Set(name+" error", set.Error(r.Values))
		}
	}
	return nil
}

package main

import (
	"github.com/rff/rff/benchmarks/internal/dataset"
	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

// autoJob times AutoRegressor and AutoClassifier on the classic tables, made numeric.
var autoJob = job{
	name: "auto", run: runAuto,
	tables: []table{{"auto", report.Table{Labels: []string{"data"}, Columns: []report.Column{
		threadsColumn,
		{Title: "test error", Value: report.Figure("test error"), Format: report.Percent, Summarise: true},
		{Title: "fit", Value: report.Figure("fit"), Format: report.Seconds, Summarise: true},
	}}}},
}

func runAuto(s *jobRun) error {
	return s.eachTable(classicTables, func(name string, set *dataset.Set) error {
		e := entry("fit", harness.RFF, "auto", "")
		e.Threads = s.mostThreads()
		e.Classes = set.Classes
		if s.quick {
			e.Size = 16
		}
		results, err := s.Compare(&harness.Problem{Matrices: set.Numeric().Matrices()}, predicts(set), e)
		if err != nil {
			return err
		}
		row := s.record(results, name)
		row.Set("threads", float64(e.Threads))
		row.Set("test error", set.Error(results["fit"].Values))
		return nil
	})
}

package main

import (
	"fmt"

	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

var covtypeTable = report.Table{
	Labels: []string{"model", "size"},
	Columns: []report.Column{
		threadsColumn, report.Show("fit", report.Seconds), report.Show("fit memory", report.Bytes), report.Show("test error", report.Percent),
	},
}

// covtypeJob tells cover type 2 from the rest with each kind of map, at several sizes.
var covtypeJob = job{
	name: "covtype", tables: []table{{"covtype", covtypeTable}},
	run: func(s *jobRun) error {
		var fits []covtypeFit
		for _, columns := range []int{500, 1500, 5000} {
			fits = append(fits, s.ridgeFit("Fourier", columns, "columns", 2, 0.01))
		}
		for _, landmarks := range []int{500, 1500} {
			fits = append(fits, s.ridgeFit("Nystroem", landmarks, "landmarks", 2, 0.01))
		}
		for _, grids := range []int{25, 50, 100, 200} {
			fits = append(fits, s.ridgeFit("binning", grids, "grids", 1.4, 0.1))
		}
		for _, effort := range []float64{0.3, 1, 3} {
			e := entry(smooth, harness.RFF, "train", "smooth")
			e.Effort = s.effort(effort)
			fits = append(fits, covtypeFit{e, fmt.Sprint("Effort ", effort)})
		}
		withGrids := entry("trained", harness.RFF, "train", "")
		withGrids.Effort = s.effort(1)
		return s.fitCovtype(append(fits,
			covtypeFit{withGrids, "defaults"},
			covtypeFit{entry("LightGBM", harness.LightGBM, "train", ""), "defaults"},
			covtypeFit{entry("LightGBM", harness.LightGBM, "train", "early stopping"), stoppedEarly})...)
	},
}

// wideJob is the same task with more columns than a direct solver takes, for five minutes.
var wideJob = job{
	name: "wide", onRequest: true, tables: []table{{"wide", covtypeTable}},
	run: func(s *jobRun) error { return s.fitCovtype(s.ridgeFit("Fourier", 40000, "columns", 2, 0.01)) },
}

// A covtypeFit is an entry, named after its model, and a label for its size.
type covtypeFit struct {
	harness.Entry
	size string
}

// ridgeFit is a ridge classifier on a kind of map.
func (s *jobRun) ridgeFit(kind string, size int, unit string, lengthScale, alpha float64) covtypeFit {
	e := entry(kind, harness.RFF, "ridge classifier", kind)
	e.Size = s.size(size)
	e.Scale = lengthScale
	e.Alpha = alpha
	return covtypeFit{e, fmt.Sprint(size, " ", unit)}
}

// fitCovtype records a row for each fit. Its time includes making the map.
func (s *jobRun) fitCovtype(fits ...covtypeFit) error {
	set, err := s.data("covtype")
	if set == nil {
		return err
	}
	set.OneAgainstRest(1) // the types count from 1, and the classes from 0
	set.Standardise(10)   // the other columns are 0 or 1
	for _, fit := range fits {
		model := fit.Name
		if !s.wants(model) {
			continue
		}
		fit.Name = "fit"
		fit.Threads = s.mostThreads()
		fit.Classes = set.Classes
		// A new problem makes the contestant free its last model, whose memory it could otherwise reuse.
		results, err := s.Compare(&harness.Problem{Matrices: set.Matrices()}, predicts(set), fit.Entry)
		if err != nil {
			return err
		}
		if len(results) > 0 {
			row := s.record(results, model, fit.size)
			row.Set("threads", float64(fit.Threads))
			row.Set("test error", set.Error(results["fit"].Values))
			recordMemory(row, results, "fit")
		}
	}
	return nil
}

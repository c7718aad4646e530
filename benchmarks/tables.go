package main

import (
	"slices"

	"github.com/rff/rff/benchmarks/internal/dataset"
	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

// The contestants on raw tables. Each name is also the figure of its time on one thread.
const (
	trained      = "rff"
	smooth       = "Smooth"
	lightGBM     = "LightGBM"
	stoppedEarly = "stopped early" // LightGBM too
	catBoost     = "CatBoost"
	revision     = "revision"
)

// These follow our contestants' names, in figures that are not of one thread or of all seeds.
const (
	twoThreads = ", two threads"
	firstSeed  = ", first seed"
)

var lightGBMEntries = []harness.Entry{
	entry(lightGBM, harness.LightGBM, "train", ""), entry(stoppedEarly, harness.LightGBM, "train", "early stopping"),
}

// tablesJob sets TrainRegressor and TrainClassifier beside LightGBM on the classic tables.
var tablesJob = job{
	name: "tables",
	run: func(s *jobRun) error {
		return s.eachTable(classicTables, func(name string, set *dataset.Set) error {
			_, err := s.newTableRun(name, set).fitSeeds(lightGBMEntries)
			return err
		})
	},
	tables: []table{
		byTable("tables-errors", nil,
			scores(testError, report.Percent, lightGBM, stoppedEarly, trained, smooth),
			ratios(testError, lightGBM, trained), ratios(testError, stoppedEarly, trained, smooth)),
		byTable("tables-losses", nil,
			scores(testLoss, report.Number, lightGBM, stoppedEarly, trained, smooth),
			ratios(testLoss, stoppedEarly, trained, smooth), ratios(testLoss, trained, smooth)),
		byTable("tables-times", nil, fitTimes(lightGBM, stoppedEarly, trained, smooth, trained+twoThreads, smooth+twoThreads)),
	},
}

// everydayJob does so on the everyday tables, where CatBoost and the -revision take turns too.
var everydayJob = job{
	name: "everyday",
	run: func(s *jobRun) error {
		// The variant turns on the grids of a revision in which they are not the default.
		others := slices.Concat(
			[]harness.Entry{entry(revision, harness.Revision, "train", "binning")}, lightGBMEntries,
			[]harness.Entry{entry(catBoost, harness.CatBoost, "train", "")})
		return s.eachTable(everydayTables, func(name string, set *dataset.Set) error {
			t := s.newTableRun(name, set)
			first, err := t.fitSeeds(others)
			if err != nil {
				return err
			}
			return t.repeatOnTwoThreads(first)
		})
	},
	tables: []table{
		byTable("everyday-losses", everydayGroups,
			scores(testLoss, report.Number, lightGBM, stoppedEarly, catBoost, trained, smooth),
			ratios(testLoss, catBoost, stoppedEarly, trained, smooth)),
		byTable("everyday-times", nil, fitTimes(lightGBM, stoppedEarly, catBoost, trained, smooth, trained+twoThreads, smooth+twoThreads)),
		byTable("everyday-workers", nil, ratios(fitTime, trained+twoThreads, trained), ratios(fitTime, smooth+twoThreads, smooth)),
		byTable("everyday-revision-times", nil, fitTimes(revision), ratios(fitTime, revision, trained)),
		byTable("everyday-revision-losses", everydayGroups,
			scores(testLoss, report.Number, revision), ratios(testLoss, revision, trained+firstSeed)),
	},
}

// everydayGroups keep leaf, which we win by far, from hiding the other tables in the mean.
var everydayGroups = []report.Group{{Name: "without leaf", Keep: notLeaf}, {Name: "regressions", Keep: isRegression}}

func notLeaf(r report.Row) bool      { return r.Case[0] != "leaf" }
func isRegression(r report.Row) bool { return slices.Contains(regressions, r.Case[0]) }

// A score is one way to judge a contestant's fit.
type score func(who string) report.Value

func fitTime(who string) report.Value { return report.Figure(who) }

// testError is the share of mistakes, or for a regression the RMS error over the targets' deviation.
func testError(who string) report.Value { return report.Figure(who + " error") }

// testLoss is the log loss, or for a regression the testError.
func testLoss(who string) report.Value {
	return func(r report.Row) float64 {
		if isRegression(r) {
			return r.Get(who + " error")
		}
		return r.Get(who + " log loss")
	}
}

func byTable(name string, groups []report.Group, columns ...[]report.Column) table {
	return table{name, report.Table{Labels: []string{"data"}, Columns: slices.Concat(columns...), Groups: groups}}
}

// scores returns a column for each contestant.
func scores(of score, format func(float64) string, names ...string) (columns []report.Column) {
	for _, name := range names {
		columns = append(columns, report.Column{Title: name, Value: of(name), Format: format})
	}
	return columns
}

// ratios returns a summarised column for each contestant, of its score over the baseline's.
func ratios(of score, baseline string, names ...string) (columns []report.Column) {
	for _, name := range names {
		columns = append(columns, report.Column{
			Title: name + " / " + baseline, Value: of(name).Over(of(baseline)), Format: report.Number, Summarise: true,
		})
	}
	return columns
}

// fitTimes returns a summarised column of times for each contestant.
func fitTimes(names ...string) []report.Column {
	columns := report.Times(names...)
	for i := range columns {
		columns[i].Summarise = true
	}
	return columns
}

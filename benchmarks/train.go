package main

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/benchmarks/internal/dataset"
	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

var ourTrainers = []harness.Entry{entry(trained, harness.RFF, "train", ""), entry(smooth, harness.RFF, "train", "smooth")}

// A tableRun makes the fits on one raw table. They are dear, so each gives both a time and a score.
type tableRun struct {
	*jobRun
	name    string
	set     *dataset.Set
	problem *harness.Problem
	row     report.Row // from fitSeeds
}

func (s *jobRun) newTableRun(name string, set *dataset.Set) *tableRun {
	return &tableRun{jobRun: s, name: name, set: set, problem: &harness.Problem{Matrices: set.Matrices()}}
}

func (t *tableRun) fit(seed, threads int, entries []harness.Entry) (map[string]harness.Result, error) {
	return t.Compare(t.problem, predicts(t.set), with(func(e *harness.Entry) {
		e.Seed = uint64(seed)
		e.Threads = threads
		e.Classes = t.set.Classes
		e.Effort = t.effort(1)
	}, entries...)...)
}

// fitSeeds records the table's row, and returns the results of the first seed. Everyone
// fits that one, on one thread. Ours alone fit the other seeds, on all threads.
func (t *tableRun) fitSeeds(others []harness.Entry) (map[string]harness.Result, error) {
	first, err := t.fit(0, 1, slices.Concat(ourTrainers, others))
	if err != nil {
		return nil, err
	}
	fits := []map[string]harness.Result{first}
	for seed := 1; seed < t.seeds; seed++ {
		results, err := t.fit(seed, t.mostThreads(), ourTrainers)
		if err != nil {
			return nil, err
		}
		fits = append(fits, results)
	}

	t.row = t.record(first, t.name)
	t.setMeanScores(fits)
	for _, e := range ourTrainers {
		t.row.Set(e.Name+firstSeed+" error", t.set.Error(first[e.Name].Values))
		t.row.Set(e.Name+firstSeed+" log loss", t.set.LogLoss(first[e.Name].Values))
		if len(fits) > 1 && t.mostThreads() == 2 {
			t.row.Set(e.Name+twoThreads, fits[1][e.Name].Seconds)
		}
	}
	return first, nil
}

// setMeanScores records each contestant's error and log loss, averaged over the fits that it made.
func (t *tableRun) setMeanScores(fits []map[string]harness.Result) {
	samples := map[string][]float64{}
	for _, results := range fits {
		for who, r := range results {
			samples[who+" error"] = append(samples[who+" error"], t.set.Error(r.Values))
			samples[who+" log loss"] = append(samples[who+" log loss"], t.set.LogLoss(r.Values))
		}
	}
	for figure, values := range samples {
		t.row.Set(figure, stat.Mean(values, nil))
	}
}

// repeatOnTwoThreads replaces the second seed's time on two threads by that of the first,
// whose search does the same work as on one thread. It must predict the same bits.
func (t *tableRun) repeatOnTwoThreads(first map[string]harness.Result) error {
	if !slices.Contains(t.threads, 2) {
		return nil
	}
	again, err := t.fit(0, 2, ourTrainers)
	if err != nil {
		return err
	}
	for who, r := range again {
		if !slices.Equal(r.Values, first[who].Values) {
			return fmt.Errorf("%s predicts other bits after a fit on two threads", who)
		}
		t.row.Set(who+twoThreads, r.Seconds)
	}
	return nil
}

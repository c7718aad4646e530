package main

import (
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"slices"

	"github.com/rff/rff/benchmarks/internal/dataset"
	"github.com/rff/rff/benchmarks/internal/harness"
)

var (
	// classicTables are the benchmarks of machine learning, many of them smooth.
	classicTables = []string{
		"pol", "elevators", "bank32nh", "cpu", "hypothyroid", "spambase", "splice", "creditg", "pendigits", "adult", "digits", "covtype",
	}
	// everydayTables are what businesses have: prices, delays and churn, with text categories.
	everydayTables = []string{
		"diamonds", "ames", "hotel", "flights", "wages", "concrete", "churn", "credit", "hpc", "taxi", "caravan", "leaf",
	}
	// datedTables have a date first, and their latest tenth for the test rows.
	datedTables = []string{"views", "elec", "rooms", "births", "bikes", "drinks", "beds", "prison", "football", "chips"}
	// regressions are the tables whose target is not a class.
	regressions = append([]string{"pol", "elevators", "bank32nh", "cpu", "diamonds", "ames", "hotel", "flights", "wages", "concrete"}, datedTables...)
	// quickTables are a regression of each set, and a classification with categories and missing values.
	quickTables = []string{"cpu", "hypothyroid", "concrete", "credit", "bikes"}
)

// data reads a real table. It returns nil, and says so, if RFF_DATA is not set.
func (s *jobRun) data(name string) (*dataset.Set, error) {
	dir := os.Getenv("RFF_DATA")
	if dir == "" {
		log.Printf("skipping %s: RFF_DATA does not name the folder of data that docs/learning.md describes", name)
		return nil, nil
	}
	set, err := dataset.Read(dir, name, !slices.Contains(regressions, name))
	if err == nil && s.quick {
		set.Thin(600)
	}
	return set, err
}

// eachTable runs a case for each of the named tables that is wanted and is at hand. It
// goes on after one fails, and returns every failure.
func (s *jobRun) eachTable(names []string, run func(name string, set *dataset.Set) error) error {
	onlyQuick := s.quick && len(s.cases) == 0 && len(names) > len(quickTables)
	var failures []error
	for _, name := range names {
		if !s.wants(name) || onlyQuick && !slices.Contains(quickTables, name) {
			continue
		}
		set, err := s.data(name)
		if set != nil {
			err = run(name, set)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
		}
	}
	return errors.Join(failures...)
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

// Package dataset reads the public tables that docs/learning.md, docs/tables.md and docs/tabular.md list, and scores
// predictions on them.
package dataset

import (
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/mat"
)

// A Set is a table split into training and test rows. Text is coded as 0, 1, ..., and
// so are the labels of classes. A missing value is NaN.
type Set struct {
	X, Test     *mat.Dense
	Y, TestY    []float64
	Categorical []bool // of each column
	Classes     int    // 0 for a regression
}

// Read loads NAME-train.csv.gz and NAME-test.csv.gz, which have a header and the target last.
func Read(dir, name string, classify bool) (*Set, error) {
	train, err := readRecords(filepath.Join(dir, name+"-train.csv.gz"))
	if err != nil {
		return nil, err
	}
	test, err := readRecords(filepath.Join(dir, name+"-test.csv.gz"))
	if err != nil {
		return nil, err
	}
	if len(test[0]) != len(train[0]) {
		return nil, fmt.Errorf("%s has %d columns to train on and %d to test on", name, len(train[0]), len(test[0]))
	}
	records := splitDates(slices.Concat(train, test))
	n, d := len(train), len(records[0])-1
	s := &Set{Categorical: make([]bool, d)}
	all := mat.NewDense(len(records), d, nil)
	for j := range d {
		values, ok := numbers(records, j)
		if !ok {
			values = codes(records, j)
			s.Categorical[j] = true
		}
		all.SetCol(j, values)
	}
	y, ok := numbers(records, d)
	if classify {
		y = codes(records, d)
		s.Classes = 1 + int(slices.Max(y))
	}
	if !ok && !classify || slices.ContainsFunc(y, math.IsNaN) {
		return nil, fmt.Errorf("%s has a target that is missing or is not a number", name)
	}
	s.X = mat.DenseCopyOf(all.Slice(0, n, 0, d))
	s.Test = mat.DenseCopyOf(all.Slice(n, len(records), 0, d))
	s.Y, s.TestY = y[:n], y[n:]
	return s, nil
}

// readRecords returns the lines after the header.
func readRecords(path string) ([][]string, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := gzip.NewReader(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	records, err := csv.NewReader(text).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(records) < 2 || len(records[0]) < 2 {
		return nil, fmt.Errorf("%s: want a header, and rows of inputs and a target", path)
	}
	return records[1:], nil
}

// DateParts is the number of columns that a date becomes: its Unix time, weekday, day of the year and hour.
const DateParts = 4

// splitDates replaces a first column of dates by their parts.
func splitDates(records [][]string) (split [][]string) {
	for _, record := range records {
		t, err := time.Parse(time.RFC3339, record[0])
		if err != nil {
			t, err = time.Parse(time.DateOnly, record[0])
		}
		if err != nil {
			return records
		}
		parts := fmt.Sprintln(t.Unix(), int(t.Weekday()), t.YearDay(), float64(t.Hour())+float64(t.Minute())/60)
		split = append(split, append(strings.Fields(parts), record[1:]...))
	}
	return split
}

// numbers parses a column, and reports whether all of it is numbers or blank.
func numbers(records [][]string, j int) (values []float64, ok bool) {
	values = make([]float64, len(records))
	for i, record := range records {
		v, err := strconv.ParseFloat(record[j], 64)
		if record[j] == "" {
			v = math.NaN()
		} else if err != nil {
			return nil, false
		}
		values[i] = v
	}
	return values, true
}

// codes numbers the distinct texts of a column in sorted order.
func codes(records [][]string, j int) []float64 {
	var texts []string
	for _, record := range records {
		if at, found := slices.BinarySearch(texts, record[j]); !found && record[j] != "" {
			texts = slices.Insert(texts, at, record[j])
		}
	}
	values := make([]float64, len(records))
	for i, record := range records {
		values[i] = math.NaN()
		if at, found := slices.BinarySearch(texts, record[j]); found {
			values[i] = float64(at)
		}
	}
	return values
}

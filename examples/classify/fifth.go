package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/examples/internal/input"
	"github.com/rff/rff/pipeline"
	"github.com/rff/rff/tabular"
)

// testOnAFifth fits again without the latest fifth of a dated table, or else without a random fifth in whole groups, and tests on that.
func (p *program) testOnAFifth(t *input.Table, s *tabular.Schema, timeColumn string) error {
	targets, _ := s.Targets(t.Records) // which Fit has read
	records, lines := [][]string{t.Names}, []int{}
	for i, y := range targets {
		if !math.IsNaN(y) {
			records = append(records, t.Records[i+1])
			lines = append(lines, i+firstLine)
		}
	}
	x, err := s.Matrix(records)
	if err != nil {
		return err
	}
	// Both parts must be read as the whole was. So the roles are given, and numbers and dates are spelled out in full.
	opts := p.opts
	opts.Target, opts.Task, opts.Time, opts.DateLayout, opts.DecimalComma = s.Target(), tabular.Classify, timeColumn, "", false
	if s.Labels() == nil {
		opts.Task = tabular.Regress
		respell(records, s.Target(), tabular.Number, slices.DeleteFunc(targets, math.IsNaN))
	}
	inputs, keys, which := s.Inputs(), randomKeys(records, opts.Group), "a random fifth"
	for _, c := range s.Columns() {
		switch c.Kind {
		case tabular.Ignored:
			opts.Ignore = append(opts.Ignore, c.Name)
		case tabular.Category:
			opts.Categorical = append(opts.Categorical, c.Name)
		default:
			values := mat.Col(nil, slices.Index(inputs, c.Name), x)
			respell(records, c.Name, c.Kind, values)
			if c.Name == timeColumn {
				keys, which = values, fmt.Sprintf("the latest fifth by %q", c.Name)
			}
		}
	}
	from := slices.Sorted(slices.Values(keys))[len(keys)*4/5]
	train, test := [][]string{t.Names}, &input.Table{File: t.File, Records: [][]string{t.Names}, Names: t.Names, Named: t.Named}
	var tested []int
	for i, key := range keys {
		if key >= from {
			test.Records = append(test.Records, records[i+1])
			tested = append(tested, lines[i])
		} else {
			train = append(train, records[i+1])
		}
	}
	p.out.Printf("Fitting again to %d rows, to test on %d others: %s", len(train)-1, len(tested), which)
	m, _, err := tabular.Fit(context.Background(), train, opts)
	if err != nil {
		return fmt.Errorf("the rows are too few to hold out a fifth; add rows, or give -test (%w)", err)
	}
	return p.predict(newModel(m), test, tested)
}

// randomKeys returns a hash of each row's group or, if it has none, of its place.
func randomKeys(records [][]string, group string) (keys []float64) {
	j := slices.Index(records[0], group)
	for i, row := range records[1:] {
		keys = append(keys, pipeline.Category(fmt.Sprint("row ", i)))
		if group != "" && row[j] != "" {
			keys[i] = pipeline.Category(row[j])
		}
	}
	return keys
}

// spell writes a number or a Unix time so that it can be read in only one way.
func spell(kind tabular.Kind, v float64) string {
	if kind == tabular.Date && !math.IsNaN(v) {
		return time.UnixMilli(int64(1e3 * v)).UTC().Format(time.RFC3339Nano)
	}
	return strconv.FormatFloat(v, 'e', -1, 64)
}

func respell(records [][]string, name string, kind tabular.Kind, values []float64) {
	j := slices.Index(records[0], name)
	for i, v := range values {
		records[i+1][j] = spell(kind, v)
	}
}

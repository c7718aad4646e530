package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	"github.com/rff/rff/examples/internal/cli"
	"github.com/rff/rff/examples/internal/input"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/matrix"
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
			lines = append(lines, t.Lines[i+1])
		}
	}
	targets = slices.DeleteFunc(targets, math.IsNaN)
	x, err := s.Matrix(records)
	if err != nil {
		return err
	}
	inputs, keys, which := s.Inputs(), randomKeys(records, p.opts.Group, s, x, targets), "a random fifth"
	// Both parts must be read as the whole was. So the roles are given, and numbers and dates are spelled out in full.
	opts := p.opts
	opts.Target, opts.Task, opts.Time, opts.DateLayout, opts.DecimalComma = s.Target(), tabular.Classify, timeColumn, "", false
	if s.Labels() == nil {
		opts.Task = tabular.Regress
		respell(records, s.Target(), tabular.Number, targets)
	}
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
	train, test := [][]string{t.Names}, &input.Table{File: t.File, Records: [][]string{t.Names}, Lines: []int{0}, Names: t.Names, Named: t.Named}
	for i, key := range keys {
		if key >= from {
			test.Records = append(test.Records, records[i+1])
			test.Lines = append(test.Lines, lines[i])
		} else {
			train = append(train, records[i+1])
		}
	}
	p.out.Printf("Fitting again to %d rows, to test on %d others: %s", len(train)-1, len(test.Records)-1, which)
	m, _, err := tabular.Fit(context.Background(), train, opts)
	if err != nil {
		return fmt.Errorf("the rows are too few to hold out a fifth; add rows, or give -test (%w)", err)
	}
	return p.predict(newModel(m), test)
}

// randomKeys returns a hash of each row's group or, if it has none, of the unit that it shares with its copies.
func randomKeys(records [][]string, group string, s *tabular.Schema, x *mat.Dense, y []float64) (keys []float64) {
	t := holdout.Table{Categorical: s.Categorical()}
	t.X, _ = matrix.Open("x", x, 0) // none of these fails for rows that Fit has taken
	t.Y, _ = matrix.Open("y", mat.NewVecDense(len(y), y), 0)
	units, _ := holdout.Find(context.Background(), t)
	j := slices.Index(records[0], group)
	for i, row := range records[1:] {
		keys = append(keys, pipeline.Category(fmt.Sprint("unit ", units.Cases[units.CaseOf[i]].Unit)))
		if group != "" && row[j] != "" {
			keys[i] = pipeline.Category(row[j])
		}
	}
	return keys
}

// respell gives a column numbers or Unix times, written so that they can be read in only one way.
func respell(records [][]string, name string, kind tabular.Kind, values []float64) {
	j := slices.Index(records[0], name)
	for i, v := range values {
		records[i+1][j] = strconv.FormatFloat(v, 'e', -1, 64)
		if kind == tabular.Date && !math.IsNaN(v) {
			records[i+1][j] = time.UnixMilli(int64(1e3 * v)).UTC().Format(time.RFC3339Nano)
		}
	}
}

// predict scores the predictions for a table, and writes them.
func (p *program) predict(m *model, t *input.Table) error {
	predictions, err := m.predict(t)
	if err == nil {
		err = p.score(m.schema, t, predictions)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t.File, err)
	}
	labels, unseen := m.schema.Labels(), map[string]int{}
	header := []string{"line", cli.AsText(m.schema.Target())}
	for _, label := range labels {
		header = append(header, "p("+label+")")
	}
	if m.fitted == nil { // a pair gives only the prediction
		header = header[:2]
	} else if labels == nil {
		header = append(header, "low", "high")
	}
	records := [][]string{header}
	for i, q := range predictions {
		record, numbers := []string{strconv.Itoa(t.Lines[i+1]), cli.AsText(q.Label)}, q.Probabilities
		if labels == nil {
			record, numbers = record[:1], []float64{q.Value, q.Low, q.High}
		}
		for _, v := range numbers {
			record = append(record, strconv.FormatFloat(v, 'f', -1, 64))
		}
		records = append(records, record[:len(header)])
		for _, name := range q.Unseen {
			unseen[name]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unseen)) {
		p.warnings.Printf("%d of %d test rows have a %q that is unlike training's", unseen[name], len(predictions), name)
	}
	if p.predictions == "" {
		return nil
	}
	var text bytes.Buffer
	_ = csv.NewWriter(&text).WriteAll(records) // a Buffer does not fail
	return cli.WriteFile(p.predictions, text.Bytes())
}

// score prints the error on the rows that have a target. A label that training lacked counts as an error.
func (p *program) score(s *tabular.Schema, t *input.Table, predictions []tabular.Prediction) error {
	targets, err := s.Targets(t.Records)
	labels := s.Labels()
	if errors.Is(err, rff.ErrShape) && p.predictions != "" { // to predict needs no target
		return nil
	}
	if errors.Is(err, rff.ErrNonFinite) && labels != nil {
		p.warnings.Printf("labels that training lacked count as errors: %v", err)
		for _, row := range t.Records[1:] {
			y, _ := s.Targets([][]string{t.Records[0], row})
			targets = append(targets, append(y, -1)[0])
		}
	} else if err != nil {
		return err
	}
	var known, misses, weights []float64
	found, _ := t.Find(p.opts.Weight)
	_, weightOf, _, _ := t.Numbers(found)
	for i, y := range targets {
		weight, miss := 1.0, 0.0
		if p.opts.Weight != "" && len(weightOf[i]) > 0 {
			weight = weightOf[i][0]
		}
		if math.IsNaN(y) || !(weight > 0) {
			continue
		}
		if labels == nil {
			miss = (predictions[i].Value - y) * (predictions[i].Value - y)
		} else if y < 0 || labels[int(y)] != predictions[i].Label {
			miss = 1
		}
		known, misses, weights = append(known, y), append(misses, miss), append(weights, weight)
	}
	if len(known) < len(targets) {
		p.warnings.Printf("%d of %d test rows have no %q or no weight, and are not scored", len(targets)-len(known), len(targets), s.Target())
	}
	if known != nil && labels == nil {
		p.out.Printf("Test error: %.4g RMS, where the targets' standard deviation is %.4g", math.Sqrt(stat.Mean(misses, weights)), stat.PopStdDev(known, weights))
	} else if known != nil {
		p.out.Printf("Test error: %.2f%% (%.0f of %d rows)", 100*stat.Mean(misses, weights), floats.Sum(misses), len(known))
	}
	return nil
}

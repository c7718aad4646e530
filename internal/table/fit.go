package table

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/parallel"
)

// DefaultCategories is the number of codes that a column keeps, unless Config says otherwise.
const DefaultCategories = 256

// Config says how to encode a table.
type Config struct {
	Categorical   []int
	MaxCategories int
	// MaxUsed, if set, ends a fit as soon as more numeric columns than that have a cell
	// that is not 0. Past ManyUsed, if that is set, those with only one are left out.
	MaxUsed, ManyUsed int
	// Straight curves only pull in the tails, and leave the bulk of a column as it is.
	Straight bool
	Workers  int
}

// Knots come from a sample of at most sampleRows rows, and fewer if they are wide and dense.
const (
	sampleRows  = 1 << 14
	sampleCells = 1 << 22
)

// A summary describes the cells of a column that are not 0, so that sparse
// and dense matrices are read alike.
type summary struct {
	cells, missing int
	lo, hi         float64
	sample         []float64 // of a numeric column, with its NaNs
	codes          *counter  // of a categorical one
}

// Fit reads the rows twice, in memory that does not grow with their number.
func Fit(ctx context.Context, cfg Config, rows Rows) (*Encoding, error) {
	summaries, err := cfg.newSummaries(rows.Source.Cols)
	if err != nil {
		return nil, err
	}
	n := rows.Len()
	parts := parallel.Blocks(n, min(sampleRows, max(1024, sampleCells/min(rows.Source.Cols, 4096))))
	inSample := func(i int) bool { return i == Pick(i/parts, 0, parts) }
	var used atomic.Int64
	err = rows.eachRun(ctx, cfg.Workers, func(j, first int, cells []float64) error {
		if summaries[j] == nil {
			if !slices.ContainsFunc(cells, func(v float64) bool { return v != 0 }) {
				return nil
			}
			summaries[j] = newSummary()
			if count := used.Add(1); cfg.MaxUsed > 0 && count > int64(cfg.MaxUsed) {
				return errs.TooLarge("x has over %d columns that are not all 0, which is the limit for training", cfg.MaxUsed)
			}
		}
		s := *summaries[j] // a copy shares no cache line with another worker's
		for i, v := range cells {
			if v != 0 {
				s.add(v, inSample(first+i))
			}
		}
		*summaries[j] = s
		return nil
	})
	if err != nil {
		return nil, err
	}

	e := &Encoding{Inputs: rows.Source.Cols}
	for j, s := range summaries {
		if s != nil && (s.cells > 1 || cfg.ManyUsed == 0 || used.Load() <= int64(cfg.ManyUsed)) {
			e.Columns = append(e.Columns, Column{Index: j, Categorical: s.codes != nil})
		}
	}
	sampled := n / parts
	if Pick(sampled, 0, parts) < n { // the last group is short
		sampled++
	}
	parallel.Each(cfg.Workers, len(e.Columns), 1, func(k, _ int) {
		c := &e.Columns[k]
		summaries[c.Index].describe(c, cfg, n, sampled)
		summaries[c.Index] = nil
	})
	e.Columns = slices.DeleteFunc(e.Columns, func(c Column) bool { return c.Width() == 0 })
	if e.Outputs() > MaxOutputs {
		return nil, errs.TooLarge("the encoding has %d outputs; the limit is %d", e.Outputs(), MaxOutputs)
	}
	return e, e.centre(ctx, cfg.Workers, rows)
}

// Check refuses a Config that does not suit a table of so many columns.
func (cfg Config) Check(cols int) error {
	if cols > MaxColumns {
		return errs.TooLarge("x has %d columns; the limit for a table is %d", cols, MaxColumns)
	}
	if cfg.MaxCategories < 0 {
		return errs.Parameter("MaxCategories is %d, but must not be negative", cfg.MaxCategories)
	}
	listed := map[int]bool{}
	for k, j := range cfg.Categorical {
		if j < 0 || j >= cols {
			return errs.Mismatch("Categorical[%d] is %d, but x has columns 0 to %d", k, j, cols-1)
		}
		if listed[j] {
			return errs.Parameter("Categorical lists column %d twice", j)
		}
		listed[j] = true
	}
	return nil
}

func (cfg Config) newSummaries(cols int) ([]*summary, error) {
	if err := cfg.Check(cols); err != nil {
		return nil, err
	}
	summaries := make([]*summary, cols)
	for _, j := range cfg.Categorical {
		summaries[j] = newSummary()
		summaries[j].codes = newCounter(min(cmp.Or(cfg.MaxCategories, DefaultCategories), MaxOutputs))
	}
	return summaries, nil
}

func newSummary() *summary { return &summary{lo: math.Inf(1), hi: math.Inf(-1)} }

func (s *summary) add(v float64, inSample bool) {
	s.cells++
	if inSample && s.codes == nil {
		s.sample = append(s.sample, v)
	}
	switch {
	case math.IsNaN(v):
		s.missing++
	case s.codes != nil:
		s.codes.add(v, 1)
	case v < s.lo || v > s.hi:
		s.lo, s.hi = min(s.lo, v), max(s.hi, v)
	}
}

// describe fills in c, but for its centring, from n rows of which some were sampled.
func (s *summary) describe(c *Column, cfg Config, n, sampled int) {
	if s.missing == n {
		return
	}
	zeros := n - s.cells
	if c.Categorical {
		s.codes.add(0, zeros)
		c.Knots, c.Typical = s.codes.commonest()
		c.Shares = make([]float64, len(c.Knots))
	} else {
		if zeros > 0 {
			s.lo, s.hi = min(s.lo, 0), max(s.hi, 0)
		}
		if s.lo < s.hi {
			c.fitCurve(newHistogram(s.sample, sampled-len(s.sample), s.lo, s.hi), cfg.Straight)
		}
	}
	if s.missing > 0 {
		c.Shares = append(c.Shares, 0)
	}
}

// A total is the sum of a column's curve over some cells. Those of its indicators are in its Shares.
type total struct {
	column *Column
	cells  int
	curve  float64
}

func (t *total) add(v float64, count int) {
	t.cells += count
	if t.column.HasCurve() {
		t.curve += float64(count) * t.column.Curve(v)
	}
	if k := t.column.Indicator(v); k >= 0 {
		t.column.Shares[k] += float64(count)
	}
}

// centre gives every output a mean of 0 over the rows.
func (e *Encoding) centre(ctx context.Context, workers int, rows Rows) error {
	totals := make([]*total, e.Inputs)
	for k := range e.Columns {
		totals[e.Columns[k].Index] = &total{column: &e.Columns[k]}
	}
	err := rows.eachRun(ctx, workers, func(j, _ int, cells []float64) error {
		if totals[j] == nil {
			return nil
		}
		t := *totals[j] // as in Fit
		for _, v := range cells {
			if v != 0 {
				t.add(v, 1)
			}
		}
		*totals[j] = t
		return nil
	})
	n := rows.Len()
	for _, c := range e.Columns {
		t := totals[c.Index]
		t.add(0, n-t.cells)
		for k := range c.Values {
			c.Values[k] -= t.curve / float64(n)
		}
		for k := range c.Shares {
			c.Shares[k] /= float64(n)
		}
	}
	return err
}

package tabular

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/parallel"
)

// Infer chooses the reading of each column, from the rows that have a target and no weight of 0. Check the Schema's
// Warnings. It leaves out a last row of totals, the columns that have no name or no value, and those
// that only name the rows, unless there is nothing else. A mix of numbers and words is never an error.
//
// Dates that leave day and month in doubt are [rff.ErrParameter], with the option that settles them. So are options
// that name no column or disagree, and a target with one value. An infinity is [rff.ErrNonFinite].
// Two columns of one name, and records without an input, are [rff.ErrShape].
func Infer(records [][]string, opts Options) (*Schema, error) {
	in, err := infer(context.Background(), records, opts)
	if err != nil {
		return nil, err
	}
	return in.schema, nil
}

// An inference is the work of Infer.
type inference struct {
	records [][]string
	opts    Options
	header  header
	roles   roles
	mark    string    // the decimal mark of the option, or that the table shows
	rows    []int     // the records that count: in the end, those with a target and a positive weight
	targets []float64 // of each record
	weights []float64 // of rows, if Options.Weight is set
	totals  []string  // the last record, if it sums the others
	schema  *Schema
}

func infer(ctx context.Context, records [][]string, opts Options) (in *inference, err error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	in = &inference{records: records, opts: opts, rows: allRows(records), schema: new(Schema)}
	if in.header, err = headerOf(records); err != nil {
		return nil, err
	}
	if in.roles, err = assignRoles(in.header, opts); err != nil {
		return nil, err
	}
	for _, step := range []func() error{in.checkRecords, in.readTarget, in.readWeights} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return in, in.readInputs(ctx)
}

func (in *inference) warn(format string, args ...any) {
	in.schema.warnings = append(in.schema.warnings, fmt.Sprintf(format, args...))
}

// column returns column j in in.rows, with its cells in buffer.
func (in *inference) column(j int, buffer []string) *cell.Column {
	cells := slices.Grow(buffer[:0], len(in.rows))
	for _, i := range in.rows {
		cells = append(cells, strings.TrimSpace(in.records[i][j]))
	}
	return &cell.Column{
		Name: in.header.names[j], Cells: cells, Rows: in.rows, Mark: in.mark, IsMarkGiven: in.opts.DecimalComma, DateLayout: in.opts.DateLayout,
		IsText: in.roles.categorical[j], IsAmount: j == in.roles.time || j == in.roles.weight,
	}
}

// checkRecords finds the decimal mark, and drops a last row of totals from in.rows. It warns
// of a first record that looks like data, and of values under no name.
func (in *inference) checkRecords() error {
	if len(in.rows) == 0 {
		return errNoRows
	}
	if err := checkLengths(in.records, in.roles.read); err != nil {
		return err
	}
	in.mark = cell.Comma
	if !in.opts.DecimalComma {
		in.mark = cell.ShownMark(in.records)
	}
	names := in.header.names
	if 2*count(names, isNumeral) >= len(names) && !slices.Equal(names, positions(len(names))) {
		in.warn("the first record is taken as the header, but holds numbers: %s", errs.Excerpt(names))
	}
	for j, name := range names {
		if name == "" && slices.ContainsFunc(in.column(j, nil).Cells, isFilled) {
			in.warn("left out column %d, which has no name", j+1)
		}
	}
	if saysSo, sums := hasTotals(in.records); saysSo && sums {
		in.warn("left out the totals in row %d", len(in.rows))
		in.totals = in.records[len(in.rows)]
		in.rows = in.rows[:len(in.rows)-1]
	} else if sums {
		in.warn("there seem to be totals in row %d; if so, remove it", len(in.rows))
	}
	return nil
}

// readWeights drops the rows of weight 0 from in.rows.
func (in *inference) readWeights() error {
	if in.roles.weight == none {
		return nil
	}
	c := in.column(in.roles.weight, nil)
	c.IsText, c.IsTarget = false, true
	r, err := c.Type()
	if err != nil {
		return err
	}
	if r.Kind != cell.Number {
		r.Mark = cell.Point
	}
	in.schema.warnings = append(in.schema.warnings, c.Warnings...)
	in.rows = nil
	for i, text := range c.Cells {
		weight, err := r.Number(text)
		switch {
		case err != nil || math.IsNaN(weight):
			return cellError(c.Rows[i], c.Name, text, errors.New("is missing or not a number, but each row with a target needs a weight"))
		case weight < 0:
			return errs.Parameter("column %q in row %d: the weight %.40q is negative", c.Name, c.Rows[i], text)
		case weight > 0:
			in.rows = append(in.rows, c.Rows[i])
			in.weights = append(in.weights, weight)
		}
	}
	if in.rows == nil {
		return errs.Parameter("every weight in %q is 0", c.Name)
	}
	return nil
}

// An input is what readInput makes of one column.
type input struct {
	column
	warnings                           []string
	fitsLayout, namesRows, mayNameRows bool
	err                                error
}

// readInputs reads every column but the target, side by side.
func (in *inference) readInputs(ctx context.Context) error {
	inputs := make([]input, len(in.header.names))
	workers := workersFor(in.opts.Workers, len(in.rows), len(inputs))
	buffers := make([][]string, workers)
	err := parallel.ForWorker(workers, len(inputs), func(worker, j int) error {
		if j != in.roles.target && !in.roles.ignored[j] {
			c := in.column(j, buffers[worker])
			buffers[worker] = c.Cells
			inputs[j] = in.readInput(c, j)
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	hasOthers := slices.ContainsFunc(inputs, func(c input) bool { return c.Kind != cell.Empty && !c.namesRows })
	var empty []string
	for j, c := range inputs {
		c.name = in.header.names[j]
		in.schema.warnings = append(in.schema.warnings, c.warnings...)
		switch {
		case c.err != nil:
			return c.err
		case j == in.roles.target:
			continue
		case c.Kind == cell.Empty && !in.roles.ignored[j]:
			empty = append(empty, c.name)
		case c.namesRows && hasOthers:
			in.warn("left out %q, which only names the rows; Options.Categorical keeps it", c.name)
			c.column = column{name: c.name}
		case c.mayNameRows:
			in.warn("%q looks as if it only names the rows, so that nothing sound is learned from it; Options.Ignore %[1]q leaves it out", c.name)
		}
		c.Index()
		in.schema.columns = append(in.schema.columns, c.column)
	}
	if empty != nil {
		in.warn("left out the empty %s", errs.Excerpt(empty))
	}
	if in.opts.DateLayout != "" && !slices.ContainsFunc(inputs, func(c input) bool { return c.fitsLayout }) {
		in.warn("no column of dates fits Options.DateLayout, %q; it should show 2 January 2006 as the cells would", in.opts.DateLayout)
	}
	in.schema.index()
	if in.schema.isZero() {
		return errs.Shape("no column but the target, %q, has values to learn from", in.schema.target.name)
	}
	return nil
}

func (in *inference) readInput(c *cell.Column, j int) (read input) {
	read.Reading, read.err = c.Type()
	read.warnings, read.fitsLayout = c.Warnings, slices.ContainsFunc(read.Layouts, c.IsGiven)
	switch {
	case read.err != nil:
		return read
	case j == in.roles.time && read.Kind != cell.Date && read.Kind != cell.Number:
		read.err = errs.Parameter("Options.Time, %q, holds %s, and must hold dates or numbers; Options.DateLayout gives the form of unusual dates",
			c.Name, errs.Excerpt(read.Categories))
	case read.Kind == cell.Date:
		read.setParts(c.Values())
	}
	if in.totals != nil && cell.TotalLabel.MatchString(in.totals[j]) { // so that Matrix takes the records that it was made from
		read.Missing = append(read.Missing, strings.TrimSpace(in.totals[j]))
		slices.Sort(read.Missing)
	}
	read.namesRows, read.mayNameRows = in.namesRows(c, read.Reading)
	return read
}

package tabular

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/parallel"
)

// Infer chooses the reading of each column, from the rows that have a target and no weight of 0.
// Check the Schema's Warnings. It leaves out the columns that have no name or no value, and text
// that only names the rows, unless there is nothing else. A mix of numbers and words is never an error.
//
// Cells that it could only guess at are [rff.ErrParameter], with the option that settles them:
// dates that leave day and month in doubt, and numbers with the other decimal mark. So are options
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
	rows    []int     // the records that count: in the end, those with a target and a positive weight
	weights []float64 // of rows, if Options.Weight is set
	schema  *Schema

	buffer []string // for the cells of one column at a time
	findings
}

// findings are what the reading of columns notices about the table.
type findings struct {
	warnings   []string
	usedLayout bool // some cell fits Options.DateLayout
	totalRow   int  // the first that seems to sum the others, or 0
}

func (f *findings) addFindings(later findings) {
	f.warnings = append(f.warnings, later.warnings...)
	f.usedLayout = f.usedLayout || later.usedLayout
	f.totalRow = cmp.Or(f.totalRow, later.totalRow)
}

func infer(ctx context.Context, records [][]string, opts Options) (*inference, error) {
	in, err := newInference(records, opts)
	if err != nil {
		return nil, err
	}
	in.checkHeader()
	if err := in.readTarget(); err != nil {
		return nil, err
	}
	if err := in.readWeights(); err != nil {
		return nil, err
	}
	if err := in.readInputs(ctx); err != nil {
		return nil, err
	}
	if in.totalRow > 0 {
		in.warn("there seem to be totals in row %d; if so, remove it", in.totalRow)
	}
	if opts.DateLayout != "" && !in.usedLayout {
		in.warn("no column of dates fits Options.DateLayout, %q; it should show 2 January 2006 as the cells would", opts.DateLayout)
	}
	in.schema.warnings = in.warnings
	in.schema.index()
	if in.schema.isZero() {
		return nil, errs.Shape("no column but the target, %q, has values to learn from", in.schema.target.name)
	}
	return in, nil
}

// newInference makes every check that needs no cell to be parsed.
func newInference(records [][]string, opts Options) (*inference, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	h, err := headerOf(records)
	if err != nil {
		return nil, err
	}
	r, err := assignRoles(h, opts)
	if err != nil {
		return nil, err
	}
	if len(records) == 1 {
		return nil, errNoRows
	}
	if err := checkLengths(records, r.read()); err != nil {
		return nil, err
	}
	s := &Schema{mark: cell.Point, named: true}
	if opts.DecimalComma {
		s.mark = cell.Comma
	}
	return &inference{records: records, opts: opts, header: h, roles: r, rows: allRows(records), schema: s}, nil
}

func (in *inference) warn(format string, args ...any) {
	in.warnings = append(in.warnings, fmt.Sprintf(format, args...))
}

// readWeights drops the rows of weight 0 from in.rows.
func (in *inference) readWeights() error {
	if in.roles.weight == none {
		return nil
	}
	name := in.header.names[in.roles.weight]
	cells := in.cells(in.roles.weight)
	survey := surveyNumbers(in.tally(cells), in.schema.mark)
	c := column{name: name, kind: Number, mark: in.schema.mark, unit: survey.unit, grouped: true}
	in.checkThousands(&c, survey.numbers)
	var kept []int
	for i, text := range cells {
		weight, err := c.number(text)
		if err == nil && math.IsNaN(weight) {
			err = errors.New("is missing, but each row with a target needs a weight")
		}
		if err != nil {
			return cellError(in.rows[i], name, text, err)
		}
		if weight < 0 {
			return errs.Parameter("column %q in row %d: the weight %.40q is negative", name, in.rows[i], text)
		}
		if weight > 0 {
			kept = append(kept, in.rows[i])
			in.weights = append(in.weights, weight)
		}
	}
	if kept == nil {
		return errs.Parameter("every weight in %q is 0", name)
	}
	in.rows = kept
	return nil
}

// readInputs reads every column but the target.
func (in *inference) readInputs(ctx context.Context) error {
	readings, err := in.readEach(ctx)
	if err != nil {
		return err
	}
	var columns []column
	var empty []string
	var identifiers []int // of columns
	inputs := 0
	for j, name := range in.header.names {
		if j == in.roles.target {
			continue
		}
		c := column{name: name, mark: in.schema.mark}
		if !in.roles.ignored[j] {
			if readings[j].err != nil {
				return readings[j].err
			}
			c = readings[j].column
			in.addFindings(readings[j].findings)
			if c.kind == Ignored {
				empty = append(empty, name)
			} else {
				inputs++
			}
		}
		if j == in.roles.time && c.kind != Date && c.kind != Number {
			return errs.Parameter("Options.Time, %q, holds %s, and must hold dates or numbers; Options.DateLayout gives the form of unusual dates",
				name, excerpt(c.categories))
		}
		if c.kind == Category && !in.roles.categorical[j] && namesRows(len(c.categories), len(in.rows)) {
			identifiers = append(identifiers, len(columns))
		}
		columns = append(columns, c)
	}
	if empty != nil {
		in.warn("left out the empty %s", excerpt(empty))
	}
	for _, k := range identifiers {
		if len(identifiers) == inputs {
			in.warnOfIdentifier(columns[k].name)
			continue
		}
		in.warn("left out %q, which only names the rows; Options.Categorical keeps it", columns[k].name)
		columns[k] = column{name: columns[k].name}
	}
	in.schema.columns = columns
	return nil
}

// A reading is what readInput makes of one column.
type reading struct {
	column   column
	findings findings
	err      error
}

// readEach reads the columns side by side, but for the target and those that are ignored.
func (in *inference) readEach(ctx context.Context) ([]reading, error) {
	readings := make([]reading, len(in.header.names))
	workers := workersFor(in.opts.Workers, len(in.rows), len(readings))
	buffers := make([][]string, workers)
	return readings, parallel.ForWorker(workers, len(readings), func(worker, j int) error {
		if j == in.roles.target || in.roles.ignored[j] {
			return nil
		}
		own := *in
		own.buffer = buffers[worker]
		own.findings = findings{}
		c := column{name: in.header.names[j], mark: in.schema.mark}
		err := own.readInput(&c, j)
		readings[j] = reading{c, own.findings, err}
		buffers[worker] = own.buffer
		return ctx.Err()
	})
}

// readInput chooses the reading of column j. It leaves c Ignored if the column is empty.
func (in *inference) readInput(c *column, j int) error {
	cells := in.cells(j)
	forced := in.roles.categorical[j]
	if !forced && !in.startsWithGivenDate(cells) {
		if numbers := plainNumbers(cells, in.schema.mark); numbers != nil {
			c.kind = Number
			in.checkCodes(c.name, cells)
			in.checkPlainTotal(cells, numbers)
			if j != in.roles.time && len(numbers) == len(cells) && isIdentifier(c.name, numbers) {
				in.warnOfIdentifier(c.name)
			}
			return nil
		}
	}
	values := without(in.tally(cells), cell.Missing)
	if len(values) == 0 {
		return nil
	}
	in.checkTotalLabel(values)
	if !forced {
		if found, err := in.readDates(c, values); found || err != nil {
			return err
		}
		if found, err := in.readNumbers(c, values, false); found || err != nil {
			return err
		}
	}
	categories := textsOf(values)
	slices.Sort(categories)
	c.setCategories(categories)
	in.checkCategories(c.name, values, forced)
	return nil
}

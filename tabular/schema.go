package tabular

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// A Schema is the reading of each column of a table. It turns records into the matrices that
// the other packages take.
//
// It is immutable and safe for concurrent use. Make one with [Infer] or [Schema.UnmarshalJSON].
// Using the zero value is [rff.ErrParameter].
type Schema struct {
	columns  []column // all but the target, in the records' order
	target   target
	warnings []string

	inputs []*column // the columns that are not Ignored
	width  int       // of Matrix
	names  map[string]bool
}

// A Column is a column of the records, and how it is read.
type Column struct {
	Name string
	Kind Kind
}

var errZeroSchema = errs.Parameter("the Schema is a zero value; make one with Infer or UnmarshalJSON")

// index derives the last fields of a Schema from its columns.
func (s *Schema) index() {
	s.names = map[string]bool{s.target.name: true}
	for j := range s.columns {
		c := &s.columns[j]
		s.names[c.name] = true
		if c.Kind != cell.Empty {
			c.at = s.width
			s.inputs = append(s.inputs, c)
			s.width += c.width()
		}
	}
}

// orZero lets the accessors take a nil Schema.
func (s *Schema) orZero() *Schema { return cmp.Or(s, new(Schema)) }

func (s *Schema) isZero() bool { return s.orZero().width == 0 }

// Columns returns all columns but the target, in the records' order.
func (s *Schema) Columns() []Column {
	var columns []Column
	for _, c := range s.orZero().columns {
		columns = append(columns, Column{c.name, Kind(c.Kind)})
	}
	return columns
}

// Target returns the name of the column to predict.
func (s *Schema) Target() string { return s.orZero().target.name }

// Labels returns the classes as the records spell them, or nil for a regression. Whole numbers
// are in the order of their values, and other labels in that of their text.
func (s *Schema) Labels() []string { return slices.Clone(s.orZero().target.labels) }

// Warnings returns each guess of [Infer] that a person should check.
func (s *Schema) Warnings() []string { return slices.Clone(s.orZero().warnings) }

// Inputs returns, for each column of [Schema.Matrix], the name of the column that it comes from.
func (s *Schema) Inputs() []string {
	var names []string
	for _, c := range s.orZero().inputs {
		names = append(names, slices.Repeat([]string{c.name}, c.width())...)
	}
	return names
}

// Categorical returns the columns of [Schema.Matrix] that hold codes, as [learn.TrainOptions]
// and [pipeline.EncoderConfig] take them.
func (s *Schema) Categorical() []int {
	var positions []int
	for _, c := range s.orZero().inputs {
		if c.Kind == cell.Category {
			positions = append(positions, c.at)
		}
		if k := slices.Index(c.parts, weekday); k >= 0 {
			positions = append(positions, c.at+k)
		}
	}
	return positions
}

// Matrix returns the inputs of every row, with NaN for a missing value.
//
// A Number is its value, without any unit, so 12% is 12; a time of day is its hours. A Category is its value if it spells a
// number that training spelled in one way, and otherwise [pipeline.Category] of its text. A Date is
// its Unix time in seconds and then, if they varied in training, its weekday (a code, 0 for
// Sunday), its day of the year and its hour with a fraction. Those go by the clock of training, if its
// times and this one have an offset from UTC.
//
// Columns are found by name, in any order and letter case, and extra ones are passed over. An
// absent input, and records without a row, are [rff.ErrShape]. Words that training took for
// missing are so again. Any other cell that does not parse is [rff.ErrNonFinite].
func (s *Schema) Matrix(records [][]string) (*mat.Dense, error) {
	return s.orZero().matrix(records, allRows(records), 1)
}

// allRows returns the indexes of the records under the header.
func allRows(records [][]string) []int { return matrix.Indexes(max(1, len(records)))[1:] }

// matrix is Matrix for some rows.
func (s *Schema) matrix(records [][]string, rows []int, workers int) (*mat.Dense, error) {
	sources, err := s.open(records, s.inputs)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errNoRows
	}
	if !limit.Fits(len(rows), s.width, 8, limit.Output) {
		return nil, errs.TooLarge("%d rows of %d inputs are more than a matrix holds", len(rows), s.width)
	}
	x := mat.NewDense(len(rows), s.width, nil)
	const taskRows = 256
	err = parallel.For(workersFor(workers, len(rows), s.width), parallel.Blocks(len(rows), taskRows), func(task int) error {
		for i := task * taskRows; i < min(len(rows), (task+1)*taskRows); i++ {
			for k, c := range s.inputs {
				text := strings.TrimSpace(records[rows[i]][sources[k]])
				if err := c.read(c.of(x.RawRowView(i)), text); err != nil {
					return cellError(rows[i], c.name, text, err)
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return x, nil
}

var errNoRows = errs.TooFewRows("the records have a header, but no rows")

// open checks records, and returns the place of each of some columns among theirs.
func (s *Schema) open(records [][]string, columns []*column) ([]int, error) {
	if s.isZero() {
		return nil, errZeroSchema
	}
	h, err := headerOf(records)
	if err != nil {
		return nil, err
	}
	sources, taken := make([]int, len(columns)), make([]bool, len(h.names))
	for k, c := range columns {
		j, err := h.find(c.name, s.names)
		if err != nil || taken[j] {
			return nil, cmp.Or(err, h.absent(c.name))
		}
		sources[k] = j
		taken[j] = true
	}
	return sources, checkLengths(records, sources)
}

// Targets returns the target of every row: its value, or its index in [Schema.Labels], or NaN if
// it is missing or the row is a last one of totals. Only the target's column is needed, and without it the error is [rff.ErrShape].
// A cell that does not parse, and a label that training lacked, are [rff.ErrNonFinite].
func (s *Schema) Targets(records [][]string) ([]float64, error) {
	sources, err := s.open(records, []*column{&s.orZero().target.column})
	if err != nil {
		return nil, err
	}
	y := make([]float64, len(records)-1)
	rows := records[1:]
	if saysSo, sums := hasTotals(records); saysSo && sums {
		rows = rows[:len(rows)-1]
		y[len(rows)] = math.NaN()
	}
	for i, row := range rows {
		text := strings.TrimSpace(row[sources[0]])
		y[i], err = s.target.value(text)
		if err != nil {
			return nil, cellError(i+1, s.target.name, text, err)
		}
	}
	return y, nil
}

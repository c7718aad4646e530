// Package tabular goes from the records of a CSV file to a saved model that is served by
// the names of its columns.
//
// [Fit] types each column as numbers, categories or dates, and trains a [Model] with package
// learn. The model keeps the reading of each column, so it parses what it is served exactly as
// it parsed its training rows. [Infer] gives that reading alone, as a [Schema], which turns records
// into the matrices that the other packages take. docs/tabular.md says how cells are typed.
//
// Records are a header, and then rows of text, as [ReadCSV] returns them. The package never changes
// them. It drops the spaces around names and cells, and a byte order mark. In its messages row i is
// records[i], so the first under the header is row 1.
//
// Rows of unequal lengths are [rff.ErrShape]. More than 65,536 columns, or more than 1 MiB in
// a name or in a cell that is read, are [rff.ErrTooLarge]. Reading takes time and memory in
// proportion to the cells.
package tabular

import (
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/learn"
)

// A Task says what is predicted.
type Task int

// The tasks.
const (
	// Detect takes text, or up to 20 whole numbers that repeat, for classes, and other numbers
	// for a regression. It warns where the target could be either.
	Detect Task = iota
	Classify
	Regress
)

// String returns the name of the constant.
func (t Task) String() string {
	return errs.ConstantName("Task", int(t), "Detect", "Classify", "Regress")
}

// A Kind says how a column is read.
type Kind int

// The kinds.
const (
	Ignored Kind = iota
	Number
	Category
	Date
)

// String returns the name of the constant.
func (k Kind) String() string {
	return errs.ConstantName("Kind", int(k), "Ignored", "Number", "Category", "Date")
}

// Options are the settings of [Fit] and [Infer]. The zero value predicts the last column from
// the others. Columns are named as in the header, in any letter case.
type Options struct {
	// Target is the column to predict; "" means the last that is not in Ignore, Weight, Group or Time.
	Target string
	Task   Task
	// Ignore lists columns to leave out. Categorical lists columns, the target among them,
	// to take as text whatever they look like.
	Ignore, Categorical []string
	// Weight and Group name columns for Weights and Groups of learn.TrainOptions. They are
	// Ignored, and not needed to predict. A row whose group is missing is a group of its own.
	Weight, Group string
	// Time names the column that orders the rows, a Date or a Number, which must be an input. "" is the
	// Date whose median is the latest, among those that most rows have. With ten distinct times or more,
	// rows after the last are served by a fit that was tuned for them, and Report.Loss is for such rows.
	Time string
	// DecimalComma says that 1,234 is a fraction and 1.234 has thousands, in a column that does not show its mark.
	DecimalComma bool
	// DateLayout is a layout for time.Parse, such as "2/1/2006", for dates that leave day
	// and month in doubt or have an unusual form. A time of day may follow it.
	DateLayout string
	// Coverage is the share of new targets that a regression's intervals should hold, between
	// 0 and 1; 0 means 0.9.
	Coverage float64
	// Effort, Workers, Seed and Progress are as in learn.TrainOptions.
	Effort   float64
	Workers  int
	Seed     uint64
	Progress func(learn.Progress)
}

func (opts Options) check() error {
	if opts.Task < Detect || opts.Task > Regress {
		return errs.Parameter("Options.Task is %v, but must be Detect, Classify or Regress", opts.Task)
	}
	if !errs.Finite(opts.Coverage) || opts.Coverage < 0 || opts.Coverage >= 1 {
		return errs.Parameter("Options.Coverage is %g, but must be between 0 and 1; for 95%% pass 0.95", opts.Coverage)
	}
	return errs.NonNegative("Options.Effort", opts.Effort)
}

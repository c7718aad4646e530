package train

import (
	"cmp"
	"context"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/table"
	"github.com/rff/rff/learn/internal/binned"
)

// The limits of a fit.
const (
	maxInputs     = 1 << 14 // outputs of the encoding
	maxParameters = 1 << 25
	// Among manyInputs columns, one that a single row uses costs more time than it is worth.
	manyInputs = 1 << 10
)

// The categorical columns share allCodes indicators, and each gets from leastCodes to mostCodes.
const allCodes, leastCodes, mostCodes = 1 << 12, 16, 1 << 10

// Grids take any number of codes, so beside them the frequencies keep 1/binningCodeParts as many.
const binningCodeParts = 4

// A Problem is a table, what to predict from it, and how. Its values have been checked,
// but for the table's own and Categorical.
//
// Its fields number the rows as the matrix does. The rest of the package numbers
// them from 0 to Rows.Len(), unless it says "row of the matrix".
type Problem struct {
	Rows        table.Rows // two or more, and none of weight 0
	Categorical []int
	Weights     []float64 // or nil
	Groups      []int     // or nil

	Y       *matrix.Source    // for a regression
	Classes int               // or else their number
	ClassOf func(row int) int // from 0

	Frequencies int     // 0 picks a default
	Effort      float64 // 0 means 1
	Binning     bool
	Seed        uint64
}

// binning reports whether grids are wanted, and a model has room for them.
func (p *Problem) binning() bool { return p.Binning && p.outputs() <= binned.MaxOutputs }

// encode fits the encoding that training starts from.
func (p *Problem) encode(ctx context.Context, straight bool, workers int) (*table.Encoding, error) {
	if src := p.Rows.Source; src.Cols > maxInputs && !src.IsSparse() {
		return nil, errs.TooLarge("x has %d columns; the limit for training is %d", src.Cols, maxInputs)
	}
	codes := min(allCodes/max(1, len(p.Categorical)), mostCodes)
	if p.binning() {
		codes /= binningCodeParts
	}
	e, err := table.Fit(ctx, table.Config{
		Categorical:   p.Categorical,
		MaxCategories: max(codes, leastCodes),
		MaxUsed:       maxInputs,
		ManyUsed:      manyInputs,
		Straight:      straight,
		Workers:       workers,
	}, p.Rows)
	if err != nil {
		return nil, err
	}
	if e.Outputs() > maxInputs {
		return nil, errs.TooLarge("x has %d columns once encoded; the limit for training is %d", e.Outputs(), maxInputs)
	}
	return e, nil
}

// checkSize refuses a network that would take too much memory.
func (p *Problem) checkSize(e *table.Encoding) error {
	// A pass also keeps two values for each frequency and row of a batch, which
	// take about as much room as so many parameters with their moments.
	const batchRoom, parameterBytes = 128, 16
	count := cmp.Or(p.Frequencies, defaultFrequencies)
	if limit.Fits(count, batchRoom+e.Outputs()+2*p.outputs(), parameterBytes, maxParameters) {
		return nil
	}
	return errs.TooLarge("NumFrequencies is %d, with %d encoded columns and %d outputs; training takes about %d parameters at most",
		count, e.Outputs(), p.outputs(), maxParameters)
}

// outputs is the number that a network has: one for each target or class, but one for two classes.
func (p *Problem) outputs() int {
	switch p.Classes {
	case 0:
		return p.Y.Cols
	case 2:
		return 1
	}
	return p.Classes
}

// groups returns the group of each row, or nil.
func (p *Problem) groups() []int {
	if p.Groups == nil || p.Rows.Kept == nil {
		return p.Groups
	}
	groups := make([]int, p.Rows.Len())
	for i, at := range p.Rows.Kept {
		groups[i] = p.Groups[at]
	}
	return groups
}

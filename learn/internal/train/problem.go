package train

import (
	"cmp"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/hyper"
	"github.com/rff/rff/internal/limit"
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

// The categorical columns share allCodes indicators, and each gets at least leastCodes.
// Grids take any number of codes, so beside them the frequencies keep 1/gridCodeParts as many.
const allCodes, leastCodes, gridCodeParts = 1 << 12, 16, 4

// A Problem is a table, what to predict from it, and how. It has two rows or more of positive weight,
// and has been checked, but for the values of X and for Categorical.
type Problem struct {
	holdout.Table
	Classes int               // distinct Labels of those rows, or 0
	ClassOf func(row int) int // the place of a row's label among those
	Hyper   hyper.Params

	Frequencies int     // 0 picks a default
	Effort      float64 // 0 means 1
	Smooth      bool
	Seed        uint64
}

// outputs is the number that the model has: one for each target or class, but one for two classes.
func (p *Problem) outputs() int {
	if p.Classes == 0 {
		return p.Y.Cols
	}
	return design.Outputs(p.Classes)
}

func (p *Problem) frequencies() int {
	return cmp.Or(p.Frequencies, p.Hyper.Run.Members*p.Hyper.Run.MemberFrequencies)
}

// wantsGrids reports whether they are wanted, and a model has room for them.
func (p *Problem) wantsGrids() bool { return !p.Smooth && p.outputs() <= binned.MaxOutputs }

func (p *Problem) checkWidth() error {
	if p.X.Cols > maxInputs && !p.X.IsSparse() {
		return errs.TooLarge("x has %d columns; the limit for training is %d", p.X.Cols, maxInputs)
	}
	return table.Config{Categorical: p.Categorical}.Check(p.X.Cols)
}

// checkHeaviest refuses a row that far outweighs all the others together. Every gradient step would follow it alone.
func checkHeaviest(units *holdout.Units) error {
	const mostTimes = 2 // the weight of the others
	total := 0.0
	for _, c := range units.Cases {
		total += c.Weight
	}
	for _, c := range units.Cases {
		if c.TestWeight < c.Weight && c.Weight > mostTimes*(total-c.Weight) {
			return errs.Parameter("row %d has %.4g%% of all the Weights, so a fit would follow it alone and could not be tested; "+
				"lower its weight, or repeat the row if it stands for many cases", c.Row, 100*c.Weight/total)
		}
	}
	return nil
}

// encode fits the encoding that training starts from.
func (t *trainer) encode(rows table.Rows, straight bool) (*table.Encoding, error) {
	codes := min(allCodes/max(1, len(t.Categorical)), t.Hyper.Network.MostCodes)
	if t.wantsGrids() {
		codes /= gridCodeParts
	}
	e, err := table.Fit(t.run.Ctx, table.Config{
		Categorical:   t.Categorical,
		MaxCategories: max(codes, leastCodes),
		MaxUsed:       maxInputs,
		ManyUsed:      manyInputs,
		Straight:      straight,
		Workers:       t.run.Workers,
	}, rows)
	if err != nil {
		return nil, err
	}
	if e.Outputs() > maxInputs {
		return nil, errs.TooLarge("x has %d columns once encoded; the limit for training is %d", e.Outputs(), maxInputs)
	}
	// A pass also keeps two values for each frequency and row of a batch, which
	// take about as much room as so many parameters with their moments.
	const batchRoom, parameterBytes = 128, 16
	if !limit.Fits(t.frequencies(), batchRoom+e.Outputs()+2*t.outputs(), parameterBytes, maxParameters) {
		return nil, errs.TooLarge("NumFrequencies is %d, with %d encoded columns and %d outputs; training takes about %d parameters at most",
			t.frequencies(), e.Outputs(), t.outputs(), maxParameters)
	}
	return e, nil
}

// Package binned fits random binning to a raw table. Its hyperparameters are in package hyper.
//
// [Problem.Fit] is the outline, and these files are its steps:
//
//  1. sample.go reads the rows, and axes.go turns their values into positions.
//  2. boost.go chooses grids among those that draw.go proposes, by the gains of score.go.
//  3. design.go finds each row's cells.
//  4. solver.go fits ridge or logistic regression to the cells, and path.go chooses its alpha.
//  5. model.go turns the fits into a map and its coefficients.
package binned

import (
	"math/rand/v2"
	"slices"

	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/hyper"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
	"github.com/rff/rff/internal/table"
)

// MaxOutputs is the most targets or classes. With more, too few cells would fit in maxModelBytes.
const MaxOutputs = 128

// maxModelBytes is the most that the map and its coefficients take when saved.
const maxModelBytes = 16 << 20

// A Problem is a table, and what to predict from it. Its rows are the cases of Folds.
type Problem struct {
	hyper.Grids
	Rows    table.Rows
	Columns []Column // those that vary, in order

	Targets      simd.Matrix[float32] // for each row, its class or its standardised targets
	Weights      []float64            // whose mean is 1
	Classes      int                  // 0 for a regression
	Prior        []float32            // the best constant for each output: a standardised target, or a logit
	SavedOutputs int                  // that each cell of the model will have

	Folds      *holdout.Folds // one or more
	FoldPriors [][]float32    // the Prior of all but each fold's rows
	// Losses returns that of each target, or the one of the classes, for scores of the rows in HeldOut.
	HeldOut []int
	Losses  func(scores matrix.View) []float64

	Seed uint64
}

// A Column is one that the grids may cut.
type Column struct {
	Index       int
	Categorical bool
	Importance  float64 // to the frequencies
}

// A Result is the grids at the alpha with the least validation loss.
type Result struct {
	Model  *Model   // of all the rows
	OfFold []*Model // of all but each fold's
}

// Fit cross-validates the grids, and goes on to fit all the rows if helps accepts their scores. Otherwise it returns nil.
func (p *Problem) Fit(r job.Run, helps func(scores matrix.View) bool) (*Result, error) {
	s, err := p.newSample(r)
	if err != nil {
		return nil, err
	}
	if len(s.axes) == 0 {
		return nil, nil
	}
	path, err := s.followPath(r)
	if err != nil {
		return nil, err
	}
	if !helps(path.scores) {
		return nil, path.finish(r)
	}

	result := new(Result)
	result.OfFold, err = path.foldModels(r)
	if err != nil {
		return nil, err
	}
	result.Model, err = path.fitAll(r)
	if err != nil {
		return nil, err
	}
	if result.Model == nil || slices.Contains(result.OfFold, nil) {
		result = nil
	}
	return result, path.finish(r)
}

// stream returns the k-th generator of the seed. None is one of package train's.
func (p *Problem) stream(k int) *rand.Rand {
	const oddConstant = 0xd1342543de82ef95 // spreads small numbers over all the bits
	return rand.New(rand.NewPCG(p.Seed, oddConstant*uint64(k+1)))
}

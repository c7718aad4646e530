// Package binned fits random binning to a raw table, and finds its weight in a blend with
// another model, the rival. docs/tables.md describes the method.
//
// [Problem.Fit] is the outline, and these files are its steps:
//
//  1. sample.go reads the rows, and axes.go turns their values into positions.
//  2. scout.go chooses grids among those that draw.go proposes.
//  3. design.go finds each row's cells.
//  4. solver.go fits ridge or logistic regression to the cells, and path.go chooses its alpha.
//  5. judge.go scores held-out rows, and weighs the blend.
//  6. model.go turns the fits into a map and its coefficients.
package binned

import (
	"math/rand/v2"
	"slices"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/table"
	"github.com/rff/rff/learn/internal/holdout"
)

// A model is the mean of a few members, each fitted by itself on grids of its own. That is
// better than one fit on all the grids, and lets the members run side by side.
const members = 2

// A member has baseGrids, and gridsPerAxis for each axis, up to mostGrids. Few
// columns have few combinations, and leave less of a prediction's time to the grids.
const baseGrids, gridsPerAxis, mostGrids = 64, 8, 128

// MaxOutputs is the most targets or classes. With more, too few cells would fit in maxModelBytes.
const MaxOutputs = 128

// maxModelBytes is the most that the map and its coefficients take when saved.
const maxModelBytes = 16 << 20

// Grids with under MinorWeight in a blend must save minorGain of the rival's loss. Less would not pay for their
// size and time, and is easily lost: the rival's last fit outdoes its held-out ones by more than theirs does.
const MinorWeight, minorGain = 0.25, 0.05

// A Problem is a table, and what to predict from it. Its rows are numbered from 0 to Rows.Len().
type Problem struct {
	Rows    table.Rows
	Columns []Column // those that vary, in order

	Classes int       // 0 for a regression
	Prior   []float32 // the best constant for each output: a standardised target, or a logit
	// Target writes the standardised targets of a row, or its class.
	Target func(dst []float32, row int) error
	Weight func(row int) float64 // whose mean is 1
	// RelativeLoss is that of the prior at what Target wrote, over its weighted mean.
	RelativeLoss func(target []float32) float64
	Groups       []int // of each row, or nil

	Folds      holdout.Folds // one or more
	FoldPriors [][]float32   // the Prior of all but each fold's rows

	Seed uint64
}

// A Column is one that the grids may cut.
type Column struct {
	Index       int
	Categorical bool
	Importance  float64 // to the rival
}

// A Result is the grids' part in a blend, whose k-th output is the
// rival's times 1 - Weights[k], plus the prior's and a model's times Weights[k].
type Result struct {
	Weights []float64
	Model   *Model   // of all the rows
	OfFold  []*Model // of all but each fold's

	judge   *judge
	outputs matrix.View // for the judge's rows
}

// Weigh sets the weights beside a rival, and reports whether any is worth having. The rival
// has its outputs for each of Folds.HeldOut(), from a fit that had not seen the row.
func (r *Result) Weigh(rival matrix.View) bool {
	r.judge.setRival(rival)
	r.Weights = r.judge.blendWeights(r.outputs)
	if slices.Max(r.Weights) >= MinorWeight {
		return true
	}
	alone := r.judge.losses(r.outputs, make([]float64, len(r.Weights)))
	return anyUnder(r.judge.losses(r.outputs, r.Weights), 1-minorGain, alone)
}

// Fit returns nil if the grids do not help a rival, which is as in [Result.Weigh].
func (p *Problem) Fit(r job.Run, rival matrix.View) (*Result, error) {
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
	result := &Result{judge: path.judge, outputs: path.outputs}
	helps := path.judge.beatsConstant(path.losses) && result.Weigh(rival)
	if !helps {
		return nil, r.Report(stage, stageSteps, stageSteps)
	}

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
	return result, r.Report(stage, stageSteps, stageSteps)
}

// stream returns the k-th generator of the seed. None is one of package train's.
func (p *Problem) stream(k int) *rand.Rand {
	const oddConstant = 0xd1342543de82ef95 // spreads small numbers over all the bits
	return rand.New(rand.NewPCG(p.Seed, oddConstant*uint64(k+1)))
}

package train

import (
	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/tablegrids"
	"github.com/rff/rff/learn/internal/binned"
)

// Grids are the part of a model that random binning adds to its Function: Coef times the features of Map.
type Grids struct {
	Map  *tablegrids.Map
	Coef matrix.View
}

// A blend is grids that have been fitted beside a Function. With each measured from the prior, its k-th
// output is ofFunction[k] times the function's plus ofGrids[k] times the grids'. nil leaves the Function as it is.
type blend struct {
	*binned.Result
	targets             *targets
	ofFunction, ofGrids []float64
	scores              matrix.View // for the held-out rows
}

// hasGrids reports whether they are wanted, and can be validated.
func (t *trainer) hasGrids() bool { return t.wantsGrids() && len(t.validation.folds) > 0 }

// blendGrids fits grids on the folds of a cross-validation. It returns nil if they are not wanted, or do not help.
func (t *trainer) blendGrids(r job.Run, validated *crossFit) (*blend, error) {
	v := t.validation
	if !t.hasGrids() {
		return nil, nil
	}
	p, err := t.gridProblem(r, validated)
	if err != nil {
		return nil, err
	}
	b := &blend{targets: v.targets}
	b.Result, err = p.Fit(r, func(scores matrix.View) bool {
		b.weigh(v, validated.scores, scores)
		return v.helps(validated.scores, scores, b)
	})
	if b.Result == nil {
		return nil, err
	}
	return b, err
}

func (t *trainer) gridProblem(r job.Run, validated *crossFit) (*binned.Problem, error) {
	v := t.validation
	p := &binned.Problem{
		Grids: t.Hyper.Grids, Rows: t.data.rows, Folds: v.split,
		Targets: v.values, Weights: v.weights, Classes: v.classes, Prior: v.prior, SavedOutputs: t.outputs(),
		HeldOut: v.rows, Losses: v.losses, Seed: t.Seed,
	}
	for _, f := range v.folds {
		p.FoldPriors = append(p.FoldPriors, f.prior)
	}
	changes, err := t.foldChanges(r, validated, nil, t.usualPairs()/roughParts, stream(t.Seed, importanceStream))
	if err != nil {
		return nil, err
	}
	importance := asShares(changes)
	for _, c := range t.data.encoding.Columns {
		p.Columns = append(p.Columns, binned.Column{Index: c.Index, Categorical: c.Categorical, Importance: importance[c.Index]})
	}
	return p, nil
}

// weigh finds the grids' weight beside the function, and then a gain for the two together, since
// the mean of two models deserves more confidence than either.
func (b *blend) weigh(v *validation, function, grids matrix.View) {
	h := v.hyper
	weights := v.perOutput(func(k int) float64 { return v.posteriorMix(function, grids, k, 1, h.Weight, h.WeightDeviation) })
	b.scores = mix(function, grids, weights)
	gains := v.perOutput(func(k int) float64 { return v.posteriorMix(v.priors, b.scores, k, 2, 1, h.GainDeviation) })
	b.scores = mix(v.priors, b.scores, gains)
	for k, gain := range gains {
		b.ofFunction = append(b.ofFunction, gain*(1-weights[k]))
		b.ofGrids = append(b.ofGrids, gain*weights[k])
	}
}

// helps reports whether, for any target, the grids beat a constant and add enough to the function.
func (v *validation) helps(function, grids matrix.View, b *blend) bool {
	without, with := v.losses(function), v.losses(b.scores)
	for k, beatsPrior := range v.beatsPrior(grids) {
		addsEnough := b.ofGrids[k] >= v.hyper.MinWeight || with[k] < (1-v.hyper.MinGain)*without[k]
		if beatsPrior && addsEnough {
			return true
		}
	}
	return false
}

// function returns what the blend keeps of a calibrated function.
func (b *blend) function(f Function) Function {
	if b == nil {
		return f
	}
	coef := matrix.Clone(f.Coef)
	intercepts := make([]float64, coef.Rows)
	for k, weight := range b.ofFunction {
		mean, deviation := b.targets.units(k)
		constant := mean + deviation*float64(b.targets.prior[k])
		floats.Scale(weight, coef.Row(k))
		intercepts[k] = constant + weight*(f.Intercepts[k]-constant)
	}
	return Function{f.Encoding, f.Frequencies, coef, intercepts}
}

// grids returns the rest of the blend, in the targets' own units, or nil.
func (b *blend) grids() *Grids {
	if b == nil {
		return nil
	}
	m, shares := b.Model.Map, b.Model.Shares
	coef := matrix.New(shares.Cols, shares.Rows)
	for k, weight := range b.ofGrids {
		_, deviation := b.targets.units(k)
		factor := weight * deviation / m.Value()
		for cell := range shares.Rows {
			coef.Row(k)[cell] = factor * shares.Row(cell)[k]
		}
	}
	return &Grids{m, coef}
}

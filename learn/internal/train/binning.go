package train

import (
	"slices"

	"github.com/rff/rff/learn/internal/binned"
)

const (
	// Grids make up for most of what more steps would add, so beside them the frequencies get binningEffort of the steps.
	binningEffort = 0.4

	// The draws of the grids need only a rough importance, from 1/roughParts of the usual pairs.
	roughParts = 4
)

// searchWithGrids is search, at less effort, and then fits grids beside the best pilot. Where
// they add little and more steps would add more, the frequencies get all that they would without them.
func (t *trainer) searchWithGrids(splits *splits) (choice, error) {
	fullEffort := t.plan.effort
	t.plan.effort *= binningEffort
	c, err := t.search(splits)
	if err != nil {
		return c, err
	}
	if err := t.fitGrids(c.pilot); err != nil {
		return c, err
	}
	minor := t.blend.Result == nil || slices.Min(t.blend.Weights) < binned.MinorWeight
	if minor && c.lengthGain >= someLengthGain {
		t.plan.effort = fullEffort
		return t.search(splits)
	}
	// Pilots so short overstate the gain of a longer run.
	c.lengthGain = min(c.lengthGain, someLengthGain)
	return c, nil
}

// fitGrids sets the blend to grids that are fitted on the folds of a rival, and weighed against it.
func (t *trainer) fitGrids(rival *crossFit) error {
	t.blend = blend{}
	importance, err := t.importance(Function{}, rival, blend{}, t.usualPairs()/roughParts)
	if err != nil {
		return err
	}
	targets := t.data.targets
	var buf []float64
	p := binned.Problem{
		Rows:         t.Rows,
		Classes:      t.Classes,
		Prior:        targets.prior,
		Target:       func(dst []float32, row int) error { return targets.encode(dst, row, &buf) },
		Weight:       targets.weight,
		RelativeLoss: targets.relativeLoss(),
		Groups:       t.groups(),
		Folds:        rival.folds,
		FoldPriors:   rival.priors,
		Seed:         t.Seed,
	}
	for _, c := range t.data.encoding.Columns {
		p.Columns = append(p.Columns, binned.Column{Index: c.Index, Categorical: c.Categorical, Importance: importance[c.Index]})
	}
	result, err := p.Fit(t.run, t.scores(rival))
	t.blend = blend{result, targets, rival.splits}
	return err
}

// settleBlend weighs any grids against the fits that stand for the model. If those
// have held-out rows of their own, which the grids have seen, it fits the grids again.
func (t *trainer) settleBlend(judged *crossFit) error {
	if t.blend.Result == nil {
		return nil
	}
	if judged.splits != t.blend.splits {
		return t.fitGrids(judged)
	}
	if !t.blend.Weigh(t.scores(judged)) {
		t.blend = blend{}
	}
	return nil
}

// relativeLoss returns constantLoss over its mean.
func (t *targets) relativeLoss() func(target []float32) float64 {
	mean := float64(t.outputs)
	if t.classes > 0 {
		mean = t.entropy()
	}
	return func(target []float32) float64 { return t.constantLoss(target) / mean }
}

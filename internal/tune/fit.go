package tune

import (
	"math"
	"slices"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/ridge"
)

// Fit chooses alpha for the data, whose features are those of the chosen kernel. It returns
// the solution on all rows, and their exact mean squared leave-one-out error.
func (c Choice) Fit(r job.Run, d design.Data) (ridge.Solution, float64, error) {
	system, err := ridge.Prepare(r, d)
	if err != nil {
		return ridge.Solution{}, 0, err
	}
	tally := newTally(system, d.Targets, c.outlying, c.distinct, 0)
	if d.Cols > 2*compareSize.frequencies || d.Targets.Cols > mostTargets { // all alphas would cost several fits
		factored, err := ridge.NewFactored(r, system, probeRows(d.Cols, d.Targets.Cols))
		if err != nil {
			return ridge.Solution{}, 0, err
		}
		if factored != nil {
			return c.fitNearAlpha(r, factored, tally)
		}
	}
	best, curve, err := tally.compareAll(r, system)
	if err != nil {
		return ridge.Solution{}, 0, err
	}
	solution, err := system.Solve(r, best.alpha)
	return solution, curve.MeanLoss(best.index), err
}

// probeRows is how many rows rank the alphas: a fraction of a second for each alpha, in at most 128 MiB.
func probeRows(features, targets int) int {
	affordable := min(8192, max(2048, int(0x1p33/float64(features)/float64(features+2*targets))))
	return min(affordable, (1<<24)/(features+targets))
}

// fitNearAlpha descends through the alphas from the one that tuning found, on a sample of the rows.
func (c Choice) fitNearAlpha(r job.Run, system *ridge.Factored, tally *tally) (ridge.Solution, float64, error) {
	const stage = "choose alpha"
	alphas := tally.alphas
	best := slices.IndexFunc(alphas, func(alpha float64) bool { return alpha < 1.8*c.alpha })
	if best < 0 {
		best = len(alphas) - 1
	}
	criteria := map[int]float64{-1: math.Inf(1), len(alphas): math.Inf(1)}
	try := func(a int) error {
		if _, tried := criteria[a]; tried {
			return nil
		}
		ok, err := system.Sampled(r, alphas, a, tally.add)
		if criteria[a] = math.Inf(1); ok {
			criteria[a] = tally.score(a).criterion
		}
		if err != nil {
			return err
		}
		return r.Report(stage, len(criteria)-2, len(alphas))
	}
	if err := try(best); err != nil {
		return ridge.Solution{}, 0, err
	}
	for _, step := range []int{1, -1} { // more features usually bear a smaller alpha
		for next := best + step; ; next += step {
			if err := try(next); err != nil {
				return ridge.Solution{}, 0, err
			}
			if singular := !errs.Finite(criteria[best]) && step < 0 && next >= 0; !singular && !(criteria[next] < criteria[best]-leastGain/2) {
				break
			}
			best = next
		}
	}
	if err := r.Report(stage, len(alphas), len(alphas)); err != nil {
		return ridge.Solution{}, 0, err
	}
	solution, curve, err := system.Exact(r, alphas[best])
	for ; err == nil && best > 0 && !errs.Finite(curve.MeanLoss(0)); best-- { // rounding decides some row outside the sample
		solution, curve, err = system.Exact(r.Quiet(), alphas[best-1])
	}
	if err != nil {
		return ridge.Solution{}, 0, err
	}
	return solution, curve.MeanLoss(0), nil
}

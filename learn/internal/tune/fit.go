package tune

import (
	"math"
	"slices"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/learn/internal/calibrate"
	"github.com/rff/rff/learn/internal/solve"
)

// A Result is the fit to all rows.
type Result struct {
	solve.Solution
	Loss float64         // the exact mean squared leave-one-out error
	Link *calibrate.Link // from a classifier's scores to probabilities
}

// Fit chooses alpha for the data, whose features are those of the chosen kernel, and fits all rows.
func (c Choice) Fit(r job.Run, all design.Data) (Result, error) {
	d := solve.InUnits(all, c.units)
	system, err := solve.NewSystem(r, d)
	if err != nil {
		return Result{}, err
	}
	outlying := make([]bool, d.Rows)
	for i := range outlying {
		outlying[i] = c.outlying[d.InputRow(i)]
	}
	units := c.units.Evidence()
	tally := newTally(system, d.Targets, outlying, units, 0)
	tally.heldOut = newHeldOutScores(d, units, len(tally.alphas))
	c.alpha *= tally.unitWeight
	result, err := c.fitBestAlpha(r, system, d, tally)
	if err != nil || tally.heldOut == nil {
		return result, err
	}
	result.Link, err = calibrate.Fit(r, tally.heldOut.at[slices.Index(tally.alphas, result.Alpha)])
	return result, err
}

func (c Choice) fitBestAlpha(r job.Run, system solve.System, d solve.Data, tally *tally) (Result, error) {
	if d.Cols > 2*compareSize.frequencies || d.Targets.Cols > mostTargets { // all alphas would cost several fits
		factored, err := solve.NewFactored(r, system, probeRows(d.Cols, d.Targets.Cols))
		if err != nil {
			return Result{}, err
		}
		if factored != nil {
			return c.fitNearAlpha(r, factored, tally)
		}
	}
	best, curve, err := tally.compareAll(r, system)
	if err != nil {
		return Result{}, err
	}
	best = tally.unlessLucky(best)
	solution, err := system.Solve(r, best.alpha)
	return Result{Solution: solution, Loss: curve.MeanLoss(best.index)}, err
}

// Optimism is the factor by which the leave-one-out error understates that on new rows, as the scales were learned on the same
// ones. By Takeuchi's criterion it is 1 + 2 k tails/n for k parameters. That is slight, and taken for 1, unless the target has heavy tails.
func (c Choice) Optimism() float64 {
	tails := c.units.Tails()
	if c.units.Classes() > 0 || tails <= holdout.HeavyTails {
		return 1
	}
	return 1 + 2*c.learned*tails/c.units.Evidence()
}

// probeRows is how many rows rank the alphas.
func probeRows(features, targets int) int {
	const (
		fewest, most = 2048, 8192
		multiplyAdds = 0x1p33  // for each alpha: a fraction of a second
		elements     = 1 << 24 // 128 MiB
	)
	affordable := int(multiplyAdds / float64(features) / float64(features+2*targets))
	return min(max(fewest, affordable), most, elements/(features+targets))
}

// fitNearAlpha steps through the alphas from the one that tuning found, on a sample of the rows.
func (c Choice) fitNearAlpha(r job.Run, system *solve.Factored, tally *tally) (Result, error) {
	search := alphaSearch{run: r, system: system, tally: tally, criteria: map[int]float64{}}
	if err := search.from(nearest(tally.alphas, c.alpha)); err != nil {
		return Result{}, err
	}
	for best, fit := search.best, search.fit; ; best, fit = best-1, nil {
		var err error
		if fit == nil {
			fit, err = system.At(r, tally.alphas, best)
			if err != nil {
				return Result{}, err
			}
		}
		curve, err := fit.Exact(r, tally.heldOut.add)
		if err != nil {
			return Result{}, err
		}
		if errs.Finite(curve.MeanLoss(0)) || best == 0 {
			return Result{Solution: fit.Solution, Loss: curve.MeanLoss(0)}, nil
		}
		// Rounding decides some row outside the sample, so the next larger alpha is tried.
		r = r.Quiet()
	}
}

// nearest returns the index of the candidate that is nearest to alpha. They fall by half decades.
func nearest(candidates []float64, alpha float64) int {
	const quarterDecade = 1.8
	if a := slices.IndexFunc(candidates, func(c float64) bool { return c < quarterDecade*alpha }); a >= 0 {
		return a
	}
	return len(candidates) - 1
}

// An alphaSearch finds a local minimum among a tally's alphas, which fall, in few factorisations.
type alphaSearch struct {
	run      job.Run
	system   *solve.Factored
	tally    *tally
	criteria map[int]float64 // of the alphas tried so far; +Inf where the system is singular

	best int
	fit  *solve.FactoredFit // at the best alpha, or nil if that was not kept
}

const alphaStage = "choose alpha"

// from goes down the alphas while that helps, since more features usually bear a smaller
// one. It then goes up while that helps, or while the system is singular.
func (s *alphaSearch) from(start int) (err error) {
	count := len(s.tally.alphas)
	s.best = start
	if s.fit, err = s.try(start); err != nil {
		return err
	}
	for _, step := range []int{1, -1} {
		for next := s.best + step; next >= 0 && next < count; next += step {
			fit, err := s.try(next)
			if err != nil {
				return err
			}
			leavesSingular := step < 0 && !errs.Finite(s.criteria[s.best])
			if !leavesSingular && !(s.criteria[next] < s.criteria[s.best]-leastGain/2) {
				break
			}
			s.best, s.fit = next, fit
		}
	}
	return s.run.Report(alphaStage, count, count)
}

// try finds the criterion of an alpha, unless it is known. It returns the fit, if it made one.
func (s *alphaSearch) try(a int) (*solve.FactoredFit, error) {
	if _, tried := s.criteria[a]; tried {
		return nil, nil
	}
	s.criteria[a] = math.Inf(1)
	fit, err := s.system.At(s.run, s.tally.alphas, a)
	if err == nil { // or else it is singular, unless the run has ended
		s.tally.describeAt(a)
		if fit.Sampled(s.tally.add) {
			s.criteria[a] = s.tally.score(a).criterion
		}
	}
	return fit, s.run.Report(alphaStage, len(s.criteria), len(s.tally.alphas))
}

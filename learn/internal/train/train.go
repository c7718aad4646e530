// Package train fits a sum of cosines and sines to a raw table by minibatch gradient steps, in
// float32. It learns the frequencies, their coefficients, a scale for each input and a monotone
// curve for each numeric column. docs/tables.md describes the method.
//
// [Problem.Fit] is the outline, and these files are its steps:
//
//  1. outliers.go and mistakes.go pull in the targets that are far out, and that nothing predicts.
//  2. data.go encodes the rows, and split.go holds some out, as plan.go says.
//  3. search.go chooses the regularisation by pilots, which validate.go judges. For Binning, binning.go
//     also fits the grids of package binned, and blend.go joins them to the function.
//  4. exact.go tries ridge regression on a small table.
//  5. final.go trains the model itself, and checks it. run.go takes the steps, through pass.go.
//  6. result.go and importance.go report on the held-out rows.
package train

import (
	"runtime"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/parallel"
)

// Fit trains a function, and reports on it.
func (p *Problem) Fit(r job.Run) (Result, error) {
	// Workers spin while they wait, so one without a core would take the time of one with work.
	r.Workers = min(parallel.Workers(r.Workers), runtime.GOMAXPROCS(0), runtime.NumCPU())

	t, err := p.newTrainer(r)
	if err != nil {
		return Result{}, err
	}
	f, judged, err := t.fit()
	if err != nil {
		return Result{}, err
	}
	if err := t.settleBlend(judged); err != nil {
		return Result{}, err
	}
	scores := t.scores(judged)
	if err := t.blendScores(scores, judged); err != nil {
		return Result{}, err
	}
	importance, err := t.importance(f, judged, t.blend, t.usualPairs())
	if err != nil {
		return Result{}, err
	}
	result, err := t.report(judged.folds.HeldOut(), scores)
	result.Function = t.blend.function(f)
	result.Grids = t.blend.grids()
	result.Importance = importance
	return result, err
}

// A trainer is what the steps of a fit share.
type trainer struct {
	*Problem
	run  job.Run
	data *dataset
	plan *plan

	blend blend // empty until there are grids
}

func (p *Problem) newTrainer(r job.Run) (*trainer, error) {
	encoding, err := p.encode(r.Ctx, false, r.Workers)
	if err != nil {
		return nil, err
	}
	if err := p.checkSize(encoding); err != nil {
		return nil, err
	}
	mistakes, err := p.findMistakes(r.Quiet())
	if err != nil {
		return nil, err
	}
	d, err := p.newDataset(r, encoding, mistakes)
	if err != nil {
		return nil, err
	}
	return &trainer{Problem: p, run: r, data: d, plan: p.newPlan(d)}, nil
}

// fit returns the calibrated function, and the cross-validation that stands for it.
func (t *trainer) fit() (Function, *crossFit, error) {
	splits, err := t.searchSplits()
	if err != nil {
		return Function{}, nil, err
	}
	if splits.folds.Count == 0 {
		return t.fitUnjudged()
	}
	search := t.search
	if t.binning() {
		search = t.searchWithGrids
	}
	chosen, err := search(splits)
	if err != nil {
		return Function{}, nil, err
	}
	exact, err := t.tryExact(chosen.pilot)
	if err != nil {
		return Function{}, nil, err
	}
	if exact != nil {
		return exact.fitAll()
	}
	return t.fitFinal(chosen)
}

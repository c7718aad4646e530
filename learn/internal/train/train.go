// Package train fits a sum of cosines and sines to a raw table by minibatch gradient steps, in float32, and
// blends it with random binning. It learns the frequencies, their coefficients, a scale for each input and a
// monotone curve for each numeric column. Package hyper has its hyperparameters.
//
// The method has one path, which [Problem.Fit] follows. Cut the independent units into folds, and encode the
// rows (data.go). Choose the strength of the regularisation and the bandwidth by cross-validating short runs of
// a narrow network (search.go, trial.go), each calibrated on its held-out rows (validation.go). Train an ensemble of such
// networks on all the rows (descent.go); on a small table, ridge regression takes its place if it validates better
// (exact.go). Meanwhile fit grids on the same folds, and blend the two (blend.go). Report the blend's held-out predictions
// (result.go, importance.go).
package train

import (
	"runtime"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// Fit trains a function, and reports on it.
func (p *Problem) Fit(r job.Run) (Result, error) {
	// A search gives idle workers candidates that it may not need. One without a core would take time from those that it does.
	r.Workers = min(parallel.Workers(r.Workers), runtime.GOMAXPROCS(0))

	t, err := p.newTrainer(r)
	if err != nil {
		return Result{}, err
	}
	chosen, validated, err := t.search()
	if err != nil {
		return Result{}, err
	}
	exact, err := t.tryExact(validated)
	if err != nil {
		return Result{}, err
	}
	if exact != nil {
		validated = exact.validated
	}
	var f Function
	var b *blend
	err = r.Beside(t.functionWorkers(), func(r job.Run) (err error) {
		b, err = t.blendGrids(r, validated)
		return err
	}, func(r job.Run) (err error) {
		if exact != nil {
			f, err = exact.fitAll(r.Quiet())
		} else {
			f, err = t.fitEnsemble(r, chosen, validated)
		}
		return err
	})
	if err != nil {
		return Result{}, err
	}
	result, err := t.report(f.calibrated(validated.gains, t.data.targets), validated, b)
	result.Search = t.Hyper.Search.StartingAt(t.recipe(chosen).strength, t.recipe(chosen).bandwidth)
	if exact == nil {
		result.Search.ExactRows = 0
	}
	return result, err
}

// functionWorkers is the number that fit the function while the rest fit the grids, or 0 if the two take turns.
// Neither keeps many busy, but the members of the grids need one each.
func (t *trainer) functionWorkers() int {
	if !t.hasGrids() || t.run.Workers <= t.Hyper.Grids.Members {
		return 0
	}
	// The grids' time follows the rows times the outputs, and the network's only the root of the rows.
	const gridsDominate = 1 << 16
	share := t.run.Workers / 2
	if t.data.rows.Len() > gridsDominate/t.outputs() {
		share = (share + 1) / 2
	}
	return min(share, parallel.Blocks(t.frequencies(), simd.Block))
}

// A trainer is what the steps of a fit share. From here on a row is one of the folds' cases, unless it is "of the matrix".
type trainer struct {
	*Problem
	run        job.Run
	units      *holdout.Units
	evidence   float64 // of the units
	clipped    int     // rows of the matrix
	data       *dataset
	validation *validation
}

func (p *Problem) newTrainer(r job.Run) (*trainer, error) {
	if err := p.checkWidth(); err != nil {
		return nil, err
	}
	t := &trainer{Problem: p, run: r}
	t.Workers = r.Workers
	if err := t.findUnits(); err != nil {
		return nil, err
	}
	t.evidence = t.units.Evidence()
	folds := t.units.Split(p.Hyper.Folds, stream(p.Seed, splitStream))
	if folds.Count == 0 && p.Groups != nil {
		return nil, errs.Parameter("none of the Groups can be held out, as each has all the rows of some class")
	}
	var err error
	t.data, err = t.newDataset(folds)
	if err != nil {
		return nil, err
	}
	t.validation, err = t.newValidation(folds)
	return t, err
}

// findUnits also clips any lone outlier among the targets.
func (t *trainer) findUnits() (err error) {
	t.units, err = holdout.Find(t.run.Ctx, t.Table)
	if err != nil {
		return err
	}
	if err := checkHeaviest(t.units); err != nil || t.Labels != nil {
		return err
	}
	t.Y, t.clipped, err = clipLoneOutliers(t.Y, t.units)
	if err != nil || t.clipped == 0 {
		return err
	}
	t.units, err = holdout.Find(t.run.Ctx, t.Table)
	return err
}

// fitEnsemble trains the model itself, on all the rows.
//
// A run can find a pattern or miss it by luck, as with many cycles of one column. This one has seen the held-out rows, so if
// it still does worse on them than was validated, it has failed. The model is then the fit that did best on its own fold.
func (t *trainer) fitEnsemble(r job.Run, c candidate, validated *crossFit) (Function, error) {
	v := t.validation
	n := t.data.newDescent(t.finalRecipe(c, validated), split{}, stream(t.Seed, finalStream))
	if err := t.data.train(r, n); err != nil {
		return Function{}, err
	}
	scores := matrix.New(len(v.rows), v.outputs)
	for k := range v.folds {
		if err := n.predict(r.Ctx, v.folds[k].of(scores), &v.folds[k].window); err != nil {
			return Function{}, err
		}
	}
	validated.gains.applyAll(scores, v.priors)
	if v.loss(scores) <= t.Hyper.Run.FailedLoss*validated.loss {
		return n.export(), nil
	}
	return validated.functions[v.bestFold(validated.scores)].padded(t.frequencies()), nil
}

// Package train fits a sum of cosines and sines to a raw table by minibatch gradient steps, in float32, and
// blends it with random binning. It learns the frequencies, their coefficients, a scale for each input and a
// monotone curve for each numeric column. Package hyper has its hyperparameters.
//
// The method has one path, which [Problem.Fit] follows. Cut the independent units into folds, and encode the
// rows (data.go). Choose the strength of the regularisation and the bandwidth by cross-validating short runs of
// a narrow network (search.go), each calibrated on its held-out rows (validation.go). Train an ensemble of such
// networks on all the rows (run.go); on a small table, ridge regression takes its place if it validates better
// (exact.go). Fit grids on the same folds, and blend the two (blend.go). Report the blend's held-out predictions
// (result.go, importance.go).
package train

import (
	"runtime"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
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
	chosen, validated, err := t.search()
	if err != nil {
		return Result{}, err
	}
	exact, err := t.tryExact(validated)
	if err != nil {
		return Result{}, err
	}
	var f Function
	if exact != nil {
		validated = exact.validated
		f, err = exact.fitAll()
	} else {
		f, err = t.fitEnsemble(chosen, validated)
	}
	if err != nil {
		return Result{}, err
	}
	b, err := t.blendGrids(validated)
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
func (t *trainer) fitEnsemble(c candidate, validated *crossFit) (Function, error) {
	v, r := t.validation, t.finalRecipe(c, validated)
	n, err := t.data.train(t.run, r, split{}, stream(t.Seed, finalStream))
	if err != nil {
		return Function{}, err
	}
	scores := matrix.New(len(v.rows), v.outputs)
	for k := range v.folds {
		if err := n.predict(t.run.Ctx, v.folds[k].of(scores), &v.folds[k].window); err != nil {
			return Function{}, err
		}
	}
	validated.gains.applyAll(scores, v.priors)
	if v.loss(scores) <= t.Hyper.Run.FailedLoss*validated.loss {
		return n.export(), nil
	}
	return validated.functions[v.bestFold(validated.scores)].padded(r.frequencies), nil
}

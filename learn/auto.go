package learn

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/ridge"
)

// AutoOptions are the settings of [AutoRegressor] and [AutoClassifier]. The zero value
// is a good start.
type AutoOptions struct {
	// NumFrequencies is D, for F = 2D features. 0 picks from 256 to 1024 by the
	// number of rows. More is slower, and seldom worse.
	NumFrequencies int
	// Workers is the most goroutines to use; below 1 means GOMAXPROCS.
	Workers int
	// Seed fixes the frequencies and the rows that are tuned on.
	Seed uint64
	// Progress is as in [Options].
	Progress func(Progress)
}

// Tuning is what an automatic fit chose.
type Tuning struct {
	// Config gives the model's map through rff.New. It applies to raw inputs.
	Config rff.Config
	Alpha  float64
	// ValidationLoss is the mean squared leave-one-out error over all rows and
	// outputs, with labels coded as ±1. It is a little optimistic, as the length
	// scales were chosen on some of the same rows.
	ValidationLoss float64
}

// AutoRegressor is [FitRidge] with a Gaussian kernel whose length scales, one for
// each column, are learned from the rows. x needs no scaling. Its choices may improve
// between releases.
//
// On up to 5000 rows it compares common scalings and length scales by leave-one-out
// error, follows the gradient of the evidence from a few starts, and keeps the
// result if that clearly helps. It then chooses alpha on all rows.
//
// The errors are those of [FitRidge]. Fewer than two rows are rff.ErrShape.
func AutoRegressor(ctx context.Context, x, y mat.Matrix, opts AutoOptions) (*Regressor, Tuning, error) {
	model, tuning, err := autoFit(ctx, x, opts, func(int) (design.Targets, error) { return design.MatrixTargets(y) })
	if err != nil {
		return nil, Tuning{}, err
	}
	return &Regressor{model}, tuning, nil
}

// AutoClassifier is [AutoRegressor] for [FitRidgeClassifier]. For probabilities, pass
// the model's Transformer to [FitLogistic].
func AutoClassifier(ctx context.Context, x mat.Matrix, labels []int, opts AutoOptions) (*Classifier, Tuning, error) {
	var classes []int
	model, tuning, err := autoFit(ctx, x, opts, func(rows int) (_ design.Targets, err error) {
		classes, err = classesOf(labels, nil, rows)
		return design.LabelTargets(labels, classes), err
	})
	c, err := asClassifier(model, classes, false, err)
	return c, tuning, err
}

func autoFit(ctx context.Context, x mat.Matrix, opts AutoOptions, open func(rows int) (design.Targets, error)) (*linear, Tuning, error) {
	r, err := newRun(ctx, opts.Workers, opts.Progress)
	if err != nil {
		return nil, Tuning{}, err
	}
	src, err := matrix.Open("x", x, 0)
	if err != nil {
		return nil, Tuning{}, err
	}
	t, err := open(src.Rows)
	if err != nil {
		return nil, Tuning{}, err
	}
	cfg := rff.Config{InputDim: src.Cols, NumFrequencies: cmp.Or(opts.NumFrequencies, defaultFrequencies(src.Rows)), Seed: opts.Seed}
	if err := checkAuto(cfg, src, t); err != nil {
		return nil, Tuning{}, err
	}
	if cfg, err = tune(r, cfg, src, t); err != nil {
		return nil, Tuning{}, err
	}

	m, err := rff.New(cfg)
	if err != nil {
		return nil, Tuning{}, err
	}
	s, best, err := validate(r, m, x, t)
	if err != nil {
		return nil, Tuning{}, err
	}
	solution, err := s.Solve(r, best.alpha)
	model, err := fitted(m, solution, err)
	if err != nil {
		return nil, Tuning{}, err
	}
	return model, Tuning{cfg, best.alpha, best.loss}, nil
}

func defaultFrequencies(rows int) int {
	switch {
	case rows <= 500:
		return 256
	case rows <= tuningRows:
		return 512
	}
	return 1024
}

func checkAuto(cfg rff.Config, src *matrix.Source, t design.Targets) error {
	if err := cmp.Or(t.Match(src.Rows), limit.Map(cfg.InputDim, "NumFrequencies", cfg.NumFrequencies)); err != nil {
		return err
	}
	if src.Rows < 2 {
		return errs.TooFewRows("x has one row, and tuning needs at least two")
	}
	return design.CheckStatistics(2*cfg.NumFrequencies, t.Cols)
}

// validate returns the system of some rows, and their best alpha by leave-one-out.
func validate(r job.Run, m rff.Transformer, x mat.Matrix, t design.Targets) (ridge.System, choice, error) {
	f, err := design.Open(m, x, r.Workers)
	if err != nil {
		return nil, choice{}, err
	}
	system, err := ridge.Prepare(r, design.Data{Features: f, Targets: t})
	if err != nil {
		return nil, choice{}, err
	}
	curve, err := system.LeaveOneOut(r, ridge.Candidates(nil, system.Trace()), false)
	if err != nil {
		return nil, choice{}, err
	}
	best := curve.Best()
	return system, choice{curve.Alphas[best], curve.MeanLoss(best), curve.Mistakes[best] * float64(f.Rows)}, nil
}

// A choice is an alpha with its leave-one-out loss, and for labels the rows given the wrong class.
type choice struct{ alpha, loss, mistakes float64 }

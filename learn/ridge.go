package learn

import (
	"cmp"
	"context"
	"errors"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/learn/internal/solve"
)

// FitRidge minimises Σ w_i |y_i - W z(x_i) - b|² + alpha |W|², for any number of
// columns of y, by the [Solver] in opts. The weights w_i are 1 unless opts has others.
//
// The default search picks the least leave-one-out error. Past 16,384 rows and eight for each feature it judges a sample of 8192, or four for each
// feature, unless a few rows hold most of the loss. Past 512 features and 2048 rows it then estimates the leverages, unless the fit is nearly exact, and
// tries a dozen alphas. [SolverDirect] has exact leverages, and judges given Alphas on all the rows.
//
// The search of [SolverIterative] holds out a fifth of the rows, or about 10,000 if that is
// enough, and up to five fifths in turn where the rows are few, or a few hold most of the loss.
//
// Every search leaves a row out with its copies, and sees its share of a rare class, or of rare large targets. It caps the error
// of a row that the features extrapolate wildly, and multiplies the errors of several targets, so their units do not matter. It leaves out
// candidates under 1e-13 of the trace of the centred ZᵀZ, which rounding would decide. Where a few features or rows hold nearly
// all of that trace, SolverIterative also searches, down to 1e-13 of the rest's, and a clearly better fit of its own is the result. If large
// rows leave no useful fit, as those of 1e10 times the others' size do, the error is rff.ErrNonFinite. A search refuses Weights that are all under
// 1e-100, and leave-one-out refuses a row that outweighs the rest some 1e14 times.
//
// A system that is singular or does not converge is rff.ErrParameter, naming what to
// change. Rows that do not match are rff.ErrShape, and values that are not finite or are
// over 1e140 rff.ErrNonFinite. More than 2^15 targets or 2^27 coefficients, or for
// [SolverDirect] 2^15 features, are rff.ErrTooLarge.
func FitRidge(ctx context.Context, m rff.Transformer, x, y mat.Matrix, opts Options) (*Regressor, error) {
	r, f, err := opts.open(ctx, m, x)
	if err != nil {
		return nil, err
	}
	targets, err := design.MatrixTargets(y)
	if err != nil {
		return nil, err
	}
	return asRegressor(opts.fitRidge(r, m, design.Data{Features: f, Targets: targets}))
}

// FitRidgeClassifier is [FitRidge] on labels, which may be any ints, coded as +1 for
// each class against -1 for the rest. It gives scores but not probabilities.
//
// Fewer than two classes are rff.ErrParameter. More than 2^15 are rff.ErrTooLarge, and so are more
// than 2048 with under five rows for each, which look like quantities.
func FitRidgeClassifier(ctx context.Context, m rff.Transformer, x mat.Matrix, labels []int, opts Options) (*Classifier, error) {
	r, f, err := opts.open(ctx, m, x)
	if err != nil {
		return nil, err
	}
	classes, err := classesOf(labels, opts.Weights, f.Input.Rows)
	if err != nil {
		return nil, err
	}
	model, err := opts.fitRidge(r, m, design.Data{Features: f, Targets: design.LabelTargets(labels, classes)})
	return asClassifier(model, classes, false, err)
}

func (opts Options) fitRidge(r job.Run, m rff.Transformer, d design.Data) (*linear, error) {
	if err := d.Targets.Match(d.Rows); err != nil {
		return nil, err
	}
	solution, err := opts.solveRidge(r, d)
	if solution.Search.IsLopsided {
		solution, err = opts.challenge(solve.Renamed(r, " iteratively"), d, solution, err)
	}
	return fitted(m, solution, err)
}

// challenge searches again by the iterative solver, and returns that fit if it is clearly better than the direct one, or that failed.
func (opts Options) challenge(r job.Run, d design.Data, direct solve.Solution, directErr error) (solve.Solution, error) {
	const (
		clearGain = 0.1  // in the logarithm of the loss, since the two searches hold out different rows
		useful    = -0.7 // a criterion at which a fit halves a constant's loss
	)
	opts.Solver = SolverIterative
	iterative, err := opts.solveRidge(r, d)
	switch {
	case directErr != nil || r.Ctx.Err() != nil:
		return iterative, cmp.Or(r.Ctx.Err(), err)
	case errors.Is(err, rff.ErrNonFinite) && direct.Search.Criterion > useful:
		return iterative, err
	case err == nil && iterative.Search.Criterion < direct.Search.Criterion-clearGain:
		return iterative, nil
	}
	return direct, nil
}

func (opts Options) solveRidge(r job.Run, d design.Data) (solve.Solution, error) {
	d, units, err := opts.prepare(r.Ctx, d, !opts.iterative(d))
	if err != nil {
		return solve.Solution{}, err
	}
	if opts.iterative(d) {
		return solve.RidgeIterative(r, d, units, opts.alphas(), opts.Tolerance)
	}
	data := solve.Independent(d)
	if units != nil {
		data = solve.InUnits(d, units)
	}
	if opts.Solver == SolverAuto {
		return solve.RidgeByCost(r, data, opts.alphas(), opts.Tolerance)
	}
	return solve.RidgeDirect(r, data, opts.alphas())
}

func (opts Options) iterative(d design.Data) bool {
	switch {
	case d.Targets.Cols > limit.RidgeWidth: // which the direct solver refuses
		return false
	case opts.Solver == SolverAuto:
		return d.Map.Sparse || design.CheckStatistics(d.Cols, d.Targets.Cols) != nil
	}
	return opts.Solver == SolverIterative
}

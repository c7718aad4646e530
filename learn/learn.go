// Package learn fits linear models on random features: ridge regression and
// classification, their Bayesian posterior, and logistic regression.
//
// For a raw table, with missing values and categories, call [TrainRegressor] or
// [TrainClassifier], which learn the frequencies themselves. [AutoRegressor] and
// [AutoClassifier] choose a kernel instead. With a map of your own choice, call
// [FitRidge], [FitRidgeClassifier] or [FitLogistic]. For rows that arrive in batches or
// on several machines use an [Accumulator], and for one at a time [Online].
//
// Every learner takes every map. A fitted model has an intercept that is not
// penalised, carries its map, and is saved as one file. Fits read the rows in
// blocks, so their memory does not grow as n x F, and the number of workers changes
// no bits of a result.
//
// Every search holds out independent units: a row together with its copies, unless equal rows look
// like cases that recur. docs/learning.md has the rule. It decides only what is held out, and every row is fitted.
//
// Here x has n rows of d columns, and a map turns each into F features z(x).
// Destinations, inputs and errors follow the rules of package rff, whose sentinels
// all errors here wrap. A fit whose context ends returns the context's error.
package learn

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/parallel"
	_ "github.com/rff/rff/pipeline" // so that a model on any kind of map loads
)

// Options are the settings of a fit. The zero value is a good start. A field out of
// range is rff.ErrParameter.
type Options struct {
	// Alphas are the candidates for alpha in the penalty: scikit-learn's Ridge
	// alpha, and 1/C for logistic regression. One value fixes it, several are
	// searched, and none searches a wide range. They are finite and not negative.
	Alphas []float64
	// Workers is the most goroutines to use; below 1 means GOMAXPROCS.
	Workers int
	// Progress, if set, is called as the fit goes, on the calling goroutine.
	Progress func(Progress)

	// Weights, if set, has one for each row, from 0 to 1e18 and not all 0: scikit-learn's
	// sample_weight. At a fixed alpha a weight of 2 is the row twice. A search takes a row for one
	// case however heavy it is, unless the table was rolled up from cases that recur, with their counts as weights.
	// A row of weight 0 is not read. An accumulator takes its weights with the rows, and Solve refuses these.
	Weights []float64
	// Solver is the method of FitRidge and FitRidgeClassifier.
	Solver Solver
	// Tolerance, under 1, is the relative error at which an iterative fit stops: its
	// objective is then within a share of about Tolerance² of the minimum.
	//
	// For ridge that is the error of the fitted values, beside the exact solution's, over the size of the residuals.
	//
	// 0 picks what predictions need, which up to four million rows times features is 1e-8 anyway. Past that it is 0.01 for logistic
	// regression. For ridge it is 1e-3, or 0.04 past 67 million where the features are sparse or too many
	// to sketch. For dense features those two shrink with the residuals, so a nearly exact fit keeps its digits.
	Tolerance float64
}

// A Solver is a way to solve ridge regression.
type Solver int

const (
	// SolverAuto, at one alpha, is whichever of the others should be quicker by the sizes, and is exact on small problems. Where it
	// iterates and that proves slow, it turns to SolverDirect. Its search is by leave-one-out error. Sparse features, and over 2^15, take SolverIterative.
	SolverAuto Solver = iota
	// SolverDirect is exact. It takes O(nF²) time and O(F²) memory for up to 2^15
	// features, or O(n²F) and O(n²) where they are at least twice the rows.
	SolverDirect
	// SolverIterative is preconditioned conjugate gradients. Each step is one pass
	// over the features, of which up to 512 MiB are kept and the rest computed again.
	// Its preconditioner takes up to 900 MiB more.
	// It needs a positive alpha.
	SolverIterative
)

// Progress says that Done of the Total steps of a stage are finished. Each stage
// ends with Done equal to Total. The names of stages are for display, and may change.
type Progress struct {
	Stage       string
	Done, Total int
}

// newRun returns the run of a fit, unless its context is nil or has ended.
func newRun(ctx context.Context, workers int, progress func(Progress)) (job.Run, error) {
	if err := errs.NotNil("ctx", ctx); err != nil {
		return job.Run{}, err
	}
	r := job.New(ctx, workers)
	if progress != nil {
		r.Progress = func(stage string, done, total int) { progress(Progress{stage, done, total}) }
	}
	return r, ctx.Err()
}

// run checks all the options but the weights.
func (opts Options) run(ctx context.Context) (job.Run, error) {
	for i, alpha := range opts.Alphas {
		if err := errs.NonNegative(fmt.Sprintf("Alphas[%d]", i), alpha); err != nil {
			return job.Run{}, err
		}
	}
	if opts.Solver < SolverAuto || opts.Solver > SolverIterative {
		return job.Run{}, errs.Parameter("Solver is %d, but must be SolverAuto, SolverDirect or SolverIterative", opts.Solver)
	}
	if !(opts.Tolerance >= 0 && opts.Tolerance < 1) {
		return job.Run{}, errs.Parameter("Tolerance is %g, but must be between 0 and 1, or 0 for the default", opts.Tolerance)
	}
	return newRun(ctx, opts.Workers, opts.Progress)
}

// alphas returns the distinct Alphas, falling.
func (opts Options) alphas() []float64 {
	return slices.Compact(slices.SortedFunc(slices.Values(opts.Alphas), func(a, b float64) int { return cmp.Compare(b, a) }))
}

// open starts a fit, on the features of all the rows.
func (opts Options) open(ctx context.Context, m rff.Transformer, x mat.Matrix) (job.Run, *design.Features, error) {
	r, err := opts.run(ctx)
	if err != nil {
		return r, nil, err
	}
	f, err := design.Open(m, x, opts.Workers)
	if err != nil {
		return r, nil, err
	}
	return r, f, design.CheckWeights(opts.Weights, f.Rows)
}

// prepare returns the units that a search holds out. Where alpha is fixed there are none, and it weights the rows instead.
func (opts Options) prepare(ctx context.Context, d design.Data, isDirect bool) (design.Data, *holdout.Units, error) {
	if len(opts.alphas()) == 1 {
		d.Features = d.Weighted(opts.Weights)
		return d, nil, nil
	}
	const leastWeight = 1e-100 // under which the alphas to match would underflow
	if opts.Weights != nil && slices.Max(opts.Weights) < leastWeight {
		return d, nil, errs.Parameter("the largest of the Weights is %g, and a search for alpha needs at least %g; scale them up, or give one alpha",
			slices.Max(opts.Weights), leastWeight)
	}
	t := tableOf(d, opts.Weights, opts.Workers)
	if isDirect { // which can leave out a sample of single rows
		if isPlain, err := holdout.IsPlain(ctx, t); isPlain || err != nil {
			return d, nil, err
		}
	}
	units, err := holdout.Find(ctx, t)
	return d, units, err
}

func tableOf(d design.Data, weights []float64, workers int) holdout.Table {
	return holdout.Table{X: d.Input, Y: d.Targets.Values, Labels: d.Targets.Labels, Weights: weights, Features: d.Cols, Workers: parallel.Workers(workers)}
}

func errZero(name string) error {
	return errs.Parameter("the %s is nil or a zero value; get one from a constructor, a fit or UnmarshalBinary", name)
}

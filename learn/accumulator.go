package learn

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/learn/internal/solve"
)

// An Accumulator holds a map and the sufficient statistics of ridge regression on
// it, in O(F²) memory. However rows are split among batches and merged accumulators,
// Solve at a fixed alpha gives the model of [FitRidge] by [SolverDirect], to rounding.
//
// Methods that take no [Options] use as many goroutines as the map's WithWorkers allows.
//
// It is not safe for concurrent use. Using the zero value is rff.ErrParameter.
type Accumulator struct{ acc accumulator }

// A ClassAccumulator is an [Accumulator] for [FitRidgeClassifier].
type ClassAccumulator struct {
	acc     accumulator
	classes []int // sorted
}

// NewAccumulator returns an empty accumulator for y of the given number of columns.
// More than 2^15 features or targets are rff.ErrTooLarge.
func NewAccumulator(m rff.Transformer, targets int) (*Accumulator, error) {
	acc, err := newAccumulator(m, targets)
	if err != nil {
		return nil, err
	}
	return &Accumulator{acc}, nil
}

// NewClassAccumulator returns an empty accumulator for labels among classes, which
// are at least two distinct ints in any order (rff.ErrParameter).
func NewClassAccumulator(m rff.Transformer, classes []int) (*ClassAccumulator, error) {
	if err := checkClasses(classes); err != nil {
		return nil, err
	}
	acc, err := newAccumulator(m, design.Outputs(len(classes)))
	if err != nil {
		return nil, err
	}
	return &ClassAccumulator{acc, slices.Sorted(slices.Values(classes))}, nil
}

// Add takes in all the rows, or after an error or cancellation none. Zero rows do
// nothing. Batches of a few hundred rows or more run at full speed. The errors are
// those of [FitRidge].
func (a *Accumulator) Add(ctx context.Context, x, y mat.Matrix) error {
	return a.AddWeighted(ctx, x, y, nil)
}

// AddWeighted is [Accumulator.Add] with a weight for each row, as in [Options].
func (a *Accumulator) AddWeighted(ctx context.Context, x, y mat.Matrix, weights []float64) error {
	targets, err := design.MatrixTargets(y)
	if err != nil {
		return err
	}
	return a.inner().add(ctx, x, targets, weights)
}

// Add is [Accumulator.Add] for labels. One that is not among the classes is rff.ErrParameter.
func (a *ClassAccumulator) Add(ctx context.Context, x mat.Matrix, labels []int) error {
	return a.AddWeighted(ctx, x, labels, nil)
}

// AddWeighted is [ClassAccumulator.Add] with a weight for each row, as in [Options].
func (a *ClassAccumulator) AddWeighted(ctx context.Context, x mat.Matrix, labels []int, weights []float64) error {
	if a == nil {
		return errZero("accumulator")
	}
	return a.acc.add(ctx, x, design.LabelTargets(labels, a.classes), weights)
}

// Decay multiplies the weights of the rows so far by factor, so that later rows count for
// more. Called before each batch, it gives a model that follows a changing target, with a
// memory of about 1/(1 - factor) batches. A factor outside (0, 1] is rff.ErrParameter.
func (a *Accumulator) Decay(factor float64) error { return a.inner().decay(factor) }

// Decay is [Accumulator.Decay].
func (a *ClassAccumulator) Decay(factor float64) error { return a.inner().decay(factor) }

// Merge adds the rows of b, which it leaves as it is. The two must have the same
// number of targets and maps with equal parameters, or for a user's Transformer or a
// neural map with a Func the same value; anything else is rff.ErrParameter.
func (a *Accumulator) Merge(b *Accumulator) error { return a.inner().merge(b.inner()) }

// Merge is [Accumulator.Merge]; the classes must be the same too.
func (a *ClassAccumulator) Merge(b *ClassAccumulator) error {
	if !a.inner().empty() && !b.inner().empty() && !slices.Equal(a.classes, b.classes) {
		return errs.Parameter("cannot merge accumulators of different classes")
	}
	return a.inner().merge(b.inner())
}

// Solve returns the ridge model of the rows so far; more may follow. With the rows
// gone, a search chooses alpha by the evidence, the marginal likelihood of y, so it
// may differ from the choice of [FitRidge]. The evidence counts independent units, so neither the
// units of the weights nor copies of rows mislead it. A saved accumulator keeps that count, but nothing
// by which to know a row again, so a copy that comes after loading counts as new. The solver is always the direct one.
// Rounding hides the other rows beside one of a million times their size, and the other features beside two huge ones that are collinear.
//
// No rows are rff.ErrShape. A singular system is rff.ErrParameter, as are Weights in opts,
// and a search on rows that are worth no more than one.
func (a *Accumulator) Solve(ctx context.Context, opts Options) (*Regressor, error) {
	return asRegressor(a.inner().solve(ctx, opts))
}

// Solve is [Accumulator.Solve] for a classifier.
func (a *ClassAccumulator) Solve(ctx context.Context, opts Options) (*Classifier, error) {
	model, err := a.inner().solve(ctx, opts)
	if err != nil {
		return nil, err
	}
	return asClassifier(model, a.classes, false, nil)
}

// Rows returns the number of rows taken in, whatever their weights.
func (a *Accumulator) Rows() int64 { return a.inner().rows() }

// Rows returns the number of rows taken in, whatever their weights.
func (a *ClassAccumulator) Rows() int64 { return a.inner().rows() }

// Transformer returns the map.
func (a *Accumulator) Transformer() rff.Transformer { return a.inner().m }

// Transformer returns the map.
func (a *ClassAccumulator) Transformer() rff.Transformer { return a.inner().m }

// accumulator is what the two kinds share.
type accumulator struct {
	m     rff.Transformer
	stats *design.Statistics
	tally *holdout.Tally // counts the independent units among the rows
}

func (a *Accumulator) inner() accumulator {
	if a == nil {
		return accumulator{}
	}
	return a.acc
}

func (a *ClassAccumulator) inner() accumulator {
	if a == nil {
		return accumulator{}
	}
	return a.acc
}

func newAccumulator(m rff.Transformer, targets int) (accumulator, error) {
	if err := cmp.Or(maps.Check(m), errs.Count("targets", targets)); err != nil {
		return accumulator{}, err
	}
	if err := design.CheckStatistics(m.OutputDim(), targets); err != nil {
		return accumulator{}, err
	}
	return accumulator{m: m, stats: design.NewStatistics(m.OutputDim(), targets), tally: holdout.NewTally(nil, m.OutputDim())}, nil
}

func (a accumulator) empty() bool { return a.stats == nil }

// workers is the map's own setting, which the methods without one of their own follow.
func (a accumulator) workers() int { return maps.Of(a.m).Workers }

func (a accumulator) rows() int64 {
	if a.empty() {
		return 0
	}
	return a.stats.Rows
}

func (a accumulator) room(rows int64) error {
	if rows > math.MaxInt64-a.rows() {
		return errs.TooLarge("the accumulator would have more rows than an int64 holds")
	}
	return nil
}

func (a accumulator) add(ctx context.Context, x mat.Matrix, targets design.Targets, weights []float64) error {
	if a.empty() {
		return errZero("accumulator")
	}
	src, err := matrix.OpenAny("x", x)
	if err != nil {
		return err
	}
	if src.Rows == 0 && targets.Rows == 0 && len(weights) == 0 {
		return nil
	}
	r, f, err := Options{Weights: weights, Workers: a.workers()}.open(ctx, a.m, x)
	if err != nil {
		return err
	}
	if err := cmp.Or(targets.Match(f.Input.Rows), a.room(int64(f.Input.Rows))); err != nil {
		return err
	}
	if targets.Cols != a.stats.Targets {
		return errs.Shape("y has %d columns, want %d", targets.Cols, a.stats.Targets)
	}
	d := design.Data{Features: f.Weighted(weights), Targets: targets}
	if err := a.stats.Add(r, d); err != nil {
		return err
	}
	a.stats.Rows += int64(f.Rows - d.Rows) // those of weight 0
	return a.tally.Add(tableOf(d, weights, r.Workers))
}

func (a accumulator) decay(factor float64) error {
	if a.empty() {
		return errZero("accumulator")
	}
	if !(factor > 0 && factor <= 1) {
		return errs.Parameter("the factor of a Decay is %g, but must be over 0 and at most 1", factor)
	}
	a.stats.Decay(factor)
	a.tally.Decay(factor)
	return nil
}

func (a accumulator) merge(b accumulator) error {
	switch {
	case a.empty() || b.empty():
		return errZero("accumulator")
	case a.stats.Targets != b.stats.Targets:
		return errs.Mismatch("cannot merge accumulators of %d and %d targets", a.stats.Targets, b.stats.Targets)
	case a.stats.Features != b.stats.Features || !maps.Equal(a.m, b.m):
		return errs.Parameter("cannot merge accumulators whose maps differ; make the map once, and share or save it")
	}
	if err := a.room(b.rows()); err != nil {
		return err
	}
	a.stats.Merge(b.stats)
	a.tally.Merge(b.tally)
	return nil
}

// ready starts a run on an accumulator that has rows.
func (a accumulator) ready(ctx context.Context, opts Options) (job.Run, error) {
	r, err := opts.run(ctx)
	switch {
	case a.empty():
		return r, errZero("accumulator")
	case err != nil:
		return r, err
	case opts.Weights != nil:
		return r, errs.Parameter("Solve takes no Weights, as the rows are gone; pass them to AddWeighted")
	case a.stats.Weight == 0:
		return r, errs.Shape("the accumulator has no rows, or Decay has left them no weight; Add some first")
	}
	return r, nil
}

func (a accumulator) solve(ctx context.Context, opts Options) (*linear, error) {
	r, err := a.ready(ctx, opts)
	if err != nil {
		return nil, err
	}
	units := a.tally.Worth().Current.Count(a.stats.Weight)
	solution, err := solve.RidgeByEvidence(r, a.stats, units, opts.alphas())
	return fitted(a.m, solution, err)
}

package learn

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/stream"
)

// An Accumulator holds a map and the sufficient statistics of ridge regression on
// it, in O(F²) memory. However rows are split among batches and merged accumulators,
// Solve at a fixed alpha gives the model of [FitRidge], to rounding.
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
	acc, err := newAccumulator(m, outputsFor(classes))
	if err != nil {
		return nil, err
	}
	return &ClassAccumulator{acc, slices.Sorted(slices.Values(classes))}, nil
}

// Add takes in all the rows, or after an error or cancellation none. Zero rows do
// nothing. Batches of a few hundred rows or more run at full speed. The errors are
// those of [FitRidge].
func (a *Accumulator) Add(ctx context.Context, x, y mat.Matrix) error {
	t, err := matrixTargets(y)
	if err != nil {
		return err
	}
	return a.inner().add(ctx, x, t)
}

// Add is [Accumulator.Add] for labels. One that is not among the classes is rff.ErrParameter.
func (a *ClassAccumulator) Add(ctx context.Context, x mat.Matrix, labels []int) error {
	if a == nil {
		return errZero("accumulator")
	}
	return a.acc.add(ctx, x, labelTargets(labels, a.classes))
}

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
// may differ from the choice of [FitRidge]. No rows are rff.ErrShape, and a singular
// system is rff.ErrParameter.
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

// Rows returns the number of rows taken in.
func (a *Accumulator) Rows() int64 { return a.inner().rows() }

// Rows returns the number of rows taken in.
func (a *ClassAccumulator) Rows() int64 { return a.inner().rows() }

// Transformer returns the map.
func (a *Accumulator) Transformer() rff.Transformer { return a.inner().m }

// Transformer returns the map.
func (a *ClassAccumulator) Transformer() rff.Transformer { return a.inner().m }

// accumulator is what the two kinds share.
type accumulator struct {
	m     rff.Transformer
	stats *statistics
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
	if err := cmp.Or(stream.Check(m), errs.Count("targets", targets)); err != nil {
		return accumulator{}, err
	}
	if err := checkRidgeSize(m.OutputDim(), targets); err != nil {
		return accumulator{}, err
	}
	return accumulator{m, newStatistics(m.OutputDim(), targets)}, nil
}

func (a accumulator) empty() bool { return a.stats == nil }

func (a accumulator) rows() int64 {
	if a.empty() {
		return 0
	}
	return a.stats.rows
}

func (a accumulator) room(rows int64) error {
	if rows > math.MaxInt64-a.rows() {
		return errs.TooLarge("the accumulator would have more rows than an int64 holds")
	}
	return nil
}

func (a accumulator) add(ctx context.Context, x mat.Matrix, t targets) error {
	if a.empty() {
		return errZero("accumulator")
	}
	if src, err := matrix.OpenAny("x", x); err != nil || src.Rows == 0 && t.rows == 0 {
		return err
	}
	r, d, err := start(ctx, a.m, x, Options{})
	if err != nil {
		return err
	}
	if err := cmp.Or(d.setTargets(t), a.room(int64(d.Rows))); err != nil {
		return err
	}
	if t.cols != a.stats.targets {
		return errs.Shape("y has %d columns, want %d", t.cols, a.stats.targets)
	}
	if d.Rows > d.blockRows() {
		batch, err := gather(r, d)
		if err == nil {
			a.stats.merge(batch)
		}
		return err
	}
	// One block is wholly checked before anything changes, so it needs no second F x F matrix.
	block, err := d.block(0)
	if err = cmp.Or(err, ctx.Err()); err == nil {
		a.stats.add(linalg.Engine{Ctx: context.WithoutCancel(ctx)}, block)
	}
	return err
}

func (a accumulator) merge(b accumulator) error {
	switch {
	case a.empty() || b.empty():
		return errZero("accumulator")
	case a.stats.targets != b.stats.targets:
		return errs.Mismatch("cannot merge accumulators of %d and %d targets", a.stats.targets, b.stats.targets)
	case a.stats.features != b.stats.features || !sameMap(a.m, b.m):
		return errs.Parameter("cannot merge accumulators whose maps differ; make the map once, and share or save it")
	}
	if err := a.room(b.rows()); err != nil {
		return err
	}
	a.stats.merge(b.stats)
	return nil
}

// ready starts a run on an accumulator that has rows.
func (a accumulator) ready(ctx context.Context, opts Options) (run, error) {
	if a.empty() {
		return run{}, errZero("accumulator")
	}
	r, err := newRun(ctx, opts)
	if err == nil && a.rows() == 0 {
		err = errs.Shape("the accumulator has no rows; Add some first")
	}
	return r, err
}

func (a accumulator) solve(ctx context.Context, opts Options) (*linear, error) {
	r, err := a.ready(ctx, opts)
	if err != nil {
		return nil, err
	}
	alphas := a.stats.candidates(r.alphas)
	best := choice{alpha: alphas[0]}
	if len(alphas) > 1 {
		red, err := a.stats.reduce(r)
		if err != nil {
			return nil, err
		}
		freedom := red.freedom()
		best = bestOf(alphas, func(i int) float64 { return red.evidence(alphas[i], freedom) })
	}
	model, _, err := a.stats.solve(r, a.m, best.alpha)
	return model, err
}

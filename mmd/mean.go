package mmd

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
)

// A Mean is the mean feature of a stream of rows, in O(F) memory. It is not safe for
// concurrent use while it changes: give each goroutine its own, and [Mean.Merge] them. [Mean.Add]
// uses as many goroutines as its map's WithWorkers allows.
//
// Make one with [NewMean] or [Mean.UnmarshalBinary]. Using the zero value is rff.ErrParameter.
type Mean struct {
	m       rff.Transformer
	rows    int64
	moments *moments
}

// NewMean returns the Mean of no rows, under a map. A nil or zero-value map is rff.ErrParameter.
func NewMean(m rff.Transformer) (*Mean, error) {
	if err := maps.Check(m); err != nil {
		return nil, err
	}
	return &Mean{m: m, moments: newMoments(m.OutputDim())}, nil
}

func (a *Mean) empty() bool { return a == nil || a.m == nil }

func errEmptyMean() error {
	return errs.Parameter("the Mean is nil or a zero value; make one with NewMean or UnmarshalBinary")
}

// Add takes in all the rows of x, each with weight 1, or after an error or cancellation
// none. Zero rows do nothing. It returns the errors of the map, and that of ctx.
func (a *Mean) Add(ctx context.Context, x mat.Matrix) error {
	if a.empty() {
		return errEmptyMean()
	}
	if err := errs.NotNil("ctx", ctx); err != nil {
		return err
	}
	src, err := matrix.OpenAny("x", x)
	if err != nil {
		return err
	}
	if src.Rows == 0 {
		return nil
	}
	f, err := design.Open(a.m, x, 0)
	if err != nil {
		return err
	}
	batch, err := momentsOf(job.New(ctx, f.Map.Workers), f)
	if err != nil {
		return err
	}
	return a.merge(batch, int64(f.Rows))
}

// Merge adds the rows of b, with their weights, and leaves b as it is. The two must have
// maps with equal parameters, or for a user's Transformer the same value; anything else
// is rff.ErrParameter.
func (a *Mean) Merge(b *Mean) error {
	if err := sameMap(a, b); err != nil {
		return err
	}
	return a.merge(b.moments, b.rows)
}

func (a *Mean) merge(other *moments, rows int64) error {
	if rows > math.MaxInt64-a.rows {
		return errs.TooLarge("the number of rows would pass 2^63")
	}
	a.moments.merge(other)
	a.rows += rows
	return nil
}

func sameMap(a, b *Mean) error {
	if a.empty() || b.empty() {
		return errEmptyMean()
	}
	if !maps.Equal(a.m, b.m) {
		return errs.Parameter("the Means are on different maps, %v and %v; give both the same one, or load it from one file", maps.Of(a.m), maps.Of(b.m))
	}
	return nil
}

// Decay multiplies the weights of the rows so far by factor, so that later rows count
// for more. Called before each batch, it makes a moving window of about 1/(1-factor)
// batches. A factor outside (0, 1] is rff.ErrParameter.
func (a *Mean) Decay(factor float64) error {
	if a.empty() {
		return errEmptyMean()
	}
	if !(factor > 0 && factor <= 1) {
		return errs.Parameter("factor is %g, but must be above 0 and at most 1", factor)
	}
	a.moments.decay(factor)
	return nil
}

// Rows returns the number of rows taken in, whatever their weights have become.
func (a *Mean) Rows() int64 {
	if a == nil {
		return 0
	}
	return a.rows
}

// SquaredDistance returns the unbiased estimate of the squared MMD between the
// distributions behind a and b. If they are the same its mean is 0, so it can be negative.
// a and b should share no rows.
//
// Different maps are rff.ErrParameter. A Mean of fewer than two rows, or with all its
// weight on one, is rff.ErrShape.
func SquaredDistance(a, b *Mean) (float64, error) {
	if err := sameMap(a, b); err != nil {
		return 0, err
	}
	if !a.moments.hasPairs() || !b.moments.hasPairs() {
		return 0, errs.TooFewRows("a has %d rows and b has %d, but each needs two that have not decayed away", a.rows, b.rows)
	}
	return squaredDistance(a.moments, b.moments)
}

// Witness writes z(x)·(mean of a - mean of b) for each row of x to dst, and returns it.
// It estimates the difference between the two densities, smoothed by the kernel, so it
// is above 0 where a has more mass. With a the recent rows and b the reference, the
// largest values mark the rows that drifted. It uses as many goroutines as a's map allows.
//
// Different maps are rff.ErrParameter, and a Mean without rows is rff.ErrShape. It also
// returns the errors of the map.
func Witness(dst []float64, a, b *Mean, x mat.Matrix) ([]float64, error) {
	if err := sameMap(a, b); err != nil {
		return nil, err
	}
	if a.rows == 0 || b.rows == 0 {
		return nil, errs.TooFewRows("a has %d rows and b has %d, but each needs one", a.rows, b.rows)
	}
	f, err := design.Open(a.m, x, 0)
	if err != nil {
		return nil, err
	}
	dst, err = matrix.Vector(dst, f.Rows, f.Input.Region())
	if err != nil {
		return nil, err
	}
	difference := matrix.New(1, f.Cols)
	floats.SubTo(difference.Data, a.moments.mean, b.moments.mean)
	product, err := f.Map.Product(difference, false)
	if err != nil {
		return nil, err
	}
	err = f.Scores(product, difference, f.Map.Workers, func(first int, scores matrix.View) error {
		matrix.Copy(matrix.Shaped(scores.Rows, 1, dst[first:]), scores)
		return matrix.Finite("the witness", first, scores)
	})
	if err != nil {
		return nil, err
	}
	return dst, nil
}

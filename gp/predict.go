package gp

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/landmark"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

// Rows are read in blocks, which are large enough to share among the workers.
const (
	meanBlockRows       = 4096
	varianceBlockValues = 1 << 19 // 4 MiB of k(x, L)
	leastVarianceRows   = 96      // for each pass over the factor
)

func (p *Process) engine() linalg.Engine {
	return linalg.Engine{Ctx: context.Background(), Workers: p.workers}
}

func (p *Process) open(x mat.Matrix) (*matrix.Source, error) {
	if p.empty() {
		return nil, errEmpty()
	}
	return matrix.Open("x", x, p.dim())
}

// openVector opens x, and prepares dst for one value a row.
func (p *Process) openVector(dst []float64, x mat.Matrix) ([]float64, *matrix.Source, error) {
	src, err := p.open(x)
	if err != nil {
		return nil, nil, err
	}
	dst, err = matrix.Vector(dst, src.Rows, src.Region())
	return dst, src, err
}

// Predict writes the posterior mean at each row of x to dst, and returns it. Wrong sizes
// are rff.ErrShape, overlap is rff.ErrParameter, and data that is not finite rff.ErrNonFinite.
func (p *Process) Predict(dst []float64, x mat.Matrix) ([]float64, error) {
	dst, src, err := p.openVector(dst, x)
	if err != nil {
		return nil, err
	}
	e := p.engine()
	product := p.landmarks().Product(asRow(p.weights))
	out := matrix.Shaped(len(dst), 1, dst)
	err = src.EachBlock(meanBlockRows, func(first int, rows matrix.View) error {
		return p.kernel.EachBlock(e, rows.Rows, len(p.weights), 0, func(lo, hi int) error {
			return errs.Shift(product.Apply(out.Slice(first+lo, first+hi, 0, 1), rows.Slice(lo, hi, 0, rows.Cols)), first+lo)
		})
	})
	if err != nil {
		return nil, err
	}
	floats.AddConst(p.constant, dst)
	if err := matrix.Finite("the mean", 0, out); err != nil {
		return nil, err
	}
	return dst, nil
}

// Variance writes the posterior variance of the function at each row of x to dst, and
// returns it. Add [Process.NoiseVariance] for that of a new observation. It includes the
// doubt about the constant, so far from all rows it is a little over SignalVariance.
// The errors are those of [Process.Predict].
func (p *Process) Variance(dst []float64, x mat.Matrix) ([]float64, error) {
	dst, src, err := p.openVector(dst, x)
	if err != nil {
		return nil, err
	}
	e := p.engine()
	var buf []float64
	err = src.EachBlock(max(leastVarianceRows, varianceBlockValues/len(p.weights)), func(first int, rows matrix.View) error {
		values := matrix.Reuse(&buf, rows.Rows, len(p.weights))
		if err := p.columns.FillAll(e, values, rows); err != nil {
			return errs.Shift(err, first)
		}
		z, v := p.form.project(e, values)
		for i := range rows.Rows {
			dst[first+i] = p.variance(z.Row(i), v.Row(i))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := matrix.Finite("the variance", 0, matrix.Shaped(len(dst), 1, dst)); err != nil {
		return nil, err
	}
	return dst, nil
}

// variance never goes below 0, as rounding alone could take it.
func (p *Process) variance(z, v []float64) float64 {
	return p.signal * (max(0, 1-floats.Dot(z, z)) + floats.Dot(v, v))
}

// Covariance writes the joint posterior covariance of the function at the n rows of x to
// the n x n matrix dst, and returns it. It is symmetric, with [Process.Variance] on its
// diagonal. More rows than package nystroem allows landmarks is rff.ErrTooLarge: a
// [Process.Draw] has no such limit. The other errors are those of [Process.Predict].
func (p *Process) Covariance(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	src, err := p.open(x)
	if err != nil {
		return nil, err
	}
	if most := landmark.Most(src.Cols); src.Rows > most {
		return nil, errs.TooLarge("x has %d rows, and the limit for a joint covariance is %d; use Variance or Draw", src.Rows, most)
	}
	rows, err := src.Copy()
	if err != nil {
		return nil, err
	}
	dst, err = matrix.Output(dst, src.Rows, src.Rows, src.Region())
	if err != nil {
		return nil, err
	}
	if err := p.covariance(matrix.Of(dst), rows); err != nil {
		return nil, err
	}
	return dst, nil
}

// covariance sets dst to the posterior covariance of m + f between the finite rows of x.
func (p *Process) covariance(dst, x matrix.View) error {
	e := p.engine()
	values := matrix.New(x.Rows, len(p.weights))
	if err := p.columns.FillAll(e, values, x); err != nil {
		return err
	}
	if err := p.kernel.Against(x).FillLower(e, dst); err != nil {
		return err
	}
	z, v := p.form.project(e, values)
	e.MulAddLower(dst, -1, linalg.N(z), linalg.T(z))
	e.MulAddLower(dst, 1, linalg.N(v), linalg.T(v))
	for i := range dst.Rows {
		lower := dst.Row(i)[:i+1]
		floats.Scale(p.signal, lower)
		lower[i] = p.variance(z.Row(i), v.Row(i))
	}
	mirrorLower(dst)
	return matrix.Finite("the covariance", 0, dst)
}

// Gradient returns the mean and the variance at the row x, and writes their gradients in x
// to ofMean and ofVariance. Either may be nil, and is then not computed; otherwise it has the
// length of x. At a kink of the kernel it gives the mean of the slopes on both sides. A gradient
// through a kernel of your own is rff.ErrUnsupported; the other errors are those of [Process.Predict].
func (p *Process) Gradient(ofMean, ofVariance, x []float64) (mean, variance float64, err error) {
	if p.empty() {
		return 0, 0, errEmpty()
	}
	if err := cmp.Or(matrix.CheckRow(x, p.dim()), errs.AllFinite("x", 0, x),
		p.checkGradient("ofMean", ofMean, x, nil), p.checkGradient("ofVariance", ofVariance, x, ofMean)); err != nil {
		return 0, 0, err
	}
	values := matrix.New(1, len(p.weights))
	if err := p.columns.Fill(values, asRow(x)); err != nil {
		return 0, 0, err
	}
	mean = p.constant + floats.Dot(p.weights, values.Data)
	z, v := p.form.project(linalg.Serial, values)
	variance = p.variance(z.Row(0), v.Row(0))
	if ofMean != nil {
		p.chain(ofMean, x, p.weights, 1)
	}
	if ofVariance != nil {
		p.chain(ofVariance, x, p.form.slopes(z.Row(0), v.Row(0)), 2*p.signal)
	}
	return mean, variance, cmp.Or(errs.AllFinite("the mean and variance", 0, []float64{mean, variance}),
		errs.AllFinite("the mean's gradient", 0, ofMean), errs.AllFinite("the variance's gradient", 0, ofVariance))
}

// chain sets grad to the gradient in x of scale k(x, L) weights.
func (p *Process) chain(grad, x, weights []float64, scale float64) {
	clear(grad)
	for j, w := range weights {
		p.kernel.AddGradient(grad, x, p.columns.Rows.Row(j), w)
	}
	floats.Scale(scale, grad)
}

func (p *Process) checkGradient(name string, dst, x, other []float64) error {
	switch {
	case dst == nil:
		return nil
	case len(dst) != p.dim():
		return errs.Shape("%s has length %d, want %d, or nil", name, len(dst), p.dim())
	}
	return cmp.Or(p.kernel.Differentiable(), matrix.RegionOfSlice(dst).Apart(matrix.RegionOfSlice(x), matrix.RegionOfSlice(other)))
}

// Package process conditions a Gaussian process on data, at fixed settings. The model is
//
//	y = m + f(x) + e,  f ~ GP(0, Signal k),  e ~ N(0, Noise)
//
// with a flat prior on the constant m. Up to MaxLandmarks rows the posterior is exact
// (Rasmussen and Williams, 2006, section 2.7). Beyond that it is the variational one
// on landmarks (Titsias, 2009). Package evidence learns the settings.
package process

import (
	"cmp"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/landmark"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// Settings are what stays fixed as rows are added.
type Settings struct {
	Kernel        *kernel.Kernel // 1 on the diagonal
	Signal, Noise float64        // variances
	MaxLandmarks  int
	Seed          uint64 // of the choice of landmarks
}

// MinRatio is the least Noise/Signal that is used. Under it the rounding in a
// kernel matrix would outweigh the noise, and could leave it indefinite.
const MinRatio = 1e-12

func (s Settings) ratio() float64 { return max(s.Noise/s.Signal, MinRatio) }

// A Process is a posterior. It is immutable.
type Process struct {
	Settings
	Rows        int64
	LogEvidence float64

	// The mean is constant + k(x, L) weights, where L is the rows or the landmarks.
	columns  kernel.Columns
	constant float64
	weights  []float64

	form form
}

// A form is the exact posterior, or the one on landmarks. In both, the covariance is
//
//	Signal (k(x, y) - z(x)·z(y) + v(x)·v(y))
//
// where z is the part of the prior in the span of L, and v gives the posterior covariance of that part and of m.
type form interface {
	// project returns z and v for rows of k(x, L), which it may overwrite.
	project(e linalg.Engine, values matrix.View) (z, v matrix.View)
	// slopes returns the gradient of (|v|² - |z|²)/2 in k(x, L), for one row.
	slopes(z, v []float64) []float64
	// correct returns what turns a draw from the prior, with the given values at L, into
	// one from the posterior: the changes to the mean's constant and weights.
	correct(p *Process, prior []float64, rnd *rand.Rand) (constant float64, weights []float64)
	extend(r job.Run, s Settings, x *matrix.Source, y []float64) (*Process, error)
	save(w *envelope.Writer, k *kernel.Kernel) error
}

// New conditions on finite rows x and targets y.
func New(r job.Run, s Settings, x *matrix.Source, y []float64) (*Process, error) {
	return new(exact).extend(r, s, x, y)
}

// Extend conditions on more rows, which are finite.
func (p *Process) Extend(r job.Run, x *matrix.Source, y []float64) (*Process, error) {
	return p.form.extend(r, p.Settings, x, y)
}

// finish sets the evidence of the n-1 contrasts of y. With K their covariance over
// Signal, misfit is yᵀK⁻¹y, and complexity is ln det K with any further penalty.
func (p *Process) finish(misfit, complexity float64) (*Process, error) {
	freedom := float64(p.Rows - 1)
	p.LogEvidence = -(misfit/p.Signal + complexity + freedom*(math.Log(2*math.Pi)+math.Log(p.Signal))) / 2
	if !errs.Finite(p.LogEvidence) || !errs.Finite(p.constant) || !simd.Within(p.weights, math.MaxFloat64) {
		return nil, errs.NonFinite("the posterior overflows at SignalVariance = %g and NoiseVariance = %g; rescale y", p.Signal, p.Noise)
	}
	return p, nil
}

func errIndefinite(s Settings) error {
	return errs.Parameter("the kernel matrix is not positive definite at NoiseVariance/SignalVariance = %.3g; "+
		"raise NoiseVariance, or check a Kernel of your own", s.ratio())
}

// Landmarks returns the kernel against L.
func (p *Process) Landmarks() *landmark.Basis { return landmark.Unfactored(p.columns) }

func row(values []float64) matrix.View { return matrix.Shaped(1, len(values), values) }

// Mean sets dst to the posterior mean at each row of x.
func (p *Process) Mean(e linalg.Engine, dst []float64, x *matrix.Source) error {
	product, out := p.Landmarks().Product(row(p.weights)), matrix.Shaped(len(dst), 1, dst)
	err := x.EachBlock(4096, func(first int, rows matrix.View) error {
		return p.Kernel.EachBlock(e, rows.Rows, len(p.weights), 0, func(lo, hi int) error {
			return errs.Shift(product.Apply(out.Slice(first+lo, first+hi, 0, 1), rows.Slice(lo, hi, 0, rows.Cols)), first+lo)
		})
	})
	if err != nil {
		return err
	}
	floats.AddConst(p.constant, dst)
	return matrix.Finite("the mean", 0, out)
}

// variance never goes below 0, as rounding alone could take it.
func (p *Process) variance(z, v []float64) float64 {
	return p.Signal * (max(0, 1-floats.Dot(z, z)) + floats.Dot(v, v))
}

// Variance sets dst to the posterior variance of m + f at each row of x.
func (p *Process) Variance(e linalg.Engine, dst []float64, x *matrix.Source) error {
	var buf []float64
	err := x.EachBlock(max(96, (1<<19)/len(p.weights)), func(first int, rows matrix.View) error {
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
		return err
	}
	return matrix.Finite("the variance", 0, matrix.Shaped(len(dst), 1, dst))
}

// Covariance sets dst to the posterior covariance of m + f between the finite rows of x.
func (p *Process) Covariance(e linalg.Engine, dst, x matrix.View) error {
	values := matrix.New(x.Rows, len(p.weights))
	if err := p.columns.FillAll(e, values, x); err != nil {
		return err
	}
	if err := p.Kernel.Against(x).FillLower(e, dst); err != nil {
		return err
	}
	z, v := p.form.project(e, values)
	e.MulAddLower(dst, -1, linalg.N(z), linalg.T(z))
	e.MulAddLower(dst, 1, linalg.N(v), linalg.T(v))
	for i := range dst.Rows {
		lower := dst.Row(i)[:i+1]
		floats.Scale(p.Signal, lower)
		lower[i] = p.variance(z.Row(i), v.Row(i))
		for j, c := range lower {
			dst.Row(j)[i] = c
		}
	}
	return matrix.Finite("the covariance", 0, dst)
}

// Gradient returns the mean and variance at the finite row x, and writes their
// gradients to the slices that are not nil.
func (p *Process) Gradient(ofMean, ofVariance, x []float64) (mean, variance float64, err error) {
	values := matrix.New(1, len(p.weights))
	if err := p.columns.Fill(values, row(x)); err != nil {
		return 0, 0, err
	}
	mean = p.constant + floats.Dot(p.weights, values.Data)
	z, v := p.form.project(linalg.Serial, values)
	variance = p.variance(z.Row(0), v.Row(0))
	if ofMean != nil {
		p.chain(ofMean, x, p.weights, 1)
	}
	if ofVariance != nil {
		p.chain(ofVariance, x, p.form.slopes(z.Row(0), v.Row(0)), 2*p.Signal)
	}
	return mean, variance, cmp.Or(errs.AllFinite("the mean and variance", 0, []float64{mean, variance}),
		errs.AllFinite("the mean's gradient", 0, ofMean), errs.AllFinite("the variance's gradient", 0, ofVariance))
}

// chain sets grad to the gradient in x of scale k(x, L) weights.
func (p *Process) chain(grad, x, weights []float64, scale float64) {
	clear(grad)
	for j, w := range weights {
		p.Kernel.AddGradient(grad, x, p.columns.Rows.Row(j), w)
	}
	floats.Scale(scale, grad)
}

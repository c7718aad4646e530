package gp

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/landmark"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// settings are what stays fixed as rows are added. The model is
//
//	y = m + f(x) + e,  f ~ GP(0, signal k),  e ~ N(0, noise)
//
// with a flat prior on the constant m.
type settings struct {
	kernel        *kernel.Kernel // 1 on the diagonal
	signal, noise float64        // variances
	maxLandmarks  int
	seed          uint64 // of the choice of landmarks
}

// minRatio is the least ratio of noise to signal that is used. Under it the rounding in a
// kernel matrix would outweigh the noise, and could leave it indefinite.
const minRatio = 1e-12

func (s settings) ratio() float64 { return max(s.noise/s.signal, minRatio) }

// checkVariances requires that both are positive, and that their ratio is finite.
func (s settings) checkVariances() error {
	return cmp.Or(errs.Positive("SignalVariance", s.signal), errs.Positive("NoiseVariance", s.noise),
		errs.Positive("NoiseVariance/SignalVariance", s.ratio()))
}

// A form is the exact posterior (Rasmussen and Williams, 2006, section 2.7), or past maxLandmarks
// rows the variational one on landmarks (Titsias, 2009). In both, the covariance is
//
//	signal (k(x, y) - z(x)·z(y) + v(x)·v(y))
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
	extend(r job.Run, s settings, x *matrix.Source, y []float64) (*Process, error)
	save(w *envelope.Writer, k *kernel.Kernel) error
}

// finish sets the evidence of the n-1 contrasts of y. With K their covariance over
// the signal, quadratic is yᵀK⁻¹y, and complexity is ln det K with any further penalty.
func (p *Process) finish(quadratic, complexity float64) (*Process, error) {
	degrees := float64(p.rows - 1)
	p.logEvidence = -(quadratic/p.signal + complexity + degrees*(math.Log(2*math.Pi)+math.Log(p.signal))) / 2
	if !errs.Finite(p.logEvidence) || !errs.Finite(p.constant) || !simd.Within(p.weights, math.MaxFloat64) {
		return nil, errs.NonFinite("the posterior overflows at SignalVariance = %g and NoiseVariance = %g; rescale y", p.signal, p.noise)
	}
	return p, nil
}

func errIndefinite(s settings) error {
	return errs.Parameter("the kernel matrix is not positive definite at NoiseVariance/SignalVariance = %.3g; "+
		"raise NoiseVariance, or check a Kernel of your own", s.ratio())
}

// landmarks returns the kernel against L.
func (p *Process) landmarks() *landmark.Basis { return landmark.Unfactored(p.columns) }

func asRow(values []float64) matrix.View { return matrix.Shaped(1, len(values), values) }

// mirrorLower copies the lower triangle of a square matrix to the upper one.
func mirrorLower(a matrix.View) {
	for i := range a.Rows {
		for j, v := range a.Row(i)[:i] {
			a.Row(j)[i] = v
		}
	}
}

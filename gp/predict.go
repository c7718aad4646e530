package gp

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/landmark"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/process"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/pipeline"

	// It sets landmark.AsMap.
	_ "github.com/rff/rff/nystroem"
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

// Predict writes the posterior mean at each row of x to dst, and returns it. Wrong sizes
// are rff.ErrShape, overlap is rff.ErrParameter, and data that is not finite rff.ErrNonFinite.
func (p *Process) Predict(dst []float64, x mat.Matrix) ([]float64, error) {
	return p.perRow(dst, x, (*process.Process).Mean)
}

// Variance writes the posterior variance of the function at each row of x to dst, and
// returns it. Add [Process.NoiseVariance] for that of a new observation. It includes the
// doubt about the constant, so far from all rows it is a little over SignalVariance.
// The errors are those of [Process.Predict].
func (p *Process) Variance(dst []float64, x mat.Matrix) ([]float64, error) {
	return p.perRow(dst, x, (*process.Process).Variance)
}

func (p *Process) perRow(dst []float64, x mat.Matrix, fill func(*process.Process, linalg.Engine, []float64, *matrix.Source) error) ([]float64, error) {
	src, err := p.open(x)
	if err == nil {
		dst, err = matrix.Vector(dst, src.Rows, src.Region())
	}
	if err == nil {
		err = fill(p.posterior, p.engine(), dst, src)
	}
	if err != nil {
		return nil, err
	}
	return dst, nil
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
	if err == nil {
		dst, err = matrix.Output(dst, src.Rows, src.Rows, src.Region())
	}
	if err == nil {
		err = p.posterior.Covariance(p.engine(), matrix.Of(dst), rows)
	}
	if err != nil {
		return nil, err
	}
	return dst, nil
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
	return p.posterior.Gradient(ofMean, ofVariance, x)
}

func (p *Process) checkGradient(name string, dst, x, other []float64) error {
	switch {
	case dst == nil:
		return nil
	case len(dst) != p.dim():
		return errs.Shape("%s has length %d, want %d, or nil", name, len(dst), p.dim())
	}
	return cmp.Or(p.posterior.Kernel.Differentiable(), matrix.RegionOfSlice(dst).Apart(matrix.RegionOfSlice(x), matrix.RegionOfSlice(other)))
}

// Draw returns a whole function from the posterior: a draw from the prior on
// numFrequencies random Fourier frequencies, corrected by the data through the exact kernel.
// It is an ordinary model, which predicts in O((numFrequencies + landmarks) d) a row, has a
// Jacobian, and can be saved. Its map is a pipeline of an rff.FeatureMap and a nystroem.Map.
//
// Over many draws the mean and covariance are the posterior's at any numFrequencies. More make
// a single draw more nearly Gaussian, and about a thousand suit most uses. The frequencies
// favour the tail of the spectrum, so the FeatureMap on its own does not estimate the kernel.
//
// numFrequencies under 1 and a nil src are rff.ErrParameter. The other errors are those
// of rff.New, and of rff.FeatureMap's Transform on the process's rows.
func (p *Process) Draw(numFrequencies int, src rand.Source) (*learn.Regressor, error) {
	if p.empty() {
		return nil, errEmpty()
	}
	if err := cmp.Or(limit.Map(p.dim(), "numFrequencies", numFrequencies), errs.NotNil("src", src)); err != nil {
		return nil, err
	}
	rnd, landmarks := rand.New(src), p.posterior.Landmarks()
	frequencies, coef, err := p.posterior.DrawPrior(numFrequencies, rnd)
	if err != nil {
		return nil, err
	}
	fourier, err := rff.FromParams(rff.Params{Frequencies: matrix.Dense(frequencies)})
	if err != nil {
		return nil, err
	}
	prior, err := p.regressor(fourier, coef, 0)
	if err != nil {
		return nil, err
	}
	atLandmarks, err := prior.Predict(nil, matrix.Dense(landmarks.Rows))
	if err != nil {
		return nil, err
	}
	constant, weights := p.posterior.Correct(atLandmarks.RawMatrix().Data, rnd)
	both, err := pipeline.Concat([]rff.Transformer{fourier, landmark.AsMap(landmarks)}, nil)
	if err != nil {
		return nil, err
	}
	return p.regressor(both, slices.Concat(coef, weights), constant)
}

func (p *Process) regressor(m rff.Transformer, coef []float64, intercept float64) (*learn.Regressor, error) {
	r, err := learn.NewRegressor(m, mat.NewDense(1, len(coef), coef), []float64{intercept})
	if err != nil {
		return nil, err
	}
	return r.WithWorkers(p.workers), nil
}

package learn

import (
	"cmp"
	"context"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/learn/internal/solve"
)

// PosteriorOptions are the variances of a Gaussian-process model. One that is 0 is
// estimated, by maximising the evidence.
type PosteriorOptions struct {
	SignalVariance float64 // the prior covariance is this times the kernel
	NoiseVariance  float64 // of an observation of weight 1
}

// A Posterior is that of the model y = w·z(x) + b + noise, with independent
// w_j ~ N(0, SignalVariance) and a flat prior on b. As features are added it tends to
// the exact Gaussian process with an unknown constant mean.
//
// Fourier features suffer from variance starvation. Once closely spaced rows with little noise
// have fixed the coefficients, the intervals between the rows are far too narrow, and more
// features hardly help. For intervals that can be trusted,
// and for Bayesian optimisation, use package gp, which corrects them with the exact kernel.
// A Posterior suits many noisy rows, and rows that arrive in batches.
//
// A shift-invariant kernel does not extrapolate a trend; subtract one first, or add
// it as features with pipeline.Concat, as examples/gp does.
//
// It is immutable, and safe for concurrent use. Using the zero value is rff.ErrParameter.
type Posterior struct {
	mean         *linear
	rows         int64
	distribution *solve.Posterior
}

// Posterior returns the posterior given the rows so far; more may follow.
//
// It needs one target (rff.ErrUnsupported) and some rows (rff.ErrShape). A negative
// variance is rff.ErrParameter, as is a zero one that the data cannot tell: from one
// row, rows that have decayed to less, or a constant y.
func (a *Accumulator) Posterior(ctx context.Context, opts PosteriorOptions) (*Posterior, error) {
	r, err := a.inner().ready(ctx, Options{Workers: a.inner().workers()})
	err = cmp.Or(errs.NonNegative("SignalVariance", opts.SignalVariance), errs.NonNegative("NoiseVariance", opts.NoiseVariance), err)
	if err != nil {
		return nil, err
	}
	s := a.acc.stats
	if s.Targets != 1 {
		return nil, errs.Unsupported("a Posterior has one target, and the accumulator has %d; use one for each", s.Targets)
	}
	units := a.acc.tally.Worth().Remembered.Count(s.Weight)
	solution, distribution, err := solve.NewPosterior(r, s, units, solve.Variances{Signal: opts.SignalVariance, Noise: opts.NoiseVariance})
	mean, err := fitted(a.acc.m, solution, err)
	if err != nil {
		return nil, err
	}
	return &Posterior{mean, s.Rows, distribution}, nil
}

func (p *Posterior) model() *linear {
	if p == nil {
		return nil
	}
	return p.mean
}

// Mean returns the posterior mean, which is the ridge model at
// alpha = NoiseVariance/SignalVariance.
func (p *Posterior) Mean() *Regressor { return &Regressor{p.model()} }

// NoiseVariance returns the variance of the noise, given or estimated. That of the
// signal is this over Mean().Alpha().
func (p *Posterior) NoiseVariance() float64 {
	if p.model() == nil {
		return 0
	}
	return p.distribution.Noise
}

// LogEvidence returns the log marginal likelihood of y with its mean projected out,
// which has n-1 degrees of freedom. Of two kernels on the same rows, the data favour
// the one with more. Estimated variances maximise it.
//
// n counts independent units, by Kish's formula, or more if a few outweigh the rest. One that has
// decayed by a factor counts as that share of one. So c copies of every row are c observations of
// c times the noise.
func (p *Posterior) LogEvidence() float64 {
	if p.model() == nil {
		return 0
	}
	return p.distribution.LogEvidence
}

// Variance writes the variance of the latent function, intercept included, at each
// row of x to dst, and returns it. Add [Posterior.NoiseVariance] for that of a new
// observation. Its extra memory does not grow with n, and it follows the map's WithWorkers.
// The errors are those of the map's Transform.
func (p *Posterior) Variance(dst []float64, x mat.Matrix) ([]float64, error) {
	f, err := p.model().open(x)
	if err != nil {
		return nil, err
	}
	dst, err = matrix.Vector(dst, f.Rows, f.Input.Region())
	if err != nil {
		return nil, err
	}
	if err := p.distribution.Variance(dst, f); err != nil {
		return nil, err
	}
	return dst, nil
}

// Draw returns one function from the posterior, intercept included, as for Thompson
// sampling. A nil src is rff.ErrParameter.
func (p *Posterior) Draw(src rand.Source) (*Regressor, error) {
	if p.model() == nil {
		return nil, errZero("Posterior")
	}
	if err := errs.NotNil("src", src); err != nil {
		return nil, err
	}
	draw, err := p.distribution.Draw(p.mean.Solution, rand.New(src))
	return asRegressor(fitted(p.mean.m, draw, err))
}

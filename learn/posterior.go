package learn

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

// PosteriorOptions are the variances of a Gaussian-process model. One that is 0 is
// estimated, by maximising the evidence.
type PosteriorOptions struct {
	SignalVariance float64 // the prior covariance is this times the kernel
	NoiseVariance  float64 // of each observation
}

// A Posterior is that of the model y = w·z(x) + b + noise, with independent
// w_j ~ N(0, SignalVariance) and a flat prior on b. As features are added it tends to
// the exact Gaussian process with an unknown constant mean.
//
// With few features the variance is too low far from the data. And like any
// stationary kernel it does not extrapolate a trend; subtract one first, or add it as
// features, as examples/gp does.
//
// It is immutable, and safe for concurrent use. Using the zero value is rff.ErrParameter.
type Posterior struct {
	mean        *linear
	rows        int64
	noise       float64
	logEvidence float64
	centre      []float64   // the mean of the features
	factor      matrix.View // L, where LLᵀ is the centred ZᵀZ + alpha I
}

// Posterior returns the posterior given the rows so far; more may follow.
//
// It needs one target (rff.ErrUnsupported) and some rows (rff.ErrShape). A negative
// variance is rff.ErrParameter, as is a zero one that the data cannot tell: from one
// row, or a constant y.
func (a *Accumulator) Posterior(ctx context.Context, opts PosteriorOptions) (*Posterior, error) {
	r, err := a.inner().ready(ctx, Options{})
	err = cmp.Or(errs.NonNegative("SignalVariance", opts.SignalVariance), errs.NonNegative("NoiseVariance", opts.NoiseVariance), err)
	if err != nil {
		return nil, err
	}
	s := a.acc.stats
	if s.targets != 1 {
		return nil, errs.Unsupported("a Posterior has one target, and the accumulator has %d; use one for each", s.targets)
	}
	alpha := opts.NoiseVariance / opts.SignalVariance
	if opts.NoiseVariance == 0 || opts.SignalVariance == 0 {
		if alpha, err = opts.estimateAlpha(r, s); err != nil {
			return nil, err
		}
	}
	if err := errs.Positive("NoiseVariance/SignalVariance", alpha); err != nil {
		return nil, err
	}
	mean, factor, err := s.solve(r, a.acc.m, alpha)
	if err != nil {
		return nil, err
	}
	p := &Posterior{mean: mean, rows: s.rows, centre: s.mean()[:s.features], factor: factor}
	p.noise, p.logEvidence = opts.evidence(s, float64(s.rows-1), alpha, floats.Dot(mean.coef.Row(0), s.moments().Row(0)), linalg.LogDet(factor))
	if !errs.Finite(p.logEvidence) {
		return nil, errs.NonFinite("the evidence overflows at NoiseVariance = %g; rescale y", p.noise)
	}
	return p, nil
}

// evidence returns the noise that goes with alpha, and ln p(y), given bᵀA⁻¹b and ln det A.
func (opts PosteriorOptions) evidence(s *statistics, freedom, alpha, explained, logDet float64) (noise, logEvidence float64) {
	misfit := s.misfit(0, explained)
	noise = cmp.Or(opts.NoiseVariance, alpha*opts.SignalVariance, misfit/freedom)
	return noise, -(misfit/noise + s.complexity(logDet, alpha) + freedom*math.Log(2*math.Pi*noise)) / 2
}

// estimateAlpha maximises the evidence over the ratio of the variances.
func (opts PosteriorOptions) estimateAlpha(r run, s *statistics) (float64, error) {
	why := ""
	switch {
	case s.rows < 2 || s.rows < 3 && opts == PosteriorOptions{}:
		why = "so few rows"
	case !(s.squares[0] > 0):
		why = "a constant y"
	case s.blind() && opts.SignalVariance == 0:
		why = "rows that all have the same features"
	}
	if why != "" {
		return 0, errs.Parameter("a variance cannot be estimated from %s; set SignalVariance and NoiseVariance", why)
	}
	red, err := s.reduce(r)
	if err != nil {
		return 0, err
	}
	high := 1e6 * s.trace()
	if opts.SignalVariance > 0 { // the noise may be all of y
		high = max(high, 10*s.squares[0]/opts.SignalVariance)
	}
	high = min(max(high, 1e-280), 1e305)
	low := min(high, max(alphaFloor*s.trace(), 1e-40*high, 1e-300))

	// A ladder finds the valley, and finer ones around its best rung find the bottom.
	var best choice
	top, bottom, freedom := high, low, red.freedom()
	for perDecade := 4; perDecade < 1e6; perDecade *= 8 {
		alphas := ladder(top, bottom, perDecade)
		best = bestOf(alphas, func(i int) float64 {
			shifted, ok := red.system.Shift(alphas[i])
			if !ok {
				return math.Inf(1)
			}
			_, logEvidence := opts.evidence(s, freedom, alphas[i], shifted.Quadratic(red.rotated.Row(0)), shifted.LogDet())
			return -logEvidence
		})
		rung := math.Pow(10, 1/float64(perDecade))
		top, bottom = best.alpha*rung, min(best.alpha, max(low, best.alpha/rung))
	}
	return best.alpha, nil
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
	if p == nil {
		return 0
	}
	return p.noise
}

// LogEvidence returns the log marginal likelihood of y with its mean projected out,
// which has n-1 degrees of freedom. Of two kernels on the same rows, the data favour
// the one with more.
func (p *Posterior) LogEvidence() float64 {
	if p == nil {
		return 0
	}
	return p.logEvidence
}

// Variance writes the variance of the latent function, intercept included, at each
// row of x to dst, and returns it. Add [Posterior.NoiseVariance] for that of a new
// observation. Its extra memory does not grow with n. The errors are those of the
// map's Transform.
func (p *Posterior) Variance(dst []float64, x mat.Matrix) ([]float64, error) {
	s, err := p.model().open(x)
	if err != nil {
		return nil, err
	}
	if dst, err = matrix.Vector(dst, s.Rows, s.Region()); err != nil {
		return nil, err
	}
	err = eachFeatureBlock(s, max(256, featureRows(len(p.centre))), func(first int, z matrix.View) error {
		for i := range z.Rows {
			floats.Sub(z.Row(i), p.centre)
		}
		linalg.Engine{Ctx: context.Background()}.Forward(z, p.factor)
		for i := range z.Rows {
			dst[first+i] = p.noise * (1/float64(p.rows) + floats.Dot(z.Row(i), z.Row(i)))
			if err := errs.AllFinite("the variance", first+i, dst[first+i:][:1]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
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
	rnd, deviation := rand.New(src), math.Sqrt(p.noise)
	coef := matrix.New(1, len(p.centre))
	for j := range coef.Data {
		coef.Data[j] = deviation * rnd.NormFloat64()
	}
	linalg.Serial.Backward(coef, p.factor)
	intercept := p.mean.intercepts[0] - floats.Dot(coef.Data, p.centre) + deviation*rnd.NormFloat64()/math.Sqrt(float64(p.rows))
	floats.Add(coef.Data, p.mean.coef.Row(0))
	if !errs.Finite(intercept + floats.Sum(coef.Data)) {
		return nil, errs.NonFinite("the draw overflows; rescale y")
	}
	return &Regressor{newLinear(p.mean.m, coef, []float64{intercept}, p.mean.alpha)}, nil
}

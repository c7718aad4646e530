package solve

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

// Variances are those of the coefficients' prior and of the noise. One that is 0 is to be estimated.
type Variances struct{ Signal, Noise float64 }

// A Posterior is the normal distribution of one target's coefficients and intercept about
// their ridge solution, in Bayesian linear regression with a flat prior on the intercept.
type Posterior struct {
	Weight, Noise, LogEvidence float64

	Centre []float64   // the mean of the features
	Factor matrix.View // L, where LLᵀ is the centred ZᵀZ + alpha I
}

// NewPosterior returns the mean and the rest of the posterior, for statistics of one target
// that are worth so many independent units.
func NewPosterior(r job.Run, s *design.Statistics, units float64, v Variances) (Solution, *Posterior, error) {
	alpha := v.Noise / v.Signal
	dof := units - 1
	if v.Noise == 0 || v.Signal == 0 {
		var err error
		alpha, err = v.estimateAlpha(r, s, dof)
		if err != nil {
			return Solution{}, nil, err
		}
	}
	if err := errs.Positive("NoiseVariance/SignalVariance", alpha); err != nil {
		return Solution{}, nil, err
	}
	mean, factor, err := Ridge(r, s, alpha)
	if err != nil {
		return Solution{}, nil, err
	}
	p := &Posterior{Weight: s.Weight, Centre: s.Mean()[:s.Features], Factor: factor}
	explained := floats.Dot(mean.Coef.Row(0), s.CrossMoments().Row(0))
	p.Noise, p.LogEvidence = v.evidence(s, dof, alpha, explained, linalg.LogDet(factor))
	if !errs.Finite(p.LogEvidence) {
		return Solution{}, nil, errs.NonFinite("the evidence overflows at NoiseVariance = %g; rescale y", p.Noise)
	}
	return mean, p, nil
}

// evidence returns the noise that goes with alpha, and ln p(y).
func (v Variances) evidence(s *design.Statistics, dof, alpha, explained, logDet float64) (noise, logEvidence float64) {
	penalised := PenalisedResidual(s, 0, explained)
	noise = cmp.Or(v.Noise, alpha*v.Signal, penalised/dof)
	return noise, -(penalised/noise + Complexity(s, logDet, alpha) + dof*math.Log(2*math.Pi*noise)) / 2
}

// estimateAlpha maximises the evidence over the ratio of the variances.
func (v Variances) estimateAlpha(r job.Run, s *design.Statistics, dof float64) (float64, error) {
	why := ""
	switch {
	case s.Rows < 2 || s.Rows < 3 && v == Variances{}:
		why = "so few rows"
	case !(dof > 0):
		why = "rows that are worth one or less"
	case !(s.Squares[0] > 0):
		why = "a constant y"
	case !varies(s.Trace()) && v.Signal == 0:
		why = "rows that all have the same features"
	}
	if why != "" {
		return 0, errs.Parameter("a variance cannot be estimated from %s; set SignalVariance and NoiseVariance", why)
	}
	// In the basis where ZᵀZ is tridiagonal, each alpha takes time linear in F.
	gram, rotated := r.Tridiagonalise(s.Gram()), s.CrossMoments()
	r.Rotate(rotated, gram)
	if err := r.Report("reduce", 1, 1); err != nil {
		return 0, err
	}
	high, low := v.alphaRange(s, dof)

	// A coarse grid brackets the maximum, and finer ones around its best point find it.
	const coarsest, refinement, finest = 4, 8, 1e6 // points in a decade
	var best float64
	top, bottom := high, low
	for perDecade := coarsest; perDecade < finest; perDecade *= refinement {
		alphas := logSpaced(top, bottom, perDecade)
		best = alphas[argmin(len(alphas), func(a int) float64 {
			shifted, ok := gram.Shift(alphas[a])
			if !ok {
				return math.Inf(1)
			}
			_, logEvidence := v.evidence(s, dof, alphas[a], shifted.Quadratic(rotated.Row(0)), shifted.LogDet())
			return -logEvidence
		})]
		step := math.Pow(10, 1/float64(perDecade))
		top, bottom = best*step, min(best, max(low, best/step))
	}
	return best, nil
}

// alphaRange returns the ends of the search for the ratio of the variances.
func (v Variances) alphaRange(s *design.Statistics, dof float64) (high, low float64) {
	const (
		noSignal = 1e6   // times the trace, is an alpha at which no feature counts
		widest   = 1e-40 // ratio of the ends, which bounds the time
	)
	high = noSignal * s.Trace()
	if v.Signal > 0 { // the noise may be all of y
		high = max(high, 10*s.Squares[0]/v.Signal/min(1, dof))
	}
	high = min(max(high, 1e-280), 1e305) // so that the grids neither underflow nor overflow
	return high, min(high, max(AlphaFloor*s.Trace(), widest*high, leastShift))
}

// Variance sets dst to that of the latent function at each row of f, intercept included.
func (p *Posterior) Variance(dst []float64, f *design.Features) error {
	return f.Each(max(256, design.BlockRows(f.Cols)), func(first int, z matrix.View) error {
		for i := range z.Rows {
			floats.Sub(z.Row(i), p.Centre)
		}
		linalg.Engine{Ctx: context.Background(), Workers: f.Map.Workers}.Forward(z, p.Factor)
		for i := range z.Rows {
			dst[first+i] = p.Noise * (1/p.Weight + floats.Dot(z.Row(i), z.Row(i)))
			if err := errs.AllFinite("the variance", first+i, dst[first+i:][:1]); err != nil {
				return err
			}
		}
		return nil
	})
}

// Draw returns one solution from the posterior about mean.
func (p *Posterior) Draw(mean Solution, rnd *rand.Rand) (Solution, error) {
	coef := matrix.New(1, len(p.Centre))
	deviation := math.Sqrt(p.Noise)
	for j := range coef.Data {
		coef.Data[j] = deviation * rnd.NormFloat64()
	}
	linalg.Serial.Backward(coef, p.Factor)
	intercept := mean.Intercepts[0] - floats.Dot(coef.Data, p.Centre) + deviation*rnd.NormFloat64()/math.Sqrt(p.Weight)
	floats.Add(coef.Data, mean.Coef.Row(0))
	if !errs.Finite(intercept + floats.Sum(coef.Data)) {
		return Solution{}, errs.NonFinite("the draw overflows; rescale y")
	}
	return Solution{Coef: coef, Intercepts: []float64{intercept}, Alpha: mean.Alpha}, nil
}

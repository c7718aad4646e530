package learn

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/ridge"
)

// Adam's steps and rates, in the logarithms of the length scales and of alpha.
// The two must move together: a longer scale wants a far smaller alpha.
const (
	scoutSteps  = 10 // from every start
	ascentSteps = 40 // in all, from the best
	scaleRate   = 0.15
	alphaRate   = 0.45
)

// An ascent climbs the evidence of a tuner's sample.
type ascent struct {
	*tuner
	frequencies matrix.View // D x d, at length scale 1
	z, block    matrix.View // the features; and centred, beside the targets
	slopes      matrix.View // of the loss by each feature
	byPhase     matrix.View
	byInput     matrix.View
}

func newAscent(tn *tuner) *ascent {
	n, f := tn.x.Rows, tn.unit.OutputDim()
	return &ascent{
		tuner: tn, frequencies: matrix.Of(mat.DenseCopyOf(tn.unit.Params().Frequencies)),
		z: matrix.New(n, f), block: matrix.New(n+1, f+tn.y.Cols), slopes: matrix.New(n, f),
		byPhase: matrix.New(n, f/2), byInput: matrix.New(n, tn.x.Cols),
	}
}

// A climber is the state of Adam from one start.
type climber struct {
	point        []float64 // the length scales, and then alpha
	mean, square []float64 // of the gradient
	steps        int
	loss         float64
	stuck        bool
}

// climb takes a few steps from each start, goes on from the best, and returns the
// length scales that it reaches.
func (a *ascent) climb(starts []trial) ([]float64, error) {
	done, total := 0, (len(starts)-1)*scoutSteps+ascentSteps
	advance := func(c *climber, until int) error {
		for ; c.steps < until; c.steps++ {
			done++
			if err := cmp.Or(a.step(c), a.run.Report("learn length scales", done, total)); err != nil {
				return err
			}
		}
		return nil
	}
	var best *climber
	for _, start := range starts {
		n := len(start.scales) + 1
		c := &climber{point: append(slices.Clone(start.scales), start.alpha), mean: make([]float64, n), square: make([]float64, n), loss: math.Inf(1)}
		if err := advance(c, scoutSteps); err != nil {
			return nil, err
		}
		if best == nil || c.loss < best.loss {
			best = c
		}
	}
	err := advance(best, ascentSteps)
	return best.point[:len(best.point)-1], err
}

func (a *ascent) step(c *climber) error {
	if c.stuck {
		return nil
	}
	d, grad := len(c.point)-1, make([]float64, len(c.point))
	loss, err := a.gradient(grad, c.point[:d], &c.point[d])
	if errors.Is(err, rff.ErrNonFinite) || errors.Is(err, rff.ErrParameter) || err == nil && !errs.Finite(floats.Sum(grad)) {
		c.stuck = true // out of range, or singular
		return nil
	} else if err != nil {
		return err
	}
	const forget, forgetSquare = 0.8, 0.95
	t := float64(c.steps + 1)
	for j, g := range grad {
		c.mean[j] = forget*c.mean[j] + (1-forget)*g
		c.square[j] = forgetSquare*c.square[j] + (1-forgetSquare)*g*g
		rate := scaleRate * min(1, float64(ascentSteps-c.steps)/6) // the last steps settle
		if j == d {
			rate *= alphaRate / scaleRate
		}
		direction := c.mean[j] / (1 - math.Pow(forget, t)) / (math.Sqrt(c.square[j]/(1-math.Pow(forgetSquare, t))) + 1e-3)
		c.point[j] *= math.Exp(-rate * direction)
	}
	c.loss = loss
	return nil
}

// gradient returns -ln p(y), and differentiates it by the logarithm of each scale and then of
// alpha, which it first lifts to the floor. With A = ZᵀZ + alpha I for centred Z, and
// Q the misfit, each target adds ((n-1) ln Q + ln det(A/alpha))/2.
func (a *ascent) gradient(grad, scales []float64, alpha *float64) (loss float64, err error) {
	r, n, f := a.run.Quiet(), a.z.Rows, a.z.Cols
	a.rescale(scales)
	if _, err := a.unit.Transform(matrix.Dense(a.z), matrix.Dense(a.scaled)); err != nil {
		return 0, err
	}
	centred, residuals := a.block.Slice(0, n, 0, f), a.block.Slice(0, n, f, a.block.Cols)
	matrix.Copy(centred, a.z)
	matrix.Copy(residuals, a.y)
	s := design.NewStatistics(f, a.y.Cols)
	s.AddBlock(r.Engine, a.block, nil) // which leaves the block centred
	*alpha = max(*alpha, 10*ridge.AlphaFloor*s.Trace())
	model, factor, err := ridge.Solve(r, s, *alpha)
	if err != nil {
		return 0, err
	}
	r.MulAdd(residuals, -1, linalg.N(centred), linalg.T(model.Coef))

	// The slopes are Z A⁻¹ - Σ (n-1)/Q residual wᵀ, with the sum a mean over targets.
	if n > f { // substituting in the fewer rows is quicker
		inverse := matrix.Identity(f)
		r.Solve(inverse, factor)
		r.Mul(a.slopes, linalg.N(centred), linalg.N(inverse))
	} else {
		matrix.Copy(a.slopes, centred)
		r.Solve(a.slopes, factor)
	}
	var byAlpha float64
	for i := range n {
		byAlpha -= floats.Dot(a.slopes.Row(i), centred.Row(i)) / 2
	}
	moments, varied := s.CrossMoments(), floats.Count(func(v float64) bool { return v > 0 }, s.Squares)
	for t, squares := range s.Squares {
		if w := model.Coef.Row(t); squares > 0 {
			misfit := ridge.Misfit(s, t, floats.Dot(w, moments.Row(t)))
			weight := float64(n-1) / misfit / float64(varied)
			loss += float64(n-1) * math.Log(misfit) / float64(2*varied)
			byAlpha += weight * *alpha * floats.Dot(w, w) / 2
			floats.Scale(weight, w)
		}
	}
	r.MulAdd(a.slopes, -1, linalg.N(residuals), linalg.N(model.Coef))
	grad[len(scales)] = byAlpha
	a.chain(grad[:len(scales)])
	return loss + ridge.Complexity(s, linalg.LogDet(factor), *alpha)/2, r.Ctx.Err()
}

// chain takes the slopes back through the cosines and the frequencies to the scales.
func (a *ascent) chain(grad []float64) {
	for i := range a.z.Rows {
		z, slopes, byPhase := a.z.Row(i), a.slopes.Row(i), a.byPhase.Row(i)
		for j := range byPhase {
			byPhase[j] = slopes[2*j+1]*z[2*j] - slopes[2*j]*z[2*j+1]
		}
	}
	a.run.Mul(a.byInput, linalg.N(a.byPhase), linalg.N(a.frequencies))
	clear(grad)
	for i := range a.z.Rows {
		for k, x := range a.scaled.Row(i) {
			grad[k] -= x * a.byInput.Row(i)[k]
		}
	}
}

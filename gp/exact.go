package gp

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/landmark"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

// exact is the posterior on all its rows. The zero value has none.
type exact struct {
	x      matrix.View
	y      []float64
	factor matrix.View // C, where CCᵀ = k(x, x) + ratio I
	constantFit
}

// A constantFit is the generalised least-squares fit of a constant to targets with a
// covariance of CCᵀ, and what is left of them.
type constantFit struct {
	constant float64
	// ones is C⁻¹1, scaled to a length of 1, and deviation, the inverse of the length
	// that it had, is that of constant.
	ones      []float64
	deviation float64
	weights   []float64 // (CCᵀ)⁻¹(y - constant)

	// With K the covariance of n-1 orthonormal contrasts of y, these are yᵀK⁻¹y and ln det K.
	quadratic, logDet float64
}

// fitConstant fits a constant to y, given the factor C.
func fitConstant(factor matrix.View, y []float64) constantFit {
	both := matrix.New(2, len(y))
	ones, residuals := both.Row(0), both.Row(1)
	for i, v := range y {
		ones[i] = 1
		residuals[i] = v - y[0] // which keeps the digits of targets that are far from 0
	}
	linalg.Serial.Forward(both, factor)
	deviation := 1 / floats.Norm(ones, 2)
	floats.Scale(deviation, ones)
	along := floats.Dot(ones, residuals)
	floats.AddScaled(residuals, -along, ones)
	quadratic := floats.Dot(residuals, residuals)
	linalg.Serial.Backward(asRow(residuals), factor)
	return constantFit{
		constant:  y[0] + along*deviation,
		ones:      ones,
		deviation: deviation,
		weights:   residuals,
		quadratic: quadratic,
		logDet:    linalg.LogDet(factor) - 2*math.Log(deviation) - math.Log(float64(len(y))),
	}
}

func newExact(s settings, x matrix.View, y []float64, factor matrix.View) (*Process, error) {
	f := &exact{x, y, factor, fitConstant(factor, y)}
	p := &Process{posterior: &posterior{
		settings: s, rows: int64(x.Rows), columns: s.kernel.Against(x), form: f,
		constant: f.constant, weights: f.weights,
	}}
	return p.finish(f.quadratic, f.logDet)
}

func (f *exact) extend(r job.Run, s settings, x *matrix.Source, y []float64) (*Process, error) {
	old, total := f.x.Rows, f.x.Rows+x.Rows
	if err := landmark.CheckSize("MaxLandmarks", min(total, s.maxLandmarks), x.Cols); err != nil {
		return nil, err
	}
	switch {
	case old == 0 && total > s.maxLandmarks:
		return chooseLandmarks(r, s, x, y)
	case old == s.maxLandmarks:
		return f.asLandmarks(r, s, x, y)
	case !limit.Fits(total, x.Cols, 8, limit.Weights):
		return nil, errs.TooLarge("x has too many values to copy; add the first %d rows on their own", s.maxLandmarks)
	}
	added, err := x.Copy()
	if err != nil {
		return nil, err
	}
	rows := matrix.Shaped(total, x.Cols, slices.Concat(f.x.Data, added.Data))
	targets := slices.Concat(f.y, y)
	if total > s.maxLandmarks {
		return chooseLandmarks(r, s, sourceOf(matrix.Dense(rows)), targets)
	}
	factor, err := f.border(r.Engine, s, rows)
	if err != nil {
		return nil, err
	}
	if err := r.Report(stageRows, x.Rows, x.Rows); err != nil {
		return nil, err
	}
	return newExact(s, rows, targets, factor)
}

// border returns the factor for rows that start with f's, in O(n²) time for each further one.
func (f *exact) border(e linalg.Engine, s settings, rows matrix.View) (matrix.View, error) {
	old, n := f.x.Rows, rows.Rows
	added := rows.Slice(old, n, 0, rows.Cols)
	factor := matrix.New(n, n)
	corner := factor.Slice(old, n, old, n)
	if err := s.kernel.Against(added).FillLower(e, corner); err != nil {
		return factor, err
	}
	if old > 0 {
		side := factor.Slice(old, n, 0, old)
		if err := s.kernel.Against(f.x).FillAll(e, side, added); err != nil {
			return factor, err
		}
		matrix.Copy(factor.Slice(0, old, 0, old), f.factor)
		e.Forward(side, f.factor)
		e.MulAddLower(corner, -1, linalg.N(side), linalg.T(side))
	}
	l, ok := e.Cholesky(corner, s.ratio())
	if !ok {
		return factor, cmp.Or(e.Ctx.Err(), errIndefinite(s))
	}
	matrix.Copy(corner, l)
	return factor, nil
}

// asLandmarks goes on with f's rows as the landmarks.
func (f *exact) asLandmarks(r job.Run, s settings, x *matrix.Source, y []float64) (*Process, error) {
	basis, err := landmark.New(r.Engine, s.kernel, f.x)
	if err != nil {
		return nil, err
	}
	first, err := accumulate(r.Quiet(), basis, sourceOf(matrix.Dense(f.x)), f.y)
	if err != nil {
		return nil, err
	}
	return (&sparse{basis: basis, statistics: first}).extend(r, s, x, y)
}

// project gives z = C⁻¹k, and for v the deviation of the constant times the share
// of it that the rows do not make up for at x.
func (f *exact) project(e linalg.Engine, values matrix.View) (z, v matrix.View) {
	e.Forward(values, f.factor)
	v = matrix.New(values.Rows, 1)
	for i := range v.Data {
		v.Data[i] = f.deviation - floats.Dot(f.ones, values.Row(i))
	}
	return values, v
}

func (f *exact) slopes(z, v []float64) []float64 {
	s := floats.ScaleTo(make([]float64, len(z)), -1, z)
	floats.AddScaled(s, -v[0], f.ones)
	linalg.Serial.Backward(asRow(s), f.factor)
	return s
}

// correct is Matheron's rule: it draws the constant and the noise, and takes from
// the weights what the rows would have made of the prior draw with those added.
func (f *exact) correct(p *Process, prior []float64, rnd *rand.Rand) (float64, []float64) {
	signal := math.Sqrt(p.signal)
	noise := signal * math.Sqrt(p.ratio())
	shift := signal * rnd.NormFloat64()
	w := make([]float64, len(prior))
	for i, v := range prior {
		w[i] = noise*rnd.NormFloat64() - v
	}
	linalg.Serial.Forward(asRow(w), f.factor)
	floats.AddScaled(w, -shift, f.ones)
	linalg.Serial.Backward(asRow(w), f.factor)
	return shift * f.deviation, w
}

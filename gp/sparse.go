package gp

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/landmark"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
)

// sparse is the posterior on landmarks: Bayesian linear regression on their features z,
// with the prior left as it was for all that they miss. It keeps no rows.
type sparse struct {
	basis      *landmark.Basis
	statistics *design.Statistics // of the rows [z y]

	centre []float64   // the mean of z
	ratio  float64     // of the noise to the signal
	factor matrix.View // B, where BBᵀ = ZᵀZ + ratio I for centred Z
}

// minRatioPerRow keeps the noise above the rounding in ZᵀZ, which grows with the rows.
const minRatioPerRow = minRatio / 10

// The stages that are reported.
const (
	stageLandmarks = "choose landmarks"
	stageRows      = "condition on rows"
)

func chooseLandmarks(r job.Run, s settings, x *matrix.Source, y []float64) (*Process, error) {
	if err := r.Report(stageLandmarks, 0, 1); err != nil {
		return nil, err
	}
	basis, err := landmark.Select(r.Engine, s.kernel, x, s.maxLandmarks, random.Seeded(s.seed))
	if err != nil {
		return nil, err
	}
	if err := r.Report(stageLandmarks, 1, 1); err != nil {
		return nil, err
	}
	statistics, err := accumulate(r, basis, x, y)
	if err != nil {
		return nil, err
	}
	return newSparse(r.Engine, s, basis, statistics)
}

func accumulate(r job.Run, basis *landmark.Basis, x *matrix.Source, y []float64) (*design.Statistics, error) {
	if report := r.Progress; report != nil {
		r.Progress = func(_ string, done, total int) { report(stageRows, done, total) }
	}
	features := &design.Features{Rows: x.Rows, Cols: basis.Size(), Map: maps.Of(landmark.AsMap(basis)).WithWorkers(r.Workers), Input: x}
	targets := design.Targets{Rows: len(y), Cols: 1, Fill: func(dst matrix.View, first int) error {
		matrix.Copy(dst, matrix.Shaped(dst.Rows, 1, y[first:][:dst.Rows]))
		return nil
	}}
	return design.Data{Features: features, Targets: targets}.Statistics(r)
}

// missed returns the sum over the rows of k(x, x) - |z|².
func (f *sparse) missed() float64 {
	centre := f.statistics.Mean()[:f.basis.Size()]
	return max(0, f.statistics.Weight*(1-floats.Dot(centre, centre))-f.statistics.Trace())
}

func newSparse(e linalg.Engine, s settings, basis *landmark.Basis, statistics *design.Statistics) (*Process, error) {
	size := basis.Size()
	mean := statistics.Mean()
	f := &sparse{basis: basis, statistics: statistics, centre: mean[:size], ratio: max(s.ratio(), minRatioPerRow*statistics.Weight)}
	factor, ok := e.Cholesky(statistics.Gram(), f.ratio)
	if !ok || e.Ctx.Err() != nil {
		return nil, cmp.Or(e.Ctx.Err(), errIndefinite(s))
	}
	f.factor = factor
	coef := statistics.CrossMoments()
	linalg.Serial.Forward(coef, f.factor)
	unexplained := max(0, statistics.Squares[0]-floats.Dot(coef.Data, coef.Data))
	linalg.Serial.Backward(coef, f.factor)
	p := &Process{posterior: &posterior{
		settings: s, rows: statistics.Rows, columns: basis.Columns, form: f,
		constant: mean[size] - floats.Dot(f.centre, coef.Data), weights: basis.OverValues(coef).Data,
	}}
	logDet := linalg.LogDet(f.factor) + (statistics.Weight-1-float64(size))*math.Log(f.ratio)
	return p.finish(unexplained/f.ratio, logDet+f.missed()/f.ratio)
}

func (f *sparse) extend(r job.Run, s settings, x *matrix.Source, y []float64) (*Process, error) {
	basis, before, err := f.grow(r.Engine, s, x)
	if err != nil {
		return nil, err
	}
	statistics, err := accumulate(r, basis, x, y)
	if err != nil {
		return nil, err
	}
	statistics.Merge(before)
	return newSparse(r.Engine, s, basis, statistics)
}

// grow returns the basis to go on with, and f's statistics in it. There are fewer landmarks
// than allowed if they span all rows so far. Then nothing is lost in adding some of x,
// though those rows are gone.
func (f *sparse) grow(e linalg.Engine, s settings, x *matrix.Source) (*landmark.Basis, *design.Statistics, error) {
	spansAll := f.missed() <= landmark.Spanned*f.statistics.Weight
	if f.basis.Size() >= s.maxLandmarks || !spansAll {
		return f.basis, f.statistics, nil
	}
	most := min(s.maxLandmarks, f.basis.Size()+x.Rows)
	if err := landmark.CheckSize("MaxLandmarks", most, x.Cols); err != nil {
		return nil, nil, err
	}
	basis, err := landmark.Grow(e, s.kernel, f.basis, x, most, random.Seeded(s.seed))
	if err != nil {
		return nil, nil, err
	}
	if basis == f.basis {
		return f.basis, f.statistics, nil
	}
	statistics, err := f.restate(e, basis)
	return basis, statistics, err
}

// restate returns f's statistics in a basis that spans its own. A row's new features
// are its old ones times T, whose row j holds the new features of old basis function j.
func (f *sparse) restate(e linalg.Engine, basis *landmark.Basis) (*design.Statistics, error) {
	old, size := f.basis.Size(), basis.Size()
	values, oldFeatures := matrix.New(size, old), matrix.New(size, old)
	if err := f.basis.FillAll(e, values, basis.Rows); err != nil {
		return nil, err
	}
	f.basis.OverFeatures(e, oldFeatures, values)
	t := matrix.New(old, size)
	basis.OverFeatures(e, t, matrix.Transposed(oldFeatures))

	was := f.statistics
	gram := matrix.Clone(was.Gram())
	mirrorLower(gram)
	now := design.NewStatistics(size, 1)
	now.Rows, now.Weight, now.Squares = was.Rows, was.Weight, slices.Clone(was.Squares)
	now.Origin[size], now.Offset[size] = was.Origin[old], was.Offset[old]
	e.Mul(asRow(now.Origin[:size]), linalg.N(asRow(was.Mean()[:old])), linalg.N(t))
	half := matrix.New(old, size)
	e.Mul(half, linalg.N(gram), linalg.N(t))
	e.Mul(now.Gram(), linalg.T(t), linalg.N(half))
	e.Mul(asRow(now.Cross.Row(size)), linalg.N(was.CrossMoments()), linalg.N(t))
	return now, e.Ctx.Err()
}

// project gives for v the deviations of the coefficients along z, and last that of the mean of y.
func (f *sparse) project(e linalg.Engine, values matrix.View) (z, v matrix.View) {
	size := values.Cols
	noise := math.Sqrt(f.ratio)
	z, v = matrix.New(values.Rows, size), matrix.New(values.Rows, size+1)
	f.basis.OverFeatures(e, z, values)
	for i := range v.Rows {
		floats.SubTo(v.Row(i)[:size], z.Row(i), f.centre)
		v.Row(i)[size] = 1 / math.Sqrt(f.statistics.Weight)
		floats.Scale(noise, v.Row(i))
	}
	e.Forward(v.Slice(0, v.Rows, 0, size), f.factor)
	return z, v
}

func (f *sparse) slopes(z, v []float64) []float64 {
	s := floats.ScaleTo(make([]float64, len(z)), math.Sqrt(f.ratio), v[:len(z)])
	linalg.Serial.Backward(asRow(s), f.factor)
	floats.Sub(s, z)
	return f.basis.OverValues(asRow(s)).Data
}

// correct draws the coefficients and the constant from their posterior, and takes out of
// the prior draw the part that the landmarks span.
func (f *sparse) correct(p *Process, prior []float64, rnd *rand.Rand) (float64, []float64) {
	noise := math.Sqrt(p.signal) * math.Sqrt(f.ratio)
	coef, spanned := make([]float64, len(prior)), make([]float64, len(prior))
	for i := range coef {
		coef[i] = noise * rnd.NormFloat64()
	}
	linalg.Serial.Backward(asRow(coef), f.factor)
	constant := noise*rnd.NormFloat64()/math.Sqrt(f.statistics.Weight) - floats.Dot(f.centre, coef)
	f.basis.OverFeatures(linalg.Serial, asRow(spanned), asRow(prior))
	floats.Sub(coef, spanned)
	return constant, f.basis.OverValues(asRow(coef)).Data
}

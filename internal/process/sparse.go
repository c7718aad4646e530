package process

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

// The stages that are reported.
const (
	stageLandmarks = "choose landmarks"
	stageRows      = "condition on rows"
)

func chooseLandmarks(r job.Run, s Settings, x *matrix.Source, y []float64) (*Process, error) {
	if err := r.Report(stageLandmarks, 0, 1); err != nil {
		return nil, err
	}
	basis, err := landmark.Select(r.Engine, s.Kernel, x, s.MaxLandmarks, random.Seeded(s.Seed))
	if err = cmp.Or(err, r.Report(stageLandmarks, 1, 1)); err != nil {
		return nil, err
	}
	statistics, err := accumulate(r, basis, x, y)
	if err != nil {
		return nil, err
	}
	return newSparse(r.Engine, s, basis, statistics)
}

func accumulate(r job.Run, basis *landmark.Basis, x *matrix.Source, y []float64) (*design.Statistics, error) {
	const step = 1023 // with the spare row, a whole number of the product's slabs
	f := basis.Size()
	statistics := design.NewStatistics(f, 1)
	var buf []float64
	for first := 0; first < x.Rows; first += step {
		rows := min(step, x.Rows-first)
		block := matrix.Reuse(&buf, rows+1, f+1)
		if err := basis.Transform(r.Engine, block.Slice(0, rows, 0, f), x, first); err != nil {
			return nil, err
		}
		for i, v := range y[first : first+rows] {
			block.Row(i)[f] = v
		}
		statistics.AddBlock(r.Engine, block, nil)
		if err := r.Report(stageRows, first+rows, x.Rows); err != nil {
			return nil, err
		}
	}
	return statistics, nil
}

// missed returns the sum over the rows of k(x, x) - |z|².
func (f *sparse) missed() float64 {
	centre := f.statistics.Mean()[:f.basis.Size()]
	return max(0, f.statistics.Weight*(1-floats.Dot(centre, centre))-f.statistics.Trace())
}

func newSparse(e linalg.Engine, s Settings, basis *landmark.Basis, statistics *design.Statistics) (*Process, error) {
	size, mean := basis.Size(), statistics.Mean()
	// The rounding in ZᵀZ grows with the rows, and the noise has to stay above it.
	f := &sparse{basis: basis, statistics: statistics, centre: mean[:size], ratio: max(s.ratio(), MinRatio/10*statistics.Weight)}
	var ok bool
	if f.factor, ok = e.Cholesky(statistics.Gram(), f.ratio); !ok || e.Ctx.Err() != nil {
		return nil, cmp.Or(e.Ctx.Err(), errIndefinite(s))
	}
	coef := statistics.CrossMoments()
	linalg.Serial.Forward(coef, f.factor)
	unexplained := max(0, statistics.Squares[0]-floats.Dot(coef.Data, coef.Data))
	linalg.Serial.Backward(coef, f.factor)
	p := &Process{
		Settings: s, Rows: statistics.Rows, columns: basis.Columns, form: f,
		constant: mean[size] - floats.Dot(f.centre, coef.Data), weights: basis.OverValues(coef).Data,
	}
	logDet := linalg.LogDet(f.factor) + (statistics.Weight-1-float64(size))*math.Log(f.ratio)
	return p.finish(unexplained/f.ratio, logDet+f.missed()/f.ratio)
}

func (f *sparse) extend(r job.Run, s Settings, x *matrix.Source, y []float64) (*Process, error) {
	basis, before := f.basis, f.statistics
	// There are fewer landmarks than allowed if they span all rows so far. Then nothing
	// is lost in moving to a larger basis, though those rows are gone.
	if basis.Size() < s.MaxLandmarks && f.missed() <= landmark.Spanned*before.Weight {
		most := min(s.MaxLandmarks, basis.Size()+x.Rows)
		err := landmark.CheckSize("MaxLandmarks", most, x.Cols)
		if err == nil {
			basis, err = landmark.Grow(r.Engine, s.Kernel, basis, x, most, random.Seeded(s.Seed))
		}
		if err == nil && basis != f.basis {
			before, err = f.restate(r.Engine, basis)
		}
		if err != nil {
			return nil, err
		}
	}
	statistics, err := accumulate(r, basis, x, y)
	if err != nil {
		return nil, err
	}
	statistics.Merge(before)
	return newSparse(r.Engine, s, basis, statistics)
}

// restate returns f's statistics in a basis that spans its own. A row's new features
// are its old ones times T, whose row j holds the new features of old basis function j.
func (f *sparse) restate(e linalg.Engine, basis *landmark.Basis) (*design.Statistics, error) {
	old, size, was := f.basis.Size(), basis.Size(), f.statistics
	values, oldFeatures, t := matrix.New(size, old), matrix.New(size, old), matrix.New(old, size)
	if err := f.basis.FillAll(e, values, basis.Rows); err != nil {
		return nil, err
	}
	f.basis.OverFeatures(e, oldFeatures, values)
	basis.OverFeatures(e, t, matrix.Transposed(oldFeatures))

	gram := matrix.Clone(was.Gram())
	for i := range old {
		for j, v := range gram.Row(i)[:i] {
			gram.Row(j)[i] = v
		}
	}
	now, half := design.NewStatistics(size, 1), matrix.New(old, size)
	now.Rows, now.Weight, now.Squares = was.Rows, was.Weight, slices.Clone(was.Squares)
	now.Origin[size], now.Offset[size] = was.Origin[old], was.Offset[old]
	e.Mul(row(now.Origin[:size]), linalg.N(row(was.Mean()[:old])), linalg.N(t))
	e.Mul(half, linalg.N(gram), linalg.N(t))
	e.Mul(now.Gram(), linalg.T(t), linalg.N(half))
	e.Mul(row(now.Cross.Row(size)), linalg.N(was.CrossMoments()), linalg.N(t))
	return now, e.Ctx.Err()
}

// project gives for v the deviations of the coefficients along z, and last that of the mean of y.
func (f *sparse) project(e linalg.Engine, values matrix.View) (z, v matrix.View) {
	size, noise := values.Cols, math.Sqrt(f.ratio)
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
	linalg.Serial.Backward(row(s), f.factor)
	floats.Sub(s, z)
	return f.basis.OverValues(row(s)).Data
}

// correct draws the coefficients and the constant from their posterior, and takes out of
// the prior draw the part that the landmarks span.
func (f *sparse) correct(p *Process, prior []float64, rnd *rand.Rand) (float64, []float64) {
	noise := math.Sqrt(p.Signal) * math.Sqrt(f.ratio)
	coef, spanned := make([]float64, len(prior)), make([]float64, len(prior))
	for i := range coef {
		coef[i] = noise * rnd.NormFloat64()
	}
	linalg.Serial.Backward(row(coef), f.factor)
	constant := noise*rnd.NormFloat64()/math.Sqrt(f.statistics.Weight) - floats.Dot(f.centre, coef)
	f.basis.OverFeatures(linalg.Serial, row(spanned), row(prior))
	floats.Sub(coef, spanned)
	return constant, f.basis.OverValues(row(coef)).Data
}

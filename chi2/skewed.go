package chi2

import (
	"cmp"
	"fmt"
	"math"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/project"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/internal/simd"
)

// SkewedConfig describes a map for the [Skewed] kernel. InputDim and NumFrequencies are required.
type SkewedConfig struct {
	Kernel Skewed
	// InputDim is d, and NumFrequencies is D, which gives F = 2D features.
	InputDim, NumFrequencies int
	// Seed fixes the map, to rounding; 0 is a seed like any other.
	Seed uint64
}

// NewSkewed draws a map with E z(x)·z(y) = k(x, y), and z(x)·z(x) = 1. With
// u_i = ln(1 + x_i/Skew), column 2j is cos(w_j·u)/sqrt(D) and column 2j+1 is sin(w_j·u)/sqrt(D).
//
// A bad field is rff.ErrParameter, and a size past the limits of package rff is rff.ErrTooLarge.
func NewSkewed(cfg SkewedConfig) (*Map, error) {
	if err := cmp.Or(limit.Map(cfg.InputDim, "NumFrequencies", cfg.NumFrequencies), cfg.Kernel.Validate(cfg.InputDim)); err != nil {
		return nil, err
	}
	rnd := random.Seeded(cfg.Seed)
	w := matrix.New(cfg.NumFrequencies, cfg.InputDim)
	for i := range w.Data { // the hyperbolic secant distribution, by its quantiles
		w.Data[i] = math.Log(math.Tan(math.Pi/2*random.Open(rnd))) / math.Pi
	}
	return &Map{method: newSkewedMap(cfg.Kernel, w)}, nil
}

// A skewedMap has Fourier features of u = ln(x + c) - ln c, in which the kernel is
// Π sech((u_i - u'_i)/2). Taking off ln c changes no difference, and keeps zeros zero.
type skewedMap struct {
	kernel        skewedKernel
	skew, logSkew float64
	job           project.Job[float64]
}

func newSkewedMap(k Skewed, frequencies matrix.View) *skewedMap {
	return &skewedMap{skewedKernel{k}, k.skew(), quickLog(k.skew()), project.Job[float64]{
		Projection: project.Angular(frequencies, nil),
		Act:        simd.NewActivation[float64](simd.CosSin, 1/math.Sqrt(float64(frequencies.Rows))),
		Workers:    1,
	}}
}

func (m *skewedMap) InputDim() int  { return m.job.In }
func (m *skewedMap) OutputDim() int { return m.job.OutputDim() }

func (m *skewedMap) RowCost() float64 {
	return float64(m.job.In)*float64(m.job.Out+logCost) + 8*float64(m.OutputDim())
}

func (m *skewedMap) describe() string {
	return fmt.Sprintf("Skewed{Skew:%g}, D=%d", m.skew, m.job.Out)
}

// log returns u for the value in a cell of x.
func (m *skewedMap) log(row, col int, v float64) (float64, error) {
	shifted := v + m.skew
	if !positive(shifted) {
		return 0, m.kernel.errDomain("x", row, col, v)
	}
	return quickLog(shifted) - m.logSkew, nil
}

// logs returns u for each row of x, in s.
func (m *skewedMap) logs(x matrix.View, s *scratch) (u matrix.View, err error) {
	u = matrix.Reuse(&s.values, x.Rows, x.Cols)
	for i := range x.Rows {
		out := u.Row(i)
		for j, v := range x.Row(i) {
			out[j], err = m.log(i, j, v)
			if err != nil {
				return u, err
			}
		}
	}
	return u, nil
}

func (m *skewedMap) Dense(dst, x matrix.View) error {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	u, err := m.logs(x, s)
	if err != nil {
		return err
	}
	return m.job.Matrix(dst, u)
}

// row is Dense for one row, and allocates nothing.
func (m *skewedMap) row(dst, x []float64) error {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	u, err := m.logs(matrix.Shaped(1, len(x), x), s)
	if err != nil {
		return err
	}
	_, err = m.job.Row(dst, u.Data)
	return err
}

func (m *skewedMap) Sparse(dst matrix.View, x *matrix.Sparse) error {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	s.sparse.Reset(m.job.In)
	for i := range dst.Rows {
		s.entries = s.entries[:0]
		for _, e := range x.Row(i) {
			u, err := m.log(i, e.Col, e.Value)
			if err != nil {
				return err
			}
			s.entries = append(s.entries, matrix.Entry{Col: e.Col, Value: u})
		}
		s.sparse.AppendRow(s.entries)
	}
	return project.FromSparse(&m.job, dst, &s.sparse)
}

// A skewedProduct is a maps.Product: that of a Fourier model, after the logarithms.
type skewedProduct struct {
	m       *skewedMap
	fourier maps.Product
}

// The most rows, and values, whose logarithms a skewedProduct holds at once.
const productRows, productValues = 96, 1 << 20

func (p *skewedProduct) Apply(dst, x matrix.View) error {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	step := max(1, min(productRows, productValues/x.Cols))
	for lo := 0; lo < x.Rows; lo += step {
		hi := min(lo+step, x.Rows)
		u, err := p.m.logs(x.Slice(lo, hi, 0, x.Cols), s)
		if err != nil {
			return errs.Shift(err, lo)
		}
		if err := p.fourier.Apply(dst.Slice(lo, hi, 0, dst.Cols), u); err != nil {
			return errs.Shift(err, lo)
		}
	}
	return nil
}

func (m *skewedMap) jacobian(dst matrix.View, x, z []float64) error {
	m.job.EachRow(func(j int, w []float64) {
		ofCos, ofSin := dst.Row(2*j), dst.Row(2*j+1)
		for i, v := range x {
			slope := w[i] / (v + m.skew) // of the phase
			ofCos[i] = -z[2*j+1] * slope
			ofSin[i] = z[2*j] * slope
		}
	})
	return nil
}

func (m *skewedMap) save(w *envelope.Writer) {
	w.Int(skewedForm)
	w.Int(int64(m.job.In))
	w.Int(int64(m.job.Out))
	m.kernel.Save(w)
	w.Floats(m.job.Dense.Data...)
}

// maxFrequency is far over any that is drawn, which is under 13, and keeps every phase resolved.
const maxFrequency = 100

func loadSkewed(r *envelope.Reader) method {
	dim := r.Int("InputDim", 1, limit.InputDim)
	count := r.Int("NumFrequencies", 1, limit.MapSize(dim))
	k := Skewed{r.Float()}
	r.Check(k.Validate(dim))
	frequencies := r.Floats(count, dim)
	r.Require(simd.Within(frequencies, maxFrequency), "a frequency is out of range")
	if !r.OK() {
		return nil
	}
	return newSkewedMap(k, matrix.Shaped(count, dim, frequencies))
}

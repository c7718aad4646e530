package chi2

import (
	"cmp"
	"fmt"
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// AdditiveConfig describes a map for the [Additive] kernel. InputDim is required.
type AdditiveConfig struct {
	InputDim int // d
	// Steps is how many points of the kernel's spectrum are sampled, which gives
	// F = (2 Steps - 1) d features; 0 means 2.
	Steps int
	// Interval is the distance L between those points. 0 means scikit-learn's 0.8, 0.5 and 0.4
	// for 1, 2 and 3 steps; more steps need one. The features repeat every 2π/L in ln x, so L
	// must be small for values of very different sizes, and Steps times L decides the accuracy.
	Interval float64
}

const (
	defaultSteps = 2
	maxSteps     = 1 << 10
	// maxInterval is far past any use: every step but the first is then 0 to 130 digits.
	maxInterval = 100
)

// defaultIntervals are by the number of steps.
var defaultIntervals = map[int]float64{1: 0.8, 2: 0.5, 3: 0.4}

// NewAdditive returns the map of scikit-learn's AdditiveChi2Sampler, with its features in the
// same order: a block of d columns for sqrt(xL), and then for each j from 1 to Steps - 1 a
// block for the cosine of jL ln x and one for its sine, both times sqrt(2xL sech(πjL)). All
// are 0 where x is.
//
// A bad field, or an Interval over 100, is rff.ErrParameter. Over 2^10 Steps, an InputDim over
// 2^24 and over 2^27 features are rff.ErrTooLarge.
func NewAdditive(cfg AdditiveConfig) (*Map, error) {
	cfg.Steps = cmp.Or(cfg.Steps, defaultSteps)
	cfg.Interval = cmp.Or(cfg.Interval, defaultIntervals[cfg.Steps])
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	return &Map{method: newAdditiveMap(cfg)}, nil
}

// validate is for a config whose defaults are filled in.
func (cfg AdditiveConfig) validate() error {
	if err := cmp.Or(limit.Width(cfg.InputDim), errs.Count("Steps", cfg.Steps)); err != nil {
		return err
	}
	switch {
	case cfg.Steps > maxSteps:
		return errs.TooLarge("Steps is %d; the limit is %d", cfg.Steps, maxSteps)
	case !limit.Fits(2*cfg.Steps-1, cfg.InputDim, 8, 2*limit.Frequencies):
		return errs.TooLarge("Steps is %d, which at InputDim %d gives over 2^27 features", cfg.Steps, cfg.InputDim)
	case cfg.Interval == 0:
		return errs.Parameter("Interval is 0, but has a default only for up to 3 Steps; for %d, try %.2g", cfg.Steps, suggestedInterval(cfg.Steps))
	case !(cfg.Interval > 0 && cfg.Interval <= maxInterval):
		return errs.Parameter("Interval is %g, but must be positive and at most %d", cfg.Interval, maxInterval)
	}
	return nil
}

// suggestedInterval continues the defaults. It balances the spectrum that is cut off, about
// exp(-π Steps L), against the repeats of the kernel, about exp(-π/L).
func suggestedInterval(steps int) float64 { return 0.7 / math.Sqrt(float64(steps)) }

// An additiveMap samples the spectrum of a term, 2xy/(x + y) = sqrt(xy) sech(ln(x/y)/2),
// which is sech(πw).
type additiveMap struct {
	dim        int
	interval   float64
	amplitudes []float64 // of each step, at x = 1
}

func newAdditiveMap(cfg AdditiveConfig) *additiveMap {
	amplitudes := make([]float64, cfg.Steps)
	amplitudes[0] = math.Sqrt(cfg.Interval)
	for j := 1; j < cfg.Steps; j++ {
		amplitudes[j] = math.Sqrt(2 * cfg.Interval / math.Cosh(math.Pi*float64(j)*cfg.Interval))
	}
	return &additiveMap{cfg.InputDim, cfg.Interval, amplitudes}
}

func (m *additiveMap) InputDim() int  { return m.dim }
func (m *additiveMap) OutputDim() int { return (2*len(m.amplitudes) - 1) * m.dim }

// logCost is that of a scalar logarithm, in SIMD multiply-adds.
const logCost = 60

func (m *additiveMap) RowCost() float64 { return logCost*float64(m.dim) + 16*float64(m.OutputDim()) }

func (m *additiveMap) describe() string {
	return fmt.Sprintf("Additive, Steps=%d, Interval=%g", len(m.amplitudes), m.interval)
}

type scratch struct {
	values  []float64
	entries []matrix.Entry
	sparse  matrix.Sparse
}

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

func (m *additiveMap) Dense(dst, x matrix.View) error {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	for i := range x.Rows {
		s.entries = matrix.AppendNonzeros(s.entries[:0], x.Row(i))
		if err := m.row(dst.Row(i), i, s.entries, s); err != nil {
			return err
		}
	}
	return nil
}

func (m *additiveMap) Sparse(dst matrix.View, x *matrix.Sparse) error {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	for i := range dst.Rows {
		if err := m.row(dst.Row(i), i, x.Row(i), s); err != nil {
			return err
		}
	}
	return nil
}

var cosSin = simd.NewActivation[float64](simd.CosSin, 1)

// row sets dst to the features of row i, of which x has the nonzeros, and perhaps some zeros.
func (m *additiveMap) row(dst []float64, i int, x []matrix.Entry, s *scratch) error {
	if len(x) < m.dim {
		clear(dst)
	}
	n := len(x)
	room := matrix.Reuse(&s.values, 1, 5*n+1).Data
	roots, turns, phases, pairs := room[:n], room[n:2*n], room[2*n:3*n], room[3*n:5*n]
	first, turnsPerLog := m.amplitudes[0], m.interval/(2*math.Pi)
	for k, e := range x {
		switch {
		case positive(e.Value):
			turns[k] = quickLog(e.Value) * turnsPerLog
		case e.Value == 0:
			turns[k] = 0
		default:
			return additiveKernel{}.errDomain("x", i, e.Col, e.Value)
		}
		roots[k] = math.Sqrt(e.Value)
		dst[e.Col] = first * roots[k]
	}
	for j := 1; j < len(m.amplitudes); j++ {
		cosSin.Apply(pairs, floats.ScaleTo(phases, float64(j), turns), nil, nil)
		cosines, sines := dst[(2*j-1)*m.dim:], dst[2*j*m.dim:]
		amplitude := m.amplitudes[j]
		for k, e := range x {
			size := amplitude * roots[k]
			cosines[e.Col] = size * pairs[2*k]
			sines[e.Col] = size * pairs[2*k+1]
		}
	}
	return nil
}

func (m *additiveMap) jacobian(dst matrix.View, x, z []float64) error {
	for r := range dst.Rows {
		clear(dst.Row(r))
	}
	for i, v := range x {
		if v == 0 {
			return &errs.CellError{Name: "x", Col: i, Value: v, Why: "the additive map has no finite derivative there"}
		}
		dst.Row(i)[i] = z[i] / 2 / v
		for j := 1; j < len(m.amplitudes); j++ {
			cosine, sine := (2*j-1)*m.dim+i, 2*j*m.dim+i
			frequency := float64(j) * m.interval
			dst.Row(cosine)[i] = (z[cosine]/2 - frequency*z[sine]) / v
			dst.Row(sine)[i] = (z[sine]/2 + frequency*z[cosine]) / v
		}
	}
	return nil
}

func (m *additiveMap) save(w *envelope.Writer) {
	w.Int(additiveForm)
	w.Int(int64(m.dim))
	w.Int(int64(len(m.amplitudes)))
	w.Floats(m.interval)
}

func loadAdditive(r *envelope.Reader) method {
	var cfg AdditiveConfig
	cfg.InputDim = r.Int("InputDim", 1, limit.InputDim)
	cfg.Steps = r.Int("Steps", 1, maxSteps)
	cfg.Interval = r.Float()
	r.Check(cfg.validate())
	if !r.OK() {
		return nil
	}
	return newAdditiveMap(cfg)
}

// Package neural has the features of a one-layer network with random weights,
//
//	h(x) = g(Cx + b)/sqrt(p),  C_ji ~ N(0, WeightStd²),  b_j ~ N(0, BiasStd²)
//
// for p units and an activation g. As p grows, h(x)·h(y) tends to a [LimitKernel],
// which unlike the kernels of package rff is not shift-invariant.
//
// Destinations, inputs and errors follow the rules of package rff.
package neural

import (
	"cmp"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/project"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/internal/simd"
)

// An Activation is a built-in g. All are vectorised, ReLU and Step at no cost. Erf and
// Tanh are within 1e-15 of package math's.
type Activation int

// The activations. Their numbers are part of the saved format.
const (
	ReLU Activation = iota // max(t, 0)
	Step                   // 1 if t > 0, else 0
	Erf                    // erf(t)
	Tanh                   // tanh(t)

	custom Activation = -1
)

// String returns the constant's name.
func (a Activation) String() string {
	return errs.ConstantName("Activation", int(a), "ReLU", "Step", "Erf", "Tanh")
}

// Config describes a [Map] and its [LimitKernel].
type Config struct {
	Activation Activation
	// Func, if set, is used instead of Activation. It must be safe for concurrent
	// use. A map that has one cannot be saved.
	Func func(float64) float64

	InputDim int // d
	Width    int // p

	// WeightStd must be positive; 1/sqrt(d) suits standardised data. BiasStd may be 0.
	WeightStd, BiasStd float64

	// Seed and Src are as in rff.Config; set at most one.
	Seed uint64
	Src  rand.Source
}

// activation checks all of cfg but its width and randomness, and resolves g.
func (cfg Config) activation() (Activation, func(float64) float64, error) {
	err := cmp.Or(limit.Width(cfg.InputDim), errs.Positive("WeightStd", cfg.WeightStd), errs.NonNegative("BiasStd", cfg.BiasStd))
	switch {
	case err != nil:
		return 0, nil, err
	case cfg.Func != nil:
		return custom, cfg.Func, nil
	case cfg.Activation < ReLU || cfg.Activation > Tanh:
		return 0, nil, errs.Parameter("Activation is %d, but must be ReLU, Step, Erf or Tanh", cfg.Activation)
	}
	return cfg.Activation, smooth[cfg.Activation], nil
}

// smooth holds the activations whose limit kernel may need integrating.
var smooth = map[Activation]func(float64) float64{Erf: math.Erf, Tanh: math.Tanh}

// A Map computes h(x) = g(Cx + b)/sqrt(p). It is an rff.Transformer, immutable,
// and safe for concurrent use. Using the zero value is rff.ErrParameter.
type Map struct {
	activation Activation
	job        project.Job[float64]
}

// New draws a map. A bad field is rff.ErrParameter, and a size past the limits of
// package rff is rff.ErrTooLarge.
func New(cfg Config) (*Map, error) {
	activation, g, err := cfg.activation()
	if err = cmp.Or(err, limit.Map(cfg.InputDim, "Width", cfg.Width)); err != nil {
		return nil, err
	}
	rnd, err := random.New(cfg.Seed, cfg.Src)
	if err != nil {
		return nil, err
	}
	c, b := matrix.New(cfg.Width, cfg.InputDim), make([]float64, cfg.Width)
	for i := range c.Data {
		c.Data[i] = cfg.WeightStd * rnd.NormFloat64()
	}
	for j := range b {
		b[j] = cfg.BiasStd * rnd.NormFloat64()
	}
	if !inRange(c.Data, b) {
		return nil, errs.Parameter("WeightStd %g or BiasStd %g is so large that the sums would overflow", cfg.WeightStd, cfg.BiasStd)
	}
	return newMap(activation, g, c, b), nil
}

// inRange leaves room to add a bias to any sum that the input check lets through.
func inRange(c, b []float64) bool {
	return simd.Within(c, math.MaxFloat64) && simd.Within(b, math.MaxFloat64/2)
}

func newMap(activation Activation, g func(float64) float64, c matrix.View, b []float64) *Map {
	m := &Map{activation, project.Job[float64]{Projection: project.Linear(c, b)}}
	op, scale := simd.Identity, 1/math.Sqrt(float64(c.Rows))
	if activation == custom {
		m.job.Then = func(t float64) float64 { return scale * g(t) }
	} else {
		op = [...]simd.Op{ReLU: simd.ReLU, Step: simd.Step, Erf: simd.ScaledErf, Tanh: simd.ScaledTanh}[activation]
	}
	m.job.Act = simd.NewActivation[float64](op, scale)
	return m
}

func (m *Map) empty() bool { return m == nil || m.job.Projection == nil }

func errEmptyMap() error {
	return errs.Parameter("the neural.Map is nil or a zero value; make one with New or UnmarshalBinary")
}

// InputDim returns d, the number of columns that the map takes.
func (m *Map) InputDim() int {
	if m.empty() {
		return 0
	}
	return m.job.In
}

// OutputDim returns p, the number of features.
func (m *Map) OutputDim() int {
	if m.empty() {
		return 0
	}
	return m.job.Out
}

// Transform writes the features of the n rows of x to the n x p matrix dst, and
// returns it. Wrong sizes are rff.ErrShape and overlap is rff.ErrParameter. Data
// that is not finite or would overflow is rff.ErrNonFinite, as is such a result of Func.
func (m *Map) Transform(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	return project.Transform(&m.job, dst, x)
}

// TransformRow is [Map.Transform] for one row. Given a dst it allocates nothing.
func (m *Map) TransformRow(dst, x []float64) ([]float64, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	return m.job.Row(dst, x)
}

// WithWorkers returns a cheap copy of the map that transforms a matrix on at most
// n goroutines. Below 1, the default, means GOMAXPROCS. The setting changes no bits
// of the result, and is not saved.
func (m *Map) WithWorkers(n int) *Map {
	c := new(Map)
	if m != nil {
		*c = *m
	}
	c.job.Workers = n
	return c
}

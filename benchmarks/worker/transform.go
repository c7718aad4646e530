package main

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/neural"
)

// givenMap is the Cos map of the problem's w and b.
func (p problem) givenMap() *rff.FeatureMap {
	return must(rff.FromParams(rff.Params{Frequencies: p.matrix("w"), Phases: p.matrix("b").RawRowView(0), Embedding: rff.Cos}))
}

func convert[To, From float32 | float64](from []From) []To {
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = To(v)
	}
	return to
}

func single(m *mat.Dense) blas32.General {
	raw := m.RawMatrix()
	return blas32.General{Rows: raw.Rows, Cols: raw.Cols, Stride: raw.Stride, Data: convert[float32](raw.Data)}
}

func lastRow(m *mat.Dense) []float64 { return m.RawRowView(m.RawMatrix().Rows - 1) }

func lastRow32(z blas32.General) []float64 { return convert[float64](z.Data[(z.Rows-1)*z.Stride:]) }

// reusing times a function into the output of its first call, and gives the last row.
func reusing(f func(dst *mat.Dense) (*mat.Dense, error)) trial {
	dst := must(f(nil))
	return trial{call: func() { must(f(dst)) }, values: func() []float64 { return lastRow(dst) }}
}

func transforming(m rff.Transformer, x *mat.Dense) trial {
	return reusing(func(dst *mat.Dense) (*mat.Dense, error) { return m.Transform(dst, x) })
}

// transform gives the last row's features. The Variant is "", "new output" or "BLAS".
func transform(p problem) trial { return p.transformBy(p.givenMap(), p.matrix("x")) }

// sampledTransform is transform by the Fourier map that the Variant names.
func sampledTransform(p problem) trial {
	x := p.matrix("x")
	return p.transformBy(must(p.Fourier(x.RawMatrix().Cols, 0)), x)
}

func (p problem) transformBy(m *rff.FeatureMap, x *mat.Dense) trial {
	fresh := p.Variant == "new output"
	timed := m
	if p.Variant == "BLAS" {
		timed = m.WithBackend(rff.BackendBLAS)
	}
	if p.Float32 {
		x := single(x)
		z := must(m.Transform32(blas32.General{}, x))
		clear(z.Data)
		t := trial{call: func() { must(timed.Transform32(z, x)) }, values: func() []float64 { return lastRow32(z) }}
		if fresh {
			t.call = func() { z = must(timed.Transform32(blas32.General{}, x)) }
		} else if x.Rows == 1 {
			t.call = func() { must(timed.TransformRow32(z.Data, x.Data)) }
		}
		return t
	}
	z := must(m.Transform(nil, x))
	z.Zero()
	t := trial{call: func() { must(timed.Transform(z, x)) }, values: func() []float64 { return lastRow(z) }}
	if fresh {
		t.call = func() { z = must(timed.Transform(nil, x)) }
	} else if x.RawMatrix().Rows == 1 {
		t.call = func() { must(timed.TransformRow(z.RawRowView(0), x.RawRowView(0))) }
	}
	return t
}

// plainGonum is the transform that one would write without this library.
func plainGonum(p problem) trial {
	x := p.matrix("x")
	w := mat.DenseCopyOf(p.matrix("w").T())
	phases := p.matrix("b").RawRowView(0)
	z := mat.NewDense(x.RawMatrix().Rows, len(phases), nil)
	z.Zero() // so that its pages exist
	if p.Float32 {
		x, w, z := single(x), single(w), single(z)
		return trial{values: func() []float64 { return lastRow32(z) }, call: func() {
			blas32.Gemm(blas.NoTrans, blas.NoTrans, 1, x, w, 0, z)
			cosines(z.Data, phases)
		}}
	}
	return trial{values: func() []float64 { return lastRow(z) }, call: func() {
		z.Mul(x, w)
		cosines(z.RawMatrix().Data, phases)
	}}
}

func cosines[T float32 | float64](z []T, phases []float64) {
	scale := math.Sqrt(2 / float64(len(phases)))
	for ; len(z) > 0; z = z[len(phases):] {
		for j, b := range phases {
			z[j] = T(scale * math.Cos(float64(z[j])+b))
		}
	}
}

// neuralMap gives the last row's features under the activation Variant. The problem's
// w and b are those that this configuration draws.
func neuralMap(p problem) trial {
	width, dim := p.matrix("w").Dims()
	return transforming(must(neural.New(neural.Config{
		Activation: lookUp(map[string]neural.Activation{"erf": neural.Erf, "tanh": neural.Tanh}, p.Variant),
		InputDim:   dim, Width: width, WeightStd: 1 / math.Sqrt(float64(dim)), BiasStd: 1,
	})), p.matrix("x"))
}

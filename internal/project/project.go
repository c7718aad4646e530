// Package project computes g(Wx + b) for the maps of packages rff and neural.
//
// A row travels check -> block -> tile -> dst. A Projection keeps its
// parameters as they were drawn, and derives the forms that the SIMD routines read,
// in each precision, when they are first needed.
package project

import (
	"math"
	"sync"
	"unsafe"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// A Projection is an immutable Wx + b, with W dense or structured.
type Projection struct {
	In, Out    int
	Dense      matrix.View // Out x In, unless Structured is set
	Structured *Structured
	Bias       []float64 // nil for none

	angular bool // the sums are phases, which the SIMD routines take in turns
	f64     forms[float64]
	f32     forms[float32]
}

// forms are the derived copies in one precision.
type forms[T simd.Float] struct {
	bias       func() []T
	packed     func() [2]*simd.Packed[T] // with and without the bias
	columns    func() simd.Matrix[T]     // W transposed, for BLAS and sparse rows
	structured func() *structuredForm[T]
	guard      func() *guard
	scratch    sync.Pool
}

type scratch[T simd.Float] struct {
	in, sums []T
	block    []float64
	sparse   matrix.Sparse

	narrowed, features, outputs []T // of a product
}

// Angular returns a projection to phases, from frequencies and offsets in radians.
func Angular(w matrix.View, bias []float64) *Projection {
	return (&Projection{In: w.Cols, Out: w.Rows, Dense: w, Bias: bias, angular: true}).derive()
}

// AngularStructured is Angular for structured frequencies.
func AngularStructured(s *Structured, bias []float64) *Projection {
	return (&Projection{In: len(s.Scales), Out: len(s.Radii), Structured: s, Bias: bias, angular: true}).derive()
}

// Linear returns a projection to plain sums.
func Linear(w matrix.View, bias []float64) *Projection {
	return (&Projection{In: w.Cols, Out: w.Rows, Dense: w, Bias: bias}).derive()
}

// unit converts a parameter to what the SIMD routines take.
func (p *Projection) unit() float64 {
	if p.angular {
		return 1 / (2 * math.Pi)
	}
	return 1
}

func (p *Projection) derive() *Projection {
	p.f64.derive(p)
	p.f32.derive(p)
	// The usual form is made now, so that the first row is as quick as the rest.
	switch {
	case p.Structured != nil:
		p.f64.structured()
	case simd.Available():
		p.f64.packed()
	default:
		p.f64.columns()
	}
	return p
}

func (f *forms[T]) derive(p *Projection) {
	f.scratch.New = func() any { return new(scratch[T]) }
	f.guard = sync.OnceValue(func() *guard { return newGuard(p, single[T]()) })
	f.structured = sync.OnceValue(func() *structuredForm[T] { return newStructuredForm[T](p.Structured, p.unit()) })
	f.bias = sync.OnceValue(func() []T {
		if p.Bias == nil {
			return nil
		}
		bias := simd.Aligned[T](p.Out)
		for j, b := range p.Bias {
			if p.angular {
				b = math.Remainder(b, 2*math.Pi)
			}
			bias[j] = T(b * p.unit())
		}
		return bias
	})
	f.packed = sync.OnceValue(func() [2]*simd.Packed[T] {
		packed := new(simd.Packed[T])
		packed.Reset(p.In, p.Out)
		packed.Fill(p.Dense, true, p.unit(), 0, p.Out)
		if p.Bias != nil {
			packed.SetBias(f.bias())
		}
		return [2]*simd.Packed[T]{packed, packed.WithoutBias()}
	})
	f.columns = sync.OnceValue(func() simd.Matrix[T] {
		columns := matrix.Shaped(p.In, p.Out, simd.Aligned[T](p.In*p.Out))
		simd.Transpose(columns, p.Dense, p.unit())
		return columns
	})
}

func elementBytes[T simd.Float]() int { return int(unsafe.Sizeof(T(0))) }
func single[T simd.Float]() bool      { return elementBytes[T]() == 4 }

func formsOf[T simd.Float](p *Projection) *forms[T] {
	if single[T]() {
		return (*forms[T])(unsafe.Pointer(&p.f32))
	}
	return (*forms[T])(unsafe.Pointer(&p.f64))
}

// EachRow passes the rows of W to visit, which must not keep or change them.
func (p *Projection) EachRow(visit func(j int, w []float64)) {
	if p.Structured != nil {
		p.Structured.eachRow(visit)
		return
	}
	for j := range p.Out {
		visit(j, p.Dense.Row(j))
	}
}

// Package linalg is the dense algebra of the learners and samplers: products
// in SIMD, or on BLAS where there is none, and the factorisations
// that reduce to them. Gonum's own run at a tenth of the speed.
//
// Every sum is taken in the same order whatever the number of workers, so that
// number changes no bits.
package linalg

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// An Engine says how to run. Once Ctx ends its methods return early and leave
// their outputs undefined, so callers check Ctx before they use a result.
type Engine struct {
	Ctx     context.Context
	Workers int
	// Single lets products round their operands to float32, at twice the speed. It is
	// for preconditioners, which need few digits.
	Single bool
}

// Serial runs on the calling goroutine, to the end.
var Serial = Engine{Ctx: context.Background(), Workers: 1}

// An Operand is a matrix or its transpose.
type Operand struct {
	matrix.View
	transposed bool
}

// N is v as it is.
func N(v matrix.View) Operand { return Operand{v, false} }

// T is the transpose of v.
func T(v matrix.View) Operand { return Operand{v, true} }

func (o Operand) cols() int {
	if o.transposed {
		return o.Rows
	}
	return o.Cols
}

// slice takes rows and columns of the operand, not of its storage.
func (o Operand) slice(i0, i1, j0, j1 int) Operand {
	if o.transposed {
		return T(o.Slice(j0, j1, i0, i1))
	}
	return N(o.Slice(i0, i1, j0, j1))
}

// Mul sets c to a*b.
func (e Engine) Mul(c matrix.View, a, b Operand) { e.product(c, 1, a, b, false, false) }

// MulAdd adds alpha*a*b to c.
func (e Engine) MulAdd(c matrix.View, alpha float64, a, b Operand) {
	e.product(c, alpha, a, b, true, false)
}

// MulAddLower adds alpha*a*b to the elements of c on and below the diagonal,
// and leaves those above it undefined. With b the transpose of a it is SYRK.
func (e Engine) MulAddLower(c matrix.View, alpha float64, a, b Operand) {
	e.product(c, alpha, a, b, true, true)
}

func (e Engine) product(c matrix.View, alpha float64, a, b Operand, add, lower bool) {
	if c.Cols == 1 && !add && !a.transposed && b.transposed {
		e.mulVec(c, a.View, b.Row(0))
		return
	}
	p := multiplication{c: c, alpha: alpha, a: a, b: b, add: add, lower: lower}
	whole := tile{0, c.Rows, 0, c.Cols}
	workers := parallel.ForWork(e.Workers, p.work())
	if workers == 1 && simd.Available() {
		p.run(e, whole)
		return
	}
	tiles := p.cut(whole, workers)
	parallel.Each(workers, len(tiles), 1, func(i, _ int) { p.run(e, tiles[i]) })
}

// alone is the engine of one task among several.
func (e Engine) alone() Engine {
	e.Workers = 1
	return e
}

func (e Engine) mulVec(c, a matrix.View, x []float64) {
	e.EachRows(a.Rows, a.Cols, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			c.Row(i)[0] = floats.Dot(a.Row(i), x)
		}
	})
}

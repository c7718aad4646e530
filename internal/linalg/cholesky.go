package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// leaf is the size at which the recursions turn to plain loops.
const leaf = 32

// half splits n > leaf at a multiple of leaf.
func half(n int) int { return (n/2 + leaf - 1) / leaf * leaf }

// Cholesky returns the lower factor L of a + shift*I, from the lower triangle
// of a. It reports false if a pivot is not finite or is lost in rounding.
func (e Engine) Cholesky(a matrix.View, shift float64) (l matrix.View, ok bool) {
	return e.CholeskyInto(matrix.View{}, a, shift)
}

// CholeskyInto is Cholesky in the memory of an earlier factor of that size, if there is one.
func (e Engine) CholeskyInto(earlier, a matrix.View, shift float64) (l matrix.View, ok bool) {
	l = earlier
	if l.Rows != a.Rows {
		l = matrix.New(a.Rows, a.Rows)
	}
	matrix.Copy(l, a)
	floors := make([]float64, l.Rows)
	for i := range floors {
		l.Row(i)[i] += shift
		floors[i] = 0x1p-48 * l.Row(i)[i]
	}
	ok = e.factor(l, floors)
	for i := range l.Rows {
		clear(l.Row(i)[i+1:])
	}
	return l, ok
}

func (e Engine) factor(a matrix.View, floors []float64) bool {
	n := a.Rows
	if n <= leaf {
		for i := range n {
			row := a.Row(i)
			forward(row[:i], a)
			pivot := row[i] - floats.Dot(row[:i], row[:i])
			if !(pivot > floors[i] && pivot > 0) {
				return false
			}
			row[i] = math.Sqrt(pivot)
		}
		return true
	}
	h := half(n)
	top, side, rest := a.Slice(0, h, 0, h), a.Slice(h, n, 0, h), a.Slice(h, n, h, n)
	if !e.factor(top, floors) {
		return false
	}
	e.Forward(side, top)
	e.MulAddLower(rest, -1, N(side), T(side))
	if e.Ctx.Err() != nil {
		return false
	}
	return e.factor(rest, floors[h:])
}

// forward replaces x by L⁻¹x, for the leading part of L.
func forward(x []float64, l matrix.View) {
	for j := range x {
		row := l.Row(j)
		x[j] = (x[j] - floats.Dot(x[:j], row[:j])) / row[j]
	}
}

// backward replaces x by L⁻ᵀx.
func backward(x []float64, l matrix.View) {
	for j := len(x) - 1; j >= 0; j-- {
		row := l.Row(j)
		x[j] /= row[j]
		floats.AddScaled(x[:j], -x[j], row[:j])
	}
}

// forward4 is forward on four rows at once, which a short L needs to keep the CPU busy.
func forward4(b, l matrix.View) {
	x0, x1, x2, x3 := b.Row(0), b.Row(1), b.Row(2), b.Row(3)
	for j := range x0 {
		row := l.Row(j)
		s0, s1, s2, s3 := x0[j], x1[j], x2[j], x3[j]
		y0, y1, y2, y3 := x0[:j], x1[:j], x2[:j], x3[:j]
		for k, v := range row[:j] {
			s0, s1, s2, s3 = s0-v*y0[k], s1-v*y1[k], s2-v*y2[k], s3-v*y3[k]
		}
		x0[j], x1[j], x2[j], x3[j] = s0/row[j], s1/row[j], s2/row[j], s3/row[j]
	}
}

// backward4 is backward on four rows at once.
func backward4(b, l matrix.View) {
	x0 := b.Row(0)
	x1, x2, x3 := b.Row(1)[:len(x0)], b.Row(2)[:len(x0)], b.Row(3)[:len(x0)]
	for j := len(x0) - 1; j >= 0; j-- {
		s0, s1, s2, s3 := x0[j], x1[j], x2[j], x3[j]
		for k := len(x0) - 1; k > j; k-- {
			v := l.Data[k*l.Stride+j]
			s0, s1, s2, s3 = s0-v*x0[k], s1-v*x1[k], s2-v*x2[k], s3-v*x3[k]
		}
		pivot := l.Row(j)[j]
		x0[j], x1[j], x2[j], x3[j] = s0/pivot, s1/pivot, s2/pivot, s3/pivot
	}
}

// fewRows is the most rows for which a product does not repay its packing.
const fewRows = 3

// substitute solves for the rows of b without products.
func (e Engine) substitute(b, l matrix.View, four func(b, l matrix.View), one func([]float64, matrix.View)) {
	workers := parallel.ForWork(e.Workers, 16*float64(b.Rows)*float64(l.Rows)*float64(l.Rows))
	parallel.Each(workers, b.Rows, blockRows, func(i, end int) {
		for ; i+4 <= end; i += 4 {
			four(b.Slice(i, i+4, 0, b.Cols), l)
		}
		for ; i < end; i++ {
			one(b.Row(i), l)
		}
	})
}

// Forward replaces each row x of b by L⁻¹x.
func (e Engine) Forward(b, l matrix.View) {
	n := l.Rows
	if e.Ctx.Err() != nil {
		return
	}
	if n <= leaf || b.Rows <= fewRows {
		e.substitute(b, l, forward4, forward)
		return
	}
	h := half(n)
	left, right := b.Slice(0, b.Rows, 0, h), b.Slice(0, b.Rows, h, n)
	e.Forward(left, l.Slice(0, h, 0, h))
	e.MulAdd(right, -1, N(left), T(l.Slice(h, n, 0, h)))
	e.Forward(right, l.Slice(h, n, h, n))
}

// Backward replaces each row x of b by L⁻ᵀx.
func (e Engine) Backward(b, l matrix.View) {
	n := l.Rows
	if e.Ctx.Err() != nil {
		return
	}
	if n <= leaf || b.Rows <= fewRows {
		e.substitute(b, l, backward4, backward)
		return
	}
	h := half(n)
	left, right := b.Slice(0, b.Rows, 0, h), b.Slice(0, b.Rows, h, n)
	e.Backward(right, l.Slice(h, n, h, n))
	e.MulAdd(left, -1, N(right), N(l.Slice(h, n, 0, h)))
	e.Backward(left, l.Slice(0, h, 0, h))
}

// Solve replaces each row x of b by (LLᵀ)⁻¹x.
func (e Engine) Solve(b, l matrix.View) {
	e.Forward(b, l)
	e.Backward(b, l)
}

// LogDet returns ln det(LLᵀ).
func LogDet(l matrix.View) (sum float64) {
	for i := range l.Rows {
		sum += 2 * math.Log(l.Row(i)[i])
	}
	return sum
}

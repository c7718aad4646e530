// Package matrix reads any mat.Matrix in blocks of rows, and prepares
// destinations.
package matrix

import (
	"math"
	"unsafe"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/simd"
)

// A View is a row-major matrix of float64.
type View = simd.Matrix[float64]

// New returns a zero matrix.
func New(rows, cols int) View { return Shaped(rows, cols, make([]float64, rows*cols)) }

// Identity returns the n x n identity.
func Identity(n int) View {
	v := New(n, n)
	for i := range n {
		v.Row(i)[i] = 1
	}
	return v
}

// Shaped lays a matrix over data.
func Shaped[T simd.Float](rows, cols int, data []T) simd.Matrix[T] {
	return simd.Matrix[T]{Rows: rows, Cols: cols, Stride: cols, Data: data[:rows*cols]}
}

// Reuse lays a matrix of undefined content over *buf, which it grows if need be.
func Reuse[T simd.Float](buf *[]T, rows, cols int) simd.Matrix[T] {
	if cap(*buf) < rows*cols {
		*buf = simd.Aligned[T](rows * cols)
	}
	return Shaped(rows, cols, *buf)
}

// Padded is Reuse with rows that start on cache lines, an odd number of them apart, so
// that a column spreads over the cache's sets.
func Padded[T simd.Float](buf *[]T, rows, cols int) simd.Matrix[T] {
	line := 64 / int(unsafe.Sizeof(T(0))) // elements
	lines := (cols + line - 1) / line
	v := Reuse(buf, rows, (lines|1)*line)
	v.Cols = cols
	return v
}

// Of returns the storage of m.
func Of(m *mat.Dense) View {
	raw := m.RawMatrix()
	return View{Rows: raw.Rows, Cols: raw.Cols, Stride: raw.Stride, Data: raw.Data}
}

// Dense returns a mat.Dense over the storage of v.
func Dense(v View) *mat.Dense {
	m := new(mat.Dense)
	m.SetRawMatrix(General(v))
	return m
}

// Copy copies src to dst, which has its shape.
func Copy(dst, src View) {
	for i := range src.Rows {
		copy(dst.Row(i), src.Row(i))
	}
}

// Clone returns a compact copy of v.
func Clone(v View) View {
	c := New(v.Rows, v.Cols)
	Copy(c, v)
	return c
}

// Finite checks a block whose first row has the given number.
func Finite(name string, first int, v View) error {
	for i := range v.Rows {
		if !simd.Within(v.Row(i), math.MaxFloat64) {
			return errs.AllFinite(name, first+i, v.Row(i))
		}
	}
	return nil
}

// General is v for BLAS.
func General(v View) blas64.General {
	return blas64.General{Rows: v.Rows, Cols: v.Cols, Stride: v.Stride, Data: v.Data}
}

// Indexes returns 0 to n - 1, as a list of all rows or all columns.
func Indexes(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

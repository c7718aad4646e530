package linalg

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/rff/rff/internal/simd"
)

// Gonum's own BLAS starts goroutines, and allocates, for any product of four or
// more 64 x 64 blocks. It is given tiles below that size, which keeps the
// caller's choice of workers. Any other BLAS gets the whole product.
const (
	gonumRows, gonumCols, gonumDepth = 64, 192, 64
)

// MulBLAS sets c to alpha*a*b + beta*c on the calling goroutine, through whichever
// BLAS the program has installed.
func MulBLAS[T simd.Float](c simd.Matrix[T], alpha T, a, b simd.Matrix[T], beta T) {
	var impl any = blas64.Implementation()
	if _, single := any(alpha).(float32); single {
		impl = blas32.Implementation()
	}
	if _, builtIn := impl.(gonum.Implementation); !builtIn {
		gemm(c, alpha, a, b, beta)
		return
	}
	for i := 0; i < c.Rows; i += gonumRows {
		i1 := min(i+gonumRows, c.Rows)
		for j := 0; j < c.Cols; j += gonumCols {
			j1 := min(j+gonumCols, c.Cols)
			keep := beta
			for k := 0; k < a.Cols; k += gonumDepth {
				k1 := min(k+gonumDepth, a.Cols)
				gemm(c.Slice(i, i1, j, j1), alpha, a.Slice(i, i1, k, k1), b.Slice(k, k1, j, j1), keep)
				keep = 1
			}
		}
	}
}

func gemm[T simd.Float](c simd.Matrix[T], alpha T, a, b simd.Matrix[T], beta T) {
	switch out := any(c.Data).(type) {
	case []float64:
		blas64.Implementation().Dgemm(blas.NoTrans, blas.NoTrans, c.Rows, c.Cols, a.Cols, float64(alpha),
			any(a.Data).([]float64), a.Stride, any(b.Data).([]float64), b.Stride, float64(beta), out, c.Stride)
	case []float32:
		blas32.Implementation().Sgemm(blas.NoTrans, blas.NoTrans, c.Rows, c.Cols, a.Cols, float32(alpha),
			any(a.Data).([]float32), a.Stride, any(b.Data).([]float32), b.Stride, float32(beta), out, c.Stride)
	}
}

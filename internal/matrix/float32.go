package matrix

import (
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/simd"
)

// Float32 is rff.Float32. A Source checks the result, and reads it in blocks.
func Float32(x blas32.General) mat.Matrix { return newFloat32(x) }

type float32Matrix struct{ simd.Matrix[float32] }

func newFloat32(x blas32.General) *float32Matrix {
	return &float32Matrix{simd.Matrix[float32]{Rows: x.Rows, Cols: x.Cols, Stride: x.Stride, Data: x.Data}}
}

func (m *float32Matrix) Dims() (rows, cols int) { return m.Rows, m.Cols }
func (m *float32Matrix) T() mat.Matrix          { return mat.Transpose{Matrix: m} }

func (m *float32Matrix) At(i, j int) float64 {
	if i < 0 || i >= m.Rows {
		panic(mat.ErrRowAccess)
	}
	if j < 0 || j >= m.Cols {
		panic(mat.ErrColAccess)
	}
	return float64(m.Data[i*m.Stride+j])
}

// check requires that the storage holds every element.
func (m *float32Matrix) check(name string) error {
	if m.Rows > 0 && m.Cols > 0 && (m.Stride < m.Cols || len(m.Data) < m.Cols || m.Rows-1 > (len(m.Data)-m.Cols)/m.Stride) {
		return errs.Shape("%s is %d x %d, which Stride %d and %d elements of Data do not hold",
			name, m.Rows, m.Cols, m.Stride, len(m.Data))
	}
	return nil
}

// widen fills dst with the rows of src, or of its transpose, from first on.
func widen(dst View, src simd.Matrix[float32], first int, transposed bool) {
	if transposed {
		for j := range dst.Cols {
			for i, v := range src.Row(j)[first : first+dst.Rows] {
				dst.Data[i*dst.Stride+j] = float64(v)
			}
		}
		return
	}
	for i := range dst.Rows {
		from := src.Row(first + i)
		to := dst.Row(i)[:len(from)]
		for j, v := range from {
			to[j] = float64(v)
		}
	}
}

package matrix

import (
	"cmp"
	"unsafe"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/cblas128"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/simd"
)

// storage returns room for a rows x cols output: spare, if that is enough.
func storage[T any](spare []T, rows, cols int) ([]T, error) {
	var zero T
	size := int(unsafe.Sizeof(zero))
	if rows <= cap(spare)/cols {
		return spare[:rows*cols], nil
	}
	if !limit.Fits(rows, cols, size, limit.Output) {
		return nil, errs.TooLarge("a %d x %d output has more than %d elements; pass a dst, or work in batches",
			rows, cols, limit.Most(limit.Output, size))
	}
	return simd.Make[T](rows * cols), nil
}

func wrongShape(haveRows, haveCols, rows, cols int) error {
	if haveRows != rows || haveCols != cols {
		return errs.Shape("dst is %d x %d, want %d x %d, or nil", haveRows, haveCols, rows, cols)
	}
	return nil
}

// Output applies the rule for destinations: nil is allocated, an empty one is
// sized, and any other must have the shape. It may not overlap the inputs.
func Output(dst *mat.Dense, rows, cols int, inputs ...Region) (*mat.Dense, error) {
	if dst == nil {
		dst = new(mat.Dense)
	}
	v, empty := Of(dst), dst.IsEmpty()
	if empty {
		data, err := storage(v.Data, rows, cols)
		if err != nil {
			return nil, err
		}
		v = Shaped(rows, cols, data)
	}
	if err := cmp.Or(wrongShape(v.Rows, v.Cols, rows, cols), RegionOf(v).Apart(inputs...)); err != nil {
		return nil, err
	}
	if empty {
		dst.SetRawMatrix(General(v))
	}
	return dst, nil
}

// ComplexOutput is Output for a complex matrix, which it also returns as pairs of reals.
func ComplexOutput(dst *mat.CDense, rows, cols int, input Region) (*mat.CDense, View, error) {
	if dst == nil {
		dst = new(mat.CDense)
	}
	raw, empty := dst.RawCMatrix(), dst.IsEmpty()
	if empty {
		data, err := storage(raw.Data, rows, cols)
		if err != nil {
			return nil, View{}, err
		}
		raw = cblas128.General{Rows: rows, Cols: cols, Stride: cols, Data: data}
	}
	reals := unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(raw.Data))), 2*len(raw.Data))
	v := View{Rows: raw.Rows, Cols: 2 * raw.Cols, Stride: 2 * raw.Stride, Data: reals}
	if err := cmp.Or(wrongShape(raw.Rows, raw.Cols, rows, cols), RegionOf(v).Apart(input)); err != nil {
		return nil, View{}, err
	}
	if empty {
		dst.SetRawCMatrix(raw)
	}
	return dst, v, nil
}

// Open32 checks that a float32 matrix has the given width and holds what it claims.
func Open32(name string, m blas32.General, cols int) (simd.Matrix[float32], error) {
	v := newFloat32(m)
	return v.Matrix, cmp.Or(CheckShape(name, m.Rows, m.Cols, cols), v.check(name))
}

// Output32 is Output for float32, where a dst without rows or columns is empty.
func Output32(dst blas32.General, rows, cols int, input Region) (simd.Matrix[float32], error) {
	if dst.Rows == 0 && dst.Cols == 0 {
		data, err := storage([]float32(nil), rows, cols)
		if err != nil {
			return simd.Matrix[float32]{}, err
		}
		return Shaped(rows, cols, data), nil
	}
	v, err := Open32("dst", dst, cols)
	if err := cmp.Or(wrongShape(dst.Rows, dst.Cols, rows, cols), err); err != nil {
		return v, err
	}
	return v, RegionOf(v).Apart(input)
}

// Vector is Output for a slice: nil is allocated, and any other must have length n.
func Vector[T any](dst []T, n int, input Region) ([]T, error) {
	if dst == nil {
		return storage([]T(nil), n, 1)
	}
	if len(dst) != n {
		return nil, errs.Shape("dst has length %d, want %d, or nil", len(dst), n)
	}
	return dst, RegionOfSlice(dst).Apart(input)
}

// Row checks an input row x and returns the destination for its outputs.
func Row[T simd.Float](dst, x []T, in, out int) ([]T, error) {
	if err := CheckRow(x, in); err != nil {
		return nil, err
	}
	return Vector(dst, out, RegionOfSlice(x))
}

// CheckRow checks the length of an input row.
func CheckRow[T simd.Float](x []T, n int) error {
	if len(x) != n {
		return errs.Shape("x has length %d, want %d", len(x), n)
	}
	return nil
}

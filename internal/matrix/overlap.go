package matrix

import (
	"slices"
	"unsafe"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/simd"
)

// A Region is the memory of a strided matrix. The zero Region is empty.
type Region struct {
	start               unsafe.Pointer
	rows, width, stride uintptr  // the last two in bytes
	more                []Region // of a matrix that is stored in parts
}

func region[T any](data []T, rows, cols, stride int) Region {
	if len(data) == 0 || rows < 1 || cols < 1 {
		return Region{}
	}
	size := unsafe.Sizeof(data[0])
	return Region{unsafe.Pointer(&data[0]), uintptr(rows), uintptr(cols) * size, uintptr(max(stride, cols)) * size, nil}
}

// RegionOf returns the memory of v.
func RegionOf[T simd.Float](v simd.Matrix[T]) Region { return region(v.Data, v.Rows, v.Cols, v.Stride) }

// RegionOfSlice returns the memory of s.
func RegionOfSlice[T any](s []T) Region { return region(s, 1, len(s), len(s)) }

// Region returns the memory of the matrix, as far as its type discloses it.
func (s *Source) Region() Region {
	inner, _ := untranspose(s.m)
	switch m := inner.(type) {
	case *float32Matrix:
		return RegionOf(m.Matrix)
	case mat.RawMatrixer:
		raw := m.RawMatrix()
		return region(raw.Data, raw.Rows, raw.Cols, raw.Stride)
	case mat.RawVectorer:
		raw := m.RawVector()
		return region(raw.Data, raw.N, 1, raw.Inc)
	case mat.RawSymmetricer:
		raw := m.RawSymmetric()
		return region(raw.Data, raw.N, raw.N, raw.Stride)
	case mat.RawTriangular:
		raw := m.RawTriangular()
		return region(raw.Data, raw.N, raw.N, raw.Stride)
	case mat.RawBander:
		return RegionOfSlice(m.RawBand().Data)
	case mat.RawSymBander:
		return RegionOfSlice(m.RawSymBand().Data)
	case mat.RawTriBander:
		return RegionOfSlice(m.RawTriBand().Data)
	case mat.RawTridiagonaler:
		raw := m.RawTridiagonal()
		return Region{more: []Region{RegionOfSlice(raw.DL), RegionOfSlice(raw.D), RegionOfSlice(raw.DU)}}
	}
	return Region{}
}

// Apart returns an error if a destination shares an element with an input.
// Views of different columns of one matrix do not.
func (r Region) Apart(inputs ...Region) error {
	for _, in := range inputs {
		if r.overlaps(in) || slices.ContainsFunc(in.more, r.overlaps) {
			return errs.Parameter("dst overlaps the input; give it memory of its own")
		}
	}
	return nil
}

func (r Region) overlaps(o Region) bool {
	if r.rows == 0 || o.rows == 0 {
		return false
	}
	a, b := uintptr(r.start), uintptr(o.start)
	if a+(r.rows-1)*r.stride+r.width <= b || b+(o.rows-1)*o.stride+o.width <= a {
		return false
	}
	for i := range r.rows {
		lo := a + i*r.stride
		var first uintptr // the first row of o that ends after lo
		if lo >= b+o.width {
			first = (lo-b-o.width)/o.stride + 1
		}
		if first < o.rows && b+first*o.stride < lo+r.width {
			return true
		}
	}
	return false
}

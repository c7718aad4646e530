package linalg

import (
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// InvertTransposed sets u to L⁻ᵀ, which is upper triangular. Its row i is L⁻¹ times the i-th unit vector.
func (e Engine) InvertTransposed(u, l matrix.View) {
	n, size := l.Rows, float64(l.Rows)
	workers := parallel.ForWork(e.Workers, size*size*size/6)
	// The first task has three times its share of the work, and each multiplies the zeros of its own corner.
	const minTasks = 16
	rows := min(mostRows, roundUp(parallel.Blocks(n, max(minTasks, 3*cutFor(workers))), 2*packingRows))
	parallel.Each(workers, n, rows, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			clear(u.Row(i))
			u.Row(i)[i] = 1
		}
		triangle{l: l}.solve(e.alone(), u.Slice(lo, hi, 0, n), lo&^(leaf-1))
	})
}

// MulUpper sets c to UUᵀ for an upper triangular U. With U = L⁻ᵀ that is (LLᵀ)⁻¹.
func (e Engine) MulUpper(c, u matrix.View) {
	n, size := u.Rows, float64(u.Rows)
	// A strip of columns multiplies the zeros of its own corner, which at this width adds a twentieth to the work.
	const strips = 32
	parallel.Each(parallel.ForWork(e.Workers, size*size*size/6), n, roundUp(parallel.Blocks(n, strips), leaf), func(lo, hi int) {
		e.alone().Mul(c.Slice(0, hi, lo, hi), N(u.Slice(0, hi, lo, n)), T(u.Slice(lo, hi, lo, n)))
		if lo > 0 {
			simd.Transpose(c.Slice(lo, hi, 0, lo), c.Slice(0, lo, lo, hi), 1)
		}
	})
}

// An Upper is an upper triangular matrix that is prepared for many products, which
// then take half the time of a full one's. It is immutable.
type Upper struct {
	matrix.View
	width  int                    // of a strip of columns
	strips []simd.Packed[float64] // each down to the diagonal; nil without SIMD
}

// NewUpper prepares u, which it keeps, and which has zeros below its diagonal.
func (e Engine) NewUpper(u matrix.View) *Upper {
	p := &Upper{View: u, width: 2 * leaf}
	if simd.Available() {
		p.width = simd.Padded[float64](1)
		p.strips = make([]simd.Packed[float64], parallel.Blocks(u.Cols, p.width))
		parallel.Each(e.forPass(u.Rows, u.Cols/2), u.Cols, p.width, func(lo, hi int) {
			s := lo / p.width
			p.strips[s].Reset(hi, hi-lo)
			p.strips[s].Fill(u.Slice(0, hi, lo, hi), false, 1, 0, hi-lo)
		})
	}
	return p
}

// Mul sets dst to xU on the calling goroutine, and allocates nothing.
func (p *Upper) Mul(dst, x matrix.View) {
	for lo := 0; lo < p.Cols; lo += p.width {
		hi := min(lo+p.width, p.Cols)
		out, in := dst.Slice(0, x.Rows, lo, hi), x.Slice(0, x.Rows, 0, hi)
		if p.strips != nil {
			p.strips[lo/p.width].Mul(out, in, 0, hi-lo, doubles.overwrite)
		} else {
			MulBLAS(out, 1, in, p.Slice(0, hi, lo, hi), 0)
		}
	}
}

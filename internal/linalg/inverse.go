package linalg

import (
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// InvertTransposed sets u to L⁻ᵀ, which is upper triangular. As in LAPACK's dtrtri, the
// blocks on the diagonal are inverted first, so that all the rest is products.
func (e Engine) InvertTransposed(u, l matrix.View) {
	const panel = 4 * leaf
	n := l.Rows
	for i := range n {
		clear(u.Row(i))
	}
	done := matrix.New(n, min(n, leaf))
	for top := 0; top < n; top += panel {
		bottom := min(top+panel, n)
		for lo := top; lo < bottom; lo += leaf {
			hi := min(lo+leaf, n)
			corner := u.Slice(lo, hi, lo, hi)
			for i := range corner.Rows {
				corner.Row(i)[i] = 1
			}
			e.Forward(corner, l.Slice(lo, hi, lo, hi))
			if lo > 0 {
				above, product := u.Slice(0, lo, lo, hi), done.Slice(0, lo, 0, hi-lo)
				e.Mul(product, N(above), N(corner))
				matrix.Copy(above, product)
			}
			e.eliminate(u, l, lo, hi, bottom)
		}
		e.eliminate(u, l, top, bottom, n)
	}
}

// eliminate takes the finished columns [lo, hi) of u out of those from hi to end.
func (e Engine) eliminate(u, l matrix.View, lo, hi, end int) {
	if hi < end {
		e.MulAdd(u.Slice(0, hi, hi, end), -1, N(u.Slice(0, hi, lo, hi)), T(l.Slice(hi, end, lo, hi)))
	}
}

// MulUpper sets c to UUᵀ for an upper triangular U. With U = L⁻ᵀ that is (LLᵀ)⁻¹.
func (e Engine) MulUpper(c, u matrix.View) {
	n, size := u.Rows, float64(u.Rows)
	serial := Engine{Ctx: e.Ctx, Workers: 1}
	parallel.Each(parallel.ForWork(e.Workers, size*size*size/6), n, leaf, func(lo, hi int) {
		serial.Mul(c.Slice(0, hi, lo, hi), N(u.Slice(0, hi, lo, n)), T(u.Slice(lo, hi, lo, n)))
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
func NewUpper(u matrix.View) *Upper {
	p := &Upper{View: u, width: 2 * leaf}
	if simd.Available() {
		p.width = simd.Padded[float64](1)
		p.strips = make([]simd.Packed[float64], parallel.Blocks(u.Cols, p.width))
		for s := range p.strips {
			lo, hi := s*p.width, min((s+1)*p.width, u.Cols)
			p.strips[s].Reset(hi, hi-lo)
			p.strips[s].Fill(u.Slice(0, hi, lo, hi), false, 1, 0, hi-lo)
		}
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

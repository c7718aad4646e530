package project

import (
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// Structured is a W that is never formed: the structured orthogonal features of
// Yu et al. (2016), with random radii and one layer of rotations. With
// p = BlockSize(len(Scales)), its rows come in blocks of p, each
//
//	diag(Radii) H S3 H R S2 H S1 diag(Scales)
//
// for the orthonormal Walsh-Hadamard matrix H and diagonals of signs S, with
// the input padded by zeros. The last block may be cut short.
//
// R takes the pair (a, b) = (v[k], v[k+p/2]) to (a cos t - b sin t, a sin t + b cos t),
// for the block's k-th angle t. Without R the entries of W lie on a lattice, and rows
// that are far apart in a few columns look alike.
type Structured struct {
	Scales []float64 // one for each input column
	Radii  []float64 // one for each row
	Signs  []byte    // S1, S2, S3 of each block in turn, lowest bit first; 1 is negative
	Angles []float64 // p/2 for each block, in radians; nil, as in format 1, leaves R out
}

// BlockSize is the padded width of an input. Below 64 the directions are too
// far from uniform, and bias the kernel.
func BlockSize(dim int) int { return max(simd.MinHadamard, 1<<bits.Len(uint(dim-1))) }

// SignBytes is the length of Signs.
func SignBytes(dim, rows int) int {
	p := BlockSize(dim)
	return parallel.Blocks(rows, p) * 3 * (p / 8)
}

// NumAngles is the length of Angles, unless that is nil.
func NumAngles(dim, rows int) int {
	p := BlockSize(dim)
	return parallel.Blocks(rows, p) * (p / 2)
}

func (s *Structured) size() int { return BlockSize(len(s.Scales)) }

// chunk is how many sums are activated at once.
func (s *Structured) chunk() int { return max(s.size(), 1024) }

// growth is the factor by which three unnormalised transforms lengthen a vector.
func (s *Structured) growth() float64 { return math.Pow(float64(s.size()), 1.5) }

// factors are those of some blocks, each laid out block after block. As R S2 is S2 times
// another rotation, the order is diagonals[0], H, turns, diagonals[1], H, diagonals[2], H.
type factors[T simd.Float] struct {
	diagonals [3][]T // S1 diag(Scales), S2 and S3
	turns     []T    // as simd.Rotate takes them; nil for none
}

func newFactors[T simd.Float](s *Structured, blocks int) factors[T] {
	var f factors[T]
	for i := range f.diagonals {
		f.diagonals[i] = simd.Aligned[T](blocks * s.size())
	}
	if s.Angles != nil {
		f.turns = simd.Aligned[T](blocks * s.size())
	}
	return f
}

// set writes out the factors of one block of s, from position at.
func (f *factors[T]) set(at int, s *Structured, block int) {
	p := s.size()
	for layer, diagonal := range f.diagonals {
		signs := s.Signs[(3*block+layer)*(p/8):]
		for i := range p {
			diagonal[at+i] = T(1 - 2*int(signs[i/8]>>(i%8)&1))
		}
	}
	for i, scale := range s.Scales {
		f.diagonals[0][at+i] *= T(scale)
	}
	if s.Angles == nil {
		return
	}
	for k, angle := range s.Angles[block*(p/2):][:p/2] {
		sin, cos := math.Sincos(angle)
		a, b := at+k, at+k+p/2
		f.turns[a], f.turns[b] = T(cos), T(sin)*f.diagonals[1][a]*f.diagonals[1][b]
	}
}

type structuredForm[T simd.Float] struct {
	factors[T]
	gains []T
}

func newStructuredForm[T simd.Float](s *Structured, unit float64) *structuredForm[T] {
	blocks := parallel.Blocks(len(s.Radii), s.size())
	f := &structuredForm[T]{newFactors[T](s, blocks), simd.Aligned[T](len(s.Radii))}
	for block := range blocks {
		f.set(block*s.size(), s, block)
	}
	unit /= s.growth()
	for j, r := range s.Radii {
		f.gains[j] = T(r * unit)
	}
	return f
}

// project sets sums to those of the whole blocks from row j of W, but for their
// gains. x holds the padded input once for each block.
func (f *structuredForm[T]) project(sums, x []T, j, p int) {
	simd.Hadamard(sums, x, f.diagonals[0][j:], p)
	if f.turns != nil {
		simd.Rotate(sums, f.turns[j:], p)
	}
	simd.Hadamard(sums, sums, f.diagonals[1][j:], p)
	simd.Hadamard(sums, sums, f.diagonals[2][j:], p)
}

// tile fills dst with copies of x, each padded by zeros to p elements.
func tile[T simd.Float](dst, x []T, p int) {
	clear(dst[copy(dst, x):p])
	for n := p; n < len(dst); n *= 2 {
		copy(dst[n:], dst[:n])
	}
}

func (job *Job[T]) structuredBlock(dst, x simd.Matrix[T], j0, j1 int, s *scratch[T]) {
	f, p := job.forms().structured(), job.Structured.size()
	wholeBlocks := func(n int) int { return (n + p - 1) &^ (p - 1) }
	chunk := min(job.Structured.chunk(), wholeBlocks(j1-j0))
	tiled, sums := matrix.Reuse(&s.in, 1, chunk).Data, matrix.Reuse(&s.sums, 1, chunk).Data
	for i := range x.Rows {
		tile(tiled, x.Row(i), p)
		for j := j0; j < j1; j += chunk {
			n := min(chunk, j1-j)
			f.project(sums[:wholeBlocks(n)], tiled, j, p)
			job.activate(dst.Row(i)[(j-j0)*job.Act.Op.Width():], sums[:n], f.gains[j:], j)
		}
	}
}

// eachRow forms the rows one by one, applying the transpose to unit vectors.
func (s *Structured) eachRow(visit func(j int, w []float64)) {
	p, growth := s.size(), s.growth()
	f, w, ones := newFactors[float64](s, 1), make([]float64, p), slices.Repeat([]float64{1}, p)
	for j, radius := range s.Radii {
		if j%p == 0 {
			f.set(0, s, j/p)
			if f.turns != nil {
				floats.Scale(-1, f.turns[p/2:]) // the transpose turns the other way
			}
		}
		clear(w)
		w[j%p] = 1
		simd.Hadamard(w, w, ones, p)
		simd.Hadamard(w, w, f.diagonals[2], p)
		floats.Mul(w, f.diagonals[1])
		if f.turns != nil {
			simd.Rotate(w, f.turns, p)
		}
		simd.Hadamard(w, w, ones, p)
		for k := range s.Scales {
			w[k] = w[k] * (radius / growth) * f.diagonals[0][k]
		}
		visit(j, w[:len(s.Scales)])
	}
}

// Valid reports whether the scales and radii are not negative and give finite rows,
// and the angles, if any, are finite and as many as NumAngles.
func (s *Structured) Valid() bool {
	if s.Angles != nil && (len(s.Angles) != NumAngles(len(s.Scales), len(s.Radii)) || !simd.Within(s.Angles, math.MaxFloat64)) {
		return false
	}
	return floats.Min(s.Scales) >= 0 && floats.Min(s.Radii) >= 0 && !floats.HasNaN(s.Radii) &&
		errs.Finite(2*floats.Max(s.Scales)*floats.Max(s.Radii))
}

package simd

import (
	"unsafe"
)

// A CosineSum is the function Σ amplitude_j cos(2 pi (x·w_j + phase_j)) of a row x,
// for the columns w_j of a Packed. It stores no cosine, and exists only where Available.
type CosineSum[T Float] struct {
	packed Packed[T] // whose bias is the phases, and then the amplitudes
	cosine Activation[T]
}

// The monic factors of the sine's polynomial P(s): a and b of each s² + a s + b, then a of s + a.
var (
	sineFactors64 = []float64{
		-2.619265760553173, 3.1839719414663668, -0.29244421228863104, 8.326348824137952,
		-2.362677344814321, 1.3720765423329873, -0.2499999632982221,
	}
	sineFactors32 = []float64{-1.028861941727446, 0.965905760722952, -0.9073079787566544, 0.1645298153638004}
)

// NewCosineSum shares the weights of p, and ignores its bias. Nil phases are 0.
func NewCosineSum[T Float](p *Packed[T], phases []T, amplitudes []float64) *CosineSum[T] {
	c := &CosineSum[T]{*p, *NewActivation[T](Cos, 1)}
	leading := 1.0
	if !active.sharedUnits {
		leading = c.factorPolynomial()
	}
	n := Padded[T](p.n)
	c.packed.bias = Aligned[T](2 * n)
	copy(c.packed.bias[:p.n], phases)
	for j, a := range amplitudes[:p.n] {
		c.packed.bias[n+j] = T(a * leading)
	}
	return c
}

// factorPolynomial replaces the polynomial by its monic factors, and returns the leading coefficient that they lack.
func (c *CosineSum[T]) factorPolynomial() (leading float64) {
	poly, factors := sine64, sineFactors64
	if sizeOf[T]() == 4 {
		poly, factors = sine32, sineFactors32
	}
	Convert(c.cosine.consts.poly[:], factors)
	return poly[len(poly)-1]
}

// Apply sets dst[i] to the sum for row i of x, whose bits depend on that row alone. No phase may overflow, as that could go unseen.
// Its scratch is TotalsPerRow elements for each row.
func (c *CosineSum[T]) Apply(dst []T, x Matrix[T], scratch []T) {
	p, width := &c.packed, lanes[T]()
	if x.Cols != p.k {
		panic("simd: shape mismatch")
	}
	totals, n, block := scratch[:x.Rows*width], Padded[T](p.n), p.blockCols()
	clear(totals)
	a := args{consts: unsafe.Pointer(&c.cosine.consts), xStride: x.Stride * sizeOf[T](), k: p.k}
	for j := 0; j < n; j += block {
		for i := 0; i < x.Rows; {
			s := shape{cosineSum6, 6, p.panel}
			if i+6 > x.Rows {
				s = shape{cosineSum1, 1, active.rowPanels * p.panel}
			}
			p.describe(&a, s.cols, j, min(j+block, n), Cos)
			a.dstStep = n * sizeOf[T]()
			for ; i+s.rows <= x.Rows; i += s.rows {
				a.dst, a.x = writing(totals[i*width:][:s.rows*width]), readingRows(x.Slice(i, i+s.rows, 0, p.k))
				run[T](s.routine, &a)
			}
		}
	}
	for i := range dst[:x.Rows] {
		var even, odd T
		for lane := totals[i*width:][:width]; len(lane) >= 2; lane = lane[2:] {
			even, odd = even+lane[0], odd+lane[1]
		}
		dst[i] = even + odd
	}
}

// TotalsPerRow is the scratch that a CosineSum needs for each row.
const TotalsPerRow = maxLanes

// Dots pads the length of its rows to a multiple of DotDepth, and the number of
// those in its second operand to one of DotRows.
const DotDepth, DotRows = maxLanes, 4

// Dots adds x wᵀ to dst. w is contiguous and has room for dst.Cols rows rounded up to DotRows,
// which dst.Stride has too, and the columns that this adds to dst are left undefined.
// x.Cols is a multiple of DotDepth. The bits of a row of dst depend on that row of x alone.
func Dots[T Float](dst, x Matrix[T], w []T) {
	k, outputs := x.Cols, dst.Cols
	dst.Cols = (outputs + DotRows - 1) &^ (DotRows - 1)
	if dst.Rows != x.Rows || k%DotDepth != 0 || dst.Stride < dst.Cols {
		panic("simd: shape mismatch")
	}
	if !Available() {
		dotsPortable(dst, x, w[:outputs*k])
		return
	}
	size := sizeOf[T]()
	a := args{dstStride: dst.Stride * size, xStride: x.Stride * size, wStride: k * size, k: vectors[T](k)}
	block := max(DotRows, blockBytes/2/size/k&^(DotRows-1))
	for j := 0; j < outputs; j += block {
		end := min(j+block, dst.Cols)
		a.w = reading(w[j*k : end*k])
		for i, s := 0, (shape{dots6, 6, 2}); i < x.Rows; i += s.rows {
			if i+s.rows > x.Rows {
				s = shape{dots1, 1, 4}
			}
			a.count = (min(end, outputs) - j + s.cols - 1) / s.cols
			a.dst, a.x = writingRows(dst.Slice(i, i+s.rows, j, end)), readingRows(x.Slice(i, i+s.rows, 0, k))
			run[T](s.routine, &a)
		}
	}
}

func dotsPortable[T Float](dst, x Matrix[T], w []T) {
	for i := range x.Rows {
		for j := range len(w) / x.Cols {
			var s0, s1, s2, s3 T
			for a, b := x.Row(i), w[j*x.Cols:]; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
				s0, s1, s2, s3 = s0+a[0]*b[0], s1+a[1]*b[1], s2+a[2]*b[2], s3+a[3]*b[3]
			}
			dst.Row(i)[j] += (s0 + s1) + (s2 + s3)
		}
	}
}

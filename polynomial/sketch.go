package polynomial

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// A hash says where one factor adds one coordinate: it is 4 times the slot, plus the power of i
// that the coordinate is multiplied by. Complex units have less variance than signs do.
type hash uint32

const (
	hashBytes = 4
	numUnits  = 4
)

var units = [numUnits]complex128{1, 1i, -1, -1i}

func (h hash) slot() int        { return int(h / numUnits) }
func (h hash) unit() complex128 { return units[h%numUnits] }

// numSlots is the power of two at or above F/2.
func numSlots(features int) int { return 1 << bits.Len(uint(features/2-1)) }

// drawHashes returns those of each factor in turn, for the d columns and then the constant. The
// slots are a random permutation, and a fresh one once it is used up, so that as few
// coordinates share a slot as can be. The order of these draws defines what a Seed means.
func drawHashes(cfg Config, rnd *rand.Rand) []hash {
	slots := make([]int32, numSlots(cfg.NumFeatures))
	for i := range slots {
		slots[i] = int32(i)
	}
	hashes := make([]hash, 0, cfg.Kernel.Degree*(cfg.InputDim+1))
	for range cfg.Kernel.Degree {
		for j := range cfg.InputDim + 1 {
			// A step of Fisher and Yates's shuffle, which is uniform from any order.
			next := j % len(slots)
			picked := next + int(rnd.Uint64N(uint64(len(slots)-next)))
			slots[next], slots[picked] = slots[picked], slots[next]
			hashes = append(hashes, hash(slots[next])*numUnits+hash(rnd.Uint64N(numUnits)))
		}
	}
	return hashes
}

// A sketch takes u = (sqrt(Gamma) x, sqrt(Coef0)), for which the kernel is (u·u')^Degree. An
// element h of a factor has E h conj(h') = u·u' whatever the slots, and the factors are
// independent, so each element of their product is unbiased by itself, with no inverse transform.
//
// It is a maps.Blocks.
type sketch struct {
	kernel        Kernel
	dim, features int
	hashes        []hash

	rootGamma, rootCoef0 float64
	// length is that of the transform: the number of slots, or more if the SIMD routine needs
	// it. Slots that stay empty change none of the elements that are kept.
	length int
	safe   float64 // no product overflows while the magnitudes of u add up to no more
}

// safeProduct leaves room for rounding below the largest float64.
const safeProduct = 1e300

func newSketch(cfg Config, hashes []hash) *sketch {
	k := cfg.Kernel
	return &sketch{
		kernel: k, dim: cfg.InputDim, features: cfg.NumFeatures, hashes: hashes,
		rootGamma: math.Sqrt(k.gamma()), rootCoef0: math.Sqrt(k.Coef0),
		length: max(numSlots(cfg.NumFeatures), simd.MinHadamard),
		safe:   math.Pow(safeProduct, 1/float64(k.Degree)),
	}
}

func (s *sketch) InputDim() int  { return s.dim }
func (s *sketch) OutputDim() int { return s.features }

func (s *sketch) RowCost() float64 {
	return float64(s.kernel.Degree) * float64(4*s.length*bits.Len(uint(s.length)))
}

func (s *sketch) hashesOf(factor int) []hash { return s.hashes[factor*(s.dim+1):][:s.dim+1] }

// scratch holds complex vectors as their real parts, and then their imaginary parts.
type scratch struct {
	product, factor []float64
	ones            []float64 // the diagonal that simd.Hadamard applies first
	entries         []matrix.Entry
}

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

func (s *sketch) borrow() *scratch {
	w := scratchPool.Get().(*scratch)
	if len(w.ones) < s.length {
		w.product = simd.Aligned[float64](2 * s.length)
		w.factor = simd.Aligned[float64](2 * s.length)
		w.ones = slices.Repeat([]float64{1}, s.length)
	}
	return w
}

func (s *sketch) Dense(dst, x matrix.View) error {
	w := s.borrow()
	defer scratchPool.Put(w)
	for i := range x.Rows {
		w.entries = matrix.AppendNonzeros(w.entries[:0], x.Row(i))
		if err := s.row(dst.Row(i), i, w.entries, w); err != nil {
			return err
		}
	}
	return nil
}

func (s *sketch) Sparse(dst matrix.View, x *matrix.Sparse) error {
	w := s.borrow()
	defer scratchPool.Put(w)
	for i := range dst.Rows {
		if err := s.row(dst.Row(i), i, x.Row(i), w); err != nil {
			return err
		}
	}
	return nil
}

// row sets dst to the features of row i, whose nonzeros are x.
func (s *sketch) row(dst []float64, i int, x []matrix.Entry, w *scratch) error {
	var magnitudes float64
	for _, e := range x {
		if !errs.Finite(e.Value) {
			return &errs.CellError{Name: "x", Row: i, Col: e.Col, Value: e.Value}
		}
		magnitudes += math.Abs(e.Value)
	}

	half := s.features / 2
	product, factor := w.product[:2*s.length], w.factor[:2*s.length]
	if half == s.length { // every element is kept, so there is nothing to copy
		product = dst
	}
	s.factor(product, 0, 1/math.Sqrt(float64(half)), x, w)
	for p := 1; p < s.kernel.Degree; p++ {
		s.factor(factor, p, 1, x, w)
		simd.Rotate(product, factor, len(product)) // which is the complex product
	}
	if half < s.length {
		copy(dst[:half], product)
		copy(dst[half:], product[s.length:])
	}

	if s.rootGamma*magnitudes+s.rootCoef0 <= s.safe || simd.Within(dst, math.MaxFloat64) {
		return nil
	}
	var largest matrix.Entry
	for _, e := range x {
		if math.Abs(e.Value) > math.Abs(largest.Value) {
			largest = e
		}
	}
	return s.kernel.errOverflow("x", i, largest.Col, largest.Value)
}

// factor sets dst, which may be w.factor, to scale times factor p of the row whose nonzeros are x.
func (s *sketch) factor(dst []float64, p int, scale float64, x []matrix.Entry, w *scratch) {
	sums := w.factor[:2*s.length]
	clear(sums)
	hashes := s.hashesOf(p)
	// Tables, since a branch on a random unit is mispredicted half the time.
	offsets := [numUnits]int{0, s.length, 0, s.length}
	signs := [numUnits]float64{scale, scale, -scale, -scale}
	add := func(h hash, u float64) { sums[offsets[h%numUnits]+h.slot()] += signs[h%numUnits] * u }
	for _, e := range x {
		add(hashes[e.Col], s.rootGamma*e.Value)
	}
	add(hashes[s.dim], s.rootCoef0)
	// One part at a time stays in the first cache for all its passes.
	simd.Hadamard(dst[:s.length], sums, w.ones, s.length)
	simd.Hadamard(dst[s.length:], sums[s.length:], w.ones, s.length)
}

// slope is the derivative of element k of a factor in the coordinate of u that h adds: its unit,
// times the Hadamard matrix's sign at k and its slot.
func (h hash) slope(k int) complex128 {
	halfTurns := hash(bits.OnesCount(uint(k & h.slot())))
	return (h + 2*halfTurns).unit()
}

// jacobian applies the product rule to one element at a time, so it needs no memory beside dst.
func (s *sketch) jacobian(dst matrix.View, x []float64) {
	half, degree := s.features/2, s.kernel.Degree
	factors := make([]complex128, degree)
	after := make([]complex128, degree) // the product of the factors that follow each
	for k := range half {
		product := complex(1, 0)
		for p := degree - 1; p >= 0; p-- {
			factors[p] = s.element(p, k, x)
			after[p] = product
			product *= factors[p]
		}
		ofReal, ofImag := dst.Row(k), dst.Row(half+k)
		clear(ofReal)
		clear(ofImag)
		before := complex(s.rootGamma/math.Sqrt(float64(half)), 0)
		for p, factor := range factors {
			others := before * after[p]
			for j, h := range s.hashesOf(p)[:s.dim] {
				slope := others * h.slope(k)
				ofReal[j] += real(slope)
				ofImag[j] += imag(slope)
			}
			before *= factor
		}
	}
}

// element returns element k of factor p of a dense row.
func (s *sketch) element(p, k int, x []float64) complex128 {
	hashes := s.hashesOf(p)
	sum := complex(s.rootCoef0, 0) * hashes[s.dim].slope(k)
	for j, v := range x {
		sum += complex(s.rootGamma*v, 0) * hashes[j].slope(k)
	}
	return sum
}

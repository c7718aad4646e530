package project

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// A guard refuses rows whose sums would overflow or, for phases, be mostly
// rounding error: a float too large to have a fraction has cosine 1, and the
// kernel would be wrong without any sign of it.
//
// Each column has a weight, and a row passes if its weighted length is at most
// 1. That keeps the median phase exact to 2^-10 turns, and all but one phase
// in 200 exact to 2^-3. Rarer ones may be larger, as heavy tails need. The length
// is Euclidean, but where the columns of W are heavy-tailed one by one their sizes
// add, and so a share of the L1 length must be at most 1 too.
type guard struct {
	safe    float64       // a row with nothing larger passes, whatever the weights
	scales  func() scales // worked out only if a row needs them
	refusal error         // set if the parameters themselves do not fit the precision
	why     string
}

type scales struct {
	weights []float64
	share   float64 // of the L1 length
	safe    float64 // as in guard, but larger
}

// A load is the weighted size of a row.
type load struct{ sum, squares float64 }

func (l load) plus(size float64) load { return load{l.sum + size, l.squares + size*size} }

func (s scales) bears(l load) bool { return l.squares <= 1 && s.share*l.sum <= 1 }

const (
	medianBits = 10
	tailBits   = 3
	tailShare  = 200
	probeRows  = 2048 // the quantiles are those of this many rows of W
)

func newGuard(p *Projection, single bool) *guard {
	largest, whole, remedy := math.MaxFloat64, 0x1p53, "centre or rescale the data"
	if single {
		largest, whole, remedy = math.MaxFloat32, 0x1p24, "centre the data, or use float64"
	}
	g := &guard{why: "its products with the weights overflow; " + remedy}
	if p.angular {
		g.why = "too large for its phases to be resolved at this precision and length scale; " + remedy
	}

	peaks := p.columnPeaks()
	if !(floats.Max(peaks) <= largest) {
		g.refusal = errs.NonFinite("the map's frequencies overflow at this precision; rescale the data, or use float64")
	}
	overflow := 4 * float64(p.In) / largest
	g.safe = 1 / overflow / floats.Sum(peaks)
	if p.angular {
		g.safe = whole / (1 << medianBits) / floats.Sum(peaks)
	}
	g.safe = min(g.safe, largest)
	g.scales = sync.OnceValue(func() scales {
		s := scales{weights: floats.ScaleTo(make([]float64, p.In), overflow, peaks)}
		if p.angular {
			p.weigh(&s, whole)
		}
		s.safe = min(largest, 1/max(floats.Norm(s.weights, 2), s.share*floats.Sum(s.weights)))
		return s
	})
	return g
}

// columnPeaks bounds what each input column is multiplied by on its way to a sum.
func (p *Projection) columnPeaks() []float64 {
	peaks := make([]float64, p.In)
	if s := p.Structured; s != nil {
		return floats.ScaleTo(peaks, max(s.growth(), floats.Max(s.Radii)), s.Scales)
	}
	for j := range p.Out {
		for k, w := range p.Dense.Row(j) {
			w = math.Abs(w)
			if w > peaks[k] {
				peaks[k] = w
			}
		}
	}
	floats.Scale(p.unit(), peaks)
	return peaks
}

// weigh raises the weights to what the phases need, in a precision that has no
// fraction from whole on.
func (p *Projection) weigh(s *scales, whole float64) {
	sizes := make([]float64, min(p.Out, probeRows))
	weight := func(frequency func(j int) float64) float64 {
		for i := range sizes {
			sizes[i] = math.Abs(frequency(int(int64(i)*int64(p.Out)/int64(len(sizes))))) * p.unit() / whole
		}
		slices.Sort(sizes)
		return max(sizes[len(sizes)/2]*(1<<medianBits), sizes[max(0, len(sizes)-2-len(sizes)/tailShare)]*(1<<tailBits))
	}
	if h := p.Structured; h != nil {
		unscaled := weight(func(j int) float64 { return h.Radii[j] / math.Sqrt(float64(h.size())) })
		for k, scale := range h.Scales {
			s.weights[k] = max(s.weights[k], unscaled*scale)
		}
		return
	}
	even := make([]float64, p.In) // a row of L1 length 1, spread over all columns
	for k := range even {
		s.weights[k] = max(s.weights[k], weight(func(j int) float64 { return p.Dense.Row(j)[k] }))
		if v := 1 / s.weights[k] / float64(p.In); errs.Finite(v) {
			even[k] = v
		}
	}
	if used := floats.Count(func(v float64) bool { return v > 0 }, even); used > 1 {
		s.share = min(1, weight(func(j int) float64 { return floats.Dot(p.Dense.Row(j), even) })*float64(p.In)/float64(used))
	}
}

func checkBlock[T simd.Float](g *guard, x simd.Matrix[T]) error {
	if g.refusal != nil {
		return g.refusal
	}
	if x.Rows > 1 && x.Stride == x.Cols && simd.Within(x.Data[:x.Rows*x.Cols], T(g.safe)) {
		return nil
	}
	for i := range x.Rows {
		if row := x.Row(i); !simd.Within(row, T(g.safe)) {
			if err := checkRow(g, i, row); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkRow weighs a row, and blames its heaviest column.
func checkRow[T simd.Float](g *guard, i int, row []T) error {
	s := g.scales()
	if simd.Within(row, T(s.safe)) {
		return nil
	}
	var total load
	heaviest, blamed := 0.0, 0
	for k, weight := range s.weights {
		v := float64(row[k])
		if !errs.Finite(v) {
			return g.refuse(i, k, v)
		}
		size := math.Abs(v * weight)
		total = total.plus(size)
		if size > heaviest {
			heaviest, blamed = size, k
		}
	}
	if !s.bears(total) {
		return g.refuse(i, blamed, float64(row[blamed]))
	}
	return nil
}

// checkEntries is checkRow for a sparse row, which has each column at most once.
func (g *guard) checkEntries(i int, entries []matrix.Entry) error {
	var total load
	for _, e := range entries {
		if size := math.Abs(e.Value); size <= g.safe || size <= g.scales().safe {
			continue
		}
		s := g.scales()
		total = total.plus(math.Abs(e.Value) * s.weights[e.Col])
		if !s.bears(total) {
			return g.refuse(i, e.Col, e.Value)
		}
	}
	return nil
}

func (g *guard) refuse(i, k int, v float64) error {
	return &errs.CellError{Name: "x", Row: i, Col: k, Value: v, Why: g.why}
}

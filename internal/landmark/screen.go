package landmark

import (
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// A screen speeds up assign for a radial kernel, which falls with distance. A product in float32
// scores each centre c by x·c - |c|²/2, which is greatest for the nearest. Where the best score leads
// by more than its rounding, that settles the row. Near ties are left to the kernel itself.
type screen struct {
	scales, origin []float64
	rows           simd.Matrix[float32] // in length scales, about the origin
	norms          []float64            // their squares
}

const (
	// screenLead is a lead, in squared length scales, that the kernel's own rounding cannot hide.
	screenLead = 1e-9
	// screenReach is a squared distance within which no radial kernel is 0.
	screenReach = 100
	// screenRange is a squared norm up to which no sum overflows in float32.
	screenRange = 1e30
)

var (
	plainScores = simd.NewActivation[float32](simd.Identity, 1)
	scorePool   = sync.Pool{New: func() any { return new([]float32) }}
)

// newScreen returns nil if it cannot help.
func newScreen(e linalg.Engine, k *kernel.Kernel, x matrix.View) *screen {
	slope, radial := k.Slope()
	if !radial || !simd.Available() {
		return nil
	}
	s := &screen{scales: slope.Scales, origin: make([]float64, x.Cols), norms: make([]float64, x.Rows)}
	for i := range x.Rows {
		floats.AddScaled(s.origin, 1/float64(x.Rows), x.Row(i))
	}
	s.rows = matrix.Shaped(x.Rows, x.Cols, make([]float32, x.Rows*x.Cols))
	e.EachRows(x.Rows, x.Cols, func(lo, hi int) {
		scaled := make([]float64, x.Cols)
		for i := lo; i < hi; i++ {
			s.norms[i] = s.scale(scaled, x.Row(i))
			simd.Convert(s.rows.Row(i), scaled)
		}
	})
	if !simd.Within(s.norms, screenRange) {
		return nil
	}
	return s
}

// scale sets dst to a row in length scales, about the origin, and returns its squared norm.
func (s *screen) scale(dst, row []float64) float64 {
	floats.SubTo(dst, row, s.origin)
	floats.Mul(dst, s.scales)
	return floats.Dot(dst, dst)
}

// assign gives what the function of that name does. x is the screen's rows, and the centres are means of them.
func (s *screen) assign(e linalg.Engine, centres kernel.Columns, x matrix.View) ([]int, error) {
	if s == nil {
		return assign(e, centres, x)
	}
	nearest, err := s.settle(e, centres)
	if err != nil {
		return nil, err
	}
	var unsettled []int
	for i, c := range nearest {
		if c < 0 {
			unsettled = append(unsettled, i)
		}
	}
	if len(unsettled) == 0 {
		return nearest, nil
	}
	rest, err := assign(e, centres, gather(x, unsettled))
	for n, c := range rest {
		nearest[unsettled[n]] = c
	}
	return nearest, err
}

// settle returns each row's nearest centre, or -1 where the scores leave doubt.
func (s *screen) settle(e linalg.Engine, centres kernel.Columns) ([]int, error) {
	count, dim := centres.Rows.Rows, s.rows.Cols
	scaled, bias := matrix.New(count, dim), make([]float32, count)
	for c := range count {
		bias[c] = float32(-s.scale(scaled.Row(c), centres.Rows.Row(c)) / 2)
	}
	var packed simd.Packed[float32]
	packed.Reset(dim, count)
	packed.Fill(scaled, true, 1, 0, count)
	packed.SetBias(bias)

	nearest := make([]int, s.rows.Rows)
	return nearest, centres.Kernel.EachBlock(e, s.rows.Rows, count, 0, func(lo, hi int) error {
		buf := scorePool.Get().(*[]float32)
		defer scorePool.Put(buf)
		scores := matrix.Reuse(buf, hi-lo, count)
		packed.Mul(scores, s.rows.Slice(lo, hi, 0, dim), 0, count, plainScores)
		for i := lo; i < hi; i++ {
			nearest[i] = s.clearWinner(scores.Row(i-lo), s.norms[i])
		}
		return nil
	})
}

// clearWinner returns the centre whose score is surely the best for a row x of a squared norm, or -1.
func (s *screen) clearWinner(scores []float32, norm float64) int {
	winner, best, second := simd.TopTwo(scores)
	// A score's dim + 3 roundings are each under 2^-24 (|x||c| + |c|²/2), where |c| <= |x| + r at a distance r.
	// That is under 2^-24 (4|x|² + 2r²), and so grows far more slowly than the score falls.
	squaredDistance := max(0, norm-2*float64(second))
	rounding := float64(s.rows.Cols+3) * 0x1p-24 * (4*norm + 2*squaredDistance)
	if float64(best)-float64(second) > 2*rounding+screenLead && squaredDistance < screenReach {
		return winner
	}
	return -1
}

package kernel

import (
	"cmp"
	"math"
	"sort"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// Periodic is the kind of rff.Periodic.
var Periodic = &Kind{
	name: "Periodic", number: 6, fields: scalars{shape: "Period"}, HasPeriod: true,
	check: func(t Tree, _ int) error {
		return cmp.Or(checkDivisor("Periodic.Period", t.Shape), checkDivisor("Periodic.LengthScale", t.LengthScale))
	},
	compile: func(c *compiler, k *Kernel, a axes) (node, traits, error) {
		p := newPeriodic(k.Tree, a)
		p.harmonics = c.tables.harmonics(p.sharpness)
		t := p.axes.traits()
		t.cost += scalarCost * float64(a.dim)
		t.extreme = t.extreme || p.sharpness > moderateBound
		return p, t, nil
	},
}

// EvalPeriodic is rff.Periodic's Eval.
func EvalPeriodic(t Tree, x, y []float64) float64 {
	t.mustEvaluate(x, y)
	return newPeriodic(t, unitAxes(len(x))).eval(x, y)
}

// periodic draws whole multiples of the fundamental frequency. Its axes are in periods.
type periodic struct {
	separable
	sharpness float64 // 1/LengthScale
	harmonics *harmonics
}

func newPeriodic(t Tree, a axes) *periodic {
	return &periodic{separable: separable{a.over(t.Shape)}, sharpness: 1 / t.LengthScale}
}

func (p *periodic) eval(x, y []float64) float64 {
	var sum float64
	for i, v := range x {
		s := math.Sin(math.Pi*fraction(p.axes.offset(i, v, y[i]))) * p.sharpness
		sum += s * s
	}
	return math.Exp(-2 * sum)
}

// fraction drops the whole turns of an angle, which is exact.
func fraction(turns float64) float64 { return turns - math.RoundToEven(turns) }

func sinTurns(turns float64) float64 { return math.Sin(2 * math.Pi * fraction(turns)) }

// maxSIMDSharpness is the largest sharpness at which SIMD sines serve. Their error near 0
// is 2e-16, not a share of the sine, and the kernel's is the sharpness times that.
const maxSIMDSharpness = 16

var cosSin = simd.NewActivation[float64](simd.CosSin, 1)

// leastSines is how many sines repay a call of the SIMD routine.
const leastSines = 256

// fill sums the squared sines a column at a time, or several if the tile is narrow.
func (p *periodic) fill(dst, x matrix.View, t *tile) {
	if p.sharpness > maxSIMDSharpness {
		t.evalEach(dst, x, p)
		return
	}
	step := max(1, leastSines/dst.Cols)
	room := matrix.Reuse(&t.buf, 3, step*dst.Cols).Data
	turns, pairs := room[:step*dst.Cols], room[step*dst.Cols:]
	for i := range x.Rows {
		out := dst.Row(i)
		clear(out)
		for lo := 0; lo < x.Cols; lo += step {
			n := p.halfTurns(turns, x.Row(i), lo, min(lo+step, x.Cols), t, dst.Cols)
			cosSin.Apply(pairs, turns[:n], nil, nil)
			for first := 0; first < n; first += dst.Cols {
				column := pairs[2*first:]
				for j := range out {
					out[j] += column[2*j+1] * column[2*j+1]
				}
			}
		}
		simd.Exp(out, out, -2*p.sharpness*p.sharpness)
	}
}

// halfTurns writes the angles between a row and each of a tile's cols fixed rows, for one
// active column in [lo, hi) after another, and returns their number.
func (p *periodic) halfTurns(dst, row []float64, lo, hi int, t *tile, cols int) (n int) {
	stride := t.y.Stride
	for k := lo; k < hi; k++ {
		scale := p.axes.at(k)
		if scale == 0 {
			continue
		}
		v, column := row[k], t.y.Data[t.first*stride+k:]
		turns := dst[n : n+cols]
		for j := range turns {
			turns[j] = math.Abs(v-column[j*stride]) * scale / 2
		}
		n += cols
	}
	return n
}

func (p *periodic) addGradient(grad, x, y []float64, weight float64) {
	p.axes.addGradient(grad, x, y, weight*p.eval(x, y), func(t float64) float64 {
		return -2 * math.Pi * sinTurns(t) * p.sharpness * p.sharpness
	})
}

func (p *periodic) draw(w []float64, v *variates) {
	p.drawBy(func(u float64) float64 { return 2 * math.Pi * p.harmonics.quantile(u) }, w, v)
}

func (p *periodic) tail() (tail, bool) { return columnTail(p, p.axes.numActive(), tailDepth) }

func (p *periodic) moments() (Moments, error) {
	sum, most := p.axes.squares()
	kappa := p.sharpness * p.sharpness
	second := 4 * math.Pi * math.Pi * kappa
	root := math.Hypot(1, 2*kappa)
	c := 2 * kappa / (1 + root) // the cosine where the kernel is steepest
	gradient := min(c*math.Exp(-c*(1+1/(root+2*kappa)))*sum, most/math.E)
	return Moments{scaled(second, sum), scaled(second, gradient), 1}, nil
}

// harmonics is the Skellam distribution, of n with probability exp(-κ) I_|n|(κ) for κ = sharpness².
type harmonics struct {
	sharpness float64
	tabulated bool

	once  sync.Once // the first draw makes the table
	tails []float64 // tails[n] is the probability of a harmonic over n
}

const (
	// normalSharpness is that past which a rounded normal gives the kernel to 1e-8.
	normalSharpness = 1e4
	// seriesSharpness is that past which a series gives the distribution function to 1e-8.
	seriesSharpness = 64
	// maxTabulated is how many values one kernel's tables hold before the series takes over.
	// A table may be 30,000 times the size of its part in a saved file.
	maxTabulated = 1 << 21
)

// harmonicTables gives the parts of one kernel that have the same sharpness one table.
type harmonicTables struct {
	bySharpness map[float64]*harmonics
	values      int
}

func (t *harmonicTables) harmonics(sharpness float64) *harmonics {
	if h := t.bySharpness[sharpness]; h != nil {
		return h
	}
	h := &harmonics{sharpness: sharpness}
	if sharpness <= seriesSharpness || sharpness <= normalSharpness && t.values < maxTabulated {
		h.tabulated = true
		t.values += tableLength(sharpness)
	}
	if t.bySharpness == nil {
		t.bySharpness = map[float64]*harmonics{}
	}
	t.bySharpness[sharpness] = h
	return h
}

func (h *harmonics) quantile(u float64) float64 {
	switch {
	case h.tabulated:
		h.once.Do(func() { h.tails = harmonicTails(h.sharpness) })
		beyond := min(u, 1-u)
		n := sort.Search(len(h.tails), func(n int) bool { return h.tails[n] < beyond })
		return math.Copysign(float64(n), u-0.5)
	case h.sharpness > normalSharpness:
		return math.Round(mathext.NormalQuantile(u) * h.sharpness)
	}
	// Cornish and Fisher's series. The second and fourth cumulants are both κ, and rounding adds 1/12 to the variance.
	z, kappa := mathext.NormalQuantile(u), h.sharpness*h.sharpness
	return math.Round(math.Sqrt(kappa-1.0/12) * (z + z*(z*z-3)/(24*kappa)))
}

// tableLength reaches past ten deviations.
func tableLength(sharpness float64) int { return int(math.Ceil(10*sharpness)) + 32 }

// harmonicTails gets the ratios of the Bessel functions by Miller's backward recurrence.
func harmonicTails(sharpness float64) []float64 {
	ratios := make([]float64, tableLength(sharpness))
	for n := len(ratios) - 2; n > 0; n-- {
		ratios[n] = 1 / (2*float64(n)/(sharpness*sharpness) + ratios[n+1])
	}
	ratios[0] = 1
	masses := floats.CumProd(ratios, ratios)
	tails := make([]float64, len(masses))
	for n := len(tails) - 2; n >= 0; n-- {
		tails[n] = tails[n+1] + masses[n+1]
	}
	floats.Scale(1/(1+2*tails[0]), tails)
	return tails
}

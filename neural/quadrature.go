package neural

import (
	"math"
	"sync"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
)

// A grid is the nodes of the trapezoid rule for a standard normal, which converges
// geometrically for a smooth integrand.
type grid struct{ step, reach float64 }

// finest is the least step, which bounds the cost.
const finest = 0.005

// grid suits a bounded g that varies on a scale of 1.
func (p pair) grid() grid { return grid{max(finest, min(0.5, 0.25/max(p.a, p.b))), 9} }

// fit makes the grid finer for a g(length z) that oscillates, and wider for one that grows.
func (q grid) fit(g func(float64) float64, length float64) grid {
	const step, nodes = 0.02, 1800 // out to where the density underflows
	var energy, slopes, farthest float64
	for i := range 2*nodes + 1 { // from the middle outwards, so that the tails are judged by the whole
		z := float64((i+1)/2*(1-2*(i%2))) * step
		root := math.Exp(-z * z / 4)
		v, next := root*g(length*z), root*g(length*(z+finest))
		if !errs.Finite(v*v + next*next) {
			break
		}
		energy += v * v
		slopes += (next - v) * (next - v)
		if v*v > 1e-17*energy {
			farthest = math.Abs(z)
		}
	}
	q.reach = max(q.reach, farthest)
	if energy > 0 {
		frequency := math.Sqrt(slopes/energy) / finest
		q.step = max(finest, min(q.step, 2*math.Pi/(4*frequency+10)))
	}
	return q
}

var nodePool = sync.Pool{New: func() any { return new([]float64) }}

// integrate returns E g(u) g(v).
func (k LimitKernel) integrate(p pair, g func(float64) float64) float64 {
	q := p.grid()
	if math.IsNaN(q.step) {
		return q.step
	}
	if k.activation == custom {
		q = q.fit(g, p.a).fit(g, p.b)
	}
	n := int(q.reach / q.step)
	buf := nodePool.Get().(*[]float64)
	defer nodePool.Put(buf)
	rule := matrix.Reuse(buf, 2, 2*n+1)
	nodes, masses := rule.Row(0), rule.Row(1)
	for i := range nodes {
		z := float64(i-n) * q.step
		nodes[i] = z
		masses[i] = q.step * math.Exp(-z*z/2) / math.Sqrt(2*math.Pi)
	}
	sin, cos := math.Sincos(p.angle)
	var sum float64
	for i, z := range nodes {
		var inner float64
		for j, across := range nodes {
			inner += masses[j] * g(p.b*(cos*z+sin*across))
		}
		sum += masses[i] * g(p.a*z) * inner
	}
	return sum
}

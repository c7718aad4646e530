package solve

import (
	"math"
)

// A method is a kind of approximation.
type method int

const (
	byDiagonal method = iota
	bySketch
	bySample
	byLightSample
)

// A plan is the choice of an approximation, and of its size.
type plan struct {
	method method
	rows   float64 // of the sketch or the sample; with all the rows, either is exact
	cost   float64 // of making it, in passes over the features
	best   bool    // more effort would not improve it
}

const (
	// firstEffort is the passes that a solver's first preconditioner may cost, since no solve
	// takes fewer. One that proves too weak is replaced by one of effortGrowth times as many.
	firstEffort, effortGrowth = 4, 4

	// maxOrder is that of the largest matrix to factorise, which takes 288 MiB, and its factor as much.
	maxOrder = 6144
	// minRows cost so little that there is no reason to take fewer.
	minRows = 1024
	// sketchRowsPerFeature leave a condition number of about 20, and so a digit in five steps.
	sketchRowsPerFeature = 2.5
)

// plan picks the best approximation that takes about as long as effort passes.
//
// A sample of m rows costs m²F/2 multiply-adds, and a sketch of m rows mF²/2 and a pass.
func (s shape) plan(effort float64) plan {
	if s.sparse {
		return plan{method: byDiagonal, rows: float64(s.rows), cost: 1, best: true}
	}
	rows, features := float64(s.rows), float64(s.features)
	budget := 2 * effort * rows * s.passCost() // twice the multiply-adds for each feature
	sampled := min(rows, max(minRows, math.Sqrt(budget)))

	var p plan
	if sampled < features/2 || features > maxOrder {
		p = plan{method: bySample, rows: min(sampled, maxOrder)}
		p.best = p.rows == rows || p.rows == maxOrder
	} else {
		p = plan{method: bySketch, rows: max(sampled, sketchRowsPerFeature*features, budget/features)}
		if p.rows > rows/2 { // being exact is worth twice the cost
			p.rows = rows
		}
		p.best = p.rows == rows
	}
	p.cost = p.rows * min(p.rows, features) / 2 / rows / s.passCost()
	if p.method == bySketch && p.rows < rows {
		p.cost++
	}
	return p
}

package solve

import (
	"math"

	"github.com/rff/rff/internal/design"
)

// A shape is what the time of a fit depends on. Its costs are for one feature of one row, in multiply-adds
// of a matrix product in float64. They follow from sizes alone, so that no result depends on a machine's speed.
type shape struct {
	rows, features, outputs int
	featureCost             float64 // of computing it

	sparse, single bool
}

// readingCost is that of a number from memory.
const readingCost = 24

func shapeOf(f *design.Features, outputs int) shape {
	const (
		activation = 12
		mostInputs = 1024 // wider rows are mostly sparse, or go through a Hadamard map
	)
	s := shape{rows: f.Rows, features: f.Cols, outputs: outputs, sparse: f.Map.Sparse, single: f.IsSingle()}
	s.featureCost = activation + float64(min(f.Input.Cols, mostInputs))
	if f.Map.Block32() == nil { // not a plain projection, so it may be as dear as a Nystroem map
		s.featureCost += float64(f.Cols) / 2
	}
	return s
}

// isSmall reports whether a pass takes only milliseconds, so that a fit may as well have all its digits.
func isSmall(f *design.Features, outputs int) bool { return passSize(f, outputs) <= 1<<22 }

// isTiny reports whether the same holds of the dozens of fits of a search.
func isTiny(f *design.Features, outputs int) bool { return passSize(f, outputs) <= 1<<17 }

func passSize(f *design.Features, outputs int) float64 {
	const freeOutputs = 4 // whose products take no longer than reading the features does
	return elementsOf(f) * max(1, float64(outputs)/freeOutputs)
}

// elementsOf is the size of dense features that would take as long to pass over.
func elementsOf(f *design.Features) float64 {
	const sparseRow = 1024 // elements that a sparse row costs as much as
	if f.Map.Sparse {
		return float64(f.Rows) * sparseRow
	}
	return float64(f.Rows) * float64(f.Cols)
}

// passCost is in the precision of the features: in float32 a pass and a product both take half as long.
func (s shape) passCost() float64 {
	const perOutput = 2.5 // a product from each side, at a little under full speed
	products := perOutput * float64(s.outputs)
	if s.isKept() {
		return max(readingCost, products)
	}
	return max(readingCost, products) + s.featureCost
}

// isKept reports whether all the features fit in the budget.
func (s shape) isKept() bool {
	elements := float64(design.Budget / 8)
	if s.single {
		elements *= 2
	}
	return float64(s.rows)*float64(s.features) <= elements
}

// factorCost is that of a Cholesky factorisation of an order, and substitutionCost that of solving with it.
func (s shape) factorCost(order float64) float64 {
	return order * order * order / 6 / float64(s.rows) / float64(s.features)
}

func (s shape) substitutionCost(order float64) float64 {
	return order * order * float64(readingCost+s.outputs) / float64(s.rows) / float64(s.features)
}

// directCost is that of an exact solution at one alpha.
func (s shape) directCost() float64 {
	order := float64(s.features)
	if s.rows <= s.features/2 {
		order = float64(s.rows)
	}
	return s.featureCost + float64(s.outputs) + order/2 + s.factorCost(order)
}

// A forecast is the course of conjugate gradients with the preconditioner of some effort.
type forecast struct {
	effort      float64
	fixed, step float64 // the costs before and after the steps, and of each
	steps       float64
	keeps       bool // computing the features at each step would take longer than fresh memory for them does
}

func (f forecast) cost() float64 { return f.fixed + f.steps*f.step }

// quickest is the forecast with the least cost. stiffness is the trace of ZᵀZ over alpha.
func (s shape) quickest(tolerance, stiffness float64) forecast {
	best := s.forecast(firstEffort, tolerance, stiffness)
	for effort := firstEffort / 2.0; effort >= 1; effort /= 2 {
		if f := s.forecast(effort, tolerance, stiffness); f.cost() < best.cost() {
			best = f
		}
	}
	return best
}

func (s shape) forecast(effort, tolerance, stiffness float64) forecast {
	const (
		wholeGain       = 1e3 // the factor by which a step cuts the error
		freshMemoryCost = 500 // between its cost on a plain machine and on a virtual one
	)
	p, f := s.plan(effort), forecast{effort: effort}
	pass, feature, order := s.passCost(), s.featureCost, min(p.rows, float64(s.features))
	if s.single {
		pass, feature = pass/2, feature/2
		f.fixed = s.featureCost + readingCost // of the check in float64
	}
	if s.isKept() {
		f.fixed += feature
	}
	f.fixed += (1+p.cost)*pass + s.factorCost(order)
	f.step = pass + s.substitutionCost(order)

	gain := math.Sqrt(p.rows / float64(s.features)) // of a sketch
	if p.method == bySample {
		f.step += p.rows / float64(s.rows) * 2 * readingCost
		root := math.Sqrt(2 + stiffness/p.rows) // of the condition number, as a sample misses about one row's worth
		gain = 1 + 2/(root-1)
	}
	if p.rows == float64(s.rows) {
		gain = wholeGain
	}
	f.steps = min(math.Ceil(math.Log(2/tolerance)/math.Log(gain)), maxRidgeSteps)
	f.keeps = (f.steps+1)*s.featureCost > freshMemoryCost
	return f
}

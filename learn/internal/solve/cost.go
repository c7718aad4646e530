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

	sparse, single, onDevice bool
}

const (
	// readingCost is that of a number from memory, and deviceReadingCost that of the few times that a GPU moves a feature.
	readingCost, deviceReadingCost = 24, 300
	// deviceRoughGain is how many times sooner a GPU makes a Rough product than an Exact one.
	deviceRoughGain = 10
)

func shapeOf(f *design.Features, outputs int) shape {
	const (
		activation = 12
		mostInputs = 1024 // wider rows are mostly sparse, or go through a Hadamard map
	)
	s := shape{rows: f.Rows, features: f.Cols, outputs: outputs, sparse: f.Map.Sparse, single: f.IsSingle(), onDevice: f.Device != nil}
	s.featureCost = activation + float64(min(f.Input.Cols, mostInputs))
	if f.Map.Block32() == nil { // not a plain projection, so it may be as dear as a Nystroem map
		s.featureCost += float64(f.Cols) / 2
	}
	return s
}

// isSmall reports whether a pass takes only milliseconds, so that a fit may as well have all its digits.
func isSmall(f *design.Features, outputs int) bool {
	const elements, freeOutputs = 1 << 22, 4
	return elementsOf(f)*max(1, float64(outputs)/freeOutputs) <= elements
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
	if s.onDevice {
		return deviceReadingCost + products + s.featureCost/2
	}
	kept := float64(design.Budget / 8)
	if s.single {
		kept *= 2
	}
	if float64(s.rows)*float64(s.features) <= kept {
		return max(readingCost, products)
	}
	return max(readingCost, products) + s.featureCost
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
	if s.rows <= s.features/2 && !s.onDevice {
		order = float64(s.rows)
	}
	return s.featureCost + float64(s.outputs) + order/2 + s.factorCost(order)
}

// iterativeCosts are those of conjugate gradients with a first preconditioner: before and after its steps, and for each of them.
func (s shape) iterativeCosts(p plan) (fixed, step float64) {
	pass, order := s.passCost(), min(p.rows, float64(s.features))
	if s.single {
		pass /= 2
		fixed = s.featureCost/2 + s.featureCost + s.passCost() // keeping the features, and the check in float64
	} else {
		fixed = s.featureCost
	}
	fixed += (1+p.cost)*pass + s.factorCost(order)
	step = pass + s.substitutionCost(order)
	if p.method == bySample {
		step += p.rows / float64(s.rows) * 2 * readingCost
	}
	return fixed, step
}

// expectedSteps is those of conjugate gradients to a tolerance. A sketch of m rows gains a factor of sqrt(m/F) at each.
func (s shape) expectedSteps(p plan, tolerance float64) float64 {
	const wholeGain, sampleGain = 1e3, 1.15 // the second is only typical
	gain := math.Sqrt(p.rows / float64(s.features))
	switch {
	case p.rows == float64(s.rows):
		gain = wholeGain
	case p.method == bySample:
		gain = sampleGain
	}
	return math.Ceil(math.Log(2/tolerance) / math.Log(gain))
}

// quickestEffort is that of the preconditioner with which conjugate gradients should reach a tolerance soonest.
func (s shape) quickestEffort(tolerance float64) float64 {
	efforts := []float64{firstEffort, firstEffort / 2, firstEffort / 4}
	if s.plan(efforts[len(efforts)-1]).method != bySketch { // only a sketch's steps can be foreseen
		return firstEffort
	}
	return efforts[argmin(len(efforts), func(i int) float64 {
		p := s.plan(efforts[i])
		fixed, step := s.iterativeCosts(p)
		return fixed + step*s.expectedSteps(p, tolerance)
	})]
}

// repaysKeeping reports whether computing the features at each of some steps would take longer than fresh memory for them does.
func (s shape) repaysKeeping(steps float64) bool {
	const freshMemoryCost = 250
	return (steps+1)*s.featureCost > freshMemoryCost
}

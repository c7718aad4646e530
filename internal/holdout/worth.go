package holdout

import "math"

// Worth is what a Tally knows of the weights of its independent units.
type Worth struct {
	// Current is for the evidence that the units give now.
	Current Sums
	// Remembered counts a unit that has decayed by a factor f as f of one, with the weight that it was given.
	Remembered Sums
}

// Sums are Σw² and Σ∛w over some units.
type Sums struct{ Squares, Roots float64 }

// Count returns the number of units that a marginal likelihood has to learn from, given their total weight.
//
// That is Kish's (Σw)²/Σw², unless the weights are very uneven. Kish's number then sees only the heaviest units, though a
// fit matches those with a few of its coefficients and learns the rest from the others: one row of 10,000 times the weight
// would leave a constant model. So it gains the units that it overlooks, by the effective number of order 1/3 (Hill, 1973).
// The plain number of units would not do, as it counts those that have all but decayed away.
func (s Sums) Count(weight float64) float64 {
	// Hill's number is 1.7 times Kish's for exponential weights, 2.6 under steady decay, and under 4 for nearly every
	// sample of standard lognormal ones. There Kish's suffices, and a larger one takes noise for signal.
	const ordinaryRatio = 4
	hill := s.Roots * math.Sqrt(s.Roots/weight)
	if s.Squares == 0 { // they have underflowed
		return hill
	}
	kish := weight / s.Squares * weight
	return kish + max(0, hill-ordinaryRatio*kish)
}

func sumsOf(weight float64) Sums { return Sums{Squares: weight * weight, Roots: math.Cbrt(weight)} }

func (s *Sums) add(other Sums, times float64) {
	s.Squares += times * other.Squares
	s.Roots += times * other.Roots
}

// add counts so many equal units, of a total weight as given and as it is now.
func (w *Worth) add(given, weight, units float64) {
	if weight == 0 {
		return
	}
	w.Current.add(sumsOf(weight/units), units)
	w.Remembered.add(sumsOf(given/units), weight/given*units)
}

func (w *Worth) decay(factor float64) {
	w.Current.Squares *= factor * factor
	w.Current.Roots *= math.Cbrt(factor)
	w.Remembered.Squares *= factor
	w.Remembered.Roots *= factor
}

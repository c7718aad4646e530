// Package scale measures where a column lies and how much it varies: by its moments, for
// a target that is fitted by least squares, and by quantiles, for an input that may hold anything.
package scale

import (
	"math"
	"slices"
)

// Moments are the weighted mean and deviation of a stream of values, by West's update (1979).
// The zero value has seen none. A constant has a deviation of exactly 0.
type Moments struct {
	weight, origin, offset float64
	// The sum of squares is unit² squares, as in LAPACK's dlassq, so that it neither overflows nor underflows.
	unit, squares float64
}

// Add takes in a value of positive weight.
func (m *Moments) Add(value, weight float64) {
	if weight > m.weight { // a light row may lie anywhere, and would cost the others their digits
		m.offset += m.origin - value
		m.origin = value
	}
	step := value - m.origin - m.offset
	total := m.weight + weight
	term := math.Abs(step) * math.Sqrt(weight/total*m.weight)
	if term > m.unit {
		m.squares *= (m.unit / term) * (m.unit / term)
		m.unit = term
	}
	if term > 0 {
		m.squares += (term / m.unit) * (term / m.unit)
	}
	m.offset = m.offset*(m.weight/total) + (value-m.origin)*(weight/total)
	m.weight = total
}

// Mean is the weighted mean.
func (m *Moments) Mean() float64 { return m.origin + m.offset }

// Deviation is the root of the weighted mean squared distance from the mean.
func (m *Moments) Deviation() float64 { return m.unit * math.Sqrt(m.squares/m.weight) }

// Standardise returns a value's distance from the mean in deviations, or 0 for a constant.
func (m *Moments) Standardise(value float64) float64 {
	if m.unit == 0 {
		return 0
	}
	return (value - m.origin - m.offset) / m.Deviation()
}

// Interdecile is the distance between the first and the last decile of a normal distribution, in deviations.
const Interdecile = 2.563

// Deciles returns the first and the last decile of two or more distinct, sorted values. They differ.
// As each value counts once, neither a mass of zeros nor a code such as -9999 decides them.
func Deciles(distinct []float64) (lo, hi float64) {
	last := len(distinct) - 1
	tail := min((last+9)/10, (last-1)/2)
	return distinct[tail], distinct[last-tail]
}

// Robust returns the median of the distinct values of a column, and the deviation of a normal
// distribution with their Deciles, which is 0 for a constant. It passes over NaN, and overwrites the values.
func Robust(values []float64) (centre, spread float64) {
	values = slices.DeleteFunc(values, math.IsNaN)
	slices.Sort(values)
	values = slices.Compact(values)
	switch len(values) {
	case 0:
		return 0, 0
	case 1:
		return values[0], 0
	}
	lo, hi := Deciles(values)
	return values[len(values)/2], hi/Interdecile - lo/Interdecile
}

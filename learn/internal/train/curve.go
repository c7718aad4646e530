package train

import (
	"github.com/rff/rff/internal/simd"
	"github.com/rff/rff/internal/table"
)

// knotRoom is more than the knots of any curve that package table fits.
const knotRoom = simd.Block

// A curve is a centred, piecewise-linear function of a column. What is learned is the
// logarithm of each segment's rise over its rise at the start, so it stays monotone.
type curve struct {
	logRises params
	start    []float32 // rises
	mass     []float32 // the mean share of each knot in a row's value

	rises  [knotRoom]float32
	values [knotRoom]float32 // at the knots
}

// maxLogRise keeps a curve bounded.
const maxLogRise = 8

func newCurve(c *table.Column, mass []float32) curve {
	cv := curve{logRises: newParams(knotRoom), mass: mass}
	for k := range len(c.Values) - 1 {
		cv.start = append(cv.start, float32(c.Values[k+1]-c.Values[k]))
	}
	cv.refresh()
	return cv
}

// refresh makes the values follow the parameters.
func (c *curve) refresh() {
	var value, mean float32
	for k := range c.start {
		c.rises[k] = clamp(c.logRises.values[k], -2*maxLogRise, maxLogRise)
	}
	simd.Exp(c.rises[:], c.rises[:], 1)
	clear(c.rises[len(c.start):])
	c.values[0] = 0
	for k, start := range c.start {
		c.rises[k] *= start
		value += c.rises[k]
		c.values[k+1] = value
		mean += c.mass[k+1] * value
	}
	for k := range c.mass {
		c.values[k] -= mean
	}
}

// backward sets the gradient of the parameters from that of the values.
func (c *curve) backward(ofValues *[knotRoom]float32) {
	var total, above float32
	for _, g := range ofValues[:len(c.mass)] {
		total += g
	}
	for k := len(c.start) - 1; k >= 0; k-- {
		above += ofValues[k+1] - total*c.mass[k+1]
		c.logRises.gradient[k] = above * c.rises[k]
	}
}

// interpolate returns the value at a position.
func interpolate(values *[knotRoom]float32, position float32) float32 {
	k := int(position)
	lo, hi := values[k&(knotRoom-1)], values[(k+1)&(knotRoom-1)]
	return lo + (position-float32(k))*(hi-lo)
}

// spread is the transpose of interpolate: it shares v between the knots around a position.
func spread(sums *[knotRoom]float32, position, v float32) {
	k := int(position)
	upper := (position - float32(k)) * v
	sums[k&(knotRoom-1)] += v - upper
	sums[(k+1)&(knotRoom-1)] += upper
}

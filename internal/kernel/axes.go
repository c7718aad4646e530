package kernel

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
)

// axes are the reciprocal length scales of the columns; 0 ignores one.
type axes struct {
	dim    int
	common float64
	each   []float64 // times common; nil is all ones

	// Of the magnitudes of each, so that none of the many parts that may share it has to scan it.
	nonzero     int
	least, most float64 // of those that are not zero
}

func unitAxes(dim int) axes { return axes{dim: dim, common: 1, nonzero: dim, least: 1, most: 1} }

// newAxes keeps each.
func newAxes(each []float64) axes {
	nonzero, least, most := 0, math.Inf(1), 0.0
	for _, scale := range each {
		size := math.Abs(scale)
		if size == 0 {
			continue
		}
		nonzero++
		if size < least {
			least = size
		}
		if size > most {
			most = size
		}
	}
	return axes{dim: len(each), common: 1, each: each, nonzero: nonzero, least: least, most: most}
}

func (a *axes) at(i int) float64 {
	if a.each == nil {
		return a.common
	}
	return a.common * a.each[i]
}

func (a axes) over(lengthScale float64) axes {
	a.common /= lengthScale
	return a
}

// scales returns every column's scale, in buf if they have to be written out.
func (a *axes) scales(buf *[]float64) []float64 {
	if a.each != nil && a.common == 1 {
		return a.each
	}
	scales := matrix.Reuse(buf, 1, a.dim).Data
	if a.each != nil {
		return floats.ScaleTo(scales, a.common, a.each)
	}
	for i := range scales {
		scales[i] = a.common
	}
	return scales
}

// equal returns the scale of all the columns, if they have the same.
func (a *axes) equal() (scale float64, ok bool) {
	return a.common * a.most, a.nonzero == a.dim && a.least == a.most
}

// offset is x-y in units of column i's length scale.
func (a *axes) offset(i int, x, y float64) float64 {
	if scale := a.at(i); scale != 0 {
		return (x - y) * scale
	}
	return 0
}

func (a *axes) squaredDistance(x, y []float64) float64 {
	var sum float64
	for i, v := range x {
		t := a.offset(i, v, y[i])
		sum += t * t
	}
	return sum
}

// active lists the columns that are not ignored, with their scales.
func (a *axes) active(yield func(i int, scale float64) bool) {
	for i := range a.dim {
		if scale := a.at(i); scale != 0 && !yield(i, scale) {
			return
		}
	}
}

// numActive counts the columns that are not ignored.
func (a *axes) numActive() int {
	if a.common*a.least != 0 { // no scale underflows
		return a.nonzero
	}
	n := 0
	for range a.active {
		n++
	}
	return n
}

// squares returns the sum and the largest of the squared scales.
func (a *axes) squares() (sum, most float64) {
	for _, scale := range a.active {
		sum += scale * scale
		most = max(most, scale*scale)
	}
	return sum, most
}

// traits are those of a SIMD metric on the axes and a SIMD function of that,
// with one variate for each column.
func (a *axes) traits() traits {
	return traits{cost: float64(2*a.dim + 32), uniforms: a.numActive(), extreme: a.common*a.most > moderateBound}
}

// addGradient applies the chain rule through t_i = scale_i (x_i - y_i). The derivative
// of the kernel in t_i is weight times factor(t_i), and 0 where t_i is.
func (a *axes) addGradient(grad, x, y []float64, weight float64, factor func(t float64) float64) {
	if weight == 0 {
		return
	}
	for i, scale := range a.active {
		if t := scale * (x[i] - y[i]); t != 0 {
			grad[i] += weight * factor(t) * scale
		}
	}
}

package kernel

import (
	"math"

	"github.com/rff/rff/internal/errs"
)

// This file has what a Sum and a Product share.

func checkHasParts(t Tree, _ int) error {
	if len(t.Parts) == 0 {
		return errs.Parameter("%s.Kernels is empty", t.Kind)
	}
	return nil
}

// addParts compiles all the parts of k.
func (c *compiler) addParts(k *Kernel, a axes) error {
	k.Parts = make([]*Kernel, 0, len(k.Tree.Parts))
	for m := range k.Tree.Parts {
		if err := c.addPart(k, a); err != nil {
			return k.Tree.inPart(err, m, c.depth)
		}
	}
	return nil
}

// combineCost is that of adding or multiplying in one part's value, in multiply-adds.
const combineCost = 8

// combinedTraits leaves the uniforms to the caller.
func combinedTraits(parts []*Kernel) traits {
	var t traits
	for _, part := range parts {
		t.cost += part.cost + combineCost
		t.extreme = t.extreme || part.extreme
		t.external = t.external || part.external
	}
	return t
}

// combinedMoments adds second moments, and gradients by the triangle inequality.
func combinedMoments(parts []*Kernel, weights []float64) (Moments, error) {
	var second, gradient float64
	for i, part := range parts {
		m, err := part.spectrum.moments()
		if err != nil {
			return Moments{}, err
		}
		second += weights[i] * m.SecondMoment
		gradient += weights[i] * math.Sqrt(m.SquaredGradientBound)
	}
	return Moments{second, min(second, gradient*gradient), 1}, nil
}

// proportionalTolerance is the relative rounding up to which two parts' scales count as proportional.
const proportionalTolerance = 1e-12

// commonAxes restates isotropic parts on the axes of one of them, which is
// possible if their length scales are proportional.
func commonAxes(parts []*Kernel) (common axes, scales []func(*variates) float64, ok bool) {
	var pivot int // a column that common does not ignore
	for _, part := range parts {
		m, ok := part.spectrum.isotropic()
		if !ok {
			return axes{}, nil, false
		}
		if common.at(pivot) == 0 { // the parts so far are constant
			common = m.axes
			for i := range common.active {
				pivot = i
				break
			}
		}
		var ratio float64
		if common.at(pivot) != 0 {
			ratio = m.axes.at(pivot) / common.at(pivot)
		}
		for i := range common.dim {
			if !(math.Abs(m.axes.at(i)-ratio*common.at(i)) <= proportionalTolerance*m.axes.at(i)) {
				return axes{}, nil, false
			}
		}
		scale := m.scale
		scales = append(scales, func(v *variates) float64 { return ratio * scale(v) })
	}
	return common, scales, true
}

package spectral

import (
	"math"
	"slices"
)

// sumLaw is a mixture: each frequency comes from one part.
type sumLaw struct {
	parts   []Law
	weights []float64 // positive, adding up to 1
	width   int       // with builtIn, the result of uniforms
	builtIn bool
}

func (l sumLaw) Eval(x, y []float64) float64 {
	var sum, total float64
	for m, part := range l.parts {
		sum += l.weights[m] * part.Eval(x, y)
		total += l.weights[m]
	}
	return sum / total // so that k(x, x) is exactly 1
}

func (l sumLaw) pick(v *variates) int {
	u, last := v.uniform(), len(l.weights)-1
	for m, weight := range l.weights[:last] {
		if u -= weight; u < 0 {
			return m
		}
	}
	return last
}

// add takes the same coordinates of a quasi-random point whichever part it picks.
func (l sumLaw) add(w []float64, v *variates) {
	point := v.point
	l.parts[l.pick(v)].add(w, v)
	if v.rnd == nil {
		v.point = point[l.width:]
	}
}

func (l sumLaw) uniforms() (int, bool) { return l.width, l.builtIn }

func (l sumLaw) isotropic() (scaleMixture, bool) {
	a, scales, ok := commonAxes(l.parts)
	return scaleMixture{a, func(v *variates) float64 { return scales[l.pick(v)](v) }}, ok
}

func (l sumLaw) moments() (Moments, error) { return foldMoments(l.parts, l.weights) }

// productLaw is a convolution: each frequency is the sum of one from every part.
type productLaw []Law

func (l productLaw) Eval(x, y []float64) float64 {
	product := 1.0
	for _, part := range l {
		product *= part.Eval(x, y)
	}
	return product
}

func (l productLaw) add(w []float64, v *variates) {
	for _, part := range l {
		part.add(w, v)
	}
}

func (l productLaw) uniforms() (int, bool) {
	return foldUniforms(l, func(a, b int) int { return a + b })
}

func (l productLaw) isotropic() (scaleMixture, bool) {
	a, scales, ok := commonAxes(l)
	return scaleMixture{a, func(v *variates) (s float64) {
		for _, scale := range scales {
			s = math.Hypot(s, scale(v)) // the variances of independent normals add
		}
		return s
	}}, ok
}

// moments treats Cosine factors apart. The gradient of g cos θ is cos θ ∇g - g sin θ ∇θ,
// so by Cauchy-Schwarz the squares of the two bounds add, and not the bounds themselves.
func (l productLaw) moments() (Moments, error) {
	var others []Law
	var ofCosines float64
	for _, part := range l {
		if cosine, ok := part.(cosineLaw); ok {
			ofCosines += cosine.squaredLength()
		} else {
			others = append(others, part)
		}
	}
	m, err := foldMoments(others, slices.Repeat([]float64{1}, len(others)))
	if err != nil {
		return Moments{}, err
	}
	return Moments{m.SecondMoment + ofCosines, m.SquaredGradientBound + ofCosines, 1}, nil
}

func foldUniforms(parts []Law, combine func(a, b int) int) (total int, builtIn bool) {
	for _, part := range parts {
		n, builtIn := part.uniforms()
		if !builtIn {
			return 0, false
		}
		total = combine(total, n)
	}
	return total, true
}

// foldMoments adds second moments, and gradients by the triangle inequality.
func foldMoments(parts []Law, weights []float64) (Moments, error) {
	var second, gradient float64
	for i, part := range parts {
		m, err := part.moments()
		if err != nil {
			return Moments{}, err
		}
		second += weights[i] * m.SecondMoment
		gradient += weights[i] * math.Sqrt(m.SquaredGradientBound)
	}
	return Moments{second, min(second, gradient*gradient), 1}, nil
}

// commonAxes restates isotropic parts on the axes of one of them, which is
// possible if their length scales are proportional.
func commonAxes(parts []Law) (common axes, scales []func(*variates) float64, ok bool) {
	var pivot int // a column that common does not ignore
	for _, part := range parts {
		m, ok := part.isotropic()
		if !ok {
			return axes{}, nil, false
		}
		if common.at(pivot) == 0 { // the parts so far are constant
			common = m.axes
			for pivot = range common.active {
				break
			}
		}
		var ratio float64
		if common.at(pivot) != 0 {
			ratio = m.axes.at(pivot) / common.at(pivot)
		}
		for i := range common.dim {
			if !(math.Abs(m.axes.at(i)-ratio*common.at(i)) <= 1e-12*m.axes.at(i)) {
				return axes{}, nil, false
			}
		}
		scales = append(scales, func(v *variates) float64 { return ratio * m.scale(v) })
	}
	return common, scales, true
}

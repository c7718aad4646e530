package spectral

import "math"

// cosineLaw puts equal mass on w and -w. Its axes are w, in cycles per unit.
type cosineLaw struct{ axes axes }

func newCosine(t *Tree, outer axes) cosineLaw {
	a := axes{dim: outer.dim, common: 1, each: t.Values}
	if outer.each != nil {
		a.each = make([]float64, a.dim)
		for i, f := range t.Values {
			a.each[i] = f * outer.at(i)
		}
	}
	return cosineLaw{a}
}

func (l cosineLaw) Eval(x, y []float64) float64 {
	var cycles float64
	for i, v := range x {
		cycles += l.axes.offset(i, v, y[i])
	}
	return math.Cos(2 * math.Pi * (cycles - math.RoundToEven(cycles)))
}

func (l cosineLaw) add(w []float64, v *variates) {
	turn := math.Copysign(2*math.Pi, v.uniform()-0.5)
	for i, f := range l.axes.active {
		w[i] += turn * f
	}
}

func (cosineLaw) uniforms() (int, bool)           { return 1, true }
func (cosineLaw) isotropic() (scaleMixture, bool) { return scaleMixture{}, false }

// moments gives the general bound on the variance: the true one is 0, which means unknown.
func (l cosineLaw) moments() (Moments, error) {
	return Moments{l.squaredLength(), l.squaredLength(), 1}, nil
}

// squaredLength is |w|², in radians.
func (l cosineLaw) squaredLength() float64 {
	_, sum, _ := l.axes.summary()
	return 4 * math.Pi * math.Pi * sum
}

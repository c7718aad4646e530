package kernel

import (
	"math"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
)

// Cosine is the kind of rff.Cosine.
var Cosine = &Kind{
	name: "Cosine", number: 7, fields: cosineFields{}, HasPeriod: true,
	check: func(t Tree, dim int) error { return checkFrequencies(t.Values, dim) },
	compile: func(_ *compiler, k *Kernel, outer axes) (node, traits, error) {
		frequencies := make([]float64, outer.dim)
		for i, f := range k.Tree.Values {
			frequencies[i] = f * outer.at(i)
		}
		c := &cosine{newAxes(frequencies)}
		t := c.axes.traits()
		t.cost += scalarCost
		t.uniforms = 1
		return c, t, checkFrequencies(frequencies, outer.dim) // which an ARD may have scaled up
	},
}

// EvalCosine is rff.Cosine's Eval.
func EvalCosine(t Tree, x, y []float64) float64 {
	t.mustEvaluate(x, y)
	c := cosine{axes{dim: len(x), common: 1, each: t.Values}}
	return c.eval(x, y)
}

func checkFrequencies(frequencies []float64, dim int) error {
	if len(frequencies) != dim {
		return errs.Mismatch("Cosine has %d Frequencies for %d columns", len(frequencies), dim)
	}
	for i, f := range frequencies {
		if !errs.Finite(2 * math.Pi * f) {
			return errs.Parameter("Cosine.Frequencies[%d] is %g, but must be finite, also in radians", i, f)
		}
	}
	return nil
}

type cosineFields struct{}

func (cosineFields) describe(t Tree, _ string) string { return describeValues(t.Values) }
func (cosineFields) save(w *envelope.Writer, t Tree)  { w.Floats(t.Values...) }

func (cosineFields) load(r *envelope.Reader, t *Tree, dim int) int {
	t.Values = r.Floats(1, dim)
	return 0
}

// cosine puts equal mass on w and -w. Its axes are w, in cycles per unit.
type cosine struct{ axes axes }

func (c *cosine) cycles(x, y []float64) float64 {
	var cycles float64
	for i, v := range x {
		cycles += c.axes.offset(i, v, y[i])
	}
	return cycles
}

func (c *cosine) eval(x, y []float64) float64 {
	return math.Cos(2 * math.Pi * fraction(c.cycles(x, y)))
}
func (c *cosine) fill(dst, x matrix.View, t *tile) { t.evalEach(dst, x, c) }

func (c *cosine) addGradient(grad, x, y []float64, weight float64) {
	c.add(grad, weight*(-2*math.Pi*sinTurns(c.cycles(x, y))))
}

func (c *cosine) draw(w []float64, v *variates) { c.add(w, math.Copysign(2*math.Pi, v.uniform()-0.5)) }

// add adds a multiple of the frequency to dst.
func (c *cosine) add(dst []float64, multiple float64) {
	for i, f := range c.axes.active {
		dst[i] += multiple * f
	}
}

func (*cosine) isotropic() (scaleMixture, bool) { return scaleMixture{}, false }
func (*cosine) tail() (tail, bool)              { return tail{}, false }

// moments gives the general bound on the variance: the true one is 0, which means unknown.
func (c *cosine) moments() (Moments, error) {
	return Moments{c.squaredLength(), c.squaredLength(), 1}, nil
}

// squaredLength is |w|², in radians.
func (c *cosine) squaredLength() float64 {
	sum, _ := c.axes.squares()
	return 4 * math.Pi * math.Pi * sum
}

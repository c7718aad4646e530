package kernel

import (
	"fmt"
	"slices"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/matrix"
)

// Sum is the kind of rff.Sum.
var Sum = &Kind{name: "Sum", number: 9, fields: sumFields{}, check: checkHasParts, compile: compileSum}

func compileSum(c *compiler, k *Kernel, a axes) (node, traits, error) {
	if err := c.addParts(k, a); err != nil {
		return nil, traits{}, err
	}
	if err := checkWeights(k.Tree); err != nil {
		return nil, traits{}, err
	}
	s := new(sum)
	for m, share := range Shares(k.Tree) {
		if k.Tree.Values != nil && k.Tree.Values[m] == 0 {
			continue
		}
		s.parts = append(s.parts, k.Parts[m])
		s.shares = append(s.shares, share)
		s.total += share
		s.uniforms = max(s.uniforms, k.Parts[m].uniforms+1) // one picks the part
	}
	t := combinedTraits(s.parts)
	t.uniforms = s.uniforms
	return s, t, nil
}

func checkWeights(t Tree) error {
	if t.Values == nil {
		return nil
	}
	if len(t.Values) != len(t.Parts) {
		return errs.Mismatch("Sum has %d Weights for %d Kernels", len(t.Values), len(t.Parts))
	}
	for m, weight := range t.Values {
		if err := errs.NonNegative("a weight", weight); err != nil {
			return fmt.Errorf("%w (Sum.Weights[%d])", err, m)
		}
	}
	if slices.Max(t.Values) == 0 {
		return errs.Parameter("Sum.Weights are all 0")
	}
	return nil
}

// Shares returns the weights of a valid Sum's parts, which add up to 1.
func Shares(t Tree) []float64 {
	shares := slices.Repeat([]float64{1}, len(t.Parts))
	copy(shares, t.Values)
	largest := slices.Max(shares) // dividing by it first keeps the total finite
	var total float64
	for m := range shares {
		shares[m] /= largest
		total += shares[m]
	}
	for m := range shares {
		shares[m] /= total
	}
	return shares
}

type sumFields struct{}

func (sumFields) describe(t Tree, parts string) string {
	if t.Values == nil {
		return parts
	}
	return parts + ", " + describeValues(t.Values)
}

func (sumFields) save(w *envelope.Writer, t Tree) {
	w.Int(int64(len(t.Parts)))
	w.Int(int64(len(t.Values)))
	w.Floats(t.Values...)
}

func (sumFields) load(r *envelope.Reader, t *Tree, _ int) int {
	parts := r.Int("the number of a Sum's parts", 1, limit.KernelParts)
	if weights := r.Int("the number of a Sum's weights", 0, parts); weights > 0 {
		t.Values = r.Floats(1, weights)
	}
	return parts
}

// A sum is a mixture: each frequency comes from one part.
type sum struct {
	parts    []*Kernel // those whose weight is not 0
	shares   []float64
	total    float64 // of the shares: 1 but for rounding. Dividing by it makes k(x, x) exactly 1
	uniforms int
}

func (s *sum) eval(x, y []float64) float64 {
	var value float64
	for m, part := range s.parts {
		value += s.shares[m] * part.Eval(x, y)
	}
	return value / s.total
}

func (s *sum) fill(dst, x matrix.View, t *tile) {
	values := t.push(dst)
	defer t.pop()
	for i := range dst.Rows {
		clear(dst.Row(i))
	}
	for m, part := range s.parts {
		part.function.fill(values, x, t)
		share := s.shares[m]
		for i := range dst.Rows {
			out := dst.Row(i)
			for j, v := range values.Row(i) {
				out[j] += share * v
			}
		}
	}
	if s.total == 1 {
		return
	}
	for i := range dst.Rows {
		out := dst.Row(i)
		for j := range out {
			out[j] /= s.total
		}
	}
}

func (s *sum) addGradient(grad, x, y []float64, weight float64) {
	for m, part := range s.parts {
		part.AddGradient(grad, x, y, weight*s.shares[m])
	}
}

func (s *sum) pick(v *variates) int {
	u, last := v.uniform(), len(s.shares)-1
	for m, share := range s.shares[:last] {
		u -= share
		if u < 0 {
			return m
		}
	}
	return last
}

// draw takes the same coordinates of a quasi-random point whichever part it picks.
func (s *sum) draw(w []float64, v *variates) {
	point := v.point
	s.parts[s.pick(v)].spectrum.draw(w, v)
	if v.rnd == nil {
		v.point = point[s.uniforms:]
	}
}

func (s *sum) isotropic() (scaleMixture, bool) {
	a, scales, ok := commonAxes(s.parts)
	return scaleMixture{a, func(v *variates) float64 { return scales[s.pick(v)](v) }}, ok
}

func (s *sum) tail() (tail, bool)        { return radiusTail(s) }
func (s *sum) moments() (Moments, error) { return combinedMoments(s.parts, s.shares) }

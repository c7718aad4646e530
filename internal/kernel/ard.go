package kernel

import (
	"math"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
)

// ARD is the kind of rff.ARD. It has no node of its own: it hands its scales down to its part.
var ARD = &Kind{
	name: "ARD", number: 8, fields: ardFields{},
	check: func(t Tree, dim int) error {
		if len(t.Values) != dim {
			return errs.Mismatch("ARD has %d LengthScales for %d columns", len(t.Values), dim)
		}
		return nil
	},
	compile: func(c *compiler, k *Kernel, outer axes) (node, traits, error) {
		each := make([]float64, outer.dim)
		for i, scale := range k.Tree.Values {
			each[i] = outer.at(i) / scale
			if !(scale > 0) || math.IsInf(each[i], 0) {
				return nil, traits{}, errs.Parameter("ARD.LengthScales[%d] is %g, but must be positive; +Inf ignores a column", i, scale)
			}
		}
		if err := c.addPart(k, newAxes(each)); err != nil {
			return nil, traits{}, err
		}
		part := k.Parts[0]
		return part.function.(node), part.traits, nil
	},
}

// ardFields saves +Inf as 0, since files hold only finite values.
type ardFields struct{}

func (ardFields) describe(t Tree, part string) string { return part + ", " + describeValues(t.Values) }

func (ardFields) save(w *envelope.Writer, t Tree) {
	for _, scale := range t.Values {
		if math.IsInf(scale, 1) {
			scale = 0
		}
		w.Floats(scale)
	}
}

func (ardFields) load(r *envelope.Reader, t *Tree, dim int) int {
	t.Values = r.Floats(1, dim)
	for i, scale := range t.Values {
		if math.Float64bits(scale) == 0 {
			t.Values[i] = math.Inf(1)
		}
	}
	return 1
}

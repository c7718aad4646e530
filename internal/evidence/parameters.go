package evidence

import (
	"cmp"
	"math"
	"slices"

	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/spectral"
)

// The widths of the priors, which are centred on the kernel that the search starts from.
// Each parameter is the logarithm of a factor.
const (
	scaleWidth  = 1.0 // of a length scale, or of all an ARD's together
	columnWidth = 1.0 // of one column's, against the others in its ARD
	weightWidth = 5.0 // of a part of a Sum
	ratioWidth  = 3.0 // of the noise against the signal
)

// prior returns minus the log density of a parameter, and its derivative. The density is
// hyperbolic: normal within its width, and exponential beyond, so that the data can
// overrule a start that is out by any factor.
func prior(value, width float64) (penalty, slope float64) {
	root := math.Hypot(1, value/width)
	return root - 1, value / (width * width * root)
}

const fixed = -1 // the index of what is not learned

// A node is a part of a kernel, with the indices of its parameters.
type node struct {
	start  spectral.Tree
	scale  int   // of its LengthScale, or of all its LengthScales
	values []int // of each of its LengthScales or Weights; nil if all are fixed
	parts  []*node
}

// parameters lays out what is learned of a kernel.
type parameters struct {
	root      *node
	widths    []float64
	stretches []int // the scales that together stretch the whole kernel, but for its periods
}

func newParameters(start spectral.Tree, learn bool) *parameters {
	p := &parameters{root: &node{start: start, scale: fixed}}
	if learn {
		p.root = p.layOut(start, false)
	}
	return p
}

func (p *parameters) add(width float64) int {
	p.widths = append(p.widths, width)
	return len(p.widths) - 1
}

// addEach gives a parameter to each value that can change.
func (p *parameters) addEach(values []float64, width float64) []int {
	indices := make([]int, len(values))
	for i, v := range values {
		if indices[i] = fixed; v > 0 && !math.IsInf(v, 1) {
			indices[i] = p.add(width)
		}
	}
	return indices
}

// layOut is told whether a learned ARD encloses t.
func (p *parameters) layOut(t spectral.Tree, enclosed bool) *node {
	n := &node{start: t, scale: fixed}
	switch {
	case t.Kind == spectral.Sum:
		n.values = p.addEach(kernel.Shares(t), weightWidth)
	case t.Kind == spectral.ARD && !hasPeriod(t): // to scale a period would be to learn it
		n.scale, n.values = p.add(scaleWidth), p.addEach(t.Values, columnWidth)
	case t.LengthScale > 0:
		n.scale = p.add(scaleWidth)
	}
	if n.scale != fixed && t.Kind != spectral.Periodic && !enclosed {
		p.stretches = append(p.stretches, n.scale)
	}
	for m, part := range t.Parts {
		// The scale of a basic kernel right under a learned ARD would only repeat the ARD's own.
		if n.scale != fixed && len(part.Parts) == 0 || t.Kind == spectral.Sum && n.values[m] == fixed {
			n.parts = append(n.parts, &node{start: part, scale: fixed})
		} else {
			n.parts = append(n.parts, p.layOut(part, enclosed || n.scale != fixed))
		}
	}
	return n
}

func hasPeriod(t spectral.Tree) bool {
	return t.Kind == spectral.Periodic || t.Kind == spectral.Cosine || slices.ContainsFunc(t.Parts, hasPeriod)
}

// at returns the kernel at the given parameters.
func (n *node) at(theta []float64) spectral.Tree {
	t, stretch := n.start, 1.0
	if n.scale != fixed {
		stretch = math.Exp(theta[n.scale])
	}
	t.LengthScale *= stretch
	if n.values != nil {
		if t.Values = slices.Clone(t.Values); t.Kind == spectral.Sum {
			t.Values = kernel.Shares(t)
		}
		for i, index := range n.values {
			if index != fixed {
				t.Values[i] *= stretch * math.Exp(theta[index])
			}
		}
		if t.Kind == spectral.Sum {
			t.Values = kernel.Shares(t)
		}
	}
	if n.parts != nil {
		t.Parts = make([]spectral.Tree, len(n.parts))
		for m, part := range n.parts {
			t.Parts[m] = part.at(theta)
		}
	}
	return t
}

// under returns the scales of an ARD within others, which are nil if there are none.
func under(outer, inner []float64) []float64 {
	scales := slices.Clone(inner)
	for c, scale := range outer {
		scales[c] *= scale
	}
	return scales
}

// spread returns how many length scales the rows span, for columns with the given spreads,
// under the smoothest of the kernel's parts. It is +Inf if no part has a length scale.
func spread(t spectral.Tree, columns, outer []float64) float64 {
	least := math.Inf(1)
	switch t.Kind {
	case spectral.Periodic, spectral.Cosine:
	case spectral.ARD:
		least = spread(t.Parts[0], columns, under(outer, t.Values))
	case spectral.Sum, spectral.Product:
		for _, part := range t.Parts {
			least = min(least, spread(part, columns, outer))
		}
	default:
		var span float64
		for c, width := range columns {
			if outer != nil {
				width /= outer[c]
			}
			span = math.Hypot(span, width)
		}
		if span > 0 {
			least = span / cmp.Or(t.LengthScale, 1) // a user's kernel has none that is known
		}
	}
	return least
}

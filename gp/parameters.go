package gp

import (
	"cmp"
	"math"
	"slices"

	"github.com/rff/rff/internal/kernel"
)

// The widths of the priors, which are centred on the kernel that the search starts from.
// Each parameter is the logarithm of a factor.
const (
	scaleWidth  = 1.0 // of a length scale, or of all an ARD's together
	columnWidth = 1.0 // of one column's, against the others in its ARD
	weightWidth = 5.0 // of a part of a Sum
	ratioWidth  = 3.0 // of the noise against the signal
)

// hyperbolicPrior returns minus the log density of a parameter, and its derivative. The density is
// hyperbolic: normal within its width, and exponential beyond, so that the data can
// overrule a start that is out by any factor.
func hyperbolicPrior(value, width float64) (penalty, slope float64) {
	root := math.Hypot(1, value/width)
	return root - 1, value / (width * width * root)
}

const fixed = -1 // the index of what is not learned

// A slot has the indices of the parameters of one part of a kernel.
type slot struct {
	scale  int   // of its LengthScale, or of all its LengthScales
	values []int // of each of its LengthScales or Weights; nil if all are fixed

	owners []*slot // those whose parameters scale it: the learned ARDs around it, and itself
	learns bool    // whether any parameter reaches it
}

// parameters lays out what is learned of a kernel.
type parameters struct {
	start     kernel.Tree
	slots     []*slot // depth first, as kernel.Kernel's Index counts
	widths    []float64
	stretches []int // the scales that together stretch the whole kernel, but for its periods
}

func newParameters(start kernel.Tree, learn bool) *parameters {
	p := &parameters{start: start}
	if learn {
		p.layOut(start, nil)
	} else {
		p.fix(start, nil)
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
		indices[i] = fixed
		if v > 0 && !math.IsInf(v, 1) {
			indices[i] = p.add(width)
		}
	}
	return indices
}

// fix gives t and its parts no parameters. Those of the owners may still scale them.
func (p *parameters) fix(t kernel.Tree, owners []*slot) *slot {
	s := &slot{scale: fixed, owners: owners, learns: owners != nil}
	for range t.NumParts() {
		p.slots = append(p.slots, s)
	}
	return s
}

// layOut is given the learned ARDs that enclose t.
func (p *parameters) layOut(t kernel.Tree, enclosing []*slot) *slot {
	s := &slot{scale: fixed, owners: enclosing}
	p.slots = append(p.slots, s)
	switch {
	case t.Kind == kernel.Sum:
		s.values = p.addEach(kernel.Shares(t), weightWidth)
	case t.Kind == kernel.ARD && !hasPeriod(t): // to scale a period would be to learn it
		s.scale = p.add(scaleWidth)
		s.values = p.addEach(t.Values, columnWidth)
	case t.LengthScale > 0:
		s.scale = p.add(scaleWidth)
	}
	if s.scale != fixed {
		s.owners = append(slices.Clip(enclosing), s)
		if !t.Kind.HasPeriod && enclosing == nil {
			p.stretches = append(p.stretches, s.scale)
		}
	}
	s.learns = s.owners != nil || s.values != nil
	for m, part := range t.Parts {
		var inner *slot
		switch {
		case t.Kind == kernel.Sum && s.values[m] == fixed: // its weight is 0
			inner = p.fix(part, nil)
		case s.scale != fixed && len(part.Parts) == 0: // its scale would only repeat the ARD's own
			inner = p.fix(part, s.owners)
		default:
			inner = p.layOut(part, s.owners)
		}
		s.learns = s.learns || inner.learns
	}
	return s
}

func hasPeriod(t kernel.Tree) bool {
	return t.Kind.HasPeriod || slices.ContainsFunc(t.Parts, hasPeriod)
}

// kernelAt compiles the kernel at the given parameters.
func (p *parameters) kernelAt(theta []float64, dim int) (*kernel.Kernel, error) {
	t := p.start.Clone()
	move(&t, p.slots, theta)
	return kernel.FromTree(t, dim)
}

// move applies the parameters to t and its parts, whose slots come first, and returns the slots that follow.
func move(t *kernel.Tree, slots []*slot, theta []float64) (rest []*slot) {
	s := slots[0]
	stretch := 1.0
	if s.scale != fixed {
		stretch = math.Exp(theta[s.scale])
	}
	t.LengthScale *= stretch
	weighted := t.Kind == kernel.Sum && s.values != nil
	if weighted {
		t.Values = kernel.Shares(*t)
	}
	for i, index := range s.values {
		if index != fixed {
			t.Values[i] *= stretch * math.Exp(theta[index])
		}
	}
	if weighted {
		t.Values = kernel.Shares(*t)
	}
	rest = slots[1:]
	for m := range t.Parts {
		rest = move(&t.Parts[m], rest, theta)
	}
	return rest
}

// under returns the scales of an ARD within others, which are nil if there are none.
func under(outer, inner []float64) []float64 {
	scales := slices.Clone(inner)
	for c, scale := range outer {
		scales[c] *= scale
	}
	return scales
}

// span returns how many length scales the rows span, for columns with the given spreads,
// under the smoothest of the kernel's parts. It is +Inf if no part has a length scale.
func span(t kernel.Tree, columns, outer []float64) float64 {
	least := math.Inf(1)
	switch {
	case t.Kind.HasPeriod:
	case t.Kind == kernel.ARD:
		least = span(t.Parts[0], columns, under(outer, t.Values))
	case len(t.Parts) > 0:
		for _, part := range t.Parts {
			least = min(least, span(part, columns, outer))
		}
	default:
		var distance float64
		for c, width := range columns {
			if outer != nil {
				width /= outer[c]
			}
			distance = math.Hypot(distance, width)
		}
		if distance > 0 {
			least = distance / cmp.Or(t.LengthScale, 1) // a user's kernel has none that is known
		}
	}
	return least
}

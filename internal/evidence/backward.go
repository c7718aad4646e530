package evidence

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
	"github.com/rff/rff/internal/spectral"
)

// A term is a part of the kernel at some parameters, on the rows of a block, with its ARDs
// pushed down. It differentiates Σ w_ij k(x_i, x_j) in reverse mode, so that all
// parameters together cost about what the kernel matrix does.
type term struct {
	*node
	values kernel.Columns
	learns bool // whether any parameter reaches it

	// Of a Sum or a Product.
	parts  []*term
	shares []float64

	// Of a basic kernel, or a user's.
	owners  []*node        // those whose parameters scale it: learned ARDs, and itself
	slope   kernel.Columns // times factor, the derivative in the squared scaled distance
	factor  float64
	moments matrix.View // a row [t t² 1] for each row, with t its scaled columns; empty if there is no slope
}

// newTerm takes the node's tree at the parameters, and the scales and the learned nodes of the ARDs around it.
func newTerm(n *node, t spectral.Tree, x matrix.View, outer []float64, owners []*node) (*term, error) {
	if n.scale != fixed {
		owners = append(slices.Clip(owners), n)
	}
	if t.Kind == spectral.ARD && n.parts != nil {
		return newTerm(n.parts[0], t.Parts[0], x, under(outer, t.Values), owners)
	}
	against := func(t spectral.Tree) (kernel.Columns, error) {
		if outer != nil {
			t = spectral.Tree{Kind: spectral.ARD, Values: outer, Parts: []spectral.Tree{t}}
		}
		k, err := kernel.FromTree(t, x.Cols)
		if err != nil {
			return kernel.Columns{}, err
		}
		return k.Against(x), nil
	}
	values, err := against(t)
	if err != nil {
		return nil, err
	}
	built := &term{node: n, values: values, owners: owners, shares: t.Values, learns: owners != nil || n.values != nil}
	for m, part := range n.parts {
		inner, err := newTerm(part, t.Parts[m], x, outer, owners)
		if err != nil {
			return nil, err
		}
		built.parts, built.learns = append(built.parts, inner), built.learns || inner.learns
	}
	if slope, factor, ok := kernel.Slope(t); ok && built.learns {
		built.factor, built.moments = factor, scaledMoments(x, t.LengthScale, outer)
		built.slope, err = against(slope)
	}
	return built, err
}

// scaledMoments returns an empty matrix if the rows are so many length scales apart that
// a squared difference would lose over ten digits by being multiplied out.
func scaledMoments(x matrix.View, lengthScale float64, outer []float64) matrix.View {
	d := x.Cols
	moments := matrix.New(x.Rows, 2*d+1)
	for i := range x.Rows {
		row := moments.Row(i)
		t := floats.SubTo(row[:d], x.Row(i), x.Row(0))
		if floats.Scale(1/lengthScale, t); outer != nil {
			floats.Div(t, outer)
		}
		if !simd.Within(t, 1e5) {
			return matrix.View{}
		}
		floats.MulTo(row[d:2*d], t, t)
		row[2*d] = 1
	}
	return moments
}

// A strip is the pairs of some rows with all rows up to their last, and the gradient that they add up to.
type strip struct {
	grad        []float64
	first, rows int

	buffers [][]float64 // a stack
	used    int
}

var stripPool = sync.Pool{New: func() any { return new(strip) }}

// take returns a compact matrix with an undefined value for each pair. One taken in backward lasts until that returns.
func (s *strip) take() matrix.View {
	if s.used++; s.used > len(s.buffers) {
		s.buffers = append(s.buffers, nil)
	}
	return matrix.Reuse(&s.buffers[s.used-1], s.rows, s.first+s.rows)
}

// fill returns the values of c on the pairs.
func (s *strip) fill(c kernel.Columns) (matrix.View, error) {
	values := s.take()
	return values, c.Fill(values, c.Rows.Slice(s.first, s.first+s.rows, 0, c.Rows.Cols))
}

// A tape is the values of a term on a strip, and those of its parts.
type tape struct {
	values matrix.View
	parts  []tape
}

// forward evaluates each basic kernel once, for all that backward needs.
func (t *term) forward(s *strip) (tape, error) {
	if t.parts == nil {
		values, err := s.fill(t.values)
		return tape{values: values}, err
	}
	whole := tape{values: s.take()}
	for m, part := range t.parts {
		inner, err := part.forward(s)
		if err != nil {
			return whole, err
		}
		whole.parts = append(whole.parts, inner)
		switch out, in := whole.values.Data, inner.values.Data; {
		case t.start.Kind == spectral.Product && m == 0:
			copy(out, in)
		case t.start.Kind == spectral.Product:
			floats.Mul(out, in)
		case m == 0:
			floats.ScaleTo(out, t.shares[m], in)
		default:
			floats.AddScaled(out, t.shares[m], in)
		}
	}
	return whole, nil
}

// differentiate adds the gradient of Σ w_ij k(x_i, x_j) over the strip's pairs to the strip's.
func (t *term) differentiate(s *strip, w matrix.View) (err error) {
	var values tape
	if t.parts != nil || t.start.Kind == spectral.Periodic { // the others' gradients do without
		if values, err = t.forward(s); err != nil {
			return err
		}
	}
	return t.backward(s, w, values)
}

func (t *term) backward(s *strip, w matrix.View, values tape) error {
	defer func(used int) { s.used = used }(s.used)
	switch {
	case !t.learns:
		return nil
	case t.start.Kind == spectral.Sum:
		return t.backwardSum(s, w, values)
	case t.start.Kind == spectral.Product:
		return t.backwardProduct(s, w, values)
	case t.start.Kind == spectral.Periodic: // k = exp(-c/l²), so ∂k/∂ln l = -2 k ln k
		for i, k := range values.values.Data {
			if k > 0 {
				s.grad[t.scale] -= 2 * w.Data[i] * k * math.Log(k)
			}
		}
		return nil
	}
	columns := make([]float64, t.values.Rows.Cols) // the gradient in the logarithm of each column's scale
	if t.moments.Rows == 0 {
		t.backwardPairs(columns, w, s.first)
	} else if err := t.backwardRadial(columns, s, w); err != nil {
		return err
	}
	for _, owner := range t.owners {
		s.grad[owner.scale] += floats.Sum(columns)
		for c, index := range owner.values {
			if index != fixed {
				s.grad[index] += columns[c]
			}
		}
	}
	return nil
}

// backwardSum has ∂k/∂θ_m = a_m (k_m - k), since the shares a are a softmax.
func (t *term) backwardSum(s *strip, w matrix.View, sum tape) error {
	whole, shared := floats.Dot(w.Data, sum.values.Data), s.take()
	for m, index := range t.node.values {
		if index == fixed {
			continue
		}
		s.grad[index] += t.shares[m] * (floats.Dot(w.Data, sum.parts[m].values.Data) - whole)
		floats.ScaleTo(shared.Data, t.shares[m], w.Data)
		if err := t.parts[m].backward(s, shared, sum.parts[m]); err != nil {
			return err
		}
	}
	return nil
}

func (t *term) backwardProduct(s *strip, w matrix.View, product tape) error {
	others := s.take()
	for m, part := range t.parts {
		copy(others.Data, w.Data)
		for o, other := range product.parts {
			if o != m {
				floats.Mul(others.Data, other.values.Data)
			}
		}
		if err := part.backward(s, others, product.parts[m]); err != nil {
			return err
		}
	}
	return nil
}

// backwardRadial has ∂k/∂ln l_c = -2 slope (t_ic - t_jc)². With the square multiplied
// out, the sums over j for all columns are one matrix product.
func (t *term) backwardRadial(columns []float64, s *strip, w matrix.View) error {
	slopes, err := s.fill(t.slope)
	if err != nil {
		return err
	}
	floats.Mul(slopes.Data, w.Data)
	d, sums := len(columns), matrix.New(w.Rows, t.moments.Cols)
	linalg.Serial.Mul(sums, linalg.N(slopes), linalg.N(t.moments.Slice(0, w.Cols, 0, t.moments.Cols)))
	for i := range w.Rows {
		own, sum := t.moments.Row(s.first+i), sums.Row(i)
		for c := range columns {
			columns[c] -= 2 * t.factor * (own[d+c]*sum[2*d] - 2*own[c]*sum[c] + sum[d+c])
		}
	}
	return nil
}

// backwardPairs works for any shift-invariant kernel: ∂k/∂ln l_c = -(x_c - y_c) ∂k/∂x_c.
func (t *term) backwardPairs(columns []float64, w matrix.View, first int) {
	rows, slopes := t.values.Rows, make([]float64, len(columns))
	for i := range w.Rows {
		x := rows.Row(first + i)
		for j, weight := range w.Row(i) {
			if weight == 0 {
				continue
			}
			clear(slopes)
			t.values.Kernel.AddGradient(slopes, x, rows.Row(j), weight)
			for c, y := range rows.Row(j) {
				columns[c] -= (x[c] - y) * slopes[c]
			}
		}
	}
}

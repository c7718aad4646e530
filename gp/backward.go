package gp

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// A derivative differentiates Σ w_ij k(x_i, x_j) on the rows of a block in reverse mode, so that
// all parameters together cost about what the kernel matrix does. It walks the compiled kernel.
type derivative struct {
	slots []*slot
	terms []term // by the Index of a part, as the slots are
}

// A term is what a derivative keeps for a part that is evaluated whole.
type term struct {
	values  kernel.Columns
	slope   kernel.Columns // times factor, the derivative in the squared scaled distance
	factor  float64
	moments matrix.View // a row [t t² 1] for each row, with t its scaled columns; empty if there is no slope
}

func newDerivative(slots []*slot, k *kernel.Kernel, x matrix.View) *derivative {
	d := &derivative{slots: slots, terms: make([]term, len(slots))}
	d.prepare(k, k.Against(x))
	return d
}

// opens reports whether k is a Sum or a Product whose parts are taken one by one.
func (d *derivative) opens(k *kernel.Kernel) bool { return len(k.Parts) > 0 && d.slots[k.Index].learns }

// withoutARD returns the kernel under any ARDs at the top of k, which has their scales.
func withoutARD(k *kernel.Kernel) *kernel.Kernel {
	for k.Tree.Kind == kernel.ARD {
		k = k.Parts[0]
	}
	return k
}

func (d *derivative) prepare(k *kernel.Kernel, rows kernel.Columns) {
	k = withoutARD(k)
	if d.opens(k) {
		for _, part := range k.Parts {
			d.prepare(part, rows)
		}
		return
	}
	t := &d.terms[k.Index]
	t.values = rows.With(k)
	if slope, ok := k.Slope(); ok && d.slots[k.Index].learns {
		t.slope = t.values.With(slope.Kernel)
		t.factor = slope.Factor
		t.moments = scaledMoments(rows.Rows, slope.Scales)
	}
}

// momentReach is how many length scales rows may be apart, before a squared difference
// loses over ten digits by being multiplied out.
const momentReach = 1e5

// scaledMoments returns an empty matrix if the rows are beyond momentReach.
func scaledMoments(x matrix.View, scales []float64) matrix.View {
	d := x.Cols
	moments := matrix.New(x.Rows, 2*d+1)
	for i := range x.Rows {
		row := moments.Row(i)
		t := floats.SubTo(row[:d], x.Row(i), x.Row(0))
		floats.Mul(t, scales)
		if !simd.Within(t, momentReach) {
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
	s.used++
	if s.used > len(s.buffers) {
		s.buffers = append(s.buffers, nil)
	}
	return matrix.Reuse(&s.buffers[s.used-1], s.rows, s.first+s.rows)
}

// fill returns the values of c on the pairs.
func (s *strip) fill(c kernel.Columns) (matrix.View, error) {
	values := s.take()
	return values, c.Fill(values, c.Rows.Slice(s.first, s.first+s.rows, 0, c.Rows.Cols))
}

// A tape is the values of a kernel on a strip, and those of its parts.
type tape struct {
	values matrix.View
	parts  []tape
}

// forward evaluates each part once, for all that backward needs.
func (d *derivative) forward(k *kernel.Kernel, s *strip) (tape, error) {
	k = withoutARD(k)
	if !d.opens(k) {
		values, err := s.fill(d.terms[k.Index].values)
		return tape{values: values}, err
	}
	whole := tape{values: s.take()}
	shares := k.Tree.Values // of a Sum, which kernelAt has made add up to 1
	for m, part := range k.Parts {
		inner, err := d.forward(part, s)
		if err != nil {
			return whole, err
		}
		whole.parts = append(whole.parts, inner)
		out, in := whole.values.Data, inner.values.Data
		switch {
		case k.Tree.Kind == kernel.Product && m == 0:
			copy(out, in)
		case k.Tree.Kind == kernel.Product:
			floats.Mul(out, in)
		case m == 0:
			floats.ScaleTo(out, shares[m], in)
		default:
			floats.AddScaled(out, shares[m], in)
		}
	}
	return whole, nil
}

// differentiate adds the gradient of Σ w_ij k(x_i, x_j) over the strip's pairs to the strip's.
func (d *derivative) differentiate(k *kernel.Kernel, s *strip, w matrix.View) (err error) {
	k = withoutARD(k)
	var values tape
	if d.opens(k) || k.Tree.Kind == kernel.Periodic { // the others' gradients do without
		values, err = d.forward(k, s)
		if err != nil {
			return err
		}
	}
	return d.backward(k, s, w, values)
}

func (d *derivative) backward(k *kernel.Kernel, s *strip, w matrix.View, values tape) error {
	defer func(used int) { s.used = used }(s.used)
	k = withoutARD(k)
	own := d.slots[k.Index]
	switch {
	case !own.learns:
		return nil
	case k.Tree.Kind == kernel.Sum:
		return d.backwardSum(k, s, w, values)
	case k.Tree.Kind == kernel.Product:
		return d.backwardProduct(k, s, w, values)
	case k.Tree.Kind == kernel.Periodic: // k = exp(-c/l²), so ∂k/∂ln l = -2 k ln k
		for i, v := range values.values.Data {
			if v > 0 {
				s.grad[own.scale] -= 2 * w.Data[i] * v * math.Log(v)
			}
		}
		return nil
	case k.Tree.Kind.HasPeriod || len(k.Parts) > 0:
		return errs.Unsupported("the parameters of a %v kernel cannot be learned; set FixKernel", k.Tree.Kind)
	}
	t := &d.terms[k.Index]
	columns := make([]float64, k.Dim) // the gradient in the logarithm of each column's scale
	if t.moments.Rows == 0 {
		t.backwardPairs(columns, w, s.first)
	} else if err := t.backwardRadial(columns, s, w); err != nil {
		return err
	}
	for _, owner := range own.owners {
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
func (d *derivative) backwardSum(k *kernel.Kernel, s *strip, w matrix.View, sum tape) error {
	whole := floats.Dot(w.Data, sum.values.Data)
	shared := s.take()
	for m, index := range d.slots[k.Index].values {
		if index == fixed {
			continue
		}
		share := k.Tree.Values[m]
		s.grad[index] += share * (floats.Dot(w.Data, sum.parts[m].values.Data) - whole)
		floats.ScaleTo(shared.Data, share, w.Data)
		if err := d.backward(k.Parts[m], s, shared, sum.parts[m]); err != nil {
			return err
		}
	}
	return nil
}

func (d *derivative) backwardProduct(k *kernel.Kernel, s *strip, w matrix.View, product tape) error {
	others := s.take()
	for m, part := range k.Parts {
		copy(others.Data, w.Data)
		for o, other := range product.parts {
			if o != m {
				floats.Mul(others.Data, other.values.Data)
			}
		}
		if err := d.backward(part, s, others, product.parts[m]); err != nil {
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
	d := len(columns)
	sums := matrix.New(w.Rows, t.moments.Cols)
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
	rows := t.values.Rows
	slopes := make([]float64, len(columns))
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

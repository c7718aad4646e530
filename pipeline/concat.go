package pipeline

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
)

// Concat returns the map that sets the features of maps side by side, those of maps[i]
// times the root of weights[i]. Its kernel is Σ weights[i] k_i. Nil weights are all 1.
//
// Unlike in an [rff.Sum], each part has the number of features that you gave it, however
// small its weight, and the weights are not normalised.
//
// No maps, a nil one, and weights that are negative, not finite or all 0 are
// [rff.ErrParameter]. Maps of different input widths, or the wrong number of weights,
// are that and [rff.ErrShape].
func Concat(maps []rff.Transformer, weights []float64) (*Map, error) {
	t, err := newTree(opConcat, maps)
	if err != nil {
		return nil, err
	}
	t.weights = slices.Clone(weights)
	if weights == nil {
		t.weights = slices.Repeat([]float64{1}, len(maps))
	}
	if err := checkWeights(t.weights, len(maps)); err != nil {
		return nil, err
	}
	t.root, err = newConcat(t.parts, t.weights)
	if err != nil {
		return nil, err
	}
	return &Map{tree: t}, nil
}

func checkWeights(weights []float64, parts int) error {
	if len(weights) != parts {
		return errs.Mismatch("weights has length %d, want one for each of the %d maps, or nil", len(weights), parts)
	}
	for i, w := range weights {
		if err := errs.NonNegative(fmt.Sprintf("weights[%d]", i), w); err != nil {
			return err
		}
	}
	if slices.Max(weights) == 0 {
		return errs.Parameter("weights are all 0, but one must be positive")
	}
	return nil
}

// A concat runs its terms on the same rows.
type concat struct {
	terms []term
	pool  scratchPool
}

// A term is one part of a Concat.
type term struct {
	stage
	first int     // column of the output
	scale float64 // the root of its weight
}

// columns returns the term's share of v.
func (t *term) columns(v matrix.View) matrix.View { return v.Slice(0, v.Rows, t.first, t.first+t.out) }

// boundedWeight keeps Bounded features so: at the deepest nesting they grow by 2^320.
const boundedWeight = 1 << 20

func newConcat(parts []maps.Handle, weights []float64) (stage, error) {
	c := new(concat)
	s := stage{in: parts[0].Map.InputDim(), Traits: maps.Traits{Concurrent: true, Bounded: true}, runner: c}
	for i, part := range parts {
		t := term{stageOf(part), s.out, math.Sqrt(weights[i])}
		if t.in != s.in {
			return s, errs.Mismatch("part %d of the Concat takes %d columns, but part 0 takes %d", i, t.in, s.in)
		}
		s.out += t.out
		if s.out > 2*limit.Frequencies {
			return s, errs.TooLarge("the Concat has more than %d outputs", 2*limit.Frequencies)
		}
		s.held = max(s.held, t.held)
		if !t.Sparse {
			s.held = max(s.held, t.out)
		}
		s.Concurrent = s.Concurrent && t.Concurrent
		s.Bounded = s.Bounded && t.Bounded && weights[i] <= boundedWeight
		s.Sparse = s.Sparse || t.Sparse
		c.terms = append(c.terms, t)
	}
	return s, nil
}

const weighted = "the Concat's weighted output"

func (c *concat) fill(dst matrix.View, x block, workers int) error {
	s := c.pool.get()
	defer c.pool.put(s)
	for k := range c.terms {
		t := &c.terms[k]
		out := t.columns(dst)
		z := out
		if !t.Concurrent { // a user's Transform may take its dst to be contiguous
			z = matrix.Reuse(&s.output, out.Rows, out.Cols)
		}
		if err := t.fill(z, x, workers); err != nil {
			return err
		}
		if t.scale != 1 || !t.Concurrent {
			for i := range z.Rows {
				floats.ScaleTo(out.Row(i), t.scale, z.Row(i))
			}
		}
		if t.scale > 1 && !t.Bounded && matrix.Finite(weighted, 0, out) != nil {
			return matrix.Finite(weighted, 0, dst.Slice(0, dst.Rows, 0, t.first+t.out))
		}
	}
	return nil
}

func (c *concat) sparseRow(dst []matrix.Entry, x block) (_ []matrix.Entry, err error) {
	s := c.pool.get()
	defer c.pool.put(s)
	for k := range c.terms {
		t, start := &c.terms[k], len(dst)
		if t.Sparse {
			dst, err = t.sparseRow(dst, x)
		} else {
			z := matrix.Reuse(&s.output, 1, t.out)
			if err = t.fill(z, x, 1); err == nil {
				dst = matrix.AppendNonzeros(dst, z.Data)
			}
		}
		if err != nil {
			return dst, err
		}
		if t.scale == 0 {
			dst = dst[:start]
		}
		for i := start; i < len(dst); i++ {
			e := &dst[i]
			e.Col += t.first
			e.Value *= t.scale
			if !errs.Finite(e.Value) {
				return dst, &errs.CellError{Name: weighted, Col: e.Col, Value: e.Value}
			}
		}
	}
	return dst, nil
}

// concatJacobian stacks the Jacobians of the parts.
func (t *tree) concatJacobian(dst matrix.View, x []float64) error {
	for k, term := range t.root.runner.(*concat).terms {
		own := dst.Slice(term.first, term.first+term.out, 0, dst.Cols)
		if _, err := t.parts[k].Jacobian(matrix.Dense(own), x); err != nil {
			return err
		}
		for j := range own.Rows {
			floats.Scale(term.scale, own.Row(j))
		}
	}
	return nil
}

// concatProduct adds up the products of the parts. With single, those that have a
// float32 form use it, and there must be one; the rest, such as a trend, stay in float64.
func (t *tree) concatProduct(coef matrix.View, single bool) (maps.Product, error) {
	sum := new(sumProduct)
	anySingle := false
	for k, term := range t.root.runner.(*concat).terms {
		own := term.columns(coef)
		if term.scale != 1 {
			own = matrix.Clone(own)
			floats.Scale(term.scale, own.Data)
		}
		p, err := t.parts[k].Product(own, single)
		anySingle = anySingle || err == nil
		if single && errors.Is(err, errs.ErrUnsupported) {
			p, err = t.parts[k].Product(own, false)
		}
		if err != nil {
			return nil, err
		}
		sum.terms = append(sum.terms, p)
	}
	if single && !anySingle {
		return nil, nil
	}
	return sum, nil
}

type sumProduct struct {
	terms []maps.Product
	pool  scratchPool
}

func (p *sumProduct) Apply(dst, x matrix.View) error {
	s := p.pool.get()
	defer p.pool.put(s)
	step := blockRows(dst.Cols)
	for i := 0; i < x.Rows; i += step {
		end := min(i+step, x.Rows)
		if err := p.apply(dst.Slice(i, end, 0, dst.Cols), x.Slice(i, end, 0, x.Cols), matrix.Reuse(&s.output, end-i, dst.Cols)); err != nil {
			return errs.Shift(err, i)
		}
	}
	return nil
}

// apply is Apply, with room for one term's product.
func (p *sumProduct) apply(dst, x, room matrix.View) error {
	if err := p.terms[0].Apply(dst, x); err != nil {
		return err
	}
	for _, term := range p.terms[1:] {
		if err := term.Apply(room, x); err != nil {
			return err
		}
		for i := range dst.Rows {
			floats.Add(dst.Row(i), room.Row(i))
		}
	}
	return nil
}

package pipeline

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
)

// Chain returns the map that feeds x to the first of maps, its features to the second,
// and so on. The features are those of the last.
//
// No maps, or a nil one, is [rff.ErrParameter]. Widths that do not meet are that and
// [rff.ErrShape].
func Chain(maps ...rff.Transformer) (*Map, error) {
	t, err := newTree(opChain, maps)
	if err != nil {
		return nil, err
	}
	t.root = stageOf(t.parts[0])
	for i := 1; i < len(t.parts); i++ {
		next := stageOf(t.parts[i])
		if next.in != t.root.out {
			return nil, errs.Mismatch("part %d of the Chain takes %d columns, but part %d gives %d", i, next.in, i-1, t.root.out)
		}
		t.root = newLink(t.root, next, i)
	}
	return &Map{tree: t}, nil
}

// A link feeds the features of a Chain's earlier parts, its head, to the next part.
type link struct {
	head, next stage
	index      int // of next in the Chain
	pool       scratchPool
}

func newLink(head, next stage, index int) stage {
	s := stage{in: head.in, out: next.out, held: max(head.held, next.held), Traits: next.Traits}
	s.Concurrent = head.Concurrent && next.Concurrent
	if !head.Sparse {
		s.held = max(s.held, head.out)
	}
	s.runner = &link{head: head, next: next, index: index}
	return s
}

// blameInput renames the input in an error of the part at index, since it is not the caller's x.
func blameInput(err error, index int) error {
	if err == nil || index == 0 { // before cell, which is allocated
		return err
	}
	var cell *errs.CellError
	if errors.As(err, &cell) && cell.Name == "x" {
		cell.Name = fmt.Sprintf("the output of part %d of the Chain", index-1)
	}
	return err
}

func (l *link) fill(dst matrix.View, x block, workers int) error {
	s := l.pool.get()
	defer l.pool.put(s)
	for i := 0; i < dst.Rows; {
		z, rows, err := l.headFeatures(s, x, i, dst.Rows, workers)
		if err != nil {
			return err
		}
		if err := l.next.fill(dst.Slice(i, i+rows, 0, dst.Cols), z, workers); err != nil {
			return errs.Shift(blameInput(err, l.index), i)
		}
		i += rows
	}
	return nil
}

// headFeatures runs the head on the rows of x from first on, and says how many it took.
// Dense features are made for all n rows at once, and sparse ones until they fill a few MiB.
func (l *link) headFeatures(s *scratch, x block, first, n, workers int) (z block, rows int, err error) {
	if !l.head.Sparse {
		z.dense = matrix.Reuse(&s.output, n, l.head.out)
		return z, n, l.head.fill(z.dense, x, workers)
	}
	const maxEntries = 1 << 18
	s.sparse.Reset(l.head.out)
	for ; first+rows < n; rows++ {
		if s.sparse.Len() >= maxEntries {
			break
		}
		s.entries, err = l.head.sparseRow(s.entries[:0], x.row(first+rows, &s.row))
		if err != nil {
			return z, 0, errs.Shift(err, first+rows)
		}
		s.sparse.AppendRow(s.entries)
	}
	return block{sparse: &s.sparse}, rows, nil
}

func (l *link) sparseRow(dst []matrix.Entry, x block) ([]matrix.Entry, error) {
	s := l.pool.get()
	defer l.pool.put(s)
	z, _, err := l.headFeatures(s, x, 0, 1, 1)
	if err != nil {
		return dst, err
	}
	dst, err = l.next.sparseRow(dst, z)
	return dst, blameInput(err, l.index)
}

// chainJacobian applies the chain rule, from the first part on.
func (t *tree) chainJacobian(dst matrix.View, x []float64) error {
	var total matrix.View // of the parts so far
	for i, part := range t.parts {
		own, err := part.Jacobian(nil, x)
		if err != nil {
			return blameInput(err, i)
		}
		if i > 0 {
			own, err = multiply(matrix.Of(own), total)
			if err != nil {
				return err
			}
		}
		total = matrix.Of(own)
		if i < len(t.parts)-1 {
			z := make([]float64, part.Map.OutputDim())
			if err := part.Row(z, x); err != nil {
				return blameInput(err, i)
			}
			x = z
		}
	}
	matrix.Copy(dst, total)
	return nil
}

func multiply(a, b matrix.View) (*mat.Dense, error) {
	c, err := matrix.Output(nil, a.Rows, b.Cols)
	if err == nil {
		linalg.Serial.Mul(matrix.Of(c), linalg.N(a), linalg.N(b))
	}
	return c, err
}

// chainProduct uses the last part's product. The earlier parts compute in float64.
func (t *tree) chainProduct(coef matrix.View, single bool) (maps.Product, error) {
	last := t.parts[len(t.parts)-1]
	if len(t.parts) == 1 {
		return last.Product(coef, single)
	}
	l := t.root.runner.(*link)
	if l.head.Sparse { // a product takes dense rows, which would be as wide as the head's output
		return nil, nil
	}
	p, err := last.Product(coef, single)
	if err != nil {
		return nil, err
	}
	return &linkProduct{l, p, blockRows(max(l.head.held, l.head.out))}, nil
}

type linkProduct struct {
	*link
	product maps.Product // of next
	step    int
}

func (p *linkProduct) Apply(dst, x matrix.View) error {
	s := p.pool.get()
	defer p.pool.put(s)
	for i := 0; i < x.Rows; i += p.step {
		end := min(i+p.step, x.Rows)
		z := matrix.Reuse(&s.output, end-i, p.head.out)
		err := p.head.fill(z, block{dense: x.Slice(i, end, 0, x.Cols)}, 1)
		if err == nil {
			err = blameInput(p.product.Apply(dst.Slice(i, end, 0, dst.Cols), z), p.index)
		}
		if err != nil {
			return errs.Shift(err, i)
		}
	}
	return nil
}

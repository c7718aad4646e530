// Package pipeline makes maps out of other maps, and opens saved maps of any kind.
//
// [Chain] feeds each map to the next, [Concat] sets maps side by side, and [Linear]
// picks, centres or mixes columns. An [Encoder] turns a raw table, with categories and
// missing values, into numbers that suit a kernel. The result is a map like any other: every
// learner takes it, and it is saved with the model, so serving needs no code of its own.
// [Load] opens a saved map whose type you do not know.
//
// A part may be any [rff.Transformer]. With one of your own among them, only saving and
// differentiating are [rff.ErrUnsupported].
//
// Destinations, inputs and errors follow the rules of package rff.
package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// A Map is made of other maps. It is an [rff.Transformer] and immutable. It is safe for
// concurrent use if its parts are.
//
// Pipelines nest up to 32 deep, and hold up to 4096 maps in all, counting a map each
// time that it is used; more is [rff.ErrTooLarge].
//
// Make one with [Chain], [Concat], [Linear] or [Map.UnmarshalBinary]. Using the zero
// value is [rff.ErrParameter].
type Map struct {
	*tree
	workers int
}

// The limits on a pipeline. Without the second, Chain(m, m) nested 32 deep would take
// 2^32 steps a row.
const (
	maxDepth = 32
	maxParts = 4096
)

// An operation is the way that a Map was made. The numbers are part of the saved format.
type operation int

const (
	opChain operation = iota
	opConcat
	opLinear
)

// A tree is what the copies of a Map share.
type tree struct {
	op      operation
	parts   []maps.Handle // of a Chain or Concat, as they were given
	weights []float64     // of a Concat
	linear  *linear       // of a Linear

	depth int // of nesting; 1 if no part is a Chain or a Concat
	size  int // the parts, their parts, and so on

	root stage
	pool scratchPool
}

// newTree checks the parts of a Chain or a Concat.
func newTree(op operation, parts []rff.Transformer) (*tree, error) {
	if err := errs.Count("the number of maps", len(parts)); err != nil {
		return nil, err
	}
	t := &tree{op: op, depth: 1}
	for i, part := range parts {
		if err := maps.Check(part); err != nil {
			return nil, fmt.Errorf("%w (part %d)", err, i)
		}
		t.parts = append(t.parts, maps.Of(part))
		t.size++
		if inner, ok := part.(*Map); ok {
			t.depth = max(t.depth, inner.depth+1)
			t.size += inner.size
		}
		if err := checkLimits(t.depth, t.size); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func checkLimits(depth, size int) error {
	if depth > maxDepth {
		return errs.TooLarge("the pipeline is nested more than %d deep", maxDepth)
	}
	if size > maxParts {
		return errs.TooLarge("the pipeline has more than %d parts, counting a map each time that it is used", maxParts)
	}
	return nil
}

func (m *Map) empty() bool { return m == nil || m.tree == nil }

func errEmptyMap() error {
	return errs.Parameter("the pipeline.Map is nil or a zero value; make one with Chain, Concat, Linear or UnmarshalBinary")
}

// InputDim returns d, the number of columns that the map takes.
func (m *Map) InputDim() int {
	if m.empty() {
		return 0
	}
	return m.root.in
}

// OutputDim returns F, the number of features.
func (m *Map) OutputDim() int {
	if m.empty() {
		return 0
	}
	return m.root.out
}

// Parts returns the maps that a [Chain] or a [Concat] was given, in order, and nil for a [Linear].
func (m *Map) Parts() []rff.Transformer {
	if m.empty() {
		return nil
	}
	var parts []rff.Transformer
	for _, part := range m.parts {
		parts = append(parts, part.Map)
	}
	return parts
}

// String describes the parts, and any weights but 1.
func (m *Map) String() string {
	if m.empty() {
		return "pipeline.Map(empty)"
	}
	if m.op == opLinear {
		return fmt.Sprintf("Linear(d=%d, F=%d)", m.InputDim(), m.OutputDim())
	}
	parts := make([]string, len(m.parts))
	for i, part := range m.parts {
		parts[i] = part.String()
		if m.op == opConcat && m.weights[i] != 1 {
			parts[i] = fmt.Sprintf("%g * %s", m.weights[i], parts[i])
		}
	}
	return []string{opChain: "Chain(", opConcat: "Concat("}[m.op] + strings.Join(parts, ", ") + ")"
}

// WithWorkers returns a cheap copy of the map that transforms a matrix on at most n
// goroutines, whatever its parts were set to. Below 1, the default, means GOMAXPROCS.
// The setting changes no bits of the result, and is not saved.
func (m *Map) WithWorkers(n int) *Map {
	if m == nil {
		return &Map{workers: n}
	}
	return &Map{m.tree, n}
}

// Transform writes the features of the n rows of x to the n x F matrix dst, and returns
// it. Rows go through the parts a block at a time, so the extra memory does not grow
// with n. A sparse x stays sparse until a part multiplies it, as do sparse features.
//
// Each part checks its own input, so NaN is a missing value where an [Encoder] comes
// first. Wrong sizes are [rff.ErrShape], and overlap is [rff.ErrParameter].
func (m *Map) Transform(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	src, err := matrix.Open("x", x, m.InputDim())
	if err != nil {
		return nil, err
	}
	dst, err = matrix.Output(dst, src.Rows, m.OutputDim(), src.Region())
	if err != nil {
		return nil, err
	}
	if err := m.fill(matrix.Of(dst), src); err != nil {
		return nil, err
	}
	return dst, nil
}

// fill shares blocks of rows among the workers. Those left over work within the parts.
func (m *Map) fill(dst matrix.View, src *matrix.Source) error {
	step := blockRows(m.root.held)
	if !src.InPlace() && !src.IsSparse() {
		step = src.BlockRows(step)
	}
	blocks := parallel.Blocks(src.Rows, step)
	workers := parallel.Workers(m.workers)
	across := 1
	if m.root.Concurrent {
		across = min(workers, blocks)
	}
	return parallel.For(across, blocks, func(b int) (err error) {
		s := m.pool.get()
		defer m.pool.put(s)
		i0, i1 := b*step, min((b+1)*step, src.Rows)
		var x block
		if src.IsSparse() {
			x.sparse = &s.sparse
			err = src.SparseBlock(i0, i1, x.sparse)
		} else {
			x.dense, err = src.Block(i0, i1, &s.input)
		}
		if err != nil {
			return err
		}
		return errs.Shift(m.root.fill(dst.Slice(i0, i1, 0, dst.Cols), x, workers/across), i0)
	})
}

// TransformRow is [Map.Transform] for one row. Given a dst, of length F, it allocates
// nothing and starts no goroutine, unless a part of your own does.
func (m *Map) TransformRow(dst, x []float64) ([]float64, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	dst, err := matrix.Row(dst, x, m.InputDim(), m.OutputDim())
	if err != nil {
		return nil, err
	}
	// What is passed to a part escapes to the heap, so the parts work on copies.
	s := m.pool.get()
	defer m.pool.put(s)
	in, out := matrix.Reuse(&s.input, 1, len(x)), matrix.Reuse(&s.output, 1, len(dst))
	copy(in.Data, x)
	if err := m.root.fill(out, block{dense: in}, 1); err != nil {
		return nil, err
	}
	copy(dst, out.Data)
	return dst, nil
}

// Jacobian writes the F x d matrix of derivatives ∂z_j/∂x_i at x to dst, and returns it.
// It is [rff.ErrUnsupported] if a part has no derivative, or is a type of your own.
// The other errors are those of [Map.Transform].
func (m *Map) Jacobian(dst *mat.Dense, x []float64) (*mat.Dense, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	if err := matrix.CheckRow(x, m.InputDim()); err != nil {
		return nil, err
	}
	dst, err := matrix.Output(dst, m.OutputDim(), m.InputDim(), matrix.RegionOfSlice(x))
	if err != nil {
		return nil, err
	}
	switch m.op {
	case opChain:
		err = m.chainJacobian(matrix.Of(dst), x)
	case opConcat:
		err = m.concatJacobian(matrix.Of(dst), x)
	case opLinear:
		err = m.linear.jacobian(matrix.Of(dst), x)
	}
	if err == nil {
		err = matrix.Finite("the Jacobian", 0, matrix.Of(dst))
	}
	if err != nil {
		return nil, err
	}
	return dst, nil
}

// equal reports whether two pipelines are built alike from equal parts.
func (m *Map) equal(o *Map) bool {
	switch {
	case m.tree == o.tree:
		return true
	case m.op != o.op:
		return false
	case m.op == opLinear:
		return m.linear.equal(o.linear)
	}
	return slices.Equal(m.weights, o.weights) &&
		slices.EqualFunc(m.parts, o.parts, func(a, b maps.Handle) bool { return maps.Equal(a.Map, b.Map) })
}

// scratch is the working memory of one call to one stage.
type scratch struct {
	input, output []float64
	entries       []matrix.Entry
	sparse, row   matrix.Sparse
}

// A scratchPool serves one stage, so that what it hands out is already of the right size.
type scratchPool struct{ pool sync.Pool }

func (p *scratchPool) get() *scratch {
	if s, ok := p.pool.Get().(*scratch); ok {
		return s
	}
	return new(scratch)
}

func (p *scratchPool) put(s *scratch) { p.pool.Put(s) }

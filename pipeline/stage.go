package pipeline

import (
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
)

// A stage is a map as a pipeline runs it. Stages form a tree, whose leaves are the maps
// that are not pipelines, and pass blocks of rows to each other without further checks.
type stage struct {
	in, out int
	held    int // the most columns of a dense block that it holds on the way
	maps.Traits
	runner
}

type runner interface {
	// fill sets dst to the features of x, on at most the given number of goroutines.
	fill(dst matrix.View, x block, workers int) error
}

// A sparseRunner is the runner of a stage with the trait Sparse.
type sparseRunner interface {
	// sparseRow appends the nonzero features of the one row of x to dst, in the order of their columns.
	sparseRow(dst []matrix.Entry, x block) ([]matrix.Entry, error)
}

func (s *stage) sparseRow(dst []matrix.Entry, x block) ([]matrix.Entry, error) {
	return s.runner.(sparseRunner).sparseRow(dst, x)
}

// A block is a few rows: sparse, sorted and without repeats if that is set, and otherwise dense.
type block struct {
	dense  matrix.View
	sparse *matrix.Sparse
}

func blockOfRow(x []float64) block { return block{dense: matrix.Shaped(1, len(x), x)} }

// row returns row i as a block, which is stored in buf if it is sparse.
func (b block) row(i int, buf *matrix.Sparse) block {
	if b.sparse == nil {
		return blockOfRow(b.dense.Row(i))
	}
	_, cols := b.sparse.Dims()
	buf.Reset(cols)
	buf.AppendRow(b.sparse.Row(i))
	return block{sparse: buf}
}

// blockRows is the number of rows in a block of some width: about 1 MiB, which stays in
// cache, or else enough rows to pay for reading a part's weights, but at most 16 MiB.
func blockRows(cols int) int {
	const tile = 6 // the rows that the SIMD tile takes at once
	cols = max(cols, 1)
	rows := min(max((1<<17)/cols, 8*tile), 56*tile, (1<<21)/cols)
	return max(rows-rows%tile, 1)
}

// stageOf returns the stage that runs a part.
func stageOf(part maps.Handle) stage {
	if inner, ok := part.Map.(*Map); ok {
		return inner.root
	}
	return stage{in: part.Map.InputDim(), out: part.Map.OutputDim(), Traits: part.Traits, runner: &leaf{m: part.WithWorkers(1)}}
}

// A leaf runs a map that is not a pipeline.
type leaf struct {
	m    maps.Handle // on one goroutine
	pool scratchPool
}

func (l *leaf) fill(dst matrix.View, x block, workers int) error {
	m := l.m
	if workers > 1 {
		m = m.WithWorkers(workers)
	}
	switch {
	case x.sparse != nil && workers > 1:
		return m.Transform(dst, x.sparse)
	case x.sparse != nil:
		s := l.pool.get()
		defer l.pool.put(s)
		return m.FromSparse(dst, x.sparse, &s.input)
	case dst.Rows == 1:
		return m.Row(dst.Row(0), x.dense.Row(0))
	}
	return m.Block(dst, x.dense)
}

func (l *leaf) sparseRow(dst []matrix.Entry, x block) ([]matrix.Entry, error) {
	if x.sparse == nil {
		return l.m.SparseRow(dst, x.dense.Row(0))
	}
	s := l.pool.get()
	defer l.pool.put(s)
	row := matrix.Reuse(&s.input, 1, l.m.Map.InputDim()).Data
	x.sparse.Scatter(row, 0)
	return l.m.SparseRow(dst, row)
}

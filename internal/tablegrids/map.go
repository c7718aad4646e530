package tablegrids

import (
	"fmt"
	"math"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/grids"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/table"
)

// A Map gives a row one feature in each grid, for the cell that it falls in, if that cell has a
// number. NaN is a missing value. A Map is immutable, and safe for concurrent use.
type Map struct {
	*layout
	workers int
}

// A layout is what the copies of a Map share.
type layout struct {
	inputs int
	axes   []Axis
	grids  []Grid
	cells  grids.Cells

	terms []term // of the keys
	pool  sync.Pool
}

type scratch struct {
	reader    table.Reader
	positions []uint32
	keys      []uint64
	cells     []int32
}

// New returns the map for rows of so many inputs, and keeps its arguments. The axes are in the order of their columns.
func New(inputs int, axes []Axis, list []Grid, cells grids.Cells) *Map {
	l := &layout{inputs: inputs, axes: axes, grids: list, cells: cells}
	for k, grid := range list {
		l.terms = appendKeyTerms(l.terms, grid, k)
	}
	l.pool.New = func() any { return l.newScratch() }
	return &Map{layout: l}
}

func (l *layout) newScratch() *scratch {
	return &scratch{positions: make([]uint32, len(l.axes)), keys: make([]uint64, len(l.grids)), cells: make([]int32, len(l.grids))}
}

// find returns the number of the cell that holds a checked row in each grid, or grids.None.
func (l *layout) find(s *scratch, x []float64) []int32 {
	l.place(s.positions, x)
	keys := s.keys
	sumTerms(keys, l.terms, s.positions)
	for k, sum := range keys {
		keys[k] = grids.Key(sum)
	}
	l.cells.Find(s.cells, keys)
	return s.cells
}

func (l *layout) place(positions []uint32, x []float64) {
	for a := range l.axes {
		positions[a] = l.axes[a].Position(x[l.axes[a].Column])
	}
}

func (m *Map) empty() bool { return m == nil || m.layout == nil }

func errEmptyMap() error { return errs.Parameter("the map of a table's grids is nil or a zero value") }

// InputDim returns the number of columns of the table.
func (m *Map) InputDim() int {
	if m.empty() {
		return 0
	}
	return m.inputs
}

// OutputDim returns the number of cells in all the grids.
func (m *Map) OutputDim() int {
	if m.empty() {
		return 0
	}
	return len(m.cells.Keys)
}

// Value is that of every nonzero feature: 1 over the root of the number of grids.
func (m *Map) Value() float64 { return 1 / math.Sqrt(float64(len(m.grids))) }

// String gives the sizes.
func (m *Map) String() string {
	if m.empty() {
		return "Grids(empty)"
	}
	return fmt.Sprintf("Grids(%d grids, d=%d, F=%d)", len(m.grids), m.InputDim(), m.OutputDim())
}

// Jacobian is an error that tells a user how to get a model with one.
func (m *Map) Jacobian(*mat.Dense, []float64) (*mat.Dense, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	return nil, errs.Unsupported("a model with grids has no Jacobian; train it with TrainOptions.Smooth")
}

// WithWorkers returns a cheap copy of the map that transforms a matrix on at most n goroutines.
func (m *Map) WithWorkers(n int) *Map {
	if m == nil {
		return &Map{workers: n}
	}
	return &Map{m.layout, n}
}

// Transform writes the features of the rows of x to dst, and returns it. Nearly all are 0.
func (m *Map) Transform(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	const valuesPerTask = 1 << 17
	if m.empty() {
		return nil, errEmptyMap()
	}
	src, err := matrix.Open("x", x, m.inputs)
	if err != nil {
		return nil, err
	}
	dst, err = matrix.Output(dst, src.Rows, m.OutputDim(), src.Region())
	if err != nil {
		return nil, err
	}
	step := max(1, valuesPerTask/m.OutputDim())
	err = parallel.For(parallel.Workers(m.workers), parallel.Blocks(src.Rows, step), func(task int) error {
		s := m.pool.Get().(*scratch)
		defer m.pool.Put(s)
		for i := task * step; i < min((task+1)*step, src.Rows); i++ {
			row, _, err := s.reader.Row(src, i)
			if err != nil {
				return err
			}
			m.scatter(dst.RawRowView(i), m.find(s, row))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return dst, nil
}

// TransformRow is [Map.Transform] for one row. Given a dst it allocates nothing.
func (m *Map) TransformRow(dst, x []float64) ([]float64, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	dst, err := matrix.Row(dst, x, m.inputs, m.OutputDim())
	if err != nil {
		return nil, err
	}
	if err := table.Check(0, x); err != nil {
		return nil, err
	}
	s := m.pool.Get().(*scratch)
	defer m.pool.Put(s)
	m.scatter(dst, m.find(s, x))
	return dst, nil
}

func (m *Map) scatter(dst []float64, cells []int32) {
	clear(dst)
	value := m.Value()
	for _, cell := range cells {
		if cell != grids.None {
			dst[cell] = value
		}
	}
}

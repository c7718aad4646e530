package grids

import (
	"sync"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// A Table is some Grids with the numbers of some of their cells. It is immutable.
type Table struct {
	Grids
	Cells
	pool sync.Pool
}

// NewTable joins grids and their cells.
func NewTable(g Grids, cells Cells) *Table {
	t := &Table{Grids: g, Cells: cells}
	t.pool.New = func() any { return &scratch{keys: make([]uint64, g.Count()), cells: make([]int32, g.Count())} }
	return t
}

type scratch struct {
	reader
	keys  []uint64
	cells []int32
}

// find returns the number of the cell in each grid that holds some coordinates, or None.
func (t *Table) find(s *scratch, coordinates []matrix.Entry) []int32 {
	t.keys(s.keys, 0, coordinates)
	t.Find(s.cells, s.keys)
	return s.cells
}

// Row checks x, which has the right length, and passes visit the number of its cell in each
// grid, or None. It allocates nothing, and visit may not keep the cells.
func (t *Table) Row(x []float64, visit func(cells []int32)) (err error) {
	s := t.pool.Get().(*scratch)
	defer t.pool.Put(s)
	s.row, err = t.appendCoordinates(s.row[:0], 0, x)
	if err != nil {
		return err
	}
	visit(t.find(s, s.row))
	return nil
}

// EachRow is Row for all the rows of src, in any order, on up to the given number of goroutines.
func (t *Table) EachRow(src *matrix.Source, workers int, visit func(i int, cells []int32)) error {
	step := blockRows(src, t.Count(), 256)
	workers = parallel.ForWork(workers, 200*float64(src.Rows)*float64(t.Count()))
	return parallel.For(workers, parallel.Blocks(src.Rows, step), func(b int) error {
		s := t.pool.Get().(*scratch)
		defer t.pool.Put(s)
		i0, i1 := b*step, min((b+1)*step, src.Rows)
		if err := s.read(&t.Grids, src, i0, i1); err != nil {
			return err
		}
		for i := i0; i < i1; i++ {
			visit(i, t.find(s, s.rows.Row(i-i0)))
		}
		return nil
	})
}

package grids

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/rff/rff/internal/hugepage"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// A Table numbers some cells of its Grids: grid by grid, and within a grid in the order
// of their keys. It is immutable, and takes 12 bytes a cell.
//
// Keys are uniform, so a grid with c cells is cut into c buckets of about one key each, and
// a search starts at its bucket's first. A cell's number is just its place in Keys.
type Table struct {
	Grids
	Keys  []uint64
	First []int32 // grid k has the cells [First[k], First[k+1]), at least one

	starts []int32 // at First[k] + b, the first cell of grid k in bucket b or later
	pool   sync.Pool
}

// None stands for a cell that is not in the table.
const None = -1

// padding is how far a search may read past the last key.
const padding = 3

// NewKeys returns room for n keys that NewTable can keep without a copy. It is on huge
// pages, since searches land all over it.
func NewKeys(n int) []uint64 { return hugepage.Make[uint64](n + padding)[:n] }

// NewTable indexes keys, which it keeps.
func NewTable(g Grids, keys []uint64, first []int32) *Table {
	t := &Table{Grids: g, Keys: slices.Grow(keys, padding), First: first, starts: hugepage.Make[int32](len(keys))}
	t.pool.New = func() any { return &scratch{keys: make([]uint64, g.Count()), cells: make([]int32, g.Count())} }
	for k := range g.Count() {
		cell, end := first[k], first[k+1]
		starts := t.starts[cell:end]
		for b := range starts {
			for cell < end && bucket(keys[cell], len(starts)) < b {
				cell++
			}
			starts[b] = cell
		}
	}
	return t
}

type scratch struct {
	reader
	keys  []uint64
	cells []int32
}

// find returns the number of the cell in each grid that holds some coordinates, or None.
//
// The table is usually past the caches. So each step is made for all the grids in turn, with
// no branch to mispredict, which lets the CPU wait for many reads at once.
func (t *Table) find(s *scratch, coordinates []matrix.Entry) []int32 {
	t.keys(s.keys, 0, coordinates)
	cells, first, ends := s.cells[:len(s.keys)], t.First[:len(s.keys)], t.First[1:][:len(s.keys)]
	for k, key := range s.keys {
		cells[k] = t.starts[int(first[k])+bucket(key, int(ends[k]-first[k]))]
	}
	padded := t.Keys[:len(t.Keys)+padding]
	for k, key := range s.keys {
		next := (*[padding]uint64)(padded[cells[k]:])
		a, b, c := less(next[0], key), less(next[1], key), less(next[2], key)
		cells[k] += int32(a + a&b + a&b&c)
	}
	for k, key := range s.keys {
		cell, end := cells[k], ends[k]
		for cell < end && padded[cell] < key { // in a long bucket
			cell++
		}
		if cells[k] = cell; cell >= end || padded[cell] != key {
			cells[k] = None
		}
	}
	return cells
}

// less is 1 if a < b, and otherwise 0.
func less(a, b uint64) uint64 {
	_, borrow := bits.Sub64(a, b, 0)
	return borrow
}

// Row checks x, which has the right length, and passes visit the number of its cell in each
// grid, or None. It allocates nothing, and visit may not keep the cells.
func (t *Table) Row(x []float64, visit func(cells []int32)) (err error) {
	s := t.pool.Get().(*scratch)
	defer t.pool.Put(s)
	if s.row, err = t.appendCoordinates(s.row[:0], 0, x); err == nil {
		visit(t.find(s, s.row))
	}
	return err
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

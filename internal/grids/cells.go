package grids

import (
	"math/bits"
	"slices"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/simd"
)

// Cells numbers some cells of some grids: grid by grid, and within a grid in the order
// of their keys. It is immutable, and takes 12 bytes a cell.
//
// Keys are uniform, so a grid with c cells is cut into c buckets of about one key each, and
// a search starts at its bucket's first. A cell's number is just its place in Keys.
type Cells struct {
	Keys  []uint64
	First []int32 // grid k has the cells [First[k], First[k+1]), at least one

	starts []int32 // at First[k] + b, the first cell of grid k in bucket b or later
}

// None stands for a cell that has no number.
const None = -1

// padding is how far a search may read past the last key.
const padding = 3

// NewKeys returns room for n keys that NewCells can keep without a copy. It is on huge
// pages, since searches land all over it.
func NewKeys(n int) []uint64 { return simd.Make[uint64](n + padding)[:n] }

// NewCells indexes keys, which it keeps.
func NewCells(keys []uint64, first []int32) Cells {
	c := Cells{Keys: slices.Grow(keys, padding), First: first, starts: simd.Make[int32](len(keys))}
	for k := range len(first) - 1 {
		cell, end := first[k], first[k+1]
		starts := c.starts[cell:end]
		for b := range starts {
			for cell < end && bucket(keys[cell], len(starts)) < b {
				cell++
			}
			starts[b] = cell
		}
	}
	return c
}

// Find sets cells[k] to the number of the cell of grid k that has keys[k], or to None.
func (c *Cells) Find(cells []int32, keys []uint64) { c.FindAmong(cells, keys, c.First, c.First[1:]) }

// FindAmong is Find for the grids whose cells are [first[k], ends[k]).
//
// The keys are usually past the caches. So each step is made for all the grids in turn, with
// no branch to mispredict, which lets the CPU wait for many reads at once.
func (c *Cells) FindAmong(cells []int32, keys []uint64, first, ends []int32) {
	cells = cells[:len(keys)]
	first = first[:len(keys)]
	ends = ends[:len(keys)]
	for k, key := range keys {
		cells[k] = c.starts[int(first[k])+bucket(key, int(ends[k]-first[k]))]
	}
	padded := c.Keys[:len(c.Keys)+padding]
	for k, key := range keys {
		next := (*[padding]uint64)(padded[cells[k]:])
		one, two, three := less(next[0], key), less(next[1], key), less(next[2], key)
		cells[k] += int32(one + one&two + one&two&three)
	}
	for k, key := range keys {
		cell, end := cells[k], ends[k]
		for cell < end && padded[cell] < key { // in a long bucket
			cell++
		}
		if cell >= end || padded[cell] != key {
			cell = None
		}
		cells[k] = cell
	}
}

// FindIn is Find for one grid.
func (c *Cells) FindIn(grid int, key uint64) int32 {
	first, end := c.First[grid], c.First[grid+1]
	cell := c.starts[int(first)+bucket(key, int(end-first))]
	for cell < end && c.Keys[cell] < key {
		cell++
	}
	if cell == end || c.Keys[cell] != key {
		return None
	}
	return cell
}

// less is 1 if a < b, and otherwise 0.
func less(a, b uint64) uint64 {
	_, borrow := bits.Sub64(a, b, 0)
	return borrow
}

// Write saves the number of cells in each grid, and then the keys.
func (c *Cells) Write(w *envelope.Writer) {
	w.Grow(8 * (len(c.First) + len(c.Keys)))
	for k := range len(c.First) - 1 {
		w.Int(int64(c.First[k+1] - c.First[k]))
	}
	for _, key := range c.Keys {
		w.Int(int64(key))
	}
}

// ReadCells reads what Write wrote for count grids. A fault is left in the reader.
func ReadCells(r *envelope.Reader, count int) Cells {
	if !r.Has(count, 1) {
		return Cells{}
	}
	first := make([]int32, count+1)
	for k := range count {
		first[k+1] = first[k] + int32(r.Int("the number of cells", 1, MaxCells-int(first[k])))
	}
	if !r.Has(int(first[count]), 1) {
		return Cells{}
	}
	keys := NewKeys(int(first[count]))
	for k := range count {
		var previous uint64
		for cell := first[k]; cell < first[k+1]; cell++ {
			keys[cell] = uint64(r.Int64())
			r.Require(keys[cell] > previous, "the cells are out of order")
			previous = keys[cell]
		}
	}
	return NewCells(keys, first)
}

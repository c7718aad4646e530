package binned

import (
	"context"

	"github.com/rff/rff/internal/grids"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
	"github.com/rff/rff/internal/tablegrids"
)

// A cell is a feature if it has leastRows training rows. In a grid of one cut it may have one
// fewer, so that a code counts from its first row. Where that leaves too many cells, they need more rows.
const leastRows = 2

// gridsPerBlock is as many cell numbers as fill a cache line.
const gridsPerBlock = 16

// A design is the cell of every row in every grid of a member.
//
// The number of a grid stands for all of its cells that are not features. The features follow, grid by grid.
type design struct {
	grids []weightedGrid
	cells []int32 // row by row

	keys  []uint64  // of each number
	first []int32   // grid k has the features [first[k], first[k+1])
	self  []float32 // for each row, the weight of the grids in which it has a feature: its kernel with itself
}

func (d *design) row(i int32) []int32 { return d.cells[int(i)*len(d.grids):][:len(d.grids)] }

// newDesign makes features of the cells of the rows outside a fold.
func (s *sample) newDesign(r job.Run, list []weightedGrid, fold int) (*design, error) {
	d := &design{grids: list, cells: simd.Make[int32](s.rows() * len(list))}
	return d, s.fill(r, d, fold)
}

// fill is newDesign in the memory of a design, which is most of a fit's.
func (s *sample) fill(r job.Run, d *design, fold int) error {
	b := &builder{sample: s, design: d, fold: fold, room: s.cellRoom() / s.Members}
	for range s.workersFor(r, gridsPerBlock) {
		b.finders = append(b.finders, b.newFinder())
	}
	if err := b.build(r.Ctx, leastRows); err != nil {
		return err
	}
	least := b.leastThatFits()
	if least == leastRows {
		return nil
	}
	return b.build(r.Ctx, least)
}

// workersFor returns as many as are worth starting for the cells of all rows in so many grids.
func (s *sample) workersFor(r job.Run, grids int) int {
	const cellCost = 64 // the multiply-adds that take as long as finding a cell, or adding to it
	return min(parallel.ForWork(r.Workers, cellCost*float64(grids*s.rows())), grids)
}

// cellRoom is the number of cells that a model has room for, each with its key and coefficients.
func (s *sample) cellRoom() int {
	const word, framing = 8, 1024
	const gridWords = 2 + 3*maxCuts
	bytes := maxModelBytes - framing - s.Members*s.Max*gridWords*word
	for _, a := range s.axes {
		bytes -= (3 + len(a.Knots) + len(a.Positions)) * word
	}
	return bytes / ((1 + s.SavedOutputs) * word)
}

// A builder fills a design.
type builder struct {
	*sample
	*design
	fold    int
	room    int // for features
	finders []*finder
}

// A finder is the scratch space of one worker.
type finder struct {
	*builder
	sums  []uint64
	slots []int32 // a hash table of places in found, plus 1
	found []foundCell

	// withSupport counts the cells of its grids that would be features up to each least number of rows.
	withSupport []int32
}

func (b *builder) newFinder() *finder {
	n := b.rows()
	return &finder{builder: b, sums: make([]uint64, n), slots: make([]int32, powerOfTwo(2*n)), withSupport: make([]int32, n+2)}
}

// A foundCell is one of the grid in hand.
type foundCell struct {
	sum        uint64 // of its bins
	slot       int32
	rows, rank int32
}

// noRank is that of a cell which is not a feature. The features of a grid have ranks from 0.
const noRank = -1

// build numbers the cells that have so many rows. If there is no room for them, only leastThatFits is of use afterwards.
func (b *builder) build(ctx context.Context, least int) error {
	b.keys = make([]uint64, len(b.grids))
	b.first = []int32{int32(len(b.grids))}
	b.self = make([]float32, b.rows())

	n, workers := b.rows(), len(b.finders)
	ranks := make([]int32, gridsPerBlock*n)
	for lo := 0; lo < len(b.grids); lo += gridsPerBlock {
		keys := make([][]uint64, min(gridsPerBlock, len(b.grids)-lo))
		err := parallel.ForWorker(workers, len(keys), func(worker, k int) error {
			keys[k] = b.finders[worker].rank(ranks[k*n:][:n], b.grids[lo+k].Grid, least)
			return ctx.Err()
		})
		if err != nil {
			return err
		}
		for _, ofGrid := range keys {
			if len(b.keys)-len(b.grids)+len(ofGrid) <= b.room {
				b.keys = append(b.keys, ofGrid...)
			}
			b.first = append(b.first, int32(len(b.keys)))
		}
		parallel.Each(workers, n, rowsPerCheck, func(from, to int) { b.number(ranks, lo, lo+len(keys), from, to) })
	}
	return nil
}

// number sets the cells of the rows [from, to) in the grids [lo, hi), given the ranks of all rows in each of those.
func (b *builder) number(ranks []int32, lo, hi, from, to int) {
	self, width := b.self[from:to], len(b.grids)
	for k := lo; k < hi; k++ {
		first, weight := b.first[k], float32(b.grids[k].weight)
		cells := b.cells[from*width+k:]
		for i, rank := range ranks[(k-lo)*b.rows()+from:][:len(self)] {
			cells[i*width] = int32(k)
			if rank != noRank {
				cells[i*width] = first + rank
				self[i] += weight
			}
		}
	}
}

// findCells lists the cells of a grid in found, and sets places to that of each row.
func (f *finder) findCells(places []int32, grid tablegrids.Grid) {
	sumBins(f.sums, grid, f.positions)
	slots, found := f.slots, f.found[:0]
	shift := slotShift(len(slots)) & 63
	for i, sum := range f.sums {
		slot := int(scatter(sum) >> shift)
		for slots[slot] != 0 && found[slots[slot]-1].sum != sum {
			slot = (slot + 1) & (len(slots) - 1)
		}
		if slots[slot] == 0 {
			found = append(found, foundCell{sum: sum, slot: int32(slot)})
			slots[slot] = int32(len(found))
		}
		places[i] = slots[slot] - 1
		if int(f.foldOf[i]) != f.fold {
			found[places[i]].rows++
		}
	}
	for _, cell := range found {
		slots[cell.slot] = 0
	}
	f.found = found
}

// rank returns the keys of a grid's cells that have so many rows, and sets ranks to that of each row's cell.
func (f *finder) rank(ranks []int32, grid tablegrids.Grid, least int) (keys []uint64) {
	f.findCells(ranks, grid)
	found := f.found
	for place := range found {
		cell := &found[place]
		support := int(cell.rows)
		if len(grid) == 1 {
			support++
		}
		f.withSupport[support]++
		cell.rank = noRank
		if support >= least {
			cell.rank = int32(len(keys))
			keys = append(keys, grids.Key(cell.sum))
		}
	}
	for i, place := range ranks {
		ranks[i] = found[place].rank
	}
	return keys
}

// leastThatFits returns, after one build, the least number of rows for which there is room for all the features.
func (b *builder) leastThatFits() int {
	features := 0
	for support := b.rows() + 1; support >= leastRows; support-- {
		for _, f := range b.finders {
			features += int(f.withSupport[support])
		}
		if features > b.room {
			return support + 1
		}
	}
	return leastRows
}

package binned

import (
	"context"

	"github.com/rff/rff/internal/grids"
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
func (s *sample) newDesign(ctx context.Context, list []weightedGrid, fold int) (*design, error) {
	d := &design{grids: list, cells: simd.Make[int32](s.rows() * len(list))}
	return d, s.fill(ctx, d, fold)
}

// fill is newDesign in the memory of a design, which is most of a fit's.
func (s *sample) fill(ctx context.Context, d *design, fold int) error {
	b := &builder{
		sample: s,
		design: d,
		fold:   fold,
		room:   s.cellRoom() / s.Members,
		sums:   make([]uint64, s.rows()),
		slots:  make([]int32, powerOfTwo(2*s.rows())),
	}
	if err := b.build(ctx, leastRows); err != nil {
		return err
	}
	least := b.leastThatFits()
	if least == leastRows {
		return nil
	}
	return b.build(ctx, least)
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
	fold int
	room int // for features

	// withSupport counts the cells of all the grids that would be features up to each least number of rows.
	withSupport []int

	sums  []uint64
	slots []int32 // a hash table of places in found, plus 1
	found []foundCell
}

// A foundCell is one of the grid in hand.
type foundCell struct {
	sum          uint64 // of its bins
	slot         int32
	rows, number int32
}

// build numbers the cells that have so many rows, for as long as there is room.
func (b *builder) build(ctx context.Context, least int) error {
	b.keys = make([]uint64, len(b.grids))
	b.first = []int32{int32(len(b.grids))}
	b.self = make([]float32, b.rows())
	b.withSupport = make([]int, b.rows()+2)

	n := b.rows()
	block := make([]int32, gridsPerBlock*n)
	for lo := 0; lo < len(b.grids); lo += gridsPerBlock {
		hi := min(lo+gridsPerBlock, len(b.grids))
		for k := lo; k < hi; k++ {
			if err := ctx.Err(); err != nil {
				return err
			}
			cells := block[(k-lo)*n:][:n]
			b.findCells(cells, b.grids[k].Grid)
			b.number(cells, k, least)
		}
		for i := range n {
			row := b.row(int32(i))[lo:hi]
			for k := range row {
				row[k] = block[k*n+i]
			}
		}
	}
	return nil
}

// findCells lists the cells of a grid in found, and sets places to that of each row.
func (b *builder) findCells(places []int32, grid tablegrids.Grid) {
	sumBins(b.sums, grid, b.positions)
	slots, found := b.slots, b.found[:0]
	shift := slotShift(len(slots)) & 63
	for i, sum := range b.sums {
		slot := int(scatter(sum) >> shift)
		for slots[slot] != 0 && found[slots[slot]-1].sum != sum {
			slot = (slot + 1) & (len(slots) - 1)
		}
		if slots[slot] == 0 {
			found = append(found, foundCell{sum: sum, slot: int32(slot)})
			slots[slot] = int32(len(found))
		}
		places[i] = slots[slot] - 1
		if int(b.foldOf[i]) != b.fold {
			found[places[i]].rows++
		}
	}
	for _, cell := range found {
		slots[cell.slot] = 0
	}
	b.found = found
}

// number replaces the places of the k-th grid's cells by their numbers.
func (b *builder) number(cells []int32, k, least int) {
	weights := make([]float32, len(b.found))
	for place := range b.found {
		cell := &b.found[place]
		support := int(cell.rows)
		if len(b.grids[k].Grid) == 1 {
			support++
		}
		b.withSupport[support]++
		cell.number = int32(k)
		if support >= least && len(b.keys)-len(b.grids) < b.room {
			cell.number = int32(len(b.keys))
			b.keys = append(b.keys, grids.Key(cell.sum))
			weights[place] = float32(b.grids[k].weight)
		}
	}
	b.first = append(b.first, int32(len(b.keys)))
	for i, place := range cells {
		cells[i] = b.found[place].number
		b.self[i] += weights[place]
	}
}

// leastThatFits returns the least number of rows for which there is room for all the features.
func (b *builder) leastThatFits() int {
	features := 0
	for support := len(b.withSupport) - 1; support >= leastRows; support-- {
		features += b.withSupport[support]
		if features > b.room {
			return support + 1
		}
	}
	return leastRows
}

package tablegrids

import (
	"cmp"
	"slices"

	"github.com/rff/rff/internal/grids"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
	"github.com/rff/rff/internal/table"
)

// A grid gets a directory if that has at most slotsPerCell slots for each of its numbered cells, and spareSlots.
const slotsPerCell, spareSlots = 8, 2048

// A product adds up what each of a row's cells gives to the outputs.
//
// Searching for keys would take most of its time. So a grid with few enough combinations of bins has
// a directory, with the cell of each. Those grids have the first sums of terms, and the others follow.
type product struct {
	*layout
	terms []term

	directory []int32
	starts    []int // of each grid's directory

	first, ends []int32 // of the cells of each grid without one

	// shares has a row for each cell, so that its outputs share a cache line. Before
	// those it has a row of zeros for grids.None, which saves a branch.
	shares matrix.View
}

func (m *Map) product(coef matrix.View, single bool) (maps.Product, error) {
	if single {
		return nil, nil
	}
	rows := 1 + coef.Cols
	p := &product{layout: m.layout, shares: matrix.Shaped(rows, coef.Rows, simd.Make[float64](rows*coef.Rows))}
	value := m.Value()
	for k := range coef.Rows {
		for cell, c := range coef.Row(k) {
			p.shares.Row(cell - grids.None)[k] = value * c
		}
	}

	var searched []int
	for k := range p.grids {
		if p.suitsDirectory(k) {
			p.addDirectory(k)
		} else {
			searched = append(searched, k)
		}
	}
	p.directory = append(simd.Make[int32](len(p.directory))[:0], p.directory...) // on huge pages, like the shares
	for i, k := range searched {
		p.terms = appendKeyTerms(p.terms, p.grids[k], len(p.starts)+i)
		p.first = append(p.first, p.cells.First[k])
		p.ends = append(p.ends, p.cells.First[k+1])
	}
	// Neighbours then add to different sums, and need not wait for each other.
	slices.SortStableFunc(p.terms, func(a, b term) int { return cmp.Compare(a.axis, b.axis) })
	return p, nil
}

// binsOf returns how many bins a cut has, and the index of the last, which for a number is the missing value's.
// The others are numbered from 0.
func (l *layout) binsOf(cut Cut) (count, last uint64) {
	axis := &l.axes[cut.Axis]
	if axis.Categorical() {
		last = cut.Bin(uint32(FirstCode + len(axis.Knots) - 1))
		return last + 1, last
	}
	return cut.Bin(Span) + 2, cut.Bin(missingNumber)
}

func (p *product) suitsDirectory(k int) bool {
	slots := 1.0
	for _, cut := range p.grids[k] {
		count, _ := p.binsOf(cut)
		slots *= float64(count)
	}
	return slots <= slotsPerCell*float64(p.cells.First[k+1]-p.cells.First[k])+spareSlots
}

func (p *product) addDirectory(k int) {
	sums := []uint64{0} // behind the key of each slot, for the cuts so far
	for _, cut := range p.grids[k] {
		count, last := p.binsOf(cut)
		p.terms = append(p.terms, newTerm(cut, uint32(count-1), uint64(len(sums)), len(p.starts)))
		var longer []uint64
		for bin := range count {
			index := bin
			if bin == count-1 {
				index = last
			}
			for _, sum := range sums {
				longer = append(longer, sum+index*grids.Multiplier(cut.Axis))
			}
		}
		sums = longer
	}
	p.starts = append(p.starts, len(p.directory))
	for _, sum := range sums {
		p.directory = append(p.directory, p.cells.FindIn(k, grids.Key(sum)))
	}
}

func (p *product) Apply(dst, x matrix.View) error {
	s := p.pool.Get().(*scratch)
	defer p.pool.Put(s)
	for i := range x.Rows {
		if err := table.Check(i, x.Row(i)); err != nil {
			return err
		}
		p.sumShares(dst.Row(i), p.findUnordered(s, x.Row(i)))
	}
	return nil
}

// findUnordered is find, with the grids in the product's order.
func (p *product) findUnordered(s *scratch, x []float64) []int32 {
	p.place(s.positions, x)
	sums, cells, directory := s.keys, s.cells, p.directory
	sumTerms(sums, p.terms, s.positions)
	for k, start := range p.starts {
		cells[k] = directory[start+int(sums[k])]
	}
	keys := sums[len(p.starts):]
	for k, sum := range keys {
		keys[k] = grids.Key(sum)
	}
	p.cells.FindAmong(cells[len(p.starts):], keys, p.first, p.ends)
	return cells
}

// sumShares takes the outputs four at a time, in registers, and then the rest.
func (p *product) sumShares(out []float64, cells []int32) {
	const lanes = 4
	shares, stride := p.shares.Data, p.shares.Stride
	for ; len(out) >= lanes; out = out[lanes:] {
		var a, b, c, d float64
		for _, cell := range cells {
			at := int(cell-grids.None) * stride
			part := (*[lanes]float64)(shares[at : at+lanes])
			a += part[0]
			b += part[1]
			c += part[2]
			d += part[3]
		}
		*(*[lanes]float64)(out) = [lanes]float64{a, b, c, d}
		shares = shares[lanes:]
	}
	for k := range out {
		sum := 0.0
		for _, cell := range cells {
			sum += shares[int(cell-grids.None)*stride+k]
		}
		out[k] = sum
	}
}

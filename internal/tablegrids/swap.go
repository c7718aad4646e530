package tablegrids

import "github.com/rff/rff/internal/grids"

// A Swapper finds the cells that a row moves to when one column takes its value from
// another row. It looks only at the grids that cut that column.
type Swapper struct {
	*layout
	cutsOf map[int][]term // by column
}

// A Pair is a row placed in the grids, and another that lends it values.
type Pair struct {
	own    *scratch
	sums   []uint64 // behind the keys of own
	others []uint32 // positions
}

// NewSwapper returns one for the map.
func (m *Map) NewSwapper() *Swapper {
	s := &Swapper{m.layout, map[int][]term{}}
	for _, t := range m.terms {
		column := m.axes[t.axis].Column
		s.cutsOf[column] = append(s.cutsOf[column], t)
	}
	return s
}

// NewPair returns room for two rows.
func (s *Swapper) NewPair() *Pair {
	return &Pair{s.newScratch(), make([]uint64, len(s.grids)), make([]uint32, len(s.axes))}
}

// SetOwn places a checked row, and returns its cell in each grid, or grids.None.
func (s *Swapper) SetOwn(p *Pair, x []float64) []int32 {
	cells := s.find(p.own, x)
	sumTerms(p.sums, s.terms, p.own.positions)
	return cells
}

// SetOther takes the checked row that lends its values.
func (s *Swapper) SetOther(p *Pair, x []float64) { s.place(p.others, x) }

// Swap visits each cell that the own row leaves, with the one that it enters. Either may be grids.None.
func (s *Swapper) Swap(p *Pair, column int, visit func(from, to int32)) {
	for _, t := range s.cutsOf[column] {
		from, to := t.at(p.own.positions), t.at(p.others)
		if from != to {
			key := grids.Key(p.sums[t.sum] + to - from)
			visit(p.own.cells[t.sum], s.cells.FindIn(int(t.sum), key))
		}
	}
}

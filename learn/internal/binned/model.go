package binned

import (
	"cmp"
	"slices"

	"github.com/rff/rff/internal/grids"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/tablegrids"
)

// A Model gives outputs, without the prior, as the sum of the rows of Shares for a row's cells.
type Model struct {
	Map    *tablegrids.Map
	Shares matrix.View // cells x outputs
}

// A keptGrid is one of a fit's that has features.
type keptGrid struct {
	fit    *fit
	lo, hi int32 // its features in the fit
}

// newModel returns the mean of some fits' best solutions, or nil if no cell had enough rows.
func (s *sample) newModel(fits []*fit, workers int) *Model {
	var kept []keptGrid
	var list []tablegrids.Grid
	first := []int32{0}
	for _, f := range fits {
		for k, grid := range f.grids {
			if f.first[k] < f.first[k+1] {
				kept = append(kept, keptGrid{f, f.first[k], f.first[k+1]})
				list = append(list, grid.Grid)
				first = append(first, first[len(first)-1]+f.first[k+1]-f.first[k])
			}
		}
	}
	if len(list) == 0 {
		return nil
	}

	keys := grids.NewKeys(int(first[len(list)]))
	shares := matrix.New(len(keys), s.outputs)
	parallel.Each(workers, len(kept), 1, func(g, _ int) {
		f := kept[g].fit
		for i, cell := range kept[g].byKey() {
			at := int(first[g]) + i
			keys[at] = cell.key
			for k := range s.outputs {
				shares.Row(at)[k] = float64(f.best.coef[int(cell.number)*f.stride+k]) / float64(len(fits))
			}
		}
	})
	return &Model{tablegrids.New(s.Rows.Source.Cols, s.axes, list, grids.NewCells(keys, first)), shares}
}

type keyedCell struct {
	key    uint64
	number int32
}

// byKey returns the grid's features in the order that a map has them.
func (g keptGrid) byKey() []keyedCell {
	cells := make([]keyedCell, 0, g.hi-g.lo)
	for number := g.lo; number < g.hi; number++ {
		cells = append(cells, keyedCell{key: g.fit.keys[number], number: number})
	}
	slices.SortFunc(cells, func(a, b keyedCell) int { return cmp.Compare(a.key, b.key) })
	return cells
}

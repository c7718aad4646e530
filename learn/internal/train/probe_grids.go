package train

import (
	"github.com/rff/rff/internal/grids"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/tablegrids"
)

// A gridProbe has what one fold's grids add to the scores of some rows, each of which is paired with another.
type gridProbe struct {
	weights []float64
	shares  matrix.View
	swapper *tablegrids.Swapper
	pairs   []*tablegrids.Pair
	scores  matrix.View
}

// wholeTable stands for a fold where the grids of all rows are meant.
const wholeTable = -1

// probe returns one with room for so many pairs, or nil if there are no grids.
func (b *blend) probe(fold, pairs int) *gridProbe {
	if b == nil {
		return nil
	}
	model := b.Model
	if fold != wholeTable {
		model = b.OfFold[fold]
	}
	g := &gridProbe{weights: b.ofGrids, shares: model.Shares, swapper: model.Map.NewSwapper(), scores: matrix.New(pairs, len(b.ofGrids))}
	for range pairs {
		g.pairs = append(g.pairs, g.swapper.NewPair())
	}
	return g
}

// setOwn takes the i-th pair's own row, and sets its scores.
func (g *gridProbe) setOwn(i int, values []float64) {
	scores := g.scores.Row(i)
	clear(scores)
	for _, cell := range g.swapper.SetOwn(g.pairs[i], values) {
		g.add(scores, cell, 1)
	}
}

// swapped sets scores to those of the i-th pair's own row with one column from the other, and reports whether it changes any cell.
func (g *gridProbe) swapped(scores []float64, i, column int) (moved bool) {
	copy(scores, g.scores.Row(i))
	g.swapper.Swap(g.pairs[i], column, func(from, to int32) {
		g.add(scores, from, -1)
		g.add(scores, to, 1)
		moved = true
	})
	return moved
}

func (g *gridProbe) add(scores []float64, cell int32, sign float64) {
	if cell == grids.None {
		return
	}
	for k, share := range g.shares.Row(int(cell)) {
		scores[k] += sign * g.weights[k] * share
	}
}

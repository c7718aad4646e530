package design

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// Statistics are gathered in rounds. In each, workers first compute and centre groups of rows, and then
// multiply them by tiles. The cuts follow from the sizes alone, so the number of workers changes no bits.

const (
	// groupRows are enough to pay for reading the map's parameters, and few enough to stay in cache.
	groupRows = 96
	// roundGroups are two for each of 16 workers.
	roundGroups = 32
	roundRows   = roundGroups * groupRows
)

// rowsInGroup is groupRows, or more of rows so narrow that a call of the map would be much of their time.
func rowsInGroup(width int) int {
	const narrow, together = 192, 4
	if width <= narrow {
		return together * groupRows
	}
	return groupRows
}

// Statistics returns those of the data, in one pass.
func (d Data) Statistics(r job.Run) (*Statistics, error) {
	if err := CheckStatistics(d.Cols, d.Targets.Cols); err != nil {
		return nil, err
	}
	s := NewStatistics(d.Cols, d.Targets.Cols)
	return s, s.gather(r, d, Exact)
}

func (s *Statistics) gather(r job.Run, d Data, p Precision) error {
	for first := 0; first < d.Rows; first += roundRows {
		if err := r.Report("accumulate", first, d.Rows); err != nil {
			return err
		}
		if err := s.addRound(r, r.Ctx, d, first, p); err != nil {
			return err
		}
	}
	return r.Report("accumulate", d.Rows, d.Rows)
}

// A round is some rows, in groups that are each centred on their own mean.
type round struct {
	Data
	first, rows, groupRows int

	centred linalg.Panels // the rows, then a row for each group, and one for the round

	// For each group: its weight, its heaviest row, its mean less that row, and its targets' sums of squares.
	weights                   []float64
	origins, offsets, squares matrix.View
}

// addRound takes in the round of rows from first on. It changes nothing until all have been checked, and from then on only changing can cancel it.
func (s *Statistics) addRound(r job.Run, changing context.Context, d Data, first int, p Precision) error {
	own := scratchPool.Get().(*scratch)
	defer scratchPool.Put(own)
	width := d.Cols + d.Targets.Cols
	g := &round{Data: d, first: first, rows: min(roundRows, d.Rows-first), groupRows: rowsInGroup(width)}
	groups := parallel.Blocks(g.rows, g.groupRows)
	if groups > 1 {
		g.Features = d.Serial()
	}
	g.centred = linalg.NewPanels(g.rows+groups+1, width, p == Rough)
	defer g.centred.Release()
	g.weights = make([]float64, groups)
	g.origins, g.offsets = matrix.Reuse(&own.input, groups, width), matrix.Reuse(&own.features, groups+1, width)
	g.squares = matrix.New(groups, s.Targets)
	err := parallel.For(d.workers(r), groups, func(group int) error {
		if err := r.Ctx.Err(); err != nil {
			return err
		}
		return g.centreGroup(group)
	})
	if err := cmp.Or(err, r.Ctx.Err()); err != nil {
		return err
	}

	s.Rows += int64(g.rows)
	total, heaviest := weigh(g.weights, groups)
	if total == 0 {
		return nil
	}
	// What the groups' own centring has left out is the spread of their means, which are centred as rows are.
	origin := g.origins.Row(heaviest)
	for group := range groups {
		simd.AddDifference(g.offsets.Row(group), g.offsets.Row(group), 1, g.origins.Row(group), origin)
		floats.Add(s.Squares, g.squares.Row(group))
	}
	zeros := matrix.Reuse(&own.row, 1, width).Data
	clear(zeros)
	centre(g.offsets, zeros, g.weights, total)
	s.restate(g.offsets.Row(groups), origin, total)
	s.moveMean(g.offsets.Row(groups), total)
	addSquares(s.Squares, g.offsets)
	g.centred.Set(g.rows, g.offsets)
	g.centred.AddGram(linalg.Engine{Ctx: changing, Workers: r.Workers}, s.Cross)
	return nil
}

func (g *round) centreGroup(group int) error {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	lo := group * g.groupRows
	rows := min(g.groupRows, g.rows-lo)
	withSpare := matrix.Padded(&s.features, rows+1, g.origins.Cols)
	block := withSpare.Slice(0, rows, 0, withSpare.Cols)
	if err := g.FillRows(block, g.first+lo); err != nil {
		return err
	}
	var weights []float64
	if g.Weights != nil {
		weights = g.Weights[g.first+lo:]
	}
	total, heaviest := weigh(weights, rows)
	g.weights[group] = total
	copy(g.origins.Row(group), block.Row(heaviest))
	if total > 0 {
		centre(withSpare, g.origins.Row(group), weights, total)
	} else {
		clear(withSpare.Data)
	}
	copy(g.offsets.Row(group), withSpare.Row(rows))
	addSquares(g.squares.Row(group), block)
	g.centred.Set(lo, block)
	return nil
}

package binned

import (
	"cmp"
	"math"
	"slices"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/table"
	"github.com/rff/rff/internal/tablegrids"
)

const (
	// maxAxes is as many columns as the grids have cuts to go round.
	maxAxes = 256
	// The columns are read so many values at a time.
	valuesPerPass = 1 << 22

	// A curve has a knot at least every knotStep positions, or else at both ends of a longer jump.
	knotStep = tablegrids.Span / 128

	// The categories have equal shares of evenCodes. One with more codes than its share also takes
	// what is left of spareCodes. Together those fill a quarter of maxModelBytes.
	evenCodes, spareCodes = 1 << 18, 1 << 18
)

// A column is what the draws know of an axis.
type column struct {
	importance float64
	distinct   int // values, not counting a missing one
}

// A tally is the distinct values of a column, rising, and the rows that have each.
type tally struct {
	values  []float64
	counts  []int
	missing int
}

// fitAxes makes an axis of each column that can part the rows, and places them on it.
func (s *sample) fitAxes(r job.Run) error {
	columns := mostImportant(s.Columns)
	budget := newCodeBudget(columns)
	var buf []float64
	for batch := range slices.Chunk(columns, valuesPerPass/s.rows()) {
		values := matrix.Reuse(&buf, len(batch), s.rows())
		if err := s.read(r, values, batch); err != nil {
			return err
		}
		tallies := make([]tally, len(batch))
		err := parallel.For(r.Workers, len(batch), func(j int) error {
			tallies[j] = newTally(values.Row(j))
			return r.Ctx.Err()
		})
		if err != nil {
			return err
		}

		first := len(s.axes)
		var kept [][]float64
		for j, c := range batch {
			if !tallies[j].useful(c.Categorical) {
				continue
			}
			kept = append(kept, values.Row(j))
			s.axes = append(s.axes, tallies[j].axis(c, budget))
			s.columns = append(s.columns, column{c.Importance, len(tallies[j].values)})
			s.positions = append(s.positions, make([]uint32, s.rows()))
		}
		err = parallel.For(r.Workers, len(kept), func(j int) error {
			axis, positions := &s.axes[first+j], s.positions[first+j]
			for row, v := range kept[j] {
				positions[row] = axis.Position(v)
			}
			return r.Ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// mostImportant returns up to maxAxes columns, in their order.
func mostImportant(columns []Column) []Column {
	ranked := slices.Clone(columns)
	slices.SortStableFunc(ranked, func(a, b Column) int { return cmp.Compare(b.Importance, a.Importance) })
	ranked = ranked[:min(len(ranked), maxAxes)]
	slices.SortFunc(ranked, func(a, b Column) int { return a.Index - b.Index })
	return ranked
}

// read sets each row of dst to one of some columns.
func (s *sample) read(r job.Run, dst matrix.View, columns []Column) error {
	rows := table.Rows{Source: s.Rows.Source, Kept: make([]int, s.rows())}
	for i, source := range s.sources {
		rows.Kept[i] = s.Rows.Index(source)
	}
	var indexes []int
	for _, c := range columns {
		indexes = append(indexes, c.Index)
	}
	return rows.ReadColumns(r.Ctx, r.Workers, dst, indexes, 0)
}

func newTally(values []float64) tally {
	sorted := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	slices.Sort(sorted)
	t := tally{missing: len(values) - len(sorted)}
	for i, v := range sorted {
		if i == 0 || v != sorted[i-1] {
			t.values = append(t.values, v)
			t.counts = append(t.counts, 0)
		}
		t.counts[len(t.counts)-1]++
	}
	return t
}

// useful reports whether a column parts some rows, and keeps some together.
func (t tally) useful(categorical bool) bool {
	switch {
	case len(t.values) == 0:
		return false
	case t.missing > 0:
		return true
	}
	return len(t.values) > 1 && (!categorical || slices.Max(t.counts) > 1)
}

// axis treats a number that has one value, if it is not missing, as a category.
func (t tally) axis(c Column, budget *codeBudget) tablegrids.Axis {
	if c.Categorical || len(t.values) == 1 {
		return tablegrids.Axis{Column: c.Index, Knots: t.commonest(budget.take(len(t.values)))}
	}
	axis := tablegrids.Axis{Column: c.Index}
	curve := t.curve()
	for k, v := range t.values {
		isEnd := k == 0 || k == len(curve)-1
		if isEnd || curve[k+1]-axis.Positions[len(axis.Positions)-1] > knotStep {
			axis.Knots = append(axis.Knots, v)
			axis.Positions = append(axis.Positions, curve[k])
		}
	}
	return axis
}

// curve returns the position of each value. It is the mean of three scales: the rank among the rows,
// which puts cuts where the rows are; the rank among the distinct values, which
// leaves room beside a common one; and the value itself, which spreads out a long tail.
func (t tally) curve() []uint32 {
	last := len(t.values) - 1
	ranks := make([]float64, len(t.values))
	for k := 1; k <= last; k++ {
		ranks[k] = ranks[k-1] + float64(t.counts[k-1]+t.counts[k])/2
	}
	whole := table.Column{Knots: []float64{t.values[0], t.values[last]}}
	positions := make([]uint32, len(t.values))
	for k, v := range t.values {
		_, along := whole.Locate(v)
		positions[k] = uint32(tablegrids.Span * (ranks[k]/ranks[last] + float64(k)/float64(last) + along) / 3)
	}
	return positions
}

// commonest returns so many of the values, rising.
func (t tally) commonest(count int) []float64 {
	if count == len(t.values) {
		return t.values
	}
	order := matrix.Indexes(len(t.values))
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(t.counts[b]-t.counts[a], a-b) })
	codes := make([]float64, count)
	for i, k := range order[:count] {
		codes[i] = t.values[k]
	}
	slices.Sort(codes)
	return codes
}

// A codeBudget shares out the codes that a model has room for.
type codeBudget struct{ share, spare int }

func newCodeBudget(columns []Column) *codeBudget {
	categories := 0
	for _, c := range columns {
		if c.Categorical {
			categories++
		}
	}
	return &codeBudget{share: evenCodes / max(categories, 1), spare: spareCodes}
}

// take returns how many of its codes a column may keep.
func (b *codeBudget) take(codes int) int {
	kept := min(codes, b.share+b.spare)
	b.spare -= max(kept-b.share, 0)
	return kept
}

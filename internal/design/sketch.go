package design

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/random"
)

// Sketch estimates the Statistics of dense features from about size rows, each the sum of
// several rows of [Z 1] with random signs (the CountSketch of Clarkson and Woodruff, 2013).
// Unlike a sample it misses no direction: its ZᵀZ is within a factor of about
// (1 ± sqrt(F/size))² of the true one in every direction.
func (f *Features) Sketch(r job.Run, size int, p Precision) (*Statistics, error) {
	groups := min(parallel.Blocks(size, groupRows), f.blocks())
	rows := parallel.Blocks(size, groups) // in a group
	gram, serial := matrix.New(f.Cols+1, f.Cols+1), f.Serial()
	for first := 0; first < groups; first += roundGroups {
		count := min(roundGroups, groups-first)
		panels := linalg.NewPanels(count*rows, f.Cols+1, p == Rough)
		err := parallel.For(f.workers(r), count, func(g int) error {
			s := scratchPool.Get().(*scratch)
			defer scratchPool.Put(s)
			sums := matrix.Padded(&s.scores, rows, f.Cols+1)
			if err := serial.sketchGroup(r, s, sums, first+g, groups); err != nil {
				return err
			}
			panels.Set(g*rows, sums)
			return nil
		})
		if err == nil {
			panels.AddGram(r.Engine, gram)
			err = r.Ctx.Err()
		}
		panels.Release()
		if err != nil {
			return nil, err
		}
	}
	// Eliminating the column of ones centres the rest.
	sums := gram.Row(f.Cols)[:f.Cols]
	weight := max(gram.Row(f.Cols)[f.Cols], f.TotalWeight()/16) // signs can cancel
	mean := floats.ScaleTo(make([]float64, f.Cols), 1/weight, sums)
	parallel.Each(parallel.ForWork(r.Workers, 4*float64(len(gram.Data))), f.Cols, 64, func(lo, hi int) {
		for j := lo; j < hi; j++ {
			floats.AddScaled(gram.Row(j)[:j+1], -mean[j], sums[:j+1])
		}
	})
	cross := gram.Slice(0, f.Cols, 0, f.Cols)
	return &Statistics{Features: f.Cols, Rows: int64(f.Rows), Weight: weight, Origin: mean, Offset: make([]float64, f.Cols), Cross: cross}, nil
}

// sketchGroup deals the rows of every groups-th block among the sums. So rows that are added are far apart, should the input be sorted.
func (f *Features) sketchGroup(r job.Run, s *scratch, sums matrix.View, group, groups int) error {
	clear(sums.Data)
	rnd := random.Seeded(uint64(group))
	next := 0
	for b := group; b < f.blocks(); b += groups {
		if err := r.Ctx.Err(); err != nil {
			return err
		}
		z, err := f.block(s, b)
		if err != nil {
			return err
		}
		first := b * f.passRows()
		for i := first; i < min(first+f.passRows(), f.Rows); i++ {
			if factor := math.Copysign(math.Sqrt(f.Weight(i)), rnd.Float64()-0.5); factor != 0 {
				sum := sums.Row(next % sums.Rows)
				z.(dense).addRow(sum[:f.Cols], i-first, factor)
				sum[f.Cols] += factor
				next++
			}
		}
	}
	if f.single {
		for i := range sums.Rows {
			floats.AddScaled(sums.Row(i)[:f.Cols], -sums.Row(i)[f.Cols], f.Origin)
		}
	}
	return nil
}

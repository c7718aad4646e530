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

// rowAdder is a dense block.
type rowAdder interface {
	// addRow adds factor times row i to dst.
	addRow(dst []float64, i int, factor float64)
}

// Sketch estimates the Statistics of dense features from about size rows, each the sum of
// several rows of [Z 1] with random signs (the CountSketch of Clarkson and Woodruff, 2013).
// Unlike a sample it misses no direction: its ZᵀZ is within a factor of about
// (1 ± sqrt(F/size))² of the true one in every direction.
func (f *Features) Sketch(r job.Run, size int) (*Statistics, error) {
	const slabRows = 512
	slabs := min(parallel.Blocks(size, slabRows), f.blocks())
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	var buf []float64
	gram := matrix.New(f.Cols+1, f.Cols+1)
	slab := matrix.Padded(&buf, parallel.Blocks(size, slabs), f.Cols+1)
	rnd := random.Seeded(0)
	for first := range slabs {
		clear(slab.Data)
		next := 0
		for b := first; b < f.blocks(); b += slabs { // so rows that are added are far apart, should the input be sorted
			z, err := f.block(s, f.Map, b)
			if err != nil {
				return nil, err
			}
			for i := b * f.passRows(); i < min((b+1)*f.passRows(), f.Rows); i++ {
				if factor := math.Copysign(math.Sqrt(f.Weight(i)), rnd.Float64()-0.5); factor != 0 {
					sum := slab.Row(next % slab.Rows)
					z.(rowAdder).addRow(sum[:f.Cols], i-b*f.passRows(), factor)
					sum[f.Cols] += factor
					next++
				}
			}
		}
		if used := min(next, slab.Rows); used > 0 {
			rows := slab.Slice(0, used, 0, slab.Cols)
			r.MulAddLower(gram, 1, linalg.T(rows), linalg.N(rows))
		}
		if err := r.Ctx.Err(); err != nil {
			return nil, err
		}
	}
	// Eliminating the column of ones centres the rest.
	sums := gram.Row(f.Cols)[:f.Cols]
	weight := max(gram.Row(f.Cols)[f.Cols], f.TotalWeight()/16) // signs can cancel
	mean := floats.ScaleTo(make([]float64, f.Cols), 1/weight, sums)
	for j, m := range mean {
		floats.AddScaled(gram.Row(j)[:j+1], -m, sums[:j+1])
	}
	cross := gram.Slice(0, f.Cols, 0, f.Cols)
	return &Statistics{Features: f.Cols, Rows: int64(f.Rows), Weight: weight, Origin: mean, Offset: make([]float64, f.Cols), Cross: cross}, nil
}

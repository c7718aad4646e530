package design

import (
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// Scores visits Z coefᵀ in blocks of rows, concurrently if the map allows, for
// prediction. product is the map's for coef, so most maps store no features.
func (f *Features) Scores(product maps.Product, coef matrix.View, workers int, visit func(first int, scores matrix.View) error) error {
	// Blocks are whole tiles, and numerous enough to share unless that would make them small.
	const unit, blocks, mostRows = 24, 16, 384
	step := min(mostRows, unit*parallel.Blocks(f.Rows, blocks*unit), BlockRows(coef.Rows))
	// A product takes dense rows, and a dense map is quicker on sparse ones as they are.
	stored := f.Input.IsSparse() && !f.Map.Sparse
	m := f.Map
	switch {
	case stored:
		step = min(step, BlockRows(f.Cols))
		m = m.WithWorkers(1)
	case !f.Input.InPlace():
		step = f.Input.BlockRows(step)
	}
	cost := float64(f.Cols) * float64(f.Input.Cols+coef.Rows)
	workers = parallel.ForWork(workers, float64(f.Rows)*cost)
	if !f.Map.Concurrent {
		workers = 1
	}
	return parallel.For(workers, parallel.Blocks(f.Rows, step), func(b int) error {
		s := scratchPool.Get().(*scratch)
		defer scratchPool.Put(s)
		first := b * step
		scores := matrix.Reuse(&s.scores, min(step, f.Rows-first), coef.Rows)
		if stored {
			z := matrix.Reuse(&s.features, scores.Rows, f.Cols)
			if err := f.compute(s, m, z, first); err != nil {
				return err
			}
			linalg.Serial.Mul(scores, linalg.N(z), linalg.T(coef))
			return visit(first, scores)
		}
		x, err := f.denseInput(s, first, first+scores.Rows)
		if err != nil {
			return err
		}
		if err := product.Apply(scores, x); err != nil {
			return f.renumber(err, first)
		}
		return visit(first, scores)
	})
}

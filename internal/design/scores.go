package design

import (
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// Scores visits Z coefᵀ in blocks of rows, concurrently if the map allows, for
// prediction. product is the map's for coef, so most maps store no features.
func (f *Features) Scores(product maps.Product, coef matrix.View, workers int, visit func(first int, scores matrix.View) error) error {
	step := min(384, 24*parallel.Blocks(f.Rows, 16*24), BlockRows(coef.Rows))
	// A product takes dense rows, and a dense map is quicker on sparse ones as they are.
	stored, m := f.Input.IsSparse() && !f.Map.Sparse, f.Map
	switch {
	case stored:
		step, m = min(step, BlockRows(f.Cols)), m.WithWorkers(1)
	case !f.Input.InPlace():
		step = f.Input.BlockRows(step)
	}
	cost := float64(f.Cols) * float64(f.Input.Cols+coef.Rows)
	if workers = parallel.ForWork(workers, float64(f.Rows)*cost); !f.Map.Concurrent {
		workers = 1
	}
	return parallel.For(workers, parallel.Blocks(f.Rows, step), func(b int) error {
		s := scratchPool.Get().(*scratch)
		defer scratchPool.Put(s)
		first := b * step
		scores := matrix.Reuse(&s.scores, min(step, f.Rows-first), coef.Rows)
		var err error
		if stored {
			z := matrix.Reuse(&s.features, scores.Rows, f.Cols)
			if err = f.compute(s, m, z, first); err == nil {
				denseBlock{z}.mul(scores, coef)
			}
		} else {
			var x matrix.View
			if x, err = f.denseInput(s, first, first+scores.Rows); err == nil {
				err = f.renumber(product.Apply(scores, x), first)
			}
		}
		if err != nil {
			return err
		}
		return visit(first, scores)
	})
}

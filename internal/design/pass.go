package design

import (
	"math/bits"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// MaxParts is the most parts that a Pass divides the blocks into.
const MaxParts = 64

// NewParameters returns zeros for a linear model: a row for each output, which holds
// its coefficients and then its intercept.
func (f *Features) NewParameters(outputs int) matrix.View { return matrix.New(outputs, f.Cols+1) }

// CheckParameters refuses a model of which a solver could not hold a few copies.
func (f *Features) CheckParameters(outputs int) error {
	if !limit.Fits(outputs, f.Cols, 8, 2*limit.Frequencies) {
		return errs.TooLarge("a model of %d features and %d outputs has more than %d coefficients",
			f.Cols, outputs, limit.Most(2*limit.Frequencies, 8))
	}
	return nil
}

// Split returns copies of the coefficients and intercepts in parameters, for the map's own features.
func (f *Features) Split(parameters matrix.View) (coef matrix.View, intercepts []float64) {
	coef = matrix.Clone(parameters.Slice(0, parameters.Rows, 0, f.Cols))
	intercepts = make([]float64, parameters.Rows)
	for k := range intercepts {
		intercepts[k] = parameters.Row(k)[f.Cols]
		if f.Origin != nil {
			intercepts[k] -= floats.Dot(coef.Row(k), f.Origin)
		}
	}
	return coef, intercepts
}

// parts is how many sums a Pass keeps. It follows from the sizes alone, so that the
// number of workers changes no bits.
func (f *Features) parts(outputs int) int {
	const elements = 1 << 21 // of all the sums: 16 MiB
	affordable := max(2, min(MaxParts, elements/outputs/f.Cols, f.blocks()))
	return min(1<<(bits.Len(uint(affordable))-1), f.blocks())
}

var sumPool = sync.Pool{New: func() any { return new([]float64) }}

// Pass multiplies by [Z 1] from both sides while each block is in cache, which is one
// step of any iterative solver. It computes the scores [Z 1] parametersᵀ, lets visit
// replace them by some u, and sets sum to uᵀ[Z 1]. Without parameters, visit fills in u;
// without a sum, it just sees the scores. The Weights are visit's to apply.
//
// Different parts are visited concurrently, and the blocks of one part in order.
func (f *Features) Pass(r job.Run, sum, parameters matrix.View, visit func(part, first int, scores matrix.View)) error {
	if f.Device != nil {
		return f.Device.Pass(r, f, sum, parameters, visit)
	}
	outputs := max(sum.Rows, parameters.Rows)
	parts := f.parts(outputs)
	m := f.Map.WithWorkers(1)
	workers := f.workers(r)
	if f.keptBlocks() == f.blocks() {
		workers = parallel.ForWork(r.Workers, 16*float64(f.Rows)*float64(min(f.Cols, 1024)))
	}
	buf := sumPool.Get().(*[]float64)
	defer sumPool.Put(buf)
	sums := matrix.Reuse(buf, parts, sum.Rows*sum.Cols)

	err := parallel.For(workers, parts, func(part int) error {
		s := scratchPool.Get().(*scratch)
		defer scratchPool.Put(s)
		partial := matrix.Shaped(sum.Rows, sum.Cols, sums.Row(part))
		clear(partial.Data)
		for b := part; b < f.blocks(); b += parts {
			if err := r.Ctx.Err(); err != nil {
				return err
			}
			z, err := f.block(s, m, b)
			if err != nil {
				return err
			}
			first := b * f.passRows()
			scores := matrix.Reuse(&s.scores, min(f.passRows(), f.Rows-first), outputs)
			if parameters.Rows > 0 {
				z.mul(scores, parameters)
				for i := range scores.Rows {
					for k := range outputs {
						scores.Row(i)[k] += parameters.Row(k)[f.Cols]
					}
				}
			}
			visit(part, first, scores)
			if sum.Rows > 0 {
				z.mulTransposed(partial, scores)
				for i := range scores.Rows {
					for k, u := range scores.Row(i) {
						partial.Row(k)[f.Cols] += u
					}
				}
			}
		}
		return r.Ctx.Err()
	})
	clear(sum.Data)
	for part := range parts {
		floats.Add(sum.Data, sums.Row(part))
	}
	return err
}

// ColumnMoments returns the weighted mean of each feature, and its weighted sum of
// squares about that mean: the diagonal of the centred ZᵀZ.
func (f *Features) ColumnMoments(r job.Run) (mean, squares []float64, err error) {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	f = f.Reweighted(f.Weights)
	f.single = false
	mean, squares = make([]float64, f.Cols), make([]float64, f.Cols)
	for b := range f.blocks() {
		if err := r.Ctx.Err(); err != nil {
			return nil, nil, err
		}
		z, err := f.block(s, f.Map, b)
		if err != nil {
			return nil, nil, err
		}
		first := b * f.passRows()
		z.(moments).addMoments(mean, squares, func(i int) float64 { return f.Weight(first + i) })
	}
	total := f.TotalWeight()
	for j, sum := range mean {
		mean[j] = sum / total
		squares[j] = max(0, squares[j]-sum*mean[j])
	}
	return mean, squares, r.Ctx.Err()
}

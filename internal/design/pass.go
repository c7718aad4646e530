package design

import (
	"math/bits"
	"slices"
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

// parts is how many sums of so many rows a Pass keeps. It follows from the sizes alone, so that the
// number of workers changes no bits.
func (f *Features) parts(outputs int) int {
	const (
		denseElements, sparseElements = 1 << 23, 1 << 21 // of all the sums: 64 and 16 MiB
		leastRows                     = 160              // in a part, which pay for clearing its sum and adding it up
	)
	affordable := sparseElements / outputs / f.Cols
	if !f.Map.Sparse {
		affordable = min(denseElements/outputs/f.Cols, f.Rows/leastRows)
	}
	affordable = max(2, min(MaxParts, affordable, f.blocks()))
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
	outputs := max(sum.Rows, parameters.Rows)
	coef := f.prepare(parameters)
	return f.sumBlocks(r, sum, func(s *scratch, part, first int, z block, partial matrix.View) {
		scores := matrix.Reuse(&s.scores, min(f.passRows(), f.Rows-first), outputs)
		if parameters.Rows > 0 {
			z.mul(s, scores, coef)
			for i := range scores.Rows {
				floats.Add(scores.Row(i), coef.intercepts)
			}
		}
		visit(part, first, scores)
		if sum.Rows > 0 {
			z.mulTransposed(s, partial, scores)
			for i := range scores.Rows {
				for k, u := range scores.Row(i) {
					partial.Row(k)[f.Cols] += u
				}
			}
		}
	})
}

// sumBlocks lets add take each block into the sum of its part, and sets sum to the total. It may be the zero View.
func (f *Features) sumBlocks(r job.Run, sum matrix.View, add func(s *scratch, part, first int, z block, partial matrix.View)) error {
	parts := f.parts(max(1, sum.Rows))
	workers := f.workers(r)
	if f.keptBlocks() == f.blocks() {
		workers = parallel.ForWork(r.Workers, 16*float64(f.Rows)*float64(min(f.Cols, 1024)))
	}
	buf := sumPool.Get().(*[]float64)
	defer sumPool.Put(buf)
	sums := matrix.Reuse(buf, parts, sum.Rows*sum.Cols)
	f = f.Serial()
	err := parallel.For(workers, parts, func(part int) error {
		s := scratchPool.Get().(*scratch)
		defer scratchPool.Put(s)
		partial := matrix.Shaped(sum.Rows, sum.Cols, sums.Row(part))
		clear(partial.Data)
		for b := part; b < f.blocks(); b += parts {
			if err := r.Ctx.Err(); err != nil {
				return err
			}
			z, err := f.block(s, b)
			if err != nil {
				return err
			}
			add(s, part, b*f.passRows(), z, partial)
		}
		return r.Ctx.Err()
	})
	const stretch = 2048 // elements of the sum, for a task
	parallel.Each(parallel.ForWork(r.Workers, 8*float64(len(sums.Data))), sums.Cols, stretch, func(lo, hi int) {
		clear(sum.Data[lo:hi])
		for part := range parts {
			floats.Add(sum.Data[lo:hi], sums.Row(part)[lo:hi])
		}
	})
	return err
}

// ColumnMoments returns the weighted mean of each feature, and its weighted sum of
// squares about that mean: the diagonal of the centred ZᵀZ.
func (f *Features) ColumnMoments(r job.Run) (mean, squares []float64, err error) {
	sums := matrix.New(2, f.Cols)
	err = f.sumBlocks(r, sums, func(s *scratch, _, first int, z block, partial matrix.View) {
		z.addMoments(s, partial.Row(0), partial.Row(1), func(i int) float64 { return f.Weight(first + i) })
	})
	mean, squares = sums.Row(0), sums.Row(1)
	total := f.TotalWeight()
	for j, sum := range mean {
		mean[j] = sum / total
		squares[j] = max(0, squares[j]-sum*mean[j])
	}
	return slices.Clip(mean), squares, err
}

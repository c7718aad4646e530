package landmark

import (
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// kMeans moves the centres by a few of Lloyd's steps. Rows go to the
// landmark that is nearest by the kernel's own distance, which respects the scale of each column.
func kMeans(e linalg.Engine, k *kernel.Kernel, centres, sample matrix.View) error {
	const steps = 3 // the first gains nine tenths of what five do
	screen := newScreen(e, k, sample)
	for range steps {
		nearest, err := screen.assign(e, k.Against(centres), sample)
		if err != nil {
			return err
		}
		// A task owns some centres, and looks through all the rows for theirs.
		workers := parallel.ForWork(e.Workers, meanStepCost*float64(sample.Rows)*float64(sample.Cols))
		parallel.Each(workers, centres.Rows, parallel.Blocks(centres.Rows, workers), func(lo, hi int) {
			moveToMeans(centres, lo, hi, sample, nearest)
		})
	}
	return nil
}

// meanStepCost is the time of a running mean's step, in the multiply-adds of a product.
const meanStepCost = 32

// moveToMeans moves each centre from lo to hi to the mean of the rows that it is nearest to, if there are any.
func moveToMeans(centres matrix.View, lo, hi int, sample matrix.View, nearest []int) {
	counts := make([]float64, hi-lo)
	for i, c := range nearest {
		if c < lo || c >= hi {
			continue
		}
		centre := centres.Row(c)
		counts[c-lo]++
		if counts[c-lo] == 1 {
			copy(centre, sample.Row(i))
		}
		share := 1 / counts[c-lo]
		for j, v := range sample.Row(i) { // a running mean, in which equal values stay exact
			centre[j] += float64(v*share) - float64(centre[j]*share)
		}
	}
}

// assign finds for each row the centre c with the least k(c, c) - 2 k(x, c). It gives
// -1 if their kernel is 0, as it is for a row that is too far from them all to tell.
func assign(e linalg.Engine, centres kernel.Columns, x matrix.View) ([]int, error) {
	count := centres.Rows.Rows
	nearest, sizes := make([]int, x.Rows), make([]float64, count)
	if err := centres.Kernel.Diagonal(sizes, centres.Rows); err != nil {
		return nil, err
	}
	return nearest, centres.Kernel.EachBlock(e, x.Rows, count, 0, func(lo, hi int) error {
		s := scratchPool.Get().(*scratch)
		defer scratchPool.Put(s)
		values := matrix.Padded(&s.values, hi-lo, count)
		err := centres.Fill(values, x.Slice(lo, hi, 0, x.Cols))
		for i := range values.Rows {
			nearest[lo+i] = nearestOf(values.Row(i), sizes)
		}
		return err
	})
}

// nearestOf is assign for one row, given its kernel with each centre, and that of each centre with itself.
func nearestOf(values, sizes []float64) int {
	sizes = sizes[:len(values)]
	best, bestValue, bestSize := 0, values[0], sizes[0]
	for c, v := range values {
		if 2*(v-bestValue) > sizes[c]-bestSize {
			best, bestValue, bestSize = c, v, sizes[c]
		}
	}
	if bestValue == 0 {
		return -1
	}
	return best
}

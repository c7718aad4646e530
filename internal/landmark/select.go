package landmark

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
)

// Select returns a basis of at most the given size for the rows of x, which must
// be finite. It returns nil, and no error, if the kernel is 0 on them all.
//
// Randomly pivoted Cholesky picks rows of a sample. It finds outlying rows and the
// rank, whatever the kernel. Steps of k-means then move the landmarks to the middle
// of the rows that they serve, and are kept if the sample is better explained.
func Select(e linalg.Engine, k *kernel.Kernel, x *matrix.Source, most int, rnd *rand.Rand) (*Basis, error) {
	if x.Rows <= most {
		rows, err := x.Copy()
		if err != nil {
			return nil, err
		}
		return New(e, k, rows)
	}
	sample, err := x.Gather(sampleOf(x.Rows, most, x.Cols, rnd))
	if err != nil {
		return nil, err
	}
	chosen, err := randomPivots(e, k, sample, most, rnd)
	if err != nil {
		return nil, err
	}
	// The last pivots of a sample that is spanned are as small as the errors in the kernel.
	// With more rows to choose from, New finds better ones, and sees where to stop.
	count := len(chosen.pivots)
	rows := gather(sample, append(chosen.pivots, random.Prefix(rnd, sample.Rows, min(most-count, 2*count+64))...))
	var b *Basis // of those rows; seldom kept, so it is made now only if their rank is in doubt
	if count < most || chosen.weakest < surePivot {
		b, err = New(e, k, rows)
		if err != nil {
			return nil, err
		}
		if b.Size() < most { // the sample is spanned, but other rows may not be
			return Grow(e, k, b, x, most, rnd)
		}
	}
	build := newOfDistinct
	if b != nil {
		build = New
	}
	// A mean of rows may be where a user's kernel is not defined. That is no fault.
	if centres := matrix.Clone(rows); kMeans(e, k, centres, sample) == nil {
		moved, err := build(e, k, centres)
		if err == nil && moved.Size() == most && explainsMore(moved, chosen) {
			return moved, e.Ctx.Err()
		}
	}
	if b != nil {
		return b, e.Ctx.Err()
	}
	return build(e, k, rows)
}

// surePivot is so far above rankTolerance that, if no pivot is less, New keeps them all in any order.
const surePivot = 1e-6

// sampleOf picks the rows that landmarks are chosen from, in rising order: 16 for
// each, or fewer if they or their features would take over 256 MiB.
func sampleOf(rows, landmarks, dim int, rnd *rand.Rand) []int {
	size := min(max(16*landmarks, 4096), int(limit.Most(1<<25, 32))/max(landmarks, dim))
	picked := random.Prefix(rnd, rows, min(rows, max(size, landmarks+landmarks/2)))
	slices.Sort(picked)
	return picked
}

// Spanned is the share of k(x, x) that a basis may miss of a row that it spans.
// It is well above the rounding in that share.
const Spanned = 1e-9

// Grow adds landmarks to b, which may be nil, from the rows of x that it does not
// span, up to the given size. The result spans b's landmarks, and is b if it adds none.
func Grow(e linalg.Engine, k *kernel.Kernel, b *Basis, x *matrix.Source, most int, rnd *rand.Rand) (*Basis, error) {
	const rounds = 8 // each finds the directions that were too rare for the last one's sample
	before := x.Rows + 1
	for range rounds {
		if b.Size() >= most {
			break
		}
		outside, err := unspanned(e, k, b, x)
		if err != nil || len(outside) == 0 || len(outside) >= before {
			return b, err
		}
		before = len(outside)
		picked := sampleOf(len(outside), most, x.Cols, rnd)
		for i, p := range picked {
			picked[i] = outside[p]
		}
		sample, err := x.Gather(picked)
		if err != nil {
			return nil, err
		}
		chosen, err := randomPivots(e, k, sample, most-b.Size(), rnd)
		if err != nil {
			return nil, err
		}
		var rows []float64
		if b != nil {
			rows = b.Landmarks().Data
		}
		rows = append(rows, gather(sample, chosen.pivots).Data...)
		if b, err = New(e, k, matrix.Shaped(len(rows)/x.Cols, x.Cols, rows)); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// unspanned lists the rows of x that b does not span.
func unspanned(e linalg.Engine, k *kernel.Kernel, b *Basis, x *matrix.Source) (outside []int, err error) {
	err = x.EachBlock(4096, func(first int, rows matrix.View) error {
		whole, missed, err := explain(e, k, b, rows)
		if err != nil {
			return errs.Shift(err, first)
		}
		for i := range missed {
			switch {
			case missed[i] > Spanned*whole[i]:
				outside = append(outside, first+i)
			case missed[i] < -whole[i]/2 && !k.BuiltIn(): // far more than rounding or quadrature explains
				return errs.Parameter("Kernel is not positive semidefinite, so no features give it: "+
					"that of row %d with itself is %.3g, but its other values imply %.3g or more", first+i, whole[i], whole[i]-missed[i])
			}
		}
		return nil
	})
	return outside, err
}

// explain returns k(x, x) for each row, and what b misses of that: k(x, x) - |z(x)|².
func explain(e linalg.Engine, k *kernel.Kernel, b *Basis, x matrix.View) (whole, missed []float64, err error) {
	whole = make([]float64, x.Rows)
	if err := k.Diagonal(whole, x); err != nil || b == nil {
		return whole, whole, err
	}
	missed = slices.Clone(whole)
	return whole, missed, b.eachBlock(e, x.Rows, func(lo, hi int) error {
		s := scratchPool.Get().(*scratch)
		defer scratchPool.Put(s)
		z := matrix.Padded(&s.values, hi-lo, b.Size())
		err := b.Block(z, x.Slice(lo, hi, 0, x.Cols))
		for i := range z.Rows {
			missed[lo+i] -= floats.Dot(z.Row(i), z.Row(i))
		}
		return errs.Shift(err, lo)
	})
}

package holdout

import (
	"context"
	"math"

	"github.com/rff/rff/internal/scale"
)

// IsPlain reports whether a uniform sample of a table's rows will do as its held-out units: if the rows have no weights, are far
// too many for copies to matter, and have no rare class or far target that a sample could miss. It needs far less memory than Find.
func IsPlain(ctx context.Context, t Table) (bool, error) {
	const rarestShare, farthestDeviations = 0.01, 10
	if t.Weights != nil {
		return false, nil
	}
	counts := map[int]float64{}
	for _, label := range t.Labels {
		counts[label]++
	}
	for _, count := range counts {
		if count < rarestShare*float64(len(t.Labels)) {
			return false, nil
		}
	}
	if isMany, err := t.hasDistinct(ctx, mostMemorised(t.Features)); !isMany || t.Labels != nil {
		return isMany, err
	}

	moments, farthest := make([]scale.Moments, t.Y.Cols), 0.0
	err := t.Y.EachRow(func(_ int, y []float64) error {
		for k, v := range y {
			moments[k].Add(v, 1)
		}
		return ctx.Err()
	})
	if err != nil {
		return false, err
	}
	err = t.Y.EachRow(func(_ int, y []float64) error {
		for k, v := range y {
			farthest = max(farthest, math.Abs(moments[k].Standardise(v)))
		}
		return ctx.Err()
	})
	return farthest <= farthestDeviations, err
}

// hasDistinct reports whether over so many rows, which have no weights, have different xs. It reads only as far as it must.
func (t Table) hasDistinct(ctx context.Context, count int) (bool, error) {
	if t.X.Rows <= count {
		return false, nil
	}
	const step = batchRows / 4 // less than a tally reads at once, to keep a search of few features small
	seen := make(map[uint64]struct{}, count+1)
	hashed := make([]distinct, step)
	for i := 0; i < t.X.Rows; i += step {
		mostPossible := len(seen) + t.X.Rows - i
		if len(seen) > count || mostPossible <= count {
			break
		}
		hashed = hashed[:min(step, t.X.Rows-i)]
		if err := t.hashRows(ctx, hashed, i); err != nil {
			return false, err
		}
		for _, row := range hashed {
			seen[row.x] = struct{}{}
		}
	}
	return len(seen) > count, nil
}

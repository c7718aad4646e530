package twosample

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/measure"
	"github.com/rff/rff/internal/random"
)

// LengthScales returns the scales of the Gaussian kernels to try, longest first. They
// come from the pooled rows without regard to their samples, which keeps the test exact.
//
// The first is the median distance. The others follow lower quantiles of the distances,
// and so reach down to the size of whatever clusters there are. Where all distances are
// alike, as in many dimensions, a short scale would see nothing but noise, and none is chosen.
func LengthScales(x, y *matrix.Source, rnd *rand.Rand) ([]float64, error) {
	distances, err := pooledDistances(x, y, rnd)
	if err != nil {
		return nil, err
	}
	if len(distances) == 0 { // every row is the same, so any scale that resolves their phases will do
		return []float64{1e300}, nil
	}
	scales := []float64{distances[len(distances)/2]}
	if math.IsInf(scales[0], 0) {
		return nil, errs.NonFinite("the distances between rows overflow; rescale the data")
	}
	const shrink, gap = 1.5, 1.6 // from a quantile to its scale; the least ratio between scales that differ usefully
	for _, share := range []int{8, 32, 128, 512} {
		if scale := distances[len(distances)/share] / shrink; scale*gap <= scales[len(scales)-1] {
			scales = append(scales, scale)
		}
	}
	return scales, nil
}

// pooledDistances returns the sorted nonzero distances within a random subsample.
func pooledDistances(x, y *matrix.Source, rnd *rand.Rand) ([]float64, error) {
	pooled := x.Rows + y.Rows
	picked := random.Prefix(rnd, pooled, min(pooled, 400, max(2, (1<<23)/x.Cols)))
	rows, buf := matrix.New(len(picked), x.Cols), []float64(nil)
	for k, i := range picked {
		src := x
		if i >= x.Rows {
			src, i = y, i-x.Rows
		}
		row, err := src.FiniteBlock(i, i+1, &buf)
		if err != nil {
			return nil, err
		}
		copy(rows.Row(k), row.Row(0))
	}
	if distances := measure.NonzeroDistances(rows); len(distances) > 0 {
		return withoutRounding(distances, rows), nil
	}
	// Nearly all rows are equal. Use the distances from that row to the few that are not.
	var distances []float64
	pair := rows.Slice(0, 2, 0, rows.Cols)
	for _, src := range []*matrix.Source{x, y} {
		err := src.EachRow(func(_ int, row []float64) error {
			if !slices.Equal(row, pair.Row(0)) {
				copy(pair.Row(1), row)
				distances = append(distances, measure.NonzeroDistances(pair)...)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(distances)
	return distances, nil
}

// withoutRounding drops the distances between rows that are equal but for rounding, unless
// there are no others. No map could resolve its phases at such a scale.
func withoutRounding(distances []float64, rows matrix.View) []float64 {
	norms := make([]float64, rows.Rows)
	for i := range norms {
		norms[i] = floats.Norm(rows.Row(i), 2)
	}
	slices.Sort(norms)
	if first, _ := slices.BinarySearch(distances, 1e-11*norms[len(norms)*9/10]); first < len(distances) {
		return distances[first:]
	}
	return distances
}

package mmd

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/internal/scale"
)

// A pool is the rows of both samples, as the kernels see them.
type pool struct {
	rows, cols int
	read       func(dst []float64, i int) error
	workers    int
}

const (
	// The distances are those within a subsample, whose 80,000 pairs show even the lowest quantile.
	subsampleRows   = 400
	subsampleValues = 1 << 23
	// A kernel sees the shape of a cluster at a scale this many times shorter than its distances.
	clusterShrink = 1.5
	// Scales that are closer than this ratio see the same.
	leastScaleRatio = 1.6
	// Rows that differ by less than this share of their length are equal but for rounding.
	roundingShare = 1e-11
	// anyScale serves where every row is the same: it resolves the phases of any row.
	anyScale = 1e300
)

// lengthScales returns the scales of the Gaussian kernels to try, longest first. They
// come from the pooled rows without regard to their samples, which keeps the test exact.
//
// The first is the median distance. The others follow lower quantiles of the distances,
// and so reach down to the size of whatever clusters there are. Where all distances are
// alike, as in many dimensions, a short scale would see nothing but noise, and none is chosen.
func lengthScales(p pool, rnd *rand.Rand) ([]float64, error) {
	distances, err := pooledDistances(p, rnd)
	if err != nil {
		return nil, err
	}
	if len(distances) == 0 {
		return []float64{anyScale}, nil
	}
	pairs := len(distances)
	scales := []float64{scale.Select(distances, pairs/2)}
	if math.IsInf(scales[0], 0) {
		return nil, errs.NonFinite("the distances between rows overflow; rescale the data")
	}
	for _, share := range []int{8, 32, 128, 512} {
		length := scale.Select(distances, pairs/share) / clusterShrink
		distances = distances[:pairs/share+1]
		if length*leastScaleRatio <= scales[len(scales)-1] {
			scales = append(scales, length)
		}
	}
	return scales, nil
}

// subsample returns some random rows.
func (p pool) subsample(rnd *rand.Rand) (matrix.View, error) {
	picked := random.Prefix(rnd, p.rows, min(p.rows, subsampleRows, max(2, subsampleValues/p.cols)))
	rows := matrix.New(len(picked), p.cols)
	for k, i := range picked {
		if err := p.read(rows.Row(k), i); err != nil {
			return rows, err
		}
	}
	return rows, nil
}

// unlikeSpreads returns the spread of each column, with +Inf for one that is constant but for rounding.
// It returns nil if they are all alike, so that standardised columns would show nothing new.
func unlikeSpreads(p pool, rnd *rand.Rand) ([]float64, error) {
	const alike = 3 // the widest over the narrowest
	rows, err := p.subsample(rnd)
	if err != nil {
		return nil, err
	}
	columns := matrix.Transposed(rows)
	spreads := make([]float64, p.cols)
	const columnsPerTask, valueCost = 4, 1024 // the cost of sorting, in multiply-adds
	parallel.Each(parallel.ForWork(p.workers, valueCost*float64(len(rows.Data))), p.cols, columnsPerTask, func(lo, hi int) {
		for j := lo; j < hi; j++ {
			centre, spread := scale.Robust(columns.Row(j))
			spreads[j] = math.Inf(1)
			if spread > max(roundingShare*math.Abs(centre), leastScale) {
				spreads[j] = spread
			}
		}
	})
	widest := 0.0
	for _, spread := range spreads {
		if !math.IsInf(spread, 1) {
			widest = max(widest, spread)
		}
	}
	if widest/alike <= floats.Min(spreads) {
		return nil, nil
	}
	return spreads, nil
}

// pooledDistances returns the nonzero distances within a random subsample.
func pooledDistances(p pool, rnd *rand.Rand) ([]float64, error) {
	rows, err := p.subsample(rnd)
	if err != nil {
		return nil, err
	}
	if distances := kernel.NonzeroDistances(rows, p.workers); len(distances) > 0 {
		return withoutRounding(distances, rows), nil
	}
	// Nearly all rows are equal. Use the distances from that row to the few that are not.
	var distances []float64
	both := rows.Slice(0, 2, 0, rows.Cols)
	for i := range p.rows {
		if err := p.read(both.Row(1), i); err != nil {
			return nil, err
		}
		if !slices.Equal(both.Row(0), both.Row(1)) {
			distances = append(distances, kernel.NonzeroDistances(both, 1)...)
		}
	}
	return distances, nil
}

// withoutRounding drops the distances between rows that are equal but for rounding, unless
// there are no others. Each pair is judged by its own length, so that large rows hide no small ones.
func withoutRounding(distances []float64, rows matrix.View) []float64 {
	norms := make([]float64, rows.Rows)
	for i := range norms {
		norms[i] = floats.Norm(rows.Row(i), 2)
	}
	if floats.Min(distances) >= roundingShare*slices.Max(norms) {
		return distances
	}
	var kept []float64
	for i := range rows.Rows {
		for j := range i {
			if distance := floats.Distance(rows.Row(i), rows.Row(j), 2); distance > roundingShare*max(norms[i], norms[j]) {
				kept = append(kept, distance)
			}
		}
	}
	if kept == nil {
		return distances
	}
	return kept
}

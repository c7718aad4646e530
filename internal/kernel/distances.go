package kernel

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/internal/simd"
)

// The limits on the subsample that a median is taken over.
const (
	medianRows   = 1000
	medianValues = 1 << 22
	medianCost   = 1 << 29 // in multiply-adds
)

// MedianDistance is rff.MedianLengthScale.
func MedianDistance(x mat.Matrix) (float64, error) {
	src, err := matrix.Open("x", x, 0)
	if err != nil {
		return 0, err
	}
	if src.Rows < 2 {
		return 0, errs.TooFewRows("x has one row, and a distance needs two")
	}
	var first []float64
	other := 0 // a row that differs from the first
	err = src.EachRow(func(i int, row []float64) error {
		if i == 0 {
			first = slices.Clone(row)
		} else if other == 0 && !slices.Equal(first, row) {
			other = i
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	if other == 0 {
		return 0, errs.Parameter("all rows of x are equal, so they suggest no length scale")
	}
	affordable := min(medianValues/src.Cols, int(math.Sqrt(medianCost/float64(src.Cols))))
	rows := random.Prefix(random.Seeded(0), src.Rows, min(src.Rows, medianRows, max(2, affordable)))
	distances, err := distancesWithin(src, rows)
	if err == nil && len(distances) == 0 { // the subsample missed the few rows that differ
		distances, err = distancesWithin(src, []int{0, other})
	}
	if err != nil {
		return 0, err
	}
	low, high := distances[(len(distances)-1)/2], distances[len(distances)/2]
	return finiteDistance(low + (high-low)/2)
}

func distancesWithin(src *matrix.Source, rows []int) ([]float64, error) {
	x, err := src.Gather(rows)
	if err != nil {
		return nil, err
	}
	return NonzeroDistances(x), nil
}

// NonzeroDistances returns the sorted Euclidean distances between different rows of x,
// which are finite. A distance may overflow to +Inf.
func NonzeroDistances(x matrix.View) []float64 {
	squares := matrix.New(x.Rows, x.Rows)
	if x.Rows >= 32 { // fewer would be mostly padding, and are left at 0 for the scalar sum
		var points simd.Points
		points.Reset(x)
		points.Distances(squares, x, 0, simd.SquaredEuclidean, nil)
	}
	distances := make([]float64, 0, x.Rows*(x.Rows-1)/2)
	for i := range x.Rows {
		for j, square := range squares.Row(i)[:i] {
			if inRange(square) {
				distances = append(distances, math.Sqrt(square))
			} else if r := distance(x.Row(i), x.Row(j)); r != 0 {
				distances = append(distances, r)
			}
		}
	}
	slices.Sort(distances)
	return distances
}

// inRange reports whether a sum of squares has lost nothing to overflow or underflow.
func inRange(sum float64) bool { return sum > 1e-280 && sum < 1e280 }

// distance leaves to gonum's slower, scaled sum only what would overflow or underflow.
func distance(x, y []float64) float64 {
	var sum float64
	for i, v := range x {
		sum += (v - y[i]) * (v - y[i])
	}
	if inRange(sum) {
		return math.Sqrt(sum)
	}
	return floats.Distance(x, y, 2)
}

func finiteDistance(r float64) (float64, error) {
	if !errs.Finite(r) {
		return 0, errs.NonFinite("the distances between rows of x overflow; rescale the data")
	}
	return r, nil
}

// Diameter is rff.Diameter.
func Diameter(x mat.Matrix) (float64, error) {
	src, err := matrix.Open("x", x, 0)
	if err != nil {
		return 0, err
	}
	var low, high, mean []float64
	err = src.EachRow(func(i int, row []float64) error {
		if i == 0 {
			low, high, mean = slices.Clone(row), slices.Clone(row), slices.Clone(row)
		}
		share := 1 / float64(i+1)
		for j, v := range row {
			low[j] = min(low[j], v)
			high[j] = max(high[j], v)
			mean[j] += (v - mean[j]) * share
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	var radius float64
	err = src.EachRow(func(_ int, row []float64) error {
		radius = max(radius, distance(row, mean))
		return nil
	})
	if err != nil {
		return 0, err
	}
	roundUp := 1 + float64(src.Cols+2)*0x1p-52
	return finiteDistance(min(distance(low, high), 2*radius*roundUp))
}

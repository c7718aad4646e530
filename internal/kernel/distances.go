package kernel

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/internal/scale"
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
	middle := len(distances) / 2
	high := scale.Select(distances, middle)
	low := floats.Max(distances[:(len(distances)+1)/2])
	return finiteDistance(low + (high-low)/2)
}

func distancesWithin(src *matrix.Source, rows []int) ([]float64, error) {
	x, err := src.Gather(rows)
	if err != nil {
		return nil, err
	}
	return NonzeroDistances(x, 1), nil
}

// NonzeroDistances returns the Euclidean distances between different rows of x,
// which are finite. A distance may overflow to +Inf.
func NonzeroDistances(x matrix.View, workers int) []float64 {
	const rowsPerTask, pairCost = 4 * tileRows, 64 // the cost is in multiply-adds, beyond one for each column
	var points simd.Points
	packed := x.Rows >= 32 // fewer would be mostly padding, and are left at 0 for the scalar sum
	if packed {
		points.Reset(x)
	}
	distances := make([]float64, x.Rows*(x.Rows-1)/2)
	workers = parallel.ForWork(workers, float64(len(distances))*float64(x.Cols+pairCost))
	parallel.Each(workers, x.Rows, rowsPerTask, func(lo, hi int) {
		squares := matrix.New(hi-lo, hi)
		if packed {
			points.Distances(squares, x.Slice(lo, hi, 0, x.Cols), 0, simd.SquaredEuclidean, nil)
		}
		for i := lo; i < hi; i++ {
			out := distances[i*(i-1)/2:]
			for j, square := range squares.Row(i - lo)[:i] {
				out[j] = math.Sqrt(square)
				if !inRange(square) {
					out[j] = distance(x.Row(i), x.Row(j))
				}
			}
		}
	})
	return slices.DeleteFunc(distances, func(r float64) bool { return r == 0 })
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

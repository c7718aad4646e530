package report

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// A Value is a figure of a row, or is computed from them. It is NaN if any is missing.
type Value func(Row) float64

// Figure is the least of the named figures that a row has.
func Figure(names ...string) Value {
	return func(r Row) float64 {
		least := math.NaN()
		for _, name := range names {
			if v := r.Get(name); math.IsNaN(least) || v < least {
				least = v
			}
		}
		return least
	}
}

// Over is v divided by another value.
func (v Value) Over(denominator Value) Value {
	return func(r Row) float64 { return v(r) / denominator(r) }
}

// In reports whether a row has the value.
func (v Value) In(r Row) bool { return !math.IsNaN(v(r)) }

// Any reports whether any of the rows has the value.
func (v Value) Any(rows []Row) bool { return slices.ContainsFunc(rows, v.In) }

// Of returns the value of each row.
func (v Value) Of(rows []Row) []float64 {
	values := make([]float64, len(rows))
	for i, r := range rows {
		values[i] = v(r)
	}
	return values
}

// GeometricMean is the only mean taken over cases. Each case counts alike in it, whatever
// its size, and the mean of ratios is the ratio of the means.
func GeometricMean(values []float64) float64 { return stat.GeometricMean(values, nil) }

// Median is the middle value, or halfway between the middle two.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	n := len(sorted)
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}

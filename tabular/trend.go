package tabular

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/interp"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/scale"
)

const (
	monthsInYear = 12
	halfYear     = monthsInYear / 2
	monthSeconds = cell.SecondsInYear / monthsInYear
	// A trend is followed back for at most so many months, which bounds its memory.
	mostMonths = 1000 * monthsInYear
)

// detrended returns the targets as they would be at the level of the last of the first so many rows. Over a few years, the day
// of the year and a step at each new year explain a rise as well as the time does, and would start the next year low again.
//
// As in the classical decomposition of a series, the trend is the mean over the year around each time, which no season can move.
func (d datedProblem) detrended(rows int) []float64 {
	age := func(time float64) float64 { return (d.sorted[rows-1] - time) / monthSeconds }
	levels := d.yearlyMeans(rows, age)
	if len(levels) < 3 {
		return d.y
	}
	// levels[k] is at the age of halfYear + k. Half a year at each end has no year around it.
	latest := halfYearBeyond(levels)
	reversed := slices.Clone(levels)
	slices.Reverse(reversed)
	ages := []float64{0}
	for k := range levels {
		ages = append(ages, float64(halfYear+k))
	}
	ages = append(ages, float64(monthsInYear+len(levels)-1))
	var trend interp.PiecewiseLinear
	_ = trend.Fit(ages, slices.Concat([]float64{latest}, levels, []float64{halfYearBeyond(reversed)})) // it never returns an error

	y := slices.Clone(d.y)
	for i, time := range d.times {
		if !math.IsNaN(time) {
			y[i] += latest - trend.Predict(age(time))
		}
	}
	return y
}

// yearlyMeans returns the mean target in the year up to the last of the first so many rows, in the year up
// to a month earlier, and so on. A year without rows has the mean of the one after it.
func (d datedProblem) yearlyMeans(rows int, age func(time float64) float64) (means []float64) {
	const slack = 0.25 // of a month, so that monthly rows fall one to each, although months differ in length
	months := int(min(age(d.sorted[0])+slack, mostMonths)) + 1
	moments, weights := make([]scale.Moments, months), make([]float64, months)
	for i, rank := range d.ranks {
		if rank != noTime && rank < rows && d.weight(i) > 0 {
			month := int(min(age(d.times[i])+slack, mostMonths))
			moments[month].Add(d.y[i], d.weight(i))
			weights[month] += d.weight(i)
		}
	}
	mean := 0.0
	for start := 0; start+monthsInYear <= months; start++ {
		var year scale.Moments
		for month := start; month < start+monthsInYear; month++ {
			if weights[month] > 0 {
				year.Add(moments[month].Mean(), weights[month])
				mean = year.Mean()
			}
		}
		means = append(means, mean)
	}
	return means
}

// halfYearBeyond extends three or more monthly levels past their first. It follows their parabola, but
// only between a line and growth at a constant rate, since a curvature is easily noise.
func halfYearBeyond(levels []float64) float64 {
	months := min(halfYear, (len(levels)-1)/2)
	near, middle, far := levels[0], levels[months], levels[2*months]
	steps := halfYear / float64(months)
	line := near + steps*(near-middle)
	const mostRatio = 4
	ratio := near / middle
	if !(ratio > 1.0/mostRatio && ratio < mostRatio) { // no rate describes them
		return line
	}
	geometric := near * math.Pow(ratio, steps)
	parabola := line + steps*(steps+1)/2*(near-2*middle+far)
	return min(max(parabola, min(line, geometric)), max(line, geometric))
}

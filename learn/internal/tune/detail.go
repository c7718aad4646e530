package tune

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
	"github.com/rff/rff/learn/internal/solve"
)

// missesDetail reports whether a shorter scale, or more frequencies, might do better than a trial of screenSize. If so, its
// residuals are like those of their nearest neighbours, which lie closer than any trial resolves.
func (t *tuner) missesDetail(tr trial) (bool, error) {
	r := t.run.Quiet()
	s := size{t.fit(compareSize).rows, t.fit(screenSize).frequencies}
	x := t.first(r, s.rows, tr.scales)
	system, _, err := t.system(r, x, s.frequencies)
	if err != nil {
		return false, err
	}
	residuals := matrix.New(s.rows, t.y.Cols)
	var freedom float64 // the fit's degrees of it
	curve, err := system.LeaveOneOut(r, []float64{tr.alpha}, false, func(left solve.LeftOut) {
		copy(residuals.Row(left.Row), left.Residuals)
		freedom += left.Leverage
	})
	if err != nil || math.IsInf(curve.MeanLoss(0), 1) {
		return true, err
	}
	return areAlike(residuals, nearestNeighbours(r, x), freedom/float64(s.rows)), nil
}

// neighbourhoods are the numbers of neighbours that are compared: few show the finest detail, and many the faintest.
var neighbourhoods = []int{1, 4, mostNeighbours}

const mostNeighbours = 16

// areAlike reports whether some target's residuals are correlated with those of their neighbours. Without detail, the correlation with k of
// them is about minus the mean leverage, as neighbours pull each other's fits, and its variance is at most 2/nk.
func areAlike(residuals matrix.View, nearest [][mostNeighbours]int, leverage float64) bool {
	const significant = 1.5 // standard errors: few, as a false alarm costs only time
	n := float64(residuals.Rows)
	byTarget := matrix.Transposed(residuals)
	for target := range byTarget.Rows {
		e := byTarget.Row(target)
		for _, k := range neighbourhoods {
			var products float64
			for i := range nearest {
				for _, j := range nearest[i][:k] {
					products += e[i] * e[j] / float64(k)
				}
			}
			if products > (significant*math.Sqrt(2/(n*float64(k)))-leverage)*floats.Dot(e, e) {
				return true
			}
		}
	}
	return false
}

// nearestNeighbours returns the other rows that are closest to each, nearest first. There are more than mostNeighbours.
func nearestNeighbours(r job.Run, x matrix.View) [][mostNeighbours]int {
	const rowsPerTask = 96
	var points simd.Points
	points.Reset(x)
	nearest := make([][mostNeighbours]int, x.Rows)
	parallel.Each(workersFor(r, x.Rows*x.Rows), x.Rows, rowsPerTask, func(lo, hi int) {
		squares := matrix.New(1, x.Rows)
		for i := lo; i < hi; i++ {
			points.Distances(squares, x.Slice(i, i+1, 0, x.Cols), 0, simd.SquaredEuclidean, nil)
			squares.Data[i] = math.Inf(1)
			nearest[i] = least(squares.Data, i)
		}
	})
	return nearest
}

// least returns the places of the least values, in order. Ties go to those that follow a place, whose
// own value is +Inf, so that equal rows do not all share their neighbours.
func least(values []float64, after int) (places [mostNeighbours]int) {
	for k := range places {
		places[k] = after
	}
	bound := values[after]
	for _, span := range [][2]int{{after + 1, len(values)}, {0, after}} {
		for j := span[0]; j < span[1]; j++ {
			if values[j] >= bound {
				continue
			}
			k := len(places) - 1
			for ; k > 0 && values[j] < values[places[k-1]]; k-- {
				places[k] = places[k-1]
			}
			places[k] = j
			bound = values[places[len(places)-1]]
		}
	}
	return places
}

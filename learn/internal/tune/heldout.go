package tune

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/learn/internal/calibrate"
	"github.com/rff/rff/learn/internal/solve"
)

// heldOutScores keeps a classifier's leave-one-out scores on a sample of the rows, at each alpha that is visited.
type heldOutScores struct {
	rows    []int // which rise
	weights []float64
	at      []calibrate.HeldOut
}

// newHeldOutScores returns nil for a regression. units is the number of independent ones in the data.
func newHeldOutScores(d solve.Data, units float64, alphas int) *heldOutScores {
	const mostScores, fewestRows = 1 << 17, 1024 // 1 MiB for each alpha, and plenty for a link's dozen slopes
	if !d.Targets.IsLabels {
		return nil
	}
	rows, weights := d.TestRows(max(fewestRows, mostScores/d.Targets.Cols))
	floats.Scale(min(units, float64(len(rows)))/floats.Sum(weights), weights)
	return &heldOutScores{rows, weights, make([]calibrate.HeldOut, alphas)}
}

// add is a solve.Visitor.
func (s *heldOutScores) add(left solve.LeftOut) {
	if s == nil {
		return
	}
	i, sampled := slices.BinarySearch(s.rows, left.Row)
	if !sampled {
		return
	}
	h := &s.at[left.Alpha]
	if h.Classes == nil {
		n := len(s.rows)
		*h = calibrate.HeldOut{Scores: matrix.New(n, len(left.Y)), Classes: make([]int, n), Weights: make([]float64, n)}
	}
	h.Weights[i] = s.weights[i] // a row that cannot be left out has none
	floats.SubTo(h.Scores.Row(i), left.Y, left.Residuals)
	h.Classes[i] = floats.MaxIdx(left.Y)
	if len(left.Y) == 1 && left.Y[0] > 0 {
		h.Classes[i] = 1
	}
}

package solve

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/scale"
)

// The least alpha of a search is a share of the trace of ZᵀZ. Features are lopsided if a few columns, such as a time in seconds,
// or a few rows, such as those with a code for a missing value, hold so much of the trace that this floor would hide the rest.
// Leave-one-out mixes all the features, and cannot go lower. The iterative solvers can, and take their floor from the rest.

// ErrLopsided asks for a search by [RidgeIterative].
var ErrLopsided = errors.New("a few features or rows hold nearly all of the trace")

const (
	// At lopsidedRatio the floor is 1e-5 of the rest's trace, where their best alpha often lies.
	lopsidedRatio = 1e8
	// At wildRatio a row's fitted value is the difference of terms 1e10 times the others', and no solver resolves those.
	wildRatio = 1e20
)

// A lopsidedness says what holds nearly all of a trace.
type lopsidedness int

const (
	even lopsidedness = iota
	byColumns
	byRows
)

func lopsidednessOf(f *design.Features, trace float64) lopsidedness {
	typical := typicalSquares(f)
	switch {
	case !(floorTrace(trace, typical) < trace):
		return even
	case trace > lopsidedRatio*floats.SumCompensated(typical):
		return byRows
	}
	return byColumns
}

// misleads reports whether leave-one-out may have missed a better alpha than that of a criterion. Large rows are
// no mistakes if their targets follow them, as those of a polynomial do, and the fit then leaves almost nothing.
func (l lopsidedness) misleads(criterion float64) bool {
	const almostNothing = 1e-4 // of a target's variance
	return l == byColumns || l == byRows && !(criterion < math.Log(almostNothing))
}

// floorTrace returns the trace that sets the least alpha of a search which keeps small features to their own
// precision. It is the whole trace, unless that is lopsided beside the smaller of some squares.
func floorTrace(trace float64, squares []float64) float64 {
	if small := traceAt(lowerQuartile, squares); varies(small) && trace > lopsidedRatio*small {
		return small
	}
	return trace
}

// iterativeFloorTrace is floorTrace for some features, by their squares and by those of typical rows. It refuses rows that are too large.
func iterativeFloorTrace(f *design.Features, squares []float64) (float64, error) {
	trace := floats.SumCompensated(squares)
	typical := typicalSquares(f)
	if usual := floats.SumCompensated(typical); varies(usual) && trace > wildRatio*usual {
		return 0, errUnresolved(f)
	}
	return min(floorTrace(trace, squares), floorTrace(trace, typical)), nil
}

// typicalSquares estimates the diagonal of the centred ZᵀZ as it would be with no large rows, from the smaller half of
// a few rows. It is all zeros for features that are bounded or sparse, and for bad rows, which a pass will name.
func typicalSquares(f *design.Features) []float64 {
	const sampleRows = 32
	none := []float64{0}
	if f.Map.Bounded || f.Map.Sparse {
		return none
	}
	rows, _ := f.Sample(sampleRows)
	z := matrix.New(len(rows), f.Cols)
	if err := f.Subset(rows).Fill(z, 0); err != nil {
		return none
	}
	norms := rowNorms(z)
	median := slices.Sorted(slices.Values(norms))[z.Rows/2]
	moments := make([]scale.Moments, f.Cols)
	for i, norm := range norms {
		if norm > median {
			continue
		}
		for j, v := range z.Row(i) {
			moments[j].Add(v, 1)
		}
	}
	squares := make([]float64, f.Cols)
	total := f.TotalWeight()
	for j := range moments {
		deviation := moments[j].Deviation()
		squares[j] = total * deviation * deviation
	}
	return squares
}

func rowNorms(z matrix.View) []float64 {
	norms := make([]float64, z.Rows)
	for i := range norms {
		norms[i] = floats.Norm(z.Row(i), 2)
	}
	return norms
}

// isCutShort reports whether a search of lopsided features, which could not converge at its next alpha, has yet to see a minimum.
func isCutShort(criteria []float64, perDecade int) bool {
	return !isPastPlateau(criteria, perDecade) || floats.MinIdx(criteria) == len(criteria)-1
}

// errUnresolved names the row with the largest features.
func errUnresolved(f *design.Features) error {
	var norms []float64
	err := f.Each(design.BlockRows(f.Cols), func(_ int, z matrix.View) error {
		norms = append(norms, rowNorms(z)...)
		return nil
	})
	if err != nil {
		return err
	}
	return errs.NonFinite("a few rows or features are so large that rounding hides the rest; "+
		"correct or remove such rows, of which row %d of x is the largest, or scale such features", f.InputRow(floats.MaxIdx(norms)))
}

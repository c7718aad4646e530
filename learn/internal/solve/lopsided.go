package solve

import (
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

const (
	// At lopsidedRatio the floor is 1e-5 of the rest's trace, where their best alpha often lies.
	lopsidedRatio = 1e8
	// Past wildRatio a row's fitted value is the difference of terms over 1e10 times the others', which a squared loss cannot resolve.
	wildRatio = 1e20
	// A search then takes the rest's trace to be the whole over wildReach, which keeps it to alphas at which its fits are sound.
	wildReach = 1e10
)

// traces are that of the centred ZᵀZ, and what it would be without large features or rows.
type traces struct {
	whole float64
	small float64 // if all features were like the smaller ones, on typical rows
	usual float64 // if all rows were typical, or 0 if that is not known
}

// tracesOf takes the small one from the lower quartile of some sums of squares.
func tracesOf(whole float64, squares []float64) traces {
	const lowerQuartile = 0.25
	return traces{whole: whole, small: traceAt(lowerQuartile, squares)}
}

// typicalTraces goes by a few rows alone.
func typicalTraces(whole float64, f *design.Features) traces {
	typical := typicalSquares(f)
	t := tracesOf(whole, typical)
	t.usual = floats.SumCompensated(typical)
	return t
}

// searchTraces goes by the features' squares, and by a few rows.
func searchTraces(f *design.Features, squares []float64) traces {
	t := tracesOf(floats.SumCompensated(squares), squares)
	if typical := typicalTraces(t.whole, f); varies(typical.usual) {
		t.usual = typical.usual
		t.small = min(t.small, typical.small)
	}
	return t
}

func (t traces) exceeds(part, ratio float64) bool { return varies(part) && t.whole > ratio*part }

func (t traces) isLopsided() bool       { return t.exceeds(t.small, lopsidedRatio) }
func (t traces) isLopsidedByRows() bool { return t.exceeds(t.usual, lopsidedRatio) }
func (t traces) isWild() bool           { return t.exceeds(t.usual, wildRatio) }

// floor is the least alpha of a search of ridge that keeps small features to their own precision.
func (t traces) floor() float64 {
	switch {
	case t.isWild():
		return AlphaFloor * t.whole / wildReach
	case t.isLopsided():
		return AlphaFloor * t.small
	}
	return AlphaFloor * t.whole
}

// forSmall is an alpha at which the smaller features have begun to count. Where a few are far larger, such as a trend
// beside a season, the loss lies level on the way down to it, and a search must not take that for its minimum.
func (t traces) forSmall() float64 {
	const share = 1000 // a feature's variance is spread over many eigenvalues
	return t.small / share
}

// checkSearch fails if a few far rows kept an iterative search from its minimum. stuckAt is the alpha past which it could not go, or 0.
func (t traces) checkSearch(f *design.Features, stuckAt float64, criteria []float64) error {
	const almostNothing = 1e-4 // of a constant's loss: large rows are no mistakes if their targets follow them
	last := len(criteria) - 1
	isFalling := last > 0 && criteria[last] < slices.Min(criteria[:last])-leastFall && criteria[last] > criteria[0]+math.Log(almostNothing)
	isStuck := t.isLopsidedByRows() && stuckAt > t.forSmall()
	isCutShort := isStuck && isFalling || (isStuck || t.isWild()) && !hasLearned(criteria)
	if !isCutShort {
		return nil
	}
	far, err := t.farRows(f)
	if err != nil || len(far) == 0 {
		return err
	}
	return errs.NonFinite("the features of row %d of x are so large that rounding hides the others; correct or remove it, and any like it", f.InputRow(far[0]))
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
	middle := median(norms)
	moments := make([]scale.Moments, f.Cols)
	for i, norm := range norms {
		if norm > middle {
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

// farRows lists the rows that are each larger than all typical ones together, if they are few. Many such are the data itself.
func (t traces) farRows(f *design.Features) (far []int, err error) {
	const (
		notable = 100 // times the usual trace, under which there is no need to look
		few     = 0.1 // of the rows
	)
	if !t.exceeds(t.usual, notable) {
		return nil, nil
	}
	var norms []float64
	err = f.Each(design.BlockRows(f.Cols), func(_ int, z matrix.View) error {
		norms = append(norms, rowNorms(z)...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	limit := math.Sqrt(float64(f.Rows)) * median(norms)
	for i, norm := range norms {
		if norm > limit {
			far = append(far, i)
		}
	}
	if float64(len(far)) > few*float64(f.Rows) {
		return nil, nil
	}
	return far, nil
}

func median(values []float64) float64 { return scale.Select(slices.Clone(values), len(values)/2) }

package solve

import (
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/matrix"
)

// Rare marks the few rows that carry much of a target's variance: those of a rare class, or with a
// rare large value. A search that judges by a part of the rows must see its share of them, or it takes
// the target for constant. Each row has 0, or else 1 plus the target that it is rare in. nil
// means that there are none.
type Rare []int32

// Rows are rare in a target if they lie over rareDeviations from its mean, are under rareRows
// of the weight, and hold over rareVariance of its variance. A sample of a few thousand
// rows would then have some dozens at most. No normal target has any.
const rareDeviations, rareRows, rareVariance = 5, 0.01, 0.25

// Has reports whether a row is rare.
func (r Rare) Has(row int) bool { return r != nil && r[row] != 0 }

// FindRare reads and checks the targets, in memory that does not grow with their number
// times the rows'. Coded labels count as one target, as they do in every loss.
func FindRare(d design.Data) (Rare, error) {
	mean, variances, err := targetMoments(d)
	if err != nil {
		return nil, err
	}
	// eachFar visits the rows and targets that lie far out, with their squared distance in deviations.
	squares := make([]float64, len(variances))
	eachFar := func(visit func(i, t int, distance float64)) error {
		return eachTargets(d, func(i int, y []float64) {
			clear(squares)
			for t, v := range y {
				squares[min(t, len(squares)-1)] += (v - mean[t]) * (v - mean[t])
			}
			for t, variance := range variances {
				if variance > 0 && squares[t] > rareDeviations*rareDeviations*variance {
					visit(i, t, squares[t]/variance)
				}
			}
		})
	}

	total := d.TotalWeight()
	ofRows, ofVariance := make([]float64, len(variances)), make([]float64, len(variances))
	err = eachFar(func(i, t int, distance float64) {
		ofRows[t] += d.Weight(i) / total
		ofVariance[t] += d.Weight(i) / total * distance
	})
	if err != nil {
		return nil, err
	}
	var rare Rare
	err = eachFar(func(i, t int, _ float64) {
		if ofRows[t] >= rareRows || ofVariance[t] <= rareVariance {
			return
		}
		if rare == nil {
			rare = make(Rare, d.Rows)
		}
		rare[i] = int32(1 + t)
	})
	return rare, err
}

// targetMoments returns the mean and the variance of each target, by West's update. Coded
// labels have one variance, the sum of their columns'.
func targetMoments(d design.Data) (mean, variances []float64, err error) {
	mean, variances = make([]float64, d.Targets.Cols), make([]float64, d.Targets.Cols)
	if d.Targets.IsLabels {
		variances = variances[:1]
	}
	total := d.TotalWeight()
	var before float64 // the weight of the rows so far
	err = eachTargets(d, func(i int, y []float64) {
		share := d.Weight(i) / (before + d.Weight(i))
		for t, v := range y {
			step := v - mean[t]
			mean[t] += share * step
			variances[min(t, len(variances)-1)] += share * (before / total) * step * step
		}
		before += d.Weight(i)
	})
	return mean, variances, err
}

func eachTargets(d design.Data, visit func(i int, y []float64)) error {
	var buf []float64
	step := design.BlockRows(d.Targets.Cols)
	for first := 0; first < d.Rows; first += step {
		y := matrix.Reuse(&buf, min(step, d.Rows-first), d.Targets.Cols)
		if err := d.FillTargets(y, first); err != nil {
			return err
		}
		for i := range y.Rows {
			visit(first+i, y.Row(i))
		}
	}
	return nil
}

// sample is [design.Features.Sample], with at least a fifth of the draws spent on the rare rows.
func (r Rare) sample(f *design.Features, size int) (rows []int, weights []float64) {
	const typicalPerRare = 4
	if r == nil {
		return f.Sample(size)
	}
	var ofRare float64
	for i := range f.Rows {
		if r.Has(i) {
			ofRare += f.Weight(i)
		}
	}
	// The typical rows are made lighter, since to make the rare ones heavier could overflow.
	discount := min(1, typicalPerRare*ofRare/f.TotalWeight())
	chances := make([]float64, f.Rows)
	for i := range chances {
		chances[i] = f.Weight(i)
		if !r.Has(i) {
			chances[i] *= discount
		}
	}
	rows, weights = f.Reweighted(chances).Sample(size)
	for k, i := range rows {
		if !r.Has(i) {
			weights[k] /= discount
		}
	}
	return rows, weights
}

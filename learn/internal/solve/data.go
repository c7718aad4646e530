package solve

import (
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/holdout"
)

// Data are features and targets, with the units that leave a fit together.
type Data struct {
	design.Data
	units *holdout.Units // whose cases are the rows; nil if each row is a unit
}

// Independent returns data whose every row is a unit.
func Independent(d design.Data) Data { return Data{Data: d} }

// InUnits returns the cases of some units, given all the rows of their table.
func InUnits(all design.Data, units *holdout.Units) Data {
	return Data{design.Data{Features: holdout.Features(all.Features, units.Cases), Targets: all.Targets}, units}
}

// leftOut is the weight that leaves the fit with a row.
func (d Data) leftOut(row int) float64 {
	if d.units == nil {
		return d.Weight(row)
	}
	return d.units.LeftOut(row)
}

// canSample reports whether a sample of the rows can stand for all. Where a few hold most of the loss, the
// few others that lie beside them decide it, and a sample would miss those.
func (d Data) canSample() bool {
	const enough = 50
	return d.units == nil || d.units.LossEvidence() >= enough
}

// isDual reports whether the n x n system is the cheaper.
func (d Data) isDual() bool { return d.Rows <= d.Cols/2 && !d.Map.Sparse }

// judgedRows are testRows for leave-one-out. If they may be sampled, they are as many as rank the alphas as well as all would.
func (d Data) judgedRows(sampled bool) (rows []int, weights []float64) {
	if size := max(8192, 4*d.Cols); sampled && d.Rows > 2*size && d.canSample() {
		return d.testRows(size)
	}
	return d.testRows(d.Rows)
}

// testRows returns the rows to leave out, with their weights in the loss: all, or a weighted sample of so many.
func (d Data) testRows(size int) (rows []int, weights []float64) {
	if d.units == nil && d.Rows > size {
		return d.Sample(size)
	}
	caseOf := func(i int) holdout.Case {
		if d.units == nil {
			return holdout.Case{TestWeight: d.Weight(i)}
		}
		return d.units.Cases[i]
	}
	weights = make([]float64, d.Rows)
	if d.Rows <= size {
		rows = make([]int, d.Rows)
		for i := range rows {
			rows[i], weights[i] = i, caseOf(i).TestWeight
		}
		return rows, weights
	}
	for i := range weights {
		weights[i] = caseOf(i).TestWeight * caseOf(i).Emphasis()
	}
	rows, weights = d.Reweighted(weights).Sample(size)
	for k, i := range rows {
		weights[k] /= caseOf(i).Emphasis()
	}
	return rows, weights
}

// only returns the listed rows.
func (d Data) only(rows []int) design.Data {
	if len(rows) == d.Rows {
		return d.Data
	}
	return design.Data{Features: d.Subset(rows), Targets: d.Targets}
}

package tabular

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/tabular/internal/conformal"
)

// A calibration is held-out rows of a regression, with the parts of their intervals: a
// reach times each one's scale, plus the allowances that it has been given.
type calibration struct {
	heldOut
	table    *mat.Dense
	coverage float64
	scales   []float64
	allowed  []conformal.Reach
	first    conformal.Reach // before any allowance
}

func (p problem) newCalibration(h heldOut, scales []float64, coverage float64) *calibration {
	c := &calibration{heldOut: h, table: p.x, coverage: coverage, scales: scales, allowed: make([]conformal.Reach, len(scales))}
	c.first = c.reach()
	return c
}

// reach returns the one with which the rows are covered.
func (c *calibration) reach() conformal.Reach {
	scores := slices.Clone(c.residuals)
	for i, r := range scores {
		scores[i].Value = c.allowed[i].Miss(r.Value) / c.scales[i]
	}
	return scores.Reach(c.coverage)
}

// allow gives the rows whose j-th input matches the allowance that they need, to be covered as
// the others are, and returns it. If they are too few to say, it returns a guess.
func (c *calibration) allow(j int, matches func(float64) bool, guess conformal.Reach) conformal.Reach {
	var matching []int
	var misses conformal.Residuals
	for i, r := range c.residuals {
		if matches(c.table.At(c.rows[i], j)) {
			r.Value = c.first.Times(c.scales[i]).Plus(c.allowed[i]).Miss(r.Value)
			r.Unit = i // the reach has allowed for the units already
			misses = append(misses, r)
			matching = append(matching, i)
		}
	}
	if matching == nil || misses.Evidence() < conformal.Needed(c.coverage) {
		return guess
	}
	if !misses.ExceedChance(c.coverage) {
		return conformal.Reach{}
	}
	needed := misses.Reach(c.coverage)
	for _, i := range matching {
		c.allowed[i] = c.allowed[i].Plus(needed)
	}
	return needed
}

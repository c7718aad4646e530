package holdout

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/scale"
)

// Evidence is the number of equal units that would say as much as these do.
func (u *Units) Evidence() float64 { return u.kish(func(c Case) float64 { return c.TestWeight }) }

// LossEvidence is Evidence for the units' losses under a constant. It is a third of that for a
// normal target, and far less where a few units hold most of the loss, as a rare class does.
func (u *Units) LossEvidence() float64 {
	return u.kish(func(c Case) float64 { return c.TestWeight * float64(c.Loss) })
}

// kish returns (Σs)²/Σs² over the units, where s is the sum of some size over a unit's cases (Kish, 1965).
func (u *Units) kish(size func(Case) float64) float64 {
	sizes := make([]float64, len(u.weights))
	total := 0.0
	for _, c := range u.Cases {
		sizes[c.Unit] += size(c)
		total += size(c)
	}
	squares := 0.0
	for _, c := range u.Cases {
		share := sizes[c.Unit] / total
		squares += share * share / c.Count
		sizes[c.Unit] = 0 // so that it counts once
	}
	return 1 / squares
}

// truncate caps some weights at 2√n times their mean, as in truncated importance sampling (Ionides, 2008).
// A larger one adds more variance to a loss than its truncation adds bias. Each stands for count of the n.
func truncate(weights []*float64, count func(k int) float64) {
	// The mean falls with the weights, so this repeats until it has settled.
	const settled = 1.01
	for capped := true; capped; {
		var total, n float64
		for k, w := range weights {
			total += *w
			n += count(k)
		}
		capped = false
		for k, w := range weights {
			if limit := count(k) * 2 * total / math.Sqrt(n); *w > settled*limit {
				*w = limit
				capped = true
			}
		}
	}
}

// capCases truncates the test weights of each class.
func (u *Units) capCases() {
	weights, counts := make([][]*float64, max(1, len(u.Pool))), make([][]float64, max(1, len(u.Pool)))
	for k, c := range u.Cases {
		weights[c.Class] = append(weights[c.Class], &u.Cases[k].TestWeight)
		counts[c.Class] = append(counts[c.Class], c.Count)
	}
	for class := range weights {
		truncate(weights[class], func(k int) float64 { return counts[class][k] })
	}
}

// capGroups truncates the test weights of whole units, so that one huge group does not decide a loss.
func (u *Units) capGroups() {
	totals, capped := make([]float64, len(u.weights)), make([]*float64, len(u.weights))
	for _, c := range u.Cases {
		totals[c.Unit] += c.TestWeight
	}
	for unit, total := range totals {
		capped[unit] = &total
	}
	truncate(capped, func(int) float64 { return 1 })
	for k, c := range u.Cases {
		u.Cases[k].TestWeight *= *capped[c.Unit] / totals[c.Unit]
	}
}

// leastPooled classes give each fold one.
const leastPooled = fewestParts

// poolClasses sets the Class of each case. A class that only one unit has cannot be both trained on and held out.
// Where there are several, a new row is likely to have yet another (Good, 1953), and a loss without them would hide that.
// So they are pooled as one class, unless no other is left.
func (u *Units) poolClasses(labels []int) {
	const several = -1
	onlyUnit := map[int]int32{}
	for _, c := range u.Cases {
		unit, seen := onlyUnit[labels[c.Row]]
		onlyUnit[labels[c.Row]] = c.Unit
		if seen && unit != c.Unit || c.Count > 1 {
			onlyUnit[labels[c.Row]] = several
		}
	}
	confined := 0
	for _, unit := range onlyUnit {
		if unit != several {
			confined++
		}
	}

	pools := confined >= leastPooled && confined < len(onlyUnit)
	classOf := map[int]int32{}
	next, pool := int32(0), int32(-1)
	for _, label := range slices.Sorted(maps.Keys(onlyUnit)) {
		isPooled := pools && onlyUnit[label] != several
		class := pool
		if !isPooled || pool < 0 {
			class = next
			next++
		}
		if isPooled {
			pool = class
		}
		classOf[label] = class
		u.Pool = append(u.Pool, class)
	}
	for k, c := range u.Cases {
		u.Cases[k].Class = classOf[labels[c.Row]]
	}
}

// Classes is their number once pooled, or 0 for a regression.
func (u *Units) Classes() int {
	if u.Pool == nil {
		return 0
	}
	return int(slices.Max(u.Pool)) + 1
}

// setClassLosses sets each Loss from the log loss of the classes' shares.
func (u *Units) setClassLosses() {
	totals, all := make([]float64, u.Classes()), 0.0
	for _, c := range u.Cases {
		totals[c.Class] += c.Weight
		all += c.Weight
	}
	for k, c := range u.Cases {
		u.Cases[k].Loss = float32(math.Log(all) - math.Log(totals[c.Class]))
	}
	u.normaliseLosses()
}

// setSquaredLosses sets the Moments, and each Loss from the squares of the standardised targets.
func (u *Units) setSquaredLosses(ctx context.Context, y *matrix.Source) error {
	u.Moments = make([]scale.Moments, y.Cols)
	err := u.eachTarget(ctx, y, func(c int, values []float64) {
		for k, v := range values {
			u.Moments[k].Add(v, u.Cases[c].Weight)
		}
	})
	if err != nil {
		return err
	}
	err = u.eachTarget(ctx, y, func(c int, values []float64) {
		for k, v := range values {
			z := u.Moments[k].Standardise(v)
			u.Cases[c].Loss = max(u.Cases[c].Loss, float32(min(z*z, math.MaxFloat32)))
		}
	})
	u.normaliseLosses()
	return err
}

// normaliseLosses gives them a weighted mean of 1.
func (u *Units) normaliseLosses() {
	var losses scale.Moments
	for _, c := range u.Cases {
		losses.Add(float64(c.Loss), c.Weight)
	}
	for k := range u.Cases {
		if mean := losses.Mean(); mean > 0 {
			u.Cases[k].Loss = float32(min(float64(u.Cases[k].Loss)/mean, math.MaxFloat32))
		} else {
			u.Cases[k].Loss = 1
		}
	}
}

// eachTarget checks and visits the row of y of every case.
func (u *Units) eachTarget(ctx context.Context, y *matrix.Source, visit func(c int, values []float64)) error {
	var buf []float64
	for k, c := range u.Cases {
		if k%rowsPerCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		values, err := y.Block(c.Row, c.Row+1, &buf)
		if err != nil {
			return err
		}
		if err := matrix.Finite("y", c.Row, values); err != nil {
			return err
		}
		visit(k, values.Row(0))
	}
	return nil
}

// Emphasis is how many times its usual chance a case should have in a sample. A rare class, or a few rows
// that hold most of a target's variance, must not be missed. It adds at most an eighth to the sample.
func (c Case) Emphasis() float64 {
	const ordinaryLoss = 8
	return max(1, float64(c.Loss)/ordinaryLoss)
}

// Chance is that of a case in a sample that keeps ordinary ones at some rate. weight is its own over the mean.
func (c Case) Chance(rate, weight float64) float64 { return min(rate*max(weight, 1)*c.Emphasis(), 1) }

// Package holdout finds the independent units among some rows, and holds them out. Every search for a
// hyperparameter and every reported loss goes through it, on three principles:
//
//   - What is held out is independent of what is fitted. A unit is a row with its copies, or
//     a caller's group, and is never parted.
//   - Evidence is counted in units, by Kish's (Σw)²/Σw², and not in rows or in total weight.
//     A marginal likelihood, which holds nothing out, takes [Sums.Count].
//   - Which rows are copies is a guess, so it decides only how rows are held out. Each keeps its weight in the fit.
//
// copies.go has the one rule for copies, and near.go extends it to rows that differ by rounding. split.go makes folds.
package holdout

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/scale"
)

// A Table is rows and their targets, whose shapes and weights have been checked. A row of weight 0 is not read.
type Table struct {
	X           *matrix.Source
	Categorical []int          // columns of X
	Y           *matrix.Source // the targets of a regression
	Labels      []int          // or else those of a classification
	Weights     []float64      // or nil
	Groups      []int          // or nil
	// Features, if set, is the number that will be fitted. Among far more distinct rows than that, no copies are sought.
	Features int
	// Workers is the most goroutines that read the rows; below 1 means one.
	Workers int
}

// eachPart reads so many rows in parts, side by side.
func (t Table) eachPart(ctx context.Context, rows int, read func(lo, hi int) error) error {
	const cellCost = 32                             // the multiply-adds that take as long as reading a cell
	partRows := max(rowsPerCheck, (1<<12)/t.X.Cols) // enough cells to pay for a reader
	workers := parallel.ForWork(max(1, t.Workers), cellCost*float64(rows)*float64(t.X.Cols))
	if t.X.IsSparse() { // whose readers take turns
		workers = 1
	}
	return parallel.For(workers, parallel.Blocks(rows, partRows), func(part int) error {
		return cmp.Or(read(part*partRows, min(rows, (part+1)*partRows)), ctx.Err())
	})
}

func (t Table) weight(row int) float64 {
	if t.Weights == nil {
		return 1
	}
	return t.Weights[row]
}

// A Case is a row that stands for itself and its exact copies. A fit to the cases is the fit to the rows.
type Case struct {
	Row    int     // of the table
	Weight float64 // of all that it stands for
	// TestWeight is its weight in a held-out loss. It is Weight, unless that is so large that the loss would be this case's alone, or its group's.
	TestWeight float64
	// Count is 1, unless the row was rolled up from this many independent cases.
	Count float64
	// Loss is that of the best constant here, over its mean. Of several targets it is the largest.
	Loss  float32
	Unit  int32 // from 0
	Class int32 // from 0, in the order of the labels, or the one that its class is pooled with

	repeatsSpike bool // it is not the first of a distinct row that isSpike
}

// Units is the cases of a table, sorted into independent units.
type Units struct {
	Cases  []Case
	CaseOf []int32 // of each row of the table, or -1 for one of weight 0
	// Moments are those of each target of a regression.
	Moments []scale.Moments
	// Pool has, for each label in order, the Class of its cases. See poolClasses.
	Pool []int32

	weights []float64 // of each unit
}

// Find reads the table. A target that is not finite is an error.
func Find(ctx context.Context, t Table) (*Units, error) {
	tally := NewTally(t.Categorical, t.Features)
	distinctOf, err := tally.add(ctx, t)
	if err != nil {
		return nil, err
	}
	u, recurs := newUnits(t, tally, distinctOf)
	switch {
	case t.Groups != nil:
		u.renumber(func(c int) int { return t.Groups[u.Cases[c].Row] })
	case !tally.isClosed():
		if err := u.joinNearCopies(ctx, t, recurs); err != nil {
			return nil, err
		}
	}
	u.weights = make([]float64, 0, len(u.Cases))
	for _, c := range u.Cases {
		if int(c.Unit) == len(u.weights) {
			u.weights = append(u.weights, 0)
		}
		u.weights[c.Unit] += c.Weight
	}
	if t.Labels != nil {
		u.poolClasses(t.Labels)
		u.setClassLosses()
	} else if err := u.setSquaredLosses(ctx, t.Y); err != nil {
		return nil, err
	}
	if t.Weights != nil {
		u.capCases()
	}
	if t.Groups != nil {
		u.capGroups()
	}
	return u, nil
}

// newUnits makes a unit of each case, and says which cases recur. It keeps distinctOf, the place of each row in the tally.
// The cases are in the order of their distinct rows, so a table that is given several times has the same as one that is given once.
func newUnits(t Table, tally *Tally, distinctOf []int32) (u *Units, recurs []bool) {
	u = &Units{CaseOf: distinctOf, Cases: make([]Case, 0, len(distinctOf))}
	copies, areCounts := tally.classify()
	first := make([]int, len(tally.rows)+1) // the cases of distinct row k are [first[k], first[k+1])
	for k, row := range tally.rows {
		for n := range row.cases(copies) {
			c := Case{Row: -1, Unit: int32(len(u.Cases)), Count: 1, repeatsSpike: n > 0 && row.isSpike}
			if areCounts && t.Groups == nil {
				c.Count = row.given / float64(copies)
			}
			u.Cases = append(u.Cases, c)
			recurs = append(recurs, row.recurs || c.Count > 1)
		}
		first[k+1] = len(u.Cases)
	}

	seen := make([]int, len(tally.rows))
	for i, k := range distinctOf {
		switch {
		case t.weight(i) == 0:
			continue
		case tally.isClosed():
			u.CaseOf[i] = int32(len(u.Cases))
			u.Cases = append(u.Cases, Case{Row: -1, Unit: u.CaseOf[i], Count: 1})
		default:
			u.CaseOf[i] = int32(first[k] + seen[k]%(first[k+1]-first[k]))
			seen[k]++
		}
		c := &u.Cases[u.CaseOf[i]]
		if c.Row < 0 {
			c.Row = i
		}
		c.Weight += t.weight(i)
		c.TestWeight = c.Weight
	}
	return u, recurs
}

// renumber puts the cases that have one name in one unit. Units are numbered in the order of their first cases.
func (u *Units) renumber(name func(c int) int) {
	numbers := map[int]int32{}
	for c := range u.Cases {
		number, seen := numbers[name(c)]
		if !seen {
			number = int32(len(numbers))
			numbers[name(c)] = number
		}
		u.Cases[c].Unit = number
	}
}

// LeftOut is the weight that leaves a fit when a case is left out: that of its unit, or of one of those that it was rolled up from.
func (u *Units) LeftOut(c int) float64 { return u.weights[u.Cases[c].Unit] / u.Cases[c].Count }

// Shuffled returns the first case of each unit, in random order.
func (u *Units) Shuffled(rnd *rand.Rand) []int {
	firsts := u.firsts()
	rnd.Shuffle(len(firsts), func(i, j int) { firsts[i], firsts[j] = firsts[j], firsts[i] })
	return firsts
}

func (u *Units) firsts() []int {
	cases := make([]int, 0, len(u.weights))
	for c := range u.Cases {
		if int(u.Cases[c].Unit) == len(cases) {
			cases = append(cases, c)
		}
	}
	return cases
}

// ForLikelihood returns a row of each unit, for the estimate of a normal noise. It leaves out the repeats of a row that
// recurs always with one target, unless by chance: their likelihood would rise without end as the noise fell.
func (u *Units) ForLikelihood() (rows []int) {
	for _, c := range u.firsts() {
		if !u.Cases[c].repeatsSpike {
			rows = append(rows, u.Cases[c].Row)
		}
	}
	slices.Sort(rows)
	return rows
}

// GivenOnce returns the rows of a table without weights, as it would be if the typical unit had one. Where that has g rows,
// each unit keeps one for every g. So the units keep their proportions, and all rows stay unless most are copies.
func (u *Units) GivenOnce() (rows []int) {
	typical := slices.Sorted(slices.Values(u.weights))[(len(u.weights)-1)/2]
	kept := make([]float64, len(u.weights))
	for row, c := range u.CaseOf {
		unit := u.Cases[c].Unit
		if kept[unit] < max(1, math.Round(u.weights[unit]/typical)) {
			kept[unit]++
			rows = append(rows, row)
		}
	}
	return rows
}

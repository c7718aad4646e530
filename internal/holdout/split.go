package holdout

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/rff/rff/internal/design"
)

// Never is the fold of a case that every fit trains on.
const Never = -1

// A Plan says how much a search needs held out. The units are cut into five parts, or more if they are very many,
// and as many parts take turns as it takes to meet the plan.
type Plan struct {
	// Units is the Evidence that the folds should have together.
	Units float64
	// Losses is the LossEvidence that they should have.
	Losses float64
	// FoldCases are as many as a fold has use for.
	FoldCases int
	// MostFolds, unless it is 0, bounds their number, and so the time of a search.
	MostFolds int
}

const (
	// A fit to all but one of fewestParts is much like the fit to all.
	fewestParts = 5
	// Smaller parts must still have so much evidence in their losses.
	plentyOfLosses = 1000
	// A fit without hugeShare of the cases says little about one with them.
	hugeShare = 0.75
	// Rows that were rolled up are dealt as about so many cases, beyond one each. More would change no choice.
	mostDealt = 1 << 14
)

// Folds are cases, each with the fit that it is held out from. A row that was rolled up is several of them.
type Folds struct {
	Cases []Case
	Of    []int8 // for each case, a fold from 0, or Never
	Count int    // of the folds, each of which has a case; 0 if none can be held out
	// First has the place among these of each case of the Units, or of the first of its parts.
	First []int32
}

// HeldOut returns the cases of all folds, ascending.
func (f *Folds) HeldOut() []int {
	var cases []int
	for c, fold := range f.Of {
		if fold != Never {
			cases = append(cases, c)
		}
	}
	return cases
}

// HeldOutWeight is the total TestWeight of those cases.
func (f *Folds) HeldOutWeight() (total float64) {
	for _, c := range f.HeldOut() {
		total += f.Cases[c].TestWeight
	}
	return total
}

// Split makes folds of whole units. Every fit trains on every class, a class that two units have is also held out, and
// each fold has its share of each class and of the units with the largest losses.
func (u *Units) Split(plan Plan, rnd *rand.Rand) *Folds {
	f := u.unrolled()
	p := newPopulation(f.Cases)
	losses := u.LossEvidence()
	share := max(plan.Units/u.Evidence(), plan.Losses/losses) // that is needed
	parts := min(len(f.Cases)/plan.FoldCases, int(min(losses/plentyOfLosses, 1/share)))
	parts = min(max(parts, fewestParts), len(p.sizes))
	folds := int(math.Ceil(min(share, 1) * float64(parts)))
	folds = min(folds, cmp.Or(plan.MostFolds, folds))
	f.Of, f.Count = p.split(parts, folds, rnd)
	return f
}

// unrolled returns the cases, with each that was rolled up cut into equal units.
func (u *Units) unrolled() *Folds {
	total := 0.0
	for _, c := range u.Cases {
		total += c.Count
	}
	f := &Folds{Cases: make([]Case, 0, len(u.Cases))}
	added := int32(0) // units
	for _, c := range u.Cases {
		f.First = append(f.First, int32(len(f.Cases)))
		parts := math.Ceil(c.Count / max(1, total/mostDealt))
		c.Weight /= parts
		c.TestWeight /= parts
		c.Count /= parts
		f.Cases = append(f.Cases, c)
		for range int(parts) - 1 {
			c.Unit = int32(len(u.weights)) + added
			added++
			f.Cases = append(f.Cases, c)
		}
	}
	return f
}

// split deals the units class by class, from the rarest, and within a class from the largest losses, in random order. Each
// goes to the fold that is furthest behind its share, among those that may take it. A unit with over hugeShare
// of the cases is held out only if no other can be.
func (p *population) split(parts, folds int, rnd *rand.Rand) (foldOf []int8, count int) {
	order := rnd.Perm(len(p.sizes))
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(p.compareRarity(p.rarestClass(a), p.rarestClass(b)), cmp.Compare(p.strata[b], p.strata[a]))
	})
	foldOf, count = newDealer(p, parts, folds, hugeShare).dealAll(order)
	if count == 0 {
		return newDealer(p, parts, folds, 1).dealAll(order)
	}
	return foldOf, count
}

// Merged returns the folds with the parts of a row that are in one fold as one case. That is the same to a
// solver that sums over all its rows. The result has no First, and its Units mean nothing.
func (f *Folds) Merged() *Folds {
	merged := &Folds{Count: f.Count}
	start := 0 // of the parts of the row in hand
	for k, c := range f.Cases {
		if k > 0 && c.Row != f.Cases[k-1].Row {
			start = len(merged.Cases)
		}
		at := slices.Index(merged.Of[start:], f.Of[k])
		if at < 0 {
			merged.Cases = append(merged.Cases, c)
			merged.Of = append(merged.Of, f.Of[k])
			continue
		}
		merged.Cases[start+at].Weight += c.Weight
		merged.Cases[start+at].TestWeight += c.TestWeight
	}
	return merged
}

// Features returns those of some cases, with their weights, given those of all the table's rows.
func Features(all *design.Features, cases []Case) *design.Features {
	var rows []int
	var weights []float64
	isAll, isWeighted := len(cases) == all.Rows, false
	for k, c := range cases {
		isAll = isAll && c.Row == k
		isWeighted = isWeighted || c.Weight != 1
	}
	for _, c := range cases {
		if !isAll {
			rows = append(rows, c.Row)
		}
		if isWeighted {
			weights = append(weights, c.Weight)
		}
	}
	if !isAll {
		all = all.Subset(rows)
	}
	return all.Reweighted(weights)
}

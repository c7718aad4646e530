// Package holdout chooses the rows by which a search judges its fits.
//
// Groups stay whole. Subject to that, every class has a row in every fit's training rows, a
// class in two or more groups is also held out, and each fold has its share of each class.
package holdout

import (
	"math/rand/v2"
	"slices"
)

// Never is the fold of a row that every fit trains on.
const Never = -1

// Folds says which fit each row is held out from.
type Folds struct {
	Of    []int8 // for each row, a fold from 0, or Never
	Count int    // of the folds, each of which has a row; 0 if no row can be held out
}

// Rows returns the rows of a fold, ascending.
func (f Folds) Rows(fold int) []int {
	var rows []int
	for i, of := range f.Of {
		if int(of) == fold {
			rows = append(rows, i)
		}
	}
	return rows
}

// HeldOut returns the rows of all folds, ascending.
func (f Folds) HeldOut() []int {
	var rows []int
	for i, of := range f.Of {
		if of != Never {
			rows = append(rows, i)
		}
	}
	return rows
}

// Split makes up to so many folds, each of about 1/parts of the rows.
// folds is at most parts, and at most 127.
//
// It deals the groups class by class, from the rarest, in random order. Each goes to
// the fold that is furthest behind its share, among those that may take it.
// A group with over hugeShare of the rows is held out only if no other can be.
func (p *Population) Split(parts, folds int, rnd *rand.Rand) Folds {
	order := rnd.Perm(p.Groups())
	slices.SortStableFunc(order, func(a, b int) int {
		return p.compareRarity(p.rarestClass(a), p.rarestClass(b))
	})

	result := newDealer(p, parts, folds, hugeShare).dealAll(order)
	if result.Count == 0 {
		return newDealer(p, parts, folds, 1).dealAll(order)
	}
	return result
}

// A fit without hugeShare of the rows says little about one with them.
const hugeShare = 0.75

// dealAll deals the groups in some order, in which those of a class are together.
func (d *dealer) dealAll(order []int) Folds {
	foldOfGroup := make([]int8, len(order))
	for k, group := range order {
		if k > 0 && d.rarestClass(group) != d.rarestClass(order[k-1]) {
			d.startClass()
		}
		foldOfGroup[group] = int8(d.deal(group))
	}

	result := Folds{Of: make([]int8, len(d.groupOf))}
	for i, group := range d.groupOf {
		result.Of[i] = foldOfGroup[group]
		result.Count = max(result.Count, int(result.Of[i])+1)
	}
	return result
}

// A dealer hands groups to folds.
type dealer struct {
	*Population
	share    float64 // of the rows, for each fold
	mostRows float64 // in a group that is held out

	// owed is how many rows each fold is behind its share. The rows that are
	// never held out are owed the opposite of the sum.
	owed   []float64
	held   [][]int32 // for each fold, how many of its groups have each class
	judged []bool    // for each class, whether any fold has it
}

func newDealer(p *Population, parts, folds int, largestShare float64) *dealer {
	d := &dealer{
		Population: p,
		share:      1 / float64(parts),
		mostRows:   largestShare * float64(len(p.groupOf)),
		owed:       make([]float64, folds),
		judged:     make([]bool, len(p.groupsWith)),
	}
	for range folds {
		d.held = append(d.held, make([]int32, len(p.groupsWith)))
	}
	return d
}

// startClass forgets all but a row of what is owed, so that no class pays for the rarer ones,
// which are held out even where that exceeds their share.
func (d *dealer) startClass() {
	for fold, rows := range d.owed {
		d.owed[fold] = min(max(rows, -1), 1)
	}
}

// deal returns the fold of a group.
func (d *dealer) deal(group int) int {
	size := float64(d.sizes[group])
	owedToRest := size
	best := Never
	for fold := range d.owed {
		d.owed[fold] += d.share * size
		owedToRest -= d.owed[fold]
		if d.mayHold(fold, group) && (best == Never || d.owed[fold] > d.owed[best]) {
			best = fold
		}
	}
	if best == Never {
		return Never
	}
	hasRest := float64(len(d.owed))*d.share < 1-d.share/2
	if hasRest && owedToRest > d.owed[best] && d.allJudged(group) {
		return Never
	}

	d.owed[best] -= size
	for _, class := range d.classesOf(group) {
		d.held[best][class]++
		d.judged[class] = true
	}
	return best
}

// mayHold reports whether a fold can take a group, and still leave each class to train on.
func (d *dealer) mayHold(fold, group int) bool {
	if float64(d.sizes[group]) > d.mostRows {
		return false
	}
	for _, class := range d.classesOf(group) {
		if d.held[fold][class]+1 == d.groupsWith[class] {
			return false
		}
	}
	return true
}

// allJudged reports whether every class of a group is held out already.
func (d *dealer) allJudged(group int) bool {
	for _, class := range d.classesOf(group) {
		if !d.judged[class] {
			return false
		}
	}
	return true
}

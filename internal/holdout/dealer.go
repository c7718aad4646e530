package holdout

// dealAll deals the units in some order, in which those of a class are together.
func (d *dealer) dealAll(order []int) (foldOf []int8, count int) {
	foldOfUnit := make([]int8, len(order))
	for k, unit := range order {
		if k > 0 && d.rarestClass(unit) != d.rarestClass(order[k-1]) {
			d.startClass()
		}
		foldOfUnit[unit] = int8(d.deal(unit))
	}

	foldOf = make([]int8, len(d.cases))
	for k, c := range d.cases {
		foldOf[k] = foldOfUnit[c.Unit]
		count = max(count, int(foldOf[k])+1)
	}
	return foldOf, count
}

// A dealer hands units to folds.
type dealer struct {
	*population
	share     float64 // of the cases, for each fold
	mostCases float64 // in a unit that is held out

	// owed is how many cases each fold is behind its share. The cases that are
	// never held out are owed the opposite of the sum.
	owed      []float64
	held      [][]int32 // for each fold, how many of its units have each class
	isHeldOut []bool    // for each class, whether any fold has it
}

func newDealer(p *population, parts, folds int, largestShare float64) *dealer {
	d := &dealer{
		population: p,
		share:      1 / float64(parts),
		mostCases:  largestShare * float64(len(p.cases)),
		owed:       make([]float64, folds),
		isHeldOut:  make([]bool, len(p.unitsWith)),
	}
	for range folds {
		d.held = append(d.held, make([]int32, len(p.unitsWith)))
	}
	return d
}

// startClass forgets all but a case of what is owed, so that no class pays for the rarer ones,
// which are held out even where that exceeds their share.
func (d *dealer) startClass() {
	for fold, cases := range d.owed {
		d.owed[fold] = min(max(cases, -1), 1)
	}
}

// deal returns the fold of a unit.
func (d *dealer) deal(unit int) int {
	size := float64(d.sizes[unit])
	owedToRest := size
	best := Never
	for fold := range d.owed {
		d.owed[fold] += d.share * size
		owedToRest -= d.owed[fold]
		if d.mayHold(fold, unit) && (best == Never || d.owed[fold] > d.owed[best]) {
			best = fold
		}
	}
	if best == Never {
		return Never
	}
	hasRest := float64(len(d.owed))*d.share < 1-d.share/2
	if hasRest && owedToRest > d.owed[best] && d.allJudged(unit) {
		return Never
	}

	d.owed[best] -= size
	for _, class := range d.classesOf(unit) {
		d.held[best][class]++
		d.isHeldOut[class] = true
	}
	return best
}

// mayHold reports whether a fold can take a unit, and still leave each class to train on.
func (d *dealer) mayHold(fold, unit int) bool {
	if float64(d.sizes[unit]) > d.mostCases {
		return false
	}
	for _, class := range d.classesOf(unit) {
		if d.held[fold][class]+1 == d.unitsWith[class] {
			return false
		}
	}
	return true
}

// allJudged reports whether every class of a unit is held out already.
func (d *dealer) allJudged(unit int) bool {
	for _, class := range d.classesOf(unit) {
		if !d.isHeldOut[class] {
			return false
		}
	}
	return true
}

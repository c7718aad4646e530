package holdout

import (
	"math"
)

// Equal rows, with the same x and the same targets, are either copies of one case or cases that recur. A copy that stays
// in a fit predicts its held-out twin perfectly, which rewards memorising. A case that recurs will come again among new
// rows, so there memorising is right. The rule is that equal rows are copies, unless chance explains them:
//
//   - Chance explains an x that also comes with another target, or any x where the columns have
//     so few values that the rows fill much of their grid. If targets vary at one x, it must explain the target too:
//     that must also come with another x.
//   - No accident copies a row over 2√N times, among N distinct ones. As one unit it would also outweigh all the others.
//
// A whole table that was given g times shows as a common divisor of the counts, and cases that recur are then g rows each.
// A table of rows that recur, and yet has no two equal, has been rolled up: its whole weights are the counts.

const (
	// The rows fill much of a grid if there is a distinct one for every sparseness cells.
	sparseness = 4
	// So few distinct rows, with no noise, are a lookup table: no fit could tell one of them from the others.
	lookupRows = 64
)

// classify says which distinct rows recur. It returns the times that the table was given, and whether its weights are counts.
func (t *Tally) classify() (copies int, areCounts bool) {
	if t.total == len(t.rows) && !t.hasCounts() {
		for k := range t.rows {
			t.rows[k].recurs = false
		}
		return 1, false
	}
	withX, withY := map[uint64]int32{}, map[uint64]int32{}
	for _, row := range t.rows {
		withX[row.x]++
		withY[row.y]++
		copies = gcd(copies, row.count)
	}
	isNoisy := len(withX) < len(t.rows)
	isDiscrete, isLookup := t.values.describe(len(withX))
	isLookup = isLookup && !isNoisy
	mostCopies := int(2 * math.Sqrt(float64(len(t.rows))))
	if copies > mostCopies || isLookup {
		copies = 1
	}

	var byChance, all float64 // of the weights as they were given
	for k := range t.rows {
		row := &t.rows[k]
		isMixed := withX[row.x] > 1
		isChance := (isMixed || isDiscrete) && (!isNoisy || withY[row.y] > 1)
		row.recurs = isChance || row.count/copies > mostCopies
		row.isSpike = row.recurs && !isChance && !isMixed
		all += row.given
		if isChance && (isNoisy || isLookup) {
			byChance += row.given
		}
	}
	isRolledUp := t.total == copies*len(t.rows) && byChance > all/2
	return copies, isRolledUp && t.hasCounts()
}

// cases returns how many a distinct row is, in a table that was given so many times.
func (row distinct) cases(copies int) int {
	if row.recurs {
		return row.count / copies
	}
	return 1
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// values tells whether the columns are discrete. It lists the nonzero values of each, until one proves continuous.
type values struct {
	categorical map[int]bool
	seen        map[value]bool // nil once a column is continuous
	columns     map[int]columnValues
	rows        int
}

type value struct {
	column int
	bits   uint64
}

type columnValues struct{ distinct, nonzeros int }

// A column of numbers is continuous if it has over mostLevels values or, among few rows, a new one in most of them.
const mostLevels, fewLevels = 32, 8

// describe reports whether so many distinct xs fill much of the grid of the columns' values, and whether they
// are the keys of a lookup table: if they are few, or are named by one category.
func (v *values) describe(xs int) (isDiscrete, isLookup bool) {
	if v.seen == nil {
		return false, false
	}
	cells := 1.0 // whole numbers, so the order of the product does not matter where it is compared
	isLookup = xs <= lookupRows
	for j, c := range v.columns {
		levels := c.distinct
		if c.nonzeros < v.rows {
			levels++
		}
		if !v.categorical[j] && levels > max(fewLevels, xs/2) {
			return false, false
		}
		cells *= float64(levels)
		isLookup = isLookup || v.categorical[j] && levels == xs
	}
	isDiscrete = xs <= lookupRows || cells <= float64(sparseness*xs)
	return isDiscrete, isDiscrete && isLookup
}

// add lists a value that some more rows have.
func (v *values) add(found value, rows int) {
	if v.seen == nil {
		return
	}
	c := v.columns[found.column]
	c.nonzeros += rows
	if !v.seen[found] {
		v.seen[found] = true
		c.distinct++
	}
	v.columns[found.column] = c
	if c.distinct > mostLevels && !v.categorical[found.column] {
		v.seen, v.columns = nil, nil
	}
}

// merge lists the values of other rows, which may be v's own.
func (v *values) merge(other *values) {
	if other.seen == nil {
		v.seen, v.columns = nil, nil
	}
	if v.seen == nil || v == other {
		return
	}
	v.rows += other.rows
	for j, c := range other.columns {
		v.columns[j] = columnValues{v.columns[j].distinct, v.columns[j].nonzeros + c.nonzeros}
	}
	for found := range other.seen {
		v.add(found, 0)
	}
}

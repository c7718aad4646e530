package holdout

import (
	"math"
	"slices"
)

// Equal rows, with the same x and the same targets, are either copies of one case or cases that recur. A copy that stays
// in a fit predicts its held-out twin perfectly, which rewards memorising. A case that recurs will come again among new
// rows, so there memorising is right. The rule is that equal rows are copies, unless chance explains them:
//
//   - Chance explains an x that also comes with another target, and every x if most do, or if the rows fill much of
//     the grid of the columns' values. If targets vary at one x, it must explain the target too: that must also come with another x.
//   - A row that comes over 2√N times, among N distinct ones, is an atom of the distribution, such as all zeros, or it was
//     oversampled. An atom is made of values that other rows have too, or it far outnumbers every other row.
//
// A whole table that was given g times shows as a common divisor of the counts, and cases that recur are then g rows each.
// A table of rows that recur, and yet has no two equal, has been rolled up: its whole weights are the counts.

// So few distinct rows that fill a grid, with no noise, are a lookup table: no fit could tell one of them from the others.
const lookupRows = 64

// classify says which distinct rows recur. It returns the times that the table was given, and whether its weights are counts.
func (t *Tally) classify() (copies int, areCounts bool) {
	if t.total == len(t.rows) && !t.hasCounts() {
		for k := range t.rows {
			t.rows[k].recurs = false
		}
		return 1, false
	}
	withX, withY := map[uint64]int32{}, map[uint64]int32{}
	var given, mixed float64 // weights, the second of the xs that have several targets
	for _, row := range t.rows {
		withX[row.x]++
		withY[row.y]++
		copies = gcd(copies, row.count)
		given += row.given
	}
	for _, row := range t.rows {
		if withX[row.x] > 1 {
			mixed += row.given
		}
	}
	isNoisy := mixed > 0
	frequent := int(2 * math.Sqrt(float64(len(t.rows))))
	isDiscrete, isKeyed := t.values.describe(len(withX), t.total > frequent*len(t.rows))
	isDiscrete = isDiscrete || mixed > given/2
	isLookup := isDiscrete && !isNoisy && (isKeyed || len(t.rows) <= lookupRows)
	if isLookup || isDiscrete && copies > frequent {
		copies = 1
	}

	isAtom := t.atoms(frequent * copies)
	byChance := 0.0 // of the given weight
	for k := range t.rows {
		row := &t.rows[k]
		isMixed := withX[row.x] > 1
		xRecurs := isMixed || isDiscrete
		isChance := xRecurs && (!isNoisy || withY[row.y] > 1)
		row.recurs = isChance || row.count/copies > frequent && (xRecurs || isAtom(row))
		row.isSpike = row.recurs && !isMixed && (!isChance || !isNoisy)
		if isChance && (isNoisy || isLookup) {
			byChance += row.given
		}
	}
	isRolledUp := t.total == copies*len(t.rows) && byChance > given/2
	return copies, isRolledUp && t.hasCounts()
}

// atoms returns the test for rows that come over so many times. With c the counts, a row is an atom if its c > 2√(Σc²) over the others,
// or if 1/sparseness of a row like it is expected, were each part of its profile drawn from theirs.
func (t *Tally) atoms(frequent int) func(*distinct) bool {
	if !slices.ContainsFunc(t.rows, func(row distinct) bool { return row.count > frequent }) {
		return nil
	}
	withPart := make([][math.MaxUint16 + 1]int, profileParts) // the rows with each value of each part
	squares := 0.0
	for _, row := range t.rows {
		squares += float64(row.count) * float64(row.count)
		for part, v := range row.profile {
			withPart[part][v] += row.count
		}
	}
	return func(row *distinct) bool {
		count, others := float64(row.count), float64(t.total-row.count)
		expected := others
		for part, v := range row.profile {
			expected *= float64(withPart[part][v]-row.count) / others
		}
		return count > 2*math.Sqrt(max(squares-count*count, 0)) || expected*sparseness >= 1
	}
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

package holdout

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/internal/matrix"
)

// values tells whether the columns are discrete. It lists the nonzero values of each, until one proves continuous.
type values struct {
	categorical map[int]bool
	seen        map[value]int // the distinct rows with each; nil once a column is continuous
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

// The rows fill much of a grid if there is a distinct one for every sparseness cells. On a grid of up to smallGrid
// cells, it is enough that two would be equal by chance, as they are among √cells.
const sparseness, smallGrid = 4, 256

// describe reports whether so many distinct xs fill much of the grid of the columns' values, and whether one category
// then names them all. The grid has exp(Σ entropy) cells, over the columns, so rare values and one-hot codes add few.
func (v *values) describe(xs int, areFrequent bool) (isDiscrete, isKeyed bool) {
	if v.seen == nil {
		return false, false
	}
	var shares []float64
	looksContinuous := false
	for _, rows := range v.seen {
		shares = append(shares, float64(rows)/float64(v.rows))
	}
	for j, c := range v.columns {
		levels := c.distinct
		if c.nonzeros < v.rows {
			levels++
			shares = append(shares, float64(v.rows-c.nonzeros)/float64(v.rows))
		}
		looksContinuous = looksContinuous || !v.categorical[j] && levels > max(fewLevels, xs/2)
		isKeyed = isKeyed || v.categorical[j] && levels == xs
	}
	const rounding = 1e-9 // so that the order of the maps decides no tie
	cells, rows := math.Exp(stat.Entropy(shares)-rounding), float64(xs)
	if looksContinuous { // as a code does that is the only column
		return areFrequent && cells <= sparseness*rows, false
	}
	return cells <= max(sparseness*rows, min(rows*rows, smallGrid)), isKeyed
}

// addRow lists the nonzeros of a new distinct row.
func (v *values) addRow(entries []matrix.Entry) {
	v.rows++
	for _, e := range entries {
		v.add(value{e.Col, bitsOf(e.Value)}, 1)
	}
}

// add lists a value that some more rows have.
func (v *values) add(found value, rows int) {
	if v.seen == nil {
		return
	}
	c := v.columns[found.column]
	c.nonzeros += rows
	if v.seen[found] == 0 {
		c.distinct++
	}
	v.seen[found] += rows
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
	for found, rows := range other.seen {
		v.add(found, rows)
	}
}

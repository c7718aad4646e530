package holdout

import (
	"context"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/rff/rff/internal/matrix"
)

// A Tally counts the distinct rows of a stream by their hashes. It keeps no rows.
type Tally struct {
	rows   []distinct
	places map[uint64]int32 // in rows, by the hash of both x and the targets; nil once closed
	most   int
	values values

	total            int  // rows
	fractions, above bool // whether any weight is not whole, and whether any is over 1

	// Rest is what the units that are not in the tally add to Worth: those that came after it closed, or before it was saved.
	Rest Worth
}

// profileParts give each column of a narrow table its own, in 16 bytes.
const profileParts = 8

type distinct struct {
	x, y uint64 // hashes
	// profile tells which values two xs share. Each part is a hash of every profileParts-th column.
	profile [profileParts]uint16
	count   int
	// given is the sum of the rows' weights as they came, and weight is that after any Decay.
	given, weight float64

	recurs  bool // as classify found
	isSpike bool // it recurs with one target, and not as noisy targets do by chance
}

// mostMemorised is far more distinct rows than so many features could memorise. Among more, copies do no harm. 0 is any number of features.
func mostMemorised(features int) int {
	const rowsPerFeature, fewestRows = 64, 8192
	if features == 0 || features > math.MaxInt32/rowsPerFeature {
		return math.MaxInt32
	}
	return max(rowsPerFeature*features, fewestRows)
}

// NewTally returns one for a fit of so many features. Past mostMemorised it closes, and each further row counts as a unit.
func NewTally(categorical []int, features int) *Tally {
	t := &Tally{places: map[uint64]int32{}, most: mostMemorised(features)}
	t.values = values{categorical: map[int]bool{}, seen: map[value]int{}, columns: map[int]columnValues{}}
	for _, j := range categorical {
		t.values.categorical[j] = true
	}
	return t
}

func (t *Tally) isClosed() bool { return t.places == nil }

func (t *Tally) hasCounts() bool { return t.above && !t.fractions }

// Add takes in rows that have been checked.
func (t *Tally) Add(table Table) error {
	_, err := t.add(context.Background(), table)
	return err
}

// batchRows are hashed side by side, and then put in order.
const batchRows = 1 << 14

var hashedPool = sync.Pool{New: func() any { return new([]distinct) }}

// rowsPerCheck is the work between two looks at the context.
const rowsPerCheck = 256

// add returns the place of each row among the distinct ones, or -1 if it has none.
func (t *Tally) add(ctx context.Context, table Table) ([]int32, error) {
	places := make([]int32, table.X.Rows)
	if len(t.rows) == 0 && !t.isClosed() {
		t.rows = make([]distinct, 0, min(len(places), t.most))
		t.places = make(map[uint64]int32, cap(t.rows))
	}
	buf := hashedPool.Get().(*[]distinct)
	defer hashedPool.Put(buf)
	*buf = slices.Grow((*buf)[:0], min(batchRows, len(places)))
	var hashed []distinct
	var reader matrix.NonzeroReader
	for i := range places {
		if i%batchRows == 0 && !t.isClosed() {
			hashed = (*buf)[:min(batchRows, len(places)-i)]
			if err := table.hashRows(ctx, hashed, i); err != nil {
				return nil, err
			}
		}
		if i%rowsPerCheck == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		places[i] = -1
		weight := table.weight(i)
		if weight == 0 || t.isClosed() {
			t.Rest.add(weight, weight, 1)
			continue
		}
		t.fractions = t.fractions || weight != math.Floor(weight)
		t.above = t.above || weight > 1
		before := len(t.rows)
		places[i] = t.put(hashed[i%batchRows])
		if len(t.rows) > before && t.values.seen != nil {
			entries, err := reader.Row(table.X, i)
			if err != nil {
				return nil, err
			}
			t.values.addRow(entries)
		}
	}
	return places, nil
}

// hashRows sets dst to the rows from first on, but for those of weight 0.
func (t Table) hashRows(ctx context.Context, dst []distinct, first int) error {
	return t.eachPart(ctx, len(dst), func(lo, hi int) error {
		var reader matrix.NonzeroReader
		var buf []float64
		for i := first + lo; i < first+hi; i++ {
			weight := t.weight(i)
			if weight == 0 {
				continue
			}
			entries, err := reader.Row(t.X, i)
			if err != nil {
				return err
			}
			row := distinct{count: 1, given: weight, weight: weight}
			row.x, row.profile = t.hashX(i, entries)
			row.y, err = t.hashY(i, &buf)
			if err != nil {
				return err
			}
			dst[i-first] = row
		}
		return nil
	})
}

// put adds some equal rows, and returns their place.
func (t *Tally) put(row distinct) int32 {
	key := hash(row.x, row.y)
	place, seen := t.places[key]
	if !seen && len(t.rows) == t.most && !t.isClosed() {
		*t = Tally{Rest: t.Worth()}
	}
	if t.isClosed() {
		t.Rest.add(row.given, row.weight, float64(row.count))
		return -1
	}
	if !seen {
		place = int32(len(t.rows))
		t.places[key] = place
		t.rows = append(t.rows, distinct{x: row.x, y: row.y, profile: row.profile})
	}
	t.rows[place].count += row.count
	t.rows[place].given += row.given
	t.rows[place].weight += row.weight
	t.total += row.count
	return place
}

// Merge adds the rows of another tally, which may be t.
func (t *Tally) Merge(other *Tally) {
	t.Rest.Current.add(other.Rest.Current, 1)
	t.Rest.Remembered.add(other.Rest.Remembered, 1)
	t.fractions = t.fractions || other.fractions
	t.above = t.above || other.above
	t.values.merge(&other.values)
	for _, row := range other.rows {
		t.put(row)
	}
}

// Decay multiplies the weight of every row by a factor.
func (t *Tally) Decay(factor float64) {
	t.Rest.decay(factor)
	for k := range t.rows {
		t.rows[k].weight *= factor
	}
}

// Worth returns the sums over the units of all the rows so far.
func (t *Tally) Worth() Worth {
	sums := t.Rest
	copies, areCounts := t.classify()
	for _, row := range t.rows {
		units := float64(row.cases(copies))
		if areCounts {
			units = row.given / float64(copies)
		}
		sums.add(row.given, row.weight, units)
	}
	return sums
}

// hashX takes the nonzeros of a row. Rows of different groups are never equal.
func (t Table) hashX(row int, entries []matrix.Entry) (h uint64, profile [profileParts]uint16) {
	if t.Groups != nil {
		h = hash(h, uint64(t.Groups[row]))
	}
	for _, e := range entries {
		cell := hash(uint64(e.Col), bitsOf(e.Value))
		h += cell
		profile[uint(e.Col)%profileParts] += uint16(cell)
	}
	return h, profile
}

func (t Table) hashY(row int, buf *[]float64) (h uint64, err error) {
	if t.Labels != nil {
		return uint64(t.Labels[row]), nil
	}
	y, err := t.Y.Block(row, row+1, buf)
	if err != nil {
		return 0, err
	}
	for _, v := range y.Row(0) {
		h = hash(h, bitsOf(v))
	}
	return h, nil
}

// bitsOf is the same for both zeros, and for all NaNs.
func bitsOf(v float64) uint64 {
	switch {
	case v == 0:
		return 0
	case math.IsNaN(v):
		return math.MaxUint64
	}
	return math.Float64bits(v)
}

// hash mixes a word into a hash, by two folded products with odd constants. It is the same in every process,
// as hash/maphash is not, so that fits repeat.
func hash(h, word uint64) uint64 {
	fold := func(a, b uint64) uint64 {
		high, low := bits.Mul64(a, b)
		return high ^ low
	}
	return fold(h^fold(word^0x2545f4914f6cdd1d, 0xbf58476d1ce4e5b9), 0x9e3779b97f4a7c15)
}

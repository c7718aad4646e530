package solve

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

// Copies tells, for each row, the total weight of the rows that equal it in both x and y, and
// whether it is the first of them. A row that is left out while its copy stays in looks
// perfectly predicted, which would reward interpolating the noise. nil means that there are none.
type Copies []copyGroup

type copyGroup struct {
	weight float64
	first  bool
}

// leftOut is the weight that leaves the fit with a row.
func (c Copies) leftOut(d design.Data, row int) float64 {
	if c == nil {
		return d.Weight(row)
	}
	return c[row].weight
}

// IsRepeat reports whether the row is a copy of an earlier one.
func (c Copies) IsRepeat(row int) bool { return c != nil && !c[row].first }

const (
	// mostCopies is the mean number of equal rows past which they are taken to come from
	// a small set, whose members new data will repeat as well.
	mostCopies = 10
	// Past this many rows for each feature, too many are distinct for copies to have leverage.
	rowsPerFeature = 4 * mostCopies
	// Past this many elements, reading x again costs too much.
	mostElementsForCopies = 1 << 26
)

// FindCopies does not count equal rows that look like separate observations: if no
// column is continuous, or if their x also comes with another y.
func FindCopies(r job.Run, d design.Data) (Copies, error) {
	if d.Rows/rowsPerFeature > d.Cols || d.Rows > mostElementsForCopies/d.Input.Cols {
		return nil, nil
	}
	type group struct { // the rows with one x
		first  int
		weight float64
		y      uint64
		mixed  bool
	}
	inputs := make([]uint64, d.Rows) // the hash of each row's x
	groups := map[uint64]group{}
	y := matrix.New(1, d.Targets.Cols)
	marks := make([]uint64, d.Input.Cols)
	err := d.EachInput(func(i int, row []float64) error {
		if err := cmp.Or(d.FillTargets(y, i), r.Ctx.Err()); err != nil {
			return err
		}
		inputs[i] = hash(row...)
		g, seen := groups[inputs[i]]
		if !seen {
			g = group{first: i, y: hash(y.Data...)}
			for j, v := range row {
				marks[j] |= 1 << (hash(v) % 64)
			}
		}
		g.weight += d.Weight(i)
		g.mixed = g.mixed || g.y != hash(y.Data...)
		groups[inputs[i]] = g
		return nil
	})
	if err != nil {
		return nil, err
	}
	// Each value marks one of its column's 64 bits, so a continuous one marks over half of
	// those that it could, and more than a few.
	const half, few = 32, 8
	continuous := func(mark uint64) bool { return bits.OnesCount64(mark) > min(half, max(few, len(groups)/2)) }
	if len(groups) == d.Rows || d.Rows > mostCopies*len(groups) || !slices.ContainsFunc(marks, continuous) {
		return nil, nil
	}
	c := make(Copies, d.Rows)
	for i, input := range inputs {
		c[i] = copyGroup{d.Weight(i), true}
		if g := groups[input]; !g.mixed {
			c[i] = copyGroup{g.weight, g.first == i}
		}
	}
	return c, nil
}

// hash is the same in every process, as hash/maphash is not, so that fits repeat.
func hash(values ...float64) (h uint64) {
	for _, v := range values {
		high, low := bits.Mul64(h^math.Float64bits(v)^0x2545f4914f6cdd1d, 0x9e3779b97f4a7c15)
		h = high ^ low
	}
	return h
}

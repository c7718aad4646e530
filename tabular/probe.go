package tabular

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/rff/rff/internal/grids"
	"github.com/rff/rff/tabular/internal/conformal"
)

// A prober measures allowances. It hides a column of some held-out rows from
// a regressor, and adds what that changes in their predictions to their residuals.
type prober struct {
	heldOut
	learner    *learner
	table, x   *mat.Dense // all the rows, and those
	outputs    *mat.Dense // of the learner for them
	importance []float64  // of each input
	leading    []int      // the inputs that matter most
	coverage   float64
}

// probeRows find a coverage to about 1.5%.
const probeRows = 400

func (p problem) newProber(l learner, h heldOut, importance []float64, coverage float64) (pr *prober, err error) {
	pr = &prober{heldOut: h.sample(probeRows), learner: l.withWorkers(p.opts.Workers), importance: importance, coverage: coverage}
	pr.table = p.x
	pr.x = rowsOf(p.x, pr.rows)
	pr.leading = descending(importance)[:min(len(importance), 2*probedColumns)]
	pr.outputs, err = pr.learner.outputs(pr.x)
	return pr, err
}

// share returns the importance of a column and of some other inputs.
func (pr *prober) share(c *column, others []int) (sum float64) {
	for _, share := range c.of(pr.importance) {
		sum += share
	}
	for _, j := range others {
		sum += pr.importance[j]
	}
	return sum
}

// An input is fixed for each level of a column if two rows of one level differ by under fixedShare of what any two do.
const fixedShare = 0.2

// fixedFor returns the leading inputs that are fixed for each level of a Category or a leading Number, as a customer's age
// is. The model can tell the levels apart by those just as well, and what it learned in that way fails for a new level too.
func (pr *prober) fixedFor(c *column) (fixed []int) {
	if c.kind == Date || c.kind == Number && !slices.Contains(pr.leading, c.at) {
		return nil
	}
	var pairs [][2]int // of rows of one level
	previous := map[float64]int{}
	for k := 0; k < min(pr.table.RawMatrix().Rows, 2*mostLevels) && len(pairs) < probeRows; k++ {
		i := pr.anyRow(k)
		if other, seen := previous[pr.table.At(i, c.at)]; seen && other != i {
			pairs = append(pairs, [2]int{other, i})
		}
		previous[pr.table.At(i, c.at)] = i
	}
	for _, j := range pr.leading {
		var within, across float64
		for k, pair := range pairs {
			within += difference(pr.table.At(pair[0], j), pr.table.At(pair[1], j))
			across += difference(pr.table.At(pair[0], j), pr.table.At(pr.anyRow(-1-k), j))
		}
		if j != c.at && within < fixedShare*across {
			fixed = append(fixed, j)
		}
	}
	return fixed
}

// difference is 0 beside a blank.
func difference(a, b float64) float64 {
	if math.IsNaN(a - b) {
		return 0
	}
	return math.Abs(a - b)
}

// anyRow returns the k-th of a sequence of rows of the table that has nothing to do with their order.
func (pr *prober) anyRow(k int) int {
	return int(grids.Key(uint64(k)) >> 1 % uint64(pr.table.RawMatrix().Rows))
}

// measure sets all but the blank of a column's allowance, given the inputs that are fixed for it and any levels.
func (pr *prober) measure(a *allowance, c *column, fixed []int, levels levelSet) error {
	changes, err := pr.changes(func(_ int, row []float64) {
		for k := range c.width() {
			row[c.at+k] = math.NaN()
		}
	})
	if err != nil {
		return err
	}
	a.hidden = pr.added(changes)
	if c.kind == Category {
		a.unlike, err = pr.newCategory(c, fixed)
		return err
	}
	// A line of the same effect would move by this RMS for each deviation of its input.
	a.unlike = conformal.Even(changes.RMS() * distuv.UnitNormal.Quantile((1+pr.coverage)/2))
	if levels != nil {
		a.levels = levels.sorted()
		a.between, err = pr.newLevel(c, fixed, levels)
	}
	return err
}

// borrow gives a row the values that a row of the table has of some inputs.
func (pr *prober) borrow(row []float64, from int, inputs []int) {
	for _, j := range inputs {
		row[j] = pr.table.At(from, j)
	}
}

// newCategory gives each row a code that training never had, and any row's values of the inputs that go with it.
//
// A new level is a further draw of a level, and not of a row, so each level is one unit of one weight.
// It differs from the mean of k levels by √((k + 1)/(k - 1)) times as much as they do.
func (pr *prober) newCategory(c *column, fixed []int) (conformal.Reach, error) {
	const newCode = -math.MaxFloat64
	changes, err := pr.changes(func(i int, row []float64) {
		row[c.at] = newCode
		pr.borrow(row, pr.anyRow(i), fixed)
	})
	if err != nil {
		return conformal.Reach{}, err
	}
	level := func(i int) uint64 { return math.Float64bits(pr.x.At(i, c.at)) } // so that a blank is one too
	units, weights := map[uint64]int{}, map[uint64]float64{}
	for i, r := range changes {
		units[level(i)] = i
		weights[level(i)] += r.Weight
	}
	k := float64(max(len(units), 2))
	for i, r := range changes {
		changes[i] = conformal.Residual{Value: r.Value * math.Sqrt((k+1)/(k-1)), Weight: r.Weight / weights[level(i)], Count: 1, Unit: units[level(i)]}
	}
	return pr.added(changes), nil
}

// newLevel predicts each row by interpolating between the levels on both sides of its own, with
// the inputs that go with those, as the model must for a new level. The rows at the ends do not change.
func (pr *prober) newLevel(c *column, fixed []int, levels levelSet) (conformal.Reach, error) {
	sorted, inputs := levels.sorted(), append([]int{c.at}, fixed...)
	neighbours := func(i int) (around []float64) {
		if k, found := slices.BinarySearch(sorted, pr.x.At(i, c.at)); found && k > 0 && k < len(sorted)-1 {
			return []float64{sorted[k-1], sorted[k+1]}
		}
		return nil
	}
	var sides [2]conformal.Residuals
	for side := range sides {
		var err error
		sides[side], err = pr.changes(func(i int, row []float64) {
			if around := neighbours(i); around != nil {
				pr.borrow(row, levels[around[side]].example, inputs)
			}
		})
		if err != nil {
			return conformal.Reach{}, err
		}
	}
	changes := sides[0]
	for i := range changes {
		if around := neighbours(i); around != nil {
			share := (pr.x.At(i, c.at)/2 - around[0]/2) / (around[1]/2 - around[0]/2) // halved, so that nothing overflows
			changes[i].Value += share * (sides[1][i].Value - changes[i].Value)
		}
	}
	return pr.added(changes), nil
}

// changes returns what each prediction loses when its row is altered.
func (pr *prober) changes(alter func(i int, row []float64)) (conformal.Residuals, error) {
	x := mat.DenseCopyOf(pr.x)
	for i := range pr.rows {
		alter(i, x.RawRowView(i))
	}
	outputs, err := pr.learner.outputs(x)
	if err != nil {
		return nil, err
	}
	changes := slices.Clone(pr.residuals)
	for i := range changes {
		changes[i].Value = pr.outputs.At(i, 0) - outputs.At(i, 0)
	}
	return changes, nil
}

// added returns how much further the intervals must reach if some changes are added to the residuals.
func (pr *prober) added(changes conformal.Residuals) conformal.Reach {
	before, after := slices.Clone(changes), slices.Clone(changes)
	for i, r := range pr.residuals {
		before[i].Value = r.Value
		after[i].Value += r.Value
	}
	return after.Reach(pr.coverage).Less(before.Reach(pr.coverage))
}

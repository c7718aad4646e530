package tabular

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/errs"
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
	extents    []extent
	isNumber   []bool
	leading    []int // the inputs that matter most
	coverage   float64
	hidden     []conformal.Residuals // what each column that was measured changed when it was blank
}

// probeRows find a coverage to about 1.5%.
const probeRows = 400

func (p problem) newProber(fit *predictor, columns []*column, h heldOut, importance []float64, coverage float64) (pr *prober, err error) {
	pr = &prober{heldOut: h.sample(probeRows), learner: fit.withWorkers(p.opts.Workers), importance: importance, extents: fit.extents, coverage: coverage}
	for _, c := range columns {
		pr.isNumber = append(pr.isNumber, slices.Repeat([]bool{c.Kind == cell.Number}, c.width())...)
	}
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
	if c.Kind == cell.Date || c.Kind == cell.Number && !slices.Contains(pr.leading, c.at) {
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
// It returns what the column changes when it is blank.
func (pr *prober) measure(a *allowance, c *column, fixed []int, levels levelSet) (conformal.Residuals, error) {
	changes, err := pr.changes(func(_ int, row []float64) {
		for k := range c.width() {
			row[c.at+k] = math.NaN()
		}
	})
	if err != nil {
		return changes, err
	}
	a.hidden = pr.added(changes)
	if c.Kind == cell.Category {
		a.unlike, err = pr.newCategory(c, fixed)
		return changes, err
	}
	// A line of the same effect would move by this RMS for each deviation of its input.
	a.unlike = conformal.Even(changes.RMS() * distuv.UnitNormal.Quantile((1+pr.coverage)/2))
	if levels != nil {
		a.levels = levels.sorted()
		a.between, err = pr.newLevel(c, fixed, levels)
	}
	return changes, err
}

// correlation returns the mean correlation ρ of the measured columns' changes. With an RMS
// of s for each, it solves (1 - ρ) Σs² + ρ (Σs)² = the mean square of their sum.
func (pr *prober) correlation() float64 {
	var apart, together float64
	sums := slices.Clone(pr.residuals)
	for i := range sums {
		sums[i].Value = 0
		for _, changes := range pr.hidden {
			sums[i].Value += changes[i].Value
		}
	}
	for _, changes := range pr.hidden {
		apart = math.Hypot(apart, changes.RMS())
		together += changes.RMS()
	}
	if !(sums.RMS() > apart && together > apart) {
		return 0
	}
	return min((sums.RMS()-apart)/(together-apart)*(sums.RMS()+apart)/(together+apart), 1)
}

// newCategory gives each row a code that training never had, and any row's values of the inputs that go with it.
//
// A new level is a further draw of a level, and not of a row, so each level is one unit of one weight.
// It differs from the mean of k levels by √((k + 1)/(k - 1)) times as much as they do.
func (pr *prober) newCategory(c *column, fixed []int) (conformal.Reach, error) {
	const newCode = -math.MaxFloat64
	changes, err := pr.changes(func(i int, row []float64) {
		row[c.at] = newCode
		for _, j := range fixed {
			row[j] = pr.table.At(pr.anyRow(i), j)
		}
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

// newLevel measures how rough the model is from level to level, in a Number and in the numbers that are fixed for it.
// It steps from each row to the nearest other level, and as far the other way, and compares the mean of those two
// predictions with the row's own. An effect that is smooth cancels, and one that was memorised does not.
func (pr *prober) newLevel(c *column, fixed []int, levels levelSet) (conformal.Reach, error) {
	inputs := slices.DeleteFunc(append([]int{c.at}, fixed...), func(j int) bool { return !pr.isNumber[j] })
	var examples []int
	for _, v := range levels.sorted() {
		examples = append(examples, levels[v].example)
	}
	nearest := make([]int, len(pr.rows))
	for i := range nearest {
		nearest[i] = pr.nearest(pr.x.RawRowView(i), examples, inputs)
	}
	isBeyond := make([]bool, len(pr.rows)) // whether the step back leaves the extents, past which the model is flat
	step := func(direction float64) (conformal.Residuals, error) {
		return pr.changes(func(i int, row []float64) {
			for _, j := range inputs {
				if moved := row[j] + direction*(pr.table.At(nearest[i], j)-row[j]); errs.Finite(moved) {
					row[j] = moved
					isBeyond[i] = isBeyond[i] || direction < 0 && pr.extents[j].outside(moved) > 0
				}
			}
		})
	}
	changes, err := step(1)
	if err != nil {
		return conformal.Reach{}, err
	}
	back, err := step(-1)
	if err != nil {
		return conformal.Reach{}, err
	}
	for i := range changes {
		changes[i].Value = (changes[i].Value + back[i].Value) / 2
		if isBeyond[i] { // a slope does not cancel there, so such rows count only if there are no others
			const lastResort = 1e-6
			changes[i].Weight *= lastResort
		}
	}
	return pr.added(changes), nil
}

// nearest returns the one of some rows of the table that is nearest to a row in some inputs, and differs from it in the first.
func (pr *prober) nearest(row []float64, candidates, inputs []int) int {
	best, least := candidates[0], math.Inf(1)
	for _, i := range candidates {
		other, distance := pr.table.RawRowView(i), 0.0
		for _, j := range inputs {
			distance += difference(row[j], other[j]) / pr.extents[j].deviation
		}
		if distance < least && other[inputs[0]] != row[inputs[0]] {
			best, least = i, distance
		}
	}
	return best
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

package tabular

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/hyper"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/scale"
)

const (
	// Each of the backtests fits the rows up to an origin, and predicts the next 1/horizonParts of all.
	backtests, horizonParts = 3, 8
	// A backtest counts for earlierWeight of the one after it, which is more like what is to come.
	earlierWeight = 0.6
	// With more drift than this, a few backtests would make the intervals of the next day too narrow.
	mostDrift = 0.75
)

// A backtesting is the errors of fits to the earlier rows of a table, on the rows that came next.
type backtesting struct {
	heldOut                      // from the last backtest to the first, each of which is a unit
	distances      []float64     // of those rows from their origins
	loss, baseline scale.Moments // the residuals or log losses of the fits, and of the best constants for their rows
}

// A backtest trains on the ranks [0, origin) of a timeline, and predicts [origin, end).
type backtest struct {
	number, origin, end int

	learner  learner
	constant []float64 // the best outputs for its training rows
	tested   []holdout.Case
	outputs  *mat.Dense // for those; nil if it had too little to fit
}

// backtest makes them all side by side, with what the search of the later fit chose. It leaves out one that has too little to fit.
func (d datedProblem) backtest(r job.Run, cases []holdout.Case, chosen hyper.Search) (*backtesting, error) {
	var tests []*backtest
	for end := len(d.sorted); len(tests) < backtests && end > 0; {
		origin := d.rank(d.sorted[max(0, end-len(d.sorted)/horizonParts)])
		tests = append(tests, &backtest{number: len(tests), origin: origin, end: end})
		end = origin
	}
	err := r.Each("backtests", len(tests), func(r job.Run, i int) error {
		if err := tests[i].run(r, d, cases, chosen); !isUnfit(err) {
			return err
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	b := new(backtesting)
	for _, t := range tests {
		if t.outputs != nil {
			b.add(d, t)
		}
	}
	return b, nil
}

// split returns the weight of each row in the fit, and the cases to predict. If there are groups, each
// backtest trains without a third of them, and predicts only groups that it has not seen.
func (t *backtest) split(d datedProblem, cases []holdout.Case) (weights []float64, tested []holdout.Case) {
	groups := d.opts.Groups
	turns := dealGroups(groups)
	weights = make([]float64, len(d.y))
	isSeen := make([]bool, len(d.y)) // of each group
	for i, rank := range d.ranks {
		if rank == noTime || rank >= t.origin || groups != nil && turns[i] == t.number {
			continue
		}
		weights[i] = d.weight(i)
		if groups != nil {
			isSeen[groups[i]] = true
		}
	}
	for _, c := range cases {
		if rank := d.ranks[c.Row]; rank >= t.origin && rank < t.end && (groups == nil || !isSeen[groups[c.Row]]) {
			c.Unit = int32(t.number)
			c.TestWeight *= math.Pow(earlierWeight, float64(t.number))
			tested = append(tested, c)
		}
	}
	return weights, tested
}

// dealGroups deals the groups to the backtests in turn, and returns that of each row. A group is named by its first row.
func dealGroups(groups []int) []int {
	turns, dealt := make([]int, len(groups)), 0
	for i, first := range groups {
		if first == i {
			turns[i] = dealt % backtests
			dealt++
		}
		turns[i] = turns[first]
	}
	return turns
}

// run fits the earlier rows, and predicts those that it tests.
func (t *backtest) run(r job.Run, d datedProblem, cases []holdout.Case, chosen hyper.Search) (err error) {
	d.opts.Weights, t.tested = t.split(d, cases)
	if t.origin == 0 || t.tested == nil {
		return nil
	}
	d.problem = d.withWorkers(r.Workers)
	t.learner, _, err = d.trainUpTo(r.Ctx, t.origin, hyper.Backtest(chosen))
	if err != nil {
		return err
	}
	t.constant = d.constant(t.learner)
	var rows []int
	for _, c := range t.tested {
		rows = append(rows, c.Row)
	}
	t.outputs, err = t.learner.withWorkers(r.Workers).outputs(rowsOf(d.x, rows))
	return err
}

func (b *backtesting) add(d datedProblem, t *backtest) {
	for i, c := range t.tested {
		y := d.y[c.Row]
		b.heldOut.add(c, y, t.outputs.At(i, 0))
		b.distances = append(b.distances, min(d.times[c.Row]-d.sorted[t.origin-1], math.MaxFloat64))
		b.loss.Add(t.learner.miss(t.outputs.RawRowView(i), y, t.origin), c.TestWeight)
		b.baseline.Add(t.learner.miss(t.constant, y, t.origin), c.TestWeight)
	}
}

// constant returns the best outputs of a learner that may not look at its inputs.
func (p problem) constant(l learner) []float64 {
	if p.classes == nil {
		return []float64{stat.Mean(p.y, p.opts.Weights)}
	}
	ofLabels, total := make([]float64, len(p.classes)), 0.0
	for i, k := range p.y {
		ofLabels[int(k)] += p.weight(i)
		total += p.weight(i)
	}
	var shares []float64
	for _, k := range l.labelOf {
		shares = append(shares, ofLabels[k]/total)
	}
	return shares
}

// fitDrift fits the squared residuals by a constant plus a multiple of the squared distance. It then divides them by their growth.
func (b *backtesting) fitDrift(f *future) {
	var aheads, squares, weights []float64
	rms := b.residuals.RMS()
	for i, r := range b.residuals {
		ahead, size := b.distances[i]/f.horizon, r.Value/rms
		aheads = append(aheads, ahead*ahead)
		squares = append(squares, size*size)
		weights = append(weights, r.Weight)
	}
	floats.Scale(1/stat.Mean(weights, nil), weights) // gonum takes them for counts
	steady, growing := stat.LinearRegression(aheads, squares, weights, false)
	if growing > 0 {
		f.drift = min(growing/(growing+max(0, steady)), mostDrift)
	}
	for i := range b.residuals {
		b.residuals[i].Value /= f.growth(b.distances[i] / f.horizon)
	}
}

// advance returns the extents that later rows are judged by. An input that moves on with time, such as a serial
// number or a second date, was mostly beyond its range in the last backtest too. So it may go as far again.
// The time itself is judged by the horizon.
func (d datedProblem) advance(extents []extent, b *backtesting) []extent {
	var earlier, tested []int
	origin := len(d.sorted)
	for i, row := range b.rows {
		if b.residuals[i].Unit == b.residuals[0].Unit {
			tested = append(tested, row)
			origin = min(origin, d.ranks[row])
		}
	}
	for i, rank := range d.ranks {
		if rank != noTime && rank < origin {
			earlier = append(earlier, i)
		}
	}
	extents = slices.Clone(extents)
	for j, e := range extents {
		then := noRun
		for _, i := range earlier {
			if e.runs[0].holds(d.x.At(i, j)) {
				then = then.with(d.x.At(i, j))
			}
		}
		if then == noRun {
			continue
		}
		below := furthest(tested, func(i int) float64 { return then.low - max(d.x.At(i, j), e.runs[0].low) })
		above := furthest(tested, func(i int) float64 { return min(d.x.At(i, j), e.runs[0].high) - then.high })
		extents[j].runs = slices.Clone(e.runs)
		extents[j].runs[0] = run{max(e.runs[0].low-below, everything.low), min(e.runs[0].high+above, everything.high)}
	}
	extents[d.column.at].runs = []run{everything}
	return extents
}

// furthest returns the largest excess of some rows if most have one, and otherwise 0.
func furthest(rows []int, excess func(row int) float64) (largest float64) {
	exceeding := 0
	for _, i := range rows {
		if e := excess(i); e > 0 {
			exceeding++
			largest = max(largest, e)
		}
	}
	if 2*exceeding <= len(rows) {
		return 0
	}
	return largest
}

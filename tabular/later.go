package tabular

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/hyper"
	"github.com/rff/rff/internal/scale"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/tabular/internal/conformal"
)

// A future serves the rows that come after those of training.
type future struct {
	predictor
	column  *column
	last    float64 // of the times of training
	horizon float64 // the furthest ahead that a backtest predicted
	drift   float64 // the share of the variance at the horizon that comes with the distance
}

// ahead returns how many horizons a row of Matrix lies after training.
func (f *future) ahead(row []float64) float64 {
	return min((row[f.column.at]-f.last)/f.horizon, math.MaxFloat64)
}

// growth returns the factor on the errors so many horizons ahead. The drift grows as a trend does. Beyond the
// horizon the rest grows too, as a random walk does, since nothing has shown that it will not.
func (f *future) growth(ahead float64) float64 {
	return math.Hypot(math.Sqrt((1-f.drift)*max(1, ahead)), math.Sqrt(f.drift)*ahead)
}

// These were chosen on 38 public tables.
const (
	// The fit is validated on whole blocks of time. Ten blocks gave 3% more error, and sixty no less.
	timeBlocks = 30
	// The last row has e^recency times the weight of the first, and the level is that of the latest 1/levelParts of the rows.
	// On most tables neither matters. Where an early burst holds most of the variance, they cut the error severalfold.
	recency    = 1.5
	levelParts = 10
)

// coarseTimes trades the noise of the last one against its lag behind a trend.
const coarseTimes = 20

// A datedProblem is that of a fit for later rows.
type datedProblem struct {
	problem
	*timeline
	hasSeason bool // the time has one among its inputs
}

// dated returns a copy of the problem without stray times, and without some inputs.
func (p problem) dated(t *timeline, without []int) datedProblem {
	p.x = mat.DenseCopyOf(p.x)
	p.x.SetCol(t.column.at, t.times)
	for _, j := range without {
		p.x.SetCol(j, make([]float64, len(p.y)))
	}
	p.opts.Progress = nil
	k := slices.Index(t.column.parts, season)
	return datedProblem{p, t, k >= 0 && !slices.Contains(without, t.column.at+k)}
}

// trainUpTo fits the rows of positive weight, which are the first so many in time. Its groups
// are blocks of time, so that it gains nothing by memorising what happened on one day.
func (d datedProblem) trainUpTo(ctx context.Context, rows int, params *hyper.Params) (learner, learn.Training, error) {
	p := d.problem
	if d.opts.Groups != nil {
		p.x = d.coarsened(rows)
	}
	if d.hasSeason && d.classes == nil {
		p.y = d.detrended(rows)
	}
	p.opts.Groups = d.blocks(timeBlocks, d.opts.Groups)
	p.opts.Weights = make([]float64, len(p.y))
	var latest []int
	from := d.rank(d.sorted[rows-1-rows/levelParts])
	for i, rank := range d.ranks {
		if d.weight(i) == 0 {
			continue
		}
		p.opts.Weights[i] = d.weight(i) * math.Exp(recency*float64(rank-rows)/float64(rows))
		if rank >= from {
			latest = append(latest, i)
		}
	}
	l, training, err := p.train(ctx, params)
	if err == nil && p.classes == nil && len(latest) > 1 {
		d.y = p.y
		l.regressor, err = d.level(l, latest)
	}
	return l, training, err
}

// coarsened returns the inputs with only coarseTimes different times among the first so many rows. A caller's groups
// are not parted to make blocks, so those held out share their days with the others, and memorising days would pay.
func (d datedProblem) coarsened(rows int) *mat.Dense {
	x := mat.DenseCopyOf(d.x)
	size := (rows + coarseTimes - 1) / coarseTimes
	for i, rank := range d.ranks {
		if rank != noTime && rank < rows {
			fromEnd := (rows - 1 - rank) / size * size
			x.Set(i, d.column.at, d.sorted[max(0, rows-fromEnd-size)])
		}
	}
	return x
}

// level moves the intercept of a regressor by its mean residual on some rows. James and Stein's factor, with
// a margin, leaves it where chance explains that mean. Rows of one time count as less than independent.
func (d datedProblem) level(l learner, rows []int) (*learn.Regressor, error) {
	const chance = 2 // squared standard errors
	outputs, err := l.withWorkers(d.opts.Workers).outputs(rowsOf(d.x, rows))
	if err != nil {
		return nil, err
	}
	var residuals conformal.Residuals
	var moments scale.Moments
	for k, i := range rows {
		r := conformal.Residual{Value: d.y[i] - outputs.At(k, 0), Weight: d.weight(i), Count: 1, Unit: d.ranks[i]}
		residuals = append(residuals, r)
		moments.Add(r.Value, r.Weight)
	}
	z := moments.Mean() / moments.Deviation() * math.Sqrt(residuals.Evidence())
	if !(z*z > chance) {
		return l.regressor, nil
	}
	intercept := l.regressor.Intercepts()[0] + (1-chance/(z*z))*moments.Mean()
	return learn.NewRegressor(l.regressor.Transformer(), l.regressor.Coefficients(), []float64{intercept})
}

package tabular

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/hyper"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/tabular/internal/conformal"
)

// A Report says how good a fit is, and what a person should check.
type Report struct {
	// Loss is the RMS error of a regression, or the log loss, on rows that were held out. Baseline
	// is the same for the best constant. The Model has seen more rows, and usually does a little better.
	Loss, Baseline float64
	// Time is the column that orders the rows, or "". If it is set, Loss, Baseline and Importance are for the eighth as
	// many rows that come after those fitted, and LossWithin is for rows among them. Otherwise LossWithin is Loss.
	Time       string
	LossWithin float64
	// Importance has a share for each column that is not Ignored, as in learn.Training.
	Importance map[string]float64
	// Warnings are the Schema's, and any about targets that were taken for mistakes, too few
	// rows for the intervals or times for Options.Time, and a model no better than the constant.
	Warnings []string
}

const (
	defaultCoverage = 0.9
	leastGain       = 0.01 // over the constant, for a model to count as better
)

// Fit is [Infer], and then [learn.TrainRegressor] or [learn.TrainClassifier], whose errors and limits it
// shares. Rows without a target are left out, and counted in a warning. A dated table is fitted again for the rows
// that come after it, which takes about three times as long in all. What is inside a Model may improve between releases.
func Fit(ctx context.Context, records [][]string, opts Options) (*Model, Report, error) {
	if err := errs.NotNil("ctx", ctx); err != nil {
		return nil, Report{}, err
	}
	in, err := infer(ctx, records, opts)
	if err != nil {
		return nil, Report{}, err
	}
	f := fitting{model: &Model{schema: in.schema}, report: Report{Warnings: in.schema.Warnings()}, coverage: cmp.Or(opts.Coverage, defaultCoverage)}
	if f.problem, err = in.problem(); err != nil {
		return nil, Report{}, err
	}
	order, shortSeasons := in.readTimes(f.x)
	params := hyper.Default()
	if err := f.fitWithin(ctx, &params, shortSeasons); err != nil {
		return nil, Report{}, err
	}
	isDated := order != nil && order.distinct() >= fewestTimes
	if isDated {
		if err := f.fitLater(ctx, f.dated(order, shortSeasons), params.Search); err != nil && !isUnfit(err) {
			return nil, Report{}, err
		}
	}
	if (isDated || opts.Time != "") && f.report.Time == "" {
		f.warn("too few rows of %q differ in time to test a fit on later ones, so the loss is for rows among those fitted", order.column.name)
	}
	if f.report.Loss >= (1-leastGain)*f.report.Baseline {
		f.warn("the model is no better than a constant: on held-out rows its loss is %.4g, and the constant's %.4g", f.report.Loss, f.report.Baseline)
	}
	return f.model, f.report, nil
}

// problem returns that of the rows that count.
func (in *inference) problem() (p problem, err error) {
	p.x, err = in.schema.matrix(in.records, in.rows)
	if err != nil {
		return p, err
	}
	targets, err := in.schema.Targets(in.records)
	if err != nil {
		return p, err
	}
	for _, row := range in.rows {
		p.y = append(p.y, targets[row-1])
	}
	p.classes = in.schema.target.classes
	p.opts = learn.TrainOptions{
		Categorical: in.schema.Categorical(), Weights: in.weights,
		Effort: in.opts.Effort, Workers: in.opts.Workers, Seed: in.opts.Seed, Progress: in.opts.Progress,
	}
	if in.roles.group != none {
		p.opts.Groups = groupsOf(in.cells(in.roles.group))
	}
	return p, nil
}

// groupsOf numbers each cell by the first that is the same.
func groupsOf(cells []string) []int {
	groups := make([]int, len(cells))
	first := map[string]int{}
	for i, text := range cells {
		if _, seen := first[text]; !seen || cell.Missing(text) {
			first[text] = i
		}
		groups[i] = first[text]
	}
	return groups
}

// A fitting is the work of Fit.
type fitting struct {
	problem
	coverage float64
	cases    []holdout.Case
	model    *Model
	report   Report
}

func (f *fitting) warn(format string, args ...any) {
	f.report.Warnings = append(f.report.Warnings, fmt.Sprintf(format, args...))
}

// fitWithin makes the fit for rows that are like those of training.
func (f *fitting) fitWithin(ctx context.Context, params *hyper.Params, shortSeasons []int) error {
	l, training, err := f.train(ctx, params)
	if err != nil {
		return err
	}
	if f.cases, err = f.problem.cases(ctx); err != nil {
		return err
	}
	f.model.nonNegative = f.classes == nil && slices.Min(f.y) >= 0
	f.clip(training.Clipped)
	h := f.heldOutOf(training, f.cases)
	f.report.Loss = training.ValidationLoss
	f.report.Baseline = f.baseline(h)
	if f.classes == nil {
		f.report.Loss = math.Sqrt(training.ValidationLoss)
		if evidence, needed := math.Round(h.residuals.Evidence()), conformal.Needed(f.coverage); evidence < needed {
			f.warn("the held-out rows are worth %.0f independent ones, and intervals need %.0f to cover %g of the targets "+
				"whatever their errors are like; these take the errors for normal", evidence, needed, f.coverage)
		}
	}
	f.report.LossWithin = f.report.Loss
	extents := extentsOf(f.x, nil)
	for _, j := range shortSeasons { // their dates say what is new
		extents[j].low, extents[j].high = -math.MaxFloat64, math.MaxFloat64
	}
	f.model.within = predictor{learner: l, extents: extents}
	f.setImportance(training.Importance)
	return f.calibrate(ctx, &f.model.within, f.problem, h, training.Importance)
}

// fitLater makes the fit for rows that come after those of training, unless no backtest can be made.
func (f *fitting) fitLater(ctx context.Context, d datedProblem, within hyper.Search) error {
	progress := learn.Progress{Stage: "later rows", Total: 2 + backtests}
	report := func(done int) {
		progress.Done = done
		if f.opts.Progress != nil && ctx.Err() == nil {
			f.opts.Progress(progress)
		}
	}
	report(0)
	defer report(progress.Total)
	params := hyper.Later(within, len(f.cases))
	l, training, err := d.trainUpTo(ctx, len(d.sorted), params)
	if err != nil {
		return err
	}
	report(1)
	b, err := d.backtest(ctx, f.cases, params.Search, func() { report(progress.Done + 1) })
	if err != nil || b.rows == nil {
		return err
	}

	later := &future{column: d.column, last: d.last(), horizon: slices.Max(b.distances)}
	later.predictor = predictor{learner: l, extents: d.advance(f.model.within.extents, b)}
	if f.classes == nil {
		b.fitDrift(later)
	}
	if err := f.calibrate(ctx, &later.predictor, d.problem, b.heldOut, training.Importance); err != nil {
		return err
	}
	f.model.later = later
	f.report.Time = d.column.name
	f.report.Loss = l.loss(b.loss)
	f.report.Baseline = l.loss(b.baseline)
	f.setImportance(training.Importance)
	return nil
}

func (f *fitting) setImportance(ofInputs []float64) {
	f.report.Importance = map[string]float64{}
	for k, name := range f.model.schema.Inputs() {
		f.report.Importance[name] += ofInputs[k]
	}
}

// calibrate gives a regression its intervals and allowances.
func (f *fitting) calibrate(ctx context.Context, dst *predictor, p problem, h heldOut, importance []float64) error {
	if p.classes != nil {
		return nil
	}
	scale, held, err := p.fitScale(ctx, h, f.coverage)
	if err != nil {
		return err
	}
	pr, err := p.newProber(dst.learner, h, importance, f.coverage)
	if err != nil {
		return err
	}
	dst.allowances, err = fitAllowances(ctx, pr, held, f.model.schema.inputs)
	dst.intervals = intervals{reaches: []reachAt{{Reach: held.reach()}}, scale: scale}
	return err
}

// clip does to so many lone outliers what the fit has done. Its loss does not count them in full, and so no other figure may.
func (f *fitting) clip(outliers int) {
	if outliers == 0 {
		return
	}
	f.warn("clipped %d of the targets in %q, which are so far from the rest that they were taken for mistakes", outliers, f.model.schema.target.name)
	low, high := rangeWithout(f.y, outliers)
	for i, v := range f.y {
		f.y[i] = min(max(v, low), high)
	}
}

// rangeWithout returns the range of some values, without the n farthest from their median.
func rangeWithout(values []float64, n int) (low, high float64) {
	rest := slices.Sorted(slices.Values(values))
	median := rest[len(rest)/2]
	for range min(n, len(rest)-1) {
		if median-rest[0] > rest[len(rest)-1]-median {
			rest = rest[1:]
		} else {
			rest = rest[:len(rest)-1]
		}
	}
	return rest[0], rest[len(rest)-1]
}

// baseline returns the loss of the best constant for some rows.
func (p problem) baseline(h heldOut) float64 {
	var y, weights []float64
	total := 0.0
	for i, row := range h.rows {
		y = append(y, p.y[row])
		weights = append(weights, h.residuals[i].Weight)
		total += weights[i]
	}
	if p.classes == nil {
		return stat.PopStdDev(y, weights)
	}
	shares := make([]float64, len(p.classes))
	for i, k := range y {
		shares[int(k)] += weights[i] / total
	}
	return stat.Entropy(shares)
}

package tabular

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/hyper"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/tabular/internal/conformal"
)

// A Report says how good a fit is, and what a person should check.
type Report struct {
	// Loss is the RMS error of a regression, or the log loss, on rows that were held out. Baseline
	// is the same for the best constant. The Model has seen more rows, and usually does a little better.
	Loss, Baseline float64
	// Time is the column that orders the rows, or "". If it is set, Loss, Baseline and Importance are for rows that
	// come after those fitted, up to an eighth of their number ahead. LossWithin is then for rows among them, and otherwise is Loss.
	Time       string
	LossWithin float64
	// Importance has a share for each column that is not Ignored, as in learn.Training.
	Importance map[string]float64
	// Warnings are the Schema's, and any about targets that were taken for mistakes, too few rows for
	// the intervals, too few times or a doubtful one, and a model no better than the constant.
	Warnings []string
}

const defaultCoverage = 0.9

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
	f.checkLoss(opts.Time == "")
	return f.model, f.report, nil
}

// checkLoss warns of one that is of no use, or that casts doubt on the choice of the time.
func (f *fitting) checkLoss(isTimeGuessed bool) {
	const (
		leastGain  = 0.01 // over the constant, for a model to count as better
		muchEasier = 0.25 // of LossWithin
		notable    = 0.1  // of the Baseline
	)
	r := f.report
	if isTimeGuessed && r.LossWithin-r.Loss > max(muchEasier*r.LossWithin, notable*r.Baseline) {
		f.warn("%q is taken for the time, and its latest rows are the easiest; if new rows do not come after them, "+
			"as with dates of birth, their loss is LossWithin, %.4g, and not %.4g", r.Time, r.LossWithin, r.Loss)
	}
	if r.Loss >= (1-leastGain)*r.Baseline {
		f.warn("the model is no better than a constant: on held-out rows its loss is %.4g, and the constant's %.4g", r.Loss, r.Baseline)
	}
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
	f.model.within = predictor{learner: l, extents: f.model.schema.extentsOf(f.x, shortSeasons, f.opts.Workers)}
	f.setImportance(training.Importance)
	return f.calibrate(ctx, &f.model.within, f.problem, h, training.Importance)
}

// fitLater makes the fit for rows that come after those of training, unless no backtest can be made.
func (f *fitting) fitLater(ctx context.Context, d datedProblem, within hyper.Search) error {
	const steps = 2 + backtests
	report := func(done int) {
		if f.opts.Progress != nil && ctx.Err() == nil {
			f.opts.Progress(learn.Progress{Stage: "later rows", Done: done, Total: steps})
		}
	}
	report(0)
	defer report(steps)
	params := hyper.Later(within, len(f.cases))
	l, training, err := d.trainUpTo(ctx, len(d.sorted), params)
	if err != nil {
		return err
	}
	report(1)
	r := job.New(ctx, f.opts.Workers)
	r.Progress = func(_ string, done, _ int) { report(1 + done) }
	b, err := d.backtest(r, f.cases, params.Search)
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
	var scale *learner
	var held *calibration
	var pr *prober
	r := job.New(ctx, p.opts.Workers)
	err := r.Beside(parallel.Workers(r.Workers)/2, func(r job.Run) (err error) {
		scale, held, err = p.withWorkers(r.Workers).fitScale(ctx, h, f.coverage)
		return err
	}, func(r job.Run) (err error) {
		pr, err = p.withWorkers(r.Workers).newProber(dst, f.model.schema.inputs, h, importance, f.coverage)
		return err
	})
	if err != nil {
		return err
	}
	dst.allowances, err = fitAllowances(r, pr, held, f.model.schema.inputs)
	if err != nil {
		return err
	}
	dst.correlation = pr.correlation()
	dst.intervals = intervals{reaches: []reachAt{{Reach: held.reach()}}, scale: scale}
	return nil
}

// clip does to so many lone outliers what the fit has done. Its loss does not count them in full, and so no other figure may.
func (f *fitting) clip(outliers int) {
	if outliers == 0 {
		return
	}
	f.warn("clipped %d of the targets in %q, which are so far from the rest that they were taken for mistakes", outliers, f.model.schema.target.name)
	rest := slices.Sorted(slices.Values(f.y))
	median := rest[len(rest)/2]
	for range min(outliers, len(rest)-1) { // each time the one furthest from the median
		if median-rest[0] > rest[len(rest)-1]-median {
			rest = rest[1:]
		} else {
			rest = rest[:len(rest)-1]
		}
	}
	for i, v := range f.y {
		f.y[i] = min(max(v, rest[0]), rest[len(rest)-1])
	}
}

package tabular

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/learn"
)

// A Report says how good a fit is, and what a person should check.
type Report struct {
	// Loss is the RMS error of a regression, or the log loss, on rows that were held out. Baseline
	// is the same for the best constant. The Model has seen more rows, and usually does a little better.
	Loss, Baseline float64
	// Importance has a share for each column that is not Ignored, as in learn.Training.
	Importance map[string]float64
	// Warnings are the Schema's, and any about targets that were taken for mistakes, too
	// few rows for the intervals, and a model no better than the constant.
	Warnings []string
}

const (
	defaultCoverage = 0.9
	leastGain       = 0.01 // over the constant, for a model to count as better
)

// Fit is [Infer], and then [learn.TrainRegressor] or [learn.TrainClassifier], whose
// errors and limits it shares. Rows without a target are left out, and counted in a warning.
// What is inside a Model may improve between releases.
func Fit(ctx context.Context, records [][]string, opts Options) (*Model, Report, error) {
	if err := errs.NotNil("ctx", ctx); err != nil {
		return nil, Report{}, err
	}
	in, err := infer(ctx, records, opts)
	if err != nil {
		return nil, Report{}, err
	}
	f := fitting{model: &Model{schema: in.schema}, report: Report{Warnings: in.schema.Warnings()}}
	if err := f.prepare(in); err != nil {
		return nil, Report{}, err
	}
	if in.schema.target.labels == nil {
		err = f.regress(ctx, cmp.Or(opts.Coverage, defaultCoverage))
	} else {
		err = f.classify(ctx)
	}
	if err != nil {
		return nil, Report{}, err
	}
	f.report.Importance = map[string]float64{}
	for k, name := range in.schema.Inputs() {
		f.report.Importance[name] += f.training.Importance[k]
	}
	if f.report.Loss >= (1-leastGain)*f.report.Baseline {
		f.warn("the model is no better than a constant: on held-out rows its loss is %.4g, and the constant's %.4g", f.report.Loss, f.report.Baseline)
	}
	return f.model, f.report, nil
}

// A fitting is the work of Fit.
type fitting struct {
	x        *mat.Dense
	y        []float64 // values, or indexes of labels
	opts     learn.TrainOptions
	training learn.Training
	model    *Model
	report   Report
}

func (f *fitting) warn(format string, args ...any) {
	f.report.Warnings = append(f.report.Warnings, fmt.Sprintf(format, args...))
}

// prepare sets the problem, from the rows that count.
func (f *fitting) prepare(in *inference) (err error) {
	f.x, err = in.schema.matrix(in.records, in.rows)
	if err != nil {
		return err
	}
	targets, err := in.schema.Targets(in.records)
	if err != nil {
		return err
	}
	for _, row := range in.rows {
		f.y = append(f.y, targets[row-1])
	}
	f.opts = learn.TrainOptions{
		Categorical: in.schema.Categorical(), Weights: in.weights,
		Effort: in.opts.Effort, Workers: in.opts.Workers, Seed: in.opts.Seed, Progress: in.opts.Progress,
	}
	if in.roles.group != none {
		f.opts.Groups = groupsOf(in.cells(in.roles.group))
	}
	return nil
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

// heldOut is the rows that were held out, or all if there are none. A row and its copies are one of them.
type heldOut struct {
	y, predicted []float64
	weights      []float64 // the largest is 1, so that their sums are finite
	units        float64   // the independent rows that they are worth
}

// heldOut takes the targets that were trained on.
func (f *fitting) heldOut(ctx context.Context, t holdout.Table) (h heldOut, err error) {
	t.Categorical, t.Weights, t.Groups = f.opts.Categorical, f.opts.Weights, f.opts.Groups
	t.X, err = matrix.Open("x", f.x, 0)
	if err != nil {
		return h, err
	}
	units, err := holdout.Find(ctx, t)
	if err != nil {
		return h, err
	}
	var cases []int32
	for c, found := range units.Cases {
		at, isHeldOut := slices.BinarySearch(f.training.HeldOut, found.Row)
		if isHeldOut {
			h.predicted = append(h.predicted, f.training.Predictions.At(at, 0))
		}
		if isHeldOut || f.training.HeldOut == nil {
			cases = append(cases, int32(c))
			h.y = append(h.y, f.y[found.Row])
			h.weights = append(h.weights, found.TestWeight)
		}
	}
	largest := slices.Max(h.weights)
	for i := range h.weights {
		h.weights[i] /= largest
	}
	h.units = units.EvidenceOf(cases)
	return h, nil
}

func (f *fitting) classify(ctx context.Context) (err error) {
	t := &f.model.schema.target
	classes := make([]int, len(f.y))
	for i, k := range f.y {
		classes[i] = t.classes[int(k)]
	}
	f.model.classifier, f.training, err = learn.TrainClassifier(ctx, f.x, classes, f.opts)
	if err != nil {
		return err
	}
	h, err := f.heldOut(ctx, holdout.Table{Labels: classes})
	if err != nil {
		return err
	}
	shares := make([]float64, len(t.labels))
	total := 0.0
	for i, k := range h.y {
		shares[int(k)] += h.weights[i]
		total += h.weights[i]
	}
	for k := range shares {
		shares[k] /= total
	}
	f.report.Loss = f.training.ValidationLoss
	f.report.Baseline = stat.Entropy(shares)
	return f.model.matchClasses()
}

func (f *fitting) regress(ctx context.Context, coverage float64) (err error) {
	y := mat.NewVecDense(len(f.y), f.y)
	f.model.regressor, f.training, err = learn.TrainRegressor(ctx, f.x, y, f.opts)
	if err != nil {
		return err
	}
	targets, err := matrix.Open("y", y, 0)
	if err != nil {
		return err
	}
	h, err := f.heldOut(ctx, holdout.Table{Y: targets})
	if err != nil {
		return err
	}
	f.model.nonNegative = slices.Min(f.y) >= 0
	f.model.intervals = newIntervals(h, coverage)
	if needed := rowsToCover(coverage); math.Round(h.units) < float64(needed) {
		f.warn("only %.0f independent rows were held out, and intervals need %d to cover %g of the targets; these are too narrow", h.units, needed, coverage)
	}
	if clipped := f.training.Clipped; clipped > 0 {
		f.warn("clipped %d of the targets in %q, which are so far from the rest that they were taken for mistakes",
			clipped, f.model.schema.target.name)
		// Loss does not count them in full, and so Baseline must not.
		low, high := rangeWithout(f.y, clipped)
		for i, v := range h.y {
			h.y[i] = min(max(v, low), high)
		}
	}
	f.report.Loss = math.Sqrt(f.training.ValidationLoss)
	f.report.Baseline = stat.PopStdDev(h.y, h.weights)
	return nil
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

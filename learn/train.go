package learn

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/hyper"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/table"
	"github.com/rff/rff/internal/tablegrids"
	"github.com/rff/rff/learn/internal/train"
	"github.com/rff/rff/pipeline"
)

// TrainOptions are the settings of [TrainRegressor] and [TrainClassifier]. Only
// Categorical, Groups and Weights depend on the table.
type TrainOptions struct {
	// Categorical lists the columns whose values are codes with no order: any
	// finite numbers, such as those of pipeline.Category.
	Categorical []int
	// Weights, if set, has one for each row, as in Options. Only their ratios matter, unless they are
	// the counts of a table that was rolled up. A row with over twice the weight of all the others is rff.ErrParameter.
	Weights []float64
	// Groups, if set, has one for each row. Rows of one group, such as a customer's or a
	// month's, are held out together, so the fit and its ValidationLoss are for groups not yet
	// seen. A group that has all the rows of a class is never held out. Fewer than two groups
	// of positive weight, or none that can be held out, are rff.ErrParameter.
	Groups []int
	// NumFrequencies is D, for F = 2D features; 0 picks 512, or fewer for a small table. The time of a
	// prediction follows it.
	NumFrequencies int
	// Effort multiplies the number of gradient steps, and so all the time but the grids'; 0 means 1.
	// More pays most on large tables with little noise.
	Effort float64
	// Smooth leaves out the grids, which fit what the frequencies miss: thresholds, categories of many
	// levels, and fine patterns such as a weekly cycle. The map is then a pipeline.Chain of a pipeline.Encoder
	// and an rff.FeatureMap, with a Jacobian and a float32 form, and predicts up to five times sooner. Without
	// Smooth, Jacobian and WithFloat32 are rff.ErrUnsupported, and the map is a pipeline.Map whose parts are not promised.
	Smooth bool
	// Workers is the most goroutines to use; below 1 means GOMAXPROCS.
	Workers int
	// Seed fixes every random choice.
	Seed uint64
	// Progress is as in Options.
	Progress func(Progress)

	hyper *hyper.Params // nil for the default
}

func init() {
	hyper.Set = func(opts any, p *hyper.Params) { opts.(*TrainOptions).hyper = p }
}

// Training is what a trained fit found.
type Training struct {
	// ValidationLoss is the mean squared error over the targets, or the log loss, on rows
	// held out from the gradient steps. It is usually that of a narrower network on
	// fewer rows, so on a table with little noise the model does better.
	ValidationLoss float64
	// Importance has a share for each column of x, and adds up to 1. It is how far the
	// predictions move, in mean square, when that column's values are shuffled among the rows.
	// It is measured on held-out rows, so a column that can only be memorised gets none.
	Importance []float64
	// HeldOut lists the rows of x behind ValidationLoss, ascending, or a sample of them if they are very many. If
	// each row has a class of its own, HeldOut and Predictions are nil, and ValidationLoss is that of the best constant.
	HeldOut []int
	// Predictions has a row for each of HeldOut, from a calibrated fit that had not seen it: each
	// target in y's units, or the probability of each of the model's Classes. Their weighted loss is
	// ValidationLoss, unless rows were sampled, clipped or rolled up, or a weight or a group was so large that it was capped.
	Predictions *mat.Dense
	// Clipped is the number of rows with a lone outlier, which counts as the nearest of the other targets, in
	// ValidationLoss too. It lies beyond a gap of ten times the range of all the rest, and no other row vouches
	// for it. A target with under 16 distinct values is never clipped.
	Clipped int
}

// TrainRegressor fits a raw table with no settings. It learns the frequencies of a Fourier
// map, and a monotone curve for each column, by gradient steps, and blends that with random binning.
// It chooses the regularisation on held-out rows. docs/tables.md has the method, its results and its limits. Its choices
// may improve between releases. Under 300 rows it also tries a kernel like [AutoRegressor]'s on
// the encoded table, and keeps that if it is clearly better on held-out rows.
//
// It is for tables, whose columns each have a meaning. On dense embeddings, where only distances
// matter, [AutoRegressor] and [AutoClassifier] can have half its error.
//
// x is read as by a [pipeline.Encoder]: it needs no scaling, NaN is a missing value, and it may
// be sparse. The model takes raw rows, and predicts no trend beyond the values seen. y has a column for each target.
//
// An infinity in x, and a target that is not finite, are [rff.ErrNonFinite]. Fewer than two rows
// are [rff.ErrShape]. Over 2^14 encoded columns, or about 2^25 parameters, are [rff.ErrTooLarge].
func TrainRegressor(ctx context.Context, x, y mat.Matrix, opts TrainOptions) (*Regressor, Training, error) {
	r, p, err := opts.open(ctx, x)
	if err != nil {
		return nil, Training{}, err
	}
	p.Y, err = openTargets(y, rowsThatCount(p.X, p.Weights))
	if err != nil {
		return nil, Training{}, err
	}
	model, training, err := opts.train(r, p)
	if err != nil {
		return nil, Training{}, err
	}
	return &Regressor{model}, training, nil
}

// TrainClassifier is [TrainRegressor] for labels. The model has probabilities, which are
// calibrated on the held-out rows.
func TrainClassifier(ctx context.Context, x mat.Matrix, labels []int, opts TrainOptions) (*Classifier, Training, error) {
	r, p, err := opts.open(ctx, x)
	if err != nil {
		return nil, Training{}, err
	}
	classes, err := classesOf(labels, opts.Weights, p.X.Rows)
	if err != nil {
		return nil, Training{}, err
	}
	p.Labels = labels
	p.Classes = len(classes)
	p.ClassOf = func(row int) int {
		class, _ := slices.BinarySearch(classes, labels[row])
		return class
	}
	model, training, err := opts.train(r, p)
	c, err := asClassifier(model, classes, true, err)
	return c, training, err
}

// open checks the options, and returns the problem without its targets.
func (opts TrainOptions) open(ctx context.Context, x mat.Matrix) (job.Run, *train.Problem, error) {
	r, err := newRun(ctx, opts.Workers, opts.Progress)
	if err != nil {
		return r, nil, err
	}
	src, err := matrix.Open("x", x, 0)
	if err != nil {
		return r, nil, err
	}
	if err := cmp.Or(
		design.CheckWeights(opts.Weights, src.Rows),
		errs.Count("NumFrequencies", cmp.Or(opts.NumFrequencies, 1)),
		errs.NonNegative("Effort", opts.Effort),
	); err != nil {
		return r, nil, err
	}
	rows := rowsThatCount(src, opts.Weights)
	if rows.Len() < 2 {
		return r, nil, errs.TooFewRows("x has one row that counts, and training needs at least two")
	}
	if err := checkGroups(opts.Groups, rows); err != nil {
		return r, nil, err
	}
	params := hyper.Default()
	if opts.hyper != nil {
		params = *opts.hyper
	}
	return r, &train.Problem{
		Table: holdout.Table{X: src, Categorical: opts.Categorical, Weights: opts.Weights, Groups: opts.Groups},
		Hyper: params, Frequencies: opts.NumFrequencies, Effort: opts.Effort, Smooth: opts.Smooth, Seed: opts.Seed,
	}, nil
}

// rowsThatCount returns those of positive weight.
func rowsThatCount(x *matrix.Source, weights []float64) table.Rows {
	rows := table.Rows{Source: x}
	for i, w := range weights {
		if w > 0 {
			rows.Kept = append(rows.Kept, i)
		}
	}
	return rows
}

// checkGroups accepts nil, or a group for each row, with two or more among the rows that count.
func checkGroups(groups []int, rows table.Rows) error {
	if groups == nil {
		return nil
	}
	if len(groups) != rows.Source.Rows {
		return errs.Mismatch("there are %d Groups for %d rows", len(groups), rows.Source.Rows)
	}
	first := groups[rows.Index(0)]
	for k := range rows.Len() {
		if groups[rows.Index(k)] != first {
			return nil
		}
	}
	return errs.Parameter("Groups has only group %d among the rows of positive weight, and holding one out takes at least two", first)
}

// openTargets checks the targets of the rows that count.
func openTargets(y mat.Matrix, rows table.Rows) (*matrix.Source, error) {
	src, err := matrix.Open("y", y, 0)
	if err != nil {
		return nil, err
	}
	if src.Rows != rows.Source.Rows {
		return nil, errs.Shape("y has %d rows, and x has %d", src.Rows, rows.Source.Rows)
	}
	var buf []float64
	for k := range rows.Len() {
		i := rows.Index(k)
		row, err := src.Block(i, i+1, &buf)
		if err == nil {
			err = design.Squarable("y", i, row)
		}
		if err != nil {
			return nil, err
		}
	}
	return src, nil
}

func (opts TrainOptions) train(r job.Run, p *train.Problem) (*linear, Training, error) {
	result, err := p.Fit(r)
	if err != nil {
		return nil, Training{}, err
	}
	if opts.hyper != nil {
		opts.hyper.Search = result.Search
	}
	model, err := trainedLinear(result.Function, result.Grids)
	if err != nil {
		return nil, Training{}, err
	}
	training := Training{ValidationLoss: result.Loss, Importance: result.Importance, HeldOut: result.HeldOut, Clipped: result.Clipped}
	if result.HeldOut != nil {
		training.Predictions = matrix.Dense(result.Predictions)
	}
	return model, training, nil
}

// trainedLinear returns the model of f, with any grids beside it in a Concat.
func trainedLinear(f train.Function, grids *train.Grids) (*linear, error) {
	m, err := trainedMap(f)
	if err != nil {
		return nil, err
	}
	if grids == nil {
		return givenLinear(m, matrix.Dense(f.Coef), f.Intercepts)
	}
	both, err := pipeline.Concat([]rff.Transformer{m, grids.Map}, nil)
	if err != nil {
		return nil, err
	}
	var coef mat.Dense
	coef.Augment(matrix.Dense(f.Coef), matrix.Dense(grids.Coef))
	return givenLinear(both, &coef, f.Intercepts)
}

// trainedMap returns the Encoder and the FeatureMap of f, in a Chain.
func trainedMap(f train.Function) (*pipeline.Map, error) {
	features, err := rff.FromParams(rff.Params{Frequencies: matrix.Dense(f.Frequencies), Embedding: rff.CosSin})
	if err != nil {
		return nil, err
	}
	return pipeline.Chain(table.AsMap(f.Encoding), features)
}

// refuseGrids returns an error if a model was trained with grids, which have no float32 form.
func (l *linear) refuseGrids() error {
	m, isPipeline := l.m.(*pipeline.Map)
	if !isPipeline {
		return nil
	}
	for _, part := range m.Parts() {
		if _, isGrids := part.(*tablegrids.Map); isGrids {
			return errs.Unsupported("a model with grids has no float32 form; train it with TrainOptions.Smooth")
		}
	}
	return nil
}

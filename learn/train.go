package learn

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/table"
	"github.com/rff/rff/internal/train"
	"github.com/rff/rff/pipeline"
)

// TrainOptions are the settings of [TrainRegressor] and [TrainClassifier]. Only
// Categorical depends on the table.
type TrainOptions struct {
	// Categorical lists the columns whose values are codes with no order: any
	// finite numbers, such as those of [pipeline.Category].
	Categorical []int
	// Weights, if set, has one for each row, as in [Options]. Only their ratios
	// matter, and a row of weight 0 is not read.
	Weights []float64
	// NumFrequencies is D, for F = 2D features; 0 picks 512, or fewer for a small table. The time of a
	// prediction follows it.
	NumFrequencies int
	// Effort multiplies the number of gradient steps, and so the time; 0 means 1.
	// More pays most on large tables with little noise.
	Effort float64
	// Workers is the most goroutines to use; below 1 means GOMAXPROCS.
	Workers int
	// Seed fixes every random choice.
	Seed uint64
	// Progress is as in [Options].
	Progress func(Progress)
}

// Training is what a trained fit found.
type Training struct {
	// ValidationLoss is the mean squared error over the targets, or the log loss, on rows
	// held out from the gradient steps. It is usually that of a narrower network on
	// fewer rows, so on a table with little noise the model does better.
	ValidationLoss float64
	// Importance has a share for each column of x, and adds up to 1. It is how far the
	// predictions move, in mean square, when that column's values are shuffled among the rows.
	Importance []float64
}

// TrainRegressor fits a raw table with no settings. It learns the frequencies of a Fourier
// map, and a monotone curve for each column, by gradient steps, and chooses the regularisation
// on held-out rows. docs/tables.md has the method, its results and its limits. Its choices
// may improve between releases. Under 300 rows it also tries the kernel of [AutoRegressor] on
// the encoded table, and keeps that if it is clearly better on held-out rows.
//
// x is read as by a [pipeline.Encoder]: it needs no scaling, NaN is a missing value, and it may
// be sparse. The model's map is a [pipeline.Chain] of an Encoder and an [rff.FeatureMap], so it
// takes raw rows, and predicts no trend beyond the values seen. y has a column for each target.
//
// An infinity in x, and a target that is not finite, are [rff.ErrNonFinite]. Fewer than two rows
// are [rff.ErrShape]. Over 2^14 encoded columns, or about 2^25 parameters, are [rff.ErrTooLarge].
func TrainRegressor(ctx context.Context, x, y mat.Matrix, opts TrainOptions) (*Regressor, Training, error) {
	r, p, err := opts.open(ctx, x)
	if err != nil {
		return nil, Training{}, err
	}
	if p.Y, err = openTargets(y, p.Rows); err != nil {
		return nil, Training{}, err
	}
	model, training, err := trainModel(r, p)
	if err != nil {
		return nil, Training{}, err
	}
	return &Regressor{model}, training, nil
}

// chooseKernel is how a table of a few hundred rows gets frequencies that are not trained.
func (opts TrainOptions) chooseKernel(r job.Run, x, y matrix.View) (train.Kernel, error) {
	auto := AutoOptions{NumFrequencies: opts.NumFrequencies, Workers: r.Workers, Seed: opts.Seed}
	_, tuning, err := AutoRegressor(r.Ctx, matrix.Dense(x), matrix.Dense(y), auto)
	if err != nil {
		return train.Kernel{}, err
	}
	m, err := rff.New(tuning.Config)
	if err != nil {
		return train.Kernel{}, err
	}
	return train.Kernel{Map: m, Frequencies: matrix.Of(mat.DenseCopyOf(m.Params().Frequencies)), Alpha: tuning.Alpha}, nil
}

// TrainClassifier is [TrainRegressor] for labels. The model has probabilities, which are
// calibrated on the held-out rows.
func TrainClassifier(ctx context.Context, x mat.Matrix, labels []int, opts TrainOptions) (*Classifier, Training, error) {
	r, p, err := opts.open(ctx, x)
	if err != nil {
		return nil, Training{}, err
	}
	classes, err := classesOf(labels, opts.Weights, p.Rows.Source.Rows)
	if err != nil {
		return nil, Training{}, err
	}
	p.Classes, p.ClassOf = len(classes), func(row int) int {
		class, _ := slices.BinarySearch(classes, labels[row])
		return class
	}
	model, training, err := trainModel(r, p)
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
	rows := table.Rows{Source: src}
	if slices.Contains(opts.Weights, 0) {
		for i, w := range opts.Weights {
			if w > 0 {
				rows.Kept = append(rows.Kept, i)
			}
		}
	}
	if rows.Len() < 2 {
		return r, nil, errs.TooFewRows("x has one row that counts, and training needs at least two")
	}
	return r, &train.Problem{
		Rows: rows, Categorical: opts.Categorical, Weights: opts.Weights, ChooseKernel: opts.chooseKernel,
		Frequencies: opts.NumFrequencies, Effort: opts.Effort, Workers: parallel.Workers(opts.Workers), Seed: opts.Seed,
	}, nil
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

func trainModel(r job.Run, p *train.Problem) (*linear, Training, error) {
	f, loss, err := p.Fit(r)
	if err != nil {
		return nil, Training{}, err
	}
	m, err := trainedMap(f)
	if err != nil {
		return nil, Training{}, err
	}
	model, err := givenLinear(m, matrix.Dense(f.Coef), f.Intercepts)
	if err != nil {
		return nil, Training{}, err
	}
	importance, err := p.Importance(r.Ctx, &f)
	if err != nil {
		return nil, Training{}, err
	}
	return model, Training{loss, importance}, nil
}

// trainedMap returns the Encoder and the FeatureMap of f, in a Chain.
func trainedMap(f train.Function) (*pipeline.Map, error) {
	encoder, err := pipeline.Load(f.Encoding.Save())
	if err != nil {
		return nil, err
	}
	features, err := rff.FromParams(rff.Params{Frequencies: matrix.Dense(f.Frequencies), Embedding: rff.CosSin})
	if err != nil {
		return nil, err
	}
	return pipeline.Chain(encoder, features)
}

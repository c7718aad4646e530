package learn

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/learn/internal/calibrate"
	"github.com/rff/rff/learn/internal/tune"
)

// AutoOptions are the settings of [AutoRegressor] and [AutoClassifier]. The zero value
// is a good start.
type AutoOptions struct {
	// NumFrequencies is D, for F = 2D features. 0 picks from 256 to 1024, by the number of
	// rows and by how many features a trial fit uses. More is slower, and seldom worse.
	NumFrequencies int
	// Workers is the most goroutines to use; below 1 means GOMAXPROCS.
	Workers int
	// Seed fixes the frequencies and the rows that are tuned on. With few frequencies several
	// draws are compared, and the Seed in Tuning.Config is that of the best.
	Seed uint64
	// Progress is as in Options.
	Progress func(Progress)
}

// Tuning is what an automatic fit chose.
type Tuning struct {
	// Config gives the model's map through rff.New. It applies to raw inputs.
	Config rff.Config
	// Alpha gives the model through FitRidge on that map.
	Alpha float64
	// ValidationLoss is the mean squared leave-one-out error over all rows and
	// outputs, with labels coded as ±1. A row is left out with its copies. It is a few percent optimistic, as the
	// kernel was chosen on some of the same rows. For a target with heavy tails that would be more, and is added back.
	ValidationLoss float64
}

// AutoRegressor is [FitRidge] with a Gaussian kernel whose length scales, one for
// each column, are learned from the rows. Neither x nor y needs scaling, and a few wild
// values in x do no harm. Its choices may improve between releases.
//
// On a sample of the rows, and with few frequencies, it compares common scalings and length
// scales by leave-one-out error, and follows the gradient of the evidence from a few starts.
// It keeps the result if that does better on held-out rows, and then chooses alpha and
// fits all rows. docs/automatic.md has the details.
//
// Past 1024 columns that vary, tuning sees a hash of them, and learns no scale for each. It sees
// at most 32 targets, or unions of classes. The map is drawn by rff.SamplingAuto. An x that is mostly zeros gets a matrix of
// frequencies instead, which skips them, up to 2^25 columns times frequencies. To stay within that, a sparse x gets fewer
// frequencies by default, down to 256 at 2^17 columns.
//
// The errors are those of [FitRidge]. Fewer than two rows are rff.ErrShape. A sparse x with
// over 2^17 columns and 2^34 elements, zeros included, is rff.ErrTooLarge. An outlier some
// 1e14 length scales from 0, which no useful map resolves, is rff.ErrNonFinite.
func AutoRegressor(ctx context.Context, x, y mat.Matrix, opts AutoOptions) (*Regressor, Tuning, error) {
	fit, err := autoFit(ctx, x, opts, func(int) (design.Targets, error) { return design.MatrixTargets(y) })
	if err != nil {
		return nil, Tuning{}, err
	}
	return &Regressor{fit.model}, fit.tuning, nil
}

// AutoClassifier is [AutoRegressor] for [FitRidgeClassifier]. Its model also has
// [Classifier.Probabilities], which are calibrated on the leave-one-out scores, and rank the classes as the scores do.
//
// It is the one for dense embeddings, such as a neural network's, on which [TrainClassifier]
// can have twice its error. TrainClassifier is for tables, whose columns each have a meaning.
func AutoClassifier(ctx context.Context, x mat.Matrix, labels []int, opts AutoOptions) (*Classifier, Tuning, error) {
	var classes []int
	fit, err := autoFit(ctx, x, opts, func(rows int) (_ design.Targets, err error) {
		classes, err = classesOf(labels, nil, rows)
		return design.LabelTargets(labels, classes), err
	})
	if err != nil {
		return nil, Tuning{}, err
	}
	return &Classifier{linear: fit.model, classes: classes, link: fit.link}, fit.tuning, nil
}

// An autoResult is what either automatic fit gives.
type autoResult struct {
	model  *linear
	link   *calibrate.Link
	tuning Tuning
}

func autoFit(ctx context.Context, x mat.Matrix, opts AutoOptions, open func(rows int) (design.Targets, error)) (autoResult, error) {
	r, err := newRun(ctx, opts.Workers, opts.Progress)
	if err != nil {
		return autoResult{}, err
	}
	src, err := matrix.Open("x", x, 0)
	if err != nil {
		return autoResult{}, err
	}
	targets, err := open(src.Rows)
	if err != nil {
		return autoResult{}, err
	}
	if err := checkAuto(src, targets, opts.NumFrequencies); err != nil {
		return autoResult{}, err
	}
	choice, err := tune.Choose(r, src, targets, opts.NumFrequencies, opts.Seed)
	if err != nil {
		return autoResult{}, err
	}
	m, err := rff.New(choice.Config)
	if err != nil {
		return autoResult{}, err
	}
	features, err := design.Open(m, x, r.Workers)
	if err != nil {
		return autoResult{}, err
	}
	result, err := choice.Fit(r, design.Data{Features: features, Targets: targets})
	model, err := fitted(m, result.Solution, err)
	if err != nil {
		return autoResult{}, err
	}
	return autoResult{model, result.Link, Tuning{choice.Config, result.Alpha, result.Loss * choice.Optimism()}}, nil
}

func checkAuto(x *matrix.Source, targets design.Targets, frequencies int) error {
	frequencies = cmp.Or(frequencies, 1) // the default keeps within the limits
	if err := cmp.Or(targets.Match(x.Rows), limit.Map(x.Cols, "NumFrequencies", frequencies)); err != nil {
		return err
	}
	if x.Rows < 2 {
		return errs.TooFewRows("x has one row, and tuning needs at least two")
	}
	if x.IsSparse() && x.Cols > tune.WideColumns && int64(x.Rows) > wideElements/int64(x.Cols) {
		return errs.TooLarge("x is sparse, %d x %d; past %d columns an automatic fit spends as long on a zero as on a value, "+
			"and its limit is %d elements; drop the empty columns, hash to fewer, or use FitRidge", x.Rows, x.Cols, tune.WideColumns, int64(wideElements))
	}
	return design.CheckStatistics(2*frequencies, targets.Cols)
}

// wideElements of a sparse x, zeros included, take a Hadamard map some minutes to read.
const wideElements = 1 << 34

package learn

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/learn/internal/solve"
)

// FitLogistic minimises Σ -w_i ln p(label_i | x_i) + alpha |W|²/2, where p is a sigmoid
// for two classes and a softmax for more. So alpha is scikit-learn's 1/C, and the
// objective (1/n) Σ loss + λ|W|² has alpha = 2nλ. The weights w_i are 1 unless opts has others.
//
// It takes quasi-Newton steps to the Tolerance in opts, in float32 where that allows, and checks the
// last in float64. It keeps up to 512 MiB of features, and computes the rest again at each step.
//
// A search picks the least log loss on held-out rows, and then fits all of them. It holds out a
// fifth of each class, and up to all five in turn under 3000 rows, or where a few rows hold
// most of the loss, as a rare class does. It passes over an alpha whose gain on the largest
// comes from only two rows.
//
// An alpha of 0 is rff.ErrParameter, since separable classes then have no minimum. So
// is a fit that does not converge. Other errors are those of [FitRidgeClassifier].
func FitLogistic(ctx context.Context, m rff.Transformer, x mat.Matrix, labels []int, opts Options) (*Classifier, error) {
	return fitLogistic(ctx, m, x, labels, opts, design.Budget)
}

func fitLogistic(ctx context.Context, m rff.Transformer, x mat.Matrix, labels []int, opts Options, budget int) (*Classifier, error) {
	r, f, err := opts.open(ctx, m, x)
	if err != nil {
		return nil, err
	}
	classes, err := classesOf(labels, opts.Weights, f.Input.Rows)
	if err != nil {
		return nil, err
	}
	if slices.Contains(opts.Alphas, 0) {
		return nil, errs.Parameter("Alphas holds 0, at which logistic regression need not converge; use a small positive alpha")
	}
	d, units, err := opts.prepare(ctx, design.Data{Features: f, Targets: design.LabelTargets(labels, classes)}, false)
	if err != nil {
		return nil, err
	}
	classOf := func(row int) int32 {
		class, _ := slices.BinarySearch(classes, labels[row])
		return int32(class)
	}
	solution, err := solve.Logistic(r, solve.LogisticProblem{
		Features: d.Features, ClassOf: classOf, Classes: len(classes),
		Alphas: opts.alphas(), Units: units, Tolerance: opts.Tolerance, Budget: budget,
	})
	model, err := fitted(m, solution, err)
	return asClassifier(model, classes, true, err)
}

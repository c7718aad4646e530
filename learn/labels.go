package learn

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
)

// BalancedWeights returns weights for [Options] under which every class has the same
// total, as scikit-learn's class_weight="balanced" does, so that a rare class counts as
// much as a common one. Within a class they keep the proportions of weights, which may be
// nil for all 1, and their sum is that of weights. A class whose weights are all 0 keeps them.
//
// No labels are rff.ErrShape. Bad weights are rff.ErrParameter, as in Options.
func BalancedWeights(labels []int, weights []float64) ([]float64, error) {
	if len(labels) == 0 {
		return nil, errs.TooFewRows("there are no labels to balance")
	}
	if err := design.CheckWeights(weights, len(labels)); err != nil {
		return nil, err
	}
	balanced := slices.Clone(weights)
	if weights == nil {
		balanced = slices.Repeat([]float64{1}, len(labels))
	}
	totals := map[int]float64{}
	var total float64
	for i, w := range balanced {
		total += w
		if w > 0 {
			totals[labels[i]] += w
		}
	}
	for i, w := range balanced {
		if w > 0 {
			balanced[i] = w / totals[labels[i]] * total / float64(len(totals))
		}
	}
	return balanced, nil
}

// More classes than manyClasses, with under rowsPerClass rows each, are taken for a
// numeric target that was passed by mistake. A model would take gigabytes and learn nothing.
const manyClasses, rowsPerClass = 2048, 5

// classesOf returns the distinct labels, sorted, of the rows whose weight is not 0.
// weights have been checked, and may be nil.
func classesOf(labels []int, weights []float64, rows int) ([]int, error) {
	if len(labels) != rows {
		return nil, errs.Shape("there are %d labels for the %d rows of x", len(labels), rows)
	}
	seen := make(map[int]struct{})
	for i, label := range labels {
		if weights == nil || weights[i] > 0 {
			seen[label] = struct{}{}
		}
	}
	if n := len(seen); n > manyClasses && rows/n < rowsPerClass {
		return nil, fmt.Errorf("%w (%w)", errs.TooLarge("the %d labels have %d distinct values, and past %d classes need %d rows for each; "+
			"if they are quantities, fit a regressor instead", rows, n, manyClasses, rowsPerClass), errs.ErrParameter)
	}
	classes := slices.Sorted(maps.Keys(seen))
	return classes, checkClasses(classes)
}

func checkClasses(classes []int) error {
	switch {
	case len(classes) < 2:
		return errs.Parameter("a classifier needs at least two classes, and has %v", classes)
	case len(classes) > limit.RidgeWidth:
		return errs.TooLarge("there are %d classes, and the limit is %d; if they are quantities, fit a regressor instead", len(classes), limit.RidgeWidth)
	case len(slices.Compact(slices.Sorted(slices.Values(classes)))) < len(classes):
		return errs.Parameter("a class is listed twice")
	}
	return nil
}

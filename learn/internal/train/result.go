package train

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/internal/matrix"
)

// A Result is a trained function, and how such a function did on held-out rows.
type Result struct {
	Function   Function
	Grids      *Grids    // to add to it, or nil
	Importance []float64 // for each column of the matrix

	HeldOut     []int       // rows of the matrix, ascending
	Predictions matrix.View // for each of those, its targets or the probability of each class
	Loss        float64     // of those: the mean squared error, or the log loss
	Clipped     int         // rows with a target that was taken for a mistake
}

// scores returns the calibrated outputs of the held-out rows, in the order of the rows.
func (t *trainer) scores(c *crossFit) matrix.View {
	rows := c.folds.HeldOut()
	scores := matrix.New(len(rows), t.data.targets.outputs)
	c.each(func(r *judgedRow) {
		i, _ := slices.BinarySearch(rows, r.source)
		c.calibration.applyAll(scores.Row(i), r.outputs, r.prior)
	})
	return scores
}

// report fills in the parts of a result that follow from the scores of the held-out rows:
// their standardised targets, or their logits.
func (t *trainer) report(rows []int, scores matrix.View) (Result, error) {
	targets := t.data.targets
	result := Result{Clipped: len(targets.replaced)}
	if len(rows) == 0 {
		result.Loss = targets.entropy()
		return result, nil
	}
	result.Predictions = matrix.New(len(rows), max(targets.classes, targets.outputs))
	var buf []float64
	total := 0.0
	for i, row := range rows {
		if err := t.run.Ctx.Err(); err != nil {
			return Result{}, err
		}
		targets.predict(result.Predictions.Row(i), scores.Row(i))
		loss, err := targets.rowLoss(row, scores.Row(i), result.Predictions.Row(i), &buf)
		if err != nil {
			return Result{}, err
		}
		total += targets.weight(row)
		result.Loss += targets.weight(row) / total * (loss - result.Loss)
		result.HeldOut = append(result.HeldOut, t.Rows.Index(row))
	}
	return result, nil
}

// predict turns the scores of a row into its targets, or its probabilities.
func (t *targets) predict(dst, scores []float64) {
	if t.classes == 0 {
		for k, s := range t.scales {
			dst[k] = s.mean + s.deviation*scores[k]
		}
		return
	}
	dst[0] = 0 // the logit of the first of two classes
	copy(dst[t.classes-t.outputs:], scores)
	total := floats.LogSumExp(dst)
	for k, logit := range dst {
		dst[k] = math.Exp(logit - total)
	}
}

// rowLoss returns the log loss of a row's scores, or the mean squared error of its predictions.
func (t *targets) rowLoss(row int, scores, predictions []float64, buf *[]float64) (float64, error) {
	if t.classes > 0 {
		return logLoss(scores, t.class(row), 0), nil
	}
	values, err := t.values(row, buf)
	if err != nil {
		return 0, err
	}
	loss := 0.0
	for k, v := range values {
		loss += (predictions[k] - v) * (predictions[k] - v) / float64(len(values))
	}
	return loss, nil
}

// entropy is the log loss of the best constant.
func (t *targets) entropy() float64 {
	shares := slices.Clone(t.classTotals)
	floats.Scale(1/float64(t.problem.Rows.Len()), shares)
	return stat.Entropy(shares)
}

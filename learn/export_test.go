package learn

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

// FitLogisticWithin is FitLogistic with another budget for kept features.
var FitLogisticWithin = fitLogistic

// EvidenceGradient is the tuner's gradient at some length scales and alpha.
func EvidenceGradient(unit *rff.FeatureMap, x, y *mat.Dense, scales []float64, alpha float64) ([]float64, error) {
	r := job.New(context.Background(), 0)
	tn := &tuner{run: r, x: matrix.Of(x), y: matrix.Of(y), scaled: matrix.New(x.Dims()), unit: unit}
	grad := make([]float64, len(scales)+1)
	_, err := newAscent(tn).gradient(grad, scales, &alpha)
	return grad, err
}

package neural

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// Jacobian writes the p x d matrix of derivatives ∂h_j/∂x_i at x to dst, and returns
// it. Step's derivative is 0, and so is ReLU's at its kink. A map with a Func is
// rff.ErrUnsupported; the other errors are those of [Map.Transform].
func (m *Map) Jacobian(dst *mat.Dense, x []float64) (*mat.Dense, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	if m.activation == custom {
		return nil, errs.Unsupported("a neural.Map with a Func has no Jacobian, as the Func's derivative is not known")
	}
	linear := m.job
	linear.Act = simd.NewActivation[float64](simd.Identity, 1)
	sums, err := linear.Row(nil, x)
	if err != nil {
		return nil, err
	}
	if dst, err = matrix.Output(dst, m.OutputDim(), m.InputDim(), matrix.RegionOfSlice(x)); err != nil {
		return nil, err
	}
	scale := 1 / math.Sqrt(float64(len(sums)))
	for j, t := range sums {
		floats.ScaleTo(dst.RawRowView(j), scale*m.activation.slope(t), m.job.Dense.Row(j))
	}
	if err := matrix.Finite("the Jacobian", 0, matrix.Of(dst)); err != nil {
		return nil, err
	}
	return dst, nil
}

// slope is g'(t).
func (a Activation) slope(t float64) float64 {
	switch {
	case a == ReLU && t > 0:
		return 1
	case a == Erf:
		return 2 / math.SqrtPi * math.Exp(-t*t)
	case a == Tanh:
		sech := 1 / math.Cosh(t) // 1 - tanh² would cancel
		return sech * sech
	}
	return 0
}

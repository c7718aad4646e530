package learn

import (
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
)

// A Regressor predicts W z(x) + b. It is immutable, and safe for concurrent use if
// its map is, as this library's are. Using the zero value is rff.ErrParameter.
type Regressor struct{ linear *linear }

// NewRegressor returns the model with a copy of coef, which is outputs x F, and of
// one intercept for each output. Wrong sizes are rff.ErrShape, and values that are
// not finite rff.ErrNonFinite.
func NewRegressor(m rff.Transformer, coef mat.Matrix, intercepts []float64) (*Regressor, error) {
	return asRegressor(givenLinear(m, coef, intercepts))
}

func asRegressor(model *linear, err error) (*Regressor, error) {
	if err != nil {
		return nil, err
	}
	return &Regressor{model}, nil
}

func (r *Regressor) model() *linear {
	if r == nil {
		return nil
	}
	return r.linear
}

// Predict writes the n x outputs predictions for the rows of x to dst, and returns
// it. The errors are those of the map's Transform.
//
// On dense rows, Fourier and neural maps store no features: each is multiplied by its
// coefficients as it is computed. Wherever they run in SIMD, a row's prediction
// then has the same bits alone, in any batch, and for any number of workers.
func (r *Regressor) Predict(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	return r.model().scores(dst, x)
}

// PredictRow is [Regressor.Predict] for one row. Given a dst it allocates nothing.
func (r *Regressor) PredictRow(dst, x []float64) ([]float64, error) {
	l := r.model()
	if l == nil {
		return nil, errZero("model")
	}
	dst, err := matrix.Vector(dst, l.Coef.Rows, matrix.RegionOfSlice(x))
	if err == nil {
		err = l.withRow(x, func(scores []float64) { copy(dst, scores) })
	}
	if err != nil {
		return nil, err
	}
	return dst, nil
}

// Jacobian writes the outputs x d matrix of the predictions' derivatives at x to dst, and
// returns it. A map without a Jacobian, which includes any Transformer of your own, is
// rff.ErrUnsupported. Other errors are those of the map's Transform.
func (r *Regressor) Jacobian(dst *mat.Dense, x []float64) (*mat.Dense, error) {
	l := r.model()
	if l == nil {
		return nil, errZero("model")
	}
	ofFeatures, err := maps.Of(l.m).Jacobian(nil, x)
	if err != nil {
		return nil, err
	}
	dst, err = matrix.Output(dst, l.Coef.Rows, len(x), matrix.RegionOfSlice(x))
	if err != nil {
		return nil, err
	}
	linalg.Serial.Mul(matrix.Of(dst), linalg.N(l.Coef), linalg.N(matrix.Of(ofFeatures)))
	if err := matrix.Finite("the Jacobian", 0, matrix.Of(dst)); err != nil {
		return nil, err
	}
	return dst, nil
}

// WithWorkers returns a cheap copy of the model that predicts a matrix on at most n
// goroutines; below 1 means GOMAXPROCS. Without it a model follows its map's setting.
// The setting changes no bits of the result, and is not saved.
func (r *Regressor) WithWorkers(n int) *Regressor { return &Regressor{r.model().withWorkers(n)} }

// WithFloat32 returns a copy of the model that computes in float32, at about twice
// the speed, behind the same methods. The setting is not saved. Batches of sparse rows
// and Jacobian stay in float64. In a pipeline it applies to the last part of a Chain, and
// to those parts of a Concat that have a float32 form.
//
// A small alpha gives large coefficients that cancel, which float32 cannot follow. So it
// compares the two on the typical rows x, and is rff.ErrUnsupported if any output moves by
// more than tolerance, or if the map or those rows have no float32 form. The copy refuses
// the rows that rff.FeatureMap.Transform32 would.
func (r *Regressor) WithFloat32(x mat.Matrix, tolerance float64) (*Regressor, error) {
	return asRegressor(r.model().withFloat32(x, tolerance))
}

// Alpha returns the alpha of the fit, or 0 for a model from [NewRegressor].
func (r *Regressor) Alpha() float64 { return r.model().alpha() }

// Transformer returns the map.
func (r *Regressor) Transformer() rff.Transformer { return r.model().transformer() }

// Coefficients returns a copy of W, which is outputs x F.
func (r *Regressor) Coefficients() *mat.Dense { return r.model().coefficients() }

// Intercepts returns a copy of b.
func (r *Regressor) Intercepts() []float64 { return r.model().intercepts() }

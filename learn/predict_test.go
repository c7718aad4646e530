package learn_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/simd"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
)

func TestPredictionsAgreeWithTheFeaturesAndKeepTheirBits(t *testing.T) {
	x := kit.Normal(1, 131, 70)
	for _, sampling := range []rff.Sampling{rff.IID, rff.Hadamard} {
		for _, outputs := range []int{1, 5} {
			m := kit.Must(rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 8}, InputDim: 70, NumFrequencies: 150, Sampling: sampling}))
			coef := kit.Normal(2, outputs, 300)
			var want mat.Dense
			want.Mul(kit.Must(m.Transform(nil, x)), coef.T())
			double := kit.Must(learn.NewRegressor(m, coef, make([]float64, outputs)))
			for tolerance, r := range map[float64]*learn.Regressor{1e-13: double, 1e-4: kit.Must(double.WithFloat32(x, 1e-4))} {
				name, got := fmt.Sprint(m, outputs, tolerance), kit.Must(r.WithWorkers(1).Predict(nil, x))
				kit.Close(t, name, got, &want, tolerance)
				kit.Close(t, name+": workers", kit.Must(r.WithWorkers(3).Predict(nil, x)), got, 0)
				if simd.Available() {
					tolerance = 0
				}
				kit.Close(t, name+": a batch", kit.Must(r.Predict(nil, rows(x, 7, 16))), rows(got, 7, 16), tolerance)
				kit.Close(t, name+": a row", kit.Dense(kit.Must(r.PredictRow(nil, x.RawRowView(130)))), rows(got, 130, 131), tolerance)
			}
		}
	}
}

func TestPredictAllocatesLittle(t *testing.T) {
	kit.SkipUnderRace(t)
	x, dst := kit.Normal(1, 5000, 3), mat.NewDense(5000, 1, nil)
	r := kit.Must(learn.NewRegressor(newMap(3, 64, 1), kit.Normal(2, 1, 128), []float64{0}))
	for _, r := range []*learn.Regressor{r, r.WithWorkers(2), kit.Must(r.WithFloat32(x, 1))} {
		least := uint64(math.MaxUint64)
		for range 4 { // the first call makes the buffers
			least = min(least, kit.Allocated(func() { kit.Must(r.Predict(dst, x)) }))
		}
		if least >= 4<<10 {
			t.Errorf("a call allocated %d bytes", least)
		}
	}
}

func TestWithFloat32RefusesWhatItCannotFollow(t *testing.T) {
	ctx := t.Context()
	x, y, labels := waves(1, 400)
	long := kit.Must(rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 100}, InputDim: 3, NumFrequencies: 50}))
	cancelling := kit.Must(learn.FitRidge(ctx, long, x, y, fixed(1e-12)))
	for name, x := range kit.Forms(x) {
		t.Log(name)
		kit.Is(t, kit.Err(cancelling.WithFloat32(x, 0.001)), rff.ErrUnsupported, "moves an output", "alpha")
	}
	c := kit.Must(learn.FitLogistic(ctx, newMap(3, 20, 1), x, labels, fixed(1)))
	single := kit.Must(c.WithFloat32(x, 1e-3)).WithWorkers(1)
	kit.Close(t, "probabilities", kit.Must(single.Probabilities(nil, x)), kit.Must(c.Probabilities(nil, x)), 1e-3)
	loaded := kit.Must(kit.Load[learn.Classifier](kit.Must(single.MarshalBinary())))
	kit.Close(t, "scores after saving", kit.Must(loaded.Scores(nil, x)), kit.Must(c.Scores(nil, x)), 0)

	far := kit.Dense([]float64{1.7e9, 0, 0})
	kit.Is(t, kit.Err(c.WithFloat32(far, 1)), rff.ErrUnsupported, "centre")
	kit.Is(t, kit.Err(single.Scores(nil, far)), rff.ErrNonFinite)
	kit.Is(t, kit.Err(c.WithFloat32(kit.Dense([]float64{nan, 0, 0}), 1)), rff.ErrNonFinite)
	kit.Is(t, kit.Err(c.WithFloat32(y, 1)), rff.ErrShape)
	kit.Is(t, kit.Err(c.WithFloat32(x, nan)), rff.ErrParameter, "tolerance")
	kit.Is(t, kit.Err(kit.Must(learn.FitRidge(ctx, identity{3}, x, y, fixed(1))).WithFloat32(x, 1)), rff.ErrUnsupported, "float32")
	kit.Is(t, kit.Err((*learn.Classifier)(nil).WithWorkers(1).WithFloat32(x, 1)), rff.ErrParameter)
}

func TestWithFloat32RefusesRealDataAtATinyAlpha(t *testing.T) {
	x, y := kit.Data(t, "cpu-train")
	r := kit.Must(learn.FitRidge(t.Context(), cosMap(standardised(x, 21, 0x1p-20), 21, 300), x, y, fixed(1e-12)))
	kit.Is(t, kit.Err(r.WithFloat32(x, 0.01)), rff.ErrUnsupported)
}

func TestRegressorJacobianAgreesWithDifferences(t *testing.T) {
	x, y, _ := waves(1, 100)
	r := kit.Must(learn.FitRidge(t.Context(), newMap(3, 20, 1), x, y, fixed(0.1)))
	const h = 1e-5
	want := mat.NewDense(2, 3, nil)
	want.Apply(func(k, j int, _ float64) float64 {
		up, down := []float64{0.3, -1, 0.5}, []float64{0.3, -1, 0.5}
		up[j], down[j] = up[j]+h, down[j]-h
		return (kit.Must(r.PredictRow(nil, up))[k] - kit.Must(r.PredictRow(nil, down))[k]) / (2 * h)
	}, want)
	kit.Close(t, "the Jacobian", kit.Must(r.Jacobian(nil, []float64{0.3, -1, 0.5})), want, 1e-8)
	kit.Is(t, kit.Err(r.Jacobian(want, []float64{1})), rff.ErrShape)
	kit.Is(t, kit.Err(r.Jacobian(want, want.RawRowView(0))), rff.ErrParameter, "overlap")
	own := kit.Must(learn.FitRidge(t.Context(), struct{ *rff.FeatureMap }{newMap(3, 20, 1)}, x, y, fixed(1)))
	kit.Is(t, kit.Err(own.Jacobian(nil, []float64{0, 0, 0})), rff.ErrUnsupported)
}

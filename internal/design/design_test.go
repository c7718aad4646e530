package design_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/binning"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	kit "github.com/rff/rff/internal/testkit"
)

func fourier(scale float64, frequencies int) *rff.FeatureMap {
	return kit.Must(rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: scale}, InputDim: 3, NumFrequencies: frequencies}))
}

// augmented returns [Z 1], less the origin.
func augmented(f *design.Features) *mat.Dense {
	z := matrix.New(f.Rows, f.Cols+1)
	kit.Must(0, f.Fill(z.Slice(0, f.Rows, 0, f.Cols), 0))
	for i := range f.Rows {
		z.Row(i)[f.Cols] = 1
	}
	return matrix.Dense(z)
}

// normalProduct returns parameters [Z 1]ᵀ[Z 1] by a Pass, and by gonum.
func normalProduct(r job.Run, f *design.Features, parameters *mat.Dense) (got, want *mat.Dense) {
	sum, z := f.NewParameters(parameters.RawMatrix().Rows), augmented(f)
	kit.Must(0, f.Pass(r, sum, matrix.Of(parameters), func(int, int, matrix.View) {}))
	var scores, product mat.Dense
	scores.Mul(parameters, z.T())
	product.Mul(&scores, z)
	return matrix.Dense(sum), &product
}

func TestPassAgreesWithTheProductWhateverIsKept(t *testing.T) {
	x := kit.Normal(1, 300, 3)
	manyStrips := kit.Must(binning.Fit(t.Context(), binning.Config{LengthScales: []float64{0.1}, NumGrids: 60}, x))
	for _, m := range []rff.Transformer{fourier(1, 200), manyStrips} {
		for _, outputs := range []int{1, 4} {
			if testing.Short() && outputs > 1 {
				continue
			}
			var first *mat.Dense
			for i, budget := range []int{0, m.OutputDim() * 8 * 100 % 1e6, design.Budget} {
				r, f := job.New(t.Context(), 1+i), kit.Must(design.Open(m, x, 0))
				kit.Must(0, f.Keep(r, budget))
				got, want := normalProduct(r, f, kit.Normal(2, outputs, f.Cols+1))
				kit.Close(t, fmt.Sprint(m, budget), got, want, 1e-10)
				if first == nil {
					first = got
				}
				kit.Close(t, "the bits", got, first, 0)
			}
		}
	}
}

func TestFloat32PassesAreTakenOnlyWhereTheyAgree(t *testing.T) {
	r, x := job.New(t.Context(), 0), kit.Normal(1, 300, 3)
	open := func(x *mat.Dense) *design.Features {
		f := kit.Must(design.Open(fourier(1, 100), x, 0))
		kit.Must(0, f.Keep(r, 0))
		return f
	}
	for _, scale := range []float64{1, 1e-60, 1e60} {
		parameters := kit.Normal(2, 2, 201)
		parameters.Scale(scale, parameters)
		single, leastAlpha := open(x).InFloat32()
		if leastAlpha > 0.01 {
			t.Errorf("float32 needs alpha = %g", leastAlpha)
		}
		got, _ := normalProduct(r, single, parameters)
		_, want := normalProduct(r, open(x), parameters)
		kit.Close(t, "in float32", got, want, 1e-3*scale)
		if mat.EqualApprox(got, want, 1e-10) && scale == 1 {
			t.Error("the pass was in float64")
		}
	}
	var far mat.Dense
	far.Apply(func(_, _ int, v float64) float64 { return v + 1e4 }, x)
	for f, alpha := range map[*design.Features]float64{open(x): 1e-12, open(&far): 0.01} {
		if _, leastAlpha := f.InFloat32(); alpha >= leastAlpha {
			t.Errorf("float32 was taken at alpha = %g", alpha)
		}
	}
}

func TestSampleIsProportionalToTheWeights(t *testing.T) {
	weights := make([]float64, 1000)
	for i := range weights {
		weights[i] = float64(i % 7 * (i % 3))
	}
	weights[500] = 1000
	f := kit.Must(design.Open(fourier(1, 1), kit.Normal(1, 1000, 3), 0)).Reweighted(weights)
	rows, sampled := f.Sample(100)
	for k, i := range rows { // each stretch gives one row, so no running total is off by more than one
		if weights[i] == 0 || math.Abs(floats.Sum(sampled[:k+1])-floats.Sum(weights[:i+1])) > f.TotalWeight()/100 {
			t.Errorf("row %d of weight %g ends a sample of weight %g", i, weights[i], floats.Sum(sampled[:k+1]))
		}
	}
}

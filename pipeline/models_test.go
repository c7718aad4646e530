package pipeline_test

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/pipeline"
)

// exactly returns the bits of a model's predictions on fixed rows, as text.
func exactly(r *learn.Regressor) string {
	x := testkit.Normal(5, 20, 3)
	return fmt.Sprintf("%x %x\n", testkit.Must(r.Predict(nil, x)).RawMatrix().Data, testkit.Must(r.PredictRow(nil, x.RawRowView(0))))
}

// The test runs itself again to load each model, in a process that has made no map.
func TestModelsLoadInANewProcess(t *testing.T) {
	const variable = "RFF_TEST_MODEL"
	if path := os.Getenv(variable); path != "" {
		fmt.Print(exactly(testkit.Must(testkit.Load[learn.Regressor](testkit.Must(os.ReadFile(path))))))
		return
	}
	if testing.Short() {
		t.Skip("an emulator cannot start another process")
	}
	for _, m := range []*pipeline.Map{
		concat([]float64{1, 100}, fourier(3, 20, 1), pick(3, 0)),
		concat([]float64{2, 3, 5}, chain(mix(3, 2), fourier(2, 20, 1)), mix(3, 1), bins(3)),
	} {
		model := testkit.Must(learn.FitRidge(t.Context(), m, testkit.Normal(1, 100, 3), testkit.Normal(2, 100, 2), learn.Options{Alphas: []float64{0.1}}))
		path := filepath.Join(t.TempDir(), "model.rff")
		testkit.Must(0, os.WriteFile(path, testkit.Must(model.MarshalBinary()), 0o600))
		child := exec.Command(testkit.Must(os.Executable()), "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+path)
		output, err := child.CombinedOutput()
		if err != nil || !strings.Contains(string(output), exactly(model)) {
			t.Errorf("%v: got error %v and\n%s\nwant\n%s", m, err, output, exactly(model))
		}
	}
}

func TestAccumulatorsMergeOnEqualPipelines(t *testing.T) {
	x, y, opts := testkit.Normal(1, 60, 3), testkit.Normal(2, 60, 1), learn.Options{Alphas: []float64{0.1}}
	shard := func(weight float64, seed uint64, i0, i1 int) *learn.Accumulator {
		a := testkit.Must(learn.NewAccumulator(concat([]float64{1, weight}, chain(mix(3, 2), fourier(2, 5, seed)), pick(3, 0)), 1))
		testkit.Must(0, a.Add(t.Context(), x.Slice(i0, i1, 0, 3), y.Slice(i0, i1, 0, 1)))
		return a
	}
	merged := shard(7, 1, 0, 25)
	testkit.Is(t, merged.Merge(shard(8, 1, 25, 60)), rff.ErrParameter)
	testkit.Is(t, merged.Merge(shard(7, 2, 25, 60)), rff.ErrParameter)
	testkit.Must(0, merged.Merge(shard(7, 1, 25, 60)))
	whole := testkit.Must(shard(7, 1, 0, 60).Solve(t.Context(), opts))
	testkit.Close(t, "the coefficients", testkit.Must(merged.Solve(t.Context(), opts)).Coefficients(), whole.Coefficients(), 1e-11)
}

// A Sum gives a part its weight's share of the frequencies, which here is 0.4 of one.
func TestConcatFitsTheSeasonThatSumMisses(t *testing.T) {
	const months, noise = 240, 0.3
	x, y, truth := mat.NewDense(months, 1, nil), testkit.Normal(1, months, 1), mat.NewDense(months, 1, nil)
	for i := range months {
		years := float64(i) / 12
		x.Set(i, 0, years)
		truth.Set(i, 0, 2*years+0.05*years*years+3*math.Sin(2*math.Pi*years)+math.Cos(4*math.Pi*years))
		y.Set(i, 0, truth.At(i, 0)+noise*y.At(i, 0))
	}
	rmse := func(m rff.Transformer, alpha float64) float64 {
		miss := testkit.Must(testkit.Must(learn.FitRidge(t.Context(), m, x, y, learn.Options{Alphas: []float64{alpha}})).Predict(nil, x))
		miss.Sub(miss, truth)
		return mat.Norm(miss, 2) / math.Sqrt(months)
	}
	kernels, weights := []rff.Kernel{rff.Gaussian{LengthScale: 50}, rff.Periodic{Period: 1, LengthScale: 1}}, []float64{2000, 7}
	draw := func(k rff.Kernel, frequencies int, seed uint64) rff.Transformer {
		return testkit.Must(rff.New(rff.Config{Kernel: k, InputDim: 1, NumFrequencies: frequencies, Seed: seed}))
	}
	const seeds = 10
	missed := 0
	for seed := range uint64(seeds) {
		if got := rmse(concat(weights, draw(kernels[0], 64, seed), draw(kernels[1], 64, seed+seeds)), noise*noise); got > noise/2 {
			t.Errorf("seed %d: Concat is off by %.2f", seed, got)
		}
		// A Sum's weights are normalised, and so is alpha with them.
		if rmse(draw(rff.Sum{Kernels: kernels, Weights: weights}, 128, seed), noise*noise/2007) > 2*noise {
			missed++
		}
	}
	if missed < seeds-2 { // it draws both harmonics about one time in a hundred
		t.Errorf("Sum missed the season for only %d seeds of %d", missed, seeds)
	}
}

func TestFloat32Models(t *testing.T) {
	x := testkit.Normal(1, 500, 3)
	model := func(m *pipeline.Map) *learn.Regressor {
		return testkit.Must(learn.NewRegressor(m, testkit.Normal(2, 2, m.OutputDim()), []float64{1, 2}))
	}
	for _, m := range []*pipeline.Map{chain(mix(3, 2), fourier(2, 20, 1)), concat([]float64{9, 2, 1}, mix(3, 1), chain(fourier(3, 20, 1)), bins(3))} {
		want, got := testkit.Must(model(m).Predict(nil, x)), testkit.Must(testkit.Must(model(m).WithFloat32(x, 1e-4)).Predict(nil, x))
		testkit.Close(t, m.String(), got, want, 1e-4)
		if mat.EqualApprox(got, want, 1e-10) {
			t.Errorf("%v did not compute in float32", m)
		}
	}
	for _, m := range []*pipeline.Map{mix(3, 2), concat(nil, mix(3, 1), bins(3)), chain(mix(3, 3), bins(3))} {
		testkit.Is(t, testkit.Err(model(m).WithFloat32(x, 1)), rff.ErrUnsupported, "float32")
	}
}

// BenchmarkPredictRow shows what a Chain adds to the time of its parts.
func BenchmarkPredictRow(b *testing.B) {
	features := fourier(20, 250, 1)
	scale := testkit.Must(pipeline.Linear(mat.NewDiagDense(20, testkit.Normal(1, 1, 20).RawRowView(0)), nil))
	for name, m := range map[string]rff.Transformer{"alone": features, "Chain": chain(scale, features), "Concat": concat(nil, features, pick(20, 0))} {
		model := testkit.Must(learn.NewRegressor(m, testkit.Normal(2, 1, m.OutputDim()), []float64{0}))
		x, dst := testkit.Normal(3, 1, 20).RawRowView(0), make([]float64, 1)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				testkit.Must(model.PredictRow(dst, x))
			}
		})
	}
}

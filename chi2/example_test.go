package chi2_test

import (
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/chi2"
	"github.com/rff/rff/pipeline"
)

func ExampleNewAdditive() {
	histograms := mat.NewDense(2, 3, []float64{
		0, 0.25, 0.75,
		0.2, 0.6, 0.2,
	})
	m, err := chi2.NewAdditive(chi2.AdditiveConfig{InputDim: 3, Steps: 8, Interval: 0.25})
	if err != nil {
		log.Fatal(err)
	}
	z, err := m.Transform(nil, histograms)
	if err != nil {
		log.Fatal(err)
	}
	exact := chi2.Additive{}.Eval(histograms.RawRowView(0), histograms.RawRowView(1))
	fmt.Printf("%d features give %.2f for %.2f\n", m.OutputDim(), mat.Dot(z.RowView(0), z.RowView(1)), exact)
	// Output: 45 features give 0.67 for 0.67
}

// A Gaussian map after the additive one gives exp(-gamma Σ (x - y)²/(x + y)), which is
// scikit-learn's chi2_kernel. For these rows that is exp(-2), or 0.135.
func ExampleNewAdditive_exponential() {
	additive, err := chi2.NewAdditive(chi2.AdditiveConfig{InputDim: 3, Steps: 20, Interval: 0.2})
	if err != nil {
		log.Fatal(err)
	}
	gaussian, err := rff.New(rff.Config{Kernel: rff.GaussianFromGamma(1), InputDim: additive.OutputDim(), NumFrequencies: 5000, Sampling: rff.SamplingAuto})
	if err != nil {
		log.Fatal(err)
	}
	m, err := pipeline.Chain(additive, gaussian)
	if err != nil {
		log.Fatal(err)
	}
	z, err := m.Transform(nil, mat.NewDense(2, 3, []float64{0, 1, 3, 0, 3, 1}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", mat.Dot(z.RowView(0), z.RowView(1)))
	// Output: 0.1
}

func ExampleNewSkewed() {
	k := chi2.Skewed{Skew: 1}
	m, err := chi2.NewSkewed(chi2.SkewedConfig{Kernel: k, InputDim: 1, NumFrequencies: 50_000})
	if err != nil {
		log.Fatal(err)
	}
	z, err := m.Transform(nil, mat.NewDense(2, 1, []float64{-0.5, 1}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("features %.2f, kernel %.2f\n", mat.Dot(z.RowView(0), z.RowView(1)), k.Eval([]float64{-0.5}, []float64{1}))
	// Output: features 0.80, kernel 0.80
}

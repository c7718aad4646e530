package pipeline_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/pipeline"
)

// A season beside a trend forecasts past the data, where a kernel alone falls back to a constant.
func ExampleConcat() {
	truth := func(month float64) float64 { return 100 + 0.1*month + 3*math.Sin(2*math.Pi*month/12) }
	x, y := mat.NewDense(120, 1, nil), mat.NewDense(120, 1, nil)
	for month := range 120 {
		x.Set(month, 0, float64(month))
		y.Set(month, 0, truth(float64(month)))
	}

	season, err := rff.New(rff.Config{Kernel: rff.Periodic{Period: 12, LengthScale: 1}, InputDim: 1, NumFrequencies: 32, Sampling: rff.SamplingAuto})
	if err != nil {
		log.Fatal(err)
	}
	trend, err := pipeline.Linear(mat.NewDense(1, 1, []float64{1.0 / 120}), nil)
	if err != nil {
		log.Fatal(err)
	}
	m, err := pipeline.Concat([]rff.Transformer{season, trend}, []float64{1, 100})
	if err != nil {
		log.Fatal(err)
	}
	model, err := learn.FitRidge(context.Background(), m, x, y, learn.Options{})
	if err != nil {
		log.Fatal(err)
	}
	forecast, err := model.PredictRow(nil, []float64{243})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("forecast %.1f, truth %.1f\n", forecast[0], truth(243))
	// Output: forecast 127.3, truth 127.3
}

// Standardising the columns inside the map means that it is saved with the model.
func ExampleChain() {
	// (x - mean)/deviation, for the means 170 and 70 and the deviations 10 and 20.
	standardise, err := pipeline.Linear(mat.NewDiagDense(2, []float64{1.0 / 10, 1.0 / 20}), []float64{-170.0 / 10, -70.0 / 20})
	if err != nil {
		log.Fatal(err)
	}
	features, err := rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 1}, InputDim: 2, NumFrequencies: 100, Sampling: rff.SamplingAuto})
	if err != nil {
		log.Fatal(err)
	}
	m, err := pipeline.Chain(standardise, features)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.InputDim(), m.OutputDim(), m.Parts()[0])
	// Output: 2 200 Linear(d=2, F=2)
}

// A pipeline is saved whole, and Load opens it without being told its type.
func ExampleMap() {
	lastTwo, err := pipeline.Linear(mat.NewDense(2, 3, []float64{0, 1, 0, 0, 0, 1}), nil)
	if err != nil {
		log.Fatal(err)
	}
	data, err := lastTwo.MarshalBinary()
	if err != nil {
		log.Fatal(err)
	}
	m, err := pipeline.Load(data)
	if err != nil {
		log.Fatal(err)
	}
	z, err := m.Transform(nil, mat.NewDense(1, 3, []float64{7, 8, 9}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%T %v\n", m, z.RawRowView(0))
	// Output: *pipeline.Map [8 9]
}

package rff_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
)

func Example() {
	x := mat.NewDense(2, 3, []float64{0, 0, 0, 1, 0.5, -0.5})
	kernel := rff.Gaussian{LengthScale: 2}
	m, err := rff.New(rff.Config{Kernel: kernel, InputDim: 3, NumFrequencies: 256, Sampling: rff.SamplingAuto})
	if err != nil {
		log.Fatal(err)
	}
	z, err := m.Transform(nil, x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("features %.2f, kernel %.2f\n", mat.Dot(z.RowView(0), z.RowView(1)), kernel.Eval(x.RawRowView(0), x.RawRowView(1)))
	// Output:
	// features 0.83, kernel 0.83
}

func ExampleConfig() {
	m, err := rff.New(rff.Config{
		Kernel:         rff.Matern{Nu: 2.5, LengthScale: 30},
		InputDim:       768,
		NumFrequencies: 2048,
		Sampling:       rff.SamplingAuto,
		Seed:           42,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m)
	// Output:
	// FeatureMap(Matern{Nu:2.5 LengthScale:30}, Hadamard sampling, CosSin embedding, d=768, D=2048, F=4096)
}

func ExampleEmbedding() {
	for _, embedding := range []rff.Embedding{rff.CosSin, rff.Cos} {
		m, err := rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 1}, InputDim: 2, NumFrequencies: 100, Embedding: embedding})
		if err != nil {
			log.Fatal(err)
		}
		z, err := m.TransformRow(nil, []float64{1, 2})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%d features, z·z = %.2f\n", len(z), floats.Dot(z, z))
	}
	// Output:
	// 200 features, z·z = 1.00
	// 100 features, z·z = 1.12
}

// On these two columns SamplingAuto chooses Halton, which has far less error than IID.
func ExampleSampling() {
	x := mat.NewDense(20, 2, nil)
	x.Apply(func(i, j int, _ float64) float64 { return math.Sin(float64(i * (j + 1))) }, x)
	cfg := rff.Config{Kernel: rff.Gaussian{LengthScale: 1}, InputDim: 2, NumFrequencies: 256}
	for _, cfg.Sampling = range []rff.Sampling{rff.IID, rff.SamplingAuto} {
		m, err := rff.New(cfg)
		if err != nil {
			log.Fatal(err)
		}
		accuracy, err := rff.Audit(context.Background(), m, cfg.Kernel, x)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%.3f\n", accuracy.RMSError)
	}
	// Output:
	// 0.043
	// 0.005
}

// A server keeps one map, and a buffer for each goroutine.
func ExampleFeatureMap() {
	m, err := rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 1}, InputDim: 2, NumFrequencies: 2, Sampling: rff.SamplingAuto})
	if err != nil {
		log.Fatal(err)
	}
	z := make([]float64, m.OutputDim())
	for _, x := range [][]float64{{0, 0}, {1, math.NaN()}} {
		if _, err := m.TransformRow(z, x); errors.Is(err, rff.ErrNonFinite) {
			fmt.Println(err)
			continue
		}
		fmt.Printf("%d features, the first %.3f\n", len(z), z[0])
	}
	// Output:
	// 4 features, the first 0.707
	// rff: value out of range: x is NaN at row 0, column 1: drop or fill in such values first
}

func ExampleFeatureMap_MarshalBinary() {
	m, err := rff.New(rff.Config{Kernel: rff.Laplacian{LengthScale: 3}, InputDim: 4, NumFrequencies: 64, Sampling: rff.SamplingAuto})
	if err != nil {
		log.Fatal(err)
	}
	data, err := m.MarshalBinary()
	if err != nil {
		log.Fatal(err)
	}
	var loaded rff.FeatureMap
	if err := loaded.UnmarshalBinary(data); err != nil {
		log.Fatal(err)
	}
	fmt.Println(&loaded)
	// Output:
	// FeatureMap(Laplacian{LengthScale:3}, Halton sampling, CosSin embedding, d=4, D=64, F=128)
}

func ExampleFeatureMap_Transform32() {
	m, err := rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 60}, InputDim: 1, NumFrequencies: 64, Sampling: rff.SamplingAuto})
	if err != nil {
		log.Fatal(err)
	}
	for _, seconds := range []float32{1.7e9, 3600} { // since 1970, and since the data begin
		z, err := m.Transform32(blas32.General{}, blas32.General{Rows: 1, Cols: 1, Stride: 1, Data: []float32{seconds}})
		fmt.Println(z.Cols, "features; out of range:", errors.Is(err, rff.ErrNonFinite))
	}
	// Output:
	// 0 features; out of range: true
	// 128 features; out of range: false
}

func ExampleFeatureMap_TransformComplex() {
	m, err := rff.FromParams(rff.Params{Frequencies: mat.NewDense(1, 1, []float64{math.Pi / 3})})
	if err != nil {
		log.Fatal(err)
	}
	z, err := m.TransformComplex(nil, mat.NewDense(1, 1, []float64{1}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", z.At(0, 0))
	// Output:
	// (0.500+0.866i)
}

func ExampleFloat32() {
	embeddings := blas32.General{Rows: 2, Cols: 2, Stride: 2, Data: []float32{0, 0, 3, 4}}
	fmt.Println(rff.MedianLengthScale(rff.Float32(embeddings)))
	// Output: 5 <nil>
}

func ExampleParams() {
	m, err := rff.FromParams(rff.Params{
		Frequencies: mat.NewDense(2, 3, []float64{1, 0, 0, 0, 1, 1}),
		Phases:      []float64{0, math.Pi},
		Embedding:   rff.Cos,
	})
	if err != nil {
		log.Fatal(err)
	}
	z, err := m.TransformRow(nil, []float64{1, 0.25, 0.25})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f\n", z) // cos(1) and cos(0.5 + π)
	// Output:
	// [0.5403 -0.8776]
}

func ExampleBackend() {
	m, err := rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 1}, InputDim: 2, NumFrequencies: 50})
	if err != nil {
		log.Fatal(err)
	}
	x := mat.NewDense(2, 2, []float64{1, 2, 3, 4})
	fused, err := m.Transform(nil, x)
	if err != nil {
		log.Fatal(err)
	}
	byBLAS, err := m.WithBackend(rff.BackendBLAS).Transform(nil, x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mat.EqualApprox(fused, byBLAS, 1e-14))
	// Output:
	// true
}

// squares is the feature map of the kernel Σ x_i² y_i².
type squares struct{ columns int }

func (s squares) InputDim() int  { return s.columns }
func (s squares) OutputDim() int { return s.columns }

func (squares) Transform(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	if dst == nil {
		dst = new(mat.Dense)
	}
	dst.MulElem(x, x)
	return dst, nil
}

// Package learn and Audit take any Transformer.
func ExampleTransformer() {
	random, err := rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 1}, InputDim: 2, NumFrequencies: 8, Sampling: rff.SamplingAuto})
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range []rff.Transformer{random, squares{2}} {
		z, err := m.Transform(nil, mat.NewDense(3, 2, nil))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(z.Dims())
	}
	// Output:
	// 3 16
	// 3 2
}

// How many frequencies keep the error under 0.1, with 95% confidence?
func ExampleBound() {
	cfg := rff.Config{Kernel: rff.Gaussian{LengthScale: 1}, InputDim: 10}
	everywhere, err := rff.SzaboBound(cfg, 10) // on any set of diameter 10
	if err != nil {
		log.Fatal(err)
	}
	onRows, err := rff.FiniteSetBound(cfg, 1000)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(everywhere.NumFrequencies(0.1, 0.05))
	fmt.Println(onRows.NumFrequencies(0.1, 0.05))
	// Output:
	// 385728 <nil>
	// 1906 <nil>
}

func ExampleCalibrate() {
	x := mat.NewDense(200, 3, nil)
	x.Apply(func(i, j int, _ float64) float64 { return math.Sin(float64(i * (j + 1))) }, x)
	scale, err := rff.MedianLengthScale(x)
	if err != nil {
		log.Fatal(err)
	}
	cfg := rff.Config{Kernel: rff.Gaussian{LengthScale: scale}, Sampling: rff.SamplingAuto}
	m, err := rff.Calibrate(context.Background(), cfg, x, 0.02)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.NumFrequencies(), "frequencies")
	// Output:
	// 213 frequencies
}

func ExampleAccuracy() {
	kernel := rff.Cauchy{LengthScale: 1}
	m, err := rff.New(rff.Config{Kernel: kernel, InputDim: 1, NumFrequencies: 1000, Sampling: rff.SamplingAuto})
	if err != nil {
		log.Fatal(err)
	}
	accuracy, err := rff.Audit(context.Background(), m, kernel, mat.NewDense(4, 1, []float64{0, 1, 2, 5}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("largest %.3f, RMS %.3f\n", accuracy.MaxError, accuracy.RMSError)
	// Output:
	// largest 0.002, RMS 0.001
}

package rff_test

import (
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
)

func ExampleGaussian() {
	fmt.Printf("%.4f\n", rff.Gaussian{LengthScale: 5}.Eval([]float64{0, 0}, []float64{3, 4})) // exp(-1/2)
	fmt.Println(rff.GaussianFromGamma(0.125).LengthScale)
	// Output:
	// 0.6065
	// 2
}

func ExampleLaplacian() {
	fmt.Printf("%.4f\n", rff.Laplacian{LengthScale: 7}.Eval([]float64{0, 0}, []float64{3, 4})) // exp(-1)
	// Output:
	// 0.3679
}

func ExampleCauchy() {
	fmt.Printf("%.4f\n", rff.Cauchy{LengthScale: 1}.Eval([]float64{0, 0}, []float64{1, 2})) // 1/2 times 1/5
	// Output:
	// 0.1000
}

// A larger Nu is smoother, and tends to the Gaussian's 0.6065.
func ExampleMatern() {
	for _, nu := range []float64{0.5, 1.5, 100} {
		fmt.Printf("%.4f\n", rff.Matern{Nu: nu, LengthScale: 1}.Eval([]float64{0}, []float64{1}))
	}
	// Output:
	// 0.3679
	// 0.4834
	// 0.6043
}

func ExampleRationalQuadratic() {
	fmt.Printf("%.4f\n", rff.RationalQuadratic{Alpha: 2, LengthScale: 1}.Eval([]float64{0}, []float64{2})) // 2^-2
	// Output:
	// 0.2500
}

func ExamplePeriodic() {
	daily := rff.Periodic{Period: 24, LengthScale: 1}
	for _, hours := range []float64{12, 48} {
		fmt.Printf("%.4f\n", daily.Eval([]float64{0}, []float64{hours}))
	}
	// Output:
	// 0.1353
	// 1.0000
}

// A Gaussian times a Cosine is one component of a spectral mixture: here a weekly
// cycle that keeps its phase for about a month.
func ExampleCosine() {
	weekly := rff.Product{Kernels: []rff.Kernel{rff.Gaussian{LengthScale: 30}, rff.Cosine{Frequencies: []float64{1.0 / 7}}}}
	for _, days := range []float64{3.5, 7, 70} {
		fmt.Printf("%.2f\n", weekly.Eval([]float64{0}, []float64{days}))
	}
	// Output:
	// -0.99
	// 0.97
	// 0.07
}

func ExampleARD() {
	// The columns are age, income, and an identifier to ignore.
	k := rff.ARD{Kernel: rff.Gaussian{LengthScale: 1}, LengthScales: []float64{10, 20000, math.Inf(1)}}
	fmt.Printf("%.4f\n", k.Eval([]float64{30, 50000, 17}, []float64{40, 70000, 99})) // exp(-1)
	// Output:
	// 0.3679
}

func ExampleSum() {
	k := rff.Sum{
		Kernels: []rff.Kernel{rff.Gaussian{LengthScale: 1000}, rff.Gaussian{LengthScale: 0.1}},
		Weights: []float64{3, 1},
	}
	fmt.Printf("%.4f\n", k.Eval([]float64{0}, []float64{1})) // only the long part reaches
	// Output:
	// 0.7500
}

// This kernel is periodic in an angle, and Gaussian in a height.
func ExampleProduct() {
	ignore := math.Inf(1)
	k := rff.Product{Kernels: []rff.Kernel{
		rff.ARD{Kernel: rff.Periodic{Period: 360, LengthScale: 1}, LengthScales: []float64{1, ignore}},
		rff.ARD{Kernel: rff.Gaussian{LengthScale: 2}, LengthScales: []float64{ignore, 1}},
	}}
	fmt.Printf("%.4f\n", k.Eval([]float64{10, 0}, []float64{370, 2})) // exp(-1/2)
	// Output:
	// 0.6065
}

func ExampleEvaluator() {
	var k rff.Evaluator = rff.Cauchy{LengthScale: 1}
	x := mat.NewDense(3, 1, []float64{0, 1, 3})
	gram, err := rff.Gram(nil, k, x, x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", mat.Formatted(gram))
	// Output:
	// ⎡1.0  0.5  0.1⎤
	// ⎢0.5  1.0  0.2⎥
	// ⎣0.1  0.2  1.0⎦
}

func ExampleMoments() {
	moments, err := rff.Gaussian{LengthScale: 1}.Moments(10)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f %.3f %.3f\n", moments.SecondMoment, moments.SquaredGradientBound, moments.VarianceBound)
	// Output:
	// 10.000 0.368 0.500
}

// The uniform bounds need a finite second moment.
func ExampleMomenter() {
	for _, k := range []rff.Momenter{rff.Matern{Nu: 1.5, LengthScale: 1}, rff.Laplacian{LengthScale: 1}} {
		moments, err := k.Moments(2)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%.1f\n", moments.SecondMoment)
	}
	// Output:
	// 6.0
	// +Inf
}

package learn_test

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/learn"
	"github.com/rff/rff/pipeline"
)

// flats returns an area, which is sometimes missing, a district and a door number, and the rent.
func flats() (x, rent *mat.Dense) {
	const n = 320
	x, rent = mat.NewDense(n, 3, nil), mat.NewDense(n, 1, nil)
	for i := range n {
		area, district := float64(30+i*37%71), i%3
		x.SetRow(i, []float64{area, pipeline.Category([]string{"north", "south", "centre"}[district]), float64(i * 13 % 50)})
		rent.Set(i, 0, 10*area+[]float64{0, 100, 200}[district])
		if i%40 == 0 {
			x.Set(i, 0, math.NaN())
		}
	}
	return x, rent
}

func ExampleTrainRegressor() {
	x, rent := flats()
	opts := learn.TrainOptions{Categorical: []int{1}, NumFrequencies: 64, Effort: 0.05} // small, to be quick
	model, _, err := learn.TrainRegressor(context.Background(), x, rent, opts)
	if err != nil {
		panic(err)
	}
	y, err := model.PredictRow(nil, []float64{60, pipeline.Category("centre"), math.NaN()})
	if err != nil {
		panic(err)
	}
	fmt.Println(100 * math.Round(y[0]/100))
	// Output: 800
}

func ExampleTrainOptions() {
	x, rent := flats()
	dear := make([]int, rent.RawMatrix().Rows)
	for i := range dear {
		dear[i] = int(rent.At(i, 0) / 1000)
	}
	weights, err := learn.BalancedWeights(dear, nil)
	if err != nil {
		panic(err)
	}
	model, _, err := learn.TrainClassifier(context.Background(), x, dear, learn.TrainOptions{
		Categorical: []int{1}, Weights: weights, NumFrequencies: 64, Effort: 0.05, Seed: 1,
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(model.PredictRow([]float64{95, pipeline.Category("centre"), 7}))
	// Output: 1 <nil>
}

func ExampleTraining() {
	x, rent := flats()
	_, training, err := learn.TrainRegressor(context.Background(), x, rent,
		learn.TrainOptions{Categorical: []int{1}, NumFrequencies: 64, Effort: 0.05})
	if err != nil {
		panic(err)
	}
	fmt.Printf("the area matters most: %v; the door number: %.1f\n", training.Importance[0] > 0.5, training.Importance[2])
	// Output: the area matters most: true; the door number: 0.0
}

// A category may have any number of codes.
func ExampleTrainRegressor_manyCategories() {
	const shops, n = 2000, 8000
	x, sales := mat.NewDense(n, 1, nil), mat.NewDense(n, 1, nil)
	for i := range n {
		shop := i % shops
		x.Set(i, 0, pipeline.Category(fmt.Sprint("shop ", shop)))
		sales.Set(i, 0, float64(100*(shop%7)))
	}
	opts := learn.TrainOptions{Categorical: []int{0}, NumFrequencies: 8, Effort: 0.01} // small, to be quick
	model, _, err := learn.TrainRegressor(context.Background(), x, sales, opts)
	if err != nil {
		panic(err)
	}
	y, err := model.PredictRow(nil, []float64{pipeline.Category("shop 1406")})
	if err != nil {
		panic(err)
	}
	fmt.Println(100 * math.Round(y[0]/100))
	// Output: 600
}

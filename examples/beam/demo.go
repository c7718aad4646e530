package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/learn"
)

// demo trains on generated shards, and compares the model with learn.FitRidge's.
func demo(ctx context.Context, w io.Writer) error {
	const shards, rows, testRows = 4, 8000, 1000
	dir, err := os.MkdirTemp("", "rff-beam-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	x, y := generate(rows, 1)
	for i := range shards {
		text := formatCSV(x, y, i*rows/shards, (i+1)*rows/shards)
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("part-%d.csv", i)), text, 0o600); err != nil {
			return err
		}
	}
	c := config{
		input: filepath.Join(dir, "part-*.csv"), output: filepath.Join(dir, "model.rff"),
		lengthScale: 1.5, frequencies: 128, seed: 1, alphas: []float64{0.01},
	}
	trained, err := train(ctx, c)
	if err != nil {
		return err
	}
	sharded := trained.(*learn.Regressor)
	single, err := learn.FitRidge(ctx, sharded.Transformer(), x, y, learn.Options{Alphas: c.alphas, Solver: learn.SolverDirect})
	if err != nil {
		return err
	}

	testX, testY := generate(testRows, 2)
	got, err := sharded.Predict(nil, testX)
	if err != nil {
		return err
	}
	want, err := single.Predict(nil, testX)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, `%d rows in %d shards, %d features, alpha %g
test RMSE, Beam:           %.6f
test RMSE, learn.FitRidge: %.6f
largest difference in %d predictions: %.1e
`, rows, shards, sharded.Transformer().OutputDim(), sharded.Alpha(),
		distance(got, testY, 2)/math.Sqrt(testRows), distance(want, testY, 2)/math.Sqrt(testRows),
		testRows, distance(got, want, math.Inf(1)))
	return err
}

// generate returns n rows of three inputs, and a noisy smooth function of them.
func generate(n int, seed uint64) (x, y *mat.Dense) {
	rnd := rand.New(rand.NewPCG(seed, 0))
	x, y = mat.NewDense(n, 3, nil), mat.NewDense(n, 1, nil)
	for i := range n {
		row := x.RawRowView(i)
		for j := range row {
			row[j] = 4*rnd.Float64() - 2
		}
		y.Set(i, 0, math.Sin(2*row[0])+row[1]*row[2]+0.1*rnd.NormFloat64())
	}
	return x, y
}

// formatCSV returns the rows in [from, to) as CSV with no header and no rounding.
func formatCSV(x, y *mat.Dense, from, to int) []byte {
	var text bytes.Buffer
	for i := from; i < to; i++ {
		for _, v := range x.RawRowView(i) {
			fmt.Fprintf(&text, "%v,", v)
		}
		fmt.Fprintln(&text, y.At(i, 0))
	}
	return text.Bytes()
}

// distance returns the given norm of the difference of two columns.
func distance(a, b *mat.Dense, norm float64) float64 {
	return floats.Distance(mat.Col(nil, 0, a), mat.Col(nil, 0, b), norm)
}

package mmd

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// samples are the rows of x and of y, which have one width.
type samples struct{ x, y *matrix.Source }

// openSamples checks the shapes of x and y against each other and m, which may be nil.
func openSamples(x, y mat.Matrix, m rff.Transformer) (samples, error) {
	var width int
	if m != nil {
		width = m.InputDim()
	}
	first, err := matrix.Open("x", x, width)
	if err != nil {
		return samples{}, err
	}
	second, err := matrix.Open("y", y, first.Cols)
	if err != nil {
		return samples{}, err
	}
	if min(first.Rows, second.Rows) < 2 {
		return samples{}, errs.TooFewRows("x has %d rows and y has %d, but each needs two", first.Rows, second.Rows)
	}
	return samples{first, second}, nil
}

func (s samples) rows() int { return s.x.Rows + s.y.Rows }

// locate finds row i of the pooled rows, in which x comes first.
func (s samples) locate(i int) (src *matrix.Source, row int) {
	if i < s.x.Rows {
		return s.x, i
	}
	return s.y, i - s.x.Rows
}

// pooled returns the rows of both samples, with each column divided by its unit.
func (s samples) pooled(ctx context.Context, units []float64, workers int) pool {
	var buf []float64
	return pool{rows: s.rows(), cols: s.x.Cols, workers: workers, read: func(dst []float64, i int) error {
		src, row := s.locate(i)
		block, err := src.Block(row, row+1, &buf)
		if err != nil {
			return err
		}
		for j, v := range block.Row(0) {
			dst[j] = v / units[j]
			if math.IsInf(dst[j], 0) { // as a sentinel of 1e308 can be
				dst[j] = math.Copysign(farthest, v)
			}
		}
		return ctx.Err()
	}}
}

// farthest is beyond any length scale, and leaves a distance room below the largest float64.
const farthest = 1e300

// under returns the features of both samples.
func (s samples) under(m rff.Transformer, workers int) pair {
	h := maps.Of(m).WithWorkers(workers)
	return pair{
		x: &design.Features{Rows: s.x.Rows, Cols: m.OutputDim(), Map: h, Input: s.x},
		y: &design.Features{Rows: s.y.Rows, Cols: m.OutputDim(), Map: h, Input: s.y},
	}
}

// largest returns the largest size of any value, and refuses one that is not finite.
func (s samples) largest(ctx context.Context, workers int) (float64, error) {
	const valuesPerTask, valueCost = 1 << 17, 16 // the cost is in multiply-adds
	step := parallel.Blocks(valuesPerTask, s.x.Cols)
	var largest float64
	for _, src := range []*matrix.Source{s.x, s.y} {
		sizes := make([]float64, parallel.Blocks(src.Rows, step))
		err := parallel.For(parallel.ForWork(workers, valueCost*float64(src.Rows)*float64(src.Cols)), len(sizes), func(task int) error {
			buf := blockPool.Get().(*[]float64)
			defer blockPool.Put(buf)
			block, err := src.FiniteBlock(task*step, min((task+1)*step, src.Rows), buf)
			if err != nil {
				return err
			}
			sizes[task] = largestIn(block)
			return ctx.Err()
		})
		if err != nil {
			return 0, err
		}
		largest = max(largest, floats.Max(sizes))
	}
	return largest, nil
}

func largestIn(block matrix.View) (largest float64) {
	for i := range block.Rows {
		if !simd.Within(block.Row(i), largest) { // which is rare, and much quicker than the norm
			largest = floats.Norm(block.Row(i), math.Inf(1))
		}
	}
	return largest
}

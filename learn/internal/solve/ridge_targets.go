package solve

import (
	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// centredTargets are the targets of some rows less their mean, for the solvers that read them more than once. It holds none of them.
type centredTargets struct {
	source design.Data
	// The mean is origin + offset. The origin is a row, so that a constant centres to exact zeros.
	origin, offset, mean []float64
	variances            []float64
}

// readTargets checks them all.
func readTargets(r job.Run, d design.Data) (c centredTargets, err error) {
	count := d.Targets.Cols
	c = centredTargets{source: d, origin: make([]float64, count), offset: make([]float64, count)}
	if err := d.FillTargets(matrix.Shaped(1, count, c.origin), d.Heaviest()); err != nil {
		return c, err
	}
	if c.offset, err = c.meanOf(r, func(v float64) float64 { return v }); err != nil {
		return c, err
	}
	c.mean = floats.AddTo(make([]float64, count), c.origin, c.offset)
	c.variances, err = c.meanOf(r, func(v float64) float64 { return v * v })
	return c, err
}

// meanOf returns the weighted mean of a function of each target, as it is centred so far.
func (c centredTargets) meanOf(r job.Run, of func(float64) float64) ([]float64, error) {
	const blockElements, elementCost = 1 << 12, 64
	d, total := c.source, c.source.TotalWeight()
	step := max(1, blockElements/len(c.origin))
	partRows := step * parallel.Blocks(parallel.Blocks(d.Rows, step), design.MaxParts)
	sums := matrix.New(parallel.Blocks(d.Rows, partRows), len(c.origin))
	err := parallel.For(parallel.ForWork(r.Workers, elementCost*float64(d.Rows)*float64(sums.Cols)), sums.Rows, func(part int) error {
		var buf []float64
		sum := make([]float64, sums.Cols)
		for first, end := part*partRows, min((part+1)*partRows, d.Rows); first < end; first += step {
			y := matrix.Reuse(&buf, min(step, end-first), sums.Cols)
			if err := d.FillTargets(y, first); err != nil {
				return err
			}
			c.centre(y)
			for i := range y.Rows {
				share := d.Weight(first+i) / total
				for t, v := range y.Row(i) {
					sum[t] += share * of(v)
				}
			}
		}
		copy(sums.Row(part), sum)
		return r.Ctx.Err()
	})
	return sumRows(sums), err
}

func (c centredTargets) centre(y matrix.View) {
	for i := range y.Rows {
		row := y.Row(i)
		for t, v := range row {
			row[t] = v - c.origin[t] - c.offset[t]
		}
	}
}

// rows returns so many from first on.
func (c centredTargets) rows(first, count int) matrix.View {
	y := matrix.New(count, len(c.origin))
	_ = c.source.FillTargets(y, first) // readTargets has had the error
	c.centre(y)
	return y
}

// solution is the model of the targets as they were given, from the parameters of the centred ones on some features.
func (c centredTargets) solution(f *design.Features, parameters matrix.View, alpha float64) (Solution, error) {
	solution := Solution{Alpha: alpha}
	solution.Coef, solution.Intercepts = f.Split(parameters)
	floats.Add(solution.Intercepts, c.mean)
	if !solution.finite() {
		return Solution{}, errSingular(alpha)
	}
	return solution, nil
}

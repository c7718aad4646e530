package train

import (
	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/ridge"
	"github.com/rff/rff/internal/table"
)

// On few rows of a smooth function, ridge regression on random frequencies beats learned
// ones: it has only some length scales to get wrong, and it is solved exactly.
const (
	minExactRows, maxExactRows = 5, 299
	maxExactInputs             = 256
	// The last network does better than its pilot, so the exact fit must have this share of the pilot's loss.
	exactMargin = 0.9
)

// A Kernel is the frequencies of random Fourier features, with the alpha that suits them.
type Kernel struct {
	Map         maps.Map // gives the z of a Function
	Frequencies matrix.View
	Alpha       float64
}

// A smallTable is all the rows, encoded, with their targets for least squares and their weights.
type smallTable struct {
	x, y    matrix.View
	weights []float64
}

// fitExact returns the exact fit and its validation, or nil unless it beats the pilot on the same splits.
// Each split chooses its own kernel: one that had seen the held-out rows could fit pure noise.
func (p *Problem) fitExact(r job.Run, d *dataset, splits []split, pilot *validation) (*Function, validation, error) {
	n := p.Rows.Len()
	if p.ChooseKernel == nil || n < minExactRows || n > maxExactRows || d.encoding.Outputs() > maxExactInputs {
		return nil, validation{}, nil
	}
	encoding, err := p.encode(r.Ctx, true) // ranks from so few rows would roughen a smooth function
	if err != nil {
		return nil, validation{}, err
	}
	all, err := p.gather(encoding, d.targets)
	if err != nil {
		return nil, validation{}, err
	}
	outputs := make([][]float32, len(splits))
	if err := parallel.For(r.Workers, len(splits), func(i int) (err error) {
		outputs[i], err = p.crossPredict(job.New(r.Ctx, 1), all, splits[i])
		return err
	}); err != nil {
		return nil, validation{}, err
	}
	v := d.validateSplits(splits, outputs)
	if !(v.loss < exactMargin*pilot.loss) {
		return nil, v, nil
	}

	kernel, solution, err := p.solve(r, all)
	if err != nil {
		return nil, v, err
	}
	for k, gain := range v.calibration {
		mean, deviation := d.targets.units(k)
		floats.Scale(gain*deviation, solution.Coef.Row(k))
		solution.Intercepts[k] = mean + deviation*v.apply(k, solution.Intercepts[k], d.targets.prior)
	}
	return &Function{encoding, kernel.Frequencies, solution.Coef, solution.Intercepts}, v, nil
}

// crossPredict returns the outputs for the held-out rows of a fit to the others.
func (p *Problem) crossPredict(r job.Run, all smallTable, s split) (outputs []float32, err error) {
	kernel, solution, err := p.solve(r, all.subset(s.training))
	if err != nil {
		return nil, err
	}
	z, err := kernel.Map.Transform(nil, matrix.Dense(all.subset(s.heldOut).x))
	if err != nil {
		return nil, err
	}
	for i := range s.heldOut {
		for k, intercept := range solution.Intercepts {
			outputs = append(outputs, float32(intercept+floats.Dot(solution.Coef.Row(k), z.RawRowView(i))))
		}
	}
	return outputs, nil
}

func (p *Problem) solve(r job.Run, t smallTable) (kernel Kernel, solution ridge.Solution, err error) {
	if kernel, err = p.ChooseKernel(r, t.x, t.y); err != nil {
		return kernel, solution, err
	}
	features, err := design.Open(kernel.Map, matrix.Dense(t.x), r.Workers)
	if err != nil {
		return kernel, solution, err
	}
	targets, err := design.MatrixTargets(matrix.Dense(t.y))
	if err != nil {
		return kernel, solution, err
	}
	solution, err = ridge.Direct(r, design.Data{Features: features.Reweighted(t.weights), Targets: targets}, []float64{kernel.Alpha})
	return kernel, solution, err
}

func (t smallTable) subset(rows []int32) smallTable {
	s := smallTable{x: matrix.New(len(rows), t.x.Cols), y: matrix.New(len(rows), t.y.Cols)}
	for i, at := range rows {
		copy(s.x.Row(i), t.x.Row(int(at)))
		copy(s.y.Row(i), t.y.Row(int(at)))
		s.weights = append(s.weights, t.weights[at])
	}
	return s
}

func (p *Problem) gather(e *table.Encoding, t *targets) (smallTable, error) {
	all := smallTable{x: matrix.New(p.Rows.Len(), e.Outputs()), y: matrix.New(p.Rows.Len(), t.outputs)}
	var reader table.Reader
	var buf []float64
	for i := range all.x.Rows {
		at := p.Rows.Index(i)
		values, _, err := reader.Row(p.Rows.Source, at)
		if err != nil {
			return all, err
		}
		e.Row(all.x.Row(i), values)
		if err := t.leastSquares(all.y.Row(i), at, &buf); err != nil {
			return all, err
		}
		all.weights = append(all.weights, t.weight(at))
	}
	return all, nil
}

// leastSquares writes what the exact fit aims at in a row of the matrix. For a label that
// is ±labelScore, which the calibration then turns into logits.
func (t *targets) leastSquares(dst []float64, row int, buf *[]float64) error {
	const labelScore = 3
	if t.classes > 0 {
		for k := range dst {
			if dst[k] = -labelScore; k+t.classes-t.outputs == t.classOf(row) {
				dst[k] = labelScore
			}
		}
		return nil
	}
	y, err := t.y.FiniteBlock(row, row+1, buf)
	if err != nil {
		return err
	}
	for k, s := range t.scales {
		dst[k] = s.standard(y.Data[k])
	}
	return nil
}

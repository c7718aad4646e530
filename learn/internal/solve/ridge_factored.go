package solve

import (
	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// Factored leaves rows out at one alpha at a time, through the Cholesky factor. For a
// few alphas and many features that is far quicker than System.LeaveOneOut, since it needs
// no reduction, and half the multiply-adds for each row.
type Factored struct {
	primal
	rows    []int       // a sample
	weights []float64   // that make it stand for all rows
	sample  matrix.View // its centred [z y]
}

// NewFactored keeps the features of a sample of about so many rows. It returns nil for a
// system in the space of the rows.
func NewFactored(r job.Run, system System, rows int) (*Factored, error) {
	p, ok := system.(primal)
	if !ok {
		return nil, nil
	}
	f := &Factored{primal: p}
	f.rows, f.weights = p.data.testRows(rows)
	d := p.data.only(f.rows)
	f.sample = matrix.New(len(f.rows), p.Features+p.Targets)
	return f, d.EachBlock(func(first int, block matrix.View) error {
		block.Rows--
		p.Centre(block)
		matrix.Copy(f.sample.Slice(first, first+block.Rows, 0, block.Cols), block)
		return r.Ctx.Err()
	})
}

// Sampled visits the rows of the sample at alphas[a], and reports whether each could be left out.
func (f *Factored) Sampled(r job.Run, alphas []float64, a int, visit Visitor) (bool, error) {
	fit, err := f.at(r.Quiet(), alphas[a])
	if err != nil { // singular, unless the run has ended
		return false, r.Ctx.Err()
	}
	ok := fit.leaveOut(f.sample, func(i int) (int, float64) { return f.rows[i], f.weights[i] }, a, visit)
	return ok, r.Ctx.Err()
}

// Exact returns the solution at an alpha, and its Curve over all rows.
func (f *Factored) Exact(r job.Run, alpha float64) (Solution, Curve, error) {
	fit, err := f.at(r, alpha)
	if err != nil {
		return Solution{}, Curve{}, err
	}
	d := f.data
	curve := newCurve([]float64{alpha}, floats.ScaleTo(make([]float64, f.Targets), 1/f.Weight, f.Squares), d.Targets.IsLabels, nil)
	mean, centred := f.Mean()[f.Features:], make([]float64, f.Targets)
	add := func(row LeftOut) {
		curve.add(0, row.Weight/f.Weight, row.Residuals, floats.SubTo(centred, row.Y, mean))
	}
	leaveOut := func(first int, centred matrix.View) error {
		if !fit.leaveOut(centred, func(i int) (int, float64) { return first + i, d.Weight(first + i) }, 0, add) {
			curve.exclude(0)
		}
		return r.Report("validate", first+centred.Rows, d.Rows)
	}
	if len(f.rows) == d.Rows {
		return fit.Solution, curve, leaveOut(0, f.sample)
	}
	return fit.Solution, curve, d.EachBlock(func(first int, block matrix.View) error {
		block.Rows--
		f.Centre(block)
		return leaveOut(first, block)
	})
}

// A factoredFit is the solution at one alpha, with the U for which UUᵀ is the inverse of ZᵀZ + alpha I.
type factoredFit struct {
	*Factored
	Solution
	run  job.Run
	root *linalg.Upper

	rotatedBuf, fittedBuf []float64
}

func (f *Factored) at(r job.Run, alpha float64) (*factoredFit, error) {
	solution, factor, err := Ridge(r, f.Statistics, alpha)
	if err != nil {
		return nil, err
	}
	root := matrix.New(f.Features, f.Features)
	r.InvertTransposed(root, factor)
	return &factoredFit{Factored: f, Solution: solution, run: r, root: linalg.NewUpper(root)}, r.Ctx.Err()
}

// leaveOut is primal.LeaveOneOut for a centred block, with the leverage 1/Σw + |zU|².
func (f *factoredFit) leaveOut(block matrix.View, rowOf func(int) (row int, weight float64), a int, visit Visitor) (ok bool) {
	const rowsPerTask = 66 // whole tiles of six
	n, width := block.Rows, f.Features
	rotated, fitted := matrix.Reuse(&f.rotatedBuf, n, width), matrix.Reuse(&f.fittedBuf, n, f.Targets)
	parallel.Each(parallel.ForWork(f.run.Workers, float64(n)*float64(width)*float64(width)/2), n, rowsPerTask, func(lo, hi int) {
		if f.run.Ctx.Err() == nil {
			f.root.Mul(rotated.Slice(lo, hi, 0, width), block.Slice(lo, hi, 0, width))
		}
	})
	f.run.Mul(fitted, linalg.N(block.Slice(0, n, 0, width)), linalg.T(f.Coef))
	mean := f.Mean()[width:]
	y, residuals := make([]float64, f.Targets), make([]float64, f.Targets)
	for i := range n {
		row, weight := rowOf(i)
		leverage := f.data.leftOut(row) * (1/f.Weight + floats.Dot(rotated.Row(i), rotated.Row(i)))
		if !(1-leverage > leastRest) {
			return false
		}
		for t, centred := range block.Row(i)[width:] {
			y[t] = centred + mean[t]
			residuals[t] = (centred - fitted.Row(i)[t]) / (1 - leverage)
		}
		visit(LeftOut{row, a, weight, leverage, y, residuals})
	}
	return true
}

package solve

import (
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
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
	f.sample = matrix.New(len(f.rows), p.Features+p.Targets)
	return f, p.fillCentred(r, p.data.only(f.rows), f.sample, 0)
}

// A FactoredFit is the solution at one alpha, and what it predicts of the sample.
type FactoredFit struct {
	Solution
	system  *Factored
	index   int           // of the alpha
	root    *linalg.Upper // the U for which UUᵀ is the inverse of ZᵀZ + alpha I
	sampled predictions
}

// predictions have, for each of some rows, what leaving it out takes.
type predictions struct {
	quadratics      []float64   // |zU|²
	centred, fitted matrix.View // its targets
}

func newPredictions(rows, targets int) predictions {
	return predictions{make([]float64, rows), matrix.New(rows, targets), matrix.New(rows, targets)}
}

// At returns the fit at alphas[a]. A singular system is an error.
func (f *Factored) At(r job.Run, alphas []float64, a int) (*FactoredFit, error) {
	solution, factor, err := Ridge(r.Quiet(), f.Statistics, alphas[a])
	if err != nil {
		return nil, err
	}
	root := linalg.NewSquare(f.Features)
	r.InvertTransposed(root, factor)
	fit := &FactoredFit{Solution: solution, system: f, index: a, root: r.NewUpper(root), sampled: newPredictions(len(f.rows), f.Targets)}
	return fit, fit.predict(r, fit.sampled, len(f.rows), func(_ *[]float64, lo, hi int) (matrix.View, error) {
		return f.sample.Slice(lo, hi, 0, f.sample.Cols), nil
	})
}

// Sampled visits the rows of the sample, and reports whether each could be left out.
func (f *FactoredFit) Sampled(visit Visitor) bool {
	s := f.system
	return f.leaveOut(f.sampled, len(s.rows), func(i int) (int, float64) { return s.rows[i], s.weights[i] }, visit)
}

// Exact visits all rows, and returns their Curve.
func (f *FactoredFit) Exact(r job.Run, visit Visitor) (Curve, error) {
	const stage = "validate"
	const batchRows, batchTargets = 64 * rowsPerTask, 1 << 20 // plenty of tasks, in at most 16 MiB
	s, d := f.system, f.system.data
	curve := newCurve([]float64{f.Alpha}, floats.ScaleTo(make([]float64, s.Targets), 1/s.Weight, s.Squares), d.Targets.IsLabels, nil)
	mean, centred := s.Mean()[s.Features:], make([]float64, s.Targets)
	add := func(row LeftOut) {
		curve.add(0, row.Weight/s.Weight, row.Residuals, floats.SubTo(centred, row.Y, mean))
		visit(row)
	}
	leaveOut := func(p predictions, first, n int) error {
		if !f.leaveOut(p, n, func(i int) (int, float64) { return first + i, d.Weight(first + i) }, add) {
			curve.exclude(0)
		}
		return r.Report(stage, first+n, d.Rows)
	}
	if len(s.rows) == d.Rows {
		return curve, leaveOut(f.sampled, 0, d.Rows)
	}
	step := min(d.Rows, batchRows, batchTargets/s.Targets)
	batch := newPredictions(step, s.Targets)
	tasks, rows := forTasks(r, d.Data)
	for first := 0; first < d.Rows; first += step {
		n := min(step, d.Rows-first)
		err := f.predict(tasks, batch, n, func(buf *[]float64, lo, hi int) (matrix.View, error) {
			block := matrix.Padded(buf, hi-lo, s.Features+s.Targets)
			err := rows.FillRows(block, first+lo)
			s.Centre(block)
			return block, err
		})
		if err != nil {
			return curve, err
		}
		if err := leaveOut(batch, first, n); err != nil {
			return curve, err
		}
	}
	return curve, nil
}

// taskMemory is that of one task of predict.
type taskMemory struct{ block, rotated []float64 }

var taskPool = sync.Pool{New: func() any { return new(taskMemory) }}

// predict sets the first n rows of p. read returns their centred [z y], in *buf if it must compute them.
func (f *FactoredFit) predict(r job.Run, p predictions, n int, read func(buf *[]float64, lo, hi int) (matrix.View, error)) error {
	width, targets := f.system.Features, f.system.Targets
	return eachTask(r, n, float64(width)*float64(width/2+targets), func(lo, hi int) error {
		memory := taskPool.Get().(*taskMemory)
		defer taskPool.Put(memory)
		block, err := read(&memory.block, lo, hi)
		if err != nil {
			return err
		}
		z, rotated := block.Slice(0, block.Rows, 0, width), matrix.Padded(&memory.rotated, block.Rows, width)
		f.root.Mul(rotated, z)
		for i := range rotated.Rows {
			p.quadratics[lo+i] = floats.Dot(rotated.Row(i), rotated.Row(i))
		}
		linalg.Serial.Mul(p.fitted.Slice(lo, hi, 0, targets), linalg.N(z), linalg.T(f.Coef))
		matrix.Copy(p.centred.Slice(lo, hi, 0, targets), block.Slice(0, block.Rows, width, block.Cols))
		return nil
	})
}

// leaveOut is primal.LeaveOneOut for the first n rows of p, with the leverage 1/Σw + |zU|².
func (f *FactoredFit) leaveOut(p predictions, n int, rowOf func(int) (row int, weight float64), visit Visitor) (ok bool) {
	s := f.system
	mean := s.Mean()[s.Features:]
	y, residuals := make([]float64, s.Targets), make([]float64, s.Targets)
	for i := range n {
		row, weight := rowOf(i)
		leverage := s.data.leftOut(row) * (1/s.Weight + p.quadratics[i])
		if !(1-leverage > leastRest) {
			return false
		}
		for t, centred := range p.centred.Row(i) {
			y[t] = centred + mean[t]
			residuals[t] = (centred - p.fitted.Row(i)[t]) / (1 - leverage)
		}
		visit(LeftOut{row, f.index, weight, leverage, y, residuals})
	}
	return true
}

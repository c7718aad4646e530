// Package precond approximates the inverse Hessian of a penalised, weighted linear
// model, for the iterative solvers of ridge and logistic regression.
//
// The Hessian is [Z 1]ᵀW[Z 1], plus alpha on the coefficients. Eliminating the intercept
// leaves ZᵀWZ + alpha I for centred Z, which is replaced by one of three things: its
// diagonal, for sparse features; the same matrix for a sketch of the rows, as in
// Blendenpik and Newton sketching; or, where no F x F matrix is affordable, that of a
// small sample of rows, which is inverted through the Woodbury identity.
package precond

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

const (
	maxOrder = 6144 // of the matrix that is factorised, which then takes 288 MiB twice
	minRows  = 1024
)

// A Preconditioner is for one set of weights, and the alpha last set.
type Preconditioner struct {
	// Cost is the time that it took to make, in passes over the features.
	Cost float64
	// Best says that more effort would not improve it.
	Best bool
	// Inflation is the factor, from 1 up, by which the Woodbury form has had to raise alpha.
	// Solve may fall short by that much, in the directions where the penalty is all there is.
	Inflation float64

	run    job.Run
	unit   float64 // the weights are divided by this, as logistic curvatures can be near underflow
	weight float64 // their total
	mean   []float64

	sampled, share float64 // the rows in the sample: their number, and their share of all

	diagonal []float64
	rowSpace *design.RowSpace
	gram     matrix.View // of the features, or of the rows if there is a rowSpace
	trace    float64

	shift  float64
	factor matrix.View
}

// passCost is the time that a pass spends on one feature of one row, in multiply-adds of a matrix product.
func passCost(f *design.Features) float64 {
	const reading, activation = 24, 12
	if float64(f.Rows)*float64(f.Cols) <= design.Budget/8 {
		return reading
	}
	return reading + activation + float64(min(f.Input.Cols, 1024))
}

// New makes the best preconditioner that takes about as long as effort passes. Some weight is
// positive. leastAlpha is that of SetAlpha, if it is known, or else 0.
func New(r job.Run, f *design.Features, effort, leastAlpha float64) (*Preconditioner, error) {
	p := &Preconditioner{run: r.Quiet(), unit: 1, share: 1}
	if f.Weights != nil {
		p.unit = floats.Max(f.Weights)
		weights := slices.Clone(f.Weights)
		for i := range weights {
			weights[i] /= p.unit
		}
		f = f.Reweighted(weights)
	}
	p.weight = f.TotalWeight()
	if f.Map.Sparse {
		var err error
		p.mean, p.diagonal, err = f.ColumnMoments(r)
		p.trace, p.Cost, p.Best = floats.Sum(p.diagonal), 1, true
		return p, err
	}

	// m rows cost m F²/2 by features, and m² F/2 by rows.
	rows, features := float64(f.Rows), float64(f.Cols)
	budget := 2 * effort * rows * passCost(f)
	size := min(rows, max(minRows, math.Sqrt(budget)))
	byRows := size < features/2 || features > maxOrder
	if byRows {
		size = min(size, maxOrder)
	} else if size = max(size, 2.5*features, budget/features); size > rows/2 {
		size = rows
	}
	p.Best = size == rows || byRows && size == maxOrder
	p.Cost = size * min(size, features) / 2 / rows / passCost(f)
	if byRows && size < rows {
		p.sampled, p.share = size, size/rows
	}
	if size < rows { // the matrix is inexact anyway, so float32 will do where its rounding is far below the shift
		var err error
		if p.trace, err = f.RoughTrace(p.run); err != nil {
			return nil, err
		}
		p.run.Single = p.shiftFor(leastAlpha/p.unit) >= 3e-8*p.trace && p.trace > 1e-10 && p.trace < 1e20
	}
	form := func() error {
		if byRows {
			return p.fromRows(f, int(size))
		}
		return p.fromFeatures(f, int(size), leastAlpha/p.unit)
	}
	rough := p.trace
	err := form()
	if err == nil && p.run.Single && !(p.trace <= 10*rough) { // the rough trace missed an outlying row
		p.run.Single = false
		err = form()
	}
	return p, err
}

func (p *Preconditioner) fromFeatures(f *design.Features, size int, leastAlpha float64) (err error) {
	var s *design.Statistics
	if size < f.Rows {
		p.Cost++
		s, err = f.InFloat32(leastAlpha).Sketch(p.run, size)
	} else {
		s, err = design.Data{Features: f}.Statistics(p.run)
	}
	if err == nil {
		p.weight, p.mean, p.gram, p.trace = s.Weight, s.Mean(), s.Gram(), s.Trace()
	}
	return err
}

func (p *Preconditioner) fromRows(f *design.Features, size int) (err error) {
	if size < f.Rows {
		sample, weights := f.Sample(size)
		f = f.Subset(sample).Reweighted(weights)
		if err := f.Keep(p.run, design.Budget/2); err != nil {
			return err
		}
	}
	if p.rowSpace, err = f.RowSpace(p.run); err == nil {
		p.mean, p.gram, p.trace = p.rowSpace.Mean, p.rowSpace.Gram, p.rowSpace.Trace()
	}
	return err
}

// shiftFor is what stands for alpha. A sample misses directions that the other rows have,
// so it is trusted only with a larger shift; but it misses at most about one sampled row's worth.
func (p *Preconditioner) shiftFor(alpha float64) float64 {
	if alpha = min(alpha, 1e300); p.share == 1 {
		return alpha
	}
	return min(alpha*10/p.share, alpha+p.trace/p.sampled)
}

// SetAlpha factorises for a positive alpha.
func (p *Preconditioner) SetAlpha(alpha float64) error {
	wanted := p.shiftFor(alpha / p.unit)
	p.shift, p.Inflation = wanted, 1
	if p.diagonal != nil {
		p.shift = max(p.shift, 1e-14*floats.Max(p.diagonal), 1e-300)
		return nil
	}
	if p.rowSpace != nil { // Woodbury's subtraction would cancel
		p.shift = max(p.shift, 1e-12*p.trace, 1e-300)
		p.Inflation = min(p.shift/wanted, 1e30)
	}
	for ok := false; p.run.Ctx.Err() == nil; p.shift = max(10*p.shift, 1e-15*p.trace, 1e-300) {
		if p.factor, ok = p.run.CholeskyInto(p.factor, p.gram, p.shift); ok {
			break
		}
	}
	return p.run.Ctx.Err()
}

// Solve multiplies each row of g, coefficients and then intercept, by the approximate inverse.
func (p *Preconditioner) Solve(g matrix.View) error {
	f := len(p.mean)
	intercepts := make([]float64, g.Rows)
	for k := range g.Rows {
		row := g.Row(k)
		floats.Scale(1/p.unit, row)
		floats.AddScaled(row[:f], -row[f], p.mean)
		intercepts[k] = row[f] / p.weight
	}
	if err := p.solveCentred(g); err != nil {
		return err
	}
	for k, intercept := range intercepts {
		g.Row(k)[f] = intercept - floats.Dot(g.Row(k)[:f], p.mean)
	}
	return p.run.Ctx.Err()
}

// exact is the engine for solves, which must be one fixed linear map.
func (p *Preconditioner) exact() linalg.Engine {
	return linalg.Engine{Ctx: p.run.Ctx, Workers: p.run.Workers}
}

// solveCentred is Solve for the coefficients, and leaves the intercepts undefined.
func (p *Preconditioner) solveCentred(g matrix.View) error {
	switch {
	case p.diagonal != nil:
		for k := range g.Rows {
			row := g.Row(k)
			for j, d := range p.diagonal {
				row[j] /= d + p.shift
			}
		}
	case p.rowSpace == nil:
		p.exact().Solve(g.Slice(0, g.Rows, 0, len(p.mean)), p.factor)
	default: // (SᵀS + shift I)⁻¹ = (I - Sᵀ(SSᵀ + shift I)⁻¹S)/shift
		u, inSpan := matrix.New(g.Rows, p.rowSpace.Rows), matrix.New(g.Rows, g.Cols)
		if err := p.rowSpace.Project(p.run, u, g); err != nil {
			return err
		}
		p.exact().Solve(u, p.factor)
		if err := p.rowSpace.Expand(p.run, inSpan, u); err != nil {
			return err
		}
		for k := range g.Rows {
			floats.Sub(g.Row(k), inSpan.Row(k))
			floats.Scale(1/p.shift, g.Row(k))
		}
	}
	return nil
}

// Package precond approximates the inverse Hessian of a penalised, weighted linear
// model, for the iterative solvers of ridge and logistic regression.
//
// The Hessian is [Z 1]ᵀW[Z 1], plus alpha on the coefficients. Eliminating the intercept
// leaves ZᵀWZ + alpha I for centred Z, which is replaced by one of three things: its
// diagonal, for sparse features; the same matrix for a sample of the rows, as in
// Newton sketching (Pilanci and Wainwright, 2017); or that again, through the Woodbury
// identity, where the sample has fewer rows than there are features.
package precond

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

const (
	maxOrder  = 6144 // of the matrix that is factorised, which then takes 288 MiB twice
	minSample = 1024 // rows
)

// A Preconditioner is for one set of weights, and the alpha last set.
type Preconditioner struct {
	// Cost is the time that it took to make, in passes over the features.
	Cost float64
	// Best says that more effort would not improve it.
	Best bool

	run    job.Run
	unit   float64 // the weights are divided by this, as logistic curvatures can be near underflow
	weight float64 // their total
	mean   []float64
	share  float64 // of the rows, in the sample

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

// New makes the best preconditioner that takes about as long as effort passes. Some weight is positive.
func New(r job.Run, f *design.Features, effort float64) (*Preconditioner, error) {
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

	// A sample of m rows costs m F²/2 by features, and m² F/2 by rows.
	rows, features := float64(f.Rows), float64(f.Cols)
	budget := 2 * effort * rows * passCost(f)
	size := min(rows, max(minSample, math.Sqrt(budget)))
	byRows := size < features/2 || features > maxOrder
	if byRows {
		size = min(size, maxOrder)
	} else {
		size = min(rows, max(size, 2*features, budget/features))
	}
	p.Best = size == rows || byRows && size == maxOrder
	if size < rows {
		sample, weights := f.Sample(int(size))
		p.share, f = size/rows, f.Subset(sample).Reweighted(weights)
	}
	p.Cost = float64(f.Rows) * min(size, features) / 2 / rows / passCost(f)
	if byRows {
		return p, p.fromRows(f)
	}
	return p, p.fromFeatures(f)
}

func (p *Preconditioner) fromFeatures(f *design.Features) error {
	s, err := design.Data{Features: f}.Statistics(p.run)
	if err == nil {
		p.mean, p.gram, p.trace = s.Mean(), s.Gram(), s.Trace()
	}
	return err
}

func (p *Preconditioner) fromRows(f *design.Features) (err error) {
	if p.share < 1 {
		if err := f.Keep(p.run, design.Budget/2); err != nil {
			return err
		}
	}
	if p.rowSpace, err = f.RowSpace(p.run); err == nil {
		p.mean, p.gram, p.trace = p.rowSpace.Mean, p.rowSpace.Gram, p.rowSpace.Trace()
	}
	return err
}

// SetAlpha factorises for a positive alpha.
func (p *Preconditioner) SetAlpha(alpha float64) error {
	p.shift = min(alpha/p.unit, 1e300)
	if p.share < 1 {
		// A sample misses directions that the other rows have, so it is trusted only with
		// a larger shift; but what it misses is at most about one sampled row's worth.
		p.shift = min(p.shift*10/p.share, p.shift+p.trace/(p.share*p.weight+1))
	}
	if p.diagonal != nil {
		p.shift = max(p.shift, 1e-14*floats.Max(p.diagonal), 1e-300)
		return nil
	}
	if p.rowSpace != nil { // Woodbury's subtraction would cancel
		p.shift = max(p.shift, 1e-12*p.trace, 1e-300)
	}
	for ok := false; p.run.Ctx.Err() == nil; p.shift = max(100*p.shift, 1e-15*p.trace, 1e-300) {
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
		p.run.Solve(g.Slice(0, g.Rows, 0, len(p.mean)), p.factor)
	default: // (SᵀS + shift I)⁻¹ = (I - Sᵀ(SSᵀ + shift I)⁻¹S)/shift
		u, inSpan := matrix.New(g.Rows, p.rowSpace.Rows), matrix.New(g.Rows, g.Cols)
		if err := p.rowSpace.Project(p.run, u, g); err != nil {
			return err
		}
		p.run.Solve(u, p.factor)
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

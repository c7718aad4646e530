package measure

import (
	"cmp"
	"context"
	"math"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/maps"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/spectral"
)

// Accuracy is rff.Accuracy.
type Accuracy struct{ MaxError, RMSError float64 }

// Audit is rff.Audit.
func Audit(ctx context.Context, m maps.Map, k spectral.Evaluator, x mat.Matrix) (Accuracy, error) {
	if err := errs.NotNil("ctx", ctx); err != nil {
		return Accuracy{}, err
	}
	f, err := design.Open(m, x, 0)
	if err != nil {
		return Accuracy{}, err
	}
	exact, err := NewExact(k, f.Input.Cols)
	if err != nil {
		return Accuracy{}, err
	}
	return (&auditor{ctx: ctx, features: f, exact: Prepared{Exact: exact}}).run()
}

type auditor struct {
	ctx      context.Context
	features *design.Features
	exact    Prepared

	outer, inner    auditBlock
	estimate, truth []float64
	worst, squares  float64
}

// An auditBlock is some rows, with their features.
type auditBlock struct {
	first      int
	x, z       matrix.View
	xBuf, zBuf []float64
}

func (b *auditBlock) load(f *design.Features, first, most int) (err error) {
	rows := min(most, f.Rows-first)
	b.first, b.z = first, matrix.Reuse(&b.zBuf, rows, f.Cols)
	if b.x, err = f.Input.FiniteBlock(first, first+rows, &b.xBuf); err != nil {
		return err
	}
	return f.Fill(b.z, first)
}

// run visits the blocks on and below the diagonal. Features are computed again
// for each pair of blocks, which costs little beside multiplying them.
func (a *auditor) run() (Accuracy, error) {
	const usual, most = 1 << 22, 1 << 24 // features in a block; it passes the first only to have eight rows
	f := a.features
	step := f.Input.BlockRows(min(384, max(1, usual/f.Cols, min(8, most/f.Cols))))
	for i := 0; i < f.Rows; i += step {
		err := cmp.Or(a.ctx.Err(), a.outer.load(f, i, step))
		if err == nil {
			err = a.compare(&a.outer, &a.outer)
		}
		for j := 0; err == nil && j < i; j += step {
			if err = a.inner.load(f, j, step); err == nil {
				err = a.compare(&a.outer, &a.inner)
			}
		}
		if err != nil {
			return Accuracy{}, err
		}
	}
	if !errs.Finite(a.squares) {
		return Accuracy{}, errs.NonFinite("the errors overflow; rescale the data")
	}
	return Accuracy{a.worst, math.Sqrt(a.squares) / float64(f.Rows)}, nil
}

func (a *auditor) compare(p, q *auditBlock) error {
	estimate, truth := matrix.Reuse(&a.estimate, p.x.Rows, q.x.Rows), matrix.Reuse(&a.truth, p.x.Rows, q.x.Rows)
	linalg.Engine{Ctx: a.ctx}.Mul(estimate, linalg.N(p.z), linalg.T(q.z))
	used := func(r int) []float64 { // the pairs of row r that no other row has
		if p == q {
			return truth.Row(r)[:r+1]
		}
		return truth.Row(r)
	}
	a.exact.reset(q.x, q.first)
	if err := a.exact.fillInParallel(a.ctx, truth, p.x, p.first, p == q); err != nil {
		return err
	}
	for r := range truth.Rows {
		errors := used(r)
		floats.Sub(errors, estimate.Row(r)[:len(errors)])
		a.worst = max(a.worst, floats.Norm(errors, math.Inf(1)))
		a.squares += 2 * floats.Dot(errors, errors)
		if p == q {
			a.squares -= errors[r] * errors[r]
		}
	}
	return nil
}

package rff

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

// Accuracy is the error |z(x)·z(y) - k(x, y)| over all n² entries of a kernel matrix.
type Accuracy struct {
	MaxError float64 // the largest, which is what the bounds bound
	RMSError float64 // the root mean square
}

// Audit measures how well m approximates the symmetric kernel k on every pair of
// rows of x, each row with itself included. It takes O(n²F) time, and memory that
// does not grow with n. An error that stops falling as features are added shows
// that m and k disagree, as when a kernel's Sample does not match its Eval.
//
// It returns the errors of m.Transform and of [Gram], or that of ctx.
func Audit(ctx context.Context, m Transformer, k Evaluator, x mat.Matrix) (Accuracy, error) {
	if err := errs.NotNil("ctx", ctx); err != nil {
		return Accuracy{}, err
	}
	features, err := design.Open(m, x, 0)
	if err != nil {
		return Accuracy{}, err
	}
	exact, err := kernel.Compile(k, features.Input.Cols)
	if err != nil {
		return Accuracy{}, err
	}
	a := auditor{engine: linalg.Engine{Ctx: ctx}, features: features, kernel: exact}
	return a.run()
}

type auditor struct {
	engine   linalg.Engine
	features *design.Features
	kernel   *kernel.Kernel

	columns         kernel.Columns
	estimate, truth []float64
	worst, squares  float64
}

// The size of an auditBlock. It has more than auditFeatures only to reach auditLeastRows.
const (
	auditRows         = 384
	auditLeastRows    = 8 // with fewer, computing the features again would outweigh multiplying them
	auditFeatures     = 1 << 22
	auditMostFeatures = 1 << 24
)

// An auditBlock is some rows, with their features.
type auditBlock struct {
	first      int
	x, z       matrix.View
	xBuf, zBuf []float64
}

func (a *auditor) load(b *auditBlock, first, most int) (err error) {
	if err := a.engine.Ctx.Err(); err != nil {
		return err
	}
	f := a.features
	rows := min(most, f.Rows-first)
	b.first = first
	b.x, err = a.kernel.Block(f.Input, first, first+rows, &b.xBuf)
	if err != nil {
		return err
	}
	b.z = matrix.Reuse(&b.zBuf, rows, f.Cols)
	return f.Fill(b.z, first)
}

// run visits the blocks on and below the diagonal. Features are computed again
// for each pair of blocks, which costs little beside multiplying them.
func (a *auditor) run() (Accuracy, error) {
	var outer, inner auditBlock
	f := a.features
	step := f.Input.BlockRows(min(auditRows, max(1, auditFeatures/f.Cols, min(auditLeastRows, auditMostFeatures/f.Cols))))
	for i := 0; i < f.Rows; i += step {
		if err := a.load(&outer, i, step); err != nil {
			return Accuracy{}, err
		}
		if err := a.compare(&outer, &outer); err != nil {
			return Accuracy{}, err
		}
		for j := 0; j < i; j += step {
			if err := a.load(&inner, j, step); err != nil {
				return Accuracy{}, err
			}
			if err := a.compare(&outer, &inner); err != nil {
				return Accuracy{}, err
			}
		}
	}
	if !errs.Finite(a.squares) {
		return Accuracy{}, errs.NonFinite("the errors overflow; rescale the data")
	}
	return Accuracy{a.worst, math.Sqrt(a.squares) / float64(f.Rows)}, nil
}

// compare counts each pair below the diagonal twice, for its mirror image.
func (a *auditor) compare(p, q *auditBlock) error {
	estimate := matrix.Reuse(&a.estimate, p.x.Rows, q.x.Rows)
	a.engine.Mul(estimate, linalg.N(p.z), linalg.T(q.z))

	truth := matrix.Reuse(&a.truth, p.x.Rows, q.x.Rows)
	a.columns.Reset(a.kernel, q.x)
	var err error
	if p == q {
		err = a.columns.FillLower(a.engine, truth)
	} else {
		err = a.columns.FillAll(a.engine, truth, p.x)
	}
	if err != nil {
		return kernel.PairError(err, p.first, q.first)
	}

	for r := range truth.Rows {
		errors := truth.Row(r)
		if p == q {
			errors = errors[:r+1]
		}
		floats.Sub(errors, estimate.Row(r)[:len(errors)])
		a.worst = max(a.worst, floats.Norm(errors, math.Inf(1)))
		a.squares += 2 * floats.Dot(errors, errors)
		if p == q {
			a.squares -= errors[r] * errors[r]
		}
	}
	return nil
}

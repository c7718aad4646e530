package learn

import (
	"cmp"
	"errors"
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// A server holds what a model predicts with, in one precision.
type server struct {
	product func() (maps.Product, error) // made at the first prediction, as many models are only saved
	rows    sync.Pool                    // of *rowScratch
}

type rowScratch struct{ x, scores []float64 }

func newServer(m rff.Transformer, coef matrix.View, single bool) *server {
	s := &server{product: sync.OnceValues(func() (maps.Product, error) { return maps.Of(m).Product(coef, single) })}
	s.rows.New = func() any { return &rowScratch{make([]float64, m.InputDim()), make([]float64, coef.Rows)} }
	return s
}

func (l *linear) withWorkers(n int) *linear {
	if l == nil {
		return nil
	}
	c := *l
	c.workers = parallel.Workers(n)
	return &c
}

// withFloat32 returns the model in float32, if that moves no score on x by more than tolerance.
func (l *linear) withFloat32(x mat.Matrix, tolerance float64) (*linear, error) {
	if l == nil {
		return nil, errZero("model")
	}
	if err := cmp.Or(errs.NonNegative("tolerance", tolerance), l.refuseGrids()); err != nil {
		return nil, err
	}
	double, single := *l, *l
	double.server, single.server = newServer(l.m, l.Coef, false), newServer(l.m, l.Coef, true)
	if _, err := single.product(); err != nil {
		return nil, asUnsupported(err)
	}
	want, err := double.scores(nil, x)
	if err != nil {
		return nil, err
	}
	// The rows are taken one by one, since a batch of sparse ones would stay in float64.
	f, err := l.open(x)
	if err != nil {
		return nil, err
	}
	var worst float64
	err = f.EachInput(func(i int, row []float64) error {
		return errs.Shift(single.withRow(row, func(got []float64) {
			worst = max(worst, floats.Distance(got, want.RawRowView(i), math.Inf(1)))
		}), i)
	})
	if err != nil {
		return nil, asUnsupported(err)
	}
	if worst > tolerance {
		return nil, errs.Unsupported("float32 moves an output by %.3g, more than the tolerance of %g; "+
			"stay in float64, or fit with a larger alpha, which gives smaller coefficients", worst, tolerance)
	}
	return &single, nil
}

// asUnsupported restates what float32 cannot represent, although float64 can.
func asUnsupported(err error) error {
	if errors.Is(err, errs.ErrUnsupported) {
		return err
	}
	return errs.Unsupported("the model cannot run in float32: %s", err.Error())
}

func (l *linear) open(x mat.Matrix) (*design.Features, error) {
	if l == nil {
		return nil, errZero("model")
	}
	return design.Open(l.m, x, 0)
}

// eachScore visits the scores of every row, from several goroutines.
func (l *linear) eachScore(f *design.Features, visit func(i int, scores []float64)) error {
	product, err := l.product()
	if err != nil {
		return err
	}
	return f.Scores(product, l.Coef, cmp.Or(l.workers, f.Map.Workers), func(first int, scores matrix.View) error {
		for i := range scores.Rows {
			if err := l.finish(first+i, scores.Row(i)); err != nil {
				return err
			}
			visit(first+i, scores.Row(i))
		}
		return nil
	})
}

// finish adds the intercepts to the scores of a row, and checks them.
func (l *linear) finish(row int, scores []float64) error {
	for k, b := range l.Intercepts {
		scores[k] += b
	}
	return errs.AllFinite("the model's output", row, scores)
}

// fill writes a row of dst, of a width, from the scores of each row of x.
func (l *linear) fill(dst *mat.Dense, x mat.Matrix, width func() int, write func(dst, scores []float64)) (*mat.Dense, error) {
	f, err := l.open(x)
	if err != nil {
		return nil, err
	}
	dst, err = matrix.Output(dst, f.Rows, width(), f.Input.Region())
	if err != nil {
		return nil, err
	}
	out := matrix.Of(dst)
	if err := l.eachScore(f, func(i int, scores []float64) { write(out.Row(i), scores) }); err != nil {
		return nil, err
	}
	return dst, nil
}

func (l *linear) scores(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	return l.fill(dst, x, func() int { return l.Coef.Rows }, func(dst, scores []float64) { copy(dst, scores) })
}

// withRow passes the scores of one row to use. It copies x, so that x does not escape to the heap.
func (l *linear) withRow(x []float64, use func(scores []float64)) error {
	product, err := l.product()
	if err != nil {
		return err
	}
	s := l.rows.Get().(*rowScratch)
	defer l.rows.Put(s)
	if err := matrix.CheckRow(x, len(s.x)); err != nil {
		return err
	}
	copy(s.x, x)
	if err := product.Apply(matrix.Shaped(1, len(s.scores), s.scores), matrix.Shaped(1, len(s.x), s.x)); err != nil {
		return err
	}
	if err := l.finish(0, s.scores); err != nil {
		return err
	}
	use(s.scores)
	return nil
}

package solve

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

// A shift stands for alpha in an approximation. In this range it has a finite reciprocal.
const leastShift, mostShift = 1e-300, 1e300

const (
	gramRounding  = 1e-15 // of a Gram matrix in float64, as a share of its trace
	mostInflation = 1e30  // which keeps an estimate of the error finite
)

// diagonal is Jacobi's preconditioner, for sparse features.
type diagonal struct {
	moments
	squares []float64
	shift   float64
}

func newDiagonal(r job.Run, f *design.Features) (approximation, error) {
	mean, squares, err := f.ColumnMoments(r)
	if err != nil {
		return nil, err
	}
	return &diagonal{moments: moments{weight: f.TotalWeight(), mean: mean, trace: floats.SumCompensated(squares)}, squares: squares}, nil
}

func (d *diagonal) factorise(_ job.Run, alpha float64) (float64, error) {
	const rounding = 1e-14 // of the largest sum of squares; a constant feature's is all rounding
	d.shift = max(alpha, rounding*floats.Max(d.squares), leastShift)
	return 1, nil
}

func (d *diagonal) solve(_ job.Run, g matrix.View) error {
	for k := range g.Rows {
		row := g.Row(k)
		for j, squares := range d.squares {
			row[j] /= squares + d.shift
		}
	}
	return nil
}

// sketch is the F x F matrix of a sketch of the rows, as in Blendenpik and Newton
// sketching, or that of all the rows.
type sketch struct {
	moments
	shiftedGram
	rounding float64 // bounds the norm of the error in the matrix of all the rows
}

func newSketch(r job.Run, f *design.Features, rows int, precision design.Precision) (approximation, error) {
	if rows >= f.Rows {
		e, err := design.Data{Features: f}.Equations(r, precision)
		if err != nil {
			return nil, err
		}
		return wholeSketch(f, e, precision), nil
	}
	s, err := f.Sketch(r, rows, precision)
	if err != nil {
		return nil, err
	}
	m := moments{weight: s.Weight, mean: s.Mean(), trace: s.Trace()}
	return &sketch{moments: m, shiftedGram: shiftedGram{gram: design.NewGram(s.Gram())}}, nil
}

// wholeSketch is that of the equations of all the rows of f.
func wholeSketch(f *design.Features, e *design.Equations, precision design.Precision) *sketch {
	s := &sketch{moments: moments{e.Weight, e.Mean()[:f.Cols], e.Trace(), true}, shiftedGram: shiftedGram{gram: e.Gram}}
	s.rounding = gramRounding * s.trace
	if precision == design.Rough || f.IsSingle() {
		s.rounding = design.RoughRounding * s.trace
	}
	return s
}

func (s *sketch) factorise(r job.Run, alpha float64) (float64, error) {
	err := s.cholesky(r, alpha, s.trace)
	if !s.isWhole {
		return 1, err
	}
	return min((s.shift+s.rounding)/alpha, mostInflation), err
}

func (s *sketch) solve(r job.Run, g matrix.View) error {
	return s.factor.Solve(r, g.Slice(0, g.Rows, 0, len(s.mean)))
}

// sample is the matrix of a few rows S, for where no F x F one is affordable. It is
// inverted through the Woodbury identity.
type sample struct {
	moments
	shiftedGram // SSᵀ
	rowSpace    *design.RowSpace
	rows        float64
	allRows     int
}

// newSample keeps its rows in float64, since Woodbury's subtraction would magnify the rounding of a pass.
func newSample(r job.Run, f *design.Features, rows float64, precision design.Precision) (approximation, error) {
	chosen := f.InFloat64()
	if int(rows) < f.Rows || f.IsSingle() {
		which, weights := f.Sample(int(rows))
		if int(rows) >= f.Rows {
			which, weights = f.AllRows(), f.Weights
		}
		chosen = chosen.Subset(which).Reweighted(weights)
		if err := chosen.Keep(r, design.Budget/2); err != nil {
			return nil, err
		}
	}
	products := r
	products.Single = precision == design.Rough
	space, err := chosen.RowSpace(products)
	if err != nil {
		return nil, err
	}
	return &sample{
		moments:     moments{weight: f.TotalWeight(), mean: space.Mean, trace: space.Trace()},
		shiftedGram: shiftedGram{gram: design.NewGram(space.Gram)},
		rowSpace:    space, rows: rows, allRows: f.Rows,
	}, nil
}

// sampleShift is what stands for alpha. A sample misses directions that the other rows have,
// so it is trusted only with a larger shift; but it misses at most about one sampled row's worth.
func sampleShift(alpha, trace, rows float64, allRows int) float64 {
	const distrust = 10 // times the rows for which each sampled one stands
	share := rows / float64(allRows)
	if share == 1 {
		return alpha
	}
	return min(alpha*distrust/share, alpha+trace/rows)
}

func (s *sample) factorise(r job.Run, alpha float64) (float64, error) {
	const cancellation = 1e-12 // of the trace; under it, Woodbury's subtraction leaves only rounding
	wanted := sampleShift(alpha, s.trace, s.rows, s.allRows)
	shift := max(wanted, cancellation*s.trace, leastShift)
	return min(shift/wanted, mostInflation), s.cholesky(r, shift, s.trace)
}

// solve uses (SᵀS + shift I)⁻¹ = (I - Sᵀ(SSᵀ + shift I)⁻¹S)/shift.
func (s *sample) solve(r job.Run, g matrix.View) error {
	u := matrix.New(g.Rows, s.rowSpace.Rows)
	if err := s.rowSpace.Project(r, u, g); err != nil {
		return err
	}
	if err := s.factor.Solve(r, u); err != nil {
		return err
	}
	inSpan := matrix.New(g.Rows, g.Cols)
	if err := s.rowSpace.Expand(r, inSpan, u); err != nil {
		return err
	}
	for k := range g.Rows {
		floats.Sub(g.Row(k), inSpan.Row(k))
		floats.Scale(1/s.shift, g.Row(k))
	}
	return nil
}

// A shiftedGram is a Gram matrix, and the Cholesky factor of that plus shift I.
type shiftedGram struct {
	gram   design.Gram
	factor design.Factor
	shift  float64
}

// cholesky factorises at a shift, which it raises tenfold until rounding allows that.
func (s *shiftedGram) cholesky(r job.Run, shift, trace float64) (err error) {
	if s.factor != nil {
		s.factor.Release()
	}
	for s.shift = shift; s.shift <= math.MaxFloat64; s.shift = max(10*s.shift, gramRounding*trace, leastShift) {
		s.factor, err = s.gram.Factorise(r, s.shift)
		if err != nil || s.factor != nil {
			return err
		}
	}
	return errs.NonFinite("the products of the features overflow; rescale the data")
}

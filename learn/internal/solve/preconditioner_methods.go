package solve

import (
	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

// A shift stands for alpha in an approximation. In this range it has a finite reciprocal.
const leastShift, mostShift = 1e-300, 1e300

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
	return &diagonal{moments: moments{f.TotalWeight(), mean, floats.Sum(squares)}, squares: squares}, nil
}

func (d *diagonal) factorise(alpha float64) (float64, error) {
	const rounding = 1e-14 // of the largest sum of squares; a constant feature's is all rounding
	d.shift = max(alpha, rounding*floats.Max(d.squares), leastShift)
	return 1, nil
}

func (d *diagonal) solve(g matrix.View) error {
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
}

func newSketch(r job.Run, f *design.Features, rows int, leastAlpha float64) (approximation, error) {
	var s *design.Statistics
	var err error
	if rows < f.Rows {
		s, err = f.InFloat32(leastAlpha).Sketch(r, rows)
	} else {
		s, err = design.Data{Features: f}.Statistics(r)
	}
	if err != nil {
		return nil, err
	}
	return &sketch{moments{s.Weight, s.Mean(), s.Trace()}, shiftedGram{run: r, gram: s.Gram()}}, nil
}

func (s *sketch) factorise(alpha float64) (float64, error) {
	return 1, s.cholesky(alpha, s.trace)
}

func (s *sketch) solve(g matrix.View) error {
	return s.substitute(g.Slice(0, g.Rows, 0, len(s.mean)))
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

func newSample(r job.Run, f *design.Features, rows float64) (approximation, error) {
	chosen := f
	if int(rows) < f.Rows {
		which, weights := f.Sample(int(rows))
		chosen = f.Subset(which).Reweighted(weights)
		if err := chosen.Keep(r, design.Budget/2); err != nil {
			return nil, err
		}
	}
	space, err := chosen.RowSpace(r)
	if err != nil {
		return nil, err
	}
	return &sample{
		moments:     moments{f.TotalWeight(), space.Mean, space.Trace()},
		shiftedGram: shiftedGram{run: r, gram: space.Gram},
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

func (s *sample) factorise(alpha float64) (float64, error) {
	const (
		cancellation  = 1e-12 // of the trace; under it, Woodbury's subtraction leaves only rounding
		mostInflation = 1e30  // which keeps an estimate of the error finite
	)
	wanted := sampleShift(alpha, s.trace, s.rows, s.allRows)
	shift := max(wanted, cancellation*s.trace, leastShift)
	return min(shift/wanted, mostInflation), s.cholesky(shift, s.trace)
}

// solve uses (SᵀS + shift I)⁻¹ = (I - Sᵀ(SSᵀ + shift I)⁻¹S)/shift.
func (s *sample) solve(g matrix.View) error {
	u := matrix.New(g.Rows, s.rowSpace.Rows)
	if err := s.rowSpace.Project(s.run, u, g); err != nil {
		return err
	}
	if err := s.substitute(u); err != nil {
		return err
	}
	inSpan := matrix.New(g.Rows, g.Cols)
	if err := s.rowSpace.Expand(s.run, inSpan, u); err != nil {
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
	run          job.Run
	gram, factor matrix.View
	shift        float64
}

// cholesky factorises at a shift, which it raises tenfold until rounding allows that.
func (s *shiftedGram) cholesky(shift, trace float64) error {
	const rounding = 1e-15 // of the trace
	s.shift = shift
	for {
		var ok bool
		s.factor, ok = s.run.CholeskyInto(s.factor, s.gram, s.shift)
		if err := s.run.Ctx.Err(); err != nil {
			return err
		}
		if ok {
			return nil
		}
		s.shift = max(10*s.shift, rounding*trace, leastShift)
	}
}

// substitute solves for each row of b. It is never in float32, since a preconditioner must be
// one fixed linear map.
func (s *shiftedGram) substitute(b matrix.View) error {
	linalg.Engine{Ctx: s.run.Ctx, Workers: s.run.Workers}.Solve(b, s.factor)
	return s.run.Ctx.Err()
}

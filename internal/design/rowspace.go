package design

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// A RowSpace is S, the features centred and scaled by the roots of their weights,
// with the n x n matrix SSᵀ. Where rows are fewer than features, it replaces the
// F x F matrix SᵀS of the Statistics.
type RowSpace struct {
	*Features
	Mean    []float64
	Squares []float64   // the diagonal of SᵀS
	Roots   []float64   // of the weights
	Gram    matrix.View // the lower triangle of SSᵀ
}

// RowSpace forms SSᵀ from pairs of blocks, so it holds no more features than Keep did and two blocks.
func (f *Features) RowSpace(r job.Run) (*RowSpace, error) {
	s := &RowSpace{Features: f, Roots: make([]float64, f.Rows), Gram: matrix.New(f.Rows, f.Rows)}
	for i := range s.Roots {
		s.Roots[i] = math.Sqrt(f.Weight(i))
	}
	var err error
	s.Mean, s.Squares, err = f.ColumnMoments(r)
	if err != nil {
		return nil, err
	}
	step := min(768, max(1, (1<<24)/f.Cols))
	var outerBuf, innerBuf []float64
	for i := 0; i < f.Rows; i += step {
		outer := matrix.Reuse(&outerBuf, min(step, f.Rows-i), f.Cols)
		if err := s.fill(r, outer, i); err != nil {
			return nil, err
		}
		end := i + outer.Rows
		r.MulAddLower(s.Gram.Slice(i, end, i, end), 1, linalg.N(outer), linalg.T(outer))
		for j := 0; j < i; j += step {
			inner := matrix.Reuse(&innerBuf, step, f.Cols)
			if err := s.fill(r, inner, j); err != nil {
				return nil, err
			}
			r.Mul(s.Gram.Slice(i, end, j, j+step), linalg.N(outer), linalg.T(inner))
		}
		if err := r.Report("accumulate", end, f.Rows); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// fill sets dst to the rows of S from first on.
func (s *RowSpace) fill(r job.Run, dst matrix.View, first int) error {
	const taskRows = 24
	f := s.Serial()
	return parallel.For(s.workers(r), parallel.Blocks(dst.Rows, taskRows), func(task int) error {
		lo := task * taskRows
		part := dst.Slice(lo, min(lo+taskRows, dst.Rows), 0, dst.Cols)
		err := f.Fill(part, first+lo)
		for i := range part.Rows {
			floats.Sub(part.Row(i), s.Mean)
			floats.Scale(s.Roots[first+lo+i], part.Row(i))
		}
		return err
	})
}

// Trace returns that of SSᵀ, which is that of SᵀS.
func (s *RowSpace) Trace() (sum float64) {
	for i := range s.Rows {
		sum += s.Gram.Row(i)[i]
	}
	return sum
}

// Project sets each row of dst to Sv, for the coefficients v in that row of
// parameters. It overwrites their intercepts.
func (s *RowSpace) Project(r job.Run, dst, parameters matrix.View) error {
	for k := range parameters.Rows {
		row := parameters.Row(k)
		row[s.Cols] = -floats.Dot(row[:s.Cols], s.Mean)
	}
	return s.Pass(r, matrix.View{}, parameters, func(_, first int, scores matrix.View) {
		for i := range scores.Rows {
			for k, score := range scores.Row(i) {
				dst.Row(k)[first+i] = s.Roots[first+i] * score
			}
		}
	})
}

// Expand sets the coefficients in each row of parameters to Sᵀu, for that row of u.
// It leaves the intercepts undefined.
func (s *RowSpace) Expand(r job.Run, parameters, u matrix.View) error {
	err := s.Pass(r, parameters, matrix.View{}, func(_, first int, scores matrix.View) {
		for i := range scores.Rows {
			for k := range u.Rows {
				scores.Row(i)[k] = s.Roots[first+i] * u.Row(k)[first+i]
			}
		}
	})
	for k := range parameters.Rows {
		row := parameters.Row(k)
		floats.AddScaled(row[:s.Cols], -row[s.Cols], s.Mean)
	}
	return err
}

package solve

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

// lightSample is a sample so small that it is held as a plain matrix S, centred and weighted. Whatever
// alpha is, its shift is large, so it evens out only the largest directions.
type lightSample struct {
	moments
	shiftedGram // SSᵀ
	rows        matrix.View
}

func newLightSample(r job.Run, f *design.Features, size int) (approximation, error) {
	which, weights := f.Sample(size)
	s := &lightSample{rows: matrix.New(len(which), f.Cols)}
	if err := f.Subset(which).Fill(s.rows, 0); err != nil {
		return nil, err
	}
	s.weight, s.mean = f.TotalWeight(), make([]float64, f.Cols)
	for i, weight := range weights {
		floats.AddScaled(s.mean, weight/s.weight, s.rows.Row(i))
	}
	for i, weight := range weights {
		row := s.rows.Row(i)
		floats.Sub(row, s.mean)
		floats.Scale(math.Sqrt(weight), row)
		s.trace += floats.Dot(row, row)
	}
	gram := matrix.New(len(which), len(which))
	r.MulAddLower(gram, 1, linalg.N(s.rows), linalg.T(s.rows))
	s.gram = design.NewGram(gram)
	return s, r.Ctx.Err()
}

func (s *lightSample) factorise(r job.Run, alpha float64) (float64, error) {
	const missed = 2 // sampled rows' worth, which took the fewest steps
	err := s.cholesky(r, alpha+missed*s.trace/float64(s.rows.Rows), s.trace)
	return min(s.shift/alpha, mostInflation), err
}

// solve uses the Woodbury identity, as a sample does.
func (s *lightSample) solve(r job.Run, g matrix.View) error {
	g = g.Slice(0, g.Rows, 0, s.rows.Cols)
	u := matrix.New(g.Rows, s.rows.Rows)
	r.Mul(u, linalg.N(g), linalg.T(s.rows))
	if err := s.factor.Solve(r, u); err != nil {
		return err
	}
	r.MulAdd(g, -1, linalg.N(u), linalg.N(s.rows))
	for k := range g.Rows {
		floats.Scale(1/s.shift, g.Row(k))
	}
	return r.Ctx.Err()
}

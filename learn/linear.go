package learn

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/learn/internal/solve"
)

// linear is W z(x) + b, the part that every model has. Its accessors accept nil.
type linear struct {
	m rff.Transformer
	solve.Solution
	workers int // 0 leaves them to the map
	*server
}

// newLinear keeps coef.
func newLinear(m rff.Transformer, coef matrix.View, intercepts []float64, alpha float64) *linear {
	solution := solve.Solution{Coef: coef, Intercepts: slices.Clone(intercepts), Alpha: alpha}
	return &linear{m: m, Solution: solution, server: newServer(m, coef, false)}
}

// fitted returns the model of a solver's result.
func fitted(m rff.Transformer, s solve.Solution, err error) (*linear, error) {
	if err != nil {
		return nil, err
	}
	return newLinear(m, s.Coef, s.Intercepts, s.Alpha), nil
}

// givenLinear checks and copies a caller's parameters.
func givenLinear(m rff.Transformer, coef mat.Matrix, intercepts []float64) (*linear, error) {
	if err := maps.Check(m); err != nil {
		return nil, err
	}
	src, err := matrix.Open("coef", coef, m.OutputDim())
	if err != nil {
		return nil, err
	}
	if len(intercepts) != src.Rows {
		return nil, errs.Mismatch("there are %d intercepts for the %d rows of coef", len(intercepts), src.Rows)
	}
	w, err := src.Copy()
	err = cmp.Or(err, errs.AllFinite("intercepts", 0, intercepts))
	if err != nil {
		return nil, err
	}
	return newLinear(m, w, intercepts, 0), nil
}

func (l *linear) alpha() float64 {
	if l == nil {
		return 0
	}
	return l.Alpha
}

func (l *linear) transformer() rff.Transformer {
	if l == nil {
		return nil
	}
	return l.m
}

func (l *linear) coefficients() *mat.Dense {
	if l == nil {
		return new(mat.Dense)
	}
	return matrix.Dense(matrix.Clone(l.Coef))
}

func (l *linear) intercepts() []float64 {
	if l == nil {
		return nil
	}
	return slices.Clone(l.Intercepts)
}

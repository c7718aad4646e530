package ridge

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

// ByEvidence solves at the one alpha given, or at that of several, or of a wide range,
// under which y is most likely (MacKay, 1992). Unlike leave-one-out it needs no rows.
func ByEvidence(r job.Run, s *design.Statistics, given []float64) (Solution, error) {
	alphas, best := Candidates(given, s.Trace()), 0
	if len(alphas) > 1 {
		if !(s.Weight > 1) {
			return Solution{}, errs.Parameter("the rows' weights add up to %.3g, and the evidence, which counts a weight of 1 as a row, "+
				"can choose no alpha from 1 or less; scale the weights up, or give one alpha", s.Weight)
		}
		system, err := reduce(r, s)
		if err != nil {
			return Solution{}, err
		}
		freedom := degreesOfFreedom(r, s)
		best = argmin(len(alphas), func(a int) float64 { return system.deviance(alphas[a], freedom) })
	}
	solution, _, err := Solve(r, s, alphas[best])
	return solution, err
}

// A reduced system is the statistics in the basis where ZᵀZ is tridiagonal.
type reduced struct {
	*design.Statistics
	gram    *linalg.Tridiagonal
	rotated matrix.View // YᵀZ in that basis
}

func reduce(r job.Run, s *design.Statistics) (reduced, error) {
	system := reduced{s, r.Tridiagonalise(s.Gram()), s.CrossMoments()}
	r.Rotate(system.rotated, system.gram)
	return system, r.Report("reduce", 1, 1)
}

// deviance returns -2 ln p(y), up to a constant, with each target's noise at its best.
func (s reduced) deviance(alpha, freedom float64) (sum float64) {
	shifted, ok := s.gram.Shift(alpha)
	if !ok {
		return math.Inf(1)
	}
	complexity := Complexity(s.Statistics, shifted.LogDet(), alpha)
	for t, squares := range s.Squares {
		if squares > 0 {
			sum += freedom*math.Log(Misfit(s.Statistics, t, shifted.Quadratic(s.rotated.Row(t)))) + complexity
		}
	}
	return sum
}

// Misfit is target t's residual sum of squares plus its penalty, given the explained
// part yᵀZ(ZᵀZ + alpha I)⁻¹Zᵀy.
func Misfit(s *design.Statistics, t int, explained float64) float64 {
	return max(s.Squares[t]-explained, residualFloor*s.Squares[t])
}

// Complexity is ln det(I + ZᵀZ/alpha), given ln det(ZᵀZ + alpha I).
func Complexity(s *design.Statistics, logDet, alpha float64) float64 {
	return logDet - float64(s.Features)*math.Log(alpha)
}

// degreesOfFreedom returns those of y for the evidence: one for each unit of weight, less
// one for the intercept, unless rows are copies of each other.
//
// Statistics do not know their rows, but copies show as a y that is fitted exactly although
// the rank of Z is sharply limited, and well below the rows. The rank then counts the distinct
// rows. A small rank, or many rows for each, is taken for categories that really repeat.
func degreesOfFreedom(r job.Run, s *design.Statistics) float64 {
	rows := s.Weight - 1
	least, most := max(32, float64(s.Rows-1)/(mostCopies+1)), 0.9*min(rows, float64(s.Features))
	if least > most || !varies(s.Trace()) {
		return rows
	}
	var factor matrix.View
	var complexity [3]float64 // at the least alpha, and at 4 and 16 times it
	for i, alpha := 0, AlphaFloor*s.Trace(); i < len(complexity); i, alpha = i+1, 4*alpha {
		var ok bool
		if factor, ok = r.CholeskyInto(factor, s.Gram(), alpha); !ok || i == 0 && leavesResidual(r, s, factor, alpha) {
			return rows
		}
		complexity[i] = Complexity(s, linalg.LogDet(factor), alpha)
	}
	// The complexity falls by ln 4 for each eigenvalue that is far above both alphas.
	rank, lowerRank := (complexity[0]-complexity[1])/math.Log(4), (complexity[1]-complexity[2])/math.Log(4)
	if lowerRank < 0.98*rank || rank < least || rank > most {
		return rows
	}
	return rank
}

// leavesResidual reports whether some target's misfit at a tiny alpha is not mostly penalty.
func leavesResidual(r job.Run, s *design.Statistics, factor matrix.View, alpha float64) bool {
	moments, coef := s.CrossMoments(), s.CrossMoments()
	r.Solve(coef, factor)
	for t, squares := range s.Squares {
		w := coef.Row(t)
		if misfit := squares - floats.Dot(w, moments.Row(t)); misfit > 1e3*residualFloor*squares && misfit > 6*alpha*floats.Dot(w, w) {
			return true
		}
	}
	return false
}

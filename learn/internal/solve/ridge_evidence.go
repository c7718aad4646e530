package solve

import (
	"math"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

// RidgeByEvidence solves at the one alpha given, or at that of several, or of a wide range,
// under which y is most likely (MacKay, 1992). Unlike leave-one-out it needs no rows, but only
// the number of independent units that they are worth.
func RidgeByEvidence(r job.Run, s *design.Statistics, units float64, given []float64) (Solution, error) {
	alphas := CandidateAlphas(given, s.Trace())
	best := 0
	if len(alphas) > 1 {
		if !(units > 1) {
			return Solution{}, errs.Parameter("the rows are worth one, and so the evidence can choose no alpha; add more, or give one alpha")
		}
		system, err := reduce(r, s)
		if err != nil {
			return Solution{}, err
		}
		best = argmin(len(alphas), func(a int) float64 { return system.deviance(alphas[a], units-1) })
	}
	solution, _, err := Ridge(r, s, alphas[best])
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

// deviance returns -2 ln p(y), up to a constant, with each target's noise at its best. y has dof degrees of freedom.
func (s reduced) deviance(alpha, dof float64) (sum float64) {
	shifted, ok := s.gram.Shift(alpha)
	if !ok {
		return math.Inf(1)
	}
	complexity := Complexity(s.Statistics, shifted.LogDet(), alpha)
	for t, squares := range s.Squares {
		if squares > 0 {
			sum += dof*math.Log(PenalisedResidual(s.Statistics, t, shifted.Quadratic(s.rotated.Row(t)))) + complexity
		}
	}
	return sum
}

// PenalisedResidual is target t's residual sum of squares plus its penalty, given the explained
// part yᵀZ(ZᵀZ + alpha I)⁻¹Zᵀy.
func PenalisedResidual(s *design.Statistics, t int, explained float64) float64 {
	return max(s.Squares[t]-explained, residualFloor*s.Squares[t])
}

// Complexity is ln det(I + ZᵀZ/alpha), given ln det(ZᵀZ + alpha I).
func Complexity(s *design.Statistics, logDet, alpha float64) float64 {
	return logDet - float64(s.Features)*math.Log(alpha)
}

package solve

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
)

// RidgeByEvidence solves at the one alpha given, or at that of several, or of a wide range,
// under which y is most likely (MacKay, 1992). Unlike leave-one-out it needs no rows, but only
// the number of independent units that they are worth.
func RidgeByEvidence(r job.Run, s *design.Statistics, units float64, given []float64) (Solution, error) {
	e := s.Equations()
	alphas := alphasAbove(tracesOf(s.Trace(), s.Diagonal()).floor(), given, s.Trace())
	if len(alphas) == 1 {
		return solveEquations(r, e, alphas[0])
	}
	if !(units > 1) {
		return Solution{}, errs.Parameter("the rows are worth one, and so the evidence can choose no alpha; add more, or give one alpha")
	}
	deviances := slices.Repeat([]float64{math.Inf(1)}, len(alphas))
	best, err := bisect(r, len(alphas), s.Features, func(a int) float64 { return deviances[a] }, func(round []int) error {
		return eachFactor(r, e, alphas, round, func(r job.Run, k int, factor design.Factor) (err error) {
			deviances[round[k]], err = deviance(r, s, factor, alphas[round[k]], units-1)
			return err
		})
	})
	if err != nil {
		return Solution{}, err
	}
	return solveEquations(r, e, alphas[best])
}

// deviance returns -2 ln p(y), up to a constant, with each target's noise at its best. y has dof degrees of freedom.
func deviance(r job.Run, s *design.Statistics, factor design.Factor, alpha, dof float64) (sum float64, err error) {
	coef := s.CrossMoments()
	err = factor.Solve(r, coef)
	complexity := Complexity(s, factor.LogDet(), alpha)
	for t, squares := range s.Squares {
		if squares > 0 {
			explained := floats.Dot(coef.Row(t), s.Cross.Row(s.Features+t))
			sum += dof*math.Log(PenalisedResidual(s, t, explained)) + complexity
		}
	}
	return sum, err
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

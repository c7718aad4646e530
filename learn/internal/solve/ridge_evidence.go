package solve

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

// RidgeByEvidence solves at the one alpha given, or at that of several, or of a wide range,
// under which y is most likely (MacKay, 1992). Unlike leave-one-out it needs no rows.
func RidgeByEvidence(r job.Run, s *design.Statistics, given []float64) (Solution, error) {
	alphas := CandidateAlphas(given, s.Trace())
	best := 0
	if len(alphas) > 1 {
		if !(s.Weight > 1) {
			return Solution{}, errs.Parameter("the rows' weights add up to %.3g, and the evidence, which counts a weight of 1 as a row, "+
				"can choose no alpha from 1 or less; scale the weights up, or give one alpha", s.Weight)
		}
		system, err := reduce(r, s)
		if err != nil {
			return Solution{}, err
		}
		dof := degreesOfFreedom(r, s)
		best = argmin(len(alphas), func(a int) float64 { return system.deviance(alphas[a], dof) })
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

// degreesOfFreedom returns those of y for the evidence: one for each unit of weight, less
// one for the intercept, unless rows are copies of each other.
//
// Statistics do not know their rows, but copies show as a y that is fitted exactly although
// the rank of Z is sharply limited, and well below the rows. The rank then counts the distinct
// rows. A small rank, or many rows for each, is taken for categories that really repeat.
func degreesOfFreedom(r job.Run, s *design.Statistics) float64 {
	const (
		leastRank = 32  // a few dozen distinct rows are categories
		mostShare = 0.9 // of the rows and of the features, which limit any rank
	)
	rows := s.Weight - 1
	least := max(leastRank, float64(s.Rows-1)/(mostCopies+1))
	most := mostShare * min(rows, float64(s.Features))
	if least > most || !varies(s.Trace()) {
		return rows
	}
	if rank, ok := interpolatingRank(r, s); ok && rank >= least && rank <= most {
		return rank
	}
	return rows
}

// interpolatingRank returns the rank of the centred ZᵀZ, if the features fit every target
// exactly and the spectrum has a gap that makes the rank sharp.
//
// When alpha grows by a factor, the complexity falls by the factor's logarithm for each
// eigenvalue far above both alphas. So it counts those, at the least alpha and a step higher.
func interpolatingRank(r job.Run, s *design.Statistics) (rank float64, ok bool) {
	const (
		step      = 4
		sharpness = 0.98 // of the count that the step must leave; a smooth spectrum loses more
	)
	var factor matrix.View
	var complexity [3]float64
	alpha := AlphaFloor * s.Trace()
	for i := range complexity {
		factor, ok = r.CholeskyInto(factor, s.Gram(), alpha)
		if !ok {
			return 0, false
		}
		if i == 0 && leavesResidual(r, s, factor, alpha) {
			return 0, false
		}
		complexity[i] = Complexity(s, linalg.LogDet(factor), alpha)
		alpha *= step
	}
	rank = (complexity[0] - complexity[1]) / math.Log(step)
	stepHigher := (complexity[1] - complexity[2]) / math.Log(step)
	return rank, stepHigher >= sharpness*rank
}

// leavesResidual reports whether some target is not fitted exactly at a tiny alpha.
func leavesResidual(r job.Run, s *design.Statistics, factor matrix.View, alpha float64) bool {
	const (
		rounding = 1e3 * residualFloor // of yᵀy, in a solve at the least alpha
		// An exact fit's penalised residual is nearly all penalty. Noise that the features
		// cannot reach makes it many times that.
		mostPenalties = 6
	)
	moments, coef := s.CrossMoments(), s.CrossMoments()
	r.Solve(coef, factor)
	for t, squares := range s.Squares {
		w := coef.Row(t)
		penalised := squares - floats.Dot(w, moments.Row(t))
		if penalised > rounding*squares && penalised > mostPenalties*alpha*floats.Dot(w, w) {
			return true
		}
	}
	return false
}

package solve

import (
	"slices"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
)

// bisect finds the best of some falling alphas in few factorisations of an order. Its first round spans them all,
// and each later one tries both sides of the best so far, at half the distance. try gives the alphas of a round their
// criteria, which are +Inf until then.
func bisect(r job.Run, count, order int, criterion func(a int) float64, try func(round []int) error) (best int, err error) {
	const (
		firstRound = 8   // alphas: over the whole range, one in two decades
		cheapOrder = 256 // up to which all are tried
	)
	stride, rounds := 1, 1
	for order > cheapOrder && count > firstRound*stride {
		stride *= 2
		rounds++
	}
	var round []int
	for a := 0; a < count; a += stride {
		round = append(round, a)
	}
	for done := range rounds {
		if err := r.Report(chooseAlpha, done, rounds); err != nil {
			return 0, err
		}
		if err := try(round); err != nil {
			return 0, err
		}
		best = argmin(count, criterion)
		stride /= 2
		round = slices.DeleteFunc([]int{best - stride, best + stride}, func(a int) bool { return a < 0 || a >= count })
	}
	return best, r.Report(chooseAlpha, rounds, rounds)
}

// eachFactor visits the factor at alphas[round[k]] for each k, side by side, unless the system is singular there.
func eachFactor(r job.Run, e *design.Equations, alphas []float64, round []int, visit func(r job.Run, k int, factor design.Factor) error) error {
	const elements = 1 << 25 // of the factors at one time: 256 MiB. A larger one keeps all the workers busy by itself
	together := max(1, elements/e.Features()/e.Features())
	for first := 0; first < len(round); first += together {
		err := r.Each("", min(together, len(round)-first), func(r job.Run, k int) error {
			factor, err := e.Gram.Factorise(r, alphas[round[first+k]])
			if factor == nil {
				return err
			}
			defer factor.Release()
			return visit(r, first+k, factor)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

package solve

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// A secant is a step and the change of gradient along it.
type secant struct {
	step, change []float64
	product      float64   // of the two
	earlier      []float64 // the products of the change with the steps before it, from the latest back
}

// secants are the memory of L-BFGS, from the oldest on.
type secants []secant

// add keeps a secant of positive curvature, and forgets the oldest to make room.
func (m *secants) add(r job.Run, step, change []float64, product float64) {
	// As many are kept as have so many elements in their steps. With their changes, those take 128 MiB.
	const fewest, most, elements = 3, 30, 1 << 23
	if !(product > 0) {
		return
	}
	if len(*m) >= min(most, max(fewest, elements/len(step))) {
		*m = slices.Delete(*m, 0, 1)
	}
	steps, _ := m.vectors()
	earlier := dots(r, steps, change)
	slices.Reverse(earlier)
	*m = append(*m, secant{step, change, product, earlier})
}

func (m secants) vectors() (steps, changes [][]float64) {
	for _, s := range m {
		steps, changes = append(steps, s.step), append(changes, s.change)
	}
	return steps, changes
}

// solve sets dst to grad times the inverse Hessian that the secants make of an initial one. It is the
// two-loop recursion on the products of the vectors, which the workers can then take all at once.
func (m secants) solve(r job.Run, dst, grad []float64, initial func(...[]float64) error) error {
	copy(dst, grad)
	if len(m) == 0 {
		return initial(dst)
	}
	steps, changes := m.vectors()
	shares := dots(r, steps, grad) // and then minus the first loop's
	for i := len(m) - 1; i >= 0; i-- {
		for j := i + 1; j < len(m); j++ {
			shares[i] += shares[j] * m[j].earlier[j-1-i]
		}
		shares[i] /= -m[i].product
	}
	addCombination(r, dst, 1, shares, changes)

	last := m[len(m)-1]
	solved := slices.Clone(last.change)
	if err := initial(dst, solved); err != nil {
		return err
	}
	scale := last.product / floats.Dot(last.change, solved) // to the curvature along the last step
	factors := dots(r, changes, dst)
	for i, s := range m {
		factors[i] *= scale
		for j := range i {
			factors[i] += factors[j] * s.earlier[i-1-j]
		}
		factors[i] = -shares[i] - factors[i]/s.product
	}
	addCombination(r, dst, scale, factors, steps)
	return nil
}

// stretch is the elements of each vector that a task takes, and vectorCost that of reading one, in multiply-adds.
const stretch, vectorCost = 2048, 8

// dots returns the product of each vector with x.
func dots(r job.Run, vectors [][]float64, x []float64) []float64 {
	sums := matrix.New(parallel.Blocks(len(x), stretch), len(vectors))
	parallel.Each(parallel.ForWork(r.Workers, vectorCost*float64(len(vectors))*float64(len(x))), len(x), stretch, func(lo, hi int) {
		for k, v := range vectors {
			sums.Row(lo / stretch)[k] = floats.Dot(v[lo:hi], x[lo:hi])
		}
	})
	return sumRows(sums)
}

// addCombination scales dst, and adds each vector times its factor.
func addCombination(r job.Run, dst []float64, scale float64, factors []float64, vectors [][]float64) {
	parallel.Each(parallel.ForWork(r.Workers, vectorCost*float64(len(vectors))*float64(len(dst))), len(dst), stretch, func(lo, hi int) {
		floats.Scale(scale, dst[lo:hi])
		for k, v := range vectors {
			floats.AddScaled(dst[lo:hi], factors[k], v[lo:hi])
		}
	})
}

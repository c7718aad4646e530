package logistic

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

const (
	maxSteps    = 5000
	firstEffort = 4 // the passes that a block of the first Hessian is worth
)

var errNotConverged = errors.New("logistic regression did not converge")

// A minimiser is L-BFGS (Nocedal, 1980) that starts each step from an approximate Hessian
// instead of the identity. It makes a new one whenever that has become cheaper than
// going on, so on few features it is Newton's method.
type minimiser struct {
	*objective
	hessian *hessian
	effort  float64
	age     int     // steps since the Hessian was made
	lossAt  float64 // the loss when it was
	memory  []secant
}

// A secant is a step and the change of gradient along it.
type secant struct {
	step, change []float64
	product      float64
}

// minimise moves parameters to where the Newton decrement, the root of twice the loss still
// to be gained, is under tolerance times the root of the loss. The objective's last point is there.
func (m *minimiser) minimise(r job.Run, parameters matrix.View, tolerance float64) error {
	progress := job.Convergence{Run: r, Stage: "optimise"}
	grad := m.NewParameters(parameters.Rows)
	loss, err := m.evaluate(r, grad, parameters)
	m.memory = nil
	for steps := 0; err == nil && steps < maxSteps; steps++ {
		if m.hessian == nil || m.wantsHessian(loss) {
			if err = m.renewHessian(r, loss); m.hessian == nil {
				break
			}
		}
		var direction matrix.View
		if direction, err = m.direction(grad); err != nil {
			break
		}
		decrement, goal := math.Sqrt(math.Abs(floats.Dot(grad.Data, direction.Data)/loss)), tolerance
		if decrement <= goal {
			if m.age == 0 || loss > m.lossAt/2 {
				return progress.Finish()
			}
			m.hessian = nil // the curvature has fallen with the loss, so the decrement is too small
			continue
		}
		if err = progress.Step(decrement, goal); err != nil {
			break
		}
		var moved bool
		if loss, moved, err = m.lineSearch(r, parameters, grad, direction, loss); !moved && m.age == 0 {
			break
		} else if m.age++; !moved {
			m.hessian, m.memory = nil, nil
		}
	}
	if err != nil {
		return err
	}
	return errs.Parameter("%w at alpha = %g; use a larger alpha or Tolerance", errNotConverged, m.alpha)
}

// wantsHessian spends on Hessians about as much as on steps while the loss, and so
// the curvature, is moving, and less once it has settled.
func (m *minimiser) wantsHessian(loss float64) bool {
	if math.Abs(loss-m.lossAt) > 0.05*loss {
		return float64(m.age) >= max(1, m.hessian.cost/2)
	}
	return float64(m.age) >= 30+8*m.hessian.cost
}

func (m *minimiser) renewHessian(r job.Run, loss float64) (err error) {
	if math.Abs(loss-m.lossAt) > 0.05*loss {
		m.memory = nil
	} else if m.hessian != nil && !m.hessian.best { // it is the sample that holds the steps back
		m.effort *= 4
	}
	m.age, m.lossAt, m.hessian = 0, loss, nil
	if m.hessian, err = newHessian(r, m.objective, m.effort); err != nil {
		m.hessian = nil
	}
	return err
}

// direction returns the quasi-Newton step, by the two-loop recursion.
func (m *minimiser) direction(grad matrix.View) (matrix.View, error) {
	if err := m.hessian.setAlpha(m.alpha); err != nil {
		return grad, err
	}
	d, shares := matrix.Clone(grad), make([]float64, len(m.memory))
	for i, s := range slices.Backward(m.memory) {
		shares[i] = floats.Dot(s.step, d.Data) / s.product
		floats.AddScaled(d.Data, -shares[i], s.change)
	}
	if err := m.hessian.solve(d); err != nil {
		return d, err
	}
	if len(m.memory) > 0 { // scaled to the curvature along the last step
		last := m.memory[len(m.memory)-1]
		solved := matrix.Shaped(d.Rows, d.Cols, slices.Clone(last.change))
		if err := m.hessian.solve(solved); err != nil {
			return d, err
		}
		floats.Scale(last.product/floats.Dot(last.change, solved.Data), d.Data)
	}
	for i, s := range m.memory {
		floats.AddScaled(d.Data, shares[i]-floats.Dot(s.change, d.Data)/s.product, s.step)
	}
	floats.Scale(-1, d.Data)
	return d, nil
}

// lineSearch moves parameters along a direction, and grad with them, and returns the new loss.
//
// The loss is convex, so it has fallen wherever its slope is still negative. That test
// goes on working near the minimum, where differences of losses are rounding.
func (m *minimiser) lineSearch(r job.Run, parameters, grad, direction matrix.View, loss float64) (_ float64, moved bool, err error) {
	slope := floats.Dot(grad.Data, direction.Data)
	trial, trialGrad := matrix.Clone(parameters), matrix.Clone(grad)
	for length, tries := 1.0, 0; slope < 0 && tries < 60; tries++ {
		floats.AddScaledTo(trial.Data, parameters.Data, length, direction.Data)
		trialLoss, err := m.evaluate(r, trialGrad, trial)
		if err != nil {
			return loss, false, err
		}
		trialSlope, rounding := floats.Dot(trialGrad.Data, direction.Data), 1e-11*loss
		if trialLoss <= loss+0.1*length*slope || trialLoss <= loss+rounding && trialSlope <= -0.8*slope {
			floats.Scale(length, direction.Data)
			change := floats.SubTo(make([]float64, len(grad.Data)), trialGrad.Data, grad.Data)
			m.remember(secant{direction.Data, change, length * (trialSlope - slope)})
			moved = !slices.Equal(parameters.Data, trial.Data)
			copy(parameters.Data, trial.Data)
			copy(grad.Data, trialGrad.Data)
			return trialLoss, moved, nil
		}
		if shorter := -slope * length / (2 * (trialLoss - loss - slope*length)); shorter > 0.1 { // a parabola's vertex
			length *= min(shorter, 0.5)
		} else {
			length *= 0.1
		}
	}
	_, err = m.evaluate(r, grad, parameters)
	return loss, false, err
}

// remember keeps up to 30 secants, in up to 128 MiB.
func (m *minimiser) remember(s secant) {
	if !(s.product > 0) {
		return
	}
	if most := min(30, max(3, (1<<23)/len(s.step))); len(m.memory) == most {
		m.memory = slices.Delete(m.memory, 0, 1)
	}
	m.memory = append(m.memory, s)
}

package solve

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

const (
	// maxLogisticSteps is enough for separable classes at an alpha of 1e-300, where each step
	// takes only a constant factor off the loss.
	maxLogisticSteps = 5000

	// Until the loss has moved by this share of itself, the curvature is taken to be the same.
	settledChange = 0.05
	// While it is, a Hessian serves for settledSteps, and settledStepsPerPass for each pass that it cost.
	settledSteps, settledStepsPerPass = 30, 8

	// A minimiser keeps from fewestSecants to mostSecants, as many as have secantElements in
	// their steps. With their changes, those take 128 MiB.
	fewestSecants, mostSecants, secantElements = 3, 30, 1 << 23
)

// The line search's constants.
const (
	// A step must gain sufficientDecrease of what the slope promises (Armijo's condition). Where
	// losses differ by under lossRounding of themselves, the slope must instead not have
	// turned by more than overshoot of itself (Hager and Zhang's approximate Wolfe condition).
	sufficientDecrease, lossRounding, overshoot = 0.1, 1e-11, 0.8
	// A step that fails is cut to between these shares of its length.
	shortestCut, longestCut = 0.1, 0.5
	// maxCuts leave a step under the rounding of any parameter.
	maxCuts = 60
)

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
	progress := &job.Convergence{Run: r, Stage: "optimise"}
	end, err := m.iterate(progress, parameters, tolerance)
	if err != nil {
		return err
	}
	if end != converged {
		return errs.Parameter("logistic regression %w at alpha = %g, as %v; use a larger alpha or Tolerance", errNotConverged, m.alpha, end)
	}
	return progress.Finish()
}

// A point is parameters, with the objective and its gradient there.
type point struct {
	parameters, grad matrix.View
	loss             float64
}

func (m *minimiser) iterate(progress *job.Convergence, parameters matrix.View, tolerance float64) (status, error) {
	at := &point{parameters: parameters, grad: m.NewParameters(parameters.Rows)}
	var err error
	at.loss, err = m.evaluate(progress.Run, at.grad, parameters)
	if err != nil {
		return running, err
	}
	m.memory = nil
	for range maxLogisticSteps {
		end, err := m.step(progress, at, tolerance)
		if err != nil || end != running {
			return end, err
		}
	}
	return stepLimit, nil
}

// step moves a point, or else drops a Hessian that is no longer of use.
func (m *minimiser) step(progress *job.Convergence, at *point, tolerance float64) (status, error) {
	if m.wantsHessian(at.loss) {
		if m.isSaturated() {
			m.hessian = nil
			return saturated, nil
		}
		if err := m.renewHessian(progress.Run, at.loss); err != nil {
			return running, err
		}
	}
	isFresh := m.age == 0
	direction, err := m.direction(at.grad)
	if err != nil {
		return running, err
	}

	decrement := math.Sqrt(math.Abs(floats.Dot(at.grad.Data, direction.Data) / at.loss))
	if decrement <= tolerance {
		if isFresh || at.loss > m.lossAt/2 {
			return converged, nil
		}
		m.hessian = nil // the curvature has fallen with the loss, so the decrement is too small
		return running, nil
	}
	if err := progress.Step(decrement, tolerance); err != nil {
		return running, err
	}

	moved, err := m.lineSearch(progress.Run, at, direction)
	switch {
	case err != nil:
		return running, err
	case moved:
		m.age++
	case isFresh:
		return stalled, nil
	default: // a fresh Hessian may do better
		m.hessian, m.memory = nil, nil
	}
	return running, nil
}

func (m *minimiser) isMoving(loss float64) bool { return math.Abs(loss-m.lossAt) > settledChange*loss }

// wantsHessian spends on Hessians about as much as on steps while the loss, and so
// the curvature, is moving, and less once it has settled.
func (m *minimiser) wantsHessian(loss float64) bool {
	switch {
	case m.hessian == nil:
		return true
	case m.isMoving(loss):
		return float64(m.age) >= max(1, m.hessian.cost/2)
	}
	return float64(m.age) >= settledSteps+settledStepsPerPass*m.hessian.cost
}

func (m *minimiser) renewHessian(r job.Run, loss float64) (err error) {
	if m.isMoving(loss) {
		m.memory = nil
	} else if m.hessian != nil && !m.hessian.best { // it is the approximation that holds the steps back
		m.effort *= effortGrowth
	}
	m.age = 0
	m.lossAt = loss
	m.hessian = nil // so that its memory can be collected
	m.hessian, err = newHessian(r, m.objective, m.effort)
	return err
}

// direction returns the quasi-Newton step, by the two-loop recursion.
func (m *minimiser) direction(grad matrix.View) (matrix.View, error) {
	if err := m.hessian.setAlpha(m.alpha); err != nil {
		return grad, err
	}
	d := matrix.Clone(grad)
	shares := make([]float64, len(m.memory))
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

// lineSearch moves a point along a direction, which it keeps, and reports whether it could.
//
// The loss is convex, so it has fallen wherever its slope is still negative. That test
// goes on working near the minimum, where differences of losses are rounding.
func (m *minimiser) lineSearch(r job.Run, at *point, direction matrix.View) (moved bool, err error) {
	slope := floats.Dot(at.grad.Data, direction.Data)
	if !(slope < 0) {
		return false, nil
	}
	trial := point{parameters: matrix.Clone(at.parameters), grad: matrix.Clone(at.grad)}
	length := 1.0
	for range maxCuts {
		floats.AddScaledTo(trial.parameters.Data, at.parameters.Data, length, direction.Data)
		trial.loss, err = m.evaluate(r, trial.grad, trial.parameters)
		if err != nil {
			return false, err
		}
		trialSlope := floats.Dot(trial.grad.Data, direction.Data)
		fell := trial.loss <= at.loss+sufficientDecrease*length*slope
		level := trial.loss <= at.loss+lossRounding*at.loss
		if fell || level && trialSlope <= -overshoot*slope {
			floats.Scale(length, direction.Data)
			change := floats.SubTo(make([]float64, len(at.grad.Data)), trial.grad.Data, at.grad.Data)
			m.remember(secant{direction.Data, change, length * (trialSlope - slope)})
			return at.moveTo(trial), nil
		}
		length *= cut(slope*length, trial.loss-at.loss)
	}
	_, err = m.evaluate(r, at.grad, at.parameters) // so that the objective's last point is this one
	return false, err
}

// cut returns the share of a failed step to try next, given the change of loss that its slope
// promised and the true one: the vertex of the parabola through those, within limits.
func cut(promised, change float64) float64 {
	if vertex := -promised / (2 * (change - promised)); vertex > shortestCut {
		return min(vertex, longestCut)
	}
	return shortestCut
}

// moveTo copies another point, and reports whether its parameters differ.
func (p *point) moveTo(other point) bool {
	moved := !slices.Equal(p.parameters.Data, other.parameters.Data)
	copy(p.parameters.Data, other.parameters.Data)
	copy(p.grad.Data, other.grad.Data)
	p.loss = other.loss
	return moved
}

// remember keeps a secant of positive curvature, and forgets the oldest to make room.
func (m *minimiser) remember(s secant) {
	if !(s.product > 0) {
		return
	}
	if most := min(mostSecants, max(fewestSecants, secantElements/len(s.step))); len(m.memory) == most {
		m.memory = slices.Delete(m.memory, 0, 1)
	}
	m.memory = append(m.memory, s)
}

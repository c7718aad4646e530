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
	// While light is set, so are the Hessians. borrowed says that the Hessian is another minimiser's, at this alpha.
	light, borrowed bool

	age    int     // steps since the Hessian was made or borrowed
	lossAt float64 // the loss when it was made
	memory secants
	gains  []float64 // what each step of this minimisation took off the loss
	trial  point     // of a line search
}

// minimise moves parameters to where the Newton decrement, the root of twice the loss still
// to be gained, is under tolerance times the root of the loss. The objective's last point is there.
func (m *minimiser) minimise(progress *job.Convergence, parameters matrix.View, g goal) error {
	end, err := m.iterate(progress, parameters, g)
	if err == nil && end != converged {
		return errs.Parameter("logistic regression %w at alpha = %g, as %w; use a larger alpha or Tolerance", errNotConverged, m.alpha, end)
	}
	return err
}

// A point is parameters, with the objective and its gradient there.
type point struct {
	parameters, grad matrix.View
	loss             float64
}

func (m *minimiser) iterate(progress *job.Convergence, parameters matrix.View, g goal) (status, error) {
	at := &point{parameters: parameters, grad: m.NewParameters(parameters.Rows)}
	var err error
	at.loss, err = m.evaluate(progress.Run, at.grad, parameters)
	if err != nil {
		return running, err
	}
	m.gains = nil
	for range maxLogisticSteps {
		end, err := m.step(progress, at, g)
		if err != nil || end != running {
			return end, err
		}
	}
	return stepLimit, nil
}

// step moves a point, or else drops a Hessian that is no longer of use.
func (m *minimiser) step(progress *job.Convergence, at *point, g goal) (status, error) {
	if m.wantsHessian(at.loss) {
		if m.isSaturated() {
			m.dropHessian()
			return saturated, nil
		}
		if err := m.renewHessian(progress.Run, at.loss); err != nil {
			return running, err
		}
	}
	if err := m.hessian.setAlpha(progress.Run, m.alpha); err != nil {
		return running, err
	}
	if m.light && m.hasOutgrownLight() {
		m.leaveLight()
		return running, nil
	}
	isFresh := m.age == 0 && !m.borrowed
	direction, err := m.direction(progress.Run, at.grad)
	if err != nil {
		return running, err
	}

	decrement := math.Sqrt(math.Abs(floats.Dot(at.grad.Data, direction.Data) / at.loss))
	if decrement <= g.tolerance && m.isBorneOut(at, g) {
		if isFresh || at.loss > m.lossAt/2 {
			return converged, nil
		}
		m.dropHessian() // the curvature has fallen with the loss, so the decrement is too small
		return running, nil
	}
	if err := progress.Step(decrement, g.tolerance); err != nil {
		return running, err
	}

	before := at.loss
	moved, err := m.lineSearch(progress.Run, at, direction)
	switch {
	case err != nil:
		return running, err
	case moved:
		m.age++
		m.gains = append(m.gains, before-at.loss)
	case m.light:
		m.leaveLight()
	case decrement <= g.tolerance: // and there is nothing left to gain
		return converged, nil
	case isFresh:
		return stalled, nil
	default: // a fresh Hessian may do better
		m.dropHessian()
		m.memory = nil
	}
	return running, nil
}

// isBorneOut reports whether a small decrement can be believed. The penalty alone bounds what is left to gain by |gradient|²/(2 alpha),
// and under a light Hessian, which is blind to small directions beside large ones, nothing else will do. A full one
// can be out by a moderate factor, unless it is a sketch for one output. So at a loose tolerance the last steps' gains must then be small
// too, as in conjugate gradients. A search takes at least one step at each alpha.
func (m *minimiser) isBorneOut(at *point, g goal) bool {
	const stepsPerGain = 3 // since the gains of many classes fall ever more slowly
	steps, allowed := len(m.gains), g.tolerance*g.tolerance*at.loss
	switch {
	case steps == 0 && m.heldOut != nil:
		return false
	case floats.Dot(at.grad.Data, at.grad.Data) <= 2*m.alpha*allowed:
		return true
	case m.light:
		return false
	case g.isCheck || g.tolerance < singleTolerance || at.grad.Rows == 1 && m.hessian.blocks[0].method == bySketch:
		return true
	}
	return steps > 0 && floats.SumCompensated(m.gains[steps-1-(steps-1)/stepsPerGain:]) <= 2*allowed
}

// hasOutgrownLight reports whether the light Hessian is too coarse for this alpha, or the steps on such have taken longer than a full one would.
func (m *minimiser) hasOutgrownLight() bool {
	const coarsest = 3000 // inflation, which bounds the condition number of the small directions
	_, cost := m.hessianPlan(m.effort)
	return m.hessian.blocks[0].inflation > coarsest || float64(len(m.gains)) >= settledSteps+cost
}

func (m *minimiser) isMoving(loss float64) bool { return math.Abs(loss-m.lossAt) > settledChange*loss }

// wantsHessian spends on Hessians about as much as on steps while the loss, and so
// the curvature, is moving, and less once it has settled.
func (m *minimiser) wantsHessian(loss float64) bool {
	switch {
	case m.hessian == nil:
		return true
	case m.isMoving(loss) && !m.borrowed:
		return float64(m.age) >= max(1, m.hessian.cost/2)
	}
	return float64(m.age) >= settledSteps+settledStepsPerPass*m.hessian.cost
}

func (m *minimiser) renewHessian(r job.Run, loss float64) (err error) {
	if m.isMoving(loss) {
		m.memory = nil
	} else if m.hessian != nil && !m.hessian.best && !m.light { // it is the approximation that holds the steps back
		m.effort *= effortGrowth
	}
	m.age = 0
	m.lossAt = loss
	m.dropHessian()
	if m.light {
		m.hessian, err = newLightHessian(r, m.objective)
	} else {
		m.hessian, err = newHessian(r, m.objective, m.effort)
	}
	return err
}

func (m *minimiser) leaveLight() {
	m.light, m.memory = false, nil
	m.dropHessian()
}

func (m *minimiser) dropHessian() {
	m.hessian, m.borrowed = nil, false
}

// direction returns the quasi-Newton step.
func (m *minimiser) direction(r job.Run, grad matrix.View) (matrix.View, error) {
	d := matrix.New(grad.Rows, grad.Cols)
	err := m.memory.solve(r, d.Data, grad.Data, func(v ...[]float64) error { return m.hessian.solve(r, grad.Cols, v...) })
	floats.Scale(-1, d.Data)
	return d, err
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
	trial := &m.trial
	if trial.grad.Rows == 0 {
		trial.parameters, trial.grad = m.NewParameters(direction.Rows), m.NewParameters(direction.Rows)
	}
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
			m.memory.add(r, direction.Data, change, length*(trialSlope-slope))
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
func (p *point) moveTo(other *point) bool {
	moved := !slices.Equal(p.parameters.Data, other.parameters.Data)
	copy(p.parameters.Data, other.parameters.Data)
	copy(p.grad.Data, other.grad.Data)
	p.loss = other.loss
	return moved
}

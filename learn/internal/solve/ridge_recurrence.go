package solve

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
)

// A recurrence is conjugate gradients for one target. Its slices are rows of the solver's matrices.
type recurrence struct {
	parameters, residual, direction []float64

	squares   float64   // of the centred target
	objective float64   // at parameters
	norm      float64   // the residual times its preconditioned self; 0 once the target is solved
	gains     []float64 // what each step took off the objective
}

const (
	// negligibleNorm, times a target's sum of squares, is as good as 0, and far from underflow.
	negligibleNorm = 1e-200
	// objectiveFloor, times that sum, is the least objective that an error is measured against.
	objectiveFloor = 1e-6
	// One more gain goes into the estimate of the error for each stepsPerGain steps, since
	// slow convergence comes in fits and starts.
	stepsPerGain = 6
)

// turn sets the next direction from the preconditioned residual, which it overwrites. It
// reports false if rounding has broken the recurrence.
func (c *recurrence) turn(preconditioned []float64) bool {
	norm := floats.Dot(c.residual, preconditioned)
	if math.IsNaN(norm) {
		return false
	}
	if norm <= negligibleNorm*c.squares {
		clear(c.direction)
		c.norm = 0
		return true
	}
	if c.norm > 0 {
		floats.AddScaled(preconditioned, norm/c.norm, c.direction)
	}
	copy(c.direction, preconditioned)
	c.norm = norm
	return true
}

// relativeError estimates the root of the share by which the objective is over its minimum.
// The norm may be too small by the factor inflation.
//
// The squared error in the norm of the system is what the steps to come will take off the
// objective. As Hestenes and Stiefel (1952) proposed, the last few steps' gains stand for it.
// Preconditioned by the whole matrix, the norm is that error itself.
func (c *recurrence) relativeError(inflation float64, isWhole, scaled bool) float64 {
	if c.norm == 0 {
		return 0
	}
	excess := c.norm * inflation
	if steps := len(c.gains); !isWhole {
		excess = max(excess, floats.Sum(c.gains[max(0, steps-1-steps/stepsPerGain):]))
	}
	objective := max(c.objective, objectiveFloor*c.squares)
	if scaled {
		objective *= min(1, objective/c.squares)
	}
	return math.Sqrt(excess / objective)
}

// advance goes to the minimum along the direction, given the system's matrix times that. It
// reports false if rounding has broken the recurrence.
func (c *recurrence) advance(product []float64) bool {
	if c.norm == 0 {
		return true
	}
	length := c.norm / floats.Dot(c.direction, product)
	if !(length > 0 && errs.Finite(length)) {
		return false
	}
	floats.AddScaled(c.parameters, length, c.direction)
	floats.AddScaled(c.residual, -length, product)
	c.objective -= length * c.norm
	c.gains = append(c.gains, length*c.norm)
	return true
}

// Package lbfgs minimises a smooth function by limited-memory BFGS (Liu and
// Nocedal, 1989). It evaluates on the calling goroutine, so that a panic in
// the function reaches the caller, and it is deterministic. gonum's optimize
// evaluates on another goroutine, and links x/tools.
//
// It is for a few parameters, and for functions that need not be convex. Logistic regression
// has millions, and its own solver, which is preconditioned and relies on convexity.
package lbfgs

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
)

const (
	defaultEvaluations = 1000
	defaultMemory      = 10

	// One small gain can be a poor step, so it takes this many in a row to end a search.
	smallGainsToStop = 2
	// A step is remembered only if the cosine between it and the change of gradient is above rounding.
	leastCosine = 1e-12

	// The usual constants of the Wolfe conditions (Nocedal and Wright, 2006, section 3.1).
	sufficientDecrease = 1e-4
	flattening         = 0.9
	// A line search tries this many points at most. It goes further by a factor of growth, and
	// back to between these shares of its interval, which so shrinks even if the parabola is poor.
	lineTrials            = 20
	growth                = 4
	leastShare, mostShare = 0.1, 0.5
)

// A Func returns the value at x, and writes the gradient to grad. A value or
// gradient that is not finite marks x as outside the domain, and the search
// steps back. An error ends the search.
type Func func(grad, x []float64) (float64, error)

// Settings say when to stop. The zero value goes on until rounding stops all
// progress, or for 1000 evaluations.
type Settings struct {
	GradientTolerance float64 // stop once no element of the gradient is larger
	ValueTolerance    float64 // stop once two steps in a row each gain no more
	MaxEvaluations    int     // 0 means 1000
	MaxStep           float64 // the most that a step changes any element; 0 is no limit
	Memory            int     // steps that shape the curvature; 0 means 10

	// Curvature, if set, is what the search starts with, and receives what it ends with.
	Curvature *Curvature
}

// Curvature is what a search has learned of the Hessian, which shortens one on a
// similar function. The zero value knows nothing.
type Curvature struct{ history []correction }

// Scale makes c that of the function times a positive factor.
func (c *Curvature) Scale(factor float64) {
	for i := range c.history {
		floats.Scale(factor, c.history[i].change)
		c.history[i].curvature *= factor
	}
}

// A Result describes where a search ended.
type Result struct {
	Value       float64 // +Inf if the start was outside the domain
	Evaluations int
	Converged   bool // a tolerance was met, or no step gains anything
}

// A point is a place with its value and gradient.
type point struct {
	x, grad []float64
	value   float64
}

func newPoint(n int) point { return point{x: make([]float64, n), grad: make([]float64, n)} }

type search struct {
	Settings
	f           Func
	evaluations int
	at, trial   point
	best        point // of the current line search
	direction   []float64
	history     []correction // oldest first
}

// A correction is a step, the change of gradient over it, and their product.
type correction struct {
	step, change []float64
	curvature    float64
	weight       float64 // scratch of the two-loop recursion
}

// Minimize moves x downhill to a local minimum of f. After an error from f, x
// is the last point that was accepted.
func Minimize(f Func, x []float64, settings Settings) (Result, error) {
	n := len(x)
	s := &search{Settings: settings, f: f, at: newPoint(n), trial: newPoint(n), best: newPoint(n), direction: make([]float64, n)}
	s.MaxEvaluations = cmp.Or(s.MaxEvaluations, defaultEvaluations)
	s.Memory = cmp.Or(s.Memory, defaultMemory)
	s.MaxStep = cmp.Or(s.MaxStep, math.Inf(1))
	copy(s.at.x, x)
	kept := cmp.Or(s.Curvature, new(Curvature))
	s.history = kept.history
	converged, err := s.run()
	kept.history = s.history
	copy(x, s.at.x)
	return Result{s.at.value, s.evaluations, converged}, err
}

func (s *search) run() (converged bool, err error) {
	if err := s.evaluate(&s.at); err != nil || math.IsInf(s.at.value, 1) {
		return false, err
	}
	smallGains := 0
	for {
		if largest(s.at.grad) <= s.GradientTolerance {
			return true, nil // flat enough
		}
		if smallGains == smallGainsToStop {
			return true, nil // too slow to be worth more steps
		}
		s.chooseDirection()
		moved, err := s.lineSearch()
		switch {
		case err != nil:
			return false, err
		case moved:
			smallGains++
			if s.at.value-s.best.value > s.ValueTolerance {
				smallGains = 0
			}
			s.remember()
			s.at, s.best = s.best, s.at
		case s.evaluations >= s.MaxEvaluations:
			return false, nil
		case len(s.history) == 0:
			return true, nil // not even steepest descent gains anything
		default: // the curvature misled: try steepest descent
			s.history = s.history[:0]
		}
	}
}

func largest(v []float64) float64 { return floats.Norm(v, math.Inf(1)) }

func (s *search) evaluate(p *point) (err error) {
	s.evaluations++
	p.value, err = s.f(p.grad, p.x)
	if err != nil || !errs.Finite(p.value) || errs.AllFinite("", 0, p.grad) != nil {
		p.value = math.Inf(1)
	}
	return err
}

// chooseDirection is the two-loop recursion. Without a history the direction
// is that of steepest descent, with a length of 1.
func (s *search) chooseDirection() {
	d := floats.ScaleTo(s.direction, -1, s.at.grad)
	if len(s.history) == 0 {
		floats.Scale(1/floats.Norm(d, 2), d)
		return
	}
	for i := range slices.Backward(s.history) {
		c := &s.history[i]
		c.weight = floats.Dot(c.step, d) / c.curvature
		floats.AddScaled(d, -c.weight, c.change)
	}
	last := s.history[len(s.history)-1]
	floats.Scale(last.curvature/floats.Dot(last.change, last.change), d)
	for _, c := range s.history {
		floats.AddScaled(d, c.weight-floats.Dot(c.change, d)/c.curvature, c.step)
	}
}

// remember records the step to s.best, unless it curves the wrong way.
func (s *search) remember() {
	step, change := floats.SubTo(s.trial.x, s.best.x, s.at.x), floats.SubTo(s.trial.grad, s.best.grad, s.at.grad)
	curvature := floats.Dot(step, change)
	if !(curvature > leastCosine*floats.Norm(step, 2)*floats.Norm(change, 2)) {
		return
	}
	if len(s.history) < s.Memory {
		s.trial = newPoint(len(step))
	} else {
		s.trial.x, s.trial.grad = s.history[0].step, s.history[0].change
		s.history = slices.Delete(s.history, 0, 1)
	}
	s.history = append(s.history, correction{step: step, change: change, curvature: curvature})
}

// lineSearch looks along the direction for a point that meets the weak Wolfe
// conditions, and leaves it in s.best. Failing that it takes the lowest point
// of sufficient decrease, and reports whether there was one.
func (s *search) lineSearch() (moved bool, err error) {
	slope := floats.Dot(s.at.grad, s.direction)
	if !(slope < 0) {
		return false, nil // the direction does not lead down
	}
	longest := s.MaxStep / largest(s.direction)
	lo, hi := 0.0, math.Inf(1)
	loValue, loSlope := s.at.value, slope
	t := min(1, longest)
	for range min(lineTrials, s.MaxEvaluations-s.evaluations) {
		floats.AddScaledTo(s.trial.x, s.at.x, t, s.direction)
		if err := s.evaluate(&s.trial); err != nil {
			return false, err
		}
		value := s.trial.value
		if value >= loValue || value > s.at.value+sufficientDecrease*t*slope {
			// Step back to the minimum of the parabola through lo and t.
			width := t - lo
			if -loSlope*width <= max(s.ValueTolerance, 0x1p-52*math.Abs(loValue)) {
				break // nothing worth having is left in the interval
			}
			share := -loSlope * width / (2 * (value - loValue - loSlope*width))
			hi = t
			t = lo + width*min(mostShare, max(leastShare, share))
			continue
		}
		s.best, s.trial = s.trial, s.best
		moved = true
		lo, loValue = t, value
		loSlope = floats.Dot(s.best.grad, s.direction)
		if loSlope >= flattening*slope || t == longest {
			break // the slope has flattened, or the step is at its limit
		}
		t = min(growth*t, (lo+hi)/2, longest)
	}
	return moved, nil
}

package lbfgs

import (
	"errors"
	"math"
	"slices"
	"testing"

	kit "github.com/rff/rff/internal/testkit"
)

func rosenbrock(grad, x []float64) (value float64, err error) {
	clear(grad)
	for i := range len(x) - 1 {
		a, b := x[i+1]-x[i]*x[i], 1-x[i]
		value += 100*a*a + b*b
		grad[i] -= 400*a*x[i] + 2*b
		grad[i+1] += 200 * a
	}
	return value, nil
}

// The budgets are about twice what L-BFGS needs, and far below steepest descent's thousands.
func TestRosenbrock(t *testing.T) {
	for n, budget := range map[int]int{2: 90, 20: 300} {
		x := slices.Repeat([]float64{-1.2, 1}, n/2)
		r := kit.Must(Minimize(rosenbrock, x, Settings{GradientTolerance: 1e-8}))
		if !r.Converged || r.Evaluations > budget {
			t.Errorf("n = %d: %+v", n, r)
		}
		for _, v := range x {
			kit.Near(t, "x", v, 1, 1e-6)
		}
	}
}

func TestStepsBackIntoTheDomain(t *testing.T) {
	barrier := func(grad, x []float64) (float64, error) {
		grad[0] = 1000 - 1/x[0]
		return 1000*x[0] - math.Log(x[0]), nil
	}
	x := []float64{0.3}
	if r := kit.Must(Minimize(barrier, x, Settings{})); !r.Converged {
		t.Errorf("%+v", r)
	}
	kit.Near(t, "x", x[0], 1e-3, 1e-9)

	x[0] = -1
	if r := kit.Must(Minimize(barrier, x, Settings{})); r != (Result{math.Inf(1), 1, false}) || x[0] != -1 {
		t.Errorf("from outside: %+v at %v", r, x)
	}
}

func TestLimits(t *testing.T) {
	downhill := func(grad, x []float64) (float64, error) {
		grad[0] = -1
		return -x[0], nil
	}
	x := []float64{0}
	if r := kit.Must(Minimize(downhill, x, Settings{MaxStep: 0.5, MaxEvaluations: 9})); r != (Result{-4, 9, false}) || x[0] != 4 {
		t.Errorf("%+v at %v, want eight steps of 0.5", r, x)
	}
	loose := kit.Must(Minimize(rosenbrock, []float64{-1.2, 1}, Settings{ValueTolerance: 1e-4}))
	tight := kit.Must(Minimize(rosenbrock, []float64{-1.2, 1}, Settings{}))
	if !loose.Converged || !tight.Converged || loose.Evaluations >= tight.Evaluations || loose.Value > 1e-4 {
		t.Errorf("with a ValueTolerance %+v, and without %+v", loose, tight)
	}
}

func TestCurvatureCarriesOver(t *testing.T) {
	bowl := func(factor float64) Func {
		return func(grad, x []float64) (value float64, err error) {
			for i, v := range x {
				grad[i] = factor * math.Pow(10, float64(i)) * v
				value += grad[i] * v / 2
			}
			return value, nil
		}
	}
	settings := Settings{GradientTolerance: 1e-6, Memory: 30, Curvature: new(Curvature)}
	cold := kit.Must(Minimize(bowl(1), []float64{1, 1, 1, 1}, settings))
	settings.Curvature.Scale(50)
	if warm := kit.Must(Minimize(bowl(50), []float64{1, -1, 2, 1}, settings)); !warm.Converged || 2*warm.Evaluations > cold.Evaluations {
		t.Errorf("with the curvature %+v, and without %+v", warm, cold)
	}
}

func TestErrorKeepsTheLastPoint(t *testing.T) {
	stop, calls, x := errors.New("stop"), 0, []float64{-1.2, 1}
	r, err := Minimize(func(grad, x []float64) (float64, error) {
		if calls++; calls == 10 {
			return 0, stop
		}
		return rosenbrock(grad, x)
	}, x, Settings{})
	kit.Is(t, err, stop)
	kit.Near(t, "the value", r.Value, kit.Must(rosenbrock(make([]float64, 2), x)), 0)
}

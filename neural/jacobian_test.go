package neural_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/neural"
)

func TestJacobianAgreesWithDifferences(t *testing.T) {
	const h = 1e-5
	x := []float64{0.3, -1.2, 0.7}
	for a := neural.ReLU; a <= neural.Tanh; a++ {
		m := kit.Must(neural.New(neural.Config{Activation: a, InputDim: 3, Width: 40, WeightStd: 1, BiasStd: 1}))
		want := mat.NewDense(40, 3, nil)
		for i := range x {
			up, down := slices.Clone(x), slices.Clone(x)
			up[i], down[i] = x[i]+h, x[i]-h
			high, low := kit.Must(m.TransformRow(nil, up)), kit.Must(m.TransformRow(nil, down))
			for j := range high {
				want.Set(j, i, (high[j]-low[j])/(2*h))
			}
		}
		kit.Close(t, a.String(), kit.Must(m.Jacobian(nil, x)), want, 1e-9)
		kit.Is(t, kit.Err(m.Jacobian(nil, x[1:])), rff.ErrShape)
		kit.Is(t, kit.Err(m.Jacobian(mat.NewDense(3, 40, nil), x)), rff.ErrShape)
		kit.Is(t, kit.Err(m.Jacobian(nil, []float64{0, math.NaN(), 0})), rff.ErrNonFinite)
	}
	own := kit.Must(neural.New(neural.Config{Func: math.Sin, InputDim: 3, Width: 4, WeightStd: 1}))
	kit.Is(t, kit.Err(own.Jacobian(nil, x)), rff.ErrUnsupported, "Func")
	kit.Is(t, kit.Err(new(neural.Map).Jacobian(nil, x)), rff.ErrParameter)
}

func TestStrings(t *testing.T) {
	cfg := neural.Config{Activation: neural.Tanh, InputDim: 3, Width: 4, WeightStd: 1}
	tanh := kit.Must(neural.New(cfg))
	cfg.Func = math.Sin
	got := fmt.Sprintln(neural.ReLU, neural.Step, neural.Erf, neural.Activation(-1), tanh, kit.Must(neural.New(cfg)), new(neural.Map))
	if want := "ReLU Step Erf Activation(-1) neural.Map(Tanh, d=3, p=4) neural.Map(Func, d=3, p=4) neural.Map(empty)\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

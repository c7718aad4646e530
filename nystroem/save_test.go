package nystroem_test

import (
	"math"
	"testing"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/neural"
	"github.com/rff/rff/nystroem"
)

func TestGoldenFiles(t *testing.T) {
	landmarks := kit.Dense([]float64{0, 1, 2}, []float64{0.1, 1, 2}, []float64{-1, 0.5, 0}, []float64{2, -1, 1})
	x := kit.Dense([]float64{0.5, 0.25, -1})
	for name, k := range map[string]rff.Evaluator{"nested": nested, "network": network(neural.Erf)} {
		data := kit.Golden("v2-nystroem-"+name+".rff", func() []byte {
			return kit.Must(kit.Must(nystroem.FromLandmarks(k, landmarks)).MarshalBinary())
		})
		m := kit.Must(kit.Load[nystroem.Map](data))
		kit.Close(t, "the landmarks", m.Landmarks(), landmarks, 0)
		kit.Close(t, name, estimate(m, landmarks, x), kit.Must(rff.Gram(nil, k, landmarks, x)), 1e-12)
		if !testing.Short() {
			kit.CheckFormat[nystroem.Map](t, data)
		}
	}
}

func TestEveryBuiltInKernelIsSaved(t *testing.T) {
	x, deep := kit.Normal(1, 4, 3), rff.Kernel(unit)
	for range 200 { // the limit
		deep = rff.Product{Kernels: []rff.Kernel{deep}}
	}
	kernels, limit := builtIn(), network(neural.ReLU)
	kernels["deep"], kernels["pointer"] = deep, &limit
	for name, k := range kernels {
		m := fit(k, 3, x)
		loaded := kit.Must(kit.Load[nystroem.Map](kit.Must(m.MarshalBinary())))
		kit.Close(t, name, kit.Must(loaded.Transform(nil, x)), kit.Must(m.Transform(nil, x)), 0)
		if loaded.String() != m.String() {
			t.Errorf("%v was loaded as %v", m, loaded)
		}
	}
}

func TestOwnCodeIsNotSaved(t *testing.T) {
	type wrapped struct{ neural.LimitKernel } // which might override Eval
	withFunc := kit.Must(neural.NewLimitKernel(neural.Config{Func: math.Sin, InputDim: 3, WeightStd: 0.3}))
	for _, k := range []rff.Evaluator{withFunc, wrapped{network(neural.Erf)}, struct{ rff.Gaussian }{unit}} {
		kit.Is(t, kit.Err(fit(k, 2, kit.Normal(1, 2, 3)).MarshalBinary()), rff.ErrUnsupported)
	}
}

func FuzzMap(f *testing.F) {
	kit.Fuzz(f, func(t *testing.T, m *nystroem.Map) {
		x := m.Landmarks().RawRowView(0)
		z, err := m.TransformRow(nil, x)
		kit.Finite(t, z, err)
		if jacobian, err := m.Jacobian(nil, x); err == nil {
			kit.Finite(t, jacobian.RawMatrix().Data, nil)
		}
	})
}

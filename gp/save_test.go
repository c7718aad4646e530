package gp_test

import (
	"bytes"
	"fmt"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/gp"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
)

func TestGoldenFiles(t *testing.T) {
	x := uniform(1, 5, 2)
	y := []float64{1, 3, 2, 5, 4}
	for name, most := range map[string]int{"exact": 0, "landmarks": 3} {
		data := kit.Golden("v2-process-"+name+".rff", func() []byte {
			return kit.Must(kit.Must(gp.Fit(ctx, x, y, fixed(mixed, 2, 0.1, most))).MarshalBinary())
		})
		p := kit.Must(kit.Load[gp.Process](data))
		var landmarks *mat.Dense
		if most > 0 {
			landmarks = landmarksOf(p)
		}
		requireKriging(t, p, x, y, landmarks, probes())
		if !reflect.DeepEqual(p.Kernel(), rff.Kernel(mixed)) || p.SignalVariance() != 2 || p.NoiseVariance() != 0.1 {
			t.Errorf("%s has other settings", name)
		}
		if !testing.Short() {
			kit.CheckFormat[gp.Process](t, data)
		}
	}
}

// With next to no noise, any draw passes through the rows.
func TestGoldenDraw(t *testing.T) {
	x, y := uniform(1, 3, 2), []float64{1, 3, 2}
	data := kit.Golden("v2-draw.rff", func() []byte {
		return kit.Must(kit.Must(kit.Must(gp.Fit(ctx, x, y, fixed(matern, 1, 1e-12, 0))).Draw(2, kit.Rand(1))).MarshalBinary())
	})
	kit.Close(t, "the draw", kit.Must(kit.Must(kit.Load[learn.Regressor](data)).Predict(nil, x)), vector(y), 1e-5)
	if !testing.Short() {
		kit.CheckFormat[learn.Regressor](t, data)
	}
}

func TestALoadedProcessGoesOnAsItWould(t *testing.T) {
	x := uniform(1, 40, 2)
	y := targets(x, 0.1, waves)
	p := kit.Must(gp.Fit(ctx, rows(x, 0, 8), y[:8], gp.Options{MaxLandmarks: 20, Seed: 1 << 63}))
	for n := 8; n < 40; n += 8 {
		results := func(p *gp.Process) []byte {
			next := kit.Must(p.Extend(ctx, rows(x, n, n+8), y[n:n+8]))
			return fmt.Append(kit.Must(next.MarshalBinary()), p.LogEvidence(), kit.Must(p.Predict(nil, x)), kit.Must(p.Variance(nil, x)), drawAt(p, 1, 8, x).RawRowView(0))
		}
		if !bytes.Equal(results(kit.Must(kit.Load[gp.Process](kit.Must(p.MarshalBinary())))), results(p)) {
			t.Errorf("saving at %d rows changes the results", n)
		}
		p = kit.Must(p.Extend(ctx, rows(x, n, n+8), y[n:n+8]))
	}
}

func FuzzProcess(f *testing.F) {
	kit.Fuzz(f, func(t *testing.T, p *gp.Process) {
		x := probes()
		mean, err := p.Predict(nil, x)
		kit.Finite(t, mean, err)
		variance, err := p.Variance(nil, x)
		kit.Finite(t, variance, err)
		grad := make([]float64, 2)
		_, _, err = p.Gradient(nil, grad, x.RawRowView(1))
		kit.Finite(t, grad, err)
		_, _ = p.Draw(4, kit.Rand(1))
		if next, err := p.Extend(ctx, x, make([]float64, 6)); err == nil {
			kit.Finite(t, []float64{next.LogEvidence()}, nil)
		}
	})
}

package gp_test

import (
	"math"
	"testing"

	"github.com/rff/rff/gp"
	kit "github.com/rff/rff/internal/testkit"
)

// friedman is Friedman's first function, which ignores all columns after the fifth.
func friedman(x []float64) float64 {
	return 10*math.Sin(math.Pi*x[0]*x[1]) + 20*(x[2]-0.5)*(x[2]-0.5) + 10*x[3] + 5*x[4]
}

func benchmarkFit(b *testing.B, n int) {
	x, test := uniform(1, n, 6), uniform(2, 1000, 6)
	y := targets(x, 0.5, friedman)
	var p *gp.Process
	for b.Loop() {
		p = kit.Must(gp.Fit(ctx, x, y, gp.Options{}))
	}
	b.ReportMetric(rmse(kit.Must(p.Predict(nil, test)), targets(test, 0, friedman)), "RMSE")
}

func BenchmarkFit500(b *testing.B)    { benchmarkFit(b, 500) }
func BenchmarkFit100000(b *testing.B) { benchmarkFit(b, 100000) }

func BenchmarkDraw(b *testing.B) {
	x, rnd := uniform(1, 150, 6), kit.Rand(1)
	p := kit.Must(gp.Fit(ctx, x, targets(x, 0.5, friedman), gp.Options{}))
	for b.Loop() {
		kit.Must(p.Draw(1024, rnd))
	}
}

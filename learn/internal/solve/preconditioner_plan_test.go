package solve

import (
	"errors"
	"math"
	"testing"

	"github.com/rff/rff"
	"github.com/rff/rff/binning"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	kit "github.com/rff/rff/internal/testkit"
)

func dense(rows, features, inputs int) shape {
	return shape{rows: rows, features: features, outputs: 1, featureCost: float64(12 + inputs)}
}

func TestPreconditionerPlans(t *testing.T) {
	for name, c := range map[string]struct {
		shape
		effort float64
		method method
		size   int
		best   bool
	}{
		"sparse features":                   {shape{rows: 1e6, features: 1e7, sparse: true}, 4, byDiagonal, 1e6, true},
		"few rows, fewer features":          {dense(500, 100, 5), 4, bySketch, 500, true},
		"few rows, many features":           {dense(500, 5000, 5), 4, bySample, 500, true},
		"features so few that all is cheap": {dense(1e6, 100, 5), 4, bySketch, 1e6, true},
		"a sketch that the effort sizes":    {dense(1e6, 1000, 64), 1, bySketch, 200000, false},
		"a sketch that the features size":   {dense(60000, 6000, 64), 4, bySketch, 15000, false},
		"a sketch of over half the rows":    {dense(4000, 1000, 5), 4, bySketch, 4000, true},
		"too little effort for a sketch":    {dense(5000, 4000, 5), 4, bySample, minRows, false},
		"the same with more effort":         {dense(5000, 4000, 5), 64, bySketch, 5000, true},
		"past the largest order":            {dense(20000, 8192, 64), 4, bySample, 4000, false},
		"the same with any effort":          {dense(20000, 8192, 64), 1e6, bySample, maxOrder, true},
	} {
		if p := c.plan(c.effort); p.method != c.method || int(p.rows) != c.size || p.best != c.best {
			t.Errorf("%s: the plan is %+v", name, p)
		}
	}
}

func TestMoreEffortEndsInTheBestPlan(t *testing.T) {
	for rows := 1; rows < 1e8; rows *= 7 {
		for features := 1; features < 1e6; features *= 5 {
			s := dense(rows, features, 20)
			var p plan
			for effort := 1.0; effort < 1e6; effort *= effortGrowth {
				p = s.plan(effort)
				order := float64(features)
				if p.method == bySample {
					order = p.rows
				}
				if p.rows < 1 || p.rows > float64(rows) || order > maxOrder || !(p.cost > 0) {
					t.Fatalf("%+v at effort %g: the plan is %+v", s, effort, p)
				}
			}
			if !p.best {
				t.Errorf("%+v never gets its best plan", s)
			}
		}
	}
}

// stepsWith counts those of conjugate gradients to six digits, with an approximation that it may not replace.
func stepsWith(t *testing.T, m rff.Transformer, rows int, alpha float64, of func(job.Run, *design.Features) (approximation, error)) int {
	r := job.New(t.Context(), 0)
	d := design.Data{Features: kit.Must(design.Open(m, kit.Normal(1, rows, 3), 0)), Targets: kit.Must(design.MatrixTargets(kit.Normal(2, rows, 1)))}
	kit.Must(0, d.Keep(r, design.Budget))
	s := conjugateGradients{Features: d.Features, centredTargets: kit.Must(readTargets(r, d))}
	s.preconditioner = &preconditioner{approximation: kit.Must(of(r, d.Features)), unit: 1}
	kit.Must(0, s.preconditioner.setAlpha(r, alpha))
	steps, end, err := s.iterate(&job.Convergence{Run: r}, d.NewParameters(1), goal{alpha: alpha, tolerance: 1e-6}, maxRidgeSteps)
	if err != nil || end != converged {
		t.Fatalf("after %d steps %v: %v", steps, end, err)
	}
	return steps
}

// mostSteps is the bound of conjugate gradients for six digits, and a few steps to notice.
func mostSteps(condition float64) int {
	root := math.Sqrt(condition)
	return 4 + int(math.Log(2e6)/math.Log((root+1)/(root-1)))
}

func TestEachPreconditionerBoundsTheSteps(t *testing.T) {
	if testing.Short() {
		t.Skip("thousands of rows")
	}
	const rows, frequencies, alpha = 2000, 100, 1e-3
	m := fourier(1, frequencies)
	sketchOf := func(size int) func(job.Run, *design.Features) (approximation, error) {
		return func(r job.Run, f *design.Features) (approximation, error) { return newSketch(r, f, size, design.Exact) }
	}
	sampleOf := func(size float64) func(job.Run, *design.Features) (approximation, error) {
		return func(r job.Run, f *design.Features) (approximation, error) {
			return newSample(r, f, size, design.Exact)
		}
	}
	distortion := math.Sqrt(2 * frequencies / 500.0)
	spread := (1 + distortion) / (1 - distortion)      // of the sketch's singular values
	plain := stepsWith(t, m, rows, alpha, newDiagonal) // all Fourier features have about one size
	for name, c := range map[string]struct{ steps, most int }{
		"all rows, by features": {stepsWith(t, m, rows, alpha, sketchOf(rows)), 2},
		"all rows, by rows":     {stepsWith(t, m, 80, alpha, sampleOf(80)), 2},
		"a sketch":              {stepsWith(t, m, rows, alpha, sketchOf(500)), mostSteps(spread * spread)},
		"a sample":              {stepsWith(t, m, rows, alpha, sampleOf(500)), plain / 4}, // it has no bound, as it may miss a direction
	} {
		t.Logf("%s: %d steps, and %d with the diagonal", name, c.steps, plain)
		if c.steps > c.most {
			t.Errorf("%s took %d steps, want at most %d", name, c.steps, c.most)
		}
	}

	// Scaled by its diagonal, a binning's matrix has eigenvalues up to the number of grids, and
	// down to alpha over the largest element of that diagonal, which is at most rows/grids.
	const grids = 10
	cells := kit.Must(binning.Fit(t.Context(), binning.Config{LengthScales: []float64{1}, NumGrids: grids}, kit.Normal(1, rows, 3)))
	if steps := stepsWith(t, cells, rows, 10, newDiagonal); steps > mostSteps(grids*(1+rows/grids/10)) {
		t.Errorf("the diagonal took %d steps on sparse features", steps)
	}
}

func TestAFitThatFailsSaysWhy(t *testing.T) {
	r := job.New(t.Context(), 0)
	x := kit.Dense([]float64{-1}, []float64{1})
	_, err := Logistic(r, LogisticProblem{Features: kit.Must(design.Open(identity(1), x, 0)), ClassOf: func(row int) int32 { return int32(row) }, Classes: 2, Alphas: []float64{5e-324}})
	kit.Is(t, err, errNotConverged, saturated.Error())

	_, err = RidgeIterative(r, data(kit.Normal(1, 50, 10), kit.Normal(2, 50, 1), nil).Data, nil, []float64{1}, 1e-30)
	kit.Is(t, err, errNotConverged, stalled.Error())
	if !errors.Is(err, rff.ErrParameter) {
		t.Errorf("%v is no ErrParameter", err)
	}
}

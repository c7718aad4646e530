package design_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/pipeline"
)

func symmetric(s *design.Statistics) *mat.SymDense {
	m := mat.NewSymDense(s.Features, nil)
	for i := range s.Features {
		for j, v := range s.Gram().Row(i)[:i+1] {
			m.SetSym(j, i, v)
		}
	}
	return m
}

// ratios returns the least and the greatest vᵀAv/vᵀBv.
func ratios(a, b *mat.SymDense) (least, greatest float64) {
	var factor mat.Cholesky
	var solved mat.Dense
	var eigen mat.Eigen
	factor.Factorize(b)
	kit.Must(0, factor.SolveTo(&solved, a))
	eigen.Factorize(&solved, mat.EigenNone)
	least = math.Inf(1)
	for _, v := range eigen.Values(nil) {
		least, greatest = min(least, real(v)), max(greatest, real(v))
	}
	return least, greatest
}

func TestSketchAgreesInEveryDirection(t *testing.T) {
	const n, cols = 6000, 12
	ones := make([]float64, cols)
	for j := range ones {
		ones[j] = 1
	}
	identity := kit.Must(pipeline.Linear(mat.NewDiagDense(cols, ones), nil))
	for name, alter := range map[string]func(i int, row []float64) (weight float64){
		"normal rows":               func(int, []float64) float64 { return 1 },
		"sorted, far from 0":        func(i int, row []float64) float64 { row[0] += 1e6 + float64(i); return 1 },
		"a column that one row has": func(i int, row []float64) float64 { row[1] = float64(i / (n - 1)); return 1 },
		"uneven weights":            func(i int, row []float64) float64 { return float64(i%3) * math.Exp(row[2]) },
	} {
		x, weights := kit.Normal(1, n, cols), make([]float64, n)
		for i := range n {
			weights[i] = alter(i, x.RawRowView(i))
		}
		r, f := job.New(t.Context(), 0), kit.Must(design.Open(identity, x, 0)).Reweighted(weights)
		kit.Must(0, f.Keep(r, design.Budget))
		exact := symmetric(kit.Must(design.Data{Features: f}.Statistics(r)))
		for _, size := range []int{200, 1500} { // one slab, and three
			// A Gaussian sketch's singular values pass 1 ± (sqrt(F) + t)/sqrt(size) with probability exp(-t²/2).
			reach := (math.Sqrt(cols) + 3) / math.Sqrt(float64(size))
			least, greatest := ratios(symmetric(kit.Must(f.Sketch(r, size, design.Exact))), exact)
			if math.Sqrt(least) < 1-reach || math.Sqrt(greatest) > 1+reach || least == greatest {
				t.Errorf("%s, in %d rows: the sketch is from %g to %g times the truth", name, size, least, greatest)
			}
		}
	}
}

package kernel

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	kit "github.com/rff/rff/internal/testkit"
)

func TestEveryCombinationIsUnbiasedOrRefused(t *testing.T) {
	var (
		all       = schemes
		separable = []Scheme{IID, Halton}
		iid       = []Scheme{IID}

		matern    = basic(Matern, 1.5, 1.3)
		quadratic = basic(RationalQuadratic, 0.7, 0.9)
		laplacian = basic(Laplacian, 0, 2.5)
		periodic  = basic(Periodic, 2.2, 1.8)
		ripple    = wave(0.3, 0, -0.2)
	)
	D := 30000
	if testing.Short() {
		D = 3000
	}
	for name, c := range map[string]struct {
		k       Tree
		dim     int
		allowed []Scheme
	}{
		"Gaussian":            {unit, 3, all},
		"Matern":              {matern, 3, all},
		"rough Matern":        {basic(Matern, 0.2, 1), 3, all},
		"smooth Matern":       {basic(Matern, 1e9, 1), 3, all},
		"RationalQuadratic":   {quadratic, 3, all},
		"wide mixture":        {basic(RationalQuadratic, 0.01, 0.01), 3, all},
		"ARD":                 {ard(matern, 0.5, inf, 2), 3, all},
		"isotropic sum":       {Tree{Kind: Sum, Parts: []Tree{unit, quadratic, laplacian}, Values: []float64{1, 3, 0}}, 3, all},
		"isotropic product":   {productOf(matern, quadratic, sumOf(unit, matern)), 3, all},
		"proportional scales": {productOf(ard(unit, 1, 2, 3), sumOf(ard(matern, 0.7, 1.4, 2.1), ard(unit, 3, 6, 9))), 3, all},
		"plus a constant":     {sumOf(ard(unit, inf, inf, inf), ard(unit, inf, 1, 1)), 3, all},
		"one dimension":       {productOf(sumOf(laplacian, periodic), basic(Cauchy, 0, 1), wave(0.2)), 1, all},
		"Laplacian":           {laplacian, 3, separable},
		"Cauchy":              {basic(Cauchy, 0, 1.2), 3, separable},
		"Periodic":            {periodic, 3, separable},
		"sharp Periodic":      {basic(Periodic, 1e5, 5e-5), 3, separable},
		"Cosine":              {ripple, 3, separable},
		"two Cosines":         {ard(productOf(ripple, wave(0.4, 0.1, 0)), 2, 0.5, inf), 3, separable},
		"unlike scales":       {sumOf(unit, ard(unit, 1, 2, 3)), 3, separable},
		"unlike masks":        {productOf(ard(unit, 1, inf, 1), ard(matern, inf, 1, 1)), 3, separable},
		"mixed":               {ard(productOf(sumOf(periodic, productOf(matern, laplacian)), sumOf(unit, quadratic, ripple)), 2, 1, 3), 3, separable},
		"a user's":            {sinc, 3, iid},
		"a user's in one":     {sinc, 1, iid},
		"a user's, deep down": {sumOf(unit, productOf(matern, ard(sinc, 0.3, inf, 2))), 3, iid},
	} {
		x, y := []float64{0.4, -0.3, 0.9}[:c.dim], []float64{-0.3, 0.5, 0.35}[:c.dim]
		compiled := kit.Must(c.k.Compile(c.dim))
		want := compiled.Eval(x, y)
		for _, s := range schemes {
			// One frequency's variance is at most 1 - k², and 1/2 more with a phase.
			for phases, variance := range map[bool]float64{false: 1 - want*want, true: 1.5 - want*want} {
				p, err := draw(request{c.k, s, c.dim, D, phases}, 3)
				if !slices.Contains(c.allowed, s) {
					kit.Is(t, err, errs.ErrUnsupported, "IID")
					continue
				}
				what := fmt.Sprintf("%s, %s, phases %t", name, SchemeNames[s], phases)
				kit.Near(t, what, estimate(kit.Must(p, err), x, y), want, 4.5*math.Sqrt(variance/float64(D)))
			}
		}

		rnd, terms := kit.Rand(1), make([]float64, D/6)
		w, delta := slices.Repeat([]float64{99}, c.dim), floats.SubTo(make([]float64, c.dim), x, y)
		for j := range terms {
			compiled.Sample(w, rnd)
			terms[j] = math.Cos(floats.Dot(w, delta))
		}
		kit.Near(t, name+": Sample", stat.Mean(terms, nil), want, 4.5/math.Sqrt(float64(len(terms))))
	}
}

// TestSmallMapsAreUnbiased averages over seeds, since a large D hides a bias in the first points.
func TestSmallMapsAreUnbiased(t *testing.T) {
	k, x, y := basic(Matern, 0.7, 1), []float64{0, 0}, []float64{0.6, -0.5}
	for _, s := range schemes {
		for _, D := range []int{1, 3} {
			estimates := make([]float64, 3000)
			for seed := range estimates {
				estimates[seed] = estimate(kit.Must(draw(request{k, s, 2, D, true}, uint64(seed))), x, y)
			}
			mean, deviation := stat.MeanStdDev(estimates, nil)
			kit.Near(t, fmt.Sprint(SchemeNames[s], ", D ", D), mean, kit.Must(k.Compile(len(x))).Eval(x, y), 4.5*deviation/math.Sqrt(3000))
		}
	}
}

func TestVarianceReduction(t *testing.T) {
	if testing.Short() {
		t.Skip("multiplies the features of 320 maps")
	}
	for _, c := range []struct {
		s         Scheme
		d         int
		low, high float64
	}{
		{IID, 16, 0.85, 1.15}, {Orthogonal, 16, 0, 0.40}, {Orthogonal, 64, 0, 0.33}, {Hadamard, 16, 0, 0.40},
		{Hadamard, 64, 0, 0.33}, {Halton, 2, 0, 0.05}, {Halton, 4, 0, 0.13}, {Halton, 16, 0, 0.62},
	} {
		const n, D, draws = 64, 256, 40
		k, x, exact := basic(Gaussian, 0, math.Sqrt(float64(c.d))), kit.Normal(1, n, c.d), mat.NewDense(n, n, nil)
		compiled := kit.Must(k.Compile(x.RawMatrix().Cols))
		exact.Apply(func(i, j int, _ float64) float64 { return compiled.Eval(x.RawRowView(i), x.RawRowView(j)) }, exact)
		var independent, got float64 // sums of squared errors
		for _, v := range exact.RawMatrix().Data {
			independent += ((1+v*v*v*v)/2 - v*v) / D
		}
		for seed := range uint64(draws) {
			var errors mat.Dense
			z := features(kit.Must(draw(request{k, c.s, c.d, D, false}, seed)), x)
			errors.Mul(z, z.T())
			errors.Sub(&errors, exact)
			got += math.Pow(errors.Norm(2), 2) / draws
		}
		t.Logf("%s, d = %d: %.3f of the independent error", SchemeNames[c.s], c.d, got/independent)
		if ratio := got / independent; !(ratio >= c.low && ratio <= c.high) {
			t.Errorf("want %g to %g", c.low, c.high)
		}
	}
}

func TestOrthogonalBlocksAreOrthogonal(t *testing.T) {
	w := matrix.Dense(kit.Must(draw(request{unit, Orthogonal, 3000, 40, false}, 7)).Dense)
	var gram mat.Dense
	gram.Mul(w, w.T())
	for i := range 40 {
		kit.Near(t, "a squared radius", gram.At(i, i), 3000, 5*math.Sqrt(6000))
		gram.Set(i, i, 0)
	}
	kit.Close(t, "products", &gram, mat.NewDense(40, 40, nil), 1e-10)
}

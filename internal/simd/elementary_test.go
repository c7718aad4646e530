package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// arguments covers every binade from tiny to huge, and [-spread, spread] densely.
func arguments[T Float](spread float64) []T {
	rnd := rand.New(rand.NewPCG(1, 3))
	x := []T{0, T(math.Copysign(0, -1)), T(math.Inf(1)), T(math.Inf(-1)), T(math.NaN()), math.MaxFloat32, -math.MaxFloat32}
	n := 100001
	if testing.Short() {
		n = 2001
	}
	for i := range n {
		x = append(x, T(spread*(2*rnd.Float64()-1)), T(rnd.NormFloat64()), T(math.Ldexp(rnd.NormFloat64(), i%200-100)))
	}
	return x
}

// checkFunction compares f with want, to a tolerance relative to that or, for smaller
// values, to floor. It also checks short, in-place calls against the long one.
func checkFunction[T Float](t *testing.T, x []T, f func(dst, x []T), want func(T) float64, tolerance, floor float64) {
	t.Helper()
	got, worst := make([]T, len(x)), 0.0
	f(got, x)
	for i, v := range x {
		g, w := float64(got[i]), want(v)
		if math.IsNaN(w) && math.IsNaN(g) || T(w) == got[i] && math.Signbit(g) == math.Signbit(w) {
			continue
		}
		worst = max(worst, math.Abs(g-w)/max(math.Abs(w), floor))
		if !(worst <= tolerance) {
			t.Fatalf("at %v: got %v, want %v", v, g, w)
		}
	}
	t.Logf("worst error %.2g", worst)
	rnd := rand.New(rand.NewPCG(2, 3))
	for n := 1; n < 200; n++ {
		part, intact := guarded[T](rnd, 1, n)
		copy(part.Data, x[n+7:])
		f(part.Data, part.Data)
		if !slices.Equal(part.Data, got[n+7:][:n]) || !intact() {
			t.Fatalf("%d elements differ on their own, or it wrote outside dst", n)
		}
	}
}

func TestExp(t *testing.T) {
	everywhere(t, func(t *testing.T) { testExp[float64](t, 800, 0x1p-1022) }, func(t *testing.T) { testExp[float32](t, 100, 0x1p-126) })
}

func TestModerateExp2(t *testing.T) { everywhere(t, testModerateExp2, float64Only) }

func testModerateExp2(t *testing.T) {
	if !Available() {
		t.Skip("it has no portable version")
	}
	x := slices.DeleteFunc(arguments[float64](500), func(v float64) bool { return !(math.Abs(v) <= 500) })
	want := func(v float64) float64 { return math.Exp2(-2 * v) }
	checkFunction(t, x, func(dst, x []float64) { ModerateExp2(dst, x, -2) }, want, 6e-16, 0)
}

func testExp[T Float](t *testing.T, spread, smallestNormal float64) {
	tolerance := 5 * epsilon[T]()
	want := func(v T) float64 {
		if t := float64(-2 * v); t > 700 && Available() { // amd64's math.Exp overflows early
			return math.Exp(t-1) * math.E
		}
		return math.Exp(float64(-2 * v))
	}
	checkFunction(t, arguments[T](spread/2), func(dst, x []T) { Exp(dst, x, -2) }, want, tolerance, 1.5*smallestNormal/tolerance)
	one := []T{0}
	Exp(one, one, 1)
	if one[0] != 1 {
		t.Errorf("exp(0) is %v", one[0])
	}
}

func TestTanhAndErf(t *testing.T) {
	everywhere(t, func(t *testing.T) { testSigmoids[float64](t, 1e-15) }, func(t *testing.T) { testSigmoids[float32](t, 4e-7) })
}

func testSigmoids[T Float](t *testing.T, tolerance float64) {
	for _, c := range []struct {
		vector func(dst, x []T, scale T)
		scalar func(float64) float64
		spread float64
	}{{Tanh[T], math.Tanh, 21}, {Erf[T], math.Erf, 6.5}} {
		want := func(v T) float64 { return c.scalar(float64(v)) / 4 }
		checkFunction(t, arguments[T](c.spread), func(dst, x []T) { c.vector(dst, x, 0.25) }, want, tolerance, 0)
		ends := []T{-50, 50}
		c.vector(ends, ends, 1)
		if ends[0] != -1 || ends[1] != 1 {
			t.Errorf("the limits are %v", ends)
		}
	}
}

func float64Only(t *testing.T) { t.Skip("exact kernels are computed in float64") }

func TestMaternAndReciprocal(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		x := arguments[float64](30)
		checkFunction(t, x, Reciprocal, func(v float64) float64 { return 1 / v }, 0, 0)
		for i, v := range x {
			x[i] = v * v
		}
		for nu, polynomial := range map[float64]func(r float64) float64{
			0.5: func(float64) float64 { return 1 },
			1.5: func(r float64) float64 { return 1 + r },
			2.5: func(r float64) float64 { return 1 + r + r*r/3 },
		} {
			want := func(v float64) float64 {
				r := min(math.Sqrt(2*nu*v/4), 1e4)
				return polynomial(r) * math.Exp(-r)
			}
			checkFunction(t, x, func(dst, x []float64) { Matern(dst, x, 0.25, nu) }, want, 1e-15, 1e-280)
		}
	}, float64Only)
}

func BenchmarkElementary(b *testing.B) {
	x, _ := guarded[float64](rand.New(rand.NewPCG(1, 1)), 1, 1024)
	dst := make([]float64, x.Cols)
	for name, f := range map[string]func(dst, x []float64, c float64){"exp": Exp[float64], "tanh": Tanh[float64], "erf": Erf[float64]} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				f(dst, x.Data, 1)
			}
		})
	}
}

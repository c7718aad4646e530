package linalg

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
)

// dominant returns a matrix whose lower triangle is that of a positive definite one. The rest is NaN.
func dominant(rnd *rand.Rand, n int) matrix.View {
	a := normal(rnd, n, n)
	for i := range n {
		a.Row(i)[i] = 4*math.Sqrt(float64(n)) + 4
		for j := i + 1; j < n; j++ {
			a.Row(i)[j] = math.NaN()
		}
	}
	return a
}

// symmetricTimes multiplies x by the symmetric matrix whose lower triangle is in a.
func symmetricTimes(a matrix.View, x []float64) []float64 {
	y := make([]float64, len(x))
	for i := range x {
		y[i] += floats.Dot(a.Row(i)[:i+1], x[:i+1])
		floats.AddScaled(y[:i], x[i], a.Row(i)[:i])
	}
	return y
}

func sameForAnyWorkers(t *testing.T, what string, compute func(e Engine) matrix.View) matrix.View {
	t.Helper()
	want := matrix.Clone(compute(Serial))
	for _, workers := range []int{2, 16} {
		got := matrix.Clone(compute(Engine{Ctx: t.Context(), Workers: workers}))
		if !slices.EqualFunc(got.Data, want.Data, func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }) {
			t.Errorf("%s, %d x %d: %d workers change the result", what, want.Rows, want.Cols, workers)
		}
	}
	return want
}

func TestWorkersChangeNoSolution(t *testing.T) {
	rnd := rand.New(rand.NewPCG(4, 4))
	for n, heights := range map[int][]int{650: {1, 7, 60, 401}, cachedOrder + 77: {1, 33}} {
		if testing.Short() && n > cachedOrder {
			continue
		}
		a, used := dominant(rnd, n), normal(rnd, n, n)
		l := sameForAnyWorkers(t, "Cholesky", func(e Engine) matrix.View {
			l, _ := e.CholeskyInto(used, a, 0)
			return l
		})
		for i := range n {
			if floats.Norm(l.Row(i)[i+1:], 1) != 0 {
				t.Fatalf("row %d of the factor goes past the diagonal", i)
			}
		}
		for _, rows := range heights {
			b := normal(rnd, rows, n)
			x := sameForAnyWorkers(t, "Solve", func(e Engine) matrix.View {
				x := matrix.Clone(b)
				e.Solve(x, l)
				return x
			})
			for i := range rows {
				if !floats.EqualApprox(symmetricTimes(a, x.Row(i)), b.Row(i), 1e-12) {
					t.Fatalf("order %d: row %d of %d is no solution", n, i, rows)
				}
			}
		}
	}
}

func TestWorkersChangeNoInverseOrReduction(t *testing.T) {
	const n = 821 // several parts of the symmetric product
	rnd := rand.New(rand.NewPCG(5, 5))
	a, b := dominant(rnd, n), normal(rnd, 100, n)
	l, _ := Serial.Cholesky(a, 0)
	inverse := sameForAnyWorkers(t, "the inverse", func(e Engine) matrix.View {
		u, c := normal(rnd, n, n), normal(rnd, n, n)
		e.InvertTransposed(u, l)
		e.MulUpper(c, u)
		return c
	})
	for i := range n {
		if !floats.EqualApprox(symmetricTimes(a, inverse.Row(i)), append(append(make([]float64, i), 1), make([]float64, n-1-i)...), 1e-12) {
			t.Fatalf("row %d of the inverse is wrong", i)
		}
	}
	sameForAnyWorkers(t, "a lower product, and what it leaves above", func(e Engine) matrix.View {
		c := matrix.New(n, n)
		e.MulAddLower(c, -1, T(b), N(b))
		return c
	})
	x := sameForAnyWorkers(t, "the tridiagonal solution", func(e Engine) matrix.View {
		reduced, y, x := e.Tridiagonalise(a), matrix.Clone(b), matrix.New(b.Rows, n)
		e.Rotate(y, reduced)
		shifted, _ := reduced.Shift(0)
		for i := range y.Rows {
			shifted.Solve(y.Row(i))
		}
		e.Mul(x, N(y), T(e.Basis(reduced)))
		return x
	})
	for i := range x.Rows {
		if !floats.EqualApprox(symmetricTimes(a, x.Row(i)), b.Row(i), 1e-11) {
			t.Fatalf("row %d is no solution", i)
		}
	}
}

func TestCholeskyReportsALateFailureAndCancelling(t *testing.T) {
	a := dominant(rand.New(rand.NewPCG(6, 6)), 400)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, ok := (Engine{Ctx: ctx, Workers: 2}).Cholesky(a, 0); ok {
		t.Error("a cancelled factorisation succeeded")
	}
	a.Row(300)[300] = -1
	if _, ok := engine.Cholesky(a, 0); ok {
		t.Error("factored an indefinite matrix")
	}
}

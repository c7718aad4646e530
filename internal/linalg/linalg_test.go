package linalg

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/matrix"
)

var engine = Engine{Ctx: context.Background(), Workers: 3}

func normal(rnd *rand.Rand, rows, cols int) matrix.View {
	v := matrix.New(rows, cols+3)
	for i := range v.Data {
		v.Data[i] = rnd.NormFloat64()
	}
	return v.Slice(0, rows, 1, cols+1)
}

func product(a, b mat.Matrix) *mat.Dense {
	var c mat.Dense
	c.Mul(a, b)
	return &c
}

func near(t *testing.T, what string, got, want mat.Matrix) {
	t.Helper()
	if !mat.EqualApprox(got, want, 1e-10) {
		rows, cols := want.Dims()
		t.Errorf("%s, %d x %d, differs from gonum's", what, rows, cols)
	}
}

func TestProducts(t *testing.T) {
	rnd := rand.New(rand.NewPCG(1, 1))
	operand := func(rows, cols int, transposed bool) (Operand, mat.Matrix) {
		if transposed {
			v := normal(rnd, cols, rows)
			return T(v), matrix.Dense(v).T()
		}
		v := normal(rnd, rows, cols)
		return N(v), matrix.Dense(v)
	}
	for _, s := range [][3]int{{1, 1, 1}, {7, 1, 300}, {150, 131, 520}, {5, slabWidth + 5, 3}, {slabWidth + 60, slabWidth + 50, 1}} {
		for flags := range 4 {
			m, n, k := s[0], s[1], s[2]
			if m > slabWidth && flags != 1 {
				continue
			}
			a, am := operand(m, k, flags&1 != 0)
			b, bm := operand(k, n, flags&2 != 0)
			want, c, serial := product(am, bm), normal(rnd, m, n), matrix.New(m, n)
			engine.Mul(c, a, b)
			near(t, "Mul", matrix.Dense(c), want)
			Serial.Mul(serial, a, b)
			if !mat.Equal(matrix.Dense(serial), matrix.Dense(c)) {
				t.Errorf("%v: the workers change the bits", s)
			}
			engine.MulAdd(c, 2, a, b)
			if m < n {
				want.Scale(3, want)
				near(t, "MulAdd", matrix.Dense(c), want)
				continue
			}
			engine.MulAddLower(c, -2, a, b)
			for i := range n {
				copy(c.Row(i)[i+1:], want.RawRowView(i)[i+1:])
			}
			near(t, "MulAddLower", matrix.Dense(c), want)
		}
	}
}

func TestFactorisationsAgreeWithGonum(t *testing.T) {
	rnd := rand.New(rand.NewPCG(2, 2))
	for _, n := range []int{1, 2, 31, 32, 33, 97, 170, 301} {
		z := matrix.Dense(normal(rnd, (n+1)/2, n)) // of low rank
		a := product(z.T(), z)
		shifted := mat.DenseCopyOf(a)
		lower := matrix.Clone(matrix.Of(a))
		for i := range n {
			shifted.Set(i, i, a.At(i, i)+0.5)
			clear(lower.Row(i)[i+1:])
		}
		l, ok := engine.Cholesky(lower, 0.5)
		if !ok {
			t.Fatalf("n = %d: Cholesky failed", n)
		}
		near(t, "LLᵀ", product(matrix.Dense(l), matrix.Dense(l).T()), shifted)
		if _, ok := engine.Cholesky(lower, 0); ok && n > 2 {
			t.Errorf("n = %d: factored a singular matrix", n)
		}

		tri := engine.Tridiagonalise(lower)
		s, _ := tri.Shift(0.5)
		if want, _ := mat.LogDet(shifted); math.Abs(s.LogDet()-want) > 1e-9 || math.Abs(LogDet(l)-want) > 1e-9 {
			t.Errorf("n = %d: log determinants %g and %g, want %g", n, s.LogDet(), LogDet(l), want)
		}
		q := matrix.Dense(engine.Basis(tri))
		for _, rows := range []int{1, 7, 60} {
			b := normal(rnd, rows, n)
			x, y := matrix.Clone(b), matrix.Clone(b)
			engine.Solve(x, l)
			near(t, "Solve", product(matrix.Dense(x), shifted), matrix.Dense(b))
			engine.Rotate(y, tri)
			quadratic := s.Quadratic(y.Row(0))
			if want := mat.Dot(matrix.Dense(x).RowView(0), matrix.Dense(b).RowView(0)); math.Abs(quadratic-want) > 1e-9 {
				t.Errorf("n = %d: quadratic form %g, want %g", n, quadratic, want)
			}
			for i := range rows {
				s.Solve(y.Row(i))
			}
			near(t, "tridiagonal solve", product(matrix.Dense(y), q.T()), matrix.Dense(x))
		}
	}
}

func TestOrthonormaliseIsQRWithPositiveDiagonal(t *testing.T) {
	rnd := rand.New(rand.NewPCG(3, 3))
	for _, s := range [][2]int{{1, 1}, {2, 2}, {33, 33}, {100, 100}, {70, 300}} {
		a := normal(rnd, s[0], s[1])
		q := matrix.Clone(a)
		engine.Orthonormalise(q)
		near(t, "QQᵀ", product(matrix.Dense(q), matrix.Dense(q).T()), mat.NewDiagDense(s[0], slices.Repeat([]float64{1}, s[0])))
		r := product(matrix.Dense(a), matrix.Dense(q).T())
		for i := range s[0] {
			if row := r.RawRowView(i); row[i] <= 0 || slices.ContainsFunc(row[i+1:], func(v float64) bool { return math.Abs(v) > 1e-12 }) {
				t.Fatalf("%v: row %d of the triangle is %v", s, i, row)
			}
		}
	}
}

func TestProductsInFloat32(t *testing.T) {
	rnd, single := rand.New(rand.NewPCG(1, 1)), Engine{Ctx: t.Context(), Workers: 2, Single: true}
	a, b := normal(rnd, 600, 150), normal(rnd, 131, 600)
	c, want := normal(rnd, 150, 131), product(matrix.Dense(a).T(), matrix.Dense(b).T())
	single.Mul(c, T(a), T(b))
	single.MulAdd(c, 2, N(matrix.Of(mat.DenseCopyOf(matrix.Dense(a).T()))), T(b))
	want.Scale(3, want)
	if !mat.EqualApprox(matrix.Dense(c), want, 1e-3) { // 600 roundings of sums near 75, each within 4e-6
		t.Error("the product differs from gonum's")
	}
}

func TestGramOfColumnsAgreesWithGonum(t *testing.T) {
	z := normal(rand.New(rand.NewPCG(1, 1)), 260, 151)
	want := product(matrix.Dense(z).T(), matrix.Dense(z))
	for single, tolerance := range map[bool]float64{false: 1e-11, true: 1e-3} {
		c := matrix.New(151, 149)
		Engine{Ctx: t.Context(), Single: single}.MulAddLower(c, 1, T(z), N(z.Slice(0, 260, 0, 149)))
		for i := range c.Rows {
			if n := min(i+1, c.Cols); !floats.EqualApprox(c.Row(i)[:n], want.RawRowView(i)[:n], tolerance) {
				t.Fatalf("row %d differs", i)
			}
		}
	}
}

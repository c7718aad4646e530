package linalg

import (
	"context"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/matrix"
	kit "github.com/rff/rff/internal/testkit"
)

// wishart returns a positive semidefinite n x n matrix of a rank.
func wishart(n, rank int) *mat.Dense {
	var a mat.Dense
	g := kit.Normal(uint64(n), n, rank)
	a.Mul(g, g.T())
	a.Scale(1/float64(rank), &a)
	return &a
}

func TestInverseAndUpperProducts(t *testing.T) {
	e := Engine{Ctx: context.Background(), Workers: 3}
	for _, n := range []int{1, 2, 33, 65, 170, 290} {
		a := wishart(n, 2*n+3)
		l, _ := e.Cholesky(matrix.Of(a), 0)
		u, inverse := matrix.Of(kit.Normal(1, n, n)), matrix.Of(kit.Normal(2, n, n))
		e.InvertTransposed(u, l)
		e.MulUpper(inverse, u)
		var product mat.Dense
		product.Mul(a, matrix.Dense(inverse))
		kit.Close(t, "A A⁻¹", &product, matrix.Dense(matrix.Identity(n)), 1e-12)

		for _, rows := range []int{1, 9} {
			var want mat.Dense
			x, got := kit.Normal(3, rows, n), matrix.New(rows, n)
			want.Mul(x, matrix.Dense(u))
			e.NewUpper(u).Mul(got, matrix.Of(x))
			kit.Close(t, "xU", matrix.Dense(got), &want, 1e-12)
		}
	}
}

func TestPivotedFindsTheRank(t *testing.T) {
	for _, c := range []struct{ n, rank int }{{1, 1}, {20, 3}, {100, 70}, {70, 200}, {330, 270}, {256, 700}} {
		a := wishart(c.n, c.rank)
		order, l, remainder := Serial.Pivoted(matrix.Clone(matrix.Of(a)), 1e-12)
		if len(order) != min(c.n, c.rank) || remainder > 1e-12 {
			t.Fatalf("%+v: rank %d, remainder %g", c, len(order), remainder)
		}
		var got mat.Dense
		got.Mul(matrix.Dense(l), matrix.Dense(l).T())
		for i, p := range order {
			for j, q := range order {
				kit.Near(t, "LLᵀ", got.At(i, j), a.At(p, q), 1e-13)
			}
		}
	}
}

func TestPivotedReportsAnIndefiniteRemainder(t *testing.T) {
	order, _, remainder := Serial.Pivoted(matrix.Of(kit.Dense([]float64{1, 0, 0}, []float64{0, 0.01, 0.5}, []float64{0, 0.5, 0})), 1e-12)
	if len(order) != 1 || remainder != 0.5 {
		t.Errorf("took rows %v, and left %g", order, remainder)
	}
}

package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// Tridiagonal is a symmetric matrix as Q T Qᵀ, with Q orthogonal and T
// tridiagonal. In that basis any shift of the matrix is solved in O(n), which
// is all that a search for a ridge needs, at a fraction of the cost of
// eigenvectors.
type Tridiagonal struct {
	diagonal, beside []float64 // beside[i] joins i-1 and i

	// Q is H(n-1) ... H(1), where H(i) = I - vvᵀ and v is the first i elements of row i.
	reflectors matrix.View
}

// Tridiagonalise reduces the symmetric matrix whose lower triangle is in a.
func (e Engine) Tridiagonalise(a matrix.View) *Tridiagonal {
	n := a.Rows
	a = matrix.Clone(a)
	t := &Tridiagonal{make([]float64, n), make([]float64, n), a}
	// Each step's update, -(vwᵀ + wvᵀ), is deferred, and a panel's are applied in one product, as in LAPACK's dsytrd.
	vs, ws, partial := matrix.New(leaf, n), matrix.New(leaf, n), matrix.New(symvParts, n)
	for top := n; top > 0; top -= leaf {
		if e.Ctx.Err() != nil {
			break
		}
		steps := min(leaf, top)
		for s := range steps {
			i := top - 1 - s
			row := a.Row(i)[:i+1]
			for r := range s {
				floats.AddScaled(row, -vs.Row(r)[i], ws.Row(r)[:i+1])
				floats.AddScaled(row, -ws.Row(r)[i], vs.Row(r)[:i+1])
			}
			t.diagonal[i] = row[i]
			v, w := row[:i], ws.Row(s)[:i]
			clear(a.Row(i)[i:])
			if i == 0 {
				break
			}
			t.beside[i] = householder(v)
			copy(vs.Row(s), v)
			e.symv(w, a, v, partial)
			for r := range s {
				vr, wr := vs.Row(r)[:i], ws.Row(r)[:i]
				floats.AddScaled(w, -floats.Dot(wr, v), vr)
				floats.AddScaled(w, -floats.Dot(vr, v), wr)
			}
			floats.AddScaled(w, -floats.Dot(w, v)/2, v)
		}
		if m := top - steps; m > 0 {
			rest, v, w := a.Slice(0, m, 0, m), vs.Slice(0, steps, 0, m), ws.Slice(0, steps, 0, m)
			e.MulAddLower(rest, -1, T(v), N(w))
			e.MulAddLower(rest, -1, T(w), N(v))
		}
	}
	return t
}

// householder replaces x by the v for which (I - vvᵀ)x is zero but for its last
// element, which it returns.
func householder(x []float64) float64 {
	norm := floats.Norm(x, 2)
	last := len(x) - 1
	if norm < 1e-300 {
		clear(x)
		return 0
	}
	beta := -math.Copysign(norm, x[last])
	x[last] -= beta
	floats.Scale(1/(math.Sqrt(norm)*math.Sqrt(math.Abs(x[last]))), x)
	return beta
}

const symvParts = 4

// symv sets y to Ax, for the leading part of the lower triangle a.
func (e Engine) symv(y []float64, a matrix.View, x []float64, partial matrix.View) {
	n := len(x)
	edge := func(part int) int { return int(float64(n) * math.Sqrt(float64(part)/symvParts)) }
	parallel.Each(parallel.ForWork(e.Workers, 4*float64(n)*float64(n)), symvParts, 1, func(part, _ int) {
		sum := partial.Row(part)[:n]
		clear(sum)
		for i, end := edge(part), edge(part+1); i < end; i++ {
			row := a.Row(i)[:i+1]
			sum[i] += floats.Dot(row, x[:i+1])
			floats.AddScaled(sum[:i], x[i], row[:i])
		}
	})
	clear(y)
	for part := range symvParts {
		floats.Add(y, partial.Row(part)[:n])
	}
}

// Rotate replaces each row x of b by Qᵀx.
func (e Engine) Rotate(b matrix.View, t *Tridiagonal) {
	const panel = 4 * leaf
	var buf []float64
	for top := len(t.diagonal); top > 1; top -= panel {
		if e.Ctx.Err() != nil {
			return
		}
		v := t.reflectors.Slice(max(1, top-panel), top, 0, top)
		x := b.Slice(0, b.Rows, 0, top)
		// The panel's reflectors take yᵀv from x, where Lᵀy = vx, and L is the
		// lower triangle of vvᵀ with ones on the diagonal.
		l, y := matrix.New(v.Rows, v.Rows), matrix.Reuse(&buf, b.Rows, v.Rows)
		e.MulAddLower(l, 1, N(v), T(v))
		for i := range l.Rows {
			l.Row(i)[i] = 1
		}
		e.Mul(y, N(x), T(v))
		e.Backward(y, l)
		e.MulAdd(x, -1, N(y), N(v))
	}
}

// Basis returns Q, so that the rows of a matrix times Q are its rows rotated.
func (e Engine) Basis(t *Tridiagonal) matrix.View {
	q := matrix.Identity(len(t.diagonal))
	e.Rotate(q, t)
	return q
}

// Shifted is T + shift*I as LDLᵀ, with L unit lower bidiagonal.
type Shifted struct {
	Below    []float64 // Below[i] is L[i][i-1], and Below[0] is 0
	Inverses []float64 // of the diagonal of D
}

// Shift factors T + shift*I, and reports whether that is positive definite.
func (t *Tridiagonal) Shift(shift float64) (Shifted, bool) {
	n := len(t.diagonal)
	s := Shifted{make([]float64, n), make([]float64, n)}
	for i := range n {
		if i > 0 {
			s.Below[i] = t.beside[i] * s.Inverses[i-1]
		}
		pivot := t.diagonal[i] + shift - s.Below[i]*t.beside[i]
		if !(pivot > 1e-300) {
			return s, false
		}
		s.Inverses[i] = 1 / pivot
	}
	return s, true
}

// Quadratic returns xᵀ(T + shift*I)⁻¹x.
func (s Shifted) Quadratic(x []float64) (sum float64) {
	var u float64
	for i, v := range x {
		u = v - s.Below[i]*u
		sum += u * u * s.Inverses[i]
	}
	return sum
}

// Quadratics sets dst[a] to shifts[a].Quadratic(x). Running four recurrences at
// once hides their latency.
func Quadratics(dst []float64, shifts []Shifted, x []float64) {
	for ; len(shifts) >= 4; dst, shifts = dst[4:], shifts[4:] {
		n := len(x)
		l0, l1, l2, l3 := shifts[0].Below[:n], shifts[1].Below[:n], shifts[2].Below[:n], shifts[3].Below[:n]
		d0, d1, d2, d3 := shifts[0].Inverses[:n], shifts[1].Inverses[:n], shifts[2].Inverses[:n], shifts[3].Inverses[:n]
		var u0, u1, u2, u3, s0, s1, s2, s3 float64
		for i, v := range x {
			u0, u1, u2, u3 = v-l0[i]*u0, v-l1[i]*u1, v-l2[i]*u2, v-l3[i]*u3
			s0, s1, s2, s3 = s0+u0*u0*d0[i], s1+u1*u1*d1[i], s2+u2*u2*d2[i], s3+u3*u3*d3[i]
		}
		dst[0], dst[1], dst[2], dst[3] = s0, s1, s2, s3
	}
	for a, s := range shifts {
		dst[a] = s.Quadratic(x)
	}
}

// Solve replaces x by (T + shift*I)⁻¹x.
func (s Shifted) Solve(x []float64) {
	for i := 1; i < len(x); i++ {
		x[i] -= s.Below[i] * x[i-1]
	}
	floats.Mul(x, s.Inverses)
	for i := len(x) - 1; i > 0; i-- {
		x[i-1] -= s.Below[i] * x[i]
	}
}

// LogDet returns ln det(T + shift*I).
func (s Shifted) LogDet() (sum float64) {
	for _, v := range s.Inverses {
		sum -= math.Log(v)
	}
	return sum
}

package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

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

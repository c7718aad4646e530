package simd

import "math"

// applyPortable is Apply in Go. It works through the row in pieces so that
// each loop is free of branches.
func (a *Activation[T]) applyPortable(dst, x, gain, bias []T) {
	t := tablesOf[T]()
	var sums [maxGroup]T
	for i := 0; i < len(x); i += maxGroup {
		s := sums[:min(maxGroup, len(x)-i)]
		g, b := t.ones[:], t.zeros[:]
		if gain != nil {
			g = gain[i:]
		}
		if bias != nil {
			b = bias[i:]
		}
		g, b = g[:len(s)], b[:len(s)]
		for j, v := range x[i:][:len(s)] {
			s[j] = v*g[j] + b[j]
		}
		a.activatePortable(dst[i*a.Op.Width():][:len(s)*a.Op.Width()], s)
	}
}

func (a *Activation[T]) activatePortable(dst, sums []T) {
	switch a.Op {
	case Cos:
		for i, t := range sums {
			dst[i] = T(0.25 - math.Abs(fraction(t)))
		}
		a.sines(dst)
	case CosSin:
		for i, t := range sums {
			r := fraction(t)
			u := 0.25 - math.Abs(r)
			dst[2*i], dst[2*i+1] = T(u), T(math.Copysign(0.25-math.Abs(u), r))
		}
		a.sines(dst)
	case ReLU:
		for i, t := range sums {
			dst[i] = max(t, 0) * a.consts.scale
		}
	case Step:
		for i, t := range sums {
			dst[i] = 0
			if t > 0 {
				dst[i] = a.consts.scale
			}
		}
	case Accumulate:
		for i, t := range sums {
			dst[i] += t
		}
	case Identity, ScaledErf, ScaledTanh:
		copy(dst, sums)
		a.finish(dst)
	}
}

// fraction is t less the nearest whole number.
func fraction[T Float](t T) float64 { return float64(t) - math.RoundToEven(float64(t)) }

// sines replaces each angle u by u P(u²), summed in float64 so that CPUs
// without FMA are as accurate in float32 as those with it.
func (a *Activation[T]) sines(angles []T) {
	var c [8]float64
	for i, v := range a.consts.poly {
		c[i] = float64(v)
	}
	for i, angle := range angles {
		u := float64(angle)
		s := u * u
		high := (c[7]*s+c[6])*(s*s) + (c[5]*s + c[4])
		angles[i] = T(u * ((((high*s+c[3])*s+c[2])*s+c[1])*s + c[0]))
	}
}

// hadamardPortable is Hadamard in Go, two stages at a time.
func hadamardPortable[T Float](dst, x, diagonal []T) {
	for i := range dst {
		dst[i] = x[i] * diagonal[i]
	}
	h := 1
	for ; 4*h <= len(dst); h *= 4 {
		for i := 0; i < len(dst); i += 4 * h {
			p, q, r, s := dst[i:][:h], dst[i+h:][:h], dst[i+2*h:][:h], dst[i+3*h:][:h]
			for j := range p {
				a, b, c, d := p[j]+q[j], p[j]-q[j], r[j]+s[j], r[j]-s[j]
				p[j], q[j], r[j], s[j] = a+c, b+d, a-c, b-d
			}
		}
	}
	if h < len(dst) {
		p, q := dst[:h], dst[h:][:h]
		for j := range p {
			p[j], q[j] = p[j]+q[j], p[j]-q[j]
		}
	}
}

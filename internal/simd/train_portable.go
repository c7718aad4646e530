package simd

import "math"

// productPortable multiplies w by the matrix whose element (i, k) is x[i*rowStep+k*colStep].
func productPortable[T Float](dst Matrix[T], x []T, rowStep, colStep int, w Matrix[T], add bool) {
	for i := range dst.Rows {
		if !add {
			clear(dst.Row(i))
		}
		for j := 0; j < dst.Cols; j += 8 {
			sum := (*[8]T)(dst.Row(i)[j:])
			s0, s1, s2, s3, s4, s5, s6, s7 := sum[0], sum[1], sum[2], sum[3], sum[4], sum[5], sum[6], sum[7]
			for k := range w.Rows {
				f, v := x[i*rowStep+k*colStep], (*[8]T)(w.Data[k*w.Stride+j:])
				s0, s1, s2, s3 = s0+f*v[0], s1+f*v[1], s2+f*v[2], s3+f*v[3]
				s4, s5, s6, s7 = s4+f*v[4], s5+f*v[5], s6+f*v[6], s7+f*v[7]
			}
			*sum = [8]T{s0, s1, s2, s3, s4, s5, s6, s7}
		}
	}
}

func wavesPortable(dst, phases, mask []float32) {
	c := (*[5]float32)(unitWave.consts.poly[:])
	sine := func(u float32) float32 {
		s := u * u
		return u * ((((c[4]*s+c[3])*s+c[2])*s+c[1])*s + c[0])
	}
	for i, t := range phases {
		r := fraction(t)
		u := 0.25 - math.Abs(r)
		at := i + i&^(Block-1)
		dst[at], dst[at+Block] = mask[i]*sine(float32(u)), mask[i]*sine(float32(math.Copysign(0.25-math.Abs(u), r)))
	}
}

// blockDotsPortable multiplies each row of a by one of b, whose rows are step apart.
func blockDotsPortable(dst, a, b []float32, step int) {
	width := len(a) / len(dst)
	for i := range dst {
		var even, odd float32
		p, q := a[i*width:][:width], b[i*step:][:width]
		for j := 1; j < width; j += 2 {
			even, odd = even+p[j-1]*q[j-1], odd+p[j]*q[j]
		}
		dst[i] = even + odd
	}
}

func phaseGradientPortable(dst []float32, g Matrix[float32], coef, rows []float32) {
	var back [2 * Block]float32
	for i := range g.Rows {
		productPortable(Matrix[float32]{1, len(back), len(back), back[:]}, g.Row(i), 0, 1,
			Matrix[float32]{g.Cols, len(back), len(back), coef}, false)
		z, out := (*[2 * Block]float32)(rows[2*Block*i:]), (*[Block]float32)(dst[Block*i:])
		for j := range out {
			out[j] = back[Block+j]*z[j] - back[j]*z[Block+j]
		}
	}
}

func addRowsPortable(dst []float32, terms []Term, src []float32, transposed bool) {
	for _, t := range terms {
		if transposed {
			t.Row, t.Col = t.Col, t.Row
		}
		to, from := (*[Block]float32)(dst[Block*t.Row:]), (*[Block]float32)(src[Block*t.Col:])
		for j := range to {
			to[j] += t.Value * from[j]
		}
	}
}

func (c *Adam) stepPortable(values, gradient, first, second []float32) {
	for i, g := range gradient {
		first[i] = c.Decay1*first[i] + c.Gain1*g
		second[i] = c.Floor + c.Decay2*second[i] + c.Gain2*g*g
		values[i] = c.Keep*values[i] - c.Rate*first[i]/float32(math.Sqrt(float64(second[i])))
		values[i] -= min(max(values[i], -c.Shrink), c.Shrink)
	}
}

package project

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/simd"
)

func normals(rnd *rand.Rand, n int, scale float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = scale * rnd.NormFloat64()
	}
	return x
}

func randomStructured(rnd *rand.Rand, dim, rows int) *Structured {
	s := &Structured{
		Scales: make([]float64, dim), Radii: make([]float64, rows),
		Signs: make([]byte, SignBytes(dim, rows)), Angles: normals(rnd, NumAngles(dim, rows), 3),
	}
	for _, positive := range [][]float64{s.Scales, s.Radii} {
		for i := range positive {
			positive[i] = 0.5 + rnd.Float64()
		}
	}
	for i := range s.Signs {
		s.Signs[i] = byte(rnd.Uint32())
	}
	return s
}

// explicit multiplies out the matrices in the definition of Structured.
func explicit(s *Structured) *mat.Dense {
	p, dim := s.size(), len(s.Scales)
	h := mat.NewDense(p, p, nil)
	h.Apply(func(i, j int, _ float64) float64 {
		return float64(1-2*(bits.OnesCount(uint(i&j))%2)) / math.Sqrt(float64(p))
	}, h)
	w := mat.NewDense(len(s.Radii), dim, nil)
	for block := 0; block*p < len(s.Radii); block++ {
		signs := func(layer int) mat.Matrix {
			d := mat.NewDiagDense(p, nil)
			for i := range p {
				bit := (3*block+layer)*p + i
				d.SetDiag(i, 1-2*float64(s.Signs[bit/8]>>(bit%8)&1))
			}
			return d
		}
		r := mat.NewDense(p, p, nil)
		for k := range p / 2 {
			sin, cos := 0.0, 1.0
			if s.Angles != nil {
				sin, cos = math.Sincos(s.Angles[block*p/2+k])
			}
			r.Set(k, k, cos)
			r.Set(k, k+p/2, -sin)
			r.Set(k+p/2, k, sin)
			r.Set(k+p/2, k+p/2, cos)
		}
		scales := mat.NewDense(p, dim, nil)
		for k, scale := range s.Scales {
			scales.Set(k, k, scale)
		}
		var product mat.Dense
		product.Product(h, signs(2), h, r, signs(1), h, signs(0), scales)
		for i := 0; i < p && block*p+i < len(s.Radii); i++ {
			floats.ScaleTo(w.RawRowView(block*p+i), s.Radii[block*p+i], product.RawRowView(i))
		}
	}
	return w
}

func TestStructuredMatchesItsFormula(t *testing.T) {
	rnd := rand.New(rand.NewPCG(1, 1))
	shapes := [][2]int{{1, 1}, {3, 1100}, {64, 65}, {65, 130}}
	if !testing.Short() {
		shapes = append(shapes, [2]int{200, 300})
	}
	for _, shape := range shapes {
		for _, rotated := range []bool{true, false} {
			s := randomStructured(rnd, shape[0], shape[1])
			if !rotated {
				s.Angles = nil
			}
			w, p := explicit(s), AngularStructured(s, nil)
			x, x32 := normals(rnd, p.In, 1), make([]float32, p.In)
			for k, v := range x {
				x32[k] = float32(v)
			}
			turns, err := (&Job[float64]{Projection: p, Act: simd.NewActivation[float64](simd.Identity, 1)}).Row(nil, x)
			turns32, err32 := (&Job[float32]{Projection: p, Act: simd.NewActivation[float32](simd.Identity, 1)}).Row(nil, x32)
			if err != nil || err32 != nil {
				t.Fatal(err, err32)
			}
			p.EachRow(func(j int, row []float64) {
				want := floats.Dot(w.RawRowView(j), x) / (2 * math.Pi)
				if !floats.EqualApprox(row, w.RawRowView(j), 1e-14) {
					t.Fatalf("%v, rotated %v: row %d is %v, want %v", shape, rotated, j, row, w.RawRowView(j))
				}
				if !(math.Abs(turns[j]-want) < 1e-14 && math.Abs(float64(turns32[j])-want) < 1e-6) {
					t.Fatalf("%v, rotated %v: phase %d is %v and %v, want %v", shape, rotated, j, turns[j], turns32[j], want)
				}
			})
		}
	}
}

func TestValidChecksAngles(t *testing.T) {
	s := randomStructured(rand.New(rand.NewPCG(2, 2)), 5, 70)
	good := s.Angles
	with := func(v float64) []float64 { return append([]float64{v}, good[1:]...) }
	for i, c := range []struct {
		angles []float64
		want   bool
	}{{good, true}, {nil, true}, {good[:0], false}, {good[1:], false}, {with(math.NaN()), false}, {with(math.Inf(1)), false}} {
		s.Angles = c.angles
		if s.Valid() != c.want {
			t.Errorf("case %d: Valid is %v", i, !c.want)
		}
	}
}

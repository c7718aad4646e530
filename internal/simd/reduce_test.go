package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestCosineSum(t *testing.T) { everywhere(t, testCosineSum[float64], testCosineSum[float32]) }

func testCosineSum[T Float](t *testing.T) {
	if !Available() {
		t.Skip("the multiply has no portable version")
	}
	rnd := rand.New(rand.NewPCG(6, 1))
	for trial := range 20 {
		rows, k, n := 1+rnd.IntN(15), 1+rnd.IntN(9), 1+rnd.IntN(300)
		if trial == 0 {
			rows, k, n = 7, 513, 150 // several blocks of w
		}
		x, _ := guarded[T](rnd, rows, k)
		w, _ := guarded[float64](rnd, k+1, n)
		phases, _ := guarded[T](rnd, 1, n)
		amplitudes := w.Row(k)
		var p Packed[T]
		p.Reset(k, n)
		p.Fill(w, false, 1/float64(k), 0, n)
		c := NewCosineSum(&p, phases.Data, amplitudes)
		dst, intact := guarded[T](rnd, 2, rows*TotalsPerRow)
		c.Apply(dst.Row(0), x, dst.Row(1))
		if !intact() {
			t.Fatalf("%dx%dx%d: wrote outside dst", rows, k, n)
		}
		for i, got := range dst.Row(0)[:rows] {
			var want float64
			for j, a := range amplitudes {
				turns := float64(phases.Data[j])
				for c, v := range x.Row(i) {
					turns += float64(v) * w.Row(c)[j] / float64(k)
				}
				want += a * math.Cos(2*math.Pi*turns)
			}
			// A term is off by 2 pi times the k roundings of its phase, independently of the others.
			if !(math.Abs(float64(got)-want) <= 30*epsilon[T]()*math.Sqrt(float64(n*(k+1)))) {
				t.Fatalf("%dx%dx%d: row %d is %v, want %v", rows, k, n, i, got, want)
			}
			var alone [1]T
			c.Apply(alone[:], x.Slice(i, i+1, 0, k), dst.Row(1))
			if alone[0] != got {
				t.Fatalf("%dx%dx%d: row %d differs on its own", rows, k, n, i)
			}
		}
	}
}

func TestCosineSumAccuracy(t *testing.T) {
	everywhere(t, func(t *testing.T) { testOneCosine[float64](t, 1e-15) }, func(t *testing.T) { testOneCosine[float32](t, 4e-7) })
}

func testOneCosine[T Float](t *testing.T, tolerance float64) {
	if !Available() {
		t.Skip("the multiply has no portable version")
	}
	var p Packed[T]
	p.Reset(1, 1)
	p.Fill(Matrix[float64]{1, 1, 1, []float64{1}}, false, 1, 0, 1)
	turns := arguments[T](1)[7:] // the finite ones
	turns = turns[:len(turns)/10]
	got, worst := make([]T, len(turns)), 0.0
	NewCosineSum(&p, nil, []float64{1}).Apply(got, Matrix[T]{len(turns), 1, 1, turns}, make([]T, len(turns)*TotalsPerRow))
	for i, v := range turns {
		worst = max(worst, math.Abs(float64(got[i])-math.Cos(2*math.Pi*math.Remainder(float64(v), 1))))
	}
	t.Logf("worst error %.2g", worst)
	if !(worst <= tolerance) {
		t.Errorf("want at most %g", tolerance)
	}
}

func TestConvert(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		x := append([]float64{math.Inf(-1), 1e-40, 1e-60}, arguments[float64](1e39)[5:2000]...)
		for _, n := range []int{1, 7, 8, 33, len(x)} {
			dst, intact := guarded[float32](rand.New(rand.NewPCG(1, 1)), 1, n)
			Convert(dst.Data, x[:n])
			if !slices.EqualFunc(dst.Data, x[:n], func(got float32, v float64) bool { return got == float32(v) }) || !intact() {
				t.Errorf("%d elements are wrong, or it wrote outside dst", n)
			}
		}
	}, func(t *testing.T) { t.Skip("only narrowing has a routine") })
}

func TestDots(t *testing.T) { everywhere(t, testDots[float64], testDots[float32]) }

func testDots[T Float](t *testing.T) {
	rnd := rand.New(rand.NewPCG(6, 2))
	for trial := range 30 {
		rows, k, outputs := 1+rnd.IntN(15), DotDepth*(1+rnd.IntN(5)), 1+rnd.IntN(11)
		if trial == 0 {
			rows, k, outputs = 7, 1024, 37 // several blocks of w
		}
		padded := (outputs + DotRows - 1) / DotRows * DotRows
		x, _ := guarded[T](rnd, rows, k)
		w, _ := guarded[T](rnd, 1, padded*k)
		dst, intact := guarded[T](rnd, rows, padded)
		dst.Cols = outputs
		old := dst
		old.Data = slices.Clone(dst.Data)
		Dots(dst, x, w.Data)
		if !intact() {
			t.Fatalf("%dx%dx%d: wrote outside dst", rows, k, outputs)
		}
		for i := range rows {
			for j, got := range dst.Row(i) {
				want := float64(old.Row(i)[j])
				for c, v := range x.Row(i) {
					want += float64(v) * float64(w.Data[j*k+c])
				}
				if !(math.Abs(float64(got)-want) <= 4*float64(k)*epsilon[T]()) { // k roundings of sums near sqrt(k)
					t.Fatalf("%dx%dx%d: (%d, %d) is %v, want %v", rows, k, outputs, i, j, got, want)
				}
			}
			alone := Matrix[T]{1, outputs, padded, old.Data[i*old.Stride:]}
			Dots(alone, x.Slice(i, i+1, 0, k), w.Data)
			if !slices.Equal(alone.Row(0), dst.Row(i)) {
				t.Fatalf("%dx%dx%d: row %d differs on its own", rows, k, outputs, i)
			}
		}
	}
}

func TestAddScaled(t *testing.T) { everywhere(t, testAddScaled[float64], testAddScaled[float32]) }

func testAddScaled[T Float](t *testing.T) {
	rnd := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1, 7, 8, 35} {
		dst, intact := guarded[float64](rnd, 1, n)
		x, _ := guarded[T](rnd, 1, n)
		before := slices.Clone(dst.Row(0))
		AddScaled(dst.Row(0), 0.25, x.Row(0))
		for j, v := range x.Row(0) {
			if dst.Row(0)[j] != before[j]+0.25*float64(v) || !intact() {
				t.Fatalf("element %d of %d is wrong, or it wrote outside dst", j, n)
			}
		}
	}
}

func TestProductT(t *testing.T) { everywhere(t, testProductT[float64], testProductT[float32]) }

func testProductT[T Float](t *testing.T) {
	const rows, depth, cols = Tile + 2, 3, 2 * Block
	rnd := rand.New(rand.NewPCG(1, 3))
	dst, intact := guarded[T](rnd, rows, cols)
	x, _ := guarded[T](rnd, depth, rows)
	w, _ := guarded[T](rnd, depth, cols)
	ProductT(dst, x, w, false)
	ProductT(dst, x, w, true)
	rounding := math.Ldexp(1, -6*sizeOf[T]()+4) // over that of a few terms
	for i := range rows {
		for j, got := range dst.Row(i) {
			var want, size float64
			for k := range depth {
				term := 2 * float64(x.Row(k)[i]) * float64(w.Row(k)[j])
				want, size = want+term, size+math.Abs(term)
			}
			if !(math.Abs(float64(got)-want) <= rounding*size) || !intact() {
				t.Fatalf("element %d, %d is %g, want %g, or it wrote outside dst", i, j, got, want)
			}
		}
	}
}

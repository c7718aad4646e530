package simd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

// everywhere runs a test in both precisions on each instruction set.
func everywhere(t *testing.T, f64, f32 func(*testing.T)) {
	defer func(was *isa) { active = was }(active)
	for _, name := range []string{"AVX-512", "AVX2", "NEON", "portable"} {
		t.Run(name, func(t *testing.T) {
			i := slices.IndexFunc(supported(), func(s *isa) bool { return s.name == name })
			if i < 0 {
				t.Skip("not on this CPU or in this build")
			}
			active = supported()[i]
			t.Run("float64", f64)
			t.Run("float32", f32)
		})
	}
}

// TestExpectedInstructionSet lets CI prove that it ran what it meant to.
func TestExpectedInstructionSet(t *testing.T) {
	want := os.Getenv("RFF_EXPECT_ISA")
	if want == "" {
		t.Skip("RFF_EXPECT_ISA is not set")
	}
	if Name() != want {
		t.Fatalf("running on %s, want %s", Name(), want)
	}
}

func epsilon[T Float]() float64 {
	if sizeOf[T]() == 4 {
		return 0x1p-24
	}
	return 0x1p-53
}

const sentinel = -777

// guarded returns a random strided view in the middle of a buffer of sentinels.
func guarded[T Float](rnd *rand.Rand, rows, cols int) (m Matrix[T], intact func() bool) {
	stride, before := cols+rnd.IntN(4), 1+rnd.IntN(70)
	buf := slices.Repeat([]T{sentinel}, before+rows*stride+300)
	m = Matrix[T]{rows, cols, stride, buf[before:][:(rows-1)*stride+cols]}
	for i := range rows {
		for j := range cols {
			m.Row(i)[j] = T(rnd.NormFloat64())
		}
	}
	return m, func() bool {
		for i, v := range buf {
			i -= before
			if inside := i >= 0 && i/stride < rows && i%stride < cols; !inside && v != sentinel {
				return false
			}
		}
		return true
	}
}

// scalar is the definition of each Op at scale 1/2.
func scalar(op Op, sum, old float64) []float64 {
	sin, cos := math.Sincos(2 * math.Pi * math.Remainder(sum, 1))
	step := 0.0
	if sum > 0 {
		step = 0.5
	}
	return [][]float64{
		Cos: {cos / 2}, CosSin: {cos / 2, sin / 2}, ReLU: {max(sum, 0) / 2}, Step: {step},
		Accumulate: {old + sum}, Identity: {sum}, ScaledErf: {math.Erf(sum) / 2}, ScaledTanh: {math.Tanh(sum) / 2},
	}[op]
}

// agree checks one sum's outputs, given a bound on the rounding of the sum.
func agree[T Float](t *testing.T, op Op, got, old []T, j int, sum, rounding float64) {
	t.Helper()
	if op == Step && math.Abs(sum) <= rounding {
		return
	}
	for c, want := range scalar(op, sum, float64(old[j])) {
		v := float64(got[j*op.Width()+c])
		if !(math.Abs(v-want) <= math.Pi*rounding+8*epsilon[T]()*max(1, math.Abs(want))) {
			t.Fatalf("op %d, column %d of %d: got %v, want %v", op, j, len(got)/op.Width(), v, want)
		}
	}
}

func TestMul(t *testing.T) { everywhere(t, testMul[float64], testMul[float32]) }

func testMul[T Float](t *testing.T) {
	if !Available() {
		t.Skip("the multiply has no portable version")
	}
	rnd := rand.New(rand.NewPCG(1, 2))
	var p Packed[T]
	trials, deep := 150, 6
	if testing.Short() {
		trials, deep = 24, 1
	}
	for trial := range trials {
		op := Op(trial % int(ScaledTanh+1))
		rows, k, n := 1+rnd.IntN(15), 1+rnd.IntN(13), 1+rnd.IntN(300)
		if trial < deep {
			rows, k, n = 9-trial, 1022+trial, 170 // several blocks of w
		}
		x, _ := guarded[T](rnd, rows, k)
		w, _ := guarded[float64](rnd, k, n)
		dst, intact := guarded[T](rnd, rows, n*op.Width())
		old := dst
		old.Data = slices.Clone(dst.Data)
		bias, _ := guarded[T](rnd, 1, n)

		p.Reset(k, n)
		cut, scale := min(n, Align), []float64{0.25, 1}[rnd.IntN(2)] // at 1, Fill only copies
		src, transposed := w, rnd.IntN(3) == 0
		if transposed {
			src = Matrix[float64]{n, k, k, make([]float64, n*k)}
			Transpose(src, w, 1)
		}
		p.Fill(src, transposed, scale, 0, cut)
		if cut < n {
			p.Fill(src, transposed, scale, cut, n)
		}
		p.SetBias(bias.Data)
		q := &p
		if rnd.IntN(3) == 0 {
			q = p.WithoutBias()
			clear(bias.Data)
		}
		act := NewActivation[T](op, 0.5)
		q.Mul(dst, x, 0, cut, act)
		if cut < n {
			q.Mul(dst, x, cut, n, act)
		}
		if !intact() {
			t.Fatalf("%dx%dx%d, op %d: wrote outside dst", rows, k, n, op)
		}

		for i := range rows {
			for j := range n {
				sum := float64(bias.Data[j])
				size := math.Abs(sum)
				for c, v := range x.Row(i) {
					term := float64(v) * w.Row(c)[j] * scale
					sum, size = sum+term, size+math.Abs(term)
				}
				agree(t, op, dst.Row(i), old.Row(i), j, sum, 4*math.Sqrt(float64(min(k, 16)))*size*epsilon[T]())
			}
			alone := old.Slice(i, i+1, 0, old.Cols)
			q.Mul(alone, x.Slice(i, i+1, 0, k), 0, n, act)
			if !slices.Equal(alone.Row(0), dst.Row(i)) {
				t.Fatalf("%dx%dx%d, op %d: row %d differs on its own", rows, k, n, op, i)
			}
		}
	}
}

func TestStreamingChangesNoBits(t *testing.T) {
	everywhere(t, testStreaming[float64], testStreaming[float32])
}

func testStreaming[T Float](t *testing.T) {
	if !Available() {
		t.Skip("the multiply has no portable version")
	}
	const rows, k, n = 13, 3, 200
	rnd := rand.New(rand.NewPCG(9, 9))
	x, _ := guarded[T](rnd, rows, k)
	w, _ := guarded[float64](rnd, k, n)
	var p Packed[T]
	p.Reset(k, n)
	p.Fill(w, false, 1, 0, n)
	for _, op := range []Op{Cos, CosSin} {
		for _, layout := range [][2]int{{0, 512}, {1, 512}, {0, 513}} { // only the first is aligned
			var outputs [2][]T
			for i := range outputs {
				act := NewActivation[T](op, 1)
				act.Stream, outputs[i] = i == 1, Aligned[T](rows*520)
				p.Mul(Matrix[T]{rows, n * op.Width(), layout[1], outputs[i][layout[0]:]}, x, 0, n, act)
			}
			if !slices.Equal(outputs[0], outputs[1]) {
				t.Errorf("op %d, offset and stride %v: streaming changes the output", op, layout)
			}
		}
	}
}

func TestMulSparse(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		if !Available() {
			t.Skip("the multiply has no portable version")
		}
		rnd := rand.New(rand.NewPCG(4, 4))
		for trial := range 60 {
			op, rows, k, n := []Op{Cos, CosSin, ReLU, ScaledErf}[trial%4], 1+rnd.IntN(4), 1+rnd.IntN(9), 1+rnd.IntN(200)
			x, _ := guarded[float64](rnd, rows, k)
			w, _ := guarded[float64](rnd, k, n)
			entries := make([][]Entry, rows)
			for i := range rows {
				for j, v := range x.Row(i) {
					x.Row(i)[j] = max(v, 0)
					if v > 0 {
						entries[i] = append(entries[i], Entry{j, v})
					}
				}
			}
			var p Packed[float64]
			p.Reset(k, n)
			p.Fill(w, false, 1, 0, n)
			p.SetBias(w.Row(0))
			want, _ := guarded[float64](rnd, rows, n*op.Width())
			got, intact := guarded[float64](rnd, rows, n*op.Width())
			p.Mul(want, x, 0, n, NewActivation[float64](op, 1))
			MulSparse(&p, got, func(i int) []Entry { return entries[i] }, NewActivation[float64](op, 1))
			for i := range rows {
				if !slices.Equal(got.Row(i), want.Row(i)) || !intact() {
					t.Fatalf("%dx%dx%d, op %d: row %d differs from the dense one, or dst was overrun", rows, k, n, op, i)
				}
			}
		}
	}, func(t *testing.T) { t.Skip("sparse matrices hold float64") })
}

func TestApply(t *testing.T) { everywhere(t, testApply[float64], testApply[float32]) }

func testApply[T Float](t *testing.T) {
	rnd := rand.New(rand.NewPCG(3, 4))
	for trial := range 120 {
		op, n := Op(trial%int(ScaledTanh+1)), 1+rnd.IntN(400)
		in, _ := guarded[T](rnd, 3, n)
		x, gain, bias := in.Row(0), in.Row(1), in.Row(2)
		if rnd.IntN(2) == 0 {
			gain = nil
		}
		if rnd.IntN(2) == 0 {
			bias = nil
		}
		dst, intact := guarded[T](rnd, 1, n*op.Width())
		old := slices.Clone(dst.Data)
		NewActivation[T](op, 0.5).Apply(dst.Data, x, gain, bias)
		if !intact() {
			t.Fatalf("n = %d, op %d: wrote outside dst", n, op)
		}
		for j := range n {
			sum, shift := float64(x[j]), 0.0
			if gain != nil {
				sum *= float64(gain[j])
			}
			if bias != nil {
				shift = float64(bias[j])
			}
			agree(t, op, dst.Data, old, j, sum+shift, 4*(math.Abs(sum)+math.Abs(shift))*epsilon[T]())
		}
	}
}

func TestCosineAccuracy(t *testing.T) {
	everywhere(t, func(t *testing.T) { testCosine[float64](t, 1e-15) }, func(t *testing.T) { testCosine[float32](t, 3e-7) })
}

func testCosine[T Float](t *testing.T, tolerance float64) {
	rnd := rand.New(rand.NewPCG(5, 6))
	turns := []T{0, 0.25, -0.25, 0.5, -0.5, 1.5, 1e-30, 1 << 22, 1<<22 + 0.5, 1 << 60, -1e38}
	for i := range 30000 {
		turns = append(turns, T(math.Ldexp(rnd.NormFloat64(), i%3*5)))
	}
	cos, both := make([]T, len(turns)), make([]T, 2*len(turns))
	NewActivation[T](Cos, 1).Apply(cos, turns, nil, nil)
	NewActivation[T](CosSin, 1).Apply(both, turns, nil, nil)
	worst := 0.0
	for i, v := range turns {
		s, c := math.Sincos(2 * math.Pi * math.Remainder(float64(v), 1))
		worst = max(worst, math.Abs(float64(cos[i])-c), math.Abs(float64(both[2*i])-c), math.Abs(float64(both[2*i+1])-s))
	}
	if !(worst <= tolerance) {
		t.Errorf("worst error %g, want at most %g", worst, tolerance)
	}
}

// Callers learn from a NaN that a phase has overflowed.
func TestCosineOfInfinityIsNaN(t *testing.T) {
	everywhere(t, testCosineOfInfinity[float64], testCosineOfInfinity[float32])
}

func testCosineOfInfinity[T Float](t *testing.T) {
	turns := slices.Repeat([]T{T(math.Inf(1)), T(math.Inf(-1)), T(math.NaN())}, 100)
	for _, op := range []Op{Cos, CosSin} {
		dst := make([]T, len(turns)*op.Width())
		NewActivation[T](op, 1).Apply(dst, turns, nil, nil)
		if j := slices.IndexFunc(dst, func(v T) bool { return !math.IsNaN(float64(v)) }); j >= 0 {
			t.Errorf("op %d of %v is %v", op, turns[j/op.Width()], dst[j])
		}
	}
}

// BenchmarkMul times the bare routine on each instruction set.
func BenchmarkMul(b *testing.B) {
	defer func(was *isa) { active = was }(active)
	for _, active = range supported() {
		for _, s := range [][3]int{{96, 8, 1024}, {20000, 8, 1024}, {10000, 64, 2048}, {1008, 784, 4096}, {1, 64, 1024}} {
			name := fmt.Sprintf("%s/%dx%dx%d/", active.name, s[0], s[1], s[2])
			b.Run(name+"float64", func(b *testing.B) { benchmarkMul[float64](b, s[0], s[1], s[2]) })
			b.Run(name+"float32", func(b *testing.B) { benchmarkMul[float32](b, s[0], s[1], s[2]) })
		}
	}
}

func benchmarkMul[T Float](b *testing.B, rows, k, n int) {
	if !Available() {
		b.Skip("the multiply has no portable version")
	}
	rnd := rand.New(rand.NewPCG(1, 2))
	x, _ := guarded[T](rnd, rows, k)
	w, _ := guarded[float64](rnd, k, n)
	dst := Matrix[T]{rows, n, n, Aligned[T](rows * n)}
	var p Packed[T]
	p.Reset(k, n)
	p.Fill(w, false, 1, 0, n)
	act := NewActivation[T](Cos, 1)
	act.Stream = rows > 1000
	p.Mul(dst, x, 0, n, act)
	for b.Loop() {
		for i := 0; i < rows; i += 336 {
			end := min(rows, i+336)
			p.Mul(dst.Slice(i, end, 0, n), x.Slice(i, end, 0, k), 0, n, act)
		}
	}
	terms := 9
	if sizeOf[T]() == 4 {
		terms = 6
	}
	b.ReportMetric(2*float64(rows)*float64(n)*float64(k+terms)*float64(b.N)/float64(b.Elapsed()), "GFLOP/s")
}

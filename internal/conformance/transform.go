package conformance

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/testkit"
)

func (s *suite) zeroValue(t *testing.T, zero libraryMap) {
	if zero.InputDim() != 0 || zero.OutputDim() != 0 || zero.String() == "" {
		t.Errorf("%q has %d inputs and %d outputs", zero, zero.InputDim(), zero.OutputDim())
	}
	testkit.Is(t, testkit.Err(zero.Transform(nil, s.x)), rff.ErrParameter)
	testkit.Is(t, testkit.Err(zero.TransformRow(nil, s.x.RawRowView(0))), rff.ErrParameter)
	testkit.Is(t, testkit.Err(zero.MarshalBinary()), rff.ErrParameter)
	if m, ok := zero.(differentiable); ok {
		testkit.Is(t, testkit.Err(m.Jacobian(nil, s.x.RawRowView(0))), rff.ErrParameter)
	}
}

func (s *suite) shapes(t *testing.T) {
	for _, x := range []mat.Matrix{nil, (*mat.Dense)(nil), new(mat.Dense), mat.NewDense(2, s.d+1, nil), s.x.Slice(0, 0, 0, s.d)} {
		testkit.Is(t, testkit.Err(s.m.Transform(nil, x)), rff.ErrShape)
	}
	for _, dst := range []*mat.Dense{mat.NewDense(s.n+1, s.f, nil), mat.NewDense(s.n, s.f+1, nil)} {
		testkit.Is(t, testkit.Err(s.m.Transform(dst, s.x)), rff.ErrShape, "dst")
	}
	for _, x := range [][]float64{nil, make([]float64, s.d-1), make([]float64, s.d+1)} {
		testkit.Is(t, testkit.Err(s.m.TransformRow(nil, x)), rff.ErrShape)
	}
	for _, dst := range [][]float64{make([]float64, s.f-1), make([]float64, s.f+1)} {
		testkit.Is(t, testkit.Err(s.m.TransformRow(dst, s.x.RawRowView(0))), rff.ErrShape, "dst")
	}
}

func (s *suite) destinations(t *testing.T) {
	view, checkFrame := framed(s.n, s.f)
	for name, dst := range map[string]*mat.Dense{"empty": new(mat.Dense), "used": filled(s.n, s.f, math.NaN()), "a view": view} {
		if got := testkit.Must(s.m.Transform(dst, s.x)); got != dst || !mat.Equal(dst, s.z) {
			t.Errorf("a dst that is %s is not returned with the same bits", name)
		}
	}
	checkFrame(t)

	// The columns of one matrix may hold both x and its features, but may not be shared.
	both := mat.NewDense(s.n, s.d+s.f, nil)
	x := both.Slice(0, s.n, 0, s.d).(*mat.Dense)
	x.Copy(s.x)
	s.same(t, "a dst beside x", testkit.Must(s.m.Transform(both.Slice(0, s.n, s.d, s.d+s.f).(*mat.Dense), x)), s.z)
	shared := both.Slice(0, s.n, s.d-1, s.d-1+s.f).(*mat.Dense)
	testkit.Is(t, testkit.Err(s.m.Transform(shared, x)), rff.ErrParameter, "overlaps")
	testkit.Is(t, testkit.Err(s.m.TransformRow(shared.RawRowView(0), x.RawRowView(0))), rff.ErrParameter, "overlaps")
}

func (s *suite) forms(t *testing.T) {
	// The rows get zeros, one of them nothing else, and values that float32 holds.
	x := s.long()
	n, _ := x.Dims()
	narrow := blas32.General{Rows: n, Cols: s.d, Stride: s.d, Data: make([]float32, n*s.d)}
	x.Apply(func(i, j int, v float64) float64 {
		if i != 5 && (i+j)%3 != 0 {
			narrow.Data[i*s.d+j] = float32(v)
		}
		return float64(narrow.Data[i*s.d+j])
	}, x)
	want := testkit.Must(s.m.Transform(nil, x))

	forms := testkit.Forms(x)
	forms["float32"] = rff.Float32(narrow)
	for name, form := range forms {
		s.same(t, name, testkit.Must(s.m.Transform(filled(n, s.f, math.NaN()), form)), want)
	}
	for _, i := range []int{1, 5} {
		for name, form := range testkit.Forms(testkit.Dense(x.RawRowView(i))) {
			s.same(t, "one row, "+name, testkit.Must(s.m.Transform(filled(1, s.f, math.NaN()), form)), want.RowView(i).T())
		}
	}
	s.same(t, "a transposed vector", testkit.Must(s.m.Transform(nil, x.RowView(1).T())), want.RowView(1).T())
}

func (s *suite) badInput(t *testing.T) {
	const row = 1050
	x, col := s.long(), s.d-1
	for _, v := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		x.Set(row, col, v)
		check := func(z []float64, err error, row int) {
			t.Helper()
			if !math.IsNaN(v) || !s.is(TakesNaN) {
				testkit.Is(t, err, rff.ErrNonFinite, fmt.Sprintf("row %d, column %d", row, col))
				return
			}
			testkit.Finite(t, z, err)
			if err != nil {
				t.Errorf("NaN is refused: %v", err)
			}
		}
		for _, form := range testkit.Forms(x) {
			dst := mat.NewDense(x.RawMatrix().Rows, s.f, nil)
			check(dst.RawRowView(row), testkit.Err(s.m.Transform(dst, form)), row)
		}
		z, err := s.m.TransformRow(nil, x.RawRowView(row))
		check(z, err, 0)
	}

	for _, v := range []float64{math.MaxFloat64, -1e300, 1e155, 1e19, math.SmallestNonzeroFloat64} {
		extreme := filled(2, s.d, v)
		z, errRow := s.m.TransformRow(nil, extreme.RawRowView(0))
		testkit.Finite(t, z, errRow)
		dst := mat.NewDense(2, s.f, nil)
		_, err := s.m.Transform(dst, extreme)
		testkit.Finite(t, dst.RawMatrix().Data, err)
		if err != nil || errRow != nil {
			testkit.Is(t, err, rff.ErrNonFinite)
			testkit.Is(t, errRow, rff.ErrNonFinite)
		} else if largest := floats.Norm(z, math.Inf(1)); maps.Of(s.m).Bounded && largest > 1e100 {
			t.Errorf("a Bounded map gives %g at %g", largest, v)
		}
	}
	s.same(t, "the features after errors", testkit.Must(s.m.Transform(nil, s.x)), s.z)
}

// rows requires that a row's features do not depend on its batch.
func (s *suite) rows(t *testing.T) {
	got := filled(s.n, s.f, math.NaN())
	for i := range s.n {
		if z := testkit.Must(s.m.TransformRow(got.RawRowView(i), s.x.RawRowView(i))); &z[0] != &got.RawRowView(i)[0] {
			t.Fatal("TransformRow does not return its dst")
		}
	}
	s.same(t, "TransformRow", got, s.z)
	s.same(t, "TransformRow with a nil dst", testkit.Dense(testkit.Must(s.m.TransformRow(nil, s.x.RawRowView(3)))), s.z.RowView(3).T())
	for _, rows := range []int{1, 2, 7, 13} {
		s.same(t, "a batch", testkit.Must(s.m.Transform(nil, s.x.Slice(2, 2+rows, 0, s.d))), s.z.Slice(2, 2+rows, 0, s.f))
	}
	long := testkit.Must(s.m.Transform(nil, s.long()))
	for i := range long.RawMatrix().Rows {
		if !floats.EqualApprox(long.RawRowView(i), s.z.RawRowView(i%s.n), 1e-10*s.size) {
			t.Fatalf("row %d of a long batch differs", i)
		}
	}
}

func (s *suite) allocation(t *testing.T) {
	testkit.SkipUnderRace(t)
	if !maps.Of(s.m).Concurrent {
		t.Skip("the map calls a user's code")
	}
	dst, x := make([]float64, s.f), s.x.RawRowView(1)
	noAllocation(t, "TransformRow", func() error { return testkit.Err(s.m.TransformRow(dst, x)) })
}

func noAllocation(t *testing.T, what string, call func() error) {
	t.Helper()
	if allocs := testing.AllocsPerRun(20, func() { testkit.Must(0, call()) }); allocs != 0 {
		t.Errorf("%s allocates %v times", what, allocs)
	}
}

func (s *suite) workers(t *testing.T) {
	x := s.long()
	want := testkit.Must(s.withWorkers(1).Transform(nil, x))
	for _, n := range []int{-1, 0, 2, 7} {
		m := s.withWorkers(n)
		if !mat.Equal(testkit.Must(m.Transform(nil, x)), want) || m.String() != s.m.String() || !maps.Equal(m, s.m) {
			t.Errorf("with %d workers it is another map", n)
		}
		if got := maps.Of(m).Workers; max(got, 0) != max(n, 0) {
			t.Errorf("with %d workers its Traits say %d, which its models would follow", n, got)
		}
	}
	if !maps.Of(s.m).Concurrent {
		return
	}
	row := testkit.Must(s.m.TransformRow(nil, x.RawRowView(1)))
	var wg sync.WaitGroup
	for range 3 {
		wg.Add(1)
		go func() {
			defer wg.Done()
			if !slices.Equal(testkit.Must(s.m.TransformRow(nil, x.RawRowView(1))), row) || !mat.Equal(testkit.Must(s.m.Transform(nil, x)), want) {
				t.Error("concurrent calls give other bits")
			}
		}()
	}
	wg.Wait()
}

// jacobian compares with central differences, between the rows, since a fitted map may have kinks at them.
func (s *suite) jacobian(t *testing.T) {
	m, ok := s.m.(differentiable)
	if ok && s.is(NoJacobian) {
		testkit.Is(t, testkit.Err(m.Jacobian(nil, s.x.RawRowView(0))), rff.ErrUnsupported)
	}
	if s.is(NoJacobian) {
		return
	}
	if !ok {
		t.Fatal("the map has no Jacobian method")
	}
	for i := range 3 {
		x := s.between(i)
		want := mat.NewDense(s.f, s.d, nil)
		for j := range s.d {
			column := mat.Col(nil, j, s.x)
			step := 1e-6 * max(floats.Max(column)-floats.Min(column), 1e-3)
			above, below := slices.Clone(x), slices.Clone(x)
			above[j], below[j] = x[j]+step, x[j]-step
			rise := testkit.Must(s.m.TransformRow(nil, above))
			floats.Sub(rise, testkit.Must(s.m.TransformRow(nil, below)))
			want.SetCol(j, floats.ScaleTo(rise, 1/(above[j]-below[j]), rise))
		}
		view, checkFrame := framed(s.f, s.d)
		for _, dst := range []*mat.Dense{nil, new(mat.Dense), view} {
			got := testkit.Must(m.Jacobian(dst, x))
			if dst != nil && got != dst {
				t.Error("Jacobian does not return its dst")
			}
			testkit.Close(t, "the Jacobian", got, want, 1e-6*max(s.size, mat.Max(want), -mat.Min(want)))
		}
		checkFrame(t)
	}

	x := s.between(0)
	testkit.Is(t, testkit.Err(m.Jacobian(nil, x[1:])), rff.ErrShape)
	testkit.Is(t, testkit.Err(m.Jacobian(mat.NewDense(s.f+1, s.d, nil), x)), rff.ErrShape, "dst")
	shared := mat.NewDense(s.f, s.d, nil)
	shared.SetRow(0, x)
	testkit.Is(t, testkit.Err(m.Jacobian(shared, shared.RawRowView(0))), rff.ErrParameter, "overlaps")
	x[0] = math.Inf(1)
	testkit.Is(t, testkit.Err(m.Jacobian(nil, x)), rff.ErrNonFinite, "column 0")
}

// between returns a point among the rows from i on that is none of them.
func (s *suite) between(i int) []float64 {
	x := make([]float64, s.d)
	var total float64
	for k := range 16 {
		weight := math.Exp(-float64(k) / 2)
		floats.AddScaled(x, weight, s.x.RawRowView(i+k))
		total += weight
	}
	return floats.ScaleTo(x, 1/total, x)
}

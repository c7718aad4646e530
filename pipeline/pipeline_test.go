package pipeline_test

import (
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/neural"
	"github.com/rff/rff/pipeline"
)

func fourier(d, frequencies int, seed uint64) *rff.FeatureMap {
	return testkit.Must(rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 2}, InputDim: d, NumFrequencies: frequencies, Seed: seed}))
}

func network(g neural.Activation, d, width int) *neural.Map {
	return testkit.Must(neural.New(neural.Config{Activation: g, InputDim: d, Width: width, WeightStd: 0.5, BiasStd: 1}))
}

// mix is a dense Linear from d columns to out.
func mix(d, out int) *pipeline.Map {
	return testkit.Must(pipeline.Linear(testkit.Normal(7, out, d), testkit.Normal(8, 1, out).RawRowView(0)))
}

// pick is a Linear that takes the given columns of d.
func pick(d int, columns ...int) *pipeline.Map {
	a := mat.NewDense(len(columns), d, nil)
	for i, j := range columns {
		a.Set(i, j, 1)
	}
	return testkit.Must(pipeline.Linear(a, nil))
}

func chain(parts ...rff.Transformer) *pipeline.Map { return testkit.Must(pipeline.Chain(parts...)) }

func concat(weights []float64, parts ...rff.Transformer) *pipeline.Map {
	return testkit.Must(pipeline.Concat(parts, weights))
}

func features(m rff.Transformer, x mat.Matrix) *mat.Dense { return testkit.Must(m.Transform(nil, x)) }

func gram(z *mat.Dense) *mat.Dense {
	var k mat.Dense
	k.Mul(z, z.T())
	return &k
}

// own is a user's map that passes x on, with 0 for NaN, and records how it was called.
type own struct {
	d                int
	running, overlap atomic.Int32
	sawDense         bool
	mostRows         int
}

func (o *own) InputDim() int  { return o.d }
func (o *own) OutputDim() int { return o.d }

func (o *own) Transform(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	if o.running.Add(1) > 1 {
		o.overlap.Add(1)
	}
	defer o.running.Add(-1)
	n, _ := x.Dims()
	_, sparse := x.(mat.RowNonZeroDoer)
	o.sawDense, o.mostRows = o.sawDense || !sparse, max(o.mostRows, n)
	data := dst.RawMatrix().Data // as if dst were contiguous
	for i := range n * o.d {
		if data[i] = x.At(i/o.d, i%o.d); math.IsNaN(data[i]) {
			data[i] = 0
		}
	}
	return dst, nil
}

func TestLinearFormula(t *testing.T) {
	mostlyZeros := mat.NewDense(20, 30, nil)
	for i := range 19 {
		mostlyZeros.Set(i, i*i%30, float64(i)-4.5)
	}
	mostlyZeros.Set(3, 29, 2)
	x, b := testkit.Normal(1, 9, 30), testkit.Normal(2, 1, 20).RawRowView(0)
	for _, a := range []*mat.Dense{testkit.Normal(3, 20, 30), mostlyZeros, mat.NewDense(20, 30, nil)} {
		var want mat.Dense
		want.Mul(x, a.T())
		want.Apply(func(_, j int, v float64) float64 { return v + b[j] }, &want)
		first := testkit.Must(pipeline.Linear(a, b))
		for name, form := range testkit.Forms(a) {
			m := testkit.Must(pipeline.Linear(form, b))
			testkit.Close(t, name, features(m, x), &want, 1e-13)
			testkit.Close(t, name, testkit.Must(m.Jacobian(nil, x.RawRowView(0))), a, 0)
			if !maps.Equal(m, first) {
				t.Errorf("a as %s gives another map", name)
			}
		}
	}
}

func TestLinearCopiesItsArguments(t *testing.T) {
	a, b := testkit.Dense([]float64{1, 2}), []float64{3}
	m := testkit.Must(pipeline.Linear(a, b))
	a.Set(0, 0, 9)
	b[0] = 9
	testkit.Near(t, "Ax + b", testkit.Must(m.TransformRow(nil, []float64{1, 1}))[0], 6, 0)
}

func TestChainAgreesWithItsPartsInTurn(t *testing.T) {
	a, b, c := mix(4, 3), fourier(3, 5, 1), network(neural.Tanh, 10, 7)
	x := testkit.Normal(1, 700, 4)
	want := features(c, features(b, features(a, x)))
	for _, m := range []*pipeline.Map{chain(a, b, c), chain(chain(a, b), c), chain(a, chain(chain(b), c))} {
		testkit.Close(t, m.String(), features(m, x), want, 1e-14)
	}
}

func TestConcatKernelFormula(t *testing.T) {
	parts := []rff.Transformer{fourier(3, 5, 1), mix(3, 2), network(neural.ReLU, 3, 4), fourier(3, 2, 2)}
	x := testkit.Normal(1, 12, 3)
	for _, weights := range [][]float64{nil, {2000, 7, 0.25, 0}} {
		want := mat.NewDense(12, 12, nil)
		for i, part := range parts {
			k := gram(features(part, x))
			if weights != nil {
				k.Scale(weights[i], k)
			}
			want.Add(want, k)
		}
		testkit.Close(t, "the kernel", gram(features(concat(weights, parts...), x)), want, 1e-11)
	}
}

func TestPartsAndString(t *testing.T) {
	a, b := fourier(3, 2, 1), mix(3, 2)
	given, weights := []rff.Transformer{a, b}, []float64{2000, 1}
	inner := testkit.Must(pipeline.Concat(given, weights))
	given[0], weights[0], inner.Parts()[1] = nil, 5, nil
	if got := inner.WithWorkers(3).Parts(); !slices.Equal(got, []rff.Transformer{a, b}) || b.Parts() != nil {
		t.Errorf("the parts are %v, and of a Linear %v", got, b.Parts())
	}
	want := "Chain(*pipeline_test.own, Concat(2000 * " + a.String() + ", Linear(d=3, F=2)))"
	if got := chain(&own{d: 3}, inner).String(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBadArguments(t *testing.T) {
	a, nan := fourier(3, 2, 1), math.NaN()
	two := []rff.Transformer{a, a}
	testkit.Is(t, testkit.Err(pipeline.Chain()), rff.ErrParameter, "number of maps")
	testkit.Is(t, testkit.Err(pipeline.Concat(nil, nil)), rff.ErrParameter, "number of maps")
	for _, missing := range []rff.Transformer{nil, (*rff.FeatureMap)(nil), new(pipeline.Map), (*pipeline.Map)(nil), &own{}} {
		testkit.Is(t, testkit.Err(pipeline.Chain(a, missing)), rff.ErrParameter, "part 1")
		testkit.Is(t, testkit.Err(pipeline.Concat([]rff.Transformer{missing}, nil)), rff.ErrParameter, "part 0")
	}
	for _, sentinel := range []error{rff.ErrParameter, rff.ErrShape} {
		testkit.Is(t, testkit.Err(pipeline.Chain(a, a)), sentinel, "part 1", "takes 3", "gives 4")
		testkit.Is(t, testkit.Err(pipeline.Concat([]rff.Transformer{a, mix(2, 2)}, nil)), sentinel, "part 1")
		testkit.Is(t, testkit.Err(pipeline.Concat(two, []float64{1})), sentinel, "weights")
		testkit.Is(t, testkit.Err(pipeline.Linear(nil, nil)), sentinel, "a is nil")
		testkit.Is(t, testkit.Err(pipeline.Linear(testkit.Normal(1, 2, 3), make([]float64, 3))), sentinel, "b has length 3")
	}
	for _, w := range []float64{-1, nan, math.Inf(1)} {
		testkit.Is(t, testkit.Err(pipeline.Concat(two, []float64{1, w})), rff.ErrParameter, "weights[1]")
	}
	testkit.Is(t, testkit.Err(pipeline.Concat(two, []float64{0, 0})), rff.ErrParameter, "all 0")
	testkit.Is(t, testkit.Err(pipeline.Linear(new(mat.Dense), nil)), rff.ErrShape)
	testkit.Is(t, testkit.Err(pipeline.Linear(testkit.Normal(1, 1, 3), []float64{nan})), rff.ErrNonFinite, "b is NaN")
	for _, form := range testkit.Forms(testkit.Dense([]float64{1, 2}, []float64{nan, 3})) {
		testkit.Is(t, testkit.Err(pipeline.Linear(form, nil)), rff.ErrNonFinite, "a is NaN at row 1, column 0")
	}
}

func TestLimits(t *testing.T) {
	// grow applies step until that fails, and returns how often it did not.
	grow := func(step func(m *pipeline.Map) (*pipeline.Map, error)) (steps int) {
		for m := mix(2, 2); ; steps++ {
			next, err := step(m)
			if err != nil {
				testkit.Is(t, err, rff.ErrTooLarge)
				if loaded := testkit.Must(pipeline.Load(testkit.Must(m.MarshalBinary()))); !maps.Equal(m, loaded) {
					t.Error("a pipeline at the limit does not load as itself")
				}
				return steps
			}
			m = next
		}
	}
	if got := grow(func(m *pipeline.Map) (*pipeline.Map, error) { return pipeline.Chain(m) }); got != 32 {
		t.Errorf("pipelines nest %d deep, want 32", got)
	}
	if got := grow(func(m *pipeline.Map) (*pipeline.Map, error) { return pipeline.Chain(m, m) }); got != 11 {
		t.Errorf("Chain(m, m) nests %d deep, want 11, which is 4094 parts", got)
	}
	wide := &own{d: 1 << 24}
	testkit.Is(t, testkit.Err(pipeline.Concat(slices.Repeat([]rff.Transformer{wide}, 200), nil)), rff.ErrTooLarge, "outputs")
}

func TestErrorsNameThePartAndTheRow(t *testing.T) {
	x := testkit.Normal(1, 800, 2)
	x.Set(700, 1, 1e200)
	huge := concat([]float64{1, 1e300}, fourier(2, 1, 1), pick(2, 1))
	for name, form := range testkit.Forms(x) {
		t.Run(name, func(t *testing.T) {
			m := chain(pick(2, 0, 1), pick(2, 1, 0), fourier(2, 4, 1))
			testkit.Is(t, testkit.Err(m.Transform(nil, form)), rff.ErrNonFinite, "output of part 1 of the Chain", "row 700, column 0")
			testkit.Is(t, testkit.Err(huge.Transform(nil, form)), rff.ErrNonFinite, ": x is", "row 700, column 1")
			m = concat([]float64{1, 1e300}, pick(2, 0), pick(2, 1))
			testkit.Is(t, testkit.Err(m.Transform(nil, form)), rff.ErrNonFinite, "weighted output", "row 700, column 1")
		})
	}
	overflows := testkit.Must(pipeline.Linear(testkit.Dense([]float64{1}), []float64{math.MaxFloat64}))
	testkit.Is(t, testkit.Err(overflows.TransformRow(nil, []float64{1e300})), rff.ErrNonFinite, "Ax + b")
}

func TestYourOwnPart(t *testing.T) {
	user, next := &own{d: 3}, fourier(3, 8, 1)
	m := concat([]float64{1, 4, 1}, chain(user, next), user, user).WithWorkers(4)
	x := testkit.Normal(1, 3000, 3)
	x.Set(2000, 1, 0)
	var want, pair, twice mat.Dense
	twice.Scale(2, x)
	pair.Augment(features(next, x), &twice)
	want.Augment(&pair, x)

	x.Set(2000, 1, math.NaN())
	testkit.Close(t, "sparse", features(m, testkit.Forms(x)["by row"]), &want, 1e-14)
	if user.sawDense {
		t.Error("a sparse x did not stay sparse")
	}
	testkit.Close(t, "dense", features(m, x), &want, 1e-14)
	testkit.Close(t, "a row", testkit.Dense(testkit.Must(m.TransformRow(nil, x.RawRowView(2000)))), want.RowView(2000).T(), 1e-14)
	if user.overlap.Load() > 0 || user.mostRows > 400 {
		t.Errorf("%d calls overlapped, and the longest had %d rows", user.overlap.Load(), user.mostRows)
	}

	x.Set(2500, 2, math.Inf(1))
	testkit.Is(t, testkit.Err(m.Transform(nil, x)), rff.ErrNonFinite, "row 2500, column 2")
	testkit.Is(t, testkit.Err(m.MarshalBinary()), rff.ErrUnsupported, "own")
	testkit.Is(t, testkit.Err(m.Jacobian(nil, x.RawRowView(0))), rff.ErrUnsupported, "own")
}

// failing is a user's map that returns err, or else features of the wrong shape.
type failing struct {
	rff.Transformer
	err error
}

func (f failing) Transform(*mat.Dense, mat.Matrix) (*mat.Dense, error) {
	return mat.NewDense(1, 1, nil), f.err
}

func TestYourOwnPartFails(t *testing.T) {
	x, mine := testkit.Normal(1, 5, 3), errors.New("mine")
	testkit.Is(t, testkit.Err(chain(mix(3, 3), failing{mix(3, 2), mine}).Transform(nil, x)), mine)
	testkit.Is(t, testkit.Err(concat(nil, failing{mix(3, 2), nil}).Transform(nil, x)), rff.ErrShape, "returned 1 x 1")
}

func TestEqual(t *testing.T) {
	build := func() []*pipeline.Map {
		a, b := fourier(2, 1, 1), fourier(2, 1, 2)
		return []*pipeline.Map{
			chain(a), chain(b), chain(a, b), chain(b, a), chain(a, b, b), concat(nil, a), concat([]float64{2}, a), concat(nil, a, b),
			mix(2, 2), pick(2, 0, 1), pick(2, 1, 0), pick(40, 0, 1), pick(40, 0, 2),
			testkit.Must(pipeline.Linear(mat.NewDiagDense(2, []float64{1, 1}), []float64{0, 1})),
		}
	}
	for i, m := range build() {
		for j, o := range build() {
			if got := maps.Equal(m, o.WithWorkers(2)); got != (i == j) {
				t.Errorf("Equal(%d: %v, %d: %v) is %v", i, m, j, o, got)
			}
		}
	}
	user := &own{d: 2}
	if !maps.Equal(concat(nil, user), concat([]float64{1}, user)) || maps.Equal(chain(user), chain(&own{d: 2})) {
		t.Error("pipelines on a user's part are equal just if it is the same value")
	}
}

func TestMemoryDoesNotGrowWithTheRows(t *testing.T) {
	testkit.SkipUnderRace(t)
	const n, hidden = 6000, 256
	m := concat([]float64{2, 3}, chain(fourier(2, hidden/2, 1), mix(hidden, 1)), pick(2, 0)).WithWorkers(1)
	x, dst := testkit.Normal(1, n, 2), mat.NewDense(n, 2, nil)
	if got := testkit.Allocated(func() { testkit.Must(m.Transform(dst, x)) }); got > n*hidden*8/8 {
		t.Errorf("allocated %d bytes, where all the rows between the parts are %d", got, n*hidden*8)
	}
}

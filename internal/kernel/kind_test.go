package kernel

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	kit "github.com/rff/rff/internal/testkit"
)

// example returns a valid tree on two columns. Each value of a kind without parts is 1.5.
func example(kind *Kind) Tree {
	switch kind {
	case Sum, Product:
		return Tree{Kind: kind, Parts: []Tree{unit, basic(Cauchy, 0, 2)}}
	case ARD:
		return ard(unit, 0.7, 2)
	}
	w := envelope.NewWriter(envelope.NystroemMap)
	w.Floats(slices.Repeat([]float64{1.5}, 10)...)
	t := Tree{Kind: kind}
	kind.fields.load(envelope.Open(w.Finish(), envelope.NystroemMap, true), &t, 2)
	return t
}

// A kind that is added to the table is checked here without a line of its own.
func TestEveryKindAgreesWithItsEval(t *testing.T) {
	if len(types.Kinds) < 10 {
		t.Fatalf("the table has %d kinds", len(types.Kinds))
	}
	x, y := []float64{0.4, -0.3}, []float64{-0.3, 0.55}
	for _, kind := range types.Kinds {
		own := example(kind)
		public := own.Kernel()
		if back := kit.Must(TreeOf(public)); !reflect.DeepEqual(back, own) {
			t.Errorf("%v comes back from its public type as %v", own, back)
		}
		for tree, want := range map[*Tree]float64{
			&own: public.Eval(x, y),
			{Kind: ARD, Values: []float64{2, 0.5}, Parts: []Tree{own}}: public.Eval([]float64{x[0] / 2, x[1] * 2}, []float64{y[0] / 2, y[1] * 2}),
		} {
			k := kit.Must(tree.Compile(2))
			kit.Near(t, k.String()+": Eval", k.Eval(x, y), want, 1e-14)

			filled := matrix.New(1, 1)
			kit.Must(0, k.Against(matrix.Shaped(1, 2, y)).Fill(filled, matrix.Shaped(1, 2, x)))
			kit.Near(t, k.String()+": its tile", filled.Data[0], want, 1e-14)

			gradient, differences := make([]float64, 2), make([]float64, 2)
			k.AddGradient(gradient, x, y, 3)
			addDifferences(k.function, differences, x, y, 3)
			kit.Close(t, k.String()+": its gradient", kit.Dense(gradient), kit.Dense(differences), 1e-5)

			const frequencies = 4000 // each has a variance of at most 1
			p := kit.Must(draw(request{*tree, Halton, 2, frequencies, false}, 1))
			kit.Near(t, k.String()+": its frequencies", estimate(p, x, y), want, 4/math.Sqrt(frequencies))

			w := envelope.NewWriter(envelope.NystroemMap)
			kit.Must(0, k.Save(w))
			w.Floats(y...)
			r := envelope.Open(w.Finish(), envelope.NystroemMap, true)
			if loaded := Load(r); loaded == nil || !loaded.Equal(k) {
				t.Errorf("%v loads as %v", k, loaded)
			}
		}
	}
}

func TestAKindThatIsIncompleteOrMisnumberedPanics(t *testing.T) {
	registered := types
	defer func() { types = registered }()
	incomplete := *Gaussian
	incomplete.number = firstExtension - 1
	incomplete.compile = nil
	for name, kind := range map[string]*Kind{"no compile": &incomplete, "a number that is taken": Gaussian} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("a kind with %s was registered", name)
				}
			}()
			RegisterTypes(Types{Kinds: []*Kind{kind}})
		}()
	}
}

func TestAUsersPartOfNoWeightIsNotSaved(t *testing.T) {
	k := kit.Must(Tree{Kind: Sum, Parts: []Tree{unit, sinc}, Values: []float64{1, 0}}.Compile(1))
	kit.Is(t, k.Save(envelope.NewWriter(envelope.NystroemMap)), errs.ErrUnsupported, "Sinc")
}

// The series is an inverse of the distribution function, so it must step from n to n+1 where the table does.
func TestHarmonicSeriesAgreesWithTheTable(t *testing.T) {
	const tolerance = 1e-8
	for _, sharpness := range []float64{seriesSharpness, 200, normalSharpness} {
		series := harmonics{sharpness: sharpness}
		for n, beyond := range harmonicTails(sharpness) {
			if beyond > 2*tolerance && (series.quantile(beyond+tolerance) < -float64(n) || series.quantile(beyond-tolerance) >= -float64(n)) {
				t.Fatalf("at sharpness %g the step after harmonic %d is not within %g of %g", sharpness, n, tolerance, beyond)
			}
		}
	}
}

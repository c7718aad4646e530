package kernel

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/project"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/internal/simd"
	kit "github.com/rff/rff/internal/testkit"
)

var (
	inf     = math.Inf(1)
	unit    = basic(Gaussian, 0, 1)
	sinc    = Tree{Kind: User, User: kit.Sinc{}}
	schemes = []Scheme{IID, Orthogonal, Halton, Hadamard}
)

func basic(kind *Kind, shape, lengthScale float64) Tree {
	return Tree{Kind: kind, Shape: shape, LengthScale: lengthScale}
}

func wave(frequencies ...float64) Tree   { return Tree{Kind: Cosine, Values: frequencies} }
func ard(k Tree, scales ...float64) Tree { return Tree{Kind: ARD, Values: scales, Parts: []Tree{k}} }
func sumOf(parts ...Tree) Tree           { return Tree{Kind: Sum, Parts: parts} }
func productOf(parts ...Tree) Tree       { return Tree{Kind: Product, Parts: parts} }

// A request is a Request with its kernel.
type request struct {
	Kernel                   Tree
	Scheme                   Scheme
	InputDim, NumFrequencies int
	Phases                   bool
}

func draw(r request, seed uint64) (*project.Projection, error) {
	k := kit.Must(r.Kernel.Compile(r.InputDim))
	return k.Draw(context.Background(), Request{r.Scheme, r.NumFrequencies, r.Phases}, random.Seeded(seed))
}

// features applies the Cos embedding if p has phases, and CosSin if not.
func features(p *project.Projection, x mat.Matrix) *mat.Dense {
	act := simd.NewActivation[float64](simd.CosSin, math.Sqrt(1/float64(p.Out)))
	if p.Bias != nil {
		act = simd.NewActivation[float64](simd.Cos, math.Sqrt(2/float64(p.Out)))
	}
	return kit.Must(project.Transform(&project.Job[float64]{Projection: p, Act: act}, nil, x))
}

// estimate returns z(x)·z(y).
func estimate(p *project.Projection, x, y []float64) float64 {
	z := features(p, kit.Dense(x, y))
	return floats.Dot(z.RawRowView(0), z.RawRowView(1))
}

func TestKernelsAndClonesShareNoSliceWithTheirTree(t *testing.T) {
	tree := Tree{Kind: Sum, Values: []float64{1, 3}, Parts: []Tree{ard(unit, 1, 2), wave(0.1, 0.2)}}
	compiled, clone := kit.Must(tree.Compile(2)), tree.Clone()
	for _, values := range [][]float64{tree.Values, tree.Parts[0].Values, tree.Parts[1].Values} {
		values[0] = 9
	}
	x, y, want := []float64{1, 2}, []float64{0, 0}, 0.25*math.Exp(-1)+0.75*math.Cos(math.Pi)
	kit.Near(t, "the kernel", compiled.Eval(x, y), want, 1e-15)
	kit.Near(t, "the clone", kit.Must(clone.Compile(2)).Eval(x, y), want, 1e-15)
}

func TestBuiltInLooksAtEveryPart(t *testing.T) {
	if !sumOf(unit, ard(unit, 1)).BuiltIn() || sumOf(unit, ard(sinc, 1)).BuiltIn() {
		t.Error("BuiltIn is wrong about a part of a part")
	}
}

func TestARDIsPushedDownToTheLeaves(t *testing.T) {
	compiled := kit.Must(ard(productOf(ard(basic(Matern, 1.5, 2), 1, inf), wave(-3, 4)), 2, 8).Compile(2))
	parts := compiled.Parts[0].Parts
	scales := []axes{parts[0].function.(*radial).axes, parts[1].function.(*cosine).axes}
	for i, want := range [][]float64{{0.25, 0}, {-1.5, 0.5}} {
		if got := scales[i].scales(new([]float64)); !slices.Equal(got, want) {
			t.Errorf("part %d has scales %v, want %v", i, got, want)
		}
	}
}

func TestAPeriodicUsedManyTimesHasOneTable(t *testing.T) {
	compiled := kit.Must(productOf(slices.Repeat([]Tree{basic(Periodic, 1, 2e-4)}, 200)...).Compile(1))
	if bytes := kit.Allocated(func() { compiled.Sample([]float64{0}, kit.Rand(1)) }); bytes > 2<<20 { // one table takes 0.8 MB
		t.Errorf("a draw allocated %d bytes", bytes)
	}
}

func TestDescriptionsAreBounded(t *testing.T) {
	tree := unit
	for range 60 {
		tree = sumOf(tree, tree)
	}
	if s := tree.String(); len(s) > 30*namedParts || !strings.Contains(s, "...") {
		t.Errorf("the description has %d bytes", len(s))
	}
}

func TestCosineThatOverflowsUnderARDIsRefused(t *testing.T) {
	kit.Is(t, kit.Err(ard(wave(1e300), 1e-300).Compile(1)), errs.ErrParameter, "Cosine.Frequencies[0]")
}

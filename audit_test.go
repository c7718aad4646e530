package rff_test

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
)

// These tests come in through package rff, which supplies the maps and kernels to measure.

// allPairs is Audit by the definitions, with n x n matrices.
func allPairs(m *rff.FeatureMap, k rff.Kernel, x *mat.Dense) rff.Accuracy {
	var gram mat.SymDense
	gram.SymOuterK(1, kit.Must(m.Transform(nil, x)))
	var errors []float64
	for i := range gram.SymmetricDim() {
		for j := range gram.SymmetricDim() {
			errors = append(errors, gram.At(i, j)-k.Eval(x.RawRowView(i), x.RawRowView(j)))
		}
	}
	return rff.Accuracy{MaxError: floats.Norm(errors, math.Inf(1)), RMSError: floats.Norm(errors, 2) / float64(gram.SymmetricDim())}
}

func TestAuditAgreesWithAllPairs(t *testing.T) {
	for _, n := range []int{1, 2, 400} {
		x, m := kit.Normal(1, n, 3), newMap(unit, 3, 50, rff.Cos, rff.Hadamard)
		want := allPairs(m, unit, x)
		for name, form := range kit.Forms(x) {
			got := kit.Must(rff.Audit(t.Context(), m, unit, form))
			kit.Near(t, name+": MaxError", got.MaxError, want.MaxError, 1e-13)
			kit.Near(t, name+": RMSError", got.RMSError, want.RMSError, 1e-13)
		}
	}
}

func TestErrorFallsAsTheRootOfD(t *testing.T) {
	x := kit.Normal(1, 60, 10)
	for _, D := range []int{64, 1024, 16384} { // the rows are so far apart that each pair's variance is 1/2
		rms := kit.Must(rff.Audit(t.Context(), newMap(unit, 10, D, rff.CosSin, rff.IID), unit, x)).RMSError
		kit.Near(t, "RMSError sqrt(2D)", rms*math.Sqrt(2*float64(D)), 1, 0.1)
	}
}

// rigged is a user's Transformer that returns what it is told to.
type rigged struct {
	*rff.FeatureMap
	result func(rows int) *mat.Dense
}

func (m rigged) Transform(_ *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	rows, _ := x.Dims()
	return m.result(rows), nil
}

func TestAuditRefuses(t *testing.T) {
	ctx, m, x := t.Context(), newMap(unit, 2, 3, rff.Cos, rff.IID), kit.Normal(1, 500, 2)
	kit.Is(t, kit.Err(rff.Audit(ctx, nil, unit, x)), rff.ErrParameter)
	kit.Is(t, kit.Err(rff.Audit(ctx, new(rff.FeatureMap), unit, x)), rff.ErrParameter)
	kit.Is(t, kit.Err(rff.Audit(ctx, m, rff.ARD{Kernel: unit}, x)), rff.ErrParameter)
	kit.Is(t, kit.Err(rff.Audit(ctx, m, unit, x.T())), rff.ErrShape)
	kit.Is(t, kit.Err(rff.Audit(ctx, rigged{m, func(int) *mat.Dense { return nil }}, unit, x)), rff.ErrShape)
	kit.Is(t, kit.Err(rff.Audit(ctx, rigged{m, func(n int) *mat.Dense { return mat.NewDense(n, 4, nil) }}, unit, x)), rff.ErrShape)
	kit.Is(t, kit.Err(rff.Audit(ctx, rigged{m, func(n int) *mat.Dense {
		z := mat.NewDense(n, 3, nil)
		z.Set(0, 0, math.NaN())
		return z
	}}, unit, x)), rff.ErrNonFinite, "output")
	ended, cancel := context.WithCancel(ctx)
	cancel()
	kit.Is(t, kit.Err(rff.Audit(ended, m, unit, x)), context.Canceled)
	kit.Is(t, kit.Err(rff.Calibrate(ended, rff.Config{Kernel: unit, InputDim: 2}, x, 0.1)), context.Canceled)
	x.Set(444, 1, 1e300)
	kit.Is(t, kit.Err(rff.Audit(ctx, m, unit, x)), rff.ErrNonFinite, "row 444")
}

// cancelling is a user's kernel that ends a context, and counts the calls.
type cancelling struct {
	cancel func()
	calls  *int
}

func (k cancelling) Validate(int) error               { return nil }
func (k cancelling) Sample(w []float64, _ *rand.Rand) { w[0] = k.Eval(nil, nil) }
func (k cancelling) Eval(_, _ []float64) float64 {
	if *k.calls++; *k.calls == 5 {
		k.cancel()
	}
	return 1
}

func TestCancellingStopsAUsersKernelAtOnce(t *testing.T) {
	x := kit.Normal(1, 50, 1)
	for name, run := range map[string]func(context.Context, rff.Kernel) error{
		"Audit": func(ctx context.Context, k rff.Kernel) error {
			return kit.Err(rff.Audit(ctx, newMap(unit, 1, 4, rff.Cos, rff.IID), k, x))
		},
		"Calibrate": func(ctx context.Context, k rff.Kernel) error {
			return kit.Err(rff.Calibrate(ctx, rff.Config{Kernel: k, InputDim: 1}, x, 0.1))
		},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		calls := 0
		kit.Is(t, run(ctx, cancelling{cancel, &calls}), context.Canceled)
		kit.Near(t, name+"'s calls", float64(calls), 5, 0)
	}
}

package solve

import (
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	kit "github.com/rff/rff/internal/testkit"
)

func fourier(scale float64, frequencies int) *rff.FeatureMap {
	return kit.Must(rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: scale}, InputDim: 3, NumFrequencies: frequencies}))
}

// augmented returns [Z 1], less the origin.
func augmented(f *design.Features) *mat.Dense {
	z := matrix.New(f.Rows, f.Cols+1)
	kit.Must(0, f.Fill(z.Slice(0, f.Rows, 0, f.Cols), 0))
	for i := range f.Rows {
		z.Row(i)[f.Cols] = 1
	}
	return matrix.Dense(z)
}

// normalProduct returns parameters [Z 1]ᵀ[Z 1] by a Pass, and by gonum.
func normalProduct(r job.Run, f *design.Features, parameters *mat.Dense) (got, want *mat.Dense) {
	sum, z := f.NewParameters(parameters.RawMatrix().Rows), augmented(f)
	kit.Must(0, f.Pass(r, sum, matrix.Of(parameters), func(int, int, matrix.View) {}))
	var scores, product mat.Dense
	scores.Mul(parameters, z.T())
	product.Mul(&scores, z)
	return matrix.Dense(sum), &product
}

// On few rows a preconditioner takes them all, by features or by rows, and is then the exact inverse.
func TestPreconditionerInvertsTheHessian(t *testing.T) {
	for _, frequencies := range []int{10, 100} {
		r, f := job.New(t.Context(), 0), kit.Must(design.Open(fourier(1, frequencies), kit.Normal(1, 50, 3), 0))
		kit.Must(0, f.Keep(r, design.Budget))
		v := kit.Normal(2, 2, f.Cols+1)
		_, g := normalProduct(r, f, v)
		for k := range 2 {
			floats.AddScaled(g.RawRowView(k)[:f.Cols], 0.1, v.RawRowView(k)[:f.Cols])
		}
		p := kit.Must(newPreconditioner(r, f, shapeOf(f, 2).plan(1), 0.1))
		kit.Must(0, p.setAlpha(r, 0.1))
		kit.Must(0, p.solve(r, matrix.Of(g)))
		kit.Close(t, "the solution", g, v, 1e-10)
	}
}

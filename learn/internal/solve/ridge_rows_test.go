package solve

import (
	"reflect"
	"testing"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	kit "github.com/rff/rff/internal/testkit"
)

func TestWorkersChangeNoResidualOfLeavingRowsOut(t *testing.T) {
	alphas := logSpaced(10, 1e-4, 2)
	for _, c := range []struct{ rows, frequencies, targets int }{{4500, 24, 3}, {200, 200, 20}} { // the second is in the rows' space
		m := kit.Must(rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 1}, InputDim: 3, NumFrequencies: c.frequencies}))
		residualsOn := func(workers int) [][]float64 {
			r := job.New(t.Context(), workers)
			features := kit.Must(design.Open(m, kit.Normal(1, c.rows, 3), workers))
			targets := kit.Must(design.MatrixTargets(kit.Normal(2, c.rows, c.targets)))
			system := kit.Must(NewSystem(r, Independent(design.Data{Features: features, Targets: targets})))
			residuals := make([][]float64, len(alphas))
			visit := func(row LeftOut) { residuals[row.Alpha] = append(residuals[row.Alpha], row.Residuals...) }
			curve := kit.Must(system.LeaveOneOut(r, alphas, false, visit))
			if factored := kit.Must(NewFactored(r, system, 1000)); factored != nil {
				fit := kit.Must(factored.At(r, alphas, 3))
				fit.Sampled(visit)
				kit.Near(t, "the loss through the factor", kit.Must(fit.Exact(r, visit)).MeanLoss(0), curve.MeanLoss(3), 1e-10)
			}
			residuals[0] = append(residuals[0], curve.Criterion(5))
			return residuals
		}
		want := residualsOn(1)
		for _, workers := range []int{2, 5, 16} {
			if !reflect.DeepEqual(residualsOn(workers), want) {
				t.Errorf("%v: %d workers give other residuals", c, workers)
			}
		}
	}
}

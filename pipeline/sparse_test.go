package pipeline_test

import (
	"context"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/binning"
	"github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/pipeline"
)

// bins is a small binning map, fitted on rows near 0.
func bins(d int) *binning.Map {
	x := testkit.Normal(1, 40, d)
	return testkit.Must(binning.Fit(context.Background(), binning.Config{LengthScales: []float64{2}, NumGrids: 3}, x))
}

// manyCells is a binning map with a cell for nearly each row of x in each grid.
func manyCells(t *testing.T, x mat.Matrix, grids int) *binning.Map {
	return testkit.Must(binning.Fit(t.Context(), binning.Config{LengthScales: []float64{1e-4}, NumGrids: grids}, x))
}

func TestSparseFeaturesAgreeWithDenseOnes(t *testing.T) {
	// The rows of the Concat are long enough that a block of them is handed on in several parts.
	x := testkit.Normal(1, 60, 3)
	head := concat([]float64{2, 3}, bins(3), fourier(3, 3000, 1))
	last := mix(head.OutputDim(), 2)
	testkit.Close(t, "the features", features(chain(head, last), x), features(last, features(head, x)), 1e-11)

	x.Set(55, 2, 1e200)
	testkit.Is(t, testkit.Err(chain(head, last).Transform(nil, x)), rff.ErrNonFinite, ": x is", "row 55, column 2")
}

func TestSparseFeaturesStaySparse(t *testing.T) {
	x := testkit.Normal(1, 1000, 2)
	wide := manyCells(t, x, 40)
	cells := wide.OutputDim()
	for _, m := range []*pipeline.Map{
		chain(wide, mix(cells, 2)),
		chain(chain(pick(2, 0, 1), concat(nil, wide, mix(2, 1))), fourier(cells+1, 1, 1)),
	} {
		m, dst, row := m.WithWorkers(1), mat.NewDense(1000, 2, nil), make([]float64, 2)
		testkit.Must(m.TransformRow(row, x.RawRowView(7))) // the parts prepare their weights
		testkit.SkipUnderRace(t)
		if got := testkit.Allocated(func() { testkit.Must(m.Transform(dst, x)) }); got > uint64(8*8*cells) {
			t.Errorf("%v allocated %d bytes, more than 8 dense rows", m, got)
		}
		testkit.Close(t, "a row", testkit.Dense(row), dst.RowView(7).T(), 1e-12)
	}
}

func TestRowsOnTheStackStayThere(t *testing.T) {
	testkit.SkipUnderRace(t)
	m := concat([]float64{2, 3}, chain(mix(3, 2), fourier(2, 2, 1)), chain(bins(3), mix(bins(3).OutputDim(), 1)))
	if allocs := testing.AllocsPerRun(20, func() {
		x, dst := [3]float64{1, 2, 3}, [5]float64{}
		if _, err := m.TransformRow(dst[:], x[:]); err != nil {
			t.Fatal(err)
		}
	}); allocs != 0 {
		t.Errorf("TransformRow allocates %v times", allocs)
	}
}

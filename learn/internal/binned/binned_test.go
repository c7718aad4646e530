package binned

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/hyper"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/table"
	"github.com/rff/rff/internal/tablegrids"
	"github.com/rff/rff/internal/testkit"
)

// problemOf holds out every fifth row of x.
func problemOf(x *mat.Dense, classes, outputs int, target func(row, k int) float64) *Problem {
	n, d := x.Dims()
	p := &Problem{
		Grids:        hyper.Default().Grids,
		Rows:         table.Rows{Source: testkit.Must(matrix.Open("x", x, 0))},
		Classes:      classes,
		Prior:        slices.Repeat([]float32{0.25}, outputs),
		SavedOutputs: outputs,
		Folds:        &holdout.Folds{Of: slices.Repeat([]int8{holdout.Never}, n), Count: 1},
	}
	p.FoldPriors = [][]float32{p.Prior}
	width := outputs
	if classes > 0 {
		width = 1
	}
	p.Targets = matrix.Shaped(n, width, make([]float32, n*width))
	for row := range n {
		for k := range width {
			p.Targets.Row(row)[k] = float32(target(row, k))
		}
		p.Weights = append(p.Weights, 0.5+float64(row%2))
		p.Folds.Cases = append(p.Folds.Cases, holdout.Case{Row: row, Unit: int32(row)})
	}
	for row := 0; row < n; row += 5 {
		p.Folds.Of[row] = 0
		p.HeldOut = append(p.HeldOut, row)
	}
	for j := range d {
		p.Columns = append(p.Columns, Column{Index: j})
	}
	return p
}

func sampleOf(t *testing.T, p *Problem) *sample {
	return testkit.Must(p.newSample(job.New(t.Context(), 1)))
}

// At the optimum, alpha times a cell's coefficient is its grid's weight times the sum of its training rows' weighted
// residuals. The cells here come from the exported map, so this also holds that to the design.
func TestSolverAgreesWithTheOptimum(t *testing.T) {
	const n, alpha = 150, 0.3
	x, y := testkit.Normal(1, n, 3), testkit.Normal(2, n, 5)
	label := func(classes int) func(row, _ int) float64 {
		return func(row, _ int) float64 { return float64(int(10*math.Abs(x.At(row, 0))) % classes) }
	}
	for name, p := range map[string]*Problem{
		"one target": problemOf(x, 0, 1, y.At), "five targets": problemOf(x, 0, 5, y.At),
		"two classes": problemOf(x, 2, 1, label(2)), "six classes": problemOf(x, 6, 6, label(6)),
	} {
		s := sampleOf(t, p)
		list := testkit.Must(s.chooseGrids(job.New(t.Context(), 2), s.without(0), testkit.Rand(1)))
		v := s.newFit(testkit.Must(s.newDesign(job.New(t.Context(), 2), list, 0)), 0, 2).newSolver()
		testkit.Must(0, v.solve(job.New(t.Context(), 2), slices.Repeat([]float64{alpha}, s.Targets.Cols), 80))
		v.best = v.mean
		model := s.newModel([]*fit{v.fit}, 1)

		z := testkit.Must(model.Map.Transform(nil, x))
		z.Scale(1/model.Map.Value(), z)
		var residuals, sums mat.Dense
		residuals.Mul(z, matrix.Dense(model.Shares))
		for row := range n {
			out := residuals.RawRowView(row)
			floats.AddConst(0.25, out)
			if p.Classes > 0 {
				probabilities(out, slices.Clone(out))
			}
			for k := range out {
				out[k] = p.Weights[row] * (s.aim(int32(row), k) - out[k])
			}
			if p.Folds.Of[row] == 0 {
				clear(out)
			}
		}
		sums.Mul(z.T(), &residuals)
		for k, grid := range list {
			for cell := v.first[k]; cell < v.first[k+1]; cell++ {
				floats.Scale(grid.weight/alpha, sums.RawRowView(int(cell)-len(list)))
			}
		}
		testkit.Close(t, name, matrix.Dense(model.Shares), &sums, 1e-4)
	}
}

func TestModelStaysWithinItsSize(t *testing.T) {
	x := testkit.Normal(1, 2000, 2)
	s := sampleOf(t, problemOf(x, 0, MaxOutputs, func(int, int) float64 { return 0 }))
	var list []weightedGrid
	for k := range uint64(s.Max) {
		list = append(list, weightedGrid{Grid: tablegrids.Grid{{Axis: int(k % 2), Rate: (10 + 3*k) * tablegrids.MinRate}}})
	}
	d := testkit.Must(s.newDesign(job.New(t.Context(), 2), list, noFold))
	f := s.newFit(d, noFold, 0)
	f.best = f.newSolution()
	model := s.newModel(slices.Repeat([]*fit{f}, s.Members), 1)
	size := len(testkit.Must(model.Map.MarshalBinary())) + 8*len(model.Shares.Data)
	if size > maxModelBytes || size < maxModelBytes*3/4 {
		t.Errorf("the model takes %d bytes", size)
	}

	// The emptiest cells go, whichever grid they are in.
	rows := map[int32]int{}
	for _, cell := range d.cells {
		rows[cell]++
	}
	for cell, count := range rows {
		if int(cell) >= len(list) && count < 5 {
			t.Fatalf("a cell of %d rows is kept", count)
		}
	}
}

func TestSampleKeepsRareRowsAndTheTotalWeight(t *testing.T) {
	const n, rare = 2 * rowRoom, 16
	p := problemOf(mat.NewDense(n, 1, nil), 2, 1, func(row, _ int) float64 { return float64(1 - min(row%(n/rare), 1)) })
	p.Columns = nil
	p.HeldOut = nil
	for row, target := range p.Targets.Data {
		p.Weights[row] = 1
		p.Folds.Cases[row].Loss = target * n / rare
	}
	s := sampleOf(t, p)
	var weight, positives float64
	for row, w := range s.weights {
		weight += float64(w)
		positives += float64(s.targets[row])
	}
	testkit.Near(t, "the rows", float64(s.rows()), rowRoom/2, 0.01*rowRoom)
	testkit.Near(t, "the total weight", weight, n, 0.01*n)
	testkit.Near(t, "the rare rows", positives, rare, 0)
}

func TestCodesShareTheirRoom(t *testing.T) {
	budget := newCodeBudget(slices.Repeat([]Column{{Categorical: true}}, 4))
	var got []int
	for _, codes := range []int{5, 250000, 250000, 250000} {
		got = append(got, budget.take(codes))
	}
	if want := []int{5, 250000, 2*65536 + spareCodes - 250000, 65536}; !slices.Equal(got, want) {
		t.Errorf("the columns keep %v codes, want %v", got, want)
	}
	if got := newTally([]float64{9, 4, math.NaN(), 9, 1, 7, 7, 7}).commonest(2); !slices.Equal(got, []float64{7, 9}) {
		t.Errorf("the commonest codes are %v", got)
	}
}

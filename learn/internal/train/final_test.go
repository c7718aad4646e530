package train

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
	"github.com/rff/rff/internal/testkit"
)

func TestAFailedLastRunGivesWayToItsPilot(t *testing.T) {
	if testing.Short() {
		t.Skip("trains to convergence")
	}
	const rows = 400
	x := testkit.Normal(1, rows, 1)
	p := &Problem{Y: testkit.Must(matrix.Open("y", x, 0)), Frequencies: 3 * simd.Block, Effort: 0.3}
	p.Rows.Source = p.Y
	tr := testkit.Must(p.newTrainer(job.New(t.Context(), 1)))
	pilot := newCrossFit(testkit.Must(tr.searchSplits()))
	testkit.Must(0, tr.crossValidate(pilotJob{pilot, tr.plan.pilot(candidate{level: -2}), pilot.folds.Count}))

	const crushing = 10 // a level that leaves little but the constant
	f, judged, err := tr.fitFinal(choice{pilot: pilot, level: crushing})
	if err != nil || judged != pilot || f.Frequencies.Rows != p.Frequencies {
		t.Fatalf("got %d frequencies, and %v", f.Frequencies.Rows, err)
	}
	loss := 0.0
	for i := range rows {
		loss += math.Pow(scalarOutputs(f, tr.data, i)[0]-float64(tr.data.row(&tr.data.first, int32(i)).target[0]), 2) / rows
	}
	if !(loss < 2*pilot.loss && pilot.loss < 0.02) {
		t.Errorf("the model's loss is %g, and the pilot's %g", loss, pilot.loss)
	}
}

// With many classes, judging a pilot is a long job of its own.
func TestValidationCanBeCancelled(t *testing.T) {
	tr := testkit.Must(mixedProblem(200, 20).newTrainer(job.New(t.Context(), 1)))
	c := newCrossFit(testkit.Must(tr.searchSplits()))
	n := newNetwork(tr.data, tr.plan.pilot(candidate{}), testkit.Rand(1))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := c.record(ctx, 0, n); !errors.Is(err, context.Canceled) {
		t.Errorf("predicting returned %v", err)
	}
	for fold, w := range c.heldOut { // outputs at which any work would show as a number
		c.outputs[fold] = make([]float32, 20*len(w.sources))
	}
	if err := c.validate(ctx); !errors.Is(err, context.Canceled) || !math.IsNaN(c.loss) {
		t.Errorf("validating returned %v, and judged rows to get a loss of %g", err, c.loss)
	}
}

func TestRareInputsMoveOnlyWithTheirRows(t *testing.T) {
	const rows = 1000
	x := mat.NewDense(rows, 1, nil)
	for i := range rows {
		x.Set(i, 0, float64(i/2))
	}
	p := &Problem{Categorical: []int{0}, Classes: 2, ClassOf: func(i int) int { return i / 2 % 2 }}
	p.Rows.Source = testkit.Must(matrix.Open("x", x, 0))
	d := open(p)
	r := recipe{frequencies: simd.Block, members: 1, bandwidth: 1, steps: 2, batch: chunkRows, strength: 1, curveInterval: 1}
	before := newNetwork(d, r, testkit.Rand(1)).blocks[0].frequencies
	after := testkit.Must(run(job.New(t.Context(), 1), d, r, split{}, testkit.Rand(1))).blocks[0].frequencies
	moved := 0
	for i := d.frequent; i < d.count(); i++ {
		if !slices.Equal(before.rows(i, i+1).values, after.rows(i, i+1).values) {
			moved++
		}
	}
	if moved < chunkRows || moved > 2*chunkRows || d.count()-d.frequent != rows/2 {
		t.Errorf("%d of %d rare inputs moved in two batches of %d", moved, d.count()-d.frequent, chunkRows)
	}
}

func TestMistakesSeldomPassForRealOutliers(t *testing.T) {
	const trials = 4000
	rnd := testkit.Rand(1)
	for _, count := range []int{2, 5, 30} {
		passed := 0
		for range trials {
			ranks := make([]float64, count)
			for i := range ranks {
				ranks[i] = rnd.Float64()
			}
			slices.Sort(ranks)
			if evidence, _ := berkJones(ranks); evidence >= leastEvidence {
				passed++
			}
		}
		// Each of the count tail probabilities is at most exp(-leastEvidence), by Chernoff's bound.
		most := trials * float64(count) * math.Exp(-leastEvidence)
		if float64(passed) > most+4*math.Sqrt(most) {
			t.Errorf("%d mistakes passed in %d of %d trials", count, passed, trials)
		}
	}
	evidence, rank := berkJones([]float64{0.01, 0.01, 0.01, 0.6})
	testkit.Near(t, "the evidence", evidence, 3*math.Log(0.75/0.01)+math.Log(0.25/0.99), 1e-12)
	testkit.Near(t, "the rank", rank, 0.01, 0)
}

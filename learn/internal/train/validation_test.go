package train

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/hyper"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
	"github.com/rff/rff/internal/testkit"
)

func TestAFailedFinalRunGivesWayToAFoldsFit(t *testing.T) {
	if testing.Short() {
		t.Skip("trains to convergence")
	}
	const rows = 400
	x := testkit.Normal(1, rows, 1)
	p := regressionProblem(x, x)
	p.Frequencies, p.Effort, p.Smooth = 3*simd.Block, 0.3, true
	tr := testkit.Must(p.newTrainer(job.New(t.Context(), 1)))
	s, good := tr.newSearch(), candidate{strength: -2}
	testkit.Must(0, s.try(good))
	validated := s.tried[good]

	crushing := candidate{strength: 3} // which leaves little but the constant
	f := testkit.Must(tr.fitEnsemble(tr.run, crushing, validated)).calibrated(validated.gains, tr.data.targets)
	if f.Frequencies.Rows != p.Frequencies {
		t.Fatalf("got %d frequencies", f.Frequencies.Rows)
	}
	loss := 0.0
	for i := range rows {
		loss += math.Pow(scalarOutputs(f, tr.data, i)[0]-float64(tr.data.row(&tr.data.first, int32(i)).target[0]), 2) / rows
	}
	if !(loss < 2*validated.loss && validated.loss < 0.02) {
		t.Errorf("the model's loss is %g, and the validation loss %g", loss, validated.loss)
	}
}

// With many classes, validation is a long job of its own.
func TestValidationCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	tr := testkit.Must(mixedProblem(200, 20).newTrainer(job.New(ctx, 1)))
	v, n := tr.validation, newNetwork(tr.data, tr.recipe(candidate{}), testkit.Rand(1))
	c := v.newCrossFit()
	cancel()
	if err := n.predict(ctx, v.folds[0].of(c.scores), &v.folds[0].window); !errors.Is(err, context.Canceled) {
		t.Errorf("predicting returned %v", err)
	}
	if err := v.calibrate(c); !errors.Is(err, context.Canceled) || c.loss != 0 {
		t.Errorf("calibrating returned %v, and went through rows to get a loss of %g", err, c.loss)
	}
}

// validationOf holds out all of some rows, whose target is 0.
func validationOf(t *testing.T, rows int, unitOf func(row int) int) *validation {
	v := &validation{
		targets: &targets{values: newMatrix(rows, 1), outputs: 1}, ctx: t.Context(), hyper: hyper.Default().Blend,
		shares: slices.Repeat([]float64{1 / float64(rows)}, rows),
	}
	for row := range rows {
		v.rows = append(v.rows, row)
		v.cases = append(v.cases, holdout.Case{Unit: int32(unitOf(row))})
	}
	return v
}

// Two predictions with independent errors are best weighted by their precisions. Few units say little of those.
func TestAMixFollowsTheEvidence(t *testing.T) {
	const rows = 4000
	own := func(row int) int { return row }
	a, b := matrix.Of(testkit.Normal(2, rows, 1)), matrix.Of(testkit.Normal(1, rows, 1))
	floats.Scale(2, a.Data)
	v := validationOf(t, rows, own)
	testkit.Near(t, "the weight", v.posteriorMix(a, b, 0, 1, 0.5, 0.2), 0.8, 4*0.4/math.Sqrt(rows))
	testkit.Near(t, "beside an exact prediction", v.posteriorMix(matrix.New(rows, 1), b, 0, 1, 0.5, 0.2), 0, 1e-12)

	a, b = matrix.New(100, 1), matrix.New(100, 1)
	for i := range 100 {
		a.Data[i] = float64(1-2*(i%2)) - 0.9
		b.Data[i] = a.Data[i] + 1
	}
	testkit.Near(t, "0.9, give or take 0.1", validationOf(t, 100, own).posteriorMix(a, b, 0, 1, 0.5, 0.2), 0.5+0.4*0.04/0.05, 1e-9)
	inTwo := validationOf(t, 100, func(row int) int { return row % 2 })
	testkit.Near(t, "the same in two units", inTwo.posteriorMix(a, b, 0, 1, 0.5, 0.2), 0.5+0.4*0.04/0.54, 1e-9)
}

// Logits that are twice the true ones need a gain of a half, whose standard error here is 0.01.
func TestCalibrationUndoesOverconfidence(t *testing.T) {
	const rows = 5000
	logits, rnd := testkit.Normal(1, rows, 1), testkit.Rand(2)
	v := validationOf(t, rows, func(row int) int { return row })
	v.classes, v.isEnough, v.priors = 2, true, matrix.New(rows, 1)
	c := v.newCrossFit()
	for i := range rows {
		if rnd.Float64() < 1/(1+math.Exp(-2*logits.At(i, 0))) {
			v.cases[i].Class = 1
		}
		c.scores.Data[i] = 4 * logits.At(i, 0)
	}
	testkit.Must(0, v.calibrate(c))
	testkit.Near(t, "the gain", c.gains[0], 0.5, 0.05)
}

func TestRareInputsMoveOnlyWithTheirRows(t *testing.T) {
	const rows = 1000
	x := mat.NewDense(rows, 1, nil)
	for i := range rows {
		x.Set(i, 0, float64(i/2))
	}
	p := labelledProblem(x, 2, func(i int) int { return i / 2 % 2 })
	p.Categorical, p.Smooth = []int{0}, true
	d := open(p)
	r := recipe{frequencies: simd.Block, members: 1, bandwidth: 1, steps: 2, batch: chunkRows, strength: 1, curveInterval: 1}
	before := newNetwork(d, r, testkit.Rand(1)).blocks[0].frequencies
	n := d.newDescent(r, split{}, testkit.Rand(1))
	testkit.Must(0, d.train(job.New(t.Context(), 1), n))
	after := n.blocks[0].frequencies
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

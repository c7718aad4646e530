package train

import (
	"context"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/hyper"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
	"github.com/rff/rff/internal/table"
	"github.com/rff/rff/internal/testkit"
)

// mixedProblem has every kind of input: two curves, one with gaps, a two-valued column,
// and two columns of codes, one with some that are rare among hundreds of rows. With no classes it has two targets.
func mixedProblem(n, classes int) *Problem {
	x, rnd := testkit.Normal(1, n, 5), testkit.Rand(2)
	var weights []float64
	for i := range n {
		copy(x.RawRowView(i)[2:], []float64{float64(rnd.IntN(2)), float64(rnd.IntN(2)), float64(max(0, rnd.IntN(8)-4))})
		if i%300 == 7 {
			x.Set(i, 4, float64(i))
		}
		if i%5 == 0 {
			x.Set(i, 1, math.NaN())
		}
		weights = append(weights, 0.5+rnd.Float64())
	}
	p := labelledProblem(x, classes, func(i int) int { return i % classes })
	p.Categorical, p.Weights = []int{3, 4}, weights
	if classes == 0 {
		p.Y = testkit.Must(matrix.Open("y", testkit.Normal(3, n, 2), 0))
	}
	return p
}

// labelledProblem has no targets yet if it has no classes.
func labelledProblem(x mat.Matrix, classes int, classOf func(row int) int) *Problem {
	p := &Problem{Table: holdout.Table{X: testkit.Must(matrix.Open("x", x, 0))}, Classes: classes, ClassOf: classOf, Hyper: hyper.Default()}
	if classes == 0 {
		return p
	}
	for i := range p.X.Rows {
		p.Labels = append(p.Labels, classOf(i))
	}
	return p
}

func regressionProblem(x, y mat.Matrix) *Problem {
	p := labelledProblem(x, 0, nil)
	p.Y = testkit.Must(matrix.Open("y", y, 0))
	return p
}

func open(p *Problem) *dataset {
	return testkit.Must(p.newTrainer(job.New(context.Background(), 1))).data
}

// randomNetwork has no parameter at its starting value.
func randomNetwork(p *Problem, r recipe) *network {
	rnd := testkit.Rand(4)
	n := newNetwork(open(p), r, rnd)
	disturb := func(values []float32) {
		for i := range values {
			values[i] += float32(0.2 * rnd.NormFloat64())
		}
	}
	disturb(n.scales.values)
	disturb(n.biases.values)
	for j := range n.curves {
		disturb(n.curves[j].logRises.values)
		n.curves[j].refresh()
	}
	for _, b := range n.blocks {
		for k := range 2 * n.targets.outputs {
			disturb(b.coef.values[k*simd.Block:][:b.used])
		}
	}
	return n
}

// scalarOutputs evaluates f at a row by its definition, in float64, in the network's units.
func scalarOutputs(f Function, d *dataset, i int) []float64 {
	var reader table.Reader
	row, _, _ := reader.Row(d.rows.Source, d.rows.Index(i))
	u, z := make([]float64, f.Frequencies.Cols), make([]float64, f.Coef.Cols)
	f.Encoding.Row(u, row)
	for j := range f.Frequencies.Rows {
		z[2*j+1], z[2*j] = math.Sincos(floats.Dot(f.Frequencies.Row(j), u))
	}
	out := make([]float64, f.Coef.Rows)
	for k := range out {
		mean, deviation := d.targets.units(k)
		out[k] = (floats.Dot(f.Coef.Row(k), z)/math.Sqrt(float64(f.Frequencies.Rows)) + f.Intercepts[k] - mean) / deviation
	}
	return out
}

func TestExportAgreesWithTheForwardPass(t *testing.T) {
	wide := testkit.Normal(5, 60, mostCurves+2) // with curves that are not learned
	wide.Apply(func(i, j int, v float64) float64 {
		if j > 1 && (i+j)%12 > 0 {
			return 0
		}
		return v
	}, wide)
	sparse := mixedProblem(60, 2)
	sparse.X, sparse.Categorical = testkit.Must(matrix.Open("x", testkit.ByRow{Scattered: testkit.Scattered{M: wide}}, 0)), nil
	rare := mixedProblem(600, 2)
	for name, p := range map[string]*Problem{"rare": rare, "targets": mixedProblem(60, 0), "classes": mixedProblem(60, 3), "sparse": sparse} {
		n := randomNetwork(p, recipe{frequencies: 2 * simd.Block, members: 2, bandwidth: 1})
		if len(n.curves) != 2 {
			t.Errorf("%s: %d curves are learned, want 2", name, len(n.curves))
		}
		if (n.frequent < n.count()) != (p == rare) {
			t.Errorf("%s: %d of the %d inputs are not rare", name, n.frequent, n.count())
		}
		c := gains{0.7, 1.2, 0.4}[:n.targets.outputs]
		f, outputs := n.export().calibrated(c, n.targets), matrix.New(len(n.first.sources), n.targets.outputs)
		testkit.Must(0, n.predict(t.Context(), outputs, &n.first))
		for i := range 60 {
			for k, got := range scalarOutputs(f, n.dataset, i) {
				testkit.Near(t, name, got, c.apply(k, outputs.Row(i)[k], float64(n.targets.prior[k])), 1e-5)
			}
		}
	}
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	const rows = 2 * chunkRows
	for _, classes := range []int{0, 2, 3} {
		if testing.Short() && classes > 0 {
			break
		}
		n := randomNetwork(mixedProblem(rows, classes), recipe{frequencies: simd.Block + 3, members: 1, bandwidth: 1})
		p := newPass(n, rows)
		p.window, p.rows, p.masks, p.bend = &n.first, n.first.sources, newMasks(0, nil), true
		p.runForward()
		p.team.Run(p.differentiate)
		for b := range n.blocks {
			p.backwardBlock(b)
		}
		p.team.Run(p.gather)
		p.backwardShared()

		loss := func() (sum float64) {
			for j := range n.curves {
				n.curves[j].refresh()
			}
			f := n.export().calibrated(gains{1, 1, 1}[:n.targets.outputs], n.targets)
			for i := range rows {
				r, out := n.row(&n.first, int32(i)), scalarOutputs(f, n.dataset, i)
				if classes > 0 {
					logits, smoothing := append(make([]float64, classes-len(out)), out...), float64(n.targets.smoothing)
					sum += float64(r.weight) * (floats.LogSumExp(logits) - (1-smoothing)*logits[i%classes] - smoothing*floats.Sum(logits)/float64(classes))
				}
				for k := range n.targets.moments {
					sum += float64(r.weight) * math.Pow(out[k]-float64(r.target[k]), 2) / 2
				}
			}
			return sum / rows
		}
		// check compares the slopes along a random direction in some of the values, and along the gradient.
		check := func(what string, ps *params, lo, hi int, factor, step float64) {
			before, rnd := slices.Clone(ps.values), testkit.Rand(6)
			for _, direction := range []func(i int) float64{
				func(int) float64 { return 2*rnd.Float64() - 1 },
				func(i int) float64 { return math.Copysign(1, float64(ps.gradient[i])) },
			} {
				var want, size float64
				up, down := slices.Clone(before), slices.Clone(before)
				for i := lo; i < hi; i++ {
					h := float32(step * direction(i))
					up[i], down[i] = up[i]+h, down[i]-h
					term := factor * float64(ps.gradient[i]) * float64(up[i]-down[i])
					want, size = want+term, size+math.Abs(term)
				}
				copy(ps.values, up)
				got := loss()
				copy(ps.values, down)
				got -= loss()
				copy(ps.values, before)
				if !(math.Abs(got-want) < 2e-3*size) {
					t.Errorf("%d classes: along %s [%d, %d) the loss changes by %g, and the gradient says %g", classes, what, lo, hi, got, want)
				}
			}
		}
		phaseFactor := 2 * math.Pi * float64(n.amplitude)
		check("biases", &n.biases, 0, n.targets.outputs, 1, 1e-3)
		check("dense scales", &n.scales, 0, len(n.curves), phaseFactor, 1e-3)
		check("sparse scales", &n.scales, n.dense(), n.frequent, phaseFactor, 1e-3)
		for b := range n.blocks {
			check("coefficients", &n.blocks[b].coef, 0, 2*simd.Block*n.targets.outputs, float64(n.amplitude), 1e-3)
			check("dense frequencies", &n.blocks[b].frequencies, 0, len(n.curves)*simd.Block, phaseFactor, 1e-4)
			check("sparse frequencies", &n.blocks[b].frequencies, n.dense()*simd.Block, n.count()*simd.Block, phaseFactor, 1e-4)
		}
		for j := range n.curves {
			n.curves[j].refresh()
			p.backwardCurve(j)
			check("a curve", &n.curves[j].logRises, 0, len(n.curves[j].start), phaseFactor, 1e-2)
		}
	}
}

func TestExactFitAimsAtTheScoresOfItsClass(t *testing.T) {
	for classes, want := range map[int][]float64{2: {-3, 3, -3, 3}, 3: {3, -3, -3, -3, 3, -3, -3, -3, 3, 3, -3, -3}} {
		d := open(mixedProblem(4, classes))
		if got := testkit.Must(d.gather(d.encoding)).y.Data; !slices.Equal(got, want) {
			t.Errorf("%d classes: got %v, want %v", classes, got, want)
		}
	}
}

func TestWorkersChangeNoBits(t *testing.T) {
	d := open(mixedProblem(600, 3))
	fit := func(workers int) Function {
		r := recipe{frequencies: 4 * simd.Block, members: 2, bandwidth: 1, steps: 4, curveInterval: 2, batch: 2 * chunkRows, strength: 1}
		n := d.newDescent(r, split{}, stream(1, 0))
		testkit.Must(0, d.train(job.New(context.Background(), workers), n))
		return n.export()
	}
	one, three := fit(1), fit(3)
	if !slices.Equal(one.Coef.Data, three.Coef.Data) || !slices.Equal(one.Frequencies.Data, three.Frequencies.Data) ||
		!slices.Equal(one.Encoding.Save(), three.Encoding.Save()) || floats.Norm(one.Coef.Data, 2) == 0 {
		t.Error("three workers train another network than one")
	}
}

func TestWindowsCoverASortedTableEvenly(t *testing.T) {
	if testing.Short() {
		t.Skip("reads 200,000 rows")
	}
	const n = 3*windowRows + 7
	x := mat.NewDense(n, 1, floats.Span(make([]float64, n), 0, n-1))
	d := open(regressionProblem(x, x))
	seen := make([]int, n)
	for k := range d.windows {
		testkit.Must(0, d.loadWindow(job.New(t.Context(), 2), k))
		w, odd := d.window(k), 0
		for i := range int32(len(w.sources)) {
			mean, deviation := d.targets.units(0)
			at := int(math.Round(mean + deviation*float64(d.row(w, i).target[0])))
			seen[at]++
			if at/d.windows != int(i) {
				t.Fatalf("row %d of window %d is row %d of the table", i, k, at)
			}
			odd += at % 2
		}
		testkit.Near(t, "the share of odd rows", float64(odd)/float64(len(w.sources)), 0.5, 5*0.5/math.Sqrt(float64(len(w.sources))))
	}
	if slices.Min(seen) != 1 || slices.Max(seen) != 1 || d.resident() {
		t.Errorf("%d windows have each row from %d to %d times", d.windows, slices.Min(seen), slices.Max(seen))
	}
}

func TestMasksKeepEachFrequencysMean(t *testing.T) {
	masks := newMasks(0.1, testkit.Rand(1))
	for _, start := range []int{0, 5, maskLine + 15} {
		sum, zeros := 0.0, 0.0
		for i := start; i < start+maskPeriod; i += maskLine {
			sum += float64(masks[i])
			if masks[i] == 0 {
				zeros++
			}
		}
		testkit.Near(t, "the mean", sum*maskLine/maskPeriod, 1, 1e-6)
		testkit.Near(t, "the share dropped", zeros*maskLine/maskPeriod, 0.1, 1e-3)
	}
}

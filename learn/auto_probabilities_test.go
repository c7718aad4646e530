package learn_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
)

// A mixture is normal classes in the plane, with their centres on a circle. Each is a share as common as the last.
type mixture struct {
	classes       int
	radius, share float64
}

// draw also returns the true probabilities. Its first rows have one of each class.
func (m mixture) draw(seed uint64, n int) (x *mat.Dense, labels []int, truth *mat.Dense) {
	priors, centres := make([]float64, m.classes), make([][]float64, m.classes)
	for k := range priors {
		priors[k] = math.Pow(m.share, float64(k))
		sin, cos := math.Sincos(2 * math.Pi * float64(k) / float64(m.classes))
		centres[k] = []float64{m.radius * cos, m.radius * sin}
	}
	totals, rnd := floats.CumSum(make([]float64, m.classes), priors), kit.Rand(seed+100)
	x, labels, truth = kit.Normal(seed, n, 2), make([]int, n), mat.NewDense(n, m.classes, nil)
	for i := range labels {
		labels[i], _ = slices.BinarySearch(totals, rnd.Float64()*totals[m.classes-1])
		if i < m.classes {
			labels[i] = i
		}
		floats.Add(x.RawRowView(i), centres[labels[i]])
		p := truth.RawRowView(i)
		for k := range p {
			p[k] = priors[k] * math.Exp(floats.Dot(x.RawRowView(i), centres[k]))
		}
		floats.Scale(1/floats.Sum(p), p)
	}
	return x, labels, truth
}

func autoClassifier(t *testing.T, x mat.Matrix, labels []int, frequencies int) *learn.Classifier {
	c, _, err := learn.AutoClassifier(t.Context(), x, labels, learn.AutoOptions{NumFrequencies: frequencies})
	return kit.Must(c, err)
}

func TestAutoProbabilitiesAreCalibrated(t *testing.T) {
	t.Parallel()
	const fresh = 4000
	for name, c := range map[string]struct {
		mixture
		rows, copies, frequencies int
	}{
		"two classes":            {mixture{2, 1, 1}, 1000, 1, 16},
		"many classes":           {mixture{40, 12, 1}, 1000, 1, 24}, // through the factors
		"a rare class":           {mixture{2, 1, 0.02}, 2000, 1, 16},
		"ever rarer classes":     {mixture{6, 2, 0.4}, 1000, 1, 16},
		"separable classes":      {mixture{2, 6, 1}, 200, 1, 16},
		"noise":                  {mixture{3, 0, 0.5}, 400, 1, 16},
		"copies of noise":        {mixture{2, 0, 1}, 200, 6, 16},
		"in the space of rows":   {mixture{3, 1.5, 1}, 100, 1, 100},
		"a dozen separable rows": {mixture{2, 6, 1}, 12, 1, 16},
	} {
		x, labels, _ := c.draw(1, c.rows)
		x = mat.NewDense(c.copies*c.rows, 2, slices.Repeat(x.RawMatrix().Data, c.copies))
		model := autoClassifier(t, x, slices.Repeat(labels, c.copies), c.frequencies)

		x, _, truth := c.draw(2, fresh)
		p := kit.Must(model.Probabilities(nil, x))
		// The reliability diagram, in counts of training rows: of the probabilities in each range, and of the true ones there.
		edges := []float64{0.003, 0.03, 0.2, 0.5, 0.8, 0.97}
		claimed, actual := make([]float64, len(edges)+1), make([]float64, len(edges)+1)
		for i, label := range kit.Must(model.Predict(nil, x)) {
			row := p.RawRowView(i)
			if floats.MaxIdx(row) != label || math.Abs(floats.Sum(row)-1) > 1e-14 || floats.Min(row) < 0.99/float64(c.classes*(c.rows+1)) {
				t.Fatalf("%s: class %d has the probabilities %v", name, label, row)
			}
			for k, v := range row {
				bin, _ := slices.BinarySearch(edges, v)
				want := truth.At(i, k)
				if v > 0.5 { // the rarer event is counted
					v, want = 1-v, 1-want
				}
				claimed[bin] += v * float64(c.rows) / fresh
				actual[bin] += want * float64(c.rows) / fresh
			}
		}
		// The rows show such a count with at most a Poisson's variance, and one that they never show may be 3.
		for bin := range claimed {
			kit.Near(t, fmt.Sprint(name, ": the count in range ", bin), claimed[bin], actual[bin], 3*math.Sqrt(actual[bin])+3)
		}
	}
}

func TestAutoProbabilitiesWithoutEvidence(t *testing.T) {
	for _, x := range []*mat.Dense{column(1, 2), column(3, 3)} {
		p := kit.Must(autoClassifier(t, x, []int{4, 9}, 8).Probabilities(nil, column(1, 2, 1e6)))
		kit.Near(t, "the greatest probability after two rows", mat.Max(p), 0.5, 0.25)
	}
	constant := mat.NewDense(200, 1, nil)
	_, labels, _ := mixture{2, 0, 0.25}.draw(1, 200)
	var share float64
	for _, label := range labels {
		share += float64(label) / 200
	}
	p := kit.Must(autoClassifier(t, constant, labels, 8).ProbabilitiesRow(nil, []float64{0}))
	kit.Near(t, "a class's probability on constant rows", p[1], share, math.Sqrt(share*(1-share)/200))
}

func TestAutoProbabilitiesSurviveEveryCopy(t *testing.T) {
	x, labels, _ := mixture{3, 1.5, 0.7}.draw(1, 120)
	c := autoClassifier(t, x, labels, 4)
	want := kit.Must(c.Probabilities(nil, x))
	kit.Close(t, "on other workers", kit.Must(c.WithWorkers(3).Probabilities(nil, x)), want, 0)
	kit.Close(t, "in float32", kit.Must(kit.Must(c.WithFloat32(x, 1e-3)).Probabilities(nil, x)), want, 1e-2)
	kit.Close(t, "once loaded", kit.Must(kit.Must(kit.Load[learn.Classifier](kit.Must(c.MarshalBinary()))).Probabilities(nil, x)), want, 0)
	row := make([]float64, 3)
	allocations := testing.AllocsPerRun(10, func() { kit.Must(c.ProbabilitiesRow(row, x.RawRowView(7))) })
	kit.Close(t, "of one row", kit.Dense(row), kit.Dense(want.RawRowView(7)), 1e-12)
	kit.SkipUnderRace(t)
	kit.Near(t, "allocations for a row", allocations, 0, 0)
}

func TestGoldenLinkFollowsTheFormat(t *testing.T) {
	x, labels, _ := mixture{3, 1.5, 0.7}.draw(1, 120)
	c := golden[learn.Classifier](t, "v4-calibrated-classifier.rff", autoClassifier(t, x, labels, 2))
	data := kit.Must(c.MarshalBinary())
	const knots = 11
	first := len(data) - 4 - 8*(2*knots+2)
	fields := make([]float64, 2*knots+2)
	kit.Must(binary.Decode(data[first:], binary.LittleEndian, fields))
	slopes, doubt := fields[knots:2*knots+1], fields[2*knots+1]
	g := func(score float64) float64 {
		sum := slopes[0] * score
		for j, knot := range fields[:knots] {
			sum += (slopes[j+1] - slopes[j]) * max(0, score-knot)
		}
		return sum
	}
	want := kit.Must(c.Scores(nil, x))
	want.Apply(func(_, _ int, score float64) float64 { return math.Exp(g(score)) }, want)
	for i := range labels {
		p := want.RawRowView(i)
		floats.Scale((1-doubt)/floats.Sum(p), p)
		floats.AddConst(doubt/3, p)
	}
	kit.Close(t, "the probabilities", kit.Must(c.Probabilities(nil, x)), want, 1e-12)

	for _, damage := range []struct {
		field int
		value float64
	}{{0, 5}, {knots - 1, 1e200}, {knots, 0}, {knots + 1, -1}, {knots + 2, 1e200}, {2*knots + 1, 0}, {2*knots + 1, 1.5}} {
		damaged := slices.Clone(data)
		binary.LittleEndian.PutUint64(damaged[first+8*damage.field:], math.Float64bits(damage.value))
		kit.Is(t, kit.Err(kit.Load[learn.Classifier](kit.Reseal(damaged))), rff.ErrFormat, "link")
	}
}

package calibrate

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	kit "github.com/rff/rff/internal/testkit"
)

// bent is a link that is steeper below 0.
func bent(score float64) float64 { return 1.5*score + 2*min(score, 0) }

// drawn returns normal scores, with classes that follow the link bent, and their probabilities.
func drawn(seed uint64, n, outputs int) (HeldOut, matrix.View) {
	h := HeldOut{matrix.Of(kit.Normal(seed, n, outputs)), make([]int, n), slices.Repeat([]float64{1}, n)}
	truth, rnd := matrix.New(n, h.classes()), kit.Rand(seed+1)
	for i := range n {
		p := truth.Row(i)
		copy(p[len(p)-outputs:], h.Scores.Row(i))
		for k, score := range p {
			p[k] = math.Exp(bent(score))
		}
		floats.Scale(1/floats.Sum(p), p)
		h.Classes[i], _ = slices.BinarySearch(floats.CumSum(make([]float64, len(p)), p), rnd.Float64())
	}
	return h, truth
}

func TestFitFindsTheLinkOfTheRows(t *testing.T) {
	const n = 5000
	for _, outputs := range []int{1, 6} {
		h, truth := drawn(1, n, outputs)
		link := kit.Must(Fit(job.New(t.Context(), 1), h))
		p, divergence := make([]float64, truth.Cols), 0.0
		for i := range n {
			link.Probabilities(p, h.Scores.Row(i))
			for k, want := range truth.Row(i) {
				divergence += want * math.Log(want/p[k])
			}
		}
		// Twice the sum is at most chi-squared, with a degree for each slope, and the doubt costs under a nat.
		slopes := float64(len(link.slopes))
		kit.Near(t, "the divergence of all rows", divergence, 0, 1+(slopes+4*math.Sqrt(2*slopes))/2)
		for _, workers := range []int{2, 5, 16} {
			if !reflect.DeepEqual(kit.Must(Fit(job.New(t.Context(), workers), h)), link) {
				t.Errorf("%d workers give another link", workers)
			}
		}
	}
}

func TestGradientIsThatOfTheLoss(t *testing.T) {
	for _, outputs := range []int{1, 4} {
		h, _ := drawn(1, 50, outputs)
		o := objective{job.New(t.Context(), 1), h, []float64{-0.7, 0, 0.4}, 0.1}
		at := []float64{0.3, 1, -0.2, 0.6}
		for j, got := range kit.Must(o.evaluate(at)).gradient {
			const step = 1e-5
			up, down := slices.Clone(at), slices.Clone(at)
			up[j] += step
			down[j] -= step
			kit.Near(t, "a derivative", got, (kit.Must(o.evaluate(up)).loss-kit.Must(o.evaluate(down)).loss)/(2*step), 1e-6)
		}
	}
}

func TestTheHighestScoreIsLikeliestDespiteRounding(t *testing.T) {
	link := newLink([]float64{0}, []float64{1e-3, 1e-3}, 0.01)
	for _, c := range []struct {
		scores []float64
		want   int
	}{
		{[]float64{1e-30}, 1}, {[]float64{0}, 0}, {[]float64{-1e-30}, 0}, {[]float64{math.MaxFloat64}, 1},
		{[]float64{-0.5, math.Nextafter(-0.5, 0), -0.5}, 1}, {[]float64{-1e308, 1e307, 1e308}, 2},
	} {
		p := make([]float64, max(2, len(c.scores)))
		link.Probabilities(p, c.scores)
		if floats.MaxIdx(p) != c.want || !(floats.Min(p) > 0) || math.Abs(floats.Sum(p)-1) > 1e-15 {
			t.Errorf("scores %v have the probabilities %v", c.scores, p)
		}
	}
}

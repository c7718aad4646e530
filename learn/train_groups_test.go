package learn_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
)

// slopeAtZero is that of a regression along the first of two columns, from -1 to 1.
func slopeAtZero(model *learn.Regressor) float64 {
	p := testkit.Must(model.Predict(nil, testkit.Dense([]float64{-1, 0}, []float64{1, 0})))
	return (p.At(1, 0) - p.At(0, 0)) / 2
}

// No fit can know a new group's level, and that must not hide what the columns do tell.
func TestTrainOnAFewGroupsAtUnlikeLevels(t *testing.T) {
	skipWhereTrainingIsSlow(t)
	const n = 1200
	for _, groups := range []int{2, 4} {
		for _, smooth := range []bool{false, true} {
			x, y, opts := testkit.Normal(1, n, 2), testkit.Normal(2, n, 1), narrow(0)
			opts.Smooth = smooth
			for i := range n {
				opts.Groups = append(opts.Groups, i%groups)
				y.Set(i, 0, x.At(i, 0)+2*float64(i%groups)+0.1*y.At(i, 0))
			}
			name := fmt.Sprint(groups, " groups, Smooth ", smooth)
			model, training := trainedRegressor(x, y, opts)
			// The levels are noise to the last run, which leaves the slope a standard error of about 0.1.
			testkit.Near(t, name, slopeAtZero(model), 1, 0.3)
			// The others' mean level misses a group's by g/(g-1) times its distance from the mean of all.
			g := float64(groups)
			want := 4 * (g*g - 1) / 12 * g * g / ((g - 1) * (g - 1))
			testkit.Near(t, name+", ValidationLoss", training.ValidationLoss, want, 0.1*want)
		}
	}
}

func TestTrainClassifierOnAFewGroupsAtUnlikeRates(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		const n, groups = 1200, 4
		x, labels, opts, rnd := testkit.Normal(seed, n, 2), make([]int, n), narrow(seed), testkit.Rand(seed+9)
		for i := range n {
			opts.Groups = append(opts.Groups, i%groups)
			if rnd.Float64() < 1/(1+math.Exp(1.5-float64(i%groups)-x.At(i, 0))) {
				labels[i] = 1
			}
		}
		model, _ := trainedClassifier(x, labels, opts)
		p := testkit.Must(model.Probabilities(nil, testkit.Dense([]float64{-1.5, 0}, []float64{1.5, 0})))
		// Over the four levels it is 0.54. A calibration on so few groups is cautious, but must keep the most part.
		if rise := p.At(1, 1) - p.At(0, 1); rise < 0.54/2 {
			t.Errorf("the probability rises by %.3f", rise)
		}
	})
}

func TestTrainBesideOneHugeGroup(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		const n = 2000
		x, y, opts := testkit.Normal(seed, n, 2), testkit.Normal(seed+9, n, 1), narrow(seed)
		y.Apply(func(i, _ int, noise float64) float64 { return x.At(i, 0) + 0.5*noise }, y)
		opts.Groups = make([]int, n)
		copy(opts.Groups, []int{1, 2, 3})
		model, _ := trainedRegressor(x, y, opts)
		testkit.Near(t, "the slope", slopeAtZero(model), 1, 0.2)
	})
}

func TestImportanceOfAColumnThatIsFixedInEachOfAFewGroups(t *testing.T) {
	skipWhereTrainingIsSlow(t)
	const n, groups = 1000, 5
	x, y, opts := testkit.Normal(1, n, 2), mat.NewDense(n, 1, nil), narrow(0)
	for i := range n {
		opts.Groups = append(opts.Groups, i%groups)
		x.Set(i, 0, float64(i%groups))
		y.Set(i, 0, x.At(i, 0)+0.3*x.At(i, 1))
	}
	if _, training := trainedRegressor(x, y, opts); training.Importance[0] < 0.85 { // truly 2/2.09
		t.Errorf("the importances are %.3f", training.Importance)
	}
	x = testkit.Dense([]float64{1, 7}, []float64{2, 7}, []float64{3, 7}, []float64{4, 7}, []float64{5, 7})
	if _, training := trainedRegressor(x, x.ColView(0), narrow(0)); training.Importance[0] != 1 {
		t.Errorf("on five rows the importances are %.3f", training.Importance)
	}
}

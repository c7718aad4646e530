package tabular_test

import (
	"context"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/tabular"
)

// TestEverydayTables compares Fit on raw records with package learn on matrices that a
// simpler reader made, and measures the intervals.
func TestEverydayTables(t *testing.T) {
	kit.SkipUnlessLong(t)
	var logRatios, highest []float64
	for _, name := range strings.Fields("diamonds ames hotel flights wages concrete churn credit hpc taxi caravan leaf") {
		t.Run(name, func(t *testing.T) {
			train, test := parse(realText(t, name+"-train")), parse(realText(t, name+"-test"))
			m, report, err := tabular.Fit(t.Context(), train, tabular.Options{})
			kit.Must(0, err)
			regression := m.Schema().Labels() == nil
			predictions := kit.Must(m.Predict(test))
			y := kit.Must(m.Schema().Targets(test))
			got, want := loss(predictions, y), lossOfLearn(t.Context(), kit.ReadTable(t, name), regression)
			t.Logf("loss %.4f, and %.4f from matrices; warnings %q", got, want, report.Warnings)
			// Other codes draw other grids, so the two differ as seeds do.
			if got > 1.15*want {
				t.Error("the loss is too high")
			}
			logRatios = append(logRatios, math.Log(got/want))
			if regression {
				all, high := covered(predictions, y)
				t.Logf("intervals cover %.3f, and %.3f of the highest tenth", all, high)
				kit.Near(t, "the coverage", all, 0.915, 0.045)
				highest = append(highest, high)
			}
		})
	}
	if highest == nil {
		t.Skip("no regression was fitted")
	}
	ratio, coverage := math.Exp(stat.Mean(logRatios, nil)), stat.Mean(highest, nil)
	t.Logf("in the mean the ratio of losses is %.3f, and the highest tenth's coverage %.3f", ratio, coverage)
	if ratio > 1.02 || coverage < 0.8 {
		t.Error("want at most 1.02, and at least 0.8")
	}
}

// TestDatedTables serves the latest tenth of each, with LightGBM's error there for a yardstick.
func TestDatedTables(t *testing.T) {
	kit.SkipUnlessLong(t)
	var overPeer, overReported, widths, coverages []float64
	for name, lightGBM := range map[string]float64{
		"views": 4264, "elec": 263.0, "rooms": 36.08, "births": 401.8, "bikes": 1471,
		"drinks": 1275, "beds": 19.91, "prison": 215.0, "football": 1.391, "chips": 43.21,
	} {
		train, test := parse(realText(t, name+"-train")), parse(realText(t, name+"-test"))
		m, report, err := tabular.Fit(t.Context(), train, tabular.Options{Task: tabular.Regress})
		predictions := kit.Must(kit.Must(m, err).Predict(test))
		y := kit.Must(m.Schema().Targets(test))
		rms, width := loss(predictions, y)*stat.PopStdDev(y, nil), 0.0
		for _, p := range predictions {
			width += (p.High - p.Low) / float64(len(y))
		}
		coverage, _ := covered(predictions, y)
		t.Logf("%s: error %.4g, reported %.4g, coverage %.2f at a width of %.4g", name, rms, report.Loss, coverage, width)
		if report.Time != train[0][0] || coverage < 0.7 {
			t.Errorf("%s has the time %q, and a coverage of %.2f", name, report.Time, coverage)
		}
		overPeer, overReported = append(overPeer, rms/lightGBM), append(overReported, rms/report.Loss)
		widths, coverages = append(widths, width/rms), append(coverages, coverage)
	}
	peer, reported := stat.GeometricMean(overPeer, nil), stat.GeometricMean(overReported, nil)
	coverage, width := stat.Mean(coverages, nil), stat.Mean(widths, nil)
	t.Logf("the error is %.3f of LightGBM's and %.2f of that reported; the coverage %.3f, at %.2f times the error", peer, reported, coverage, width)
	if peer > 1 || reported > 1.3 || reported < 1/1.3 || coverage < 0.85 || width > 4.5 {
		t.Error("want at most 1, within a factor of 1.3, at least 0.85, and under 4.5")
	}
}

// loss is the log loss, or the RMS error over the targets' deviation.
func loss(predictions []tabular.Prediction, y []float64) float64 {
	sum := 0.0
	for i, p := range predictions {
		if p.Probabilities != nil {
			sum -= math.Log(p.Probabilities[int(y[i])])
		} else {
			sum += (p.Value - y[i]) * (p.Value - y[i])
		}
	}
	mean := sum / float64(len(y))
	if predictions[0].Probabilities != nil {
		return mean
	}
	return math.Sqrt(mean) / stat.PopStdDev(y, nil)
}

func lossOfLearn(ctx context.Context, table kit.Table, regression bool) float64 {
	opts := learn.TrainOptions{Categorical: table.Categorical}
	y := mat.Col(nil, 0, table.Test.Y)
	if regression {
		m, _, err := learn.TrainRegressor(ctx, table.Train.X, table.Train.Y, opts)
		predicted := mat.Col(nil, 0, kit.Must(kit.Must(m, err).Predict(nil, table.Test.X)))
		return floats.Distance(predicted, y, 2) / math.Sqrt(float64(len(y))) / stat.PopStdDev(y, nil)
	}
	m, _, err := learn.TrainClassifier(ctx, table.Train.X, table.Train.Labels, opts)
	probabilities := kit.Must(kit.Must(m, err).Probabilities(nil, table.Test.X))
	sum := 0.0
	for i, label := range table.Test.Labels {
		sum -= math.Log(probabilities.At(i, label))
	}
	return sum / float64(len(y))
}

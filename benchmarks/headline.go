package main

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/benchmarks/internal/report"
	"github.com/rff/rff/benchmarks/internal/wire"
)

// headline is the README's figures: speed, and then the trained models beside boosted trees.
func headline(results report.Results) string {
	return speedHeadline(results) + accuracyHeadline(results)
}

// speedHeadline has for each task the range and the geometric mean, over all its cases on
// one thread, of the best peer's time over ours.
func speedHeadline(results report.Results) string {
	oneThread := func(r report.Row) bool { return r.Case[2] == "1" }
	var lines [][]string
	add := func(task, peers string, ratio report.Value, rows []report.Row) {
		ratios := ratio.Of(report.Select(rows, ratio.In))
		if len(ratios) == 0 {
			return
		}
		span := report.Number(slices.Min(ratios)) + " to " + report.Multiple(slices.Max(ratios))
		lines = append(lines, []string{task, peers, span, report.Multiple(report.GeometricMean(ratios))})
	}
	beside := func(task string, rows []report.Row, peers ...string) {
		add(task, timedPeers(rows, peers), report.Figure(peers...).Over(report.Figure("rff")), rows)
	}
	transforms := report.Select(results["transform"].Rows, oneThread)
	beside("Fourier transform, by the same map", transforms, transformPeerNames...)
	add("Fourier transform with `SamplingAuto`, at equal columns", "the same",
		report.Figure(transformPeerNames...).Over(report.Figure(wire.Auto)), transforms)
	add("Fit and transform with `SamplingAuto`, at `RBFSampler`'s kernel error", "the same, and scikit-learn's Nystroem",
		equalRatio.Value, results["equal"].Rows)
	beside("Nystroem's fit and transform, at equal error", results["nystroem"].Rows, "scikit-learn")
	nystroemFit := report.Figure("scikit-learn's fit").Over(report.Figure("rff's fit"))
	add("Nystroem's fit, at equal landmarks", "scikit-learn", nystroemFit, results["nystroem"].Rows)
	beside("Prediction", results["predict"].Rows, predictPeerNames...)
	beside("Exact kernel matrix", results["gram"].Rows, gramPeerNames...)
	defaultFit := func(task, word string) {
		rows := report.Select(results["defaults"].Rows, func(r report.Row) bool { return strings.Contains(r.Case[0], word) })
		add(task, "scikit-learn in float64 and in float32", report.Figure(sklearn64, sklearn32).Over(report.Figure(ours)), rows)
	}
	defaultFit("Ridge regression, by default", "ridge")
	defaultFit("Logistic regression, by default", "classes")
	if len(lines) == 0 {
		return ""
	}
	return report.Markdown([]string{"Task", "Beside the best of", "Speed", "Geometric mean"}, lines)
}

// timedPeers lists those of the peers that took part.
func timedPeers(rows []report.Row, peers []string) string {
	var titles []string
	for _, name := range peers {
		if report.Figure(name).Any(rows) {
			titles = append(titles, title(name))
		}
	}
	return strings.Join(titles, ", ")
}

// accuracyHeadline sums up the trained models beside each peer that has been measured.
func accuracyHeadline(results report.Results) string {
	everyday := results["everyday"].Rows
	classic := results["tables"].Rows
	var lines [][]string
	for _, c := range []struct {
		tables, peerTitle string
		rows              []report.Row
		score             score
		ours, peer        string
	}{
		{"everyday", "CatBoost's defaults", everyday, testLoss, trained, catBoost},
		{"of those, without leaf", "CatBoost's defaults", report.Select(everyday, notLeaf), testLoss, trained, catBoost},
		{"everyday", "LightGBM, stopped early", everyday, testLoss, trained, stoppedEarly},
		{"classic", "LightGBM's defaults", classic, testError, trained, lightGBM},
		{"classic", "LightGBM, stopped early", classic, testError, trained, stoppedEarly},
	} {
		ratio := c.score(c.ours).Over(c.score(c.peer))
		rows := report.Select(c.rows, ratio.In)
		if len(rows) == 0 {
			continue
		}
		ratios := ratio.Of(rows)
		times := fitTime(c.ours).Over(fitTime(c.peer)).Of(rows)
		lost := floats.Count(func(ratio float64) bool { return ratio > 1 }, ratios)
		lines = append(lines, []string{
			fmt.Sprint(len(rows), " ", c.tables), c.peerTitle,
			fmt.Sprintf("%s (%s)", report.Number(report.GeometricMean(ratios)), report.Number(report.Median(ratios))),
			fmt.Sprint(lost), report.Number(slices.Max(ratios)), report.Number(report.GeometricMean(times)),
		})
	}
	if len(lines) == 0 {
		return ""
	}
	return "\n" + accuracyMethod + "\n" + report.Markdown([]string{"Tables", "Beside", "Error", "Tables lost", "Worst error", "Time to fit"}, lines)
}

const accuracyMethod = `Below are the test error and time of ` + "`TrainRegressor` and `TrainClassifier`" + `, with default options and one thread, over those of
boosted trees, so under 1 is better. Each is a geometric mean over public tables, with the median in brackets. The error of a regression is its
RMSE, and that of a classifier its log loss on the everyday tables and its mistakes on the classic ones.
**The method's constants were tuned on these tables**, so new ones may fare worse.
`

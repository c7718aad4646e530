package learnersuite

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	"github.com/rff/rff/gp"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/tabular"
)

var ctx = context.Background()

// A model predicts a row for each row of x: a number, or a probability or a score for each class.
type model struct {
	predict  func(x *mat.Dense) *mat.Dense
	loss     func(predicted []float64, y float64) float64
	reported float64 // the mean loss that the learner claims, or 0
}

func squaredError(predicted []float64, y float64) float64 {
	return (predicted[0] - y) * (predicted[0] - y)
}

func logLoss(p []float64, class float64) float64 { return -math.Log(p[int(class)]) }

// codedError is the mean squared error of 2p - 1 for labels that are coded as ±1. A ridge classifier's p may lie outside [0, 1].
func codedError(p []float64, class float64) (mean float64) {
	for k, v := range p {
		if k == int(class) {
			v--
		}
		mean += 4 * v * v / float64(len(p))
	}
	return mean
}

func ofRegressor(r *learn.Regressor, reported float64) model {
	return model{func(x *mat.Dense) *mat.Dense { return kit.Must(r.Predict(nil, x)) }, squaredError, reported}
}

func ofProbabilities(c *learn.Classifier, reported float64) model {
	return model{func(x *mat.Dense) *mat.Dense { return kit.Must(c.Probabilities(nil, x)) }, logLoss, reported}
}

func ofScores(c *learn.Classifier, reported float64) model {
	predict := func(x *mat.Dense) *mat.Dense {
		scores := kit.Must(c.Scores(nil, x))
		p := mat.NewDense(x.RawMatrix().Rows, len(c.Classes()), nil)
		p.Apply(func(i, k int, _ float64) float64 {
			if len(c.Classes()) == 2 {
				return (1 + float64(2*k-1)*scores.At(i, 0)) / 2
			}
			return (1 + scores.At(i, k)) / 2
		}, p)
		return p
	}
	return model{predict, codedError, reported}
}

// A learner is one way to fit, with default options.
type learner struct {
	name            string
	numbers, labels func(s sample) model // nil if it takes no such targets
	weights, groups bool                 // whether it takes those
}

func (l learner) takes(s sample) bool {
	return l.method(s) != nil && (l.weights || s.weights == nil) && (l.groups || s.groups == nil)
}

func (l learner) method(s sample) func(sample) model {
	if s.classes > 0 {
		return l.labels
	}
	return l.numbers
}

func (l learner) fit(s sample) model { return l.method(s)(s) }

// mapFor returns a map with enough features to memorise the smaller problems.
func mapFor(s sample) *rff.FeatureMap {
	d := s.x.RawMatrix().Cols
	return kit.Must(rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 0.7 * math.Sqrt(float64(d))}, InputDim: d, NumFrequencies: 160}))
}

func ridge(name string, solver learn.Solver) learner {
	return learner{
		name: name, weights: true,
		numbers: func(s sample) model {
			return ofRegressor(kit.Must(learn.FitRidge(ctx, mapFor(s), s.x, s.targets(), learn.Options{Weights: s.weights, Solver: solver})), 0)
		},
		labels: func(s sample) model {
			return ofScores(kit.Must(learn.FitRidgeClassifier(ctx, mapFor(s), s.x, s.labels(), learn.Options{Weights: s.weights, Solver: solver})), 0)
		},
	}
}

// accumulate adds the rows in batches, so that a row and its copies come apart.
func accumulate(s sample) *learn.Accumulator {
	const batch = 250
	a := kit.Must(learn.NewAccumulator(mapFor(s), 1))
	for lo := 0; lo < len(s.y); lo += batch {
		hi := min(lo+batch, len(s.y))
		var weights []float64
		if s.weights != nil {
			weights = s.weights[lo:hi]
		}
		kit.Must(0, a.AddWeighted(ctx, s.x.Slice(lo, hi, 0, s.x.RawMatrix().Cols), s.targets().Slice(lo, hi, 0, 1), weights))
	}
	return a
}

var accumulator = learner{name: "accumulator", weights: true, numbers: func(s sample) model {
	return ofRegressor(kit.Must(accumulate(s).Solve(ctx, learn.Options{})), 0)
}}

var logistic = learner{name: "logistic", weights: true, labels: func(s sample) model {
	return ofProbabilities(kit.Must(learn.FitLogistic(ctx, mapFor(s), s.x, s.labels(), learn.Options{Weights: s.weights})), 0)
}}

var auto = learner{
	name: "auto",
	numbers: func(s sample) model {
		r, tuning, err := learn.AutoRegressor(ctx, s.x, s.targets(), learn.AutoOptions{})
		return ofRegressor(kit.Must(r, err), tuning.ValidationLoss)
	},
	labels: func(s sample) model {
		c, tuning, err := learn.AutoClassifier(ctx, s.x, s.labels(), learn.AutoOptions{})
		return ofScores(kit.Must(c, err), tuning.ValidationLoss)
	},
}

func trainer(name string, opts learn.TrainOptions) learner {
	with := func(s sample) learn.TrainOptions {
		own := opts
		own.Weights, own.Groups = s.weights, s.groups
		return own
	}
	return learner{
		name: name, weights: true, groups: true,
		numbers: func(s sample) model {
			r, training, err := learn.TrainRegressor(ctx, s.x, s.targets(), with(s))
			return ofRegressor(kit.Must(r, err), training.ValidationLoss)
		},
		labels: func(s sample) model {
			c, training, err := learn.TrainClassifier(ctx, s.x, s.labels(), with(s))
			return ofProbabilities(kit.Must(c, err), training.ValidationLoss)
		},
	}
}

// A Gaussian process claims its noise plus its variance at a new row.
var process = learner{name: "gp", numbers: func(s sample) model {
	p := kit.Must(gp.Fit(ctx, s.x, s.y, gp.Options{}))
	predict := func(x *mat.Dense) *mat.Dense { return sample{y: kit.Must(p.Predict(nil, x))}.targets() }
	n, d := s.x.Dims()
	newRows := mat.NewDense(n, d, nil) // the columns are independent, so each can come from another row
	newRows.Apply(func(i, j int, _ float64) float64 { return s.x.At((i+j)%n, j) }, newRows)
	return model{predict, squaredError, p.NoiseVariance() + stat.Mean(kit.Must(p.Variance(nil, newRows)), nil)}
}}

// records returns the sample as the text of a CSV file, with its target last.
func (s sample) records() [][]string {
	n, d := s.x.Dims()
	records := make([][]string, 1+n)
	add := func(name string, value func(i int) any) {
		records[0] = append(records[0], name)
		for i := range n {
			records[1+i] = append(records[1+i], fmt.Sprint(value(i)))
		}
	}
	for j := range d {
		add(fmt.Sprint("x", j), func(i int) any { return s.x.At(i, j) })
	}
	if s.weights != nil {
		add("weight", func(i int) any { return s.weights[i] })
	}
	if s.groups != nil {
		add("group", func(i int) any { return s.groups[i] })
	}
	if s.y != nil {
		add("y", func(i int) any { return s.y[i] })
	}
	return records
}

func fitTable(s sample) (*tabular.Model, tabular.Report) {
	records, opts := s.records(), tabular.Options{Task: tabular.Regress}
	if s.classes > 0 {
		opts.Task = tabular.Classify
	}
	if slices.Contains(records[0], "weight") {
		opts.Weight = "weight"
	}
	if slices.Contains(records[0], "group") {
		opts.Group = "group"
	}
	m, report, err := tabular.Fit(ctx, records, opts)
	return kit.Must(m, err), report
}

func ofTable(s sample) model {
	m, report := fitTable(s)
	predict := func(x *mat.Dense) *mat.Dense {
		out := mat.NewDense(x.RawMatrix().Rows, max(1, s.classes), nil)
		for i, p := range kit.Must(m.Predict(sample{x: x}.records())) {
			out.Set(i, 0, p.Value)
			for k, probability := range p.Probabilities {
				out.Set(i, kit.Must(strconv.Atoi(m.Schema().Labels()[k])), probability)
			}
		}
		return out
	}
	if s.classes > 0 {
		return model{predict, logLoss, report.Loss}
	}
	return model{predict, squaredError, report.Loss * report.Loss}
}

var (
	direct    = ridge("direct", learn.SolverDirect)
	iterative = ridge("iterative", learn.SolverIterative)
	trained   = trainer("trained", learn.TrainOptions{})
	table     = learner{name: "tabular", numbers: ofTable, labels: ofTable, weights: true, groups: true}
)

// learners has every way to fit that searches, or reports a loss.
var learners = []learner{
	direct, iterative, accumulator, logistic, auto, trained, trainer("smooth", learn.TrainOptions{Smooth: true}), process, table,
}

// losses returns that of each row.
func (m model) losses(s sample) (losses []float64) {
	predicted := m.predict(s.x)
	for i, y := range s.y {
		losses = append(losses, m.loss(predicted.RawRowView(i), y))
	}
	return losses
}

func (m model) meanLoss(s sample) float64 { return stat.Mean(m.losses(s), nil) }

// constant returns the model of the same loss that predicts the weighted mean of some rows, or their classes' shares.
func (m model) constant(s sample) model {
	best := []float64{stat.Mean(s.y, s.weights)}
	if s.classes > 0 {
		best = nil
		for k := range s.classes {
			isClass := make([]float64, len(s.y))
			for i, y := range s.y {
				if int(y) == k {
					isClass[i] = 1
				}
			}
			best = append(best, stat.Mean(isClass, s.weights))
		}
	}
	predict := func(x *mat.Dense) *mat.Dense {
		return mat.NewDense(x.RawMatrix().Rows, len(best), slices.Repeat(best, x.RawMatrix().Rows))
	}
	return model{predict: predict, loss: m.loss}
}

package learn

import (
	"math"
	"slices"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/learn/internal/calibrate"
	"github.com/rff/rff/learn/internal/solve"
)

// MarshalBinary saves the model and its map as one file, which every later release
// loads. A map that is or holds a user's Transformer, Evaluator or function is rff.ErrUnsupported.
func (r *Regressor) MarshalBinary() ([]byte, error) {
	return maps.SaveWith(envelope.Regressor, r.Transformer(), r.model().write)
}

// UnmarshalBinary loads a saved model into r, which must be a zero value
// (rff.ErrParameter). Data that is damaged, of another type or from a newer release
// is rff.ErrFormat.
func (r *Regressor) UnmarshalBinary(data []byte) error {
	return maps.LoadWith(r, r.model() == nil, data, envelope.Regressor, func(in *envelope.Reader, m maps.Map) Regressor {
		return Regressor{readLinear(in, m)}
	})
}

// MarshalBinary saves the model as [Regressor.MarshalBinary] does.
func (c *Classifier) MarshalBinary() ([]byte, error) {
	return maps.SaveWith(envelope.Classifier, c.Transformer(), func(out *envelope.Writer) {
		c.linear.write(out)
		writeClasses(out, c.classes)
		switch {
		case c.logistic:
			out.Int(logisticClassifier)
		case c.link == nil:
			out.Int(ridgeClassifier)
		default:
			out.Int(calibratedClassifier)
			c.link.Save(out)
		}
	})
}

// The kinds of classifier. The numbers are part of the format.
const (
	ridgeClassifier = iota
	logisticClassifier
	calibratedClassifier
)

// UnmarshalBinary loads a saved model as [Regressor.UnmarshalBinary] does.
func (c *Classifier) UnmarshalBinary(data []byte) error {
	return maps.LoadWith(c, c.model() == nil, data, envelope.Classifier, func(in *envelope.Reader, m maps.Map) Classifier {
		loaded := Classifier{linear: readLinear(in, m), classes: readClasses(in)}
		switch in.Int("the kind of classifier", ridgeClassifier, calibratedClassifier) {
		case logisticClassifier:
			loaded.logistic = true
		case calibratedClassifier:
			loaded.link = calibrate.Load(in)
		}
		if in.OK() {
			in.Check(fitsClasses(loaded.linear.Coef.Rows, loaded.classes))
		}
		return loaded
	})
}

// MarshalBinary saves the statistics and the map as [Regressor.MarshalBinary] saves a model.
func (a *Accumulator) MarshalBinary() ([]byte, error) {
	return maps.SaveWith(envelope.Accumulator, a.Transformer(), func(out *envelope.Writer) {
		a.acc.write(out)
		a.acc.writeWeights(out)
	})
}

// UnmarshalBinary loads a saved accumulator as [Regressor.UnmarshalBinary] loads a model.
func (a *Accumulator) UnmarshalBinary(data []byte) error {
	return maps.LoadWith(a, a.inner().empty(), data, envelope.Accumulator, func(in *envelope.Reader, m maps.Map) Accumulator {
		loaded := Accumulator{readAccumulator(in, m)}
		loaded.acc.readWeights(in)
		return loaded
	})
}

// MarshalBinary saves the statistics and the map as [Regressor.MarshalBinary] saves a model.
func (a *ClassAccumulator) MarshalBinary() ([]byte, error) {
	return maps.SaveWith(envelope.ClassAccumulator, a.Transformer(), func(out *envelope.Writer) {
		a.acc.write(out)
		writeClasses(out, a.classes)
		a.acc.writeWeights(out)
	})
}

// UnmarshalBinary loads a saved accumulator as [Regressor.UnmarshalBinary] loads a model.
func (a *ClassAccumulator) UnmarshalBinary(data []byte) error {
	return maps.LoadWith(a, a.inner().empty(), data, envelope.ClassAccumulator, func(in *envelope.Reader, m maps.Map) ClassAccumulator {
		loaded := ClassAccumulator{readAccumulator(in, m), readClasses(in)}
		in.Require(in.OK() && slices.IsSorted(loaded.classes) && loaded.acc.stats.Targets == design.Outputs(len(loaded.classes)),
			"the classes do not fit the statistics")
		loaded.acc.readWeights(in)
		return loaded
	})
}

// MarshalBinary saves the posterior and its map as [Regressor.MarshalBinary] saves a model.
func (p *Posterior) MarshalBinary() ([]byte, error) {
	return maps.SaveWith(envelope.Posterior, p.model().transformer(), func(out *envelope.Writer) {
		p.mean.write(out)
		out.Int(p.rows)
		out.Floats(p.distribution.Noise, p.distribution.LogEvidence)
		out.Floats(p.distribution.Centre...)
		design.SaveLower(out, p.distribution.Factor)
		out.Floats(p.distribution.Weight)
	})
}

// UnmarshalBinary loads a saved posterior as [Regressor.UnmarshalBinary] loads a model.
func (p *Posterior) UnmarshalBinary(data []byte) error {
	return maps.LoadWith(p, p.model() == nil, data, envelope.Posterior, func(in *envelope.Reader, m maps.Map) Posterior {
		mean := readLinear(in, m)
		rows := in.Int64()
		distribution := new(solve.Posterior)
		distribution.Noise = in.Float()
		distribution.LogEvidence = in.Float()
		distribution.Centre = in.Floats(1, m.OutputDim())
		distribution.Factor = design.LoadFactor(in, m.OutputDim())
		distribution.Weight = readWeight(in, rows)
		in.Require(in.OK() && mean.Coef.Rows == 1 && rows > 0 && distribution.Weight > 0 && distribution.Noise > 0, "the posterior is out of range")
		return Posterior{mean, rows, distribution}
	})
}

func (l *linear) write(out *envelope.Writer) {
	out.Int(int64(l.Coef.Rows))
	out.Floats(l.Alpha)
	out.Floats(l.Coef.Data...)
	out.Floats(l.Intercepts...)
}

func readLinear(in *envelope.Reader, m rff.Transformer) *linear {
	outputs := in.Int("the number of outputs", 1, math.MaxInt32)
	alpha := in.Float()
	coef := in.Floats(outputs, m.OutputDim())
	intercepts := in.Floats(1, outputs)
	in.Require(alpha >= 0, "alpha is negative")
	if !in.OK() {
		return nil
	}
	return newLinear(m, matrix.Shaped(outputs, m.OutputDim(), coef), intercepts, alpha)
}

func writeClasses(out *envelope.Writer, classes []int) {
	out.Int(int64(len(classes)))
	for _, class := range classes {
		out.Int(int64(class))
	}
}

func readClasses(in *envelope.Reader) []int {
	n := in.Int("the number of classes", 2, limit.RidgeWidth)
	if !in.Has(n, 1) {
		return nil
	}
	classes := make([]int, n)
	for k := range classes {
		classes[k] = in.Int("a class", math.MinInt, math.MaxInt)
	}
	in.Check(checkClasses(classes))
	return classes
}

func (a accumulator) write(out *envelope.Writer) {
	out.Int(int64(a.stats.Targets))
	a.stats.Save(out)
}

// readAccumulator leaves the weights to readWeights.
func readAccumulator(in *envelope.Reader, m rff.Transformer) accumulator {
	targets := in.Int("the number of targets", 1, limit.RidgeWidth)
	return accumulator{m: m, stats: design.LoadStatistics(in, m.OutputDim(), targets), tally: holdout.NewTally(nil, m.OutputDim())}
}

// writeWeights ends an accumulator.
func (a accumulator) writeWeights(out *envelope.Writer) {
	worth := a.tally.Worth()
	out.Floats(a.stats.Weight, worth.Current.Squares, worth.Current.Roots, worth.Remembered.Squares, worth.Remembered.Roots)
}

func (a accumulator) readWeights(in *envelope.Reader) {
	weight := readWeight(in, a.stats.Rows)
	sums := []float64{weight, weight, weight, weight} // before version 4, a weight of 1 was a unit
	if !in.EndsBefore(4) {
		for k := range sums {
			sums[k] = in.Float()
		}
	}
	in.Require(min(weight, slices.Min(sums)) >= 0, "a sum of the weights is negative")
	in.Require(a.stats.Rows > 0 || max(weight, slices.Max(sums)) == 0, "there are weights, but no rows")
	a.stats.Weight = weight
	a.tally.Rest.Current = holdout.Sums{Squares: sums[0], Roots: sums[1]}
	a.tally.Rest.Remembered = holdout.Sums{Squares: sums[2], Roots: sums[3]}
}

// readWeight returns the total weight of the rows. Before version 4 it is left out if it is their number.
func readWeight(in *envelope.Reader, rows int64) float64 {
	if in.EndsBefore(4) {
		return float64(rows)
	}
	return in.Float()
}

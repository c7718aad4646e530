package tabular

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/scale"
	"github.com/rff/rff/learn"
)

// A learner is a regressor or a classifier.
type learner struct {
	regressor  *learn.Regressor
	classifier *learn.Classifier
	labelOf    []int // the index of the label of each of the classifier's classes
}

// write saves whichever it is.
func (l *learner) write(out *envelope.Writer) error {
	marshal := l.regressor.MarshalBinary
	if l.classifier != nil {
		marshal = l.classifier.MarshalBinary
	}
	saved, err := marshal()
	out.Bytes(saved)
	return err
}

// matchClasses finds the label of each class, given the class of each label, and reports whether all have one.
// A label whose rows all had weight 0 has no class.
func (l *learner) matchClasses(classes []int) bool {
	for _, class := range l.classifier.Classes() {
		k, found := slices.BinarySearch(classes, class)
		if !found {
			return false
		}
		l.labelOf = append(l.labelOf, k)
	}
	return true
}

// outputs returns the value of each row, or the probability of each class.
func (l *learner) outputs(x *mat.Dense) (*mat.Dense, error) {
	switch {
	case l.classifier != nil:
		return l.classifier.Probabilities(nil, x)
	case x.RawMatrix().Rows > 1:
		return l.regressor.Predict(nil, x)
	}
	value, err := l.regressor.PredictRow(nil, x.RawRowView(0)) // the same bits, without the setup of a batch
	if err != nil {
		return nil, err
	}
	return mat.NewDense(1, 1, value), nil
}

// withWorkers returns the learner that predicts on at most so many goroutines.
func (l learner) withWorkers(n int) *learner {
	if l.classifier != nil {
		l.classifier = l.classifier.WithWorkers(n)
	} else {
		l.regressor = l.regressor.WithWorkers(n)
	}
	return &l
}

// miss returns the residual or the log loss of some outputs. A label that none of the n training
// rows had gets the chance of one row more, as its loss would otherwise be infinite.
func (l *learner) miss(outputs []float64, y float64, n int) float64 {
	if l.classifier == nil {
		return y - outputs[0]
	}
	class, found := slices.BinarySearch(l.labelOf, int(y))
	if !found {
		return math.Log(float64(n + 1))
	}
	return -math.Log(max(outputs[class], math.SmallestNonzeroFloat64))
}

// loss returns the RMS error or the mean log loss, given the moments of its misses.
func (l *learner) loss(misses scale.Moments) float64 {
	if l.classifier == nil {
		return math.Hypot(misses.Mean(), misses.Deviation())
	}
	return misses.Mean()
}

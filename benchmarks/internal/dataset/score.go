package dataset

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Error is the test error of one prediction for each row, or of a probability for each
// row and class. It is the share of mistakes, or for a regression the RMS error over
// the targets' deviation. With any other number of values it is NaN.
func (s *Set) Error(values []float64) float64 {
	n := len(s.TestY)
	if len(values) != n && (s.Classes == 0 || len(values) != n*s.Classes) {
		return math.NaN()
	}
	if s.Classes == 0 {
		return floats.Distance(values, s.TestY, 2) / math.Sqrt(float64(n)) / stat.PopStdDev(s.TestY, nil)
	}
	mistakes := 0.0
	for i, label := range s.TestY {
		predicted := values[i]
		if len(values) > n {
			predicted = float64(floats.MaxIdx(values[i*s.Classes:][:s.Classes]))
		}
		mistakes += indicator(predicted != label)
	}
	return mistakes / float64(n)
}

// LogLoss is the mean of -ln p(label) on the test rows, with p at least 1e-15. It is
// NaN unless there is a probability for each row and class.
func (s *Set) LogLoss(probabilities []float64) (loss float64) {
	if s.Classes == 0 || len(probabilities) != len(s.TestY)*s.Classes {
		return math.NaN()
	}
	for i, label := range s.TestY {
		loss -= math.Log(max(probabilities[i*s.Classes+int(label)], 1e-15))
	}
	return loss / float64(len(s.TestY))
}

package calibrate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

// HeldOut is the scores of some rows, each from a fit that did not see it.
type HeldOut struct {
	Scores  matrix.View // a column for each class, or one for the second of two
	Classes []int       // of the rows, from 0
	Weights []float64   // that add up to the number of independent rows
}

// The prior is normal in the logarithms of the slopes.
const (
	// usualSlope is its centre: that of the log odds by 2p - 1, at even odds.
	usualSlope = 2
	// levelSpread is the deviation of their mean. It is wide, but keeps separable classes from an infinite slope.
	levelSpread = 2
	// bendSpread is the deviation of the step from one to the next, so that few rows leave g nearly straight.
	bendSpread = 0.7
)

// Fit returns the link of the highest posterior density, by Fisher scoring.
func Fit(r job.Run, h HeldOut) (*Link, error) {
	const (
		mostSteps   = 50
		longestStep = 2    // in a logarithm, past which the quadratic model says little
		enoughGain  = 0.01 // in nats: far less than the rows can tell
	)
	knots := h.knots()
	doubt := 1 / (floats.Sum(h.Weights) + 1) // as if one more row had been of any class (Perks, 1947)
	o := objective{r, h, knots, doubt}
	at, err := o.evaluate(slices.Repeat([]float64{math.Log(usualSlope)}, len(knots)+1))
	if err != nil {
		return nil, err
	}
	step := at.newtonStep(longestStep)
	for range mostSteps {
		if !(-floats.Dot(step, at.gradient) > 2*enoughGain) {
			break
		}
		next, err := o.evaluate(floats.AddTo(make([]float64, len(step)), at.logSlopes, step))
		if err != nil {
			return nil, err
		}
		if next.loss < at.loss {
			at = next
			step = at.newtonStep(longestStep)
		} else {
			floats.Scale(0.5, step)
		}
	}
	return at.link, nil
}

// knots returns 0, and quantiles of the scores that decide the loss: of those that should be high, and of the highest in
// each row of those that should be low. So a rare class has as many as the others.
func (h HeldOut) knots() []float64 {
	quantiles := []float64{0.02, 0.15, 0.5, 0.85, 0.98} // even in their log odds, since the tails hold the mistakes
	var high, low []float64
	for i, class := range h.Classes {
		scores := h.Scores.Row(i)
		own := class - (h.classes() - len(scores))
		rival := math.Inf(-1)
		for k, score := range scores {
			if k == own {
				high = append(high, score)
			} else {
				rival = max(rival, score)
			}
		}
		if !math.IsInf(rival, -1) {
			low = append(low, rival)
		}
	}
	knots := []float64{0}
	for _, scores := range [][]float64{high, low} {
		if len(scores) == 0 {
			continue
		}
		slices.Sort(scores)
		for _, q := range quantiles {
			knots = append(knots, scores[int(q*float64(len(scores)))])
		}
	}
	slices.Sort(knots)
	return slices.Compact(knots)
}

func (h HeldOut) classes() int { return max(2, h.Scores.Cols) }

// newtonStep returns the step to the minimum of the quadratic model, shortened to a length.
func (p *point) newtonStep(longest float64) []float64 {
	step := make([]float64, len(p.gradient))
	factor, ok := linalg.Serial.Cholesky(p.curvature, 0)
	if !ok {
		return step
	}
	floats.ScaleTo(step, -1, p.gradient)
	linalg.Serial.Solve(matrix.Shaped(1, len(step), step), factor)
	floats.Scale(min(1, longest/floats.Norm(step, math.Inf(1))), step)
	return step
}

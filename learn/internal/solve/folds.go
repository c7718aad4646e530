package solve

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// parts is how many a search cuts the rows into. It holds out one of them, or up to all in turn.
const parts = 5

// effectiveRows is how many rows of equal loss would judge a fit as well as rows do whose
// losses under a constant are these (Kish's effective sample size). It is all of them for
// balanced classes, a third for a normal target, and a few where a few hold most of the loss.
func effectiveRows(losses []float64) float64 {
	largest := floats.Max(losses)
	if !(largest > 0) {
		return float64(len(losses))
	}
	var sum, squares float64
	for _, loss := range losses {
		share := loss / largest
		sum += share
		squares += share * share
	}
	return sum * sum / squares
}

// foldsFor is how many parts must be held out for so many effective rows to be judged.
func foldsFor(effective, wanted float64) int {
	return int(min(parts, math.Ceil(parts*wanted/effective)))
}

package holdout

import "math"

// A Gain compares the held-out losses of a fit with those of a constant.
type Gain struct {
	Loss, Constant   float64
	squares          float64 // of the rows' gains
	luckiest, second float64 // the largest of those
}

// Add takes the weighted losses of a held-out row.
func (g *Gain) Add(loss, constant float64) {
	g.Loss += loss
	g.Constant += constant
	gain := constant - loss
	g.squares += gain * gain
	g.second = max(g.second, min(g.luckiest, gain))
	g.luckiest = max(g.luckiest, gain)
}

// TruncateLoss caps the weighted held-out loss of a row that has some share of the weight, given the constant's loss on it and on all
// rows. Beyond the constant's, one of n rows may lose 2√n times the mean, as it may weigh. Unbounded features extrapolate a wild cell
// without limit, and that one row would otherwise make every fit worse than a constant.
func TruncateLoss(loss, constant, share, constantOnAll float64) float64 {
	const ordinary = 25 // times the mean: a miss of five standard deviations, which among few rows is a fair sign of overfitting
	return min(loss, constant+max(2*math.Sqrt(share), ordinary*share)*constantOnAll)
}

// Merge takes the rows of another gain.
func (g *Gain) Merge(o Gain) {
	g.Loss += o.Loss
	g.Constant += o.Constant
	g.squares += o.squares
	g.second = max(g.second, o.second, min(g.luckiest, o.luckiest))
	g.luckiest = max(g.luckiest, o.luckiest)
}

// Luck is the standard error of the gain, as a share of the constant's loss.
func (g Gain) Luck() float64 {
	if !(g.Constant > 0) {
		return 0
	}
	return math.Sqrt(g.squares) / g.Constant
}

// IsClear reports whether a gain remains without the two luckiest rows, which may only have predicted each other.
func (g Gain) IsClear() bool { return g.Constant-g.Loss > g.luckiest+g.second }

// Tails is how many times further luck moves a loss on these units than on those of a normal target, whose
// LossEvidence is a third of its Evidence.
func (u *Units) Tails() float64 { return u.Evidence() / (3 * u.LossEvidence()) }

// Caution is how many times its Luck a search adds to the logarithm of a fit's loss. Where a few units hold most of the
// loss, two of them that happen to lie close predict each other, and would decide the search. So it is near 1 for a
// rare class or a heavy tail, and 0 for balanced classes and normal targets.
func (u *Units) Caution() float64 {
	if u == nil {
		return 0
	}
	return max(0, 1-1/u.Tails())
}

// Past HeavyTails, a few targets hold so much of the loss that a fit can gain by them alone.
const HeavyTails = 2

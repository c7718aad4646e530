package tune

import (
	"math"
	"slices"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/learn/internal/solve"
)

// A tally adds up the squared leave-one-out errors of a system at each of its alphas.
//
// A row has a loss for each quantity, or one for its label. The rows with an outlier are
// a group apart, and the criterion is the mean logarithm of the groups' losses: the
// likelihood when each target and group has a noise of its own. So neither a target's
// units nor a few wild rows can decide it.
type tally struct {
	alphas     []float64
	spread     float64 // the variance of the features, from 0 to 1
	units      float64 // independent ones, in the fit
	unitWeight float64 // the rows in each; alpha grows with it
	isLabels   bool
	width      int // losses of a row
	outlying   []bool

	groups    [2]groupTally
	leverages []float64 // their sum at each alpha
	described int       // the alpha at which the groups are described

	// Of the first rows: their losses at each alpha in turn, and how far each is misclassified.
	losses, mistakes matrix.View
	heldOut          *heldOutScores // or nil
}

// A groupTally is for the typical rows, or for the outlying ones.
type groupTally struct {
	losses  matrix.View // summed: alphas x width
	rows    float64
	origin  []float64 // the first row's targets
	targets []moments // less the origin
}

// newTally keeps the losses of the first rowsKept one by one.
func newTally(system solve.System, targets design.Targets, outlying []bool, units float64, rowsKept int) *tally {
	alphas := solve.CandidateAlphas(nil, system.Trace())
	width := targets.Cols
	if targets.IsLabels {
		width = 1
	}
	t := &tally{
		alphas: alphas, spread: system.Trace() / float64(targets.Rows), units: units, unitWeight: float64(targets.Rows) / units,
		isLabels: targets.IsLabels, width: width, outlying: outlying, leverages: make([]float64, len(alphas)),
		losses: matrix.New(rowsKept, len(alphas)*width), mistakes: matrix.New(rowsKept, len(alphas)),
	}
	for g := range t.groups {
		t.groups[g] = groupTally{losses: matrix.New(len(alphas), width), targets: make([]moments, width)}
	}
	return t
}

func groupOf(outlying bool) int {
	if outlying {
		return 1
	}
	return 0
}

// describeAt has the visits at alphas[a] describe the groups, unless others have. At first that is alphas[0].
func (t *tally) describeAt(a int) {
	if t.groups[0].rows+t.groups[1].rows == 0 {
		t.described = a
	}
}

// add is a solve.Visitor.
func (t *tally) add(left solve.LeftOut) {
	row, a := left.Row, left.Alpha
	g := &t.groups[groupOf(t.outlying[row])]
	if a == t.described {
		g.describe(left.Y, left.Weight)
	}
	t.heldOut.add(left)
	t.leverages[a] += left.Weight * left.Leverage
	addLosses(g.losses.Row(a), left.Weight, left.Residuals)
	if row < t.losses.Rows {
		addLosses(t.rowLosses(row, a), left.Weight, left.Residuals)
		if t.isLabels {
			t.mistakes.Row(row)[a] = mistake(left.Y, left.Residuals)
		}
	}
}

func (g *groupTally) describe(y []float64, weight float64) {
	g.rows += weight
	if g.origin == nil {
		g.origin = slices.Clone(y)
	}
	for k := range g.targets {
		g.targets[k].add(y[k]-g.origin[k], weight)
	}
}

// addLosses adds each squared residual to its own loss, or all to the one.
func addLosses(losses []float64, weight float64, residuals []float64) {
	for k, e := range residuals {
		losses[min(k, len(losses)-1)] += weight * e * e
	}
}

// rowLosses returns those of one of the first rows, at alphas[a].
func (t *tally) rowLosses(row, a int) []float64 { return t.losses.Row(row)[a*t.width:][:t.width] }

// mistake is near 1 if the scores y - residuals name another class than the coded label y, and
// else near 0. Counting close calls in part makes a sum of these vary less by chance.
func mistake(y, residuals []float64) float64 {
	const softness = 0.1 // of the gap between two scores
	own, bestOther := y[0]*(y[0]-residuals[0]), -y[0]*(y[0]-residuals[0])
	if len(y) > 1 {
		bestOther = math.Inf(-1)
		for k, label := range y {
			if label > 0 {
				own = label - residuals[k]
			} else {
				bestOther = max(bestOther, label-residuals[k])
			}
		}
	}
	return 1 / (1 + math.Exp((own-bestOther)/softness))
}

// A score is how well one of a tally's alphas does.
type score struct {
	index            int
	alpha            float64
	criterion        float64 // lower is better, and 0.01 is about 1% of the loss
	degreesOfFreedom float64 // the effective number of parameters
}

// leastGain is the least fall in a criterion that is worth another trial.
const leastGain = 1e-3

// compareAll returns the best of all alphas over all rows.
func (t *tally) compareAll(r job.Run, system solve.System) (score, solve.Curve, error) {
	curve, err := system.LeaveOneOut(r, t.alphas, false, t.add)
	if err != nil {
		return score{}, curve, err
	}
	best := score{alpha: t.alphas[0], criterion: math.Inf(1)}
	for a := range t.alphas {
		// A loss is infinite where rounding decides some row.
		if s := t.score(a); errs.Finite(curve.MeanLoss(a)) && s.criterion < best.criterion {
			best = s
		}
	}
	return best, curve, nil
}

// score leaves out constant targets.
func (t *tally) score(a int) score {
	var logLoss, priorPenalty, total float64
	for k := range t.width {
		fit := t.fitOf(a, k)
		if fit.rows == 0 {
			continue
		}
		logLoss += fit.logLoss
		priorPenalty += fit.rows * t.priorPenalty(math.Exp(fit.logUnexplained/fit.rows), t.alphas[a]/t.unitWeight)
		total += fit.rows
	}
	total = max(total, 1)
	s := score{index: a, alpha: t.alphas[a], degreesOfFreedom: t.leverages[a] / max(1, t.groups[0].rows+t.groups[1].rows) * t.units}
	s.criterion = logLoss/total + t.chancePenalty(s.degreesOfFreedom)
	if !t.isLabels {
		s.criterion += priorPenalty / total
	}
	return s
}

// A targetFit sums over the rows of the groups in which a target has a loss.
type targetFit struct {
	rows           float64
	logLoss        float64
	logUnexplained float64 // of the loss as a share of the variance, which is at most 1
}

// fitOf describes target k at alphas[a]. It counts no loss as less than rounding.
func (t *tally) fitOf(a, k int) (fit targetFit) {
	const (
		rounding = 1e-24 // of a target's variance
		// A target of pure noise is overfitted at any alpha that suits the others, so this
		// share of its loss beyond a constant's is forgiven.
		noiseDiscount = 0.75
	)
	for _, g := range t.groups {
		if g.rows == 0 {
			continue
		}
		variance := g.targets[k].variance()
		loss := max(g.losses.Row(a)[k]/g.rows, rounding*variance)
		if !(loss > 0) {
			continue
		}
		fit.logLoss += g.rows * math.Log(loss)
		if t.width > 1 && loss > variance && variance > 0 {
			fit.logLoss -= noiseDiscount * g.rows * math.Log(loss/variance)
		}
		fit.logUnexplained += g.rows * math.Log(loss/max(loss, variance))
		fit.rows += g.rows
	}
	return fit
}

// chancePenalty is about the standard error of a fit's gain over a constant when the target
// is pure noise. Without it the luckiest of some hundred scales and alphas would win.
//
// As in an F test, that error grows as the fit leaves fewer degrees of freedom to the residuals.
// A classifier is spared the growth, since on wide rows it often does best near interpolation.
func (t *tally) chancePenalty(degreesOfFreedom float64) float64 {
	// The growth stops at either of these, so that a function without noise can still be interpolated.
	const leastResidualShare, leastResidualRows = 0.1, 6
	penalty := 2 * math.Sqrt(max(0, degreesOfFreedom)) / t.units
	if t.isLabels {
		return penalty
	}
	residual := max(t.units-degreesOfFreedom, leastResidualShare*t.units, leastResidualRows)
	growth := math.Sqrt(t.units / residual)
	return penalty * max(1, growth)
}

// unlessLucky returns the best score of a regression's whole search, or that of the largest
// alpha, which is nearly a constant, if luck explains the difference. The luckiest of m
// independent fits gains about ln m in log-likelihood (Foster and George, 1994).
func (t *tally) unlessLucky(best score) score {
	const independentFits = 10 // neighbouring scales and alphas give much the same one
	constant := t.score(0)
	values := t.units * float64(t.width)
	gain := values / 2 * (constant.criterion - best.criterion)
	if !t.isLabels && gain < math.Log(independentFits) {
		return constant
	}
	return best
}

// priorPenalty is for a prior that varies more over the rows than the target does. noise is
// the loss as a share of the target's variance.
//
// Ridge is the mean of a Gaussian process with the prior variance noise/alpha. A little
// beyond the rows it swings by about that prior's deviation, which no leave-one-out error
// shows. So each factor of e must buy about a standard error of the criterion. A kernel much
// longer than the data has little spread and extrapolates as a low polynomial, and pays little.
func (t *tally) priorPenalty(noise, alpha float64) float64 {
	return t.spread * math.Log(max(1, t.spread*noise/alpha)) / math.Sqrt(t.units)
}

package tune

import (
	"math"
	"slices"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/ridge"
)

// A tally adds up the squared leave-one-out errors of a system at each of its alphas.
//
// A row has a loss for each quantity, or one for its label. The rows with an outlier are
// a group apart, and the criterion is the mean logarithm of the groups' losses: the
// likelihood when each target and group has a noise of its own. So neither a target's
// units nor a few wild rows can decide it.
type tally struct {
	alphas   []float64
	spread   float64 // the variance of the features, from 0 to 1
	distinct float64 // rows in the fit
	isLabels bool
	width    int // losses of a row
	outlying []bool

	groups    [2]groupTally
	leverages []float64 // their sum at each alpha
	firstSeen int       // the alpha at which the groups are described

	// Of the first rows: their losses at each alpha in turn, and how far each is misclassified.
	losses, mistakes matrix.View
}

// A groupTally is for the typical rows, or for the outlying ones.
type groupTally struct {
	losses  matrix.View // summed: alphas x width
	rows    float64
	origin  []float64 // the first row's targets
	targets []moments // less the origin
}

// newTally keeps the losses of the first rowsKept one by one.
func newTally(system ridge.System, targets design.Targets, outlying []bool, distinct, rowsKept int) *tally {
	alphas, width := ridge.Candidates(nil, system.Trace()), targets.Cols
	if targets.IsLabels {
		width = 1
	}
	t := &tally{
		alphas: alphas, spread: system.Trace() / float64(targets.Rows), distinct: float64(distinct),
		isLabels: targets.IsLabels, width: width, outlying: outlying, leverages: make([]float64, len(alphas)), firstSeen: -1,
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

// add is a ridge.Visitor.
func (t *tally) add(row, a int, leverage float64, y, miss []float64) {
	g := &t.groups[groupOf(t.outlying[row])]
	if t.firstSeen < 0 || t.firstSeen == a {
		t.firstSeen = a
		g.describe(y)
	}
	t.leverages[a] += leverage
	addLosses(g.losses.Row(a), miss)
	if row < t.losses.Rows {
		addLosses(t.rowLosses(row, a), miss)
		if t.isLabels {
			t.mistakes.Row(row)[a] = mistake(y, miss)
		}
	}
}

func (g *groupTally) describe(y []float64) {
	if g.rows++; g.origin == nil {
		g.origin = slices.Clone(y)
	}
	for k := range g.targets {
		g.targets[k].add(y[k]-g.origin[k], 1)
	}
}

// addLosses adds each squared miss to its own loss, or all to the one.
func addLosses(losses, miss []float64) {
	for k, e := range miss {
		losses[min(k, len(losses)-1)] += e * e
	}
}

// rowLosses returns those of one of the first rows, at alphas[a].
func (t *tally) rowLosses(row, a int) []float64 { return t.losses.Row(row)[a*t.width:][:t.width] }

// mistake is near 1 if the scores y - miss name another class than the coded label y, and
// else near 0. Counting close calls in part makes a sum of these vary less by chance.
func mistake(y, miss []float64) float64 {
	const softness = 0.1 // of the gap between two scores
	own, rival := y[0]*(y[0]-miss[0]), -y[0]*(y[0]-miss[0])
	if len(y) > 1 {
		rival = math.Inf(-1)
		for k, label := range y {
			if label > 0 {
				own = label - miss[k]
			} else {
				rival = max(rival, label-miss[k])
			}
		}
	}
	return 1 / (1 + math.Exp((own-rival)/softness))
}

// A score is how well one of a tally's alphas does.
type score struct {
	index     int
	alpha     float64
	criterion float64 // lower is better, and 0.01 is about 1% of the loss
	freedom   float64 // the effective number of parameters
}

// leastGain is the least fall in a criterion that is worth another trial.
const leastGain = 1e-3

// compareAll returns the best of all alphas over all rows.
func (t *tally) compareAll(r job.Run, system ridge.System) (score, ridge.Curve, error) {
	curve, err := system.LeaveOneOut(r, t.alphas, false, t.add)
	best := score{alpha: t.alphas[0], criterion: math.Inf(1)}
	for a := 0; err == nil && a < len(t.alphas); a++ {
		// A loss is infinite where rounding decides some row.
		if s := t.score(a); errs.Finite(curve.MeanLoss(a)) && s.criterion < best.criterion {
			best = s
		}
	}
	return best, curve, err
}

// score leaves out constant targets, and counts no loss as less than rounding.
func (t *tally) score(a int) score {
	var logLoss, logUnexplained, total float64
	for _, g := range t.groups {
		for k := 0; k < t.width && g.rows > 0; k++ {
			variance := g.targets[k].variance()
			if loss := max(g.losses.Row(a)[k]/g.rows, 1e-24*variance); loss > 0 {
				logLoss += g.rows * math.Log(loss)
				if t.width > 1 && loss > variance && variance > 0 {
					// A target of pure noise is overfitted at any alpha that suits the others, and has less say.
					logLoss -= 0.75 * g.rows * math.Log(loss/variance)
				}
				logUnexplained += g.rows * math.Log(loss/max(loss, variance))
				total += g.rows
			}
		}
	}
	total = max(total, 1)
	s := score{index: a, alpha: t.alphas[a], freedom: t.leverages[a] / max(1, t.groups[0].rows+t.groups[1].rows) * t.distinct}
	s.criterion = logLoss/total + t.chancePenalty(s.freedom)
	if !t.isLabels {
		s.criterion += t.priorPenalty(math.Exp(logUnexplained/total), s.alpha)
	}
	return s
}

// chancePenalty is about the standard error of a fit's gain over a constant when the target
// is pure noise. Without it the luckiest of some hundred scales and alphas would win.
func (t *tally) chancePenalty(freedom float64) float64 {
	return 2 * math.Sqrt(max(0, freedom)) / t.distinct
}

// priorPenalty is for a prior that varies more over the rows than the target does. noise is
// the loss as a share of the target's variance.
//
// Ridge is the mean of a Gaussian process with the prior variance noise/alpha. A little
// beyond the rows it swings by about that prior's deviation, which no leave-one-out error
// shows. So each factor of e must buy about a standard error of the criterion. A kernel much
// longer than the data has little spread and extrapolates as a low polynomial, and pays little.
func (t *tally) priorPenalty(noise, alpha float64) float64 {
	return t.spread * math.Log(max(1, t.spread*noise/alpha)) / math.Sqrt(t.distinct)
}

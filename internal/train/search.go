package train

import (
	"math"
	"math/rand/v2"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/parallel"
)

// The strengths that are tried are levels on a logarithmic grid, where level 0 is the plan's first guess.
// The frequencies start in one of a few bands, of which 0 is the lowest.
const (
	lowestLevel, topLevel = -5, 3
	topBand               = 2
	maxRounds             = (topBand + 1) * (topLevel - lowestLevel)
)

// The shares of the loss that another level, and another band, must save to be followed up.
const (
	levelGain = 0.005
	bandGain  = 0.03
)

// A search chooses the strength of the regularisation and the size of the first
// frequencies, by pilots: short runs of a narrow network.
type search struct {
	run    job.Run
	data   *dataset
	plan   *plan
	seed   uint64
	splits []split

	rounds int
	trials map[candidate]*validation
}

// A candidate is the settings of a pilot. A brief one takes a third of the steps.
type candidate struct {
	level, band int
	brief       bool
}

func (c candidate) up(levels int) candidate {
	c.level += levels
	return c
}

// A choice is what a search found.
type choice struct {
	*validation // of the best pilot
	band        int
	level       float64
	// lengthGain is the share of a brief pilot's loss that a whole one saves. It is near 0
	// where noise limits the fit, and large where the length of training does.
	lengthGain float64
}

func (s *search) choose() (choice, error) {
	s.trials = map[candidate]*validation{}
	for start, lengthGain := (candidate{}), 0.0; ; {
		c, higher, err := s.scan(start)
		if err != nil {
			return choice{}, err
		}
		c.lengthGain = max(c.lengthGain, lengthGain)
		if higher.band == c.band || !(s.trials[higher].loss < (1-bandGain)*c.loss) {
			return c, s.run.Report("search", maxRounds, maxRounds)
		}
		start, lengthGain = higher, c.lengthGain
	}
}

// scan goes up or down the levels in one band until the loss stops falling. It also
// returns the candidate that it tried in the next band, if there is one.
func (s *search) scan(best candidate) (c choice, higher candidate, err error) {
	if err := s.try(best, best.up(-1)); err != nil {
		return c, higher, err
	}
	way := 1
	if s.saving(best, best.up(-1)) > 0 {
		best, way = best.up(-1), -1
	}
	// High frequencies are of use only where the regularisation lets them stay.
	higher = candidate{level: min(best.level, -1), band: min(best.band+1, topBand)}
	whole, brief := best, candidate{best.level, best.band, true}
	for saved := 1.0; saved > levelGain; {
		next := best.up(way)
		next.level = min(max(next.level, lowestLevel), topLevel)
		if err := s.try(next, higher, brief); err != nil {
			return c, higher, err
		}
		if saved = s.saving(best, next); saved > 0 {
			best = next
		}
	}
	return choice{s.trials[best], best.band, s.refine(best), s.saving(brief, whole)}, higher, nil
}

// saving returns the share of one candidate's loss that another saves, or 0.
func (s *search) saving(from, to candidate) float64 {
	if before, after := s.trials[from].loss, s.trials[to].loss; after < before {
		return 1 - after/before
	}
	return 0
}

// refine returns the bottom of the parabola through the best level and its neighbours.
func (s *search) refine(best candidate) float64 {
	below, above := s.trials[best.up(-1)], s.trials[best.up(1)]
	if below == nil || above == nil {
		return float64(best.level)
	}
	down, up := math.Log(below.loss/s.trials[best].loss), math.Log(above.loss/s.trials[best].loss)
	if shift := (down - up) / (down + up) / 2; math.Abs(shift) <= 0.5 {
		return float64(best.level) + shift
	}
	return float64(best.level)
}

// try runs the candidates that are new on every split, side by side. All start from the same
// draws, so that their losses differ by less noise.
func (s *search) try(candidates ...candidate) error {
	if err := s.run.Report("search", s.rounds, maxRounds); err != nil {
		return err
	}
	s.rounds++
	var fresh []candidate
	for _, c := range candidates {
		if s.trials[c] == nil {
			fresh, s.trials[c] = append(fresh, c), new(validation)
		}
	}
	outputs, across, each := make([][]float32, len(fresh)*len(s.splits)), 1, s.run.Quiet()
	if s.data.resident() {
		across = max(1, min(s.run.Workers, len(outputs)))
	}
	each.Workers /= across
	err := parallel.For(across, len(outputs), func(i int) error {
		c, fold := fresh[i/len(s.splits)], i%len(s.splits)
		n, err := run(each, s.data, s.plan.pilot(c), s.splits[fold].training, stream(s.seed, 1+fold))
		if err == nil {
			outputs[i] = n.predict(s.splits[fold].heldOut)
		}
		return err
	})
	if err != nil {
		return err
	}
	parallel.Each(s.run.Workers, len(fresh), 1, func(i, _ int) {
		*s.trials[fresh[i]] = s.data.validateSplits(s.splits, outputs[i*len(s.splits):][:len(s.splits)])
	})
	return nil
}

// stream returns the k-th generator of a seed.
func stream(seed uint64, k int) *rand.Rand {
	return rand.New(rand.NewPCG(seed, 0x9e3779b97f4a7c15*uint64(k+1)))
}

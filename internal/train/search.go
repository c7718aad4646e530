package train

import (
	"math"
	"math/rand/v2"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/parallel"
)

// The strengths that are tried are rungs of a ladder. Rung 0 is the plan's first guess.
const (
	rungRatio           = 3
	lowestRung, topRung = -5, 3
)

// A search chooses the strength of the regularisation, by short runs of a narrow network.
type search struct {
	run    job.Run
	data   *dataset
	plan   *plan
	seed   uint64
	splits []split

	rounds int
	trials map[candidate]*trial
}

// A candidate is a rung, at the pilot's length or at a third of it.
type candidate struct {
	rung  int
	brief bool
}

// A trial is a candidate's record on the held-out rows.
type trial struct {
	validation
	calibration
	loss float64
}

// A choice is what a search found.
type choice struct {
	*trial   // the best
	strength float64
	// headroom is the share of the loss that the last two thirds of a pilot's steps removed.
	// It is near 0 where noise limits the fit, and large where the length of training does.
	headroom float64
}

// choose climbs the ladder, up or down, until the loss stops falling.
func (s *search) choose() (choice, error) {
	const worthwhile = 0.002 // share of the loss
	s.trials = map[candidate]*trial{}
	if err := s.try(candidate{rung: 0}, candidate{rung: -1}); err != nil {
		return choice{}, err
	}
	best, way := 0, 1
	if s.loss(-1) < s.loss(0) {
		best, way = -1, -1
	}
	brief := candidate{best, true}
	for best > lowestRung && best < topRung {
		if err := s.try(candidate{rung: best + way}, brief); err != nil {
			return choice{}, err
		}
		gain := 1 - s.loss(best+way)/s.loss(best)
		if gain > 0 {
			best += way
		}
		if !(gain > worthwhile) {
			break
		}
	}
	c := choice{trial: s.trials[candidate{rung: best}], strength: s.plan.strength(s.refine(best))}
	if headroom := 1 - s.loss(brief.rung)/s.trials[brief].loss; headroom > 0 {
		c.headroom = headroom
	}
	return c, s.run.Report("search", maxRounds, maxRounds)
}

const maxRounds = -lowestRung + 1

func (s *search) loss(rung int) float64 { return s.trials[candidate{rung: rung}].loss }

// refine returns the bottom of the parabola through the best rung and its neighbours.
func (s *search) refine(best int) float64 {
	below, above := s.trials[candidate{rung: best - 1}], s.trials[candidate{rung: best + 1}]
	if below == nil || above == nil {
		return float64(best)
	}
	// The logarithm keeps one very bad neighbour from deciding.
	down, up := math.Log(below.loss/s.loss(best)), math.Log(above.loss/s.loss(best))
	if shift := (down - up) / (down + up) / 2; math.Abs(shift) <= 0.5 {
		return float64(best) + shift
	}
	return float64(best)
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
			fresh, s.trials[c] = append(fresh, c), &trial{validation: validation{data: s.data}}
		}
	}
	outputs, across, each := make([][]float32, len(fresh)*len(s.splits)), 1, s.run.Quiet()
	if s.data.resident() {
		across = min(s.run.Workers, len(outputs))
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
	for i, out := range outputs {
		t := s.trials[fresh[i/len(s.splits)]]
		t.rows, t.outputs = append(t.rows, s.splits[i%len(s.splits)].heldOut...), append(t.outputs, out...)
	}
	parallel.Each(s.run.Workers, len(fresh), 1, func(i, _ int) {
		t := s.trials[fresh[i]]
		t.calibration, t.loss = t.calibrate()
	})
	return nil
}

// stream returns the k-th generator of a seed.
func stream(seed uint64, k int) *rand.Rand {
	return rand.New(rand.NewPCG(seed, 0x9e3779b97f4a7c15*uint64(k+1)))
}

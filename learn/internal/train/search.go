package train

import (
	"cmp"
	"math"
	"slices"
)

// A candidate is a choice of the two hyperparameters that are searched. Each counts steps of its ratio from the first guess.
type candidate struct{ strength, bandwidth float64 }

// moved returns the candidate so many steps of strength away.
func (c candidate) moved(steps float64) candidate { return candidate{c.strength + steps, c.bandwidth} }

// higher returns the first candidate at the next bandwidth. High frequencies are of use only where the regularisation lets them stay.
func (c candidate) higher() candidate { return candidate{min(c.strength, -1), c.bandwidth + 1} }

// A recipe is the settings of one run.
type recipe struct {
	frequencies, members int
	steps, batch         int
	curveInterval        int     // the steps from one update of the curves to the next; 0 is never
	strength             float64 // of all the regularisation
	bandwidth            float64 // the deviation of the phases at the start, in radians
}

// sizeOf measures a table as the formulas of package hyper do.
func sizeOf(rows float64) float64 { return rows / 3000 }

// recipe returns the settings that cross-validate a candidate.
func (t *trainer) recipe(c candidate) recipe {
	const fewestSteps, mostSteps = 10, 1 << 30
	h, rows := t.Hyper, t.data.rows.Len()
	root := math.Sqrt(max(sizeOf(float64(rows)), h.Run.MinSize))
	batch := chunkRows * int(min(max(root, h.Run.MinChunks), h.Run.MaxChunks))
	steps := cmp.Or(t.Effort, 1) * h.Run.Samples * root / float64(batch)
	if t.wantsGrids() {
		steps *= h.Run.GridShare
	}
	firstGuess := h.Search.Strength / math.Pow(max(sizeOf(t.evidence), h.Search.SmallSize), h.Search.StrengthDecay)
	return recipe{
		frequencies:   min(t.frequencies(), h.Run.MemberFrequencies),
		members:       1,
		steps:         int(min(max(steps, fewestSteps), mostSteps)),
		batch:         min(batch, roundUp(rows, chunkRows)),
		curveInterval: t.curveInterval(h.Run.CandidateCurveInterval),
		strength:      firstGuess * math.Pow(h.Search.StrengthRatio, c.strength),
		bandwidth:     h.Search.Bandwidth * math.Pow(h.Search.BandwidthRatio, c.bandwidth),
	}
}

// curveInterval returns 0 in place of an interval if there are more curves than rows, which could not tell their shapes.
func (t *trainer) curveInterval(usual int) int {
	if len(t.data.curves) > t.data.rows.Len() {
		return 0
	}
	return usual
}

// finalRecipe returns the settings of the model itself.
func (t *trainer) finalRecipe(c candidate, validated *crossFit) recipe {
	h := t.Hyper.Run
	r := t.recipe(c)
	r.frequencies = t.frequencies()
	r.curveInterval = t.curveInterval(h.CurveInterval)
	if r.frequencies%h.MemberFrequencies == 0 && t.evidence < h.WideRows {
		r.members = r.frequencies / h.MemberFrequencies
	}
	root := math.Sqrt(sizeOf(float64(t.data.rows.Len())))
	power := min(max(h.LengthRate*root, h.MinPower), h.MaxPower)
	length := math.Pow(t.validation.loss(t.validation.priors)/validated.loss, power)
	squaredGains := t.validation.perOutput(func(k int) float64 {
		gain, variance := t.validation.uncappedGain(validated.scores, k)
		return gain*gain - variance
	})
	length *= max(1, slices.Max(squaredGains))
	length = min(length, max(h.MaxLength, root/2))
	r.steps = int(length * float64(r.steps))
	return r
}

// A search is a coordinate descent on the validation loss.
type search struct {
	*trainer
	tried  map[candidate]*crossFit
	ahead  map[candidate]*trial // begun, before the search has asked for them
	rounds int
}

func (t *trainer) newSearch() *search {
	return &search{trainer: t, tried: map[candidate]*crossFit{}, ahead: map[candidate]*trial{}}
}

// searchRounds is the total that progress is reported against. Few searches take as many.
const searchRounds = 12

// search returns the best candidate, and the cross-validation of the nearest that was tried.
func (t *trainer) search() (candidate, *crossFit, error) {
	s := t.newSearch()
	var best candidate
	var err error
	if t.validation.isEnough && !t.Hyper.Search.Skip {
		best, err = s.descend(best)
	} else {
		err = s.try(best)
	}
	if err != nil {
		return best, nil, err
	}
	return s.interpolate(best), s.tried[best], t.run.Report("search", searchRounds, searchRounds)
}

// descend finds the best strength, and does so again at each higher bandwidth for as long as that is better.
func (s *search) descend(best candidate) (candidate, error) {
	if err := s.try(best, forecast(best, -1, true)...); err != nil {
		return best, err
	}
	for {
		var err error
		best, err = s.walk(best)
		higher := best.higher()
		if err != nil || !s.allowsBandwidth(higher) {
			return best, err
		}
		if err := s.try(higher, forecast(higher, -1, true)...); err != nil || s.saving(best, higher) < s.Hyper.Search.BandwidthGain {
			return best, err
		}
		best = s.better(best, higher)
	}
}

// walk moves the strength one way, or else the other, until the loss stops falling.
func (s *search) walk(start candidate) (candidate, error) {
	h, best := s.Hyper.Search, start
	steps := []float64{-1, 1}
	if slices.Max(s.tried[start].gains) < 1 { // its confidence had to be lowered, so it has probably overfitted
		slices.Reverse(steps)
	}
	for _, step := range steps {
		for saved := 1.0; saved > h.StrengthGain; {
			next := best.moved(step)
			if !s.allowsStrength(next) {
				break
			}
			if err := s.try(next, forecast(best, step, best == start)...); err != nil {
				return best, err
			}
			saved = s.saving(best, next)
			best = s.better(best, next)
		}
		if best != start {
			break
		}
	}
	return best, nil
}

func (s *search) allowsBandwidth(c candidate) bool {
	return s.recipe(c).bandwidth <= s.Hyper.Search.MaxBandwidth
}

func (s *search) allowsStrength(c candidate) bool {
	h, strength := s.Hyper.Search, s.recipe(c).strength
	return h.MinStrength <= strength && strength <= h.MaxStrength
}

// saving returns the share of one candidate's loss that another saves.
func (s *search) saving(from, to candidate) float64 { return 1 - s.tried[to].loss/s.tried[from].loss }

// better returns the better of two candidates, and frees all but the loss of the other.
func (s *search) better(a, b candidate) candidate {
	if s.saving(a, b) > 0 {
		a, b = b, a
	}
	s.tried[b] = &crossFit{loss: s.tried[b].loss}
	return a
}

// interpolate moves the strength to the bottom of the parabola through the logarithms of its loss and its neighbours'.
// One that was not tried counts as clearly worse, so a walk that ended in a tie settles between the two.
func (s *search) interpolate(best candidate) candidate {
	rise := func(step float64) float64 {
		neighbour := s.tried[best.moved(step)]
		if neighbour == nil {
			return s.Hyper.Search.UntriedRise
		}
		return math.Log(neighbour.loss / s.tried[best].loss)
	}
	down, up := rise(-1), rise(1)
	if down+up > 0 {
		best.strength += (down - up) / (down + up) / 2
	}
	return best
}

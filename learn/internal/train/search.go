package train

import "math"

// The strengths that are tried are levels on a logarithmic scale, from lowestLevel to levelsUp above the
// plan's first level. The frequencies start in one of a few bands, of which 0 is the lowest.
const (
	lowestLevel = -5
	levelsUp    = 3
	topBand     = 2
	// High frequencies are of use only where the regularisation lets them stay, so
	// another band is tried at highBandLevel or under.
	highBandLevel = -1
)

// The shares of the loss that another level, and another band, must save to be followed up.
const (
	levelGain = 0.005
	bandGain  = 0.03
)

// A table is noisy if a pilot leaves noisyShare of the best constant's loss, a whole one saves under
// noLengthGain of a brief one's, and less regularisation does not help. Brief pilots then do for the rest of the search.
const noisyShare, noLengthGain = 0.3, 0.02

// A search chooses the strength of the regularisation and the size of the first
// frequencies, by pilots: short runs of a narrow network.
type search struct {
	*trainer
	splits *splits

	rounds int
	trials map[candidate]*crossFit
}

// A candidate is the settings of a pilot.
type candidate struct {
	level, band int
	brief       bool
}

func (c candidate) up(levels int) candidate {
	c.level += levels
	return c
}

func (c candidate) shortened() candidate {
	c.brief = true
	return c
}

// A choice is what a search found.
type choice struct {
	pilot *crossFit // the best
	band  int
	level float64
	// lengthGain is the share of a brief pilot's loss that a whole one saves. It is near 0
	// where noise limits the fit, and large where the length of training does.
	lengthGain float64
	noisy      bool
}

// search goes through the bands for as long as the next is better.
func (t *trainer) search(splits *splits) (choice, error) {
	s := &search{trainer: t, splits: splits, trials: map[candidate]*crossFit{}}
	start := candidate{level: t.plan.firstLevel()}
	if splits.tooFew {
		err := t.crossValidate(s.job(start))
		return choice{pilot: s.trials[start], level: float64(start.level)}, err
	}
	lengthGain := 0.0
	for {
		c, higher, err := s.searchBand(start)
		if err != nil {
			return choice{}, err
		}
		lengthGain = max(lengthGain, c.lengthGain)
		c.lengthGain = lengthGain
		better, err := s.bandIsBetter(higher, c)
		if err != nil {
			return choice{}, err
		}
		if !better {
			return c, t.run.Report("search", searchRounds, searchRounds)
		}
		c.pilot.fits = nil
		start = higher
	}
}

// searchBand goes up or down the levels of one band until the loss stops falling. It also
// returns the candidate in the next band that it glanced at.
func (s *search) searchBand(start candidate) (c choice, higher candidate, err error) {
	noisy, err := s.isNoisy(start)
	if err != nil {
		return c, higher, err
	}
	best := start
	if noisy {
		best = start.shortened()
	}
	if err := s.try(s.job(best.up(-1))); err != nil {
		return c, higher, err
	}
	step := 1
	if s.better(best, best.up(-1)) != best {
		best, step = best.up(-1), -1
	}
	whole := candidate{level: best.level, band: best.band}

	// These are needed whatever the next step finds, so they run beside it.
	higher = candidate{level: min(best.level, highBandLevel), band: best.band + 1}
	var alongside []pilotJob
	if higher.band <= topBand {
		alongside = append(alongside, s.glance(higher))
	}
	alongside = append(alongside, s.job(whole.shortened()))
	best, err = s.walk(best, step, alongside)
	if err != nil {
		return c, higher, err
	}

	c = choice{band: best.band, level: s.refine(best), lengthGain: s.saving(whole.shortened(), whole), noisy: noisy}
	if noisy {
		best = s.better(best, start)
	}
	c.pilot = s.trials[best]
	return c, higher, nil
}

// isNoisy runs a whole pilot at the start of a band, and what else it needs for the answer.
func (s *search) isNoisy(start candidate) (bool, error) {
	brief := start.shortened()
	if start.band > 0 {
		return false, s.try(s.job(start), s.job(start.up(-1)))
	}
	if err := s.try(s.job(brief)); err != nil {
		return false, err
	}
	constant, err := s.trials[brief].lossAt(s.run.Ctx, make(calibration, s.data.targets.outputs))
	if err != nil {
		return false, err
	}
	if s.trials[brief].loss < noisyShare*constant {
		return false, s.try(s.job(start), s.job(start.up(-1)))
	}
	if err := s.try(s.job(start), s.job(brief.up(-1)), s.job(brief.up(1))); err != nil {
		return false, err
	}
	return s.saving(brief, start) < noLengthGain && s.saving(brief, brief.up(-1)) == 0, nil
}

// bandIsBetter reports whether a higher band saves bandGain. Few do, so it has had only
// a glance, and gets the other folds if it led in that.
func (s *search) bandIsBetter(higher candidate, c choice) (bool, error) {
	if higher.band > topBand {
		return false, nil
	}
	leads, err := s.trials[higher].leads(s.run.Ctx, c.pilot, s.glance(higher).folds, 1)
	if err != nil || !leads {
		return false, err
	}
	if err := s.try(s.job(higher)); err != nil {
		return false, err
	}
	return s.trials[higher].loss < (1-bandGain)*c.pilot.loss, nil
}

// walk takes steps of a level for as long as each saves levelGain, and returns the best.
// It runs some other jobs beside the first.
func (s *search) walk(best candidate, step int, alongside []pilotJob) (candidate, error) {
	for {
		next := best.up(step)
		if next.level < lowestLevel || next.level > s.plan.firstLevel()+levelsUp {
			return best, s.try(alongside...)
		}
		if err := s.try(append([]pilotJob{s.job(next)}, alongside...)...); err != nil {
			return best, err
		}
		saved := s.saving(best, next)
		best = s.better(best, next)
		if saved <= levelGain {
			return best, nil
		}
	}
}

// better returns the better of two candidates, and frees the fits of the other.
func (s *search) better(a, b candidate) candidate {
	if s.saving(a, b) > 0 {
		a, b = b, a
	}
	s.trials[b].fits = nil
	return a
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
	down := math.Log(below.loss / s.trials[best].loss)
	up := math.Log(above.loss / s.trials[best].loss)
	if shift := (down - up) / (down + up) / 2; math.Abs(shift) <= 0.5 {
		return float64(best.level) + shift
	}
	return float64(best.level)
}

// job asks for a candidate on every fold.
func (s *search) job(c candidate) pilotJob {
	if s.trials[c] == nil {
		s.trials[c] = newCrossFit(s.splits)
	}
	return pilotJob{s.trials[c], s.plan.pilot(c), s.splits.folds.Count}
}

// glance asks for a candidate on a third of the folds.
func (s *search) glance(c candidate) pilotJob {
	job := s.job(c)
	job.folds = (job.folds + 2) / 3
	return job
}

// searchRounds is the total that progress is reported against. Few searches take as many.
const searchRounds = 12

// try is one round of the search.
func (s *search) try(jobs ...pilotJob) error {
	if err := s.run.Report("search", min(s.rounds, searchRounds-1), searchRounds); err != nil {
		return err
	}
	s.rounds++
	return s.crossValidate(jobs...)
}

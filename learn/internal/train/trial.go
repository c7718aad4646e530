package train

import (
	"slices"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/parallel"
)

// A search asks for one candidate at a time, whose folds are too few for many workers. The others run the candidates
// that it is likely to ask for next. It sees only those that it does ask for, so the number of workers changes no choice.

// A trial is a candidate whose first few folds have been run.
type trial struct {
	*crossFit
	folds int
}

// forecast lists the candidates that may follow the best so far, on a walk in some direction, the likeliest first.
func forecast(best candidate, step float64, mayTurn bool) []candidate {
	const farthest = 4 // steps; few walks are longer
	var likely []candidate
	for steps := 1.0; steps <= farthest; steps++ {
		likely = append(likely, best.moved((steps-1)*step).higher(), best.moved(steps*step))
		if mayTurn && steps <= farthest/2 {
			likely = append(likely, best.moved(-steps*step))
		}
	}
	return likely
}

// try cross-validates a candidate, and begins some likely ones if there are workers to spare.
func (s *search) try(c candidate, likely ...candidate) error {
	if err := s.run.Report("search", min(s.rounds, searchRounds-1), searchRounds); err != nil {
		return err
	}
	s.rounds++
	queue := []candidate{c}
	for _, next := range likely {
		if s.tried[next] == nil && s.allowsStrength(next) && s.allowsBandwidth(next) && !slices.Contains(queue, next) {
			queue = append(queue, next)
		}
	}
	for !s.isFinished(c) {
		if err := s.runFolds(queue); err != nil {
			return err
		}
	}
	s.tried[c] = s.ahead[c].crossFit
	delete(s.ahead, c)
	return nil
}

func (s *search) isFinished(c candidate) bool {
	return s.ahead[c] != nil && s.ahead[c].folds == len(s.validation.folds)
}

// A foldRun is one fold of a candidate.
type foldRun struct {
	candidate
	fold int
}

// takeFolds returns the next fold of a queue for each worker, and the trials that those will finish.
func (s *search) takeFolds(queue []candidate) (runs []foldRun, finished []*trial) {
	for _, c := range queue {
		if s.isFinished(c) || len(runs) == s.run.Workers {
			continue
		}
		if s.ahead[c] == nil {
			s.ahead[c] = &trial{crossFit: s.validation.newCrossFit()}
		}
		t := s.ahead[c]
		for ; !s.isFinished(c) && len(runs) < s.run.Workers; t.folds++ {
			runs = append(runs, foldRun{c, t.folds})
		}
		if s.isFinished(c) {
			finished = append(finished, t)
		}
	}
	return runs, finished
}

// runFolds runs the next folds of a queue side by side. All candidates start from the same draws, so that their losses differ by less noise.
func (s *search) runFolds(queue []candidate) error {
	r, folds := s.run.Quiet(), s.validation.folds
	runs, finished := s.takeFolds(queue)
	descents := make([]*descent, len(runs))
	parallel.Each(r.Workers, len(runs), 1, func(i, _ int) {
		k := runs[i].fold
		descents[i] = s.data.newDescent(s.recipe(runs[i].candidate), folds[k].split, stream(s.Seed, foldStream+k))
	})
	if err := s.data.train(r, descents...); err != nil {
		return err
	}
	err := r.Each("", len(runs), func(r job.Run, i int) error {
		k, t := runs[i].fold, s.ahead[runs[i].candidate]
		t.functions[k] = descents[i].export()
		return descents[i].predict(r.Ctx, folds[k].of(t.scores), &folds[k].window)
	})
	if err != nil {
		return err
	}
	return parallel.For(r.Workers, len(finished), func(i int) error { return s.validation.calibrate(finished[i].crossFit) })
}

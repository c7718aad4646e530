package binned

import (
	"math"
	"slices"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// stage is what the progress of a fit is called. It has a step for the grids, one for each alpha, and one for the last fit.
const stage = "binning"

func (p *path) report(r job.Run, done int) error { return r.Report(stage, done, p.Alphas+2) }
func (p *path) finish(r job.Run) error           { return p.report(r, p.Alphas+2) }

// A path is the members of every fold, fitted at some alphas, and the best that they did.
type path struct {
	*sample
	fits    []*fit // fold by fold
	perFold int
	// solvers has one for each fit, for each of the alphas that are solved side by side.
	solvers [][]*solver

	alphas, losses []float64   // of each target, or one for the classes
	scores         matrix.View // for the held-out rows
}

// followPath lowers alpha, or else raises it, until the losses stop falling.
func (s *sample) followPath(r job.Run) (*path, error) {
	p := &path{sample: s, perFold: s.Members}
	if s.Folds.Count >= s.Members && s.rows() >= s.SingleRows {
		p.perFold = 1
	}
	p.fits = make([]*fit, s.Folds.Count*p.perFold)
	p.alphas = make([]float64, s.Targets.Cols)
	p.losses = slices.Repeat([]float64{math.Inf(1)}, s.Targets.Cols)
	p.scores = matrix.New(len(s.HeldOut), s.outputs)
	if err := p.report(r, 0); err != nil {
		return nil, err
	}
	if err := r.Each("", len(p.fits), p.prepare); err != nil {
		return nil, err
	}

	alpha, ratio := s.RidgeAlpha, 1/s.AlphaRatio
	if s.Classes > 0 {
		alpha = s.LogisticAlpha
	}
	var solved [][]*solver // at alpha, and at some that may follow it
	for step := range s.Alphas {
		if err := p.report(r, 1+step); err != nil {
			return nil, err
		}
		if len(solved) == 0 {
			var err error
			solved, err = p.solveAhead(r, alpha, ratio, s.Alphas-step)
			if err != nil {
				return nil, err
			}
		}
		saved := p.keepBest(r, solved[0], alpha)
		solved = solved[1:]
		if step == 1 && saved == 0 {
			alpha, ratio = p.alphas[0], s.AlphaRatio
			solved = nil
		} else if saved < s.AlphaGain {
			break
		}
		alpha *= ratio
	}
	p.solvers = nil
	return p, nil
}

// ofFold returns a fold's part of a list that has so many for each.
func ofFold[T any](list []T, fold, each int) []T { return list[fold*each:][:each] }

// prepare makes the i-th fit. Its grids, too, owe nothing to the targets of its fold.
func (p *path) prepare(r job.Run, i int) error {
	fold, rnd := i/p.perFold, p.stream(1+i)
	list, err := p.chooseGrids(r, p.without(fold), rnd)
	if err != nil {
		return err
	}
	d, err := p.newDesign(r, list, fold)
	if err != nil {
		return err
	}
	p.fits[i] = p.newFit(d, fold, rnd.Uint64())
	p.fits[i].best = p.fits[i].newSolution()
	return nil
}

// aheadRoom bounds the values in the solvers of the alphas that are solved ahead: 128 MiB.
const aheadRoom = 1 << 25

// solveAhead solves every fit at an alpha and, if there are workers to spare, at those that follow it by a ratio, up to
// so many in all. Each starts from 0, so none depends on which others are solved.
func (p *path) solveAhead(r job.Run, alpha, ratio float64, most int) ([][]*solver, error) {
	fits, size := len(p.fits), 0
	for _, f := range p.fits {
		size += 2 * (len(f.best.duals) + len(f.best.coef))
	}
	var alphas [][]float64
	for range min(most, max(1, r.Workers/fits), 1+aheadRoom/size) {
		alphas = append(alphas, slices.Repeat([]float64{alpha}, len(p.alphas)))
		alpha *= ratio
	}
	for len(p.solvers) < len(alphas) {
		p.solvers = append(p.solvers, make([]*solver, fits))
	}
	return p.solvers[:len(alphas)], r.Each("", len(alphas)*fits, func(r job.Run, task int) error {
		solvers, i := p.solvers[task/fits], task%fits
		if solvers[i] == nil {
			solvers[i] = p.fits[i].newSolver()
		}
		solvers[i].restart()
		return solvers[i].solve(r, alphas[task/fits], p.Epochs)
	})
}

// keepBest keeps the solutions at an alpha of each target for which they are the best so far.
// It returns the largest share of a loss that they saved.
func (p *path) keepBest(r job.Run, solvers []*solver, alpha float64) (saved float64) {
	scores := p.predict(r.Workers, solvers)
	width := scores.Cols / len(p.losses) // the outputs behind each loss
	for k, loss := range p.Losses(scores) {
		if !(loss < p.losses[k]) {
			continue
		}
		saved = max(saved, 1-loss/p.losses[k])
		p.alphas[k] = alpha
		p.losses[k] = loss
		copyColumns(p.scores.Data, scores.Data, scores.Cols, k, k+width)
		parallel.Each(r.Workers, len(solvers), 1, func(i, _ int) {
			v := solvers[i]
			copyColumns(v.best.duals, v.mean.duals, v.stride, k, k+width)
			copyColumns(v.best.coef, v.mean.coef, v.stride, k, k+width)
		})
	}
	return saved
}

// copyColumns copies the elements [lo, hi) of each row.
func copyColumns[T any](dst, src []T, stride, lo, hi int) {
	for start := 0; start < len(src); start += stride {
		for k := start + lo; k < start+hi; k++ {
			dst[k] = src[k]
		}
	}
}

// predict returns the scores of the held-out rows, given a solver of each fit.
func (p *path) predict(workers int, solvers []*solver) matrix.View {
	scores := matrix.New(len(p.HeldOut), p.outputs)
	parallel.Each(workers, scores.Rows, rowsPerCheck, func(lo, hi int) {
		ofMember := make([]float32, p.stride())
		for i := lo; i < hi; i++ {
			row, _ := slices.BinarySearch(p.sources, p.HeldOut[i])
			for _, v := range ofFold(solvers, int(p.foldOf[row]), p.perFold) {
				v.predict(ofMember, v.mean.coef, int32(row))
				for k, prior := range v.prior {
					scores.Row(i)[k] += float64(prior+ofMember[k]) / float64(p.perFold)
				}
			}
		}
	})
	return scores
}

// foldModels returns the best model of each fold.
func (p *path) foldModels(r job.Run) ([]*Model, error) {
	models := make([]*Model, p.Folds.Count)
	return models, r.Each("", len(models), func(r job.Run, fold int) error {
		models[fold] = p.newModel(ofFold(p.fits, fold, p.perFold), r.Workers)
		return r.Ctx.Err()
	})
}

// fitAll fits all the rows at the best alphas, from the grids and duals of the first fits. It uses up the path.
func (p *path) fitAll(r job.Run) (*Model, error) {
	clear(p.fits[p.Members:])
	fits := p.fits[:p.Members]
	epochs := min(max(p.FinalVisits/(p.rows()*p.outputs), p.MinFinalEpochs), p.MaxFinalEpochs)
	err := r.Each("", p.Members, func(r job.Run, i int) error {
		d, duals, seed := fits[i].design, fits[i].best.duals, fits[i].seed
		fits[i] = nil
		if err := p.fill(r, d, noFold); err != nil {
			return err
		}
		fits[i] = p.newFit(d, noFold, seed+1)
		v := fits[i].newSolver()
		v.now.duals = duals
		if err := v.setCoef(r, v.now); err != nil {
			return err
		}
		v.best = v.mean
		return v.solve(r, p.alphas, epochs)
	})
	if err != nil {
		return nil, err
	}
	return p.newModel(fits, r.Workers), nil
}

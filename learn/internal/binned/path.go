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

// A path is the members of every fold, fitted at one alpha after another, and the best that they did.
type path struct {
	*sample
	fits    []*fit // fold by fold
	perFold int

	alphas, losses []float64   // of each target, or one for the classes
	scores         matrix.View // for the held-out rows
}

// A fit is one member on one fold.
type fit struct {
	*solver
	best solution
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
	if err := parallel.For(r.Workers, len(p.fits), func(i int) error { return p.prepare(r, i) }); err != nil {
		return nil, err
	}

	alpha, ratio := s.RidgeAlpha, 1/s.AlphaRatio
	if s.Classes > 0 {
		alpha = s.LogisticAlpha
	}
	for step := range s.Alphas {
		if err := p.report(r, 1+step); err != nil {
			return nil, err
		}
		saved, err := p.try(r, alpha)
		if err != nil {
			return nil, err
		}
		if step == 1 && saved == 0 {
			alpha, ratio = p.alphas[0], s.AlphaRatio
		} else if saved < s.AlphaGain {
			break
		}
		alpha *= ratio
	}
	return p, nil
}

func (p *path) fitsOf(fold int) []*fit { return p.fits[fold*p.perFold:][:p.perFold] }

// prepare makes the i-th fit. Its grids, too, owe nothing to the targets of its fold.
func (p *path) prepare(r job.Run, i int) error {
	fold, rnd := i/p.perFold, p.stream(1+i)
	list, err := p.chooseGrids(r.Ctx, p.without(fold), rnd)
	if err != nil {
		return err
	}
	d, err := p.newDesign(r.Ctx, list, fold)
	if err != nil {
		return err
	}
	v := p.newSolver(d, fold, rnd)
	p.fits[i] = &fit{v, v.newSolution()}
	return nil
}

// try solves every fit at an alpha, and keeps the solutions of each target for
// which they are the best so far. It returns the largest share of a loss that it saved.
func (p *path) try(r job.Run, alpha float64) (saved float64, err error) {
	alphas := slices.Repeat([]float64{alpha}, len(p.alphas))
	err = parallel.For(r.Workers, len(p.fits), func(i int) error { return p.fits[i].solve(r.Ctx, alphas, p.Epochs) })
	if err != nil {
		return 0, err
	}
	scores := p.predict(r.Workers)
	width := scores.Cols / len(p.losses) // the outputs behind each loss
	for k, loss := range p.Losses(scores) {
		if !(loss < p.losses[k]) {
			continue
		}
		saved = max(saved, 1-loss/p.losses[k])
		p.alphas[k] = alpha
		p.losses[k] = loss
		copyColumns(p.scores.Data, scores.Data, scores.Cols, k, k+width)
		parallel.Each(r.Workers, len(p.fits), 1, func(i, _ int) {
			f := p.fits[i]
			copyColumns(f.best.duals, f.mean.duals, f.stride, k, k+width)
			copyColumns(f.best.coef, f.mean.coef, f.stride, k, k+width)
		})
	}
	return saved, nil
}

// copyColumns copies the elements [lo, hi) of each row.
func copyColumns[T any](dst, src []T, stride, lo, hi int) {
	for start := 0; start < len(src); start += stride {
		for k := start + lo; k < start+hi; k++ {
			dst[k] = src[k]
		}
	}
}

// predict returns the scores of the held-out rows, at the last alpha.
func (p *path) predict(workers int) matrix.View {
	scores := matrix.New(len(p.HeldOut), p.outputs)
	parallel.Each(workers, scores.Rows, rowsPerCheck, func(lo, hi int) {
		ofMember := make([]float32, p.stride())
		for i := lo; i < hi; i++ {
			row, _ := slices.BinarySearch(p.sources, p.HeldOut[i])
			for _, f := range p.fitsOf(int(p.foldOf[row])) {
				f.predict(ofMember, f.mean.coef, int32(row))
				for k, prior := range f.prior {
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
	return models, parallel.For(r.Workers, len(models), func(fold int) error {
		models[fold] = p.newModel(p.fitsOf(fold), max(1, r.Workers/len(models)))
		return r.Ctx.Err()
	})
}

// fitAll fits all the rows at the best alphas, from the grids and duals of the first fits. It uses up the path.
func (p *path) fitAll(r job.Run) (*Model, error) {
	clear(p.fits[p.Members:])
	fits := p.fits[:p.Members]
	epochs := min(max(p.FinalVisits/(p.rows()*p.outputs), p.MinFinalEpochs), p.MaxFinalEpochs)
	err := parallel.For(r.Workers, p.Members, func(i int) error {
		d, duals, rnd := fits[i].design, fits[i].best.duals, fits[i].rnd
		fits[i] = nil
		if err := p.fill(r.Ctx, d, noFold); err != nil {
			return err
		}
		v := p.newSolver(d, noFold, rnd)
		v.now.duals = duals
		if err := v.setCoef(r.Ctx, v.now); err != nil {
			return err
		}
		fits[i] = &fit{v, v.mean}
		return v.solve(r.Ctx, p.alphas, epochs)
	})
	if err != nil {
		return nil, err
	}
	return p.newModel(fits, r.Workers), nil
}

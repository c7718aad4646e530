package binned

import (
	"math"
	"slices"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

const (
	// The path starts where the grids have about the variance of a noisy table's signal, in
	// standardised targets or in logits. From there it goes down, or else up, by factors of alphaRatio.
	firstRidgeAlpha, firstLogisticAlpha = 9, 1.5
	alphaRatio                          = 3
	mostAlphas                          = 7
	// It ends with a step that saves less than alphaGain of every loss.
	alphaGain = 0.002

	// Each fit starts from the last, and takes so many passes over the rows.
	pathPasses, finalPasses = 3, 4
)

// The progress of a fit is a step for the grids, one for each alpha, and one for the last fit.
const stage, stageSteps = "binning", mostAlphas + 2

// A path is the members of every fold, fitted at one alpha after another, and the best that they did.
type path struct {
	*sample
	judge *judge
	fits  []*fit // fold by fold

	alphas, losses []float64   // of each target, or one for the classes
	outputs        matrix.View // for the judge's rows, without the prior
}

// A fit is one member on one fold.
type fit struct {
	*solver
	best solution
}

func (s *sample) followPath(r job.Run) (*path, error) {
	p := &path{sample: s, judge: s.newJudge(), fits: make([]*fit, s.Folds.Count*members)}
	p.alphas = make([]float64, s.targetWidth())
	p.losses = slices.Repeat([]float64{math.Inf(1)}, s.targetWidth())
	p.outputs = matrix.New(len(p.judge.heldOut), s.outputs)
	if err := r.Report(stage, 0, stageSteps); err != nil {
		return nil, err
	}
	if err := parallel.For(r.Workers, len(p.fits), func(i int) error { return p.prepare(r, i) }); err != nil {
		return nil, err
	}

	alpha, ratio := float64(firstRidgeAlpha), 1.0/alphaRatio
	if s.Classes > 0 {
		alpha = firstLogisticAlpha
	}
	for step := range mostAlphas {
		if err := r.Report(stage, 1+step, stageSteps); err != nil {
			return nil, err
		}
		saved, err := p.try(r, alpha)
		if err != nil {
			return nil, err
		}
		if step == 1 && saved == 0 {
			alpha, ratio = p.alphas[0], alphaRatio
		} else if saved < alphaGain {
			break
		}
		alpha *= ratio
	}
	return p, nil
}

// prepare makes the i-th fit. Its grids, too, owe nothing to the targets of its fold.
func (p *path) prepare(r job.Run, i int) error {
	fold, rnd := i/members, p.stream(1+i)
	training, _ := p.split(fold)
	list, err := p.chooseGrids(r.Ctx, training, rnd)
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
	err = parallel.For(r.Workers, len(p.fits), func(i int) error { return p.fits[i].solve(r.Ctx, alphas, pathPasses) })
	if err != nil {
		return 0, err
	}
	outputs := p.predict(r.Workers)
	width := outputs.Cols / len(p.losses) // the outputs behind each loss
	for k, loss := range p.judge.ownLosses(outputs) {
		if !(loss < p.losses[k]) {
			continue
		}
		saved = max(saved, 1-loss/p.losses[k])
		p.alphas[k] = alpha
		p.losses[k] = loss
		copyColumns(p.outputs.Data, outputs.Data, outputs.Cols, k, k+width)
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

// predict returns the outputs for the judge's rows, at the last alpha.
func (p *path) predict(workers int) matrix.View {
	outputs := matrix.New(len(p.judge.heldOut), p.sample.outputs)
	parallel.Each(workers, outputs.Rows, rowsPerCheck, func(lo, hi int) {
		scores := make([]float32, p.stride())
		for i := lo; i < hi; i++ {
			row := p.judge.heldOut[i]
			for _, f := range p.fits[int(p.foldOf[row])*members:][:members] {
				f.predict(scores, f.mean.coef, row)
				for k := range outputs.Cols {
					outputs.Row(i)[k] += float64(scores[k]) / members
				}
			}
		}
	})
	return outputs
}

// foldModels returns the best model of each fold.
func (p *path) foldModels(r job.Run) ([]*Model, error) {
	models := make([]*Model, p.Folds.Count)
	return models, parallel.For(r.Workers, len(models), func(fold int) error {
		models[fold] = p.newModel(p.fits[fold*members:][:members], max(1, r.Workers/len(models)))
		return r.Ctx.Err()
	})
}

// fitAll fits all the rows at the best alphas, from the grids and duals of the first fold. It uses up the path.
func (p *path) fitAll(r job.Run) (*Model, error) {
	clear(p.fits[members:])
	fits := p.fits[:members]
	err := parallel.For(r.Workers, members, func(i int) error {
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
		return v.solve(r.Ctx, p.alphas, finalPasses)
	})
	if err != nil {
		return nil, err
	}
	return p.newModel(fits, r.Workers), nil
}

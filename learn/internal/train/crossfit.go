package train

import (
	"context"

	"github.com/rff/rff/internal/parallel"
)

// A crossFit is one method, fitted once for each fold and judged on the rows that it left out.
type crossFit struct {
	*splits
	fits    []Function  // of each fold, before calibration
	outputs [][]float32 // of each fit, for its fold's rows in turn

	calibration calibration
	loss        float64 // once calibrated; it is what methods are compared by
}

func newCrossFit(s *splits) *crossFit {
	return &crossFit{splits: s, fits: make([]Function, s.folds.Count), outputs: make([][]float32, s.folds.Count)}
}

// record takes the network of a fold.
func (c *crossFit) record(ctx context.Context, fold int, n *network) (err error) {
	c.fits[fold] = n.export()
	c.outputs[fold], err = n.predict(ctx, &c.heldOut[fold])
	return err
}

// A judgedRow is a held-out row, with what its fold's fit and its fold's best constant predict.
type judgedRow struct {
	row
	source         int
	outputs, prior []float32
}

// eachIn visits the rows of a fold.
func (c *crossFit) eachIn(fold int, visit func(r *judgedRow)) {
	w, width := &c.heldOut[fold], c.data.targets.outputs
	r := judgedRow{prior: c.priors[fold]}
	for i, source := range w.sources {
		c.data.view(&r.row, w, int32(i))
		r.source = int(source)
		r.outputs = c.outputs[fold][i*width:][:width]
		visit(&r)
	}
}

// each is eachIn for every fold.
func (c *crossFit) each(visit func(r *judgedRow)) {
	for fold := range c.heldOut {
		c.eachIn(fold, visit)
	}
}

// A pilotJob asks for a recipe's fits to the first folds of a crossFit.
type pilotJob struct {
	*crossFit
	recipe recipe
	folds  int
}

// crossValidate runs the fits that the jobs lack, side by side, and validates each job that then has all
// its folds. All recipes start from the same draws, so that their losses differ by less noise.
func (t *trainer) crossValidate(jobs ...pilotJob) error {
	type task struct {
		pilotJob
		fold int
	}
	var tasks []task
	var completed []*crossFit
	for _, job := range jobs {
		for fold := range job.folds {
			if job.outputs[fold] == nil {
				tasks = append(tasks, task{job, fold})
			}
		}
		if job.folds == len(job.outputs) && job.calibration == nil {
			completed = append(completed, job.crossFit)
		}
	}

	sideBySide := 1
	if t.data.resident() {
		sideBySide = max(1, min(t.run.Workers, len(tasks)))
	}
	each := t.run.Quiet()
	each.Workers /= sideBySide
	err := parallel.For(sideBySide, len(tasks), func(i int) error {
		task := tasks[i]
		n, err := run(each, t.data, task.recipe, task.split(task.fold), stream(t.Seed, pilotStream+task.fold))
		if err != nil {
			return err
		}
		return task.record(each.Ctx, task.fold, n)
	})
	if err != nil {
		return err
	}
	return parallel.For(t.run.Workers, len(completed), func(i int) error { return completed[i].validate(each.Ctx) })
}

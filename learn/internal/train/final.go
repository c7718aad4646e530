package train

import (
	"context"
	"math"
)

// The last run has failed if its loss is over this many times its pilot's. That happens
// where a run finds a pattern or not by luck, such as many cycles of one column.
const failedRunLoss = 1.1

// fitFinal trains the model itself, and checks it against the best pilot. If it has
// failed, the model is that pilot, whose loss is known.
func (t *trainer) fitFinal(c choice) (Function, *crossFit, error) {
	rec := t.plan.final(c)
	rnd := stream(t.Seed, finalStream)
	own, err := t.finalSplits(c, rnd)
	if err != nil {
		return Function{}, nil, err
	}
	n, err := run(t.run, t.data, rec, own.split(0), rnd)
	if err != nil {
		return Function{}, nil, err
	}

	judged, loss, err := t.judgeFinal(n, own, c.pilot)
	if err != nil {
		return Function{}, nil, err
	}
	if loss <= failedRunLoss*c.pilot.loss {
		return n.export().calibrated(judged.calibration, t.data.targets), judged, nil
	}
	f := c.pilot.bestFit(t.run.Ctx).padded(rec.frequencies)
	return f.calibrated(c.pilot.calibration, t.data.targets), c.pilot, nil
}

// judgeFinal returns what the last network is calibrated and reported by, and its loss. Without
// held-out rows of its own it is tried on the pilot's. It has seen those, so a sound run does well there.
func (t *trainer) judgeFinal(n *network, own *splits, pilot *crossFit) (*crossFit, float64, error) {
	if own.folds.Count > 0 {
		judged := newCrossFit(own)
		if err := judged.record(t.run.Ctx, 0, n); err != nil {
			return nil, 0, err
		}
		err := judged.validate(t.run.Ctx)
		return judged, judged.loss, err
	}
	seen := newCrossFit(pilot.splits)
	for fold := range seen.outputs {
		outputs, err := n.predict(t.run.Ctx, &seen.heldOut[fold])
		if err != nil {
			return nil, 0, err
		}
		seen.outputs[fold] = outputs
	}
	loss, err := seen.lossAt(t.run.Ctx, pilot.calibration)
	return pilot, loss, err
}

// bestFit returns the fit that did best on its own fold.
func (c *crossFit) bestFit(ctx context.Context) Function {
	best, least := 0, math.Inf(1)
	for fold := range c.fits {
		if loss := c.foldLoss(ctx, fold); loss < least {
			best, least = fold, loss
		}
	}
	return c.fits[best]
}

// fitUnjudged is for a table whose every row is a class by itself. It takes the first guess on trust.
func (t *trainer) fitUnjudged() (Function, *crossFit, error) {
	none := &splits{data: t.data}
	n, err := run(t.run, t.data, t.plan.final(choice{}), none.split(0), stream(t.Seed, finalStream))
	if err != nil {
		return Function{}, nil, err
	}
	return n.export(), newCrossFit(none), nil
}

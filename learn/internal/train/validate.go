package train

import (
	"context"
	"math"
	"slices"
)

// A calibration corrects a network's confidence by a gain for each output: the reciprocal of a
// temperature (Guo et al., 2017). A gain under 1 makes room for the prior, which is all that 0 leaves.
type calibration []float64

func (c calibration) apply(k int, output float64, prior []float32) float64 {
	return c[k]*output + max(0, 1-c[k])*float64(prior[k])
}

// applyAll sets scores to the calibrated outputs of a row.
func (c calibration) applyAll(scores []float64, outputs, prior []float32) {
	for k, output := range outputs {
		scores[k] = c.apply(k, float64(output), prior)
	}
}

// The largest gains. Smoothed labels hold a classifier well short of the confidence that it may have.
const maxValueGain, maxClassGain = 1.1, 3

// validate sets the calibration with the least loss, and that loss.
func (c *crossFit) validate(ctx context.Context) (err error) {
	switch {
	case c.tooFew:
		c.calibration = slices.Repeat(calibration{1}, c.data.targets.outputs)
	case c.data.targets.classes == 0:
		c.calibration = c.leastSquaresGains()
	default:
		c.calibration = c.classGains(ctx)
	}
	c.loss, err = c.lossAt(ctx, c.calibration)
	return err
}

func (c *crossFit) leastSquaresGains() calibration {
	gains := make(calibration, c.data.targets.outputs)
	squares := make([]float64, len(gains))
	c.each(func(r *judgedRow) {
		for k, prior := range r.prior {
			predicted, actual := float64(r.outputs[k]-prior), float64(r.target[k]-prior)
			gains[k] += float64(r.weight) * predicted * actual
			squares[k] += float64(r.weight) * predicted * predicted
		}
	})
	for k := range gains {
		if squares[k] > 0 {
			gains[k] = min(max(gains[k]/squares[k], 0), maxValueGain)
		}
	}
	return gains
}

// classGains finds one gain for all outputs. If ctx ends, it returns early with any gain.
func (c *crossFit) classGains(ctx context.Context) calibration {
	everywhere := func(gain float64) calibration { return slices.Repeat(calibration{gain}, c.data.targets.outputs) }
	return everywhere(goldenSection(func(gain float64) float64 {
		return c.classLoss(ctx, everywhere(gain), c.each)
	}, 0, maxClassGain))
}

// leads reports whether, on the first folds, the loss is under a multiple of a rival's.
func (c *crossFit) leads(ctx context.Context, rival *crossFit, folds int, multiple float64) (bool, error) {
	own, err := c.lossOfFirst(ctx, folds)
	if err != nil {
		return false, err
	}
	other, err := rival.lossOfFirst(ctx, folds)
	return own < multiple*other, err
}

// lossOfFirst returns the loss of the first folds, calibrated by those alone.
func (c *crossFit) lossOfFirst(ctx context.Context, folds int) (float64, error) {
	if folds == len(c.heldOut) && c.calibration != nil {
		return c.loss, nil
	}
	part := crossFit{splits: &splits{data: c.data, heldOut: c.heldOut[:folds], priors: c.priors, tooFew: c.tooFew}, outputs: c.outputs}
	err := part.validate(ctx)
	return part.loss, err
}

// lossAt returns the loss over all folds under some calibration.
func (c *crossFit) lossAt(ctx context.Context, gains calibration) (float64, error) {
	return c.lossOver(ctx, gains, c.each), ctx.Err()
}

// foldLoss returns the calibrated loss of one fold.
func (c *crossFit) foldLoss(ctx context.Context, fold int) float64 {
	return c.lossOver(ctx, c.calibration, func(visit func(*judgedRow)) { c.eachIn(fold, visit) })
}

// A rowSet visits some held-out rows.
type rowSet func(visit func(r *judgedRow))

func (c *crossFit) lossOver(ctx context.Context, gains calibration, rows rowSet) float64 {
	if c.data.targets.classes > 0 {
		return c.classLoss(ctx, gains, rows)
	}
	return c.valueLoss(gains, rows)
}

// valueLoss is the geometric mean of the standardised targets' mean squared errors,
// so that a noisy target does not outweigh a precise one.
func (c *crossFit) valueLoss(gains calibration, rows rowSet) float64 {
	const exact = 1e-14 // the square of float32's rounding
	squares, total := make([]float64, len(gains)), 0.0
	rows(func(r *judgedRow) {
		total += float64(r.weight)
		for k, out := range r.outputs {
			residual := gains.apply(k, float64(out), r.prior) - float64(r.target[k])
			squares[k] += float64(r.weight) * residual * residual
		}
	})
	var logs, varying float64
	for k, s := range c.data.targets.scales {
		if s.deviation > 0 {
			logs += math.Log(max(squares[k]/total, exact))
			varying++
		}
	}
	return math.Exp(logs / max(varying, 1))
}

// classLoss is the log loss, with each class counted by its weight in the whole table. A rare
// class can have far more or less than its share of the held-out rows, which would shift its probability.
//
// It smooths the labels as if a part of one more row, of unknown class, had been
// held out, or rows that are all right would ask for certainty.
func (c *crossFit) classLoss(ctx context.Context, gains calibration, rows rowSet) float64 {
	const unknownRow = 0.3
	t := c.data.targets
	count := float64(1 + c.rows())
	losses, weights := make([]float64, t.classes), make([]float64, t.classes)
	scores := make([]float64, t.outputs)
	done := ctx.Done()
	rows(func(r *judgedRow) {
		select {
		case <-done:
			return
		default:
		}
		class := int(r.target[0])
		gains.applyAll(scores, r.outputs, r.prior)
		losses[class] += float64(r.weight) * logLoss(scores, class, unknownRow/count)
		weights[class] += float64(r.weight)
	})
	var sum, total float64
	for class, weight := range weights {
		if weight > 0 {
			sum += t.classTotals[class] * losses[class] / weight
			total += t.classTotals[class]
		}
	}
	return sum / total
}

// goldenSection returns where f, which falls and then rises, is least in [lo, hi].
func goldenSection(f func(float64) float64, lo, hi float64) float64 {
	const ratio, tolerance = math.Phi - 1, 0.005
	a, b := hi-ratio*(hi-lo), lo+ratio*(hi-lo)
	fa, fb := f(a), f(b)
	for hi-lo > tolerance {
		if fa <= fb {
			hi = b
			b, fb = a, fa
			a = hi - ratio*(hi-lo)
			fa = f(a)
		} else {
			lo = a
			a, fa = b, fb
			b = lo + ratio*(hi-lo)
			fb = f(b)
		}
	}
	return (lo + hi) / 2
}

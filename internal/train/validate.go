package train

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A calibration corrects a network's confidence by a gain for each output: the reciprocal of a
// temperature (Guo et al., 2017). A gain under 1 makes room for the prior, which is all that 0 leaves.
type calibration []float64

func (c calibration) apply(k int, output float64, prior []float32) float64 {
	return c[k]*output + max(0, 1-c[k])*float64(prior[k])
}

// The largest gains. Smoothed labels hold a classifier well short of the confidence that it may have.
const maxValueGain, maxClassGain = 1.1, 3

// A validation is how a network did on held-out rows, once calibrated.
type validation struct {
	calibration
	loss     float64 // what recipes are compared by
	reported float64 // the mean squared error in the targets' own units, or the log loss
}

// validateSplits is validate for the outputs of each split's held-out rows together.
func (d *dataset) validateSplits(splits []split, outputs [][]float32) validation {
	var rows []int32
	for _, s := range splits {
		rows = append(rows, s.heldOut...)
	}
	return d.validate(rows, slices.Concat(outputs...))
}

// validate calibrates the outputs for some rows of the first window.
func (d *dataset) validate(rows []int32, outputs []float32) validation {
	if d.targets.classes > 0 {
		return d.validateClasses(rows, outputs)
	}
	width := d.targets.outputs
	gains, squares, errors, total := make([]float64, width), make([]float64, width), make([]float64, width), 0.0
	for i, at := range rows {
		r := d.row(&d.first, at)
		for k, out := range outputs[i*width:][:width] {
			gains[k] += float64(r.weight) * float64(out) * float64(r.target[k])
			squares[k] += float64(r.weight) * float64(out) * float64(out)
		}
		total += float64(r.weight)
	}
	for k := range gains {
		if squares[k] > 0 {
			gains[k] = min(max(gains[k]/squares[k], 0), maxValueGain)
		}
	}
	for i, at := range rows {
		r := d.row(&d.first, at)
		for k, out := range outputs[i*width:][:width] {
			miss := gains[k]*float64(out) - float64(r.target[k])
			errors[k] += float64(r.weight) * miss * miss
		}
	}
	floats.Scale(1/total, errors)
	v := d.targets.validateErrors(errors)
	v.calibration = gains
	return v
}

// validateErrors takes the mean squared error of each standardised target. The loss is their
// geometric mean, so that a noisy target does not outweigh a precise one.
func (t *targets) validateErrors(errors []float64) (v validation) {
	const exact = 1e-14
	var logs, varied float64
	for k, s := range t.scales {
		if s.deviation > 0 {
			logs, varied = logs+math.Log(max(errors[k], exact)), varied+1
			v.reported += errors[k] * s.deviation * s.deviation / float64(t.outputs)
		}
	}
	v.loss = math.Exp(logs / max(varied, 1))
	return v
}

// validateClasses finds one gain for all outputs. It smooths the labels as if a part of one more
// row, of unknown class, had been held out, or rows that are all right would ask for certainty.
func (d *dataset) validateClasses(rows []int32, outputs []float32) validation {
	t := d.targets
	scores := make([]float64, t.outputs)
	everywhere := func(gain float64) calibration { return slices.Repeat(calibration{gain}, t.outputs) }
	meanLoss := func(gain, smoothing float64) float64 {
		c, sum, total := everywhere(gain), 0.0, 0.0
		for i, at := range rows {
			for k := range scores {
				scores[k] = c.apply(k, float64(outputs[i*t.outputs+k]), t.prior)
			}
			r := d.row(&d.first, at)
			sum, total = sum+float64(r.weight)*logLoss(scores, int(r.target[0]), smoothing), total+float64(r.weight)
		}
		return sum / total
	}
	smoothing := 0.3 / float64(len(rows)+1)
	gain := goldenSection(func(gain float64) float64 { return meanLoss(gain, smoothing) }, 0, maxClassGain)
	return validation{everywhere(gain), meanLoss(gain, smoothing), meanLoss(gain, 0)}
}

// goldenSection returns where f, which falls and then rises, is least in [lo, hi].
func goldenSection(f func(float64) float64, lo, hi float64) float64 {
	const ratio, tolerance = math.Phi - 1, 0.005
	a, b := hi-ratio*(hi-lo), lo+ratio*(hi-lo)
	for fa, fb := f(a), f(b); hi-lo > tolerance; {
		if fa <= fb {
			hi, b, fb = b, a, fa
			a = hi - ratio*(hi-lo)
			fa = f(a)
		} else {
			lo, a, fa = a, b, fb
			b = lo + ratio*(hi-lo)
			fb = f(b)
		}
	}
	return (lo + hi) / 2
}

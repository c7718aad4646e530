package train

import "math"

// A calibration corrects a network's confidence. Its gain is the reciprocal of a temperature
// (Guo et al., 2017). Below 1 it also makes room for the prior, which is all that a gain of 0 leaves.
type calibration struct{ gain float64 }

func (c calibration) apply(output float64, prior float32) float64 {
	return c.gain*output + max(0, 1-c.gain)*float64(prior)
}

// A validation is the outputs of one recipe for rows that its runs were not trained on.
type validation struct {
	data    *dataset
	rows    []int32
	outputs []float32
}

// mean returns the weighted mean of a loss of the calibrated outputs.
func (v *validation) mean(c calibration, loss func(out []float64, target []float32) float64) float64 {
	t := v.data.targets
	out := make([]float64, t.outputs)
	var sum, total float64
	for i, at := range v.rows {
		for k, prior := range t.prior {
			out[k] = c.apply(float64(v.outputs[i*t.outputs+k]), prior)
		}
		r := v.data.row(&v.data.first, at)
		sum, total = sum+float64(r.weight)*loss(out, r.target), total+float64(r.weight)
	}
	return sum / total
}

// calibrate returns the best calibration, and its loss. Labels are smoothed as if a part of one
// more row, of unknown class, had been held out, or rows that are all right would ask for certainty.
func (v *validation) calibrate() (calibration, float64) {
	t, most := v.data.targets, 1.1
	if t.classes > 0 {
		most = 3
	}
	smoothing := 0.3 / float64(len(v.rows)+1)
	at := func(gain float64) float64 {
		return v.mean(calibration{gain}, func(out []float64, target []float32) float64 { return t.loss(out, target, smoothing) })
	}
	gain := goldenSection(at, 0, most)
	if at(1) <= at(gain) { // the search is too coarse for a nearly exact fit
		gain = 1
	}
	return calibration{gain}, at(gain)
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

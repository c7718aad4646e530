// Package evidence learns the kernel and the variances of a Gaussian process. It
// maximises their restricted marginal likelihood, times weak priors, by L-BFGS on
// analytic gradients (Rasmussen and Williams, 2006, section 5.4).
package evidence

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/process"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/internal/spectral"
)

// Learn fills in the settings for finite rows x and targets y: a nil Kernel, and variances
// of 0. Unless fixKernel is set it also learns the kernel, from the one that is there.
func Learn(r job.Run, s process.Settings, fixKernel bool, x *matrix.Source, y []float64) (process.Settings, error) {
	given, fixed := s.Kernel != nil, fixKernel && s.Signal > 0 && s.Noise > 0
	if given && fixed {
		return s, nil
	}
	centre, deviation, err := targetScale(y)
	if err != nil {
		return s, err
	}
	blocks, err := sampleBlocks(s, x, y, centre, cmp.Or(deviation, 1))
	if err != nil {
		return s, err
	}
	spreads, err := columnSpreads(x, blocks[0].x)
	if err == nil && !given {
		s.Kernel, err = kernel.FromTree(defaultKernel(spreads), x.Cols)
	}
	if err != nil || fixed {
		return s, err
	}
	if deviation == 0 { // the evidence would rise without end as the process became a constant
		s.Signal = cmp.Or(s.Signal, 1)
		s.Noise = cmp.Or(s.Noise, typicalNoise*s.Signal)
		return s, nil
	}

	unit := deviation * deviation
	o := &objective{Engine: r.Engine, parameters: newParameters(s.Kernel.Tree, !fixKernel), blocks: blocks, signal: s.Signal / unit, noise: s.Noise / unit}
	if s.Signal > 0 && errs.Positive("", o.signal) != nil || s.Noise > 0 && errs.Positive("", o.noise) != nil {
		return s, errs.Parameter("SignalVariance %g or NoiseVariance %g is out of all proportion to the variance of y, %g", s.Signal, s.Noise, unit)
	}
	finder := &search{Run: r, fit: spread(s.Kernel.Tree, spreads, nil), given: given}
	if math.IsInf(finder.fit, 1) {
		finder.fit = 1
	}
	best, err := finder.minimize(o)
	if err != nil {
		return s, err
	}
	v, err := o.evaluate(best.theta)
	if err = cmp.Or(err, r.Report(stage, expectedEvaluations, expectedEvaluations)); err != nil {
		return s, err
	}
	if math.IsInf(v.value, 0) {
		return s, errs.Parameter("the evidence is not finite at any length scale; raise NoiseVariance, or check a Kernel of your own")
	}
	s.Signal, s.Noise = cmp.Or(s.Signal, v.signal*unit), cmp.Or(s.Noise, v.ratio*v.signal*unit)
	s.Kernel, err = kernel.FromTree(o.root.at(best.theta), x.Cols)
	return s, err
}

// targetScale refuses targets whose variance would overflow or underflow on the way.
func targetScale(y []float64) (centre, deviation float64, err error) {
	rest := slices.Clone(y)
	floats.AddConst(-y[0], rest)
	shift := floats.Sum(rest) / float64(len(y))
	floats.AddConst(-shift, rest)
	deviation = floats.Norm(rest, 2) / math.Sqrt(float64(len(y)))
	if deviation != 0 && !(deviation >= 1e-140 && deviation <= 1e140) {
		return 0, 0, errs.NonFinite("the deviation of y is %g, but must be between 1e-140 and 1e140; rescale y", deviation)
	}
	return y[0] + shift, deviation, nil
}

// sampleBlocks returns all the rows as one block, if there are no more than landmarks. Otherwise it
// returns a sample in blocks of that size, so that the kernel suits the detail that they can hold.
func sampleBlocks(s process.Settings, x *matrix.Source, y []float64, centre, deviation float64) ([]block, error) {
	const sampleRows, leastBlock = 4096, 512
	const sampleValues, maxValues = 1 << 24, 1 << 26
	total := min(x.Rows, max(s.MaxLandmarks, min(sampleRows, sampleValues/x.Cols)))
	// The search holds a few copies of the rows, and two rows' worth for each step that it remembers.
	if !limit.Fits(total+2*memory, x.Cols, 4*8, maxValues) {
		return nil, errs.TooLarge("%d rows of %d columns are too many values to learn from; use fewer columns or MaxLandmarks, "+
			"or fix the Kernel and both variances", total, x.Cols)
	}
	picked := random.Prefix(random.Seeded(s.Seed), x.Rows, total)
	if x.Rows <= fewRows { // the seed then changes no bits
		slices.Sort(picked)
	}
	blocks := make([]block, parallel.Blocks(total, max(s.MaxLandmarks, leastBlock)))
	for i := range blocks {
		rows := picked[i*total/len(blocks) : (i+1)*total/len(blocks)]
		var err error
		if blocks[i].x, err = x.Gather(rows); err != nil {
			return nil, err
		}
		for _, row := range rows {
			blocks[i].y = append(blocks[i].y, (y[row]-centre)/deviation)
		}
	}
	return blocks, nil
}

// columnSpreads returns about the deviation of each column, unmoved by a few wild values: a third
// of the range of the middle nine tenths of the sample, or else of the range of all rows.
// For a constant column it returns its size, or 1, as nothing better is known of its units.
func columnSpreads(x *matrix.Source, sample matrix.View) ([]float64, error) {
	least, most := slices.Clone(sample.Row(0)), slices.Clone(sample.Row(0))
	err := x.EachRow(func(_ int, row []float64) error {
		for c, v := range row {
			least[c], most[c] = min(least[c], v), max(most[c], v)
		}
		return nil
	})
	spreads, column, tail := make([]float64, x.Cols), make([]float64, sample.Rows), sample.Rows/20
	for c := range spreads {
		for i := range column {
			column[i] = sample.Row(i)[c]
		}
		slices.Sort(column)
		spreads[c] = cmp.Or(column[len(column)-1-tail]/3-column[tail]/3, most[c]/3-least[c]/3, math.Abs(most[c]), 1)
	}
	return spreads, err
}

// defaultKernel is a Matern 5/2 under which the rows span one length scale, whatever their width and units.
func defaultKernel(spreads []float64) spectral.Tree {
	scales := floats.ScaleTo(make([]float64, len(spreads)), math.Sqrt(float64(len(spreads))), spreads)
	return spectral.Tree{Kind: spectral.ARD, Values: scales, Parts: []spectral.Tree{{Kind: spectral.Matern, Shape: 2.5, LengthScale: 1}}}
}

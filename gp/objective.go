package gp

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

// A block is some rows whose evidence is taken exactly, with their targets standardised.
type block struct {
	x matrix.View
	y []float64
}

// An objective is minus the log of the evidence times the priors, up to a constant. The evidence is
// the restricted marginal likelihood (Rasmussen and Williams, 2006, sections 2.7 and 5.4).
// Several blocks count as independent, which is a composite likelihood: it ignores what
// they say of each other, and so loses some precision but gains no bias.
//
// Its parameters are the kernel's, and last the logarithm of noise/signal. That one
// stands for whichever variance is free. If both are, the signal has a closed form.
type objective struct {
	linalg.Engine
	*parameters
	blocks        []block
	signal, noise float64 // of the standardised targets; 0 is free
	longest       float64 // the stretch at which the rows span about one length scale
	// If the kernel is an ARD that is learned, spans has how many of its starting length scales each column's spread is.
	spans []float64
	tails float64 // multiplies the price of a column

	buffers [2][]float64  // each holds a matrix of a block's size
	factors []matrix.View // of each block, at the last evaluation
}

const (
	// typicalNoise is the centre of the prior on the noise, as a share of the signal.
	typicalNoise = 1e-3
	// leastNoise is added to a ratio that is estimated, so that rounding stays too small to mislead the search.
	leastNoise = 100 * minRatio
)

// newObjective keeps the variances of s that are not 0.
func newObjective(e linalg.Engine, rows *sample, s settings, p *parameters) (*objective, error) {
	unit := cmp.Or(rows.deviation*rows.deviation, 1)
	o := &objective{Engine: e, parameters: p, blocks: rows.blocks, signal: s.signal / unit, noise: s.noise / unit, longest: 1, tails: 1}
	if s.signal > 0 && errs.Positive("", o.signal) != nil || s.noise > 0 && errs.Positive("", o.noise) != nil {
		return nil, errs.Parameter("SignalVariance %g or NoiseVariance %g is out of all proportion to the variance of y, %g", s.signal, s.noise, unit)
	}
	return o, nil
}

func (o *objective) rows() (n int) {
	for _, b := range o.blocks {
		n += b.x.Rows
	}
	return n
}

// head returns the objective on the first rows of the first block.
func (o *objective) head(rows int) *objective {
	first := o.blocks[0]
	rows = min(rows, first.x.Rows)
	part := block{first.x.Slice(0, rows, 0, first.x.Cols), first.y[:rows]}
	head := *o
	head.blocks, head.factors = []block{part}, nil
	return &head
}

// variances are the signal and noise at some parameters.
type variances struct {
	ratio, ratioSlope float64 // noise/signal, and its derivative in the last parameter
	signal            float64
}

// ratioAt leaves signal 0 if it has to wait for the residuals.
func (o *objective) ratioAt(last float64) variances {
	free := math.Exp(last)
	switch {
	case o.noise == 0:
		return variances{free + leastNoise, free, o.signal}
	case o.signal > 0:
		return variances{max(o.noise/o.signal, minRatio), 0, o.signal}
	case free < minRatio:
		return variances{minRatio, 0, o.noise / free}
	}
	return variances{free, free, o.noise / free}
}

// An evaluation is the objective at one point, with what its gradient needs.
type evaluation struct {
	variances
	kernel            *kernel.Kernel
	value             float64 // +Inf if the kernel is out of range, or its matrix is not positive definite
	quadratic, logDet float64 // the sums of the fits'
	degrees           float64 // of freedom
	fits              []constantFit
}

func (o *objective) evaluate(theta []float64) (*evaluation, error) {
	last := theta[len(theta)-1]
	v := &evaluation{variances: o.ratioAt(last), value: math.Inf(1)}
	k, invalid := o.kernelAt(theta, o.blocks[0].x.Cols)
	if invalid != nil {
		return v, o.Ctx.Err()
	}
	v.kernel = k
	o.factors = slices.Grow(o.factors[:0], len(o.blocks))[:len(o.blocks)]
	for i, b := range o.blocks {
		gram := matrix.Reuse(&o.buffers[0], b.x.Rows, b.x.Rows)
		if err := k.Against(b.x).FillLower(o.Engine, gram); err != nil {
			return nil, err
		}
		factor, ok := o.CholeskyInto(o.factors[i], gram, v.ratio)
		o.factors[i] = factor
		if !ok || o.Ctx.Err() != nil {
			return v, o.Ctx.Err()
		}
		fit := fitConstant(factor, b.y)
		v.fits = append(v.fits, fit)
		v.quadratic += fit.quadratic
		v.logDet += fit.logDet
		v.degrees += float64(b.x.Rows - 1)
	}
	if o.signal == 0 { // its prior is one more row, as far from the mean as the targets are
		v.quadratic++
		v.degrees++
	}
	v.signal = cmp.Or(v.signal, v.quadratic/v.degrees)
	value := (v.quadratic/v.signal + v.degrees*math.Log(v.signal) + v.logDet) / 2
	value += o.penalty(make([]float64, len(theta)), theta)
	if !math.IsNaN(value) {
		v.value = value
	}
	return v, nil
}

// penalty returns minus the log of the priors, and sets grad to its gradient.
func (o *objective) penalty(grad, theta []float64) (total float64) {
	var penalty float64
	for i, width := range o.widths {
		penalty, grad[i] = hyperbolicPrior(theta[i], width)
		total += penalty
	}
	last := len(theta) - 1
	grad[last] = 0
	if o.noise == 0 {
		excess := theta[last] - math.Log(typicalNoise/cmp.Or(o.signal, 1))
		penalty, grad[last] = hyperbolicPrior(excess, ratioWidth)
		if excess > 0 { // where noise and a very short scale fit as well, many rows are noisy
			penalty *= 1 - o.plenty()
			grad[last] *= 1 - o.plenty()
		}
		total += penalty
	}
	return total + o.sparsityPenalty(grad, theta)
}

// plenty rises from 0 for a handful of rows, which are taken for a costly function with little noise, to 1 for
// enough rows to overfit.
func (o *objective) plenty() float64 {
	const handful, enough = 20, 60
	return min(max(float64(o.rows()-handful)/(enough-handful), 0), 1)
}

// sparsityPenalty is the price of the columns that an ARD uses, and adds its gradient to grad. Without it, a scale for each of
// d columns can fit noise, since the luckiest gains about ln d nats (Foster and George, 1994). It is
//
//	tails plenty ln(1 + d) Σ ln √(1 + (usedScale spread/scale)²)
//
// so a column is free while its scale is far over its spread.
func (o *objective) sparsityPenalty(grad, theta []float64) (total float64) {
	const usedScale = 3
	price := o.tails * o.plenty() * math.Log1p(float64(len(o.spans)))
	for column, span := range o.spans {
		common, own := o.slots[0].scale, o.slots[0].values[column]
		if own == fixed {
			continue
		}
		used := usedScale * span / math.Exp(theta[common]+theta[own])
		total += price * math.Log(math.Hypot(1, used))
		slope := -price / (1 + 1/(used*used))
		grad[common] += slope
		grad[own] += slope
	}
	return total
}

// withGradient is an lbfgs.Func.
func (o *objective) withGradient(grad, theta []float64) (float64, error) {
	v, err := o.evaluate(theta)
	if err != nil || math.IsInf(v.value, 0) {
		return math.Inf(1), err
	}
	o.penalty(grad, theta)
	last := len(theta) - 1
	if o.signal == 0 && o.noise > 0 { // the signal falls as the ratio rises
		grad[last] -= (v.degrees - v.quadratic/v.signal) / 2
	}
	for i, b := range o.blocks {
		w := o.sensitivity(o.factors[i], v.fits[i], v.signal)
		for j := range w.Rows {
			grad[last] += v.ratioSlope * w.Row(j)[j] / 2
		}
		if err := o.addKernelGradient(grad[:last], v.kernel, b.x, w); err != nil {
			return 0, err
		}
	}
	return v.value, o.Ctx.Err()
}

// leaveOneOut compares a constant with each row's prediction from the others of its block (Rasmussen and Williams, 2006, section 5.4.2).
func (o *objective) leaveOneOut(theta []float64) (gain holdout.Gain, err error) {
	v, err := o.evaluate(theta)
	if err != nil || math.IsInf(v.value, 0) {
		return gain, err
	}
	for b, fit := range v.fits {
		w := o.sensitivity(o.factors[b], fit, v.signal)
		for i, weight := range fit.weights {
			residual := weight / (w.Row(i)[i] + weight*weight/v.signal)
			y := o.blocks[b].y[i]
			gain.Add(residual*residual, y*y)
		}
	}
	return gain, o.Ctx.Err()
}

// sensitivity returns the lower triangle of W, where the objective changes by tr(W dK)/2.
// It is the inverse of K on the contrasts, less the weights' outer product over the signal.
func (o *objective) sensitivity(factor matrix.View, fit constantFit, signal float64) matrix.View {
	n := factor.Rows
	u, w := matrix.Reuse(&o.buffers[0], n, n), matrix.Reuse(&o.buffers[1], n, n)
	o.InvertTransposed(u, factor)
	o.MulUpper(w, u)
	outer := matrix.New(2, n)
	copy(outer.Row(0), fit.ones)
	linalg.Serial.Backward(outer.Slice(0, 1, 0, n), factor)
	floats.ScaleTo(outer.Row(1), 1/math.Sqrt(signal), fit.weights)
	o.MulAddLower(w, -1, linalg.T(outer), linalg.N(outer))
	return w
}

// addKernelGradient sums over the pairs below the diagonal, since the kernel is 1 on it.
func (o *objective) addKernelGradient(grad []float64, k *kernel.Kernel, x, w matrix.View) error {
	if len(grad) == 0 {
		return nil
	}
	d := newDerivative(o.slots, k, x)
	partial := make([][]float64, x.Rows) // by first row, and added in that order whatever the workers
	err := k.EachBlock(o.Engine, x.Rows, x.Rows, 0, func(lo, hi int) error {
		s := stripPool.Get().(*strip)
		defer stripPool.Put(s)
		*s = strip{grad: make([]float64, len(grad)), first: lo, rows: hi - lo, buffers: s.buffers}
		partial[lo] = s.grad
		below := s.take()
		for i := lo; i < hi; i++ {
			copy(below.Row(i-lo), w.Row(i)[:i])
			clear(below.Row(i - lo)[i:])
		}
		return d.differentiate(k, s, below)
	})
	for _, part := range partial {
		if part != nil {
			floats.Add(grad, part)
		}
	}
	return err
}

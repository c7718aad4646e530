package gp

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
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

	external bool // the kernel runs a user's code, which only one goroutine may call

	last *evaluation // by evaluate, whose memory the next one takes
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
	head := o.on(o.Engine)
	head.blocks = []block{part}
	return head
}

// on returns a copy of the objective that shares no memory with it.
func (o *objective) on(e linalg.Engine) *objective {
	own := *o
	own.Engine, own.last = e, nil
	return &own
}

// each runs n tasks, which are each worth some evaluations of a block: side by side, if that is allowed and pays.
func (o *objective) each(n int, evaluations float64, task func(e linalg.Engine, i int) error) error {
	const pairCost = 64 // of the kernel, in multiply-adds
	size := float64(o.blocks[0].x.Rows)
	work := float64(n) * evaluations * size * size * (size/6 + pairCost)
	if o.external || parallel.ForWork(o.Workers, work) == 1 {
		return parallel.For(1, n, func(i int) error { return task(o.Engine, i) })
	}
	return job.Run{Engine: o.Engine}.Each("", n, func(r job.Run, i int) error { return task(r.Engine, i) })
}

// squares holds the memory of matrices of a block's size.
var squares = sync.Pool{New: func() any { return new([]float64) }}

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
	theta             []float64
	kernel            *kernel.Kernel
	value             float64 // +Inf if the kernel is out of range, or its matrix is not positive definite
	misfit            float64 // the value without the priors
	quadratic, logDet float64 // the sums of the fits'
	degrees           float64 // of freedom
	fits              []constantFit
	factors           []factor // of each block, if they were kept
}

// A factor is that of a block's kernel matrix, with its memory.
type factor struct {
	matrix.View
	buf []float64
}

// evaluate keeps the factors until its next call, which is free if the point is the same.
func (o *objective) evaluate(theta []float64) (*evaluation, error) {
	if o.last != nil && slices.Equal(o.last.theta, theta) {
		o.addPriors(o.last) // whose weight may have changed
		return o.last, nil
	}
	factors := make([]factor, len(o.blocks))
	if o.last != nil {
		factors = o.last.factors
	}
	var err error
	o.last, err = o.evaluateOn(o.Engine, theta, factors)
	return o.last, err
}

// evaluateAll evaluates several points side by side, and keeps no factors.
func (o *objective) evaluateAll(thetas [][]float64) ([]*evaluation, error) {
	all := make([]*evaluation, len(thetas))
	return all, o.each(len(thetas), float64(len(o.blocks)), func(e linalg.Engine, i int) (err error) {
		all[i], err = o.evaluateOn(e, thetas[i], nil)
		return err
	})
}

// evaluateOn leaves the factors in their slice, unless that is nil. It reuses the memory of any that are there.
func (o *objective) evaluateOn(e linalg.Engine, theta []float64, factors []factor) (*evaluation, error) {
	v := &evaluation{variances: o.ratioAt(theta[len(theta)-1]), theta: slices.Clone(theta), value: math.Inf(1), misfit: math.Inf(1), factors: factors}
	k, invalid := o.kernelAt(theta, o.blocks[0].x.Cols)
	if invalid != nil {
		return v, e.Ctx.Err()
	}
	v.kernel = k
	fits := make([]constantFit, len(o.blocks))
	err := o.on(e).each(len(o.blocks), 1, func(e linalg.Engine, i int) (err error) {
		fits[i], err = v.fitBlock(e, o.blocks[i], i)
		return err
	})
	if errors.Is(err, errNoFactor) {
		return v, e.Ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	v.fits = fits
	for i, fit := range fits {
		v.quadratic += fit.quadratic
		v.logDet += fit.logDet
		v.degrees += float64(o.blocks[i].x.Rows - 1)
	}
	if o.signal == 0 { // its prior is one more row, as far from the mean as the targets are
		v.quadratic++
		v.degrees++
	}
	v.signal = cmp.Or(v.signal, v.quadratic/v.degrees)
	v.misfit = (v.quadratic/v.signal + v.degrees*math.Log(v.signal) + v.logDet) / 2
	o.addPriors(v)
	return v, nil
}

var errNoFactor = errors.New("the kernel matrix is not positive definite, or the run has ended")

// fitBlock factors the kernel matrix of block i in place.
func (v *evaluation) fitBlock(e linalg.Engine, b block, i int) (constantFit, error) {
	var gram matrix.View
	if v.factors == nil {
		buf := squares.Get().(*[]float64)
		defer squares.Put(buf)
		gram = matrix.Padded(buf, b.x.Rows, b.x.Rows)
	} else {
		gram = matrix.Padded(&v.factors[i].buf, b.x.Rows, b.x.Rows)
		v.factors[i].View = gram
	}
	if err := v.kernel.Against(b.x).FillLower(e, gram); err != nil {
		return constantFit{}, err
	}
	l, ok := e.CholeskyInto(gram, gram, v.ratio)
	if !ok || e.Ctx.Err() != nil {
		return constantFit{}, errNoFactor
	}
	return fitConstant(l, b.y), nil
}

// addPriors sets the value from the misfit.
func (o *objective) addPriors(v *evaluation) {
	v.value = v.misfit + o.penalty(make([]float64, len(v.theta)), v.theta)
	if math.IsNaN(v.value) {
		v.value = math.Inf(1)
	}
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
	parts := matrix.New(len(o.blocks), len(grad))
	const gradientCost = 2 // in evaluations
	err = o.each(len(o.blocks), gradientCost, func(e linalg.Engine, i int) error {
		buf := squares.Get().(*[]float64)
		defer squares.Put(buf)
		w, part := v.sensitivity(e, buf, i), parts.Row(i)
		for j := range w.Rows {
			part[last] += v.ratioSlope * w.Row(j)[j] / 2
		}
		return o.addKernelGradient(e, part[:last], v.kernel, o.blocks[i].x, w)
	})
	for i := range parts.Rows {
		floats.Add(grad, parts.Row(i))
	}
	return v.value, cmp.Or(err, o.Ctx.Err())
}

// leaveOneOut compares a constant with each row's prediction from the others of its block (Rasmussen and Williams, 2006, section 5.4.2).
func (o *objective) leaveOneOut(theta []float64) (gain holdout.Gain, err error) {
	v, err := o.evaluate(theta)
	if err != nil || math.IsInf(v.value, 0) {
		return gain, err
	}
	var buf []float64
	for b, fit := range v.fits {
		w := v.sensitivity(o.Engine, &buf, b)
		for i, weight := range fit.weights {
			residual := weight / (w.Row(i)[i] + weight*weight/v.signal)
			y := o.blocks[b].y[i]
			gain.Add(residual*residual, y*y)
		}
	}
	return gain, o.Ctx.Err()
}

// sensitivity returns, in *buf, the lower triangle of a block's W, where the objective changes by tr(W dK)/2.
// It is the inverse of K on the contrasts, less the weights' outer product over the signal.
func (v *evaluation) sensitivity(e linalg.Engine, buf *[]float64, block int) matrix.View {
	l, fit := v.factors[block].View, v.fits[block]
	n := l.Rows
	rootBuf := squares.Get().(*[]float64)
	defer squares.Put(rootBuf)
	u, w := matrix.Padded(rootBuf, n, n), matrix.Padded(buf, n, n)
	e.InvertTransposed(u, l)
	e.MulUpper(w, u)
	outer := matrix.New(2, n)
	copy(outer.Row(0), fit.ones)
	linalg.Serial.Backward(outer.Slice(0, 1, 0, n), l)
	floats.ScaleTo(outer.Row(1), 1/math.Sqrt(v.signal), fit.weights)
	e.MulAddLower(w, -1, linalg.T(outer), linalg.N(outer))
	return w
}

// addKernelGradient sums over the pairs below the diagonal, since the kernel is 1 on it.
func (o *objective) addKernelGradient(e linalg.Engine, grad []float64, k *kernel.Kernel, x, w matrix.View) error {
	if len(grad) == 0 {
		return nil
	}
	d := newDerivative(o.slots, k, x)
	partial := make([][]float64, x.Rows) // by first row, and added in that order whatever the workers
	err := k.EachBlock(e, x.Rows, x.Rows, 0, func(lo, hi int) error {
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

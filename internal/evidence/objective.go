package evidence

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/process"
)

// A block is some rows whose evidence is taken exactly, with their targets standardised.
type block struct {
	x matrix.View
	y []float64
}

// An objective is minus the log of the evidence times the priors, up to a constant.
// Several blocks count as independent, which is a composite likelihood: it ignores what
// they say of each other, and so loses some precision but gains no bias.
//
// Its parameters are the kernel's, and last the logarithm of Noise/Signal. That one
// stands for whichever variance is free. If both are, the signal has a closed form.
type objective struct {
	linalg.Engine
	*parameters
	blocks        []block
	signal, noise float64 // of the standardised targets; 0 is free

	buffers [2][]float64  // each holds a matrix of a block's size
	factors []matrix.View // of each block, at the last evaluation
}

const (
	// typicalNoise is the centre of the prior on the noise, as a share of the signal.
	typicalNoise = 1e-3
	// leastNoise is added to a ratio that is estimated, so that rounding stays too small to mislead the search.
	leastNoise = 100 * process.MinRatio
)

// variances are the signal and noise at some parameters.
type variances struct {
	ratio, ratioSlope float64 // Noise/Signal, and its derivative in the last parameter
	signal            float64
}

// ratioAt leaves signal 0 if it has to wait for the misfit.
func (o *objective) ratioAt(last float64) variances {
	free := math.Exp(last)
	switch {
	case o.noise == 0:
		return variances{free + leastNoise, free, o.signal}
	case o.signal > 0:
		return variances{max(o.noise/o.signal, process.MinRatio), 0, o.signal}
	case free < process.MinRatio:
		return variances{process.MinRatio, 0, o.noise / free}
	}
	return variances{free, free, o.noise / free}
}

// An evaluation is the objective at one point, with what its gradient needs.
type evaluation struct {
	variances
	value           float64 // +Inf if the kernel is out of range, or its matrix is not positive definite
	misfit, freedom float64
	logDet          float64
	fits            []process.Fit
}

func (o *objective) evaluate(theta []float64) (*evaluation, error) {
	last := theta[len(theta)-1]
	v := &evaluation{variances: o.ratioAt(last), value: math.Inf(1)}
	k, invalid := kernel.FromTree(o.root.at(theta), o.blocks[0].x.Cols)
	if invalid != nil {
		return v, o.Ctx.Err()
	}
	o.factors = slices.Grow(o.factors[:0], len(o.blocks))[:len(o.blocks)]
	for i, b := range o.blocks {
		gram := matrix.Reuse(&o.buffers[0], b.x.Rows, b.x.Rows)
		if err := k.Against(b.x).FillLower(o.Engine, gram); err != nil {
			return nil, err
		}
		var ok bool
		if o.factors[i], ok = o.CholeskyInto(o.factors[i], gram, v.ratio); !ok || o.Ctx.Err() != nil {
			return v, o.Ctx.Err()
		}
		fit := process.Solve(o.factors[i], b.y)
		v.fits = append(v.fits, fit)
		v.misfit, v.logDet, v.freedom = v.misfit+fit.Misfit, v.logDet+fit.LogDet, v.freedom+float64(b.x.Rows-1)
	}
	if o.signal == 0 { // its prior is one more row, as far from the mean as the targets are
		v.misfit, v.freedom = v.misfit+1, v.freedom+1
	}
	v.signal = cmp.Or(v.signal, v.misfit/v.freedom)
	value := (v.misfit/v.signal + v.freedom*math.Log(v.signal) + v.logDet) / 2
	if value += o.penalty(make([]float64, len(theta)), theta); !math.IsNaN(value) {
		v.value = value
	}
	return v, nil
}

// penalty returns minus the log of the priors, and sets grad to its gradient.
func (o *objective) penalty(grad, theta []float64) (total float64) {
	var penalty float64
	for i, width := range o.widths {
		penalty, grad[i] = prior(theta[i], width)
		total += penalty
	}
	last := len(theta) - 1
	if grad[last] = 0; o.noise == 0 {
		penalty, grad[last] = prior(theta[last]-math.Log(typicalNoise/cmp.Or(o.signal, 1)), ratioWidth)
		total += penalty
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
		grad[last] -= (v.freedom - v.misfit/v.signal) / 2
	}
	for i, b := range o.blocks {
		w := o.sensitivity(o.factors[i], v.fits[i], v.signal)
		for j := range w.Rows {
			grad[last] += v.ratioSlope * w.Row(j)[j] / 2
		}
		if err := o.addKernelGradient(grad[:last], theta, b.x, w); err != nil {
			return 0, err
		}
	}
	return v.value, o.Ctx.Err()
}

// sensitivity returns the lower triangle of W, where the objective changes by tr(W dK)/2.
// It is the inverse of K on the contrasts, less the weights' outer product over the signal.
func (o *objective) sensitivity(factor matrix.View, fit process.Fit, signal float64) matrix.View {
	n := factor.Rows
	u, w := matrix.Reuse(&o.buffers[0], n, n), matrix.Reuse(&o.buffers[1], n, n)
	o.InvertTransposed(u, factor)
	o.MulUpper(w, u)
	outer := matrix.New(2, n)
	copy(outer.Row(0), fit.Ones)
	linalg.Serial.Backward(outer.Slice(0, 1, 0, n), factor)
	floats.ScaleTo(outer.Row(1), 1/math.Sqrt(signal), fit.Weights)
	o.MulAddLower(w, -1, linalg.T(outer), linalg.N(outer))
	return w
}

// addKernelGradient sums over the pairs below the diagonal, since the kernel is 1 on it.
func (o *objective) addKernelGradient(grad, theta []float64, x, w matrix.View) error {
	if len(grad) == 0 {
		return nil
	}
	root, err := newTerm(o.root, o.root.at(theta), x, nil, nil)
	if err != nil {
		return err
	}
	partial := make([][]float64, x.Rows) // by first row, and added in that order whatever the workers
	err = root.values.Kernel.EachBlock(o.Engine, x.Rows, x.Rows, 0, func(lo, hi int) error {
		s := stripPool.Get().(*strip)
		defer stripPool.Put(s)
		*s = strip{grad: make([]float64, len(grad)), first: lo, rows: hi - lo, buffers: s.buffers}
		partial[lo] = s.grad
		below := s.take()
		for i := lo; i < hi; i++ {
			copy(below.Row(i-lo), w.Row(i)[:i])
			clear(below.Row(i - lo)[i:])
		}
		return root.differentiate(s, below)
	})
	for _, part := range partial {
		if part != nil {
			floats.Add(grad, part)
		}
	}
	return err
}

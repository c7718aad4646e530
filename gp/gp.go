// Package gp is Gaussian-process regression: a mean with error bars, their
// gradients, and whole functions drawn from the posterior, as Bayesian optimisation needs.
//
// The model is y = m + f(x) + e, where m is an unknown constant, f has the covariance
// SignalVariance k(x, y), and e is independent noise. The data always enter through the
// exact kernel. Random Fourier features serve only for the prior in [Process.Draw], so
// the variance does not collapse between close rows, as a learn.Posterior's does.
//
// Destinations, inputs and errors follow the rules of package rff.
package gp

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/evidence"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/landmark"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/process"
	"github.com/rff/rff/learn"
)

// Options are the settings of a fit. The zero value suits x and y in any units.
type Options struct {
	// Kernel is where the search starts. Fit learns the length scales and Sum weights of
	// its built-in parts. It leaves Nu, Alpha, periods and frequencies, and so also the scales
	// of an ARD that has a Periodic or a Cosine in it. nil is Matern 5/2 with a scale for
	// each column, starting from the columns' spreads.
	Kernel rff.Kernel
	// FixKernel keeps the kernel as it is.
	FixKernel bool
	// SignalVariance and NoiseVariance are in the squared units of y; 0 is estimated. Noise
	// under 1e-12 of the signal counts as that much, and on landmarks under 1e-13 for each row.
	SignalVariance, NoiseVariance float64
	// MaxLandmarks is the most rows for which the process is exact, and the number of
	// landmarks beyond that. 0 means 1024. Time grows as its square for each row, and
	// memory as its square. Using more than package nystroem allows is rff.ErrTooLarge.
	MaxLandmarks int
	// Workers is the most goroutines to use, also in the Process's methods; below 1 means
	// GOMAXPROCS. It changes no bits of a result, and is not saved.
	Workers int
	// Seed picks the landmarks, and the rows that a large fit learns its kernel from.
	Seed uint64
	// Progress, if set, is called as the fit goes, from one goroutine at a time.
	Progress func(learn.Progress)
}

const defaultLandmarks = 1024

// A Process is a Gaussian process conditioned on data. It is immutable, and safe for
// concurrent use if its kernel is, as this library's are. Using the zero value is
// rff.ErrParameter.
type Process struct {
	posterior *process.Process
	workers   int
}

// Fit learns whatever opts leave open, and conditions on the rows of x and their targets y.
//
// It maximises the evidence times weak priors, which keep a fit to a handful of rows
// sensible and yield to any more. Past MaxLandmarks rows the evidence that it maximises is the
// exact one of a sample of up to 4096 rows (or MaxLandmarks, if more), in blocks. A constant y
// says nothing: it leaves the starting kernel, a signal of 1, and a thousandth of that as noise.
//
// A bad option is rff.ErrParameter, and a y of another length than x is rff.ErrShape. Data
// that is not finite, or a y whose deviation is outside 1e-140 to 1e140, is rff.ErrNonFinite.
// Learning from more than about 2^26 values of x is rff.ErrTooLarge.
func Fit(ctx context.Context, x mat.Matrix, y []float64, opts Options) (*Process, error) {
	src, err := openData(ctx, x, y, 0)
	if err != nil {
		return nil, err
	}
	settings, err := opts.settings(src)
	if err == nil {
		err = src.CheckFinite(ctx)
	}
	if err != nil {
		return nil, err
	}
	run := job.New(ctx, opts.Workers)
	if opts.Progress != nil {
		run.Progress = func(stage string, done, total int) {
			opts.Progress(learn.Progress{Stage: stage, Done: done, Total: total})
		}
	}
	if settings, err = evidence.Learn(run, settings, opts.FixKernel, src, y); err != nil {
		return nil, err
	}
	if err := settings.CheckVariances(); err != nil {
		return nil, err
	}
	posterior, err := process.New(run, settings, src, y)
	if err != nil {
		return nil, err
	}
	return &Process{posterior, opts.Workers}, nil
}

// openData checks all but the values of x. A cols of 0 allows any width.
func openData(ctx context.Context, x mat.Matrix, y []float64, cols int) (*matrix.Source, error) {
	if err := errs.NotNil("ctx", ctx); err != nil {
		return nil, err
	}
	src, err := matrix.Open("x", x, cols)
	if err != nil {
		return nil, err
	}
	if len(y) != src.Rows {
		return nil, errs.Shape("y has %d values for the %d rows of x", len(y), src.Rows)
	}
	if err := matrix.Finite("y", 0, matrix.Shaped(len(y), 1, y)); err != nil {
		return nil, err
	}
	return src, nil
}

func (opts Options) settings(x *matrix.Source) (process.Settings, error) {
	s := process.Settings{
		Signal: opts.SignalVariance, Noise: opts.NoiseVariance, Seed: opts.Seed,
		// Any number past the limit means the same: exact until the rows pass that limit.
		MaxLandmarks: min(cmp.Or(opts.MaxLandmarks, defaultLandmarks), landmark.MaxLandmarks+1),
	}
	err := cmp.Or(errs.NonNegative("SignalVariance", s.Signal), errs.NonNegative("NoiseVariance", s.Noise),
		errs.Count("MaxLandmarks", s.MaxLandmarks), landmark.CheckSize("MaxLandmarks", min(s.MaxLandmarks, x.Rows), x.Cols))
	if err != nil || opts.Kernel == nil {
		return s, err
	}
	if s.Kernel, err = kernel.New(opts.Kernel, x.Cols); err != nil {
		return s, err
	}
	var self [1]float64
	if err = s.Kernel.Diagonal(self[:], matrix.New(1, x.Cols)); err == nil && math.Abs(self[0]-1) > 1e-9 {
		err = errs.Parameter("Kernel is %g between a row and itself, but an rff.Kernel must be 1; its size belongs in SignalVariance", self[0])
	}
	return s, err
}

// Extend returns the process with more rows, and leaves p as it is. It keeps the kernel
// and the variances, and the landmarks once there are MaxLandmarks of them. While the
// process is exact a row costs O(n²); on landmarks each call also costs O(MaxLandmarks³), so
// add rows in batches. Its errors are those of [Fit].
func (p *Process) Extend(ctx context.Context, x mat.Matrix, y []float64) (*Process, error) {
	if p.empty() {
		return nil, errEmpty()
	}
	src, err := openData(ctx, x, y, p.dim())
	if err == nil {
		err = src.CheckFinite(ctx)
	}
	if err != nil {
		return nil, err
	}
	posterior, err := p.posterior.Extend(job.New(ctx, p.workers), src, y)
	if err != nil {
		return nil, err
	}
	return &Process{posterior, p.workers}, nil
}

func (p *Process) empty() bool { return p == nil || p.posterior == nil }

func errEmpty() error {
	return errs.Parameter("the Process is nil or a zero value; get one from Fit or UnmarshalBinary")
}

func (p *Process) dim() int { return p.posterior.Kernel.Dim }

// Kernel returns a copy of the kernel as fitted, in the units of x. It has the form of
// the one that the search started from; the default is an rff.ARD of an rff.Matern.
func (p *Process) Kernel() rff.Kernel {
	if p.empty() {
		return nil
	}
	return p.posterior.Kernel.Tree.Clone().Kernel()
}

// SignalVariance returns the prior variance of f, given or estimated.
func (p *Process) SignalVariance() float64 {
	if p.empty() {
		return 0
	}
	return p.posterior.Signal
}

// NoiseVariance returns the variance of the noise, given or estimated.
func (p *Process) NoiseVariance() float64 {
	if p.empty() {
		return 0
	}
	return p.posterior.Noise
}

// LogEvidence returns the log marginal likelihood of y with its mean projected out, which
// has n-1 degrees of freedom, as learn.Posterior's has. It leaves out the priors on the
// settings. On landmarks it is a lower bound, and a loose one if they miss more than the noise.
func (p *Process) LogEvidence() float64 {
	if p.empty() {
		return 0
	}
	return p.posterior.LogEvidence
}

// MarshalBinary saves the process, which every later release loads, and which can then be
// extended. An exact one holds its rows and targets. A kernel of your own is rff.ErrUnsupported.
func (p *Process) MarshalBinary() ([]byte, error) {
	if p.empty() {
		return nil, errEmpty()
	}
	w := envelope.NewWriter(envelope.Process)
	if err := p.posterior.Save(w); err != nil {
		return nil, err
	}
	return w.Finish(), nil
}

// UnmarshalBinary loads a saved process into p, which must be a zero value
// (rff.ErrParameter). Data that is damaged, of another type or from a newer release
// is rff.ErrFormat.
func (p *Process) UnmarshalBinary(data []byte) error {
	r := envelope.Open(data, envelope.Process, p != nil && p.empty())
	posterior := process.Load(r)
	if err := r.Close(); err != nil {
		return err
	}
	*p = Process{posterior: posterior}
	return nil
}

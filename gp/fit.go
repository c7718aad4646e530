package gp

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/landmark"
	"github.com/rff/rff/internal/matrix"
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
	// Progress, if set, is called as the fit goes, on the calling goroutine.
	Progress func(learn.Progress)
}

const defaultLandmarks = 1024

// Fit learns whatever opts leave open, and conditions on the rows of x and their targets y.
//
// It maximises the evidence times weak priors, which keep a fit to a handful of rows
// sensible and yield to any more. Past MaxLandmarks rows the evidence that it maximises is the
// exact one of a sample of up to 4096 rows (or MaxLandmarks, if more), in blocks. A constant y
// says nothing: it leaves the starting kernel, a signal of 1, and a thousandth of that as noise.
//
// Rows that repeat keep their weight among the others. But a copy is no new evidence of the noise, so the search
// takes one row for it and its original, by the rule of package learn. If most rows are given g times,
// the process counts g of them as one, in LogEvidence too. With FixKernel and both variances set, every row counts as it is given.
//
// Sentinels such as -999 and heavy tails do not hide the rest of a column. One that is constant
// up to float64 rounding counts as constant. So does one that coarser rounding could explain,
// unless y clearly depends on it.
//
// A bad option is rff.ErrParameter, and a y of another length than x is rff.ErrShape. Data
// that is not finite, or a y whose deviation is outside 1e-140 to 1e140, is rff.ErrNonFinite.
// Learning from more than about 2^26 values of x is rff.ErrTooLarge.
func Fit(ctx context.Context, x mat.Matrix, y []float64, opts Options) (*Process, error) {
	src, err := openData(ctx, x, y, 0)
	if err != nil {
		return nil, err
	}
	s, err := opts.settings(src)
	if err != nil {
		return nil, err
	}
	if err := src.CheckFinite(ctx); err != nil {
		return nil, err
	}
	run := job.New(ctx, opts.Workers)
	if opts.Progress != nil {
		run.Progress = func(stage string, done, total int) {
			opts.Progress(learn.Progress{Stage: stage, Done: done, Total: total})
		}
	}
	s, d, err := estimate(run, s, opts.FixKernel, data{src, y})
	if err != nil {
		return nil, err
	}
	if err := s.checkVariances(); err != nil {
		return nil, err
	}
	return condition(run, s, new(exact), d.x, d.y)
}

// Extend returns the process with more rows, and leaves p as it is. It keeps the kernel
// and the variances, and the landmarks once there are MaxLandmarks of them. While the
// process is exact a row costs O(n²); on landmarks each call also costs O(MaxLandmarks³), so
// add rows in batches. Every row counts as a new observation, even a copy. Its errors are those of [Fit].
func (p *Process) Extend(ctx context.Context, x mat.Matrix, y []float64) (*Process, error) {
	if p.empty() {
		return nil, errEmpty()
	}
	src, err := openData(ctx, x, y, p.dim())
	if err != nil {
		return nil, err
	}
	if err := src.CheckFinite(ctx); err != nil {
		return nil, err
	}
	return condition(job.New(ctx, p.workers), p.settings, p.form, src, y)
}

// condition returns the process that has seen the finite rows x, beside those of before.
func condition(r job.Run, s settings, before form, x *matrix.Source, y []float64) (*Process, error) {
	p, err := before.extend(r, s, x, y)
	if err != nil {
		return nil, err
	}
	p.workers = r.Workers
	return p, nil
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

// settings checks the options. It leaves nil or 0 whatever they leave open.
func (opts Options) settings(x *matrix.Source) (settings, error) {
	s := settings{
		signal: opts.SignalVariance,
		noise:  opts.NoiseVariance,
		seed:   opts.Seed,
		// Any number past the limit means the same: exact until the rows pass that limit.
		maxLandmarks: min(cmp.Or(opts.MaxLandmarks, defaultLandmarks), landmark.MaxLandmarks+1),
	}
	err := cmp.Or(errs.NonNegative("SignalVariance", s.signal), errs.NonNegative("NoiseVariance", s.noise),
		errs.Count("MaxLandmarks", s.maxLandmarks), landmark.CheckSize("MaxLandmarks", min(s.maxLandmarks, x.Rows), x.Cols))
	if err != nil || opts.Kernel == nil {
		return s, err
	}
	s.kernel, err = kernel.New(opts.Kernel, x.Cols)
	if err != nil {
		return s, err
	}
	return s, checkDiagonal(s.kernel)
}

// checkDiagonal requires that k is 1 between a row and itself, as a user's may not be.
func checkDiagonal(k *kernel.Kernel) error {
	const rounding = 1e-9
	var self [1]float64
	if err := k.Diagonal(self[:], matrix.New(1, k.Dim)); err != nil {
		return err
	}
	if math.Abs(self[0]-1) > rounding {
		return errs.Parameter("Kernel is %g between a row and itself, but an rff.Kernel must be 1; its size belongs in SignalVariance", self[0])
	}
	return nil
}

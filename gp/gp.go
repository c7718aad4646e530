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
	"github.com/rff/rff"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/kernel"
)

// A Process is a Gaussian process conditioned on data. It is immutable, and safe for
// concurrent use if its kernel is, as this library's are. Using the zero value is
// rff.ErrParameter.
type Process struct {
	*posterior // nil in the zero value; as a pointer, it also keeps a Process comparable
	workers    int
}

// A posterior is what conditioning on rows gives.
type posterior struct {
	settings
	rows        int64
	logEvidence float64

	// The mean is constant + k(x, L) weights, where L is the rows or the landmarks.
	columns  kernel.Columns
	constant float64
	weights  []float64

	form form
}

func (p *Process) empty() bool { return p == nil || p.posterior == nil }

func errEmpty() error {
	return errs.Parameter("the Process is nil or a zero value; get one from Fit or UnmarshalBinary")
}

func (p *Process) dim() int { return p.kernel.Dim }

// Kernel returns a copy of the kernel as fitted, in the units of x. It has the form of
// the one that the search started from; the default is an rff.ARD of an rff.Matern.
func (p *Process) Kernel() rff.Kernel {
	if p.empty() {
		return nil
	}
	return p.kernel.Tree.Clone().Kernel()
}

// SignalVariance returns the prior variance of f, given or estimated.
func (p *Process) SignalVariance() float64 {
	if p.empty() {
		return 0
	}
	return p.signal
}

// NoiseVariance returns the variance of the noise, given or estimated.
func (p *Process) NoiseVariance() float64 {
	if p.empty() {
		return 0
	}
	return p.noise
}

// LogEvidence returns the log marginal likelihood of y with its mean projected out, which
// has n-1 degrees of freedom, as learn.Posterior's has. It leaves out the priors on the
// settings. On landmarks it is a lower bound, and a loose one if they miss more than the noise.
func (p *Process) LogEvidence() float64 {
	if p.empty() {
		return 0
	}
	return p.logEvidence
}

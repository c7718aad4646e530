package kernel

import (
	"math"

	"github.com/rff/rff/internal/project"
)

// These constants come from BenchmarkTimeToError. They decide what a seed draws, so they
// must not change, nor depend on the CPU.
const (
	// A Hadamard map spends as long on a row as a matrix of frequencies does on hadamardCost
	// multiply-adds for each frequency or padded column, and for hadamardSetup more.
	hadamardCost  = 40
	hadamardSetup = 128

	// In n dimensions, D Halton points have about sqrt(n³/(haltonReach D)) times the
	// squared error of orthogonal frequencies.
	haltonReach = 5
	// Past haltonCoordinates, the points gain less than the time to draw them costs.
	haltonCoordinates = 128

	// DenseWeights is the most elements in a matrix of frequencies that a Hadamard map could replace: 256 MiB.
	DenseWeights = 1 << 25
)

// HaltonError estimates the squared error of Halton frequencies over that of orthogonal ones.
func HaltonError(columns, frequencies int) float64 {
	n := float64(columns)
	return math.Sqrt(n * n * n / (haltonReach * float64(frequencies)))
}

// Resolve returns s, or for Auto the scheme that reaches a kernel error soonest with so many
// frequencies. Squared errors fall as 1/D, so that is the least product of time and squared error.
func (k *Kernel) Resolve(s Scheme, frequencies int) Scheme {
	if s != Auto {
		return s
	}
	if !k.BuiltIn() {
		return IID
	}
	haltonServes := k.uniforms <= haltonCoordinates && k.haltonFits(frequencies)
	mixture, isotropic := k.spectrum.isotropic()
	switch {
	case !isotropic && haltonServes:
		return Halton
	case !isotropic:
		return IID
	}

	weights := float64(frequencies) * float64(k.Dim)
	padded := float64(max(frequencies, project.BlockSize(k.Dim)))
	hadamardSpeedup := weights / (hadamardCost * (padded + hadamardSetup))
	haltonError := HaltonError(mixture.axes.numActive(), frequencies)
	switch {
	case weights > DenseWeights && k.Dim > hadamardCost: // a narrower matrix is about as small
		return Hadamard
	case haltonServes && haltonError*max(1, hadamardSpeedup) <= 1:
		return Halton
	case hadamardSpeedup >= 1:
		return Hadamard
	}
	return Orthogonal
}

// Package rff approximates shift-invariant kernels by random Fourier features.
//
// By Bochner's theorem such a kernel is k(x, y) = E cos(w·(x-y)), for
// frequencies w drawn from its spectral distribution. A [FeatureMap] draws D of them and
// maps each row x to features z(x) with z(x)·z(y) ≈ k(x, y), so that a linear
// model on z is a kernel machine whose cost is linear in the number of rows.
//
// Choose a [Kernel] and its length scale ([MedianLengthScale] is a start), choose
// D ([Calibrate] from data, or a [Bound] in advance), call [New], and transform.
//
// Package learn fits models on the features, package tabular fits the records of a CSV
// file, package gp has Gaussian processes, and package mmd tests for drift. Packages
// neural, nystroem, binning, polynomial and chi2 have other kinds of map, and package
// pipeline joins maps.
//
// Throughout, d is the width of the input, D the number of frequencies and F the
// number of output columns.
//
// # Destinations
//
// Functions that produce a matrix or slice take the destination first and return
// it. A nil one is allocated and an empty *mat.Dense is sized. Any other must have
// the exact shape, and must not overlap the input. After an error its contents are
// unspecified.
//
// # Inputs
//
// Any mat.Matrix is accepted, and nothing keeps a reference to it. One that
// implements mat.RowNonZeroDoer, mat.ColNonZeroDoer, mat.NonZeroDoer or mat.Banded
// is read as sparse; its entries may come in any order, which changes no bits, and
// repeats add up. The methods of your own matrices, kernels and Transformers are
// called from one goroutine at a time.
//
// # Errors
//
// Every error wraps one of the sentinels below, or a context's error, and names
// the field, or the row and column counted from 0. Only Eval and Sample, which
// have no error result, panic.
package rff

import (
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
)

// Match these with [errors.Is]. A nil matrix, and a field of the wrong length,
// are both ErrParameter and ErrShape.
var (
	// ErrParameter is a setting out of range, a nil or zero value where one is
	// needed, or a destination that overlaps the input.
	ErrParameter = errs.ErrParameter
	// ErrShape is a matrix or slice of the wrong size, or without rows.
	ErrShape = errs.ErrShape
	// ErrNonFinite is data that is NaN or infinite, or so large that the
	// arithmetic would overflow or its phases be lost in rounding. It is also a
	// value outside a kernel's domain, such as a negative one for package chi2,
	// and a point at which a derivative is infinite.
	ErrNonFinite = errs.ErrNonFinite
	// ErrTooLarge is a size past the limits: d <= 2^24, D <= 2^26, d*D <= 2^30,
	// 2^31 elements in an allocated output, and on 32-bit CPUs 2^30 bytes in any
	// one allocation. A composite kernel may have 2^20 parts, or 2^31/d if that is
	// fewer, with 2^27 scales, weights and frequencies in all; a part counts as
	// often as it is used.
	ErrTooLarge = errs.ErrTooLarge
	// ErrUnsupported is a combination that would be biased, that a theorem does
	// not cover, or that cannot be saved.
	ErrUnsupported = errs.ErrUnsupported
	// ErrFormat is saved data that is damaged, of another type, or from a newer release. It is
	// also a CSV file that is malformed or ambiguous.
	ErrFormat = errs.ErrFormat
)

// Float32 views float32 rows as a mat.Matrix, so that they go wherever a matrix goes.
// It copies nothing: the library widens a block of rows at a time, and computes in
// float64. For float32 features as well, use [FeatureMap.Transform32].
//
// If Stride and Data do not hold the Rows and Cols of x, what reads it returns [ErrShape].
func Float32(x blas32.General) mat.Matrix { return matrix.Float32(x) }

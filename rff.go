// Package rff approximates shift-invariant kernels by random Fourier features.
//
// By Bochner's theorem such a kernel is k(x, y) = E cos(w·(x-y)), for
// frequencies w drawn from its spectral law. A [FeatureMap] draws D of them and
// maps each row x to features z(x) with z(x)·z(y) ≈ k(x, y), so that a linear
// model on z is a kernel machine whose cost is linear in the number of rows.
//
// Choose a [Kernel] and its length scale ([MedianLengthScale] is a start), choose
// D ([Calibrate] from data, or a [Bound] in advance), call [New], and transform.
// Package learn fits models on the features, and package neural has the features
// of a random network.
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
// implements mat.RowNonZeroDoer or mat.NonZeroDoer is read as sparse; its entries
// may be unsorted, and repeats add up. The methods of your own matrices, kernels
// and Transformers are called from one goroutine at a time.
//
// # Errors
//
// Every error wraps one of the sentinels below, or a context's error, and names
// the field, or the row and column counted from 0. Only Eval and Sample, which
// have no error result, panic.
package rff

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/random"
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
	// arithmetic would overflow or its phases be lost in rounding.
	ErrNonFinite = errs.ErrNonFinite
	// ErrTooLarge is a size past the limits: d <= 2^24, D <= 2^26, d*D <= 2^30,
	// 2^31 elements in an allocated output, and on 32-bit CPUs 2^30 bytes in any
	// one allocation.
	ErrTooLarge = errs.ErrTooLarge
	// ErrUnsupported is a combination that would be biased, that a theorem does
	// not cover, or that cannot be saved.
	ErrUnsupported = errs.ErrUnsupported
	// ErrFormat is saved data that is damaged, of another type, or from a newer release.
	ErrFormat = errs.ErrFormat
)

// An Embedding is the way that frequencies become real features.
type Embedding int

const (
	// CosSin has F = 2D: column 2j is cos(w_j·x)/sqrt(D) and column 2j+1 is
	// sin(w_j·x)/sqrt(D). For the same F it is faster than Cos, usually more
	// accurate, and exact on the diagonal.
	CosSin Embedding = iota
	// Cos has F = D: column j is sqrt(2/D) cos(w_j·x + b_j), with b_j uniform on
	// [0, 2π). It is what scikit-learn's RBFSampler computes.
	Cos
)

// A Sampling is the way that frequencies are drawn. [New] refuses, with
// [ErrUnsupported], a scheme that would be biased for the kernel.
type Sampling int

const (
	// IID draws independently. It works for every kernel, and the bounds assume it.
	IID Sampling = iota
	// Orthogonal draws blocks of d mutually orthogonal frequencies, which at
	// typical length scales cuts the squared error to a third for d >= 16. It
	// needs an isotropic kernel: Gaussian, Matern or RationalQuadratic, also under
	// ARD; a Sum or Product of these with proportional length scales; or any
	// built-in kernel when d = 1.
	Orthogonal
	// Halton draws a scrambled low-discrepancy sequence, which is best for d up to
	// about 8. It works for every kernel that is built in throughout.
	Halton
	// Hadamard is Orthogonal with the rotation replaced by fast Walsh-Hadamard
	// transforms: a row takes O(D log d) time, and the map O(D + d) memory. It
	// needs the same kernels, and has a bias under 0.002.
	Hadamard
)

var (
	embeddingNames = []string{CosSin: "CosSin", Cos: "Cos"}
	samplingNames  = []string{IID: "IID", Orthogonal: "Orthogonal", Halton: "Halton", Hadamard: "Hadamard"}
)

func (e Embedding) validate() error {
	if e != CosSin && e != Cos {
		return errs.Parameter("Embedding is %d, but must be CosSin or Cos", e)
	}
	return nil
}

// Config describes a [FeatureMap]. Kernel, InputDim and NumFrequencies are required.
type Config struct {
	Kernel         Kernel
	InputDim       int // d
	NumFrequencies int // D
	Embedding      Embedding
	Sampling       Sampling

	// Seed seeds the PCG generator of golang.org/x/exp/rand; 0 is a seed like
	// any other. A seed gives the same map, to rounding, on every CPU and in
	// every release. Save the map to keep its exact bits.
	Seed uint64
	// Src is drawn from instead of Seed; setting both is an error. Sources of
	// math/rand/v2 and of golang.org/x/exp/rand both fit.
	Src rand.Source
}

// law checks all of cfg but its size and randomness, and resolves its kernel.
func (cfg Config) law() (law, error) {
	if err := cmp.Or(limit.Width(cfg.InputDim), cfg.Embedding.validate()); err != nil {
		return nil, err
	}
	if cfg.Sampling < IID || cfg.Sampling > Hadamard {
		return nil, errs.Parameter("Sampling is %d, but must be one of %v", cfg.Sampling, samplingNames)
	}
	return resolve(cfg.Kernel, cfg.InputDim)
}

// New draws a feature map.
//
// A bad field is [ErrParameter], a size past the limits [ErrTooLarge], a Sampling
// that does not suit the kernel [ErrUnsupported], and a frequency that is not
// finite [ErrNonFinite].
func New(cfg Config) (*FeatureMap, error) { return cfg.draw(context.Background()) }

func (cfg Config) draw(ctx context.Context) (*FeatureMap, error) {
	if err := limit.Map(cfg.InputDim, "NumFrequencies", cfg.NumFrequencies); err != nil {
		return nil, err
	}
	l, err := cfg.law()
	if err != nil {
		return nil, err
	}
	rnd, err := random.New(cfg.Seed, cfg.Src)
	if err != nil {
		return nil, err
	}
	p, err := sampler{cfg, ctx, l, rnd}.draw()
	if err != nil {
		return nil, err
	}
	return newFeatureMap(p, cfg.Embedding, fmt.Sprintf("%s, %s sampling", describe(cfg.Kernel), samplingNames[cfg.Sampling])), nil
}

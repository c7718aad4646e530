package rff

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/random"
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

// A Sampling is the way that frequencies are drawn. Use [SamplingAuto] unless a [Bound]
// chose D. [New] refuses, with [ErrUnsupported], a scheme that would be biased for the kernel.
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
	// Halton draws a scrambled low-discrepancy sequence, which is best for few
	// columns. It works for every kernel that is built in throughout.
	Halton
	// Hadamard is Orthogonal with the rotation replaced by fast Walsh-Hadamard
	// transforms: a row takes O(D log d) time, and the map O(D + d) memory. It
	// needs the same kernels, and has a bias under 0.002 at any distance. Maps
	// saved in format 1 have one of up to 0.16; see CHANGELOG.md.
	Hadamard
	// SamplingAuto is whichever of the others reaches a kernel error soonest for this
	// kernel, d and D, by the rule in docs/kernels.md. It takes every kernel. The map's
	// String names the choice, which is the same on every CPU. It assumes dense rows: for
	// sparse ones with many more columns than D, Orthogonal transforms sooner.
	SamplingAuto
)

// String returns the constant's name.
func (e Embedding) String() string { return errs.ConstantName("Embedding", int(e), "CosSin", "Cos") }

// String returns the constant's name.
func (s Sampling) String() string {
	return errs.ConstantName("Sampling", int(s), kernel.SchemeNames...)
}

// resolve returns s, or the choice of SamplingAuto.
func (s Sampling) resolve(k *kernel.Kernel, frequencies int) Sampling {
	return Sampling(k.Resolve(kernel.Scheme(s), frequencies))
}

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
	// any other. A seed pins a map on one kind of build only: where the compiler
	// fuses multiply-adds, as for arm64 and GOAMD64=v3, about one normal draw in
	// two billion differs, and so do all after it. Save the map, not its seed, to
	// use it elsewhere.
	Seed uint64
	// Src is drawn from instead of Seed; setting both is an error. Sources of
	// math/rand/v2 and of golang.org/x/exp/rand both fit.
	Src rand.Source
}

// compile checks all of cfg but its size and randomness, and returns its kernel.
func (cfg Config) compile() (*kernel.Kernel, error) {
	if err := cmp.Or(limit.Width(cfg.InputDim), cfg.Embedding.validate()); err != nil {
		return nil, err
	}
	if cfg.Sampling < IID || cfg.Sampling > SamplingAuto {
		return nil, errs.Parameter("Sampling is %d, but must be one of %v", cfg.Sampling, kernel.SchemeNames)
	}
	return compile(cfg.Kernel, cfg.InputDim)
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
	k, err := cfg.compile()
	if err != nil {
		return nil, err
	}
	rnd, err := random.New(cfg.Seed, cfg.Src)
	if err != nil {
		return nil, err
	}
	sampling := cfg.Sampling.resolve(k, cfg.NumFrequencies)
	request := kernel.Request{Scheme: kernel.Scheme(sampling), NumFrequencies: cfg.NumFrequencies, Phases: cfg.Embedding == Cos}
	p, err := k.Draw(ctx, request, rnd)
	if err != nil {
		return nil, err
	}
	return newFeatureMap(p, cfg.Embedding, fmt.Sprintf("%s, %s sampling", k, sampling)), nil
}

package wire

import (
	"fmt"

	"github.com/rff/rff"
)

// The Variants that name a way to draw a Fourier map.
const (
	IID     = "IID"
	Auto    = "SamplingAuto"
	AutoCos = "SamplingAuto, Cos"
)

// Fourier draws the map that the Variant names, of Size columns, for the Gaussian kernel of a Scale.
// The worker times it, and the benchmark draws it again to check the result.
func (s Settings) Fourier(dim int, seed uint64) (*rff.FeatureMap, error) {
	cfg := rff.Config{Kernel: rff.Gaussian{LengthScale: s.Scale}, InputDim: dim, NumFrequencies: s.Size / 2, Seed: seed}
	switch s.Variant {
	case IID:
	case Auto:
		cfg.Sampling = rff.SamplingAuto
	case AutoCos:
		cfg.Sampling = rff.SamplingAuto
		cfg.Embedding = rff.Cos
		cfg.NumFrequencies = s.Size
	default:
		return nil, fmt.Errorf("no Fourier map is called %q", s.Variant)
	}
	return rff.New(cfg)
}

package rff

import (
	"slices"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/project"
	"github.com/rff/rff/internal/spectral"
)

// This file makes the FeatureMap and the kernels known to the internal packages,
// which cannot import them.

func init() {
	spectral.Register(spectral.Conversion{Split: split, Join: join})
	maps.Register(maps.Entry[*FeatureMap]{
		Format: envelope.FeatureMap,
		Traits: func(m *FeatureMap) maps.Traits {
			return maps.Traits{Concurrent: true, Bounded: true, Workers: m.f64.Workers}
		},
		Equal: (*FeatureMap).equal,
		Product: func(m *FeatureMap, coef matrix.View, single bool) (maps.Product, error) {
			return project.NewProduct(&m.f64, coef, single)
		},

		FromSparse: func(m *FeatureMap, dst matrix.View, x *matrix.Sparse) error {
			return project.FromSparse(&m.f64, dst, x)
		},
	})
}

// equal compares parameters, so a map equals its copy from FromParams. It never
// forms the frequencies of a Hadamard map, which may be far larger than the map.
func (m *FeatureMap) equal(o *FeatureMap) bool {
	p, q := m.f64.Projection, o.f64.Projection
	if m.embedding != o.embedding || !slices.Equal(p.Bias, q.Bias) {
		return false
	}
	if a, b := p.Structured, q.Structured; a != nil && b != nil {
		return slices.Equal(a.Scales, b.Scales) && slices.Equal(a.Radii, b.Radii) &&
			slices.Equal(a.Signs, b.Signs) && slices.Equal(a.Angles, b.Angles)
	}
	if q.Structured != nil {
		p, q = q, p
	}
	same := true
	p.EachRow(func(j int, w []float64) { same = same && slices.Equal(w, q.Dense.Row(j)) })
	return same
}

// split returns the root of a kernel's tree, and its parts. It goes by exact type,
// since a user's type that embeds a built-in one may override its methods.
func split(k spectral.Kernel) (root spectral.Tree, parts []spectral.Kernel) {
	if errs.NotNil("Kernel", k) != nil {
		return spectral.Tree{User: k}, nil
	}
	switch v := k.(type) {
	case Gaussian, Laplacian, Cauchy, Matern, RationalQuadratic, Periodic, Cosine,
		*Gaussian, *Laplacian, *Cauchy, *Matern, *RationalQuadratic, *Periodic, *Cosine:
		return *v.(interface{ tree() *spectral.Tree }).tree(), nil
	case *ARD:
		return split(*v)
	case *Sum:
		return split(*v)
	case *Product:
		return split(*v)
	case ARD:
		return spectral.Tree{Kind: spectral.ARD, Values: v.LengthScales}, []spectral.Kernel{v.Kernel}
	case Sum:
		return spectral.Tree{Kind: spectral.Sum, Values: v.Weights}, convertKernels[spectral.Kernel](v.Kernels)
	case Product:
		return spectral.Tree{Kind: spectral.Product}, convertKernels[spectral.Kernel](v.Kernels)
	case Momenter:
		return spectral.Tree{User: k, UserMoments: func(dim int) (spectral.Moments, error) {
			m, err := v.Moments(dim)
			return spectral.Moments(m), err
		}}, nil
	}
	return spectral.Tree{User: k}, nil
}

// join is the inverse of split, for a built-in kernel.
func join(t spectral.Tree, parts []spectral.Kernel) spectral.Kernel {
	switch t.Kind {
	case spectral.Gaussian:
		return Gaussian{t.LengthScale}
	case spectral.Laplacian:
		return Laplacian{t.LengthScale}
	case spectral.Cauchy:
		return Cauchy{t.LengthScale}
	case spectral.Matern:
		return Matern{t.Shape, t.LengthScale}
	case spectral.RationalQuadratic:
		return RationalQuadratic{t.Shape, t.LengthScale}
	case spectral.Periodic:
		return Periodic{t.Shape, t.LengthScale}
	case spectral.Cosine:
		return Cosine{t.Values}
	case spectral.ARD:
		return ARD{parts[0], t.Values}
	case spectral.Sum:
		return Sum{convertKernels[Kernel](parts), t.Values}
	}
	return Product{convertKernels[Kernel](parts)}
}

// convertKernels converts between Kernel and spectral.Kernel, which have the same methods.
func convertKernels[To, From Kernel](from []From) []To {
	to := make([]To, len(from))
	for i, k := range from {
		to[i], _ = any(k).(To) // nil stays nil
	}
	return to
}

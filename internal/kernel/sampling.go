package kernel

import (
	"context"
	"encoding/binary"
	"math"
	"math/rand/v2"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/project"
	"github.com/rff/rff/internal/random"
)

// A Scheme is an rff.Sampling.
type Scheme int

// The schemes; package rff documents them.
const (
	IID Scheme = iota
	Orthogonal
	Halton
	Hadamard
	Auto // which [Kernel.Resolve] replaces by one of the others
)

// SchemeNames are the names of the schemes' constants.
var SchemeNames = []string{IID: "IID", Orthogonal: "Orthogonal", Halton: "Halton", Hadamard: "Hadamard", Auto: "SamplingAuto"}

// A Request describes the parameters of one map. Its sizes are within the limits.
type Request struct {
	Scheme         Scheme // not Auto
	NumFrequencies int
	Phases         bool // whether each frequency has a uniform offset
}

// Draw returns the frequencies and phases that r asks for, of a shift-invariant kernel.
// A scheme that would be biased for it is ErrUnsupported.
func (k *Kernel) Draw(ctx context.Context, r Request, rnd *rand.Rand) (*project.Projection, error) {
	return sampler{r, k, ctx, rnd}.draw()
}

// A sampler draws the parameters of one map. The order of its draws defines
// what a Seed means, and must not change.
type sampler struct {
	Request
	kernel *Kernel
	ctx    context.Context
	rnd    *rand.Rand
}

func (s sampler) draw() (*project.Projection, error) {
	if s.Scheme == IID {
		return s.iid()
	}
	if !s.kernel.BuiltIn() {
		return nil, errs.Unsupported("%s sampling needs built-in kernels throughout, not %s; use SamplingAuto or IID",
			SchemeNames[s.Scheme], s.kernel)
	}
	if s.Scheme == Halton {
		return s.halton()
	}
	mixture, isotropic := s.kernel.spectrum.isotropic()
	switch {
	case isotropic && s.Scheme == Orthogonal:
		return s.orthogonal(mixture)
	case isotropic:
		return s.hadamard(mixture)
	case s.kernel.Dim == 1: // every kernel is isotropic, and every block is one frequency
		return s.iid()
	}
	return nil, errs.Unsupported("%s sampling would be biased for %s, which is not isotropic; use SamplingAuto, Halton or IID",
		SchemeNames[s.Scheme], s.kernel)
}

// angles returns n angles in [0, 2π), from a uniform for each.
func angles(n int, uniform func(j int) float64) []float64 {
	b := make([]float64, n)
	for j := range b {
		b[j] = 2 * math.Pi * uniform(j)
	}
	return b
}

func (s sampler) uniform(int) float64 { return random.Open(s.rnd) }

// phases returns the offsets of the Cos embedding, or nil.
func (s sampler) phases(uniform func(j int) float64) []float64 {
	if !s.Phases {
		return nil
	}
	return angles(s.NumFrequencies, uniform)
}

// dense makes the projection. It checks the frequencies, which a user's Sample or
// a tiny length scale can make infinite.
func (s sampler) dense(w matrix.View, phases []float64) (*project.Projection, error) {
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	if err := matrix.Finite("frequencies", 0, w); err != nil {
		return nil, errNonFiniteDraw()
	}
	return project.Angular(w, phases), nil
}

func errNonFiniteDraw() error {
	return errs.NonFinite("the Kernel drew a frequency that is not finite; check its length scales, or its Sample")
}

func (s sampler) iid() (*project.Projection, error) {
	w := matrix.New(s.NumFrequencies, s.kernel.Dim)
	v := &variates{rnd: s.rnd}
	for j := range w.Rows {
		if err := s.ctx.Err(); err != nil {
			return nil, err
		}
		s.kernel.spectrum.draw(w.Row(j), v)
	}
	return s.dense(w, s.phases(s.uniform))
}

// radius draws the length of a frequency in n dimensions, before the axes scale it.
func (s sampler) radius(m scaleMixture, n int) float64 {
	return m.scale(&variates{rnd: s.rnd}) * random.Chi(s.rnd, n)
}

// orthogonal draws orthogonal random features (Yu et al., 2016): blocks of Haar
// directions, each with a radius of its own. It factors only
// the rows that it keeps, in the columns that are not ignored.
func (s sampler) orthogonal(m scaleMixture) (*project.Projection, error) {
	w := matrix.New(s.NumFrequencies, s.kernel.Dim)
	n := m.axes.numActive()
	if n == 0 { // the kernel is constant
		return s.dense(w, s.phases(s.uniform))
	}
	var buf []float64
	for first := 0; first < w.Rows; first += n {
		if err := s.ctx.Err(); err != nil {
			return nil, err
		}
		block := matrix.Reuse(&buf, min(n, w.Rows-first), n)
		for i := range block.Data {
			block.Data[i] = s.rnd.NormFloat64()
		}
		linalg.Engine{Ctx: s.ctx}.Orthonormalise(block)
		for j := range block.Rows {
			radius := s.radius(m, n)
			direction := block.Row(j)
			for i, scale := range m.axes.active {
				w.Row(first + j)[i] = radius * direction[0] * scale
				direction = direction[1:]
			}
		}
	}
	return s.dense(w, s.phases(s.uniform))
}

// hadamard draws structured orthogonal features (Yu et al., 2016), with two changes
// that each remove a bias: every direction has a radius of its own, and a layer of
// random rotations takes the directions off their lattice.
func (s sampler) hadamard(m scaleMixture) (*project.Projection, error) {
	h := &project.Structured{
		Scales: make([]float64, s.kernel.Dim),
		Radii:  make([]float64, s.NumFrequencies),
		Signs:  make([]byte, project.SignBytes(s.kernel.Dim, s.NumFrequencies)),
	}
	for i, scale := range m.axes.active {
		h.Scales[i] = scale
	}
	for i := 0; i < len(h.Signs); i += 8 {
		binary.LittleEndian.PutUint64(h.Signs[i:], s.rnd.Uint64())
	}
	for j := range h.Radii {
		if err := s.ctx.Err(); err != nil {
			return nil, err
		}
		h.Radii[j] = s.radius(m, project.BlockSize(s.kernel.Dim))
	}
	if !h.Valid() {
		return nil, errNonFiniteDraw()
	}
	phases := s.phases(s.uniform)
	h.Angles = angles(project.NumAngles(s.kernel.Dim, s.NumFrequencies), s.uniform)
	return project.AngularStructured(h, phases), nil
}

// haltonFits reports whether the points of so many frequencies, each with a phase, are within the limits.
func (k *Kernel) haltonFits(frequencies int) bool {
	return limit.Fits(frequencies, k.uniforms+1, 8, 4*limit.Weights)
}

// halton draws quasi-Monte Carlo features (Yang et al., 2014). It inverts one point
// for each frequency, whose last coordinate is the phase.
func (s sampler) halton() (*project.Projection, error) {
	n := s.kernel.uniforms
	if !s.kernel.haltonFits(s.NumFrequencies) {
		return nil, errs.TooLarge("Halton needs %d coordinates for each of %d frequencies; use IID", n, s.NumFrequencies)
	}
	points := random.Halton(s.ctx, s.rnd, s.NumFrequencies, n+1)
	w := matrix.New(s.NumFrequencies, s.kernel.Dim)
	v := new(variates)
	for j := range w.Rows {
		if err := s.ctx.Err(); err != nil {
			return nil, err
		}
		v.point = points[j*(n+1):][:n]
		s.kernel.spectrum.draw(w.Row(j), v)
	}
	return s.dense(w, s.phases(func(j int) float64 { return points[j*(n+1)+n] }))
}

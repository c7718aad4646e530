package kernel_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/gp"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/nystroem"
	"github.com/rff/rff/pipeline"
)

// wideKernels have about n parts on n columns, and so take about n values to save.
func wideKernels(n int) map[string]rff.Kernel {
	parts, scales := make([]rff.Kernel, n), make([]float64, n)
	for i := range n {
		l := float64(n*n + i)
		parts[i] = []rff.Kernel{
			rff.Gaussian{LengthScale: l}, rff.Laplacian{LengthScale: l}, rff.Cauchy{LengthScale: l},
			rff.Matern{Nu: 1.5, LengthScale: l}, rff.RationalQuadratic{Alpha: 2, LengthScale: l}, rff.Periodic{Period: l, LengthScale: 1},
		}[i%6]
		scales[i] = 1 + float64(i)/float64(n)
	}
	var products []rff.Kernel
	for factors := range slices.Chunk(parts, 10) {
		products = append(products, rff.Product{Kernels: factors})
	}
	ard := func(k rff.Kernel) rff.Kernel { return rff.ARD{Kernel: k, LengthScales: scales} }
	return map[string]rff.Kernel{
		"Sum":     rff.Sum{Kernels: parts},
		"Product": rff.Product{Kernels: parts},
		"nested":  ard(rff.Product{Kernels: []rff.Kernel{ard(rff.Sum{Kernels: products}), parts[0]}}),
	}
}

func TestLoadingAndUseTakeMemoryInProportionToTheFile(t *testing.T) {
	kit.SkipUnderRace(t)
	if testing.Short() {
		t.Skip("each use takes a million differences")
	}
	const n = 1000
	x := kit.Normal(1, 2, n)
	row := kit.Dense(x.RawRowView(0))
	// The fixed rows are padded to a SIMD tile, which is up to 64 times the size of one. A
	// scale for each part and column would be 250 times the file.
	check := func(what string, data []byte, use func()) {
		if bytes := kit.Allocated(use); bytes > 80*uint64(len(data)) {
			t.Errorf("%s: a file of %d bytes took %d", what, len(data), bytes)
		}
	}
	for name, k := range wideKernels(n) {
		m := kit.Must(nystroem.FromLandmarks(k, row))
		data := kit.Must(m.MarshalBinary())
		var z *mat.Dense
		check(name+" in a Nystroem map", data, func() {
			loaded := kit.Must(kit.Load[nystroem.Map](data))
			z = kit.Must(loaded.Transform(nil, x))
			kit.Must(loaded.Jacobian(nil, x.RawRowView(1)))
		})
		kit.Near(t, name, z.At(1, 0), k.Eval(x.RawRowView(0), x.RawRowView(1)), 1e-12)

		fourier := kit.Must(rff.New(rff.Config{Kernel: k, InputDim: n, NumFrequencies: 1}))
		data = kit.Must(kit.Must(pipeline.Concat([]rff.Transformer{m, fourier}, nil)).MarshalBinary())
		check(name+" in a pipeline", data, func() { kit.Must(kit.Must(pipeline.Load(data)).Transform(nil, x)) })

		p := kit.Must(gp.Fit(t.Context(), x, []float64{0, 1}, gp.Options{Kernel: k, FixKernel: true, SignalVariance: 1, NoiseVariance: 1}))
		data = kit.Must(p.MarshalBinary())
		check(name+" in a process", data, func() {
			loaded := kit.Must(kit.Load[gp.Process](data))
			kit.Must(loaded.Variance(nil, row))
			kit.Must(loaded.Draw(2, rand.NewPCG(1, 1)))
		})
	}
}

func TestManySharpPeriodicKernelsAreDrawnInLittleMemory(t *testing.T) {
	parts := make([]rff.Kernel, 400) // whose tables would take 600 MB
	for i := range parts {
		parts[i] = rff.Periodic{Period: 1, LengthScale: 1e-4 + float64(i)*1e-8}
	}
	cfg := rff.Config{Kernel: rff.Product{Kernels: parts}, InputDim: 1, NumFrequencies: 10}
	if bytes := kit.Allocated(func() { kit.Must(rff.New(cfg)) }); bytes > 40<<20 {
		t.Errorf("a draw allocated %d bytes", bytes)
	}
}

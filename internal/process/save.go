package process

import (
	"cmp"
	"context"
	"math"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/landmark"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

// The forms. Their numbers are part of the file format.
const (
	exactForm = iota
	sparseForm
)

// Save writes all that is needed to predict, and to go on extending.
func (p *Process) Save(w *envelope.Writer) error {
	w.Floats(p.Signal, p.Noise)
	w.Int(int64(p.MaxLandmarks))
	w.Int(int64(p.Seed))
	return p.form.save(w, p.Kernel)
}

func (f *exact) save(w *envelope.Writer, k *kernel.Kernel) error {
	w.Int(exactForm)
	if err := k.Save(w); err != nil {
		return err
	}
	w.Int(int64(f.x.Rows))
	w.Floats(f.x.Data...)
	w.Floats(f.y...)
	for i := range f.x.Rows {
		w.Floats(f.factor.Row(i)[:i+1]...)
	}
	return nil
}

func (f *sparse) save(w *envelope.Writer, _ *kernel.Kernel) error {
	w.Int(sparseForm)
	if err := f.basis.Save(w); err != nil {
		return err
	}
	s := f.statistics
	w.Int(s.Rows)
	w.Floats(s.Origin...)
	w.Floats(s.Offset...)
	w.Floats(s.Squares...)
	for i := range s.Cross.Rows {
		w.Floats(s.Cross.Row(i)[:min(i+1, s.Features)]...)
	}
	return nil
}

// Load undoes Save. It records any fault in r.
func Load(r *envelope.Reader) *Process {
	var s Settings
	s.Signal = r.Float()
	s.Noise = r.Float()
	r.Check(s.CheckVariances())
	s.MaxLandmarks = r.Int("MaxLandmarks", 1, landmark.MaxLandmarks+1)
	s.Seed = uint64(r.Int64())
	load := loadExact
	if r.Int("the form", exactForm, sparseForm) == sparseForm {
		load = loadSparse
	}
	p, err := load(r, s)
	r.Check(err)
	return p
}

// CheckVariances requires that both are positive, and that their ratio is finite.
func (s Settings) CheckVariances() error {
	return cmp.Or(errs.Positive("SignalVariance", s.Signal), errs.Positive("NoiseVariance", s.Noise),
		errs.Positive("NoiseVariance/SignalVariance", s.ratio()))
}

// checkKernel reports whether the reader has had no fault.
func checkKernel(r *envelope.Reader, k *kernel.Kernel) bool {
	r.Require(!r.OK() || k.Unit(), "the kernel is not shift-invariant")
	return r.OK()
}

func loadExact(r *envelope.Reader, s Settings) (*Process, error) {
	s.Kernel = kernel.Load(r)
	n := r.Int("the number of rows", 1, min(s.MaxLandmarks, landmark.MaxLandmarks))
	if !checkKernel(r, s.Kernel) {
		return nil, nil
	}
	r.Check(landmark.CheckSize("the file", n, s.Kernel.Dim))
	x, y := r.Floats(n, s.Kernel.Dim), r.Floats(1, n)
	if !r.Has(n*(n+1)/2, 1) {
		return nil, nil
	}
	factor := matrix.New(n, n)
	for i := range n {
		r.FloatsTo(factor.Row(i)[:i+1])
		r.Require(factor.Row(i)[i] > 0, "the factor's diagonal is not positive")
	}
	if !r.OK() {
		return nil, nil
	}
	return newExact(s, matrix.Shaped(n, s.Kernel.Dim, x), y, factor)
}

func loadSparse(r *envelope.Reader, s Settings) (*Process, error) {
	basis := landmark.Load(r)
	rows, size := r.Int64(), basis.Size()
	r.Require(rows > int64(s.MaxLandmarks) && rows <= math.MaxInt64/2 && size <= s.MaxLandmarks, "the number of rows or landmarks is out of range")
	if !r.Has(size*(size+1)/2, 1) || !checkKernel(r, basis.Kernel) {
		return nil, nil
	}
	r.Require(basis.Factored(), "the landmarks have no factor")
	statistics := design.NewStatistics(size, 1)
	statistics.Rows, statistics.Weight = rows, float64(rows)
	r.FloatsTo(statistics.Origin)
	r.FloatsTo(statistics.Offset)
	r.FloatsTo(statistics.Squares)
	for i := range statistics.Cross.Rows {
		r.FloatsTo(statistics.Cross.Row(i)[:min(i+1, size)])
	}
	if !r.OK() {
		return nil, nil
	}
	s.Kernel = basis.Kernel
	return newSparse(linalg.Engine{Ctx: context.Background()}, s, basis, statistics)
}

package gp

import (
	"context"
	"math"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/envelope"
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

// MarshalBinary saves the process, which every later release loads, and which can then be
// extended. An exact one holds its rows and targets. A kernel of your own is rff.ErrUnsupported.
func (p *Process) MarshalBinary() ([]byte, error) {
	if p.empty() {
		return nil, errEmpty()
	}
	w := envelope.NewWriter(envelope.Process)
	w.Floats(p.signal, p.noise)
	w.Int(int64(p.maxLandmarks))
	w.Int(int64(p.seed))
	if err := p.form.save(w, p.kernel); err != nil {
		return nil, err
	}
	return w.Finish(), nil
}

// UnmarshalBinary loads a saved process into p, which must be a zero value
// (rff.ErrParameter). Data that is damaged, of another type or from a newer release
// is rff.ErrFormat.
func (p *Process) UnmarshalBinary(data []byte) error {
	r := envelope.Open(data, envelope.Process, p != nil && p.empty())
	loaded := load(r)
	if err := r.Close(); err != nil {
		return err
	}
	*p = *loaded
	return nil
}

func (f *exact) save(w *envelope.Writer, k *kernel.Kernel) error {
	w.Int(exactForm)
	if err := k.Save(w); err != nil {
		return err
	}
	w.Int(int64(f.x.Rows))
	w.Floats(f.x.Data...)
	w.Floats(f.y...)
	design.SaveLower(w, f.factor.Slice(0, f.x.Rows, 0, f.x.Rows))
	return nil
}

func (f *sparse) save(w *envelope.Writer, _ *kernel.Kernel) error {
	w.Int(sparseForm)
	if err := f.basis.Save(w); err != nil {
		return err
	}
	f.statistics.Save(w)
	return nil
}

// load undoes MarshalBinary. It records any fault in r.
func load(r *envelope.Reader) *Process {
	var s settings
	s.signal = r.Float()
	s.noise = r.Float()
	r.Check(s.checkVariances())
	s.maxLandmarks = r.Int("MaxLandmarks", 1, landmark.MaxLandmarks+1)
	s.seed = uint64(r.Int64())
	loadForm := loadExact
	if r.Int("the form", exactForm, sparseForm) == sparseForm {
		loadForm = loadSparse
	}
	p, err := loadForm(r, s)
	r.Check(err)
	return p
}

// checkKernel reports whether the reader has had no fault.
func checkKernel(r *envelope.Reader, k *kernel.Kernel) bool {
	r.Require(!r.OK() || k.Unit(), "the kernel is not shift-invariant")
	return r.OK()
}

func loadExact(r *envelope.Reader, s settings) (*Process, error) {
	s.kernel = kernel.Load(r)
	n := r.Int("the number of rows", 1, min(s.maxLandmarks, landmark.MaxLandmarks))
	if !checkKernel(r, s.kernel) {
		return nil, nil
	}
	r.Check(landmark.CheckSize("the file", n, s.kernel.Dim))
	x, y := r.Floats(n, s.kernel.Dim), r.Floats(1, n)
	factor := design.LoadFactor(r, n)
	if !r.OK() {
		return nil, nil
	}
	return newExact(s, matrix.Shaped(n, s.kernel.Dim, x), y, factor)
}

func loadSparse(r *envelope.Reader, s settings) (*Process, error) {
	basis := landmark.Load(r)
	size := basis.Size()
	statistics := design.LoadStatistics(r, size, 1)
	rows := statistics.Rows
	r.Require(rows > int64(s.maxLandmarks) && rows <= math.MaxInt64/2 && size <= s.maxLandmarks, "the number of rows or landmarks is out of range")
	if !r.OK() || !checkKernel(r, basis.Kernel) {
		return nil, nil
	}
	r.Require(basis.Factored(), "the landmarks have no factor")
	if !r.OK() {
		return nil, nil
	}
	s.kernel = basis.Kernel
	return newSparse(linalg.Engine{Ctx: context.Background()}, s, basis, statistics)
}

package kernel

import (
	"math"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/spectral"
)

// networkKind stands for a Network where a spectral.Kind would. It is part of the file format.
const networkKind = 100

// Save writes the width and the kernel. One with a user's code in it is ErrUnsupported.
func (k *Kernel) Save(w *envelope.Writer) error {
	if !k.BuiltIn() {
		return errs.Unsupported("the kernel %v cannot be saved; only the library's own kernels can, without a Func", k)
	}
	w.Int(int64(k.Dim))
	if k.network != nil {
		w.Int(networkKind)
		k.network.Save(w)
		return nil
	}
	saveTree(w, k.Tree)
	return nil
}

func hasShape(kind spectral.Kind) bool {
	return kind == spectral.Matern || kind == spectral.RationalQuadratic || kind == spectral.Periodic
}

func saveTree(w *envelope.Writer, t spectral.Tree) {
	w.Int(int64(t.Kind))
	switch t.Kind {
	case spectral.ARD:
		for _, scale := range t.Values {
			if math.IsInf(scale, 1) { // files hold only finite values
				scale = 0
			}
			w.Floats(scale)
		}
	case spectral.Sum:
		w.Int(int64(len(t.Parts)))
		w.Int(int64(len(t.Values)))
		w.Floats(t.Values...)
	case spectral.Product:
		w.Int(int64(len(t.Parts)))
	case spectral.Cosine:
		w.Floats(t.Values...)
	default:
		if w.Floats(t.LengthScale); hasShape(t.Kind) {
			w.Floats(t.Shape)
		}
	}
	for _, part := range t.Parts {
		saveTree(w, part)
	}
}

// Load undoes Save. It returns nil after a fault, which it records in r.
func Load(r *envelope.Reader) *Kernel {
	var (
		k   *Kernel
		err error
	)
	dim := r.Int("InputDim", 1, limit.InputDim)
	// A kernel is followed by at least one row, which bounds what a false width can allocate.
	r.Has(1, dim)
	if kind := r.Int64(); kind == networkKind && networks.Load != nil {
		if network := networks.Load(r, dim); r.OK() {
			k, err = New(network, dim)
		}
	} else if t := loadTree(r, kind, dim, 0); r.OK() {
		k, err = FromTree(t, dim)
	}
	if r.Check(err); !r.OK() {
		return nil
	}
	return k
}

// loadTree allocates for a part only once its bytes have been read.
func loadTree(r *envelope.Reader, kind int64, dim, depth int) spectral.Tree {
	r.Require(kind >= int64(spectral.Gaussian) && kind <= int64(spectral.Product), "the kind of a kernel is out of range")
	if r.Require(depth <= limit.KernelDepth, "kernels are nested too deep"); !r.OK() {
		return spectral.Tree{}
	}
	t, parts := spectral.Tree{Kind: spectral.Kind(kind)}, 0
	switch t.Kind {
	case spectral.ARD:
		t.Values, parts = r.Floats(1, dim), 1
		for i, scale := range t.Values {
			if math.Float64bits(scale) == 0 {
				t.Values[i] = math.Inf(1)
			}
		}
	case spectral.Sum:
		parts = r.Int("the number of a Sum's parts", 1, limit.KernelParts)
		if weights := r.Int("the number of a Sum's weights", 0, parts); weights > 0 {
			t.Values = r.Floats(1, weights)
		}
	case spectral.Product:
		parts = r.Int("the number of a Product's parts", 1, limit.KernelParts)
	case spectral.Cosine:
		t.Values = r.Floats(1, dim)
	default:
		if t.LengthScale = r.Float(); hasShape(t.Kind) {
			t.Shape = r.Float()
		}
	}
	for len(t.Parts) < parts && r.OK() {
		t.Parts = append(t.Parts, loadTree(r, r.Int64(), dim, depth+1))
	}
	return t
}

package kernel

import (
	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
)

// Save writes the width and the kernel. One with a user's code in it is ErrUnsupported,
// even in a part of weight 0.
func (k *Kernel) Save(w *envelope.Writer) error {
	if !k.BuiltIn() || !k.Tree.BuiltIn() {
		return errs.Unsupported("the kernel %v cannot be saved; only the library's own kernels can, without a Func", k)
	}
	w.Int(int64(k.Dim))
	if e, ok := k.function.(*extension); ok {
		w.Int(e.entry.Number)
		e.Save(w)
		return nil
	}
	saveTree(w, k.Tree)
	return nil
}

func saveTree(w *envelope.Writer, t Tree) {
	w.Int(t.Kind.number)
	t.Kind.fields.save(w, t)
	for _, part := range t.Parts {
		saveTree(w, part)
	}
}

// Load undoes Save. It returns nil after a fault, which it records in r.
func Load(r *envelope.Reader) *Kernel {
	k, err := load(r)
	r.Check(err)
	if !r.OK() {
		return nil
	}
	return k
}

// load returns nothing after a fault that r has recorded.
func load(r *envelope.Reader) (*Kernel, error) {
	dim := r.Int("InputDim", 1, limit.InputDim)
	// A kernel is followed by at least one row, which bounds what a false width can allocate.
	r.Has(1, dim)
	number := r.Int64()
	if entry := entries[number]; entry != nil {
		k := entry.Load(r, dim)
		if !r.OK() {
			return nil, nil
		}
		return New(k, dim)
	}
	t := loadTree(r, number, dim, 0)
	if !r.OK() {
		return nil, nil
	}
	return FromTree(t, dim)
}

// loadTree allocates for a part only once its bytes have been read.
func loadTree(r *envelope.Reader, number int64, dim, depth int) Tree {
	t := Tree{Kind: kindByNumber[number]}
	r.Require(t.Kind != nil, "the kind of a kernel is out of range")
	r.Require(depth <= limit.KernelDepth, "kernels are nested too deep")
	if !r.OK() {
		return Tree{}
	}
	for range t.Kind.fields.load(r, &t, dim) {
		part := loadTree(r, r.Int64(), dim, depth+1)
		if !r.OK() {
			return Tree{}
		}
		t.Parts = append(t.Parts, part)
	}
	return t
}

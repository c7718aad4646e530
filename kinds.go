package rff

import (
	"fmt"
	"reflect"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/kernel"
)

// builtIns is the table of kinds of kernel.
var builtIns = []builtIn{
	Gaussian{},
	Laplacian{},
	Cauchy{},
	Matern{},
	RationalQuadratic{},
	Periodic{},
	Cosine{},
	ARD{},
	Sum{},
	Product{},
}

// A builtIn is a kernel type of this package.
type builtIn interface {
	Kernel
	// tree describes the kernel, but for its parts.
	tree() kernel.Tree
	// fromTree is the inverse of tree. It ignores its receiver.
	fromTree(t kernel.Tree, parts []Kernel) Kernel
}

// A composite is a builtIn that is made of other kernels.
type composite interface{ parts() []Kernel }

var builtInByKind = map[*kernel.Kind]builtIn{}

func init() {
	types := kernel.Types{Split: split, Join: join}
	for _, k := range builtIns {
		kind := k.tree().Kind
		builtInByKind[kind] = k
		types.Kinds = append(types.Kinds, kind)
	}
	kernel.RegisterTypes(types)
}

// split returns the root of a kernel's tree, and its parts.
func split(k kernel.ShiftInvariant) (root kernel.Tree, parts []kernel.ShiftInvariant) {
	if errs.NotNil("Kernel", k) != nil || !declaredHere(k) {
		return userTree(k), nil
	}
	own, ok := k.(builtIn)
	if ok {
		root = own.tree()
	}
	if builtInByKind[root.Kind] == nil {
		panic(fmt.Sprintf("rff: %T is missing from the table of kinds", k))
	}
	if c, ok := k.(composite); ok {
		parts = convertKernels[kernel.ShiftInvariant](c.parts())
	}
	return root, parts
}

var packagePath = reflect.TypeFor[Gaussian]().PkgPath()

// declaredHere is false for a user's type that embeds a built-in one, and so may override its methods.
func declaredHere(k Kernel) bool {
	t := reflect.TypeOf(k)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.PkgPath() == packagePath
}

func userTree(k Kernel) kernel.Tree {
	t := kernel.Tree{Kind: kernel.User, User: k}
	if momenter, ok := k.(Momenter); ok {
		t.UserMoments = func(dim int) (kernel.Moments, error) {
			m, err := momenter.Moments(dim)
			return kernel.Moments(m), err
		}
	}
	return t
}

// join is the inverse of split, for a built-in kernel.
func join(t kernel.Tree, parts []kernel.ShiftInvariant) kernel.ShiftInvariant {
	return builtInByKind[t.Kind].fromTree(t, convertKernels[Kernel](parts))
}

// convertKernels converts between Kernel and kernel.ShiftInvariant, which have the same methods.
func convertKernels[To, From Kernel](from []From) []To {
	to := make([]To, len(from))
	for i, k := range from {
		to[i], _ = any(k).(To) // nil stays nil
	}
	return to
}

// Package maps is the table of the library's kinds of map, as package image has
// one of formats. A kind joins it by calling Register from an init function, and
// learners and pipelines reach any map through a Handle, so none of them names a kind.
//
// An entry is found by exact type, not by an optional interface: a user's type that
// embeds one of our maps and overrides Transform must not inherit our fast paths or
// our saving. Any type that is not in the table gets only its Transform.
package maps

import (
	"encoding"
	"fmt"
	"reflect"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/matrix"
)

// Map is rff.Transformer.
type Map interface {
	InputDim() int
	OutputDim() int
	Transform(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error)
}

// methods are what every map of the library has, but for WithWorkers.
type methods interface {
	Map
	TransformRow(dst, x []float64) ([]float64, error)
	fmt.Stringer
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// Pointer is a pointer to a map of the library.
type Pointer[M any] interface {
	*M
	methods
	WithWorkers(n int) *M
}

// Traits say how far a map can be trusted, and which form its features have.
// A map that is not in the table has none.
type Traits struct {
	// Concurrent maps may be called from several goroutines at once. One that holds
	// a user's Transformer or kernel may not.
	Concurrent bool
	// Bounded maps give only finite features that are far too small to overflow
	// when squared, so that nobody need check them.
	Bounded bool
	// Sparse maps give mostly zeros, and have an Entry.SparseRow.
	Sparse bool
	// Workers is the map's own setting, which a model on it follows.
	Workers int
}

// An Entry is what a kind of map offers beyond its methods. Only Format and Traits are required.
type Entry[P any] struct {
	Format envelope.Kind
	Traits func(m P) Traits

	// Equal reports whether two maps give the same features. Without it they must
	// save to the same bytes.
	Equal func(a, b P) bool

	// SparseRow checks the row x, and appends its nonzero features to dst in the
	// order of their columns. It allocates nothing while dst has room.
	SparseRow func(m P, dst []matrix.Entry, x []float64) ([]matrix.Entry, error)

	// FromSparse is Transform for rows that are sorted and without repeats, in time that
	// follows their nonzeros. It runs on the calling goroutine, and allocates nothing.
	FromSparse func(m P, dst matrix.View, x *matrix.Sparse) error

	// Product returns a quicker way to multiply by coef, which is outputs x F and may
	// be kept, than to store the features; or nil, and no error, if m has none. With
	// single it computes in float32.
	Product func(m P, coef matrix.View, single bool) (Product, error)
}

// A Product multiplies the features of rows by fixed coefficients.
type Product interface {
	// Apply checks the rows of x as the map's Transform does, and sets row i of dst
	// to coef z(x_i). It runs on the calling goroutine, allocates nothing once warm, and
	// is as safe for concurrent use as its map.
	//
	// A row's bits depend on that row alone, as far as its features' do, with one exception: past
	// dotOutputs (16), a product that stores the features adds in another order for a lone row.
	Apply(dst, x matrix.View) error
}

// A kind is an Entry without its type.
type kind struct {
	Entry[Map]
	zero        func() methods
	withWorkers func(m Map, n int) Map
}

var (
	byType   = map[reflect.Type]*kind{}
	byFormat = map[envelope.Kind]*kind{}
)

// Register adds a kind of map to the table.
func Register[M any, P Pointer[M]](e Entry[P]) {
	k := &kind{
		zero:        func() methods { return P(new(M)) },
		withWorkers: func(m Map, n int) Map { return P(m.(P).WithWorkers(n)) },
	}
	k.Format = e.Format
	k.Traits = func(m Map) Traits { return e.Traits(m.(P)) }
	if e.Equal != nil {
		k.Equal = func(a, b Map) bool { return e.Equal(a.(P), b.(P)) }
	}
	if e.SparseRow != nil {
		k.SparseRow = func(m Map, dst []matrix.Entry, x []float64) ([]matrix.Entry, error) {
			return e.SparseRow(m.(P), dst, x)
		}
	}
	if e.FromSparse != nil {
		k.FromSparse = func(m Map, dst matrix.View, x *matrix.Sparse) error { return e.FromSparse(m.(P), dst, x) }
	}
	if e.Product != nil {
		k.Product = func(m Map, coef matrix.View, single bool) (Product, error) { return e.Product(m.(P), coef, single) }
	}
	byType[reflect.TypeFor[P]()] = k
	byFormat[e.Format] = k
}

// kindOf returns nil for a user's type.
func kindOf(m Map) *kind { return byType[reflect.TypeOf(m)] }

// Check refuses a nil or zero-value map, and one past the limits.
func Check(m Map) error {
	if err := errs.NotNil("the map", m); err != nil {
		return err
	}
	if m.InputDim() < 1 || m.OutputDim() < 1 {
		return errs.Parameter("the map has %d inputs and %d outputs; make it with its package's New", m.InputDim(), m.OutputDim())
	}
	if m.OutputDim() > 2*limit.Frequencies {
		return errs.TooLarge("the map has %d outputs; the limit is %d", m.OutputDim(), 2*limit.Frequencies)
	}
	return limit.Width(m.InputDim())
}

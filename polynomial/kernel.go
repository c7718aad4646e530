package polynomial

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/kernel"
)

// Kernel is k(x, y) = (Gamma x·y + Coef0)^Degree. It is an rff.Evaluator, so it serves
// rff.Gram, rff.Audit and package nystroem, whose map can then be saved. To those, a row
// whose k(x, x) overflows is rff.ErrNonFinite.
type Kernel struct {
	// Degree is from 1 to 32.
	Degree int
	// Gamma and Coef0 are not negative, and a Gamma of 0 means 1. With a Coef0 of 0 the kernel
	// has only the products of exactly Degree columns, and otherwise all the lower degrees too.
	Gamma, Coef0 float64
}

// maxDegree is far past any use: a sketch's variance grows exponentially with the degree.
const maxDegree = 32

// Validate reports whether the kernel can be used on dim columns. A Degree over 32 is
// rff.ErrTooLarge. Any other bad field is rff.ErrParameter, and so is a Coef0 whose power overflows.
func (k Kernel) Validate(dim int) error {
	if k.Degree > maxDegree {
		return errs.TooLarge("Degree is %d; the limit is %d", k.Degree, maxDegree)
	}
	err := cmp.Or(errs.Count("dim", dim), errs.Count("Degree", k.Degree), errs.NonNegative("Gamma", k.Gamma), errs.NonNegative("Coef0", k.Coef0))
	if err != nil {
		return err
	}
	if !errs.Finite(power(k.Coef0, k.Degree)) {
		return errs.Parameter("Coef0 is %g, which overflows at Degree %d", k.Coef0, k.Degree)
	}
	return nil
}

// Eval returns k(x, y). It panics where Validate would return an error, or if the lengths
// of x and y differ.
func (k Kernel) Eval(x, y []float64) float64 {
	kernel.MustMatch(x, y)
	if err := k.Validate(len(x)); err != nil {
		panic(err)
	}
	return extension{k}.Eval(x, y)
}

func (k Kernel) gamma() float64 { return cmp.Or(k.Gamma, 1) }

// power is several times quicker than math.Pow, for a small n that is not negative.
func power(v float64, n int) float64 {
	result := 1.0
	for range n {
		result *= v
	}
	return result
}

func (k Kernel) describe() string {
	return fmt.Sprintf("{Degree:%d Gamma:%g Coef0:%g}", k.Degree, k.gamma(), k.Coef0)
}

func (k Kernel) save(w *envelope.Writer) {
	w.Int(int64(k.Degree))
	w.Floats(k.Gamma, k.Coef0)
}

func loadKernel(r *envelope.Reader) Kernel {
	var k Kernel
	k.Degree = r.Int("Degree", 1, maxDegree)
	k.Gamma = r.Float()
	k.Coef0 = r.Float()
	return k
}

func init() {
	kernel.Register(kernel.Entry{
		Number: 101,
		Of: func(k kernel.Evaluator) kernel.Extension {
			if own, ok := kernel.Exactly[Kernel](k); ok {
				return extension{own}
			}
			return nil
		},
		Load: func(r *envelope.Reader, _ int) kernel.Evaluator { return loadKernel(r) },
	})
}

// multiplyCost is roughly that of one scalar multiplication in power, in SIMD multiply-adds.
const multiplyCost = 8

// extension is a valid Kernel, as a kernel.Extension and a kernel.DotProduct.
type extension struct{ Kernel }

func (k extension) String() string          { return "polynomial.Kernel" + k.describe() }
func (k extension) Save(w *envelope.Writer) { k.save(w) }
func (k extension) Cost(dim int) float64    { return float64(dim + multiplyCost*k.Degree) }

func (k extension) base(x, y []float64) float64 { return k.gamma()*floats.Dot(x, y) + k.Coef0 }
func (k extension) Eval(x, y []float64) float64 { return power(k.base(x, y), k.Degree) }

func (k extension) OfProducts(products []float64) {
	gamma := k.gamma()
	for j, product := range products {
		products[j] = power(gamma*product+k.Coef0, k.Degree)
	}
}

func (k extension) AddGradient(grad, x, y []float64, weight float64) {
	floats.AddScaled(grad, weight*float64(k.Degree)*k.gamma()*power(k.base(x, y), k.Degree-1), y)
}

// CheckDomain needs no more, since |k(x, y)| is at most the larger of k(x, x) and k(y, y).
func (k extension) CheckDomain(name string, row int, x []float64) error {
	if errs.Finite(k.Eval(x, x)) {
		return nil
	}
	largest := 0
	for j, v := range x {
		if math.Abs(v) > math.Abs(x[largest]) {
			largest = j
		}
	}
	return k.errOverflow(name, row, largest, x[largest])
}

func (k Kernel) errOverflow(name string, row, col int, v float64) error {
	why := fmt.Sprintf("its row overflows at Degree %d; rescale the data, or lower Gamma", k.Degree)
	return &errs.CellError{Name: name, Row: row, Col: col, Value: v, Why: why}
}

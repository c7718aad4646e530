package chi2

import (
	"cmp"
	"fmt"
	"math"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/kernel"
)

// Additive is the kernel Σ 2 x_i y_i/(x_i + y_i), for values that are not negative; a term is 0
// where both are. It is an rff.Evaluator, so it serves rff.Gram, rff.Audit and package
// nystroem, whose map can then be saved.
//
// scikit-learn's additive_chi2_kernel is instead minus the chi-squared distance, which is
// 2k(x, y) - Σ x_i - Σ y_i.
type Additive struct{}

// Eval returns k(x, y), or NaN outside the domain. It panics if the lengths of x and y differ.
func (Additive) Eval(x, y []float64) float64 { return eval(additiveKernel{}, x, y) }

// Skewed is the kernel Π 2 sqrt((x_i + c)(y_i + c))/(x_i + y_i + 2c), for values above -c. It is
// an rff.Evaluator, as [Additive] is.
type Skewed struct {
	// Skew is c, which is not negative; 0 means 1. Values far under it all count as about 0,
	// and those far over it are compared by their ratios.
	Skew float64
}

// Validate reports whether the kernel can be used on dim columns. A Skew that is negative or
// not finite is rff.ErrParameter.
func (k Skewed) Validate(dim int) error {
	return cmp.Or(errs.Count("dim", dim), errs.NonNegative("Skew", k.Skew))
}

// Eval returns k(x, y), or NaN outside the domain. It panics where Validate would return an
// error, or if the lengths of x and y differ.
func (k Skewed) Eval(x, y []float64) float64 {
	if err := k.Validate(len(x)); err != nil {
		panic(err)
	}
	return eval(skewedKernel{k}, x, y)
}

func (k Skewed) skew() float64 { return cmp.Or(k.Skew, 1) }

// eval checks the rows that an Extension takes on trust.
func eval(k kernel.Extension, x, y []float64) float64 {
	kernel.MustMatch(x, y)
	if k.CheckDomain("x", 0, x) != nil || k.CheckDomain("y", 0, y) != nil {
		return math.NaN()
	}
	return k.Eval(x, y)
}

func init() {
	kernel.Register(kernel.Entry{
		Number: 102,
		Of: func(k kernel.Evaluator) kernel.Extension {
			if _, ok := kernel.Exactly[Additive](k); ok {
				return additiveKernel{}
			}
			return nil
		},
		Load: func(*envelope.Reader, int) kernel.Evaluator { return Additive{} },
	})
	kernel.Register(kernel.Entry{
		Number: 103,
		Of: func(k kernel.Evaluator) kernel.Extension {
			if own, ok := kernel.Exactly[Skewed](k); ok {
				return skewedKernel{own}
			}
			return nil
		},
		Load: func(r *envelope.Reader, _ int) kernel.Evaluator { return Skewed{r.Float()} },
	})
}

// divisionCost is that of a scalar division and its share of a loop, in SIMD multiply-adds.
const divisionCost = 40

// additiveKernel is Additive as a kernel.Extension.
type additiveKernel struct{}

func (additiveKernel) String() string        { return "chi2.Additive{}" }
func (additiveKernel) Save(*envelope.Writer) {}
func (additiveKernel) Cost(dim int) float64  { return divisionCost * float64(dim+1) }

func (additiveKernel) errDomain(name string, row, col int, v float64) error {
	return &errs.CellError{Name: name, Row: row, Col: col, Value: v, Why: "the additive chi-squared kernel takes no negative values"}
}

func (k additiveKernel) CheckDomain(name string, row int, x []float64) error {
	for j, v := range x {
		if !(v >= 0 && v <= math.MaxFloat64) {
			return k.errDomain(name, row, j, v)
		}
	}
	return nil
}

// Eval first takes the terms as they are written, without a branch. Whatever that loses to
// underflow, or to the guard against 0/0, is under 1e-150, and an overflow shows in the sum.
// A tiny or infinite sum is taken again, in a slower form that has no product of two values.
func (additiveKernel) Eval(x, y []float64) float64 {
	const (
		guard   = 1e-300 // added to each denominator, so that 0/0 gives 0
		trusted = 1e-100 // a sum above this is too large for those losses to show
	)
	var sum float64
	for i, v := range x {
		sum += v * y[i] / (v + y[i] + guard)
	}
	if sum > trusted && errs.Finite(sum) {
		return 2 * sum
	}
	sum = 0
	for i, v := range x {
		if low, high := min(v, y[i]), max(v, y[i]); low > 0 {
			sum += low * (2 / (1 + low/high))
		}
	}
	return sum
}

// AddGradient takes the slope from above where x_i is 0.
func (additiveKernel) AddGradient(grad, x, y []float64, weight float64) {
	for i, v := range y {
		if v > 0 {
			share := 1 / (1 + x[i]/v) // y/(x + y)
			grad[i] += weight * 2 * share * share
		}
	}
}

// skewedKernel is a valid Skewed as a kernel.Extension.
type skewedKernel struct{ Skewed }

func (k skewedKernel) String() string          { return fmt.Sprintf("chi2.Skewed{Skew:%g}", k.skew()) }
func (k skewedKernel) Save(w *envelope.Writer) { w.Floats(k.Skew) }
func (skewedKernel) Cost(dim int) float64      { return 2 * divisionCost * float64(dim+1) }

// positive is false for +Inf too.
func positive(v float64) bool { return v > 0 && v <= math.MaxFloat64 }

func (k skewedKernel) errDomain(name string, row, col int, v float64) error {
	why := fmt.Sprintf("the skewed chi-squared kernel takes only values above -Skew, which is %g", -k.skew())
	if v > 0 {
		why = "adding Skew overflows; rescale the data and Skew"
	}
	return &errs.CellError{Name: name, Row: row, Col: col, Value: v, Why: why}
}

func (k skewedKernel) CheckDomain(name string, row int, x []float64) error {
	c := k.skew()
	for j, v := range x {
		if !positive(v + c) {
			return k.errDomain(name, row, j, v)
		}
	}
	return nil
}

// Eval multiplies the squared terms, which takes one root in all, and gives 0 for a value under 1e-162.
func (k skewedKernel) Eval(x, y []float64) float64 {
	c, square := k.skew(), 1.0
	for i, v := range x {
		a, b := v+c, y[i]+c
		mean := a/2 + b/2
		square *= (a / mean) * (b / mean)
	}
	return math.Sqrt(square)
}

func (k skewedKernel) AddGradient(grad, x, y []float64, weight float64) {
	c := k.skew()
	weight *= k.Eval(x, y)
	for i, v := range x {
		a, b := v+c, y[i]+c
		grad[i] += weight * ((b/2 - a/2) / (a/2 + b/2)) / a / 2
	}
}

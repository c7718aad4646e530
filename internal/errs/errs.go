// Package errs holds the library's sentinel errors, so that internal packages
// can wrap what package rff exports.
package errs

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
)

// The sentinels; package rff documents them.
var (
	ErrParameter   = errors.New("rff: invalid parameter")
	ErrShape       = errors.New("rff: wrong shape")
	ErrNonFinite   = errors.New("rff: value out of range")
	ErrTooLarge    = errors.New("rff: too large")
	ErrUnsupported = errors.New("rff: unsupported")
	ErrFormat      = errors.New("rff: bad format")
)

func wrapper(sentinel error) func(format string, args ...any) error {
	return func(format string, args ...any) error {
		return fmt.Errorf("%w: %w", sentinel, fmt.Errorf(format, args...))
	}
}

// Each of these formats a message that wraps the sentinel of the same name.
var (
	Parameter   = wrapper(ErrParameter)
	Shape       = wrapper(ErrShape)
	NonFinite   = wrapper(ErrNonFinite)
	TooLarge    = wrapper(ErrTooLarge)
	Unsupported = wrapper(ErrUnsupported)
	Format      = wrapper(ErrFormat)
)

// A CellError is an ErrNonFinite about one element of a matrix.
type CellError struct {
	Name     string
	Row, Col int
	Value    float64
	Why      string // for a finite Value
}

func (e *CellError) Unwrap() error { return ErrNonFinite }

func (e *CellError) Error() string {
	why := e.Why
	if !Finite(e.Value) {
		why = "drop or fill in such values first"
	}
	return fmt.Sprintf("%v: %s is %g at row %d, column %d: %s", ErrNonFinite, e.Name, e.Value, e.Row, e.Col, why)
}

// Shift renumbers an error about a block of rows that starts at the given row.
func Shift(err error, first int) error {
	if err == nil { // before cell, which is allocated
		return nil
	}
	var cell *CellError
	if errors.As(err, &cell) {
		cell.Row += first
	}
	return err
}

// Finite reports whether v is neither NaN nor infinite.
func Finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

// AllFinite returns a CellError for the first element of a row that is not finite.
func AllFinite(name string, row int, values []float64) error {
	for j, v := range values {
		if !Finite(v) {
			return &CellError{Name: name, Row: row, Col: j, Value: v}
		}
	}
	return nil
}

// Positive requires a parameter to be finite and above zero.
func Positive(name string, v float64) error {
	if v > 0 && Finite(v) {
		return nil
	}
	return Parameter("%s is %g, but must be positive and finite", name, v)
}

// NonNegative requires a parameter to be finite and at least zero.
func NonNegative(name string, v float64) error {
	if v >= 0 && Finite(v) {
		return nil
	}
	return Parameter("%s is %g, but must be finite and not negative", name, v)
}

// Count requires a size to be at least 1.
func Count(name string, n int) error {
	if n < 1 {
		return Parameter("%s is %d, but must be at least 1", name, n)
	}
	return nil
}

// FailureProbability requires 0 < q <= 1/2, which catches a confidence passed for q.
func FailureProbability(q float64) error {
	if q > 0 && q <= 0.5 {
		return nil
	}
	return Parameter("q is %g, but is the probability of failure, in (0, 0.5]; for 99%% confidence pass 0.01", q)
}

// NotNil refuses a nil interface, and one that holds a nil pointer or function.
func NotNil(name string, v any) error {
	r := reflect.ValueOf(v)
	if v == nil || (r.Kind() == reflect.Pointer || r.Kind() == reflect.Func) && r.IsNil() {
		return Parameter("%s is nil", name)
	}
	return nil
}

// Mismatch is for a parameter of the wrong size, which both ErrParameter and ErrShape describe.
func Mismatch(format string, args ...any) error { return also{Parameter(format, args...), ErrShape} }

// Excerpt quotes the first few texts for a message, and counts the rest.
func Excerpt(texts []string) string {
	const most = 8
	if len(texts) == 0 {
		return "none"
	}
	var quoted []string
	for _, text := range texts[:min(most, len(texts))] {
		quoted = append(quoted, fmt.Sprintf("%.40q", text))
	}
	list := strings.Join(quoted, ", ")
	if len(texts) > most {
		return fmt.Sprintf("%s and %d more", list, len(texts)-most)
	}
	return list
}

// TooFewRows is for data with too few rows, which they both describe too.
func TooFewRows(format string, args ...any) error { return also{Shape(format, args...), ErrParameter} }

// OfOption says which option an error is about. It keeps its sentinel, and is ErrParameter too.
func OfOption(err error, option string) error {
	return also{fmt.Errorf("%w, for Options.%s", err, option), ErrParameter}
}

// also reads as its error, and matches a second sentinel.
type also struct {
	error
	second error
}

func (a also) Unwrap() []error { return []error{a.error, a.second} }

// ConstantName returns the name of v, given those of its type's constants from 0, or else the type and the number.
func ConstantName(typeName string, v int, names ...string) string {
	if v < 0 || v >= len(names) {
		return fmt.Sprintf("%s(%d)", typeName, v)
	}
	return names[v]
}

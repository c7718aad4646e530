// Package limit refuses sizes before anything is allocated for them.
package limit

import (
	"cmp"
	"math/bits"

	"github.com/rff/rff/internal/errs"
)

// The limits, in elements.
const (
	InputDim    = 1 << 24
	Frequencies = 1 << 26
	Weights     = 1 << 30 // InputDim times Frequencies
	Output      = 1 << 31
	RidgeWidth  = 1 << 15

	// A composite kernel's parts, and their slices, count as often as they are used.
	KernelDepth  = 200
	KernelParts  = 1 << 20
	KernelValues = 1 << 27
	KernelWork   = 1 << 31 // parts times InputDim

	bytes32 = 1 << 30 // one allocation on a 32-bit CPU
)

// Most returns how many elements of a size may be allocated, given a limit.
func Most(limit int64, elemBytes int) int64 {
	if bits.UintSize == 32 {
		return min(limit, int64(bytes32/elemBytes))
	}
	return limit
}

// Fits reports whether a rows x cols array is within a limit. cols is positive.
func Fits(rows, cols, elemBytes int, limit int64) bool {
	return int64(rows) <= Most(limit, elemBytes)/int64(cols)
}

// Width checks the width of an input.
func Width(dim int) error {
	if dim > InputDim {
		return errs.TooLarge("InputDim is %d; the limit is %d", dim, InputDim)
	}
	return errs.Count("InputDim", dim)
}

// Map checks the size of a map with count frequencies or units; name is that count's field.
func Map(dim int, name string, count int) error {
	if err := cmp.Or(Width(dim), errs.Count(name, count)); err != nil {
		return err
	}
	if most := MapSize(dim); count > most {
		return errs.TooLarge("%s is %d; the limit at InputDim %d is %d", name, count, dim, most)
	}
	return nil
}

// MapSize is the most frequencies that a map of a valid width may have.
func MapSize(dim int) int { return int(min(Frequencies, Most(Weights, 8)/int64(dim))) }

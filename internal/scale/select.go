package scale

import (
	"math/bits"
	"slices"
)

// Select returns the value that sorting would put at k. It puts it there, with none larger before it and
// none smaller after it, in linear time (Hoare, 1961). No value is NaN.
func Select(values []float64, k int) float64 {
	const few = 16 // are quicker to sort
	lo, hi := 0, len(values)
	// An order that keeps giving poor pivots is left to the sort.
	for tries := 2 * bits.Len(uint(hi)); hi-lo > few && tries > 0; tries-- {
		if middle := lo + partition(values[lo:hi]); k < middle {
			hi = middle
		} else {
			lo = middle
		}
	}
	slices.Sort(values[lo:hi])
	return values[k]
}

// partition splits at least three values around the median of three of them, and returns the number in the lower part.
func partition(values []float64) int {
	a, b, c := values[0], values[len(values)/2], values[len(values)-1]
	pivot := max(min(a, b), min(max(a, b), c))
	for i, j := 0, len(values)-1; ; i, j = i+1, j-1 {
		for values[i] < pivot {
			i++
		}
		for values[j] > pivot {
			j--
		}
		if i >= j {
			return j + 1
		}
		values[i], values[j] = values[j], values[i]
	}
}

package spectral

import (
	"fmt"
	"strings"
)

// A description names at most this many items of a list, and parts of a kernel.
const (
	namedItems = 6
	namedParts = 1000
)

// String names a valid kernel, with long lists cut short. Saved maps hold the result.
func (t Tree) String() string {
	left := namedParts
	return t.describe(&left)
}

func (t Tree) describe(left *int) string {
	if *left--; *left < 0 {
		return "..."
	}
	values := list(t.Values, func(v float64) string { return fmt.Sprintf("%.4g", v) })
	parts := list(t.Parts, func(part Tree) string { return part.describe(left) })
	switch t.Kind {
	case User:
		return fmt.Sprintf("%T", t.User)
	case Matern:
		return fmt.Sprintf("Matern{Nu:%v LengthScale:%v}", t.Shape, t.LengthScale)
	case RationalQuadratic:
		return fmt.Sprintf("RationalQuadratic{Alpha:%v LengthScale:%v}", t.Shape, t.LengthScale)
	case Periodic:
		return fmt.Sprintf("Periodic{Period:%v LengthScale:%v}", t.Shape, t.LengthScale)
	case Cosine:
		return fmt.Sprintf("Cosine{[%s]}", values)
	case ARD, Sum, Product:
		if t.Values != nil {
			return fmt.Sprintf("%s{%s, [%s]}", t.Kind, parts, values)
		}
		return fmt.Sprintf("%s{%s}", t.Kind, parts)
	}
	return fmt.Sprintf("%s{LengthScale:%v}", t.Kind, t.LengthScale)
}

func list[T any](items []T, name func(T) string) string {
	var names []string
	for _, item := range items[:min(namedItems, len(items))] {
		names = append(names, name(item))
	}
	if len(items) > namedItems {
		names = append(names, fmt.Sprintf("and %d more", len(items)-namedItems))
	}
	return strings.Join(names, ", ")
}

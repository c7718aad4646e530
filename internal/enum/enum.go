// Package enum names the constants of the public enumerations.
package enum

import (
	"fmt"
	"reflect"
)

// Name returns names[v], or for a value that is no constant, as in Sampling(9), its type and number.
func Name[T ~int](v T, names ...string) string {
	if v >= 0 && int(v) < len(names) {
		return names[v]
	}
	return fmt.Sprintf("%s(%d)", reflect.TypeFor[T]().Name(), int(v))
}

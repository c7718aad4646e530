package chi2

import (
	"math"
	"testing"

	kit "github.com/rff/rff/internal/testkit"
)

func TestQuickLogAgreesWithMathLog(t *testing.T) {
	check := func(mantissa float64, exponent int) {
		v := math.Ldexp(mantissa, exponent)
		fraction, power := math.Frexp(v) // some CPUs' math.Log is wrong for subnormals
		want := math.Log(fraction) + float64(power)*math.Ln2
		kit.Near(t, "the logarithm", quickLog(v), want, 5e-16*max(1, math.Abs(want)))
	}
	rnd := kit.Rand(1)
	for exponent := -1074; exponent <= 1023; exponent++ {
		check(1+rnd.Float64(), exponent)
	}
	for i := range logTable { // both ends of each interval, where the series is worst
		for _, exponent := range []int{-1, 0, 1} {
			check(1+float64(i)/float64(len(logTable)), exponent)
			check(math.Nextafter(1+float64(i+1)/float64(len(logTable)), 0), exponent)
		}
	}
}

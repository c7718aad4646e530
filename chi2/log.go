package chi2

import "math"

// The logarithm's table has an entry for each value of the leading logBits of a mantissa.
const (
	logBits      = 7
	mantissaBits = 52
	exponentBias = 1023
)

// logTable has the reciprocal of the middle of each interval of [1, 2), and minus its logarithm.
var logTable = func() (table [1 << logBits]struct{ reciprocal, log float64 }) {
	for i := range table {
		table[i].reciprocal = 1 / (1 + (float64(i)+0.5)/float64(len(table)))
		table[i].log = -math.Log(table[i].reciprocal)
	}
	return table
}()

// quickLog is ln v for a v that is positive and finite, to within 5e-16 max(1, |ln v|), which is all
// that a phase needs. It is several times quicker than math.Log, which would be most of the additive map's time.
func quickLog(v float64) float64 {
	bits := math.Float64bits(v)
	exponent := int(bits >> mantissaBits)
	if exponent == 0 { // subnormal
		return quickLog(v*0x1p64) - 64*math.Ln2
	}
	mantissa := math.Float64frombits(bits&(1<<mantissaBits-1) | exponentBias<<mantissaBits)
	entry := &logTable[bits>>(mantissaBits-logBits)%(1<<logBits)]
	r := mantissa*entry.reciprocal - 1 // at most 2^-8, so six terms of ln(1 + r) leave 2e-18
	r2 := r * r
	series := r + r2*((-1.0/2+r*(1.0/3))+r2*((-1.0/4+r*(1.0/5))+r2*(-1.0/6)))
	return float64(exponent-exponentBias)*math.Ln2 + (entry.log + series)
}
